"""The forests as a user meets them: scikit-learn's contract, importance, and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from bclit.core.checks import check_survival
from bclit.errors import BclitError
from bclit.forests import (
    ClassificationForest,
    CompetingRiskForest,
    ConditionalInferenceForest,
    RandomSurvivalForest,
    censored,
    competing,
    ensemble,
)

N = 240
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(N, 2)), columns=["driver", "noise"])
X["echo"] = X["driver"] + rng.normal(0, 0.7, N)
X["site"] = rng.choice(["duct", "lobe", "other"], N)
X["constant"] = 1
NUMBERS = X.drop(columns="site")
time = rng.exponential(np.exp(-1.5 * X["driver"] - 1.5 * (X["site"] == "lobe"))).round(2)
time = np.minimum(time, 2.0)
SURVIVAL = Surv.from_arrays((rng.random(N) < 0.8) & (time < 2), time)
CAUSES = np.rec.fromarrays([SURVIVAL["event"] * rng.choice([1, 1, 4], N), time], names="cause,time")
OUTCOMES = {
    RandomSurvivalForest: SURVIVAL,
    ConditionalInferenceForest: SURVIVAL,
    CompetingRiskForest: CAUSES,
    ClassificationForest: np.where(time < np.median(time), "early", "late"),
}
every_forest = pytest.mark.parametrize("kind", OUTCOMES)
censored_forests = pytest.mark.parametrize("kind", list(OUTCOMES)[:3])


def fitted(kind, **arguments):
    return kind(**{"n_estimators": 60, "random_state": 0} | arguments).fit(X, OUTCOMES[kind])


@every_forest
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(kind, monkeypatch):
    # A random bag of weighted rows is not a random bag of repeated rows.
    skipped = {f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")}
    if kind is not ClassificationForest:
        # The checks make plain targets, which are read here as times of events.
        def as_times(y, *arguments, **options):
            times = np.abs(np.asarray(y, float).ravel())
            events = Surv.from_arrays(np.ones(len(times), bool), times)
            return check_survival(events, *arguments, **options)

        monkeypatch.setattr(censored, "check_survival", as_times)
        monkeypatch.setattr(competing, "check_survival", as_times)
    # Class weights can outvote other classes only in leaves that hold several rows.
    for estimator, check in estimator_checks_generator(kind(10, min_samples_leaf=5)):
        if check.func.__name__ not in skipped | {"check_array_api_input"}:
            check(estimator)


@every_forest
def test_threads_pickles_and_clones_change_nothing(kind):
    forest = fitted(kind)
    copies = fitted(kind, n_jobs=3), pickle.loads(pickle.dumps(forest)).attach(X, OUTCOMES[kind])
    for other in *copies, clone(forest).fit(X, OUTCOMES[kind]):
        assert_array_equal(other.predict(X), forest.predict(X))
        for conditional in False, True:
            tables = (f.permutation_importance(conditional=conditional) for f in (forest, other))
            assert_array_equal(*tables)
    assert fitted(kind, random_state=1).oob_score_ != forest.oob_score_


@every_forest
def test_is_tuned_in_a_pipeline(kind):
    pipeline = make_pipeline(SimpleImputer(), kind(20, random_state=0))
    name = f"{kind.__name__.lower()}__min_samples_leaf"
    search = GridSearchCV(pipeline, {name: [100, 10]}, cv=2).fit(NUMBERS, OUTCOMES[kind])
    assert search.best_params_ == {name: 10}


@every_forest
def test_importance_finds_the_drivers(kind):
    forest = fitted(kind, n_estimators=300)
    plain = forest.permutation_importance()
    assert plain.index.tolist() == X.columns.tolist()
    importance, depths = plain["importance"], forest.minimal_depth()
    assert importance.idxmax() == "driver"
    assert importance["site"] > max(importance["noise"], 3 * plain["se"]["site"])
    assert importance["constant"] == 0
    conditional = forest.permutation_importance(conditional=True)["importance"]
    assert conditional["echo"] < importance["echo"] / 2
    assert conditional["site"] == pytest.approx(importance["site"], abs=0.01)
    assert depths["depth"].idxmax() == "constant"
    assert depths["selected"][["driver", "constant"]].tolist() == [True, False]


def test_conditional_importance_sees_a_correlated_category():
    band = pd.cut(X["driver"], [-9, -0.5, 0.5, 9], labels=["b", "c", "a"]).astype(str)
    forest = RandomSurvivalForest(max_features=1, random_state=0)
    forest.fit(X[["driver"]].assign(band=band), SURVIVAL)
    plain, conditional = (forest.permutation_importance(conditional=c) for c in (False, True))
    assert conditional["importance"]["band"] < plain["importance"]["band"] / 3


@every_forest
def test_noise_earns_nothing_out_of_bag(kind):
    noise = pd.DataFrame({"ward": np.arange(N) % 40, "x": X["noise"]}).astype({"ward": str})
    assert kind(random_state=0).fit(noise, OUTCOMES[kind]).oob_score_ < 0.58


@every_forest
def test_error_by_trees_is_that_of_smaller_forests(kind):
    errors = fitted(kind).oob_error_by_trees()
    assert errors[[30, 60]].tolist() == pytest.approx(
        [1 - fitted(kind, n_estimators=count).oob_score_ for count in (30, 60)]
    )


@pytest.mark.parametrize("kind", [RandomSurvivalForest, ConditionalInferenceForest])
def test_concordance_is_harrells(kind):
    forest = fitted(kind, max_depth=1, n_estimators=30)
    for ours, risk in (
        (forest.oob_score_, forest.oob_prediction_),
        (forest.score(X, SURVIVAL), forest.predict(X)),
    ):
        assert ours == pytest.approx(concordance_index_censored(SURVIVAL["event"], time, risk)[0])


def test_another_cause_counts_as_never_having_this_one():
    forest = fitted(CompetingRiskForest, cause=4)
    never = np.where(CAUSES.cause == 1, 1e9, time)
    expected = concordance_index_censored(CAUSES.cause == 4, never, forest.oob_prediction_)[0]
    assert forest.oob_score_ == pytest.approx(expected)
    total = forest.oob_cumulative_incidence([0.5, 2]).sum(axis=1)
    assert_allclose(total + forest.oob_survival_function([0.5, 2]), 1)


@censored_forests
def test_out_of_bag_is_the_prediction_of_trees_without_the_row(kind):
    weight = np.arange(N) % 4 > 0
    forest = kind(60, random_state=0).fit(X, OUTCOMES[kind], weight)
    assert_allclose(forest.oob_prediction_[~weight], forest.predict(X[~weight]))
    if kind is ConditionalInferenceForest:  # pools its leaves, so is no mean over trees
        assert (forest.oob_prediction_[weight] != forest.predict(X[weight])).all()
        return
    trees, unseen = forest.trees_, forest.trees_.draws.T[forest._data().order.argsort()] == 0
    risks = trees.values[forest.apply(X) + trees.roots[:-1], 0]
    assert not unseen[weight].all(axis=1).any()
    assert_allclose(forest.oob_prediction_, np.average(risks, axis=1, weights=unseen))


@censored_forests
def test_curves_on_any_grid(kind):
    forest = fitted(kind)
    full = forest.predict_survival_function(X, return_array=True)
    assert (np.diff(full) <= 0).all() and full.min() >= 0 and full.max() <= 1
    times = forest.unique_times_
    some = forest.predict_survival_function(X, times=[1e9, times[9], times[3] + 1e-6, times[9], -1])
    assert_allclose(some, np.c_[full[:, [-1, 9, 3, 9]], np.ones(N)], atol=1e-12)


def test_a_grid_that_would_fill_the_memory_is_refused(monkeypatch):
    forest = fitted(RandomSurvivalForest)
    whole = forest.predict_survival_function(X, return_array=True)
    monkeypatch.setattr(censored, "MOST_BYTES", 10_000)
    monkeypatch.setattr(ensemble, "BATCH_BYTES", 10_000)
    with pytest.raises(BclitError, match="Give the times that you need"):
        forest.predict_survival_function(X)
    assert_array_equal(forest.predict_survival_function(X, times=forest.unique_times_), whole)


def test_partial_dependence_averages_predictions():
    forest = fitted(RandomSurvivalForest)
    by_site = forest.partial_dependence("site")["risk"]
    assert by_site["lobe"] == pytest.approx(forest.predict(X.assign(site="lobe")).mean())
    curves = forest.predict_survival_function(X.assign(driver=1), times=[1, 2])
    assert_allclose(forest.partial_dependence("driver", [1], times=[1, 2]), [curves.mean(axis=0)])
    incidence = fitted(CompetingRiskForest).partial_dependence("driver", times=[1])[1]
    assert len(incidence) == 25 and incidence.iloc[-1] > incidence.iloc[0]
    assert list(fitted(ClassificationForest).partial_dependence("echo")) == ["early", "late"]


def test_categories_are_matched_by_name_not_by_code():
    forest = fitted(RandomSurvivalForest)
    recoded = X.astype({"site": pd.CategoricalDtype(["spare", "other", "lobe", "duct"])})
    assert_array_equal(forest.predict(recoded), forest.predict(X))


@every_forest
def test_weights_that_sum_to_one_still_grow_trees(kind):
    assert kind(30, random_state=0).fit(X, OUTCOMES[kind], np.full(N, 1 / N)).oob_score_ > 0.6


@every_forest
def test_a_forest_without_out_of_bag_rows_can_be_shown_in_a_notebook(kind):
    forest = fitted(kind, bootstrap=False, max_samples=None)
    assert kind.__name__ in forest._repr_html_()
    assert not hasattr(forest, "oob_score_")


def test_balanced_classes_have_equal_weight():
    y, flat = np.arange(50) < 5, np.zeros((50, 1))
    forest = ClassificationForest(1, bootstrap=False, class_weight="balanced")
    assert_allclose(forest.fit(flat, y, np.arange(50)).predict_proba(flat[:1]), [[0.5, 0.5]])
    forest.set_params(class_weight={True: 27})
    assert_allclose(forest.fit(flat, y).predict_proba(flat[:1]), [[0.25, 0.75]])


@censored_forests
def test_degenerate_outcomes_give_a_result_or_a_reason(kind):
    tied = kind(random_state=0).fit(X[:30], Surv.from_arrays(np.ones(30, bool), np.ones(30)))
    assert_allclose(tied.predict_survival_function(X[:1], times=[0.5, 1]), [[1, 0]], atol=1e-12)
    assert not tied.minimal_depth()["selected"].any()
    with pytest.raises(BclitError, match="needs an event that another row outlives"):
        tied.permutation_importance()
    few = kind(max_features=50, random_state=0).fit(
        X[:30], Surv.from_arrays(np.arange(30) < 5, time[:30])
    )
    assert np.isfinite(few.permutation_importance(conditional=True)).all(axis=None)
    with pytest.raises(BclitError, match="Every patient is censored"):
        kind().fit(X, Surv.from_arrays(np.zeros(N, bool), time))


def test_one_class_is_always_predicted():
    assert ClassificationForest().fit(X, ["a"] * N).predict(X[:2]).tolist() == ["a", "a"]


def test_rows_never_out_of_bag_are_announced():
    with pytest.warns(UserWarning, match="in every tree's bag"):
        assert np.isnan(fitted(RandomSurvivalForest, n_estimators=2).oob_prediction_).any()


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (RandomSurvivalForest, {"split_rule": "log-rank"}, "Did you mean 'logrank'"),
        (RandomSurvivalForest, {"n_estimators": 0}, "n_estimators must be a whole number"),
        (RandomSurvivalForest, {"max_features": 1.5}, "or a fraction"),
        (RandomSurvivalForest, {"max_leaf_nodes": 1}, "max_leaf_nodes must be"),
        (RandomSurvivalForest, {"min_weight_fraction_leaf": np.nan}, r"must lie in \[0, 0.5\]"),
        (ClassificationForest, {"class_weight": {"late": 1e300}}, "A weight must be 0, or"),
        (RandomSurvivalForest, {"max_samples": 99_999}, "240 rows allow at most"),
        (RandomSurvivalForest, {"bootstrap": False, "oob_score": True}, "No row is out of bag"),
        (ConditionalInferenceForest, {"alpha": 0}, "alpha must lie"),
        (CompetingRiskForest, {"cause": 2}, r"one of \[1, 4\]"),
        (CompetingRiskForest, {"cause_weights": [1]}, "a weight for each"),
        (CompetingRiskForest, {"cause_weights": [0, 0]}, "not all zero"),
        (ClassificationForest, {"class_weight": {"erly": 2}}, "the classes are"),
    ],
)
def test_bad_parameters(kind, arguments, message):
    with pytest.raises(BclitError, match=message):
        fitted(kind, **arguments)


@pytest.mark.parametrize(
    ("features", "y", "message"),
    [
        (X.assign(echo=np.inf), SURVIVAL, "Infinite .*'echo'"),
        (X.assign(id=X.index.astype(str)), SURVIVAL, "'id' has 240 categories"),
        (X.assign(seen=pd.Timestamp("2020")), SURVIVAL, "'seen' holds datetime"),
        (X, time, "structured array"),
        (X, CAUSES, "For competing events"),
        (X[:9], SURVIVAL, "X has 9 patients but y has 240"),
        (X, np.rec.fromarrays([SURVIVAL["event"], -time]), "negative times"),
    ],
)
def test_bad_training_data(features, y, message):
    with pytest.raises(BclitError, match=message):
        RandomSurvivalForest().fit(features, y)


def test_bad_requests():
    forest = fitted(RandomSurvivalForest)
    with pytest.raises(BclitError, match="'site' holds the category 'lobes'.*mean 'lobe'"):
        forest.predict(X.assign(site="lobes"))
    with pytest.raises(BclitError, match=r"\['noise'\] held numbers"):
        forest.predict(X.assign(noise="high"))
    with pytest.raises(ValueError, match="same order"):
        forest.predict(X.iloc[:, ::-1])
    with pytest.raises(BclitError, match="Did you mean 'driver'"):
        forest.partial_dependence("drive")
    with pytest.raises(NotFittedError):
        RandomSurvivalForest().minimal_depth()


@pytest.mark.parametrize("heavy", [3, 50])
def test_sample_weights_act_in_pure_leaves_and_leave_everyone_out_of_some_bags(heavy):
    noise = np.random.default_rng(0).normal(size=(600, 20))
    rare = np.arange(200) < 200 // (heavy + 1)
    weight = np.where(rare, heavy, 1)
    plain, weighted = (
        ClassificationForest(200, random_state=0).fit(noise[:200], rare, w) for w in (None, weight)
    )
    before, after = (f.predict_proba(noise[200:])[:, 1].mean() for f in (plain, weighted))
    assert np.isfinite(weighted.oob_decision_function_).all()
    if heavy == 3:
        peer = RandomForestClassifier(100, random_state=0).fit(noise[:200], rare, weight)
        assert after == pytest.approx(peer.predict_proba(noise[200:])[:, 1].mean(), abs=0.03)
        assert after > before + 0.08
