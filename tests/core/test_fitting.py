import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline as with_samplers
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFE, RFECV, SelectFromModel
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from bclit.core.fitting import fit_weighted, sample_note

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
Y, WEIGHT = rng.integers(0, 2, 600), np.exp(rng.normal(size=600) / 2)
MEANS = np.average(X, axis=0, weights=WEIGHT)


def test_weights_reach_steps_at_any_depth():
    inner = make_pipeline(make_union(StandardScaler(), "passthrough"))
    columns = ColumnTransformer([("ab", inner, ["a", "b"])], remainder=StandardScaler())
    model = make_pipeline(columns.set_output(transform="default"), LogisticRegression())
    search = fit_weighted(GridSearchCV(model, {"logisticregression__C": [1]}, cv=2), X, Y, WEIGHT)
    parts = search.best_estimator_[0].named_transformers_
    np.testing.assert_allclose(parts["ab"][0].transformer_list[0][1].mean_, MEANS[:2])
    np.testing.assert_allclose(parts["remainder"].mean_, MEANS[2:])
    assert search.estimator is model and isinstance(parts["remainder"], StandardScaler)
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()


def test_a_search_fits_and_scores_each_fold_with_its_own_weights():
    model, folds = make_pipeline(LogisticRegression()), StratifiedKFold(3)
    search = GridSearchCV(model, {"logisticregression__C": [0.1]}, cv=folds, scoring="roc_auc")
    by_hand = []
    for train, test in folds.split(X, Y):
        fitted = LogisticRegression(C=0.1).fit(X.iloc[train], Y[train], WEIGHT[train])
        score = fitted.decision_function(X.iloc[test])
        by_hand.append(roc_auc_score(Y[test], score, sample_weight=WEIGHT[test]))
    assert fit_weighted(search, X, Y, WEIGHT).best_score_ == pytest.approx(np.mean(by_hand))


@pytest.mark.parametrize("last", [DecisionTreeClassifier(random_state=0), KNeighborsClassifier(1)])
def test_a_model_that_memorises_finds_nothing_in_noise(last):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(make_pipeline(StandardScaler(), last), {}, cv=folds, scoring="roc_auc")
    labels = np.random.default_rng(0).integers(0, 2, (8, 600))
    found = [fit_weighted(clone(search), X, y, WEIGHT).best_score_ for y in labels]
    assert np.mean(found) == pytest.approx(0.5, abs=0.04)


