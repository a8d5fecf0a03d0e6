"""Estimators that the book never uses, each score against one computed by the libraries."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import HuberRegressor, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv import metrics as survival_metrics
from sksurv.ensemble import ExtraSurvivalTrees, GradientBoostingSurvivalAnalysis
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.nonparametric import CensoringDistributionEstimator
from sksurv.svm import FastSurvivalSVM, NaiveSurvivalSVM
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit.baselines import Cox
from bclit.errors import BclitError
from bclit.evaluation.curves import kind_of

DAYS = np.array([400.5, 900.5, 1500.5])


def scores_of(model, X, task, splits):
    results = ev.evaluate({"m": model}, X, task, splits)
    return results.scores.set_index("metric").value.drop("seconds").to_dict()


def by_the_library(cohort_y, y, curves):
    brier, risk = survival_metrics.brier_score(cohort_y, y, curves, DAYS)[1], 1 - curves[:, -1]
    early = y["cens"] & (y["time"] <= DAYS[-1])
    return {
        "uno_c": survival_metrics.concordance_index_ipcw(cohort_y, y, risk, DAYS[-1])[0],
        "harrell_c": survival_metrics.concordance_index_censored(early, y["time"], risk)[0],
        "auc": survival_metrics.cumulative_dynamic_auc(cohort_y, y, risk, DAYS[-1])[1],
        "brier": brier[-1],
        "ibs": np.trapezoid(np.r_[0, brier], np.r_[0, DAYS]) / DAYS[-1],
    }


@pytest.mark.parametrize(
    "model",
    [
        ExtraSurvivalTrees(10, random_state=0),
        make_pipeline(
            make_pipeline(
                StandardScaler(), GradientBoostingSurvivalAnalysis(n_estimators=9, random_state=0)
            )
        ),
        GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": [1, 99]}, cv=2),
    ],
)
@pytest.mark.parametrize("other_cohort", [False, True])
def test_a_survival_model_is_scored_on_its_own_curves(gbsg2, model, other_cohort):
    X, y = gbsg2[0], gbsg2[1].copy()
    y["time"] += 0.25 * ~y["cens"]  # The library departs from R where these tie with events.
    (split,) = ev.holdout(y["cens"], repeats=1)
    if other_cohort:
        split, y = ev.Split(split.train, split.test), y.copy()
        y["cens"][split.train[::2]] = False
    fitted, test = clone(model).fit(X[split.train], y[split.train]), y[split.test]
    functions = getattr(fitted, "best_estimator_", fitted).predict_survival_function(X[split.test])
    curves = np.array([each(DAYS) for each in functions])
    expected = by_the_library(test if other_cohort else y, test, curves)
    found = scores_of(model, X, ev.Survival(y, DAYS), [split])
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_a_classifier_at_a_horizon(gbsg2):
    X, y = gbsg2
    y = Surv.from_arrays(y["cens"], y["time"] + np.arange(len(y)) / 1000)
    (split,) = ev.holdout(y["event"], repeats=1)
    early = y["event"] & (y["time"] <= 1500)

    def known(rows, among):
        rows = rows[early[rows] | (y["time"][rows] > 1500)]
        censoring = CensoringDistributionEstimator().fit(y[among])
        return X[rows], early[rows], 1 / censoring.predict_proba(y["time"][rows].clip(max=1500))

    fitted = GaussianNB().fit(*known(split.train, split.train))
    values, truth, weight = known(split.test, split.everyone)
    called, chance = fitted.predict(values), fitted.predict_proba(values)[:, 1]
    measures = {
        "accuracy": (metrics.accuracy_score, truth, called),
        "balanced_accuracy": (metrics.balanced_accuracy_score, truth, called),
        "sensitivity": (metrics.recall_score, truth, called),
        "specificity": (metrics.recall_score, ~truth, ~called),
        "precision": (metrics.precision_score, truth, called),
        "f1": (metrics.f1_score, truth, called),
        "mcc": (metrics.matthews_corrcoef, truth, called),
        "auc": (metrics.roc_auc_score, truth, chance),
        "aupr": (metrics.average_precision_score, truth, chance),
    }
    expected = {name: f(a, b, sample_weight=weight) for name, (f, a, b) in measures.items()}
    task = ev.Classification.at_horizon(y, 1500)
    assert scores_of(GaussianNB(), X, task, [split]) == pytest.approx(expected)


def test_a_regressor_gets_plain_r_squared(gbsg2):
    X, age = gbsg2[0][:, 2:4], gbsg2[0][:, 0]
    (split,) = ev.holdout(np.zeros(len(X)), repeats=1)
    predicted = HuberRegressor().fit(X[split.train], age[split.train]).predict(X[split.test])
    assert scores_of(HuberRegressor(), X, ev.Regression(age), [split]) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(age[split.test], predicted),
            "r2": metrics.r2_score(age[split.test], predicted),
        }
    )


class Ranker(Cox):
    predict_survival_function = None


def log_time_correlation(X, y):
    return abs((X - X.mean(axis=0)).T @ np.log(y["time"]))


@pytest.mark.parametrize(
    "model", [Ranker(), make_pipeline(SelectKBest(log_time_correlation, k=15), Ranker())]
)
def test_a_ranking_that_fits_noise_is_not_trusted_with_confident_curves(model):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(240, 600)), Surv.from_arrays([True] * 240, rng.exponential(5, 240))
    task, splits = ev.Survival(y, [4]), ev.kfold(y["event"], 3)
    results = ev.evaluate({"m": model, ev.TRIVIAL: task.control_models()[0]}, X, task, splits)
    assert results.difference("m", ev.TRIVIAL, "brier").value < 0.01


@pytest.mark.parametrize(
    "model", [CoxnetSurvivalAnalysis(n_alphas=5), FastSurvivalSVM(max_iter=50)]
)
def test_library_models_without_curves_are_calibrated(gbsg2, model):
    X, y = gbsg2
    models = {"m": make_pipeline(StandardScaler(), model), "cox": Cox()}
    results = ev.evaluate(models, X, ev.Survival(y, DAYS), ev.kfold(y["cens"], 2))
    assert abs(results.difference("m", "cox", "ibs").value) < 0.01


@pytest.mark.parametrize("curves", [True, False])
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        Ridge(),
        GridSearchCV(FastSurvivalSVM(rank_ratio=0, fit_intercept=True), {}, cv=2),
        survival_metrics.as_concordance_index_ipcw_scorer(
            FastSurvivalSVM(rank_ratio=0, fit_intercept=True)
        ),
    ],
)
def test_a_model_of_classes_numbers_or_times_ranks_the_right_way(gbsg2, model, curves):
    X, y = gbsg2
    task, model = ev.Survival(y, DAYS, curves=curves), make_pipeline(StandardScaler(), model)
    assert scores_of(model, X, task, ev.holdout(y["cens"], repeats=1))["harrell_c"] > 0.58


def test_a_class_is_no_model(gbsg2):
    with pytest.raises(BclitError, match="not a scikit-learn estimator"):
        scores_of(Cox, gbsg2[0], ev.Survival(gbsg2[1], DAYS), 2)


def test_models_are_known_by_what_they_predict_not_by_their_parents(gbsg2):
    X, y = gbsg2
    ev.Survival(y, DAYS).check_model(NaiveSurvivalSVM())
    with pytest.raises(BclitError, match="predicts a risk"):
        ev.fit(Cox(), X, ev.Classification(y["cens"]))

    class Diverged(BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.full(len(X), np.nan)

    with pytest.raises(BclitError, match="one finite risk"):
        scores_of(Diverged(), X, ev.Survival(y, DAYS), ev.kfold(y["cens"], 2))


@pytest.mark.parametrize(
    "wrap", [survival_metrics.as_concordance_index_ipcw_scorer, FrozenEstimator, RFE]
)
def test_a_wrapper_does_not_hide_that_a_model_predicts_time(wrap):
    assert kind_of(wrap(FastSurvivalSVM(rank_ratio=0, fit_intercept=True))) == "time"


@pytest.mark.parametrize("model", [CoxPHSurvivalAnalysis(1), CoxnetSurvivalAnalysis(n_alphas=3)])
def test_scikit_survivals_scorer_wrapper_changes_no_score(gbsg2, model):
    X, y = gbsg2
    task, splits = ev.Survival(y, DAYS), ev.holdout(y["cens"], repeats=1)
    wrapped = survival_metrics.as_concordance_index_ipcw_scorer(model)
    assert scores_of(wrapped, X, task, splits) == pytest.approx(scores_of(model, X, task, splits))