class Weightless(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.seen_ = X
        return self


def test_a_model_without_weights_sees_nobody_twice_and_classes_in_proportion():
    weight = np.where(Y == 1, rng.uniform(1, 3, 600), 3)
    seen = fit_weighted(Weightless(), X, Y, weight).seen_.index
    assert seen.is_unique
    assert Y[seen].mean() == pytest.approx(np.average(Y, weights=weight), abs=0.002)
    faint = np.where(Y == 1, 1e-9, 1)
    assert set(Y[fit_weighted(Weightless(), X, Y, faint).seen_.index]) == {0, 1}


def test_patients_keep_their_weights_through_a_sampler_that_drops_some():
    sampler = RandomUnderSampler(random_state=0)
    model = fit_weighted(with_samplers(sampler, LogisticRegression()), X, Y, WEIGHT)
    rows = sampler.sample_indices_
    expected = clone(model[-1]).fit(X.iloc[rows], Y[rows], WEIGHT[rows])
    np.testing.assert_allclose(model[-1].coef_, expected.coef_)


@pytest.mark.parametrize("inner", [LogisticRegression(), make_pipeline(LogisticRegression())])
def test_weights_reach_the_models_inside_an_ensemble(inner):
    expected = LogisticRegression().fit(X, Y, WEIGHT).predict_proba(X)
    voting = VotingClassifier([("one", inner), ("none", "drop")], voting="soft")
    stacking = StackingClassifier([("one", inner)], make_pipeline(LogisticRegression()), cv=2)
    calibrated = CalibratedClassifierCV(inner, cv=2, ensemble=False)
    for model in (voting, stacking, calibrated):
        fit_weighted(model, X, Y, WEIGHT)
    last = calibrated.calibrated_classifiers_[0].estimator
    for fitted in (pickle.loads(pickle.dumps(voting)), stacking.estimators_[0], last):
        np.testing.assert_allclose(fitted.predict_proba(X), expected)
    assert voting.estimators[0][1] is calibrated.estimator is inner


@pytest.mark.parametrize("selector", [RFE, SelectFromModel])
def test_weights_reach_the_model_inside_a_selector(selector):
    model = make_pipeline(selector(LogisticRegression()), LogisticRegression())
    step = fit_weighted(model, X, Y, WEIGHT)[0]
    seen = step.transform(X) if selector is RFE else X
    np.testing.assert_allclose(step.estimator_.coef_, clone(model[1]).fit(seen, Y, WEIGHT).coef_)


class Halve(BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return X / 2


def test_a_step_needs_no_fit_transform():
    ours = fit_weighted(make_pipeline(Halve(), LogisticRegression()), X, Y, WEIGHT)
    np.testing.assert_allclose(ours[-1].coef_, LogisticRegression().fit(X / 2, Y, WEIGHT).coef_)


@pytest.mark.parametrize(
    "wrap",
    [
        OneVsRestClassifier,
        OneVsOneClassifier,
        FixedThresholdClassifier,
        lambda model: TunedThresholdClassifierCV(model, cv=2),
        lambda model: RFECV(model, min_features_to_select=3, cv=2),
        lambda model: GridSearchCV(model, {}, cv=2, scoring=["roc_auc", "f1"], refit="f1"),
        lambda model: GridSearchCV(OneVsRestClassifier(model), {}, cv=2),
    ],
)
def test_weights_pass_through_every_wrapper_that_routes_them(wrap):
    fitted = inner = fit_weighted(wrap(LogisticRegression()), X, Y, WEIGHT)
    while not isinstance(inner, LogisticRegression):
        inner = getattr(inner, "best_estimator_", inner)
        inner = getattr(inner, "estimators_", [getattr(inner, "estimator_", inner)])[0]
    np.testing.assert_allclose(inner.coef_, LogisticRegression().fit(X, Y, WEIGHT).coef_)
    assert not sample_note(fitted)


@pytest.mark.parametrize("ensemble", [AdaBoostClassifier, BaggingClassifier])
def test_an_ensemble_that_takes_weights_itself_gets_them(ensemble):
    model = ensemble(DecisionTreeClassifier(max_depth=1), n_estimators=3, random_state=0)
    expected = clone(model).fit(X, Y, sample_weight=WEIGHT).predict_proba(X)
    np.testing.assert_allclose(fit_weighted(model, X, Y, WEIGHT).predict_proba(X), expected)


def test_weights_reach_the_models_that_a_search_tries():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
    search = GridSearchCV(pipeline, {"model": [LogisticRegression(C=2)]}, cv=2)
    fitted = fit_weighted(search, X, Y, WEIGHT).best_estimator_
    expected = LogisticRegression(C=2).fit(fitted[0].transform(X), Y, WEIGHT)
    np.testing.assert_allclose(fitted[-1].coef_, expected.coef_)
    search = GridSearchCV(clone(pipeline), [{"model": [KNeighborsClassifier()]}], cv=2)
    assert "takes no weights" in sample_note(fit_weighted(search, X, Y, WEIGHT))


def test_a_model_without_weights_says_how_many_it_saw():
    fitted = fit_weighted(make_pipeline(StandardScaler(), Weightless()), X, Y, WEIGHT)
    assert f"{len(fitted[-1].seen_)} of 600 patients" in sample_note(fitted)
    assert f"of their {Y.sum()} events" in sample_note(fitted)


def test_a_sampler_inside_a_search_is_fitted_to_a_sample():
    model = GridSearchCV(with_samplers(RandomUnderSampler(), LogisticRegression()), {}, cv=2)
    assert "sample drawn by weight" in sample_note(fit_weighted(model, X, Y, WEIGHT))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "inner",
    [
        AdaBoostClassifier(n_estimators=3, random_state=0),
        LogisticRegressionCV(Cs=[0.1], cv=2),
    ],
)
def test_a_search_gives_weights_to_a_model_that_routes_them_oddly(inner):
    expected = clone(inner).fit(X, Y, sample_weight=WEIGHT).predict_proba(X)
    found = fit_weighted(GridSearchCV(inner, {}, cv=2), X, Y, WEIGHT)
    np.testing.assert_allclose(found.predict_proba(X), expected)
