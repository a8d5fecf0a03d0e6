"""What must be true of every public estimator: on tiny cohorts, in any order, and at scale."""

import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sksurv.util import Surv

from bclit import balancing, baselines, elm, forests, hierarchy, selection, svm
from bclit import evaluation as ev
from bclit.errors import BclitError

TREES = {"n_estimators": 30, "random_state": 0}
SURVIVAL = [
    forests.RandomSurvivalForest(**TREES),
    forests.ConditionalInferenceForest(**TREES, min_samples_split=6, min_samples_leaf=3),
    forests.CompetingRiskForest(**TREES),
    baselines.Cox(),
    ev.ShrunkenCox(),
    baselines.ElasticNetCox(),
    baselines.Weibull(),
    baselines.BuckleyJames(),
    baselines.SuperPC(),
    baselines.CoxBoost(n_steps=20),
    baselines.GradientBoost(n_steps=20),
    baselines.BoostCI(n_steps=20),
    baselines.BoostedTrees(n_estimators=10, subsample=0.5),
    baselines.GPMKL(),
    baselines.Blend(1, **TREES),
    elm.ELMBJ(kernel="rbf", n_hidden=15),
    elm.ELMBJEN(n_estimators=5),
    elm.ELMCox(),
    elm.ELMCoxEN(n_estimators=5),
    elm.ELMCoxBoost(n_steps=20),
    elm.ELMBoost(n_steps=20),
    baselines.AtHorizon(selection.MRMR(5)),
    selection.MinimalDepthElimination(forests.RandomSurvivalForest(**TREES), 5),
]
CLASSES = [
    forests.ClassificationForest(**TREES),
    hierarchy.GreedyHierarchy(forests.ClassificationForest(**TREES)),
    balancing.Balanced(forests.ClassificationForest(**TREES), random_state=0),
    balancing.OverSampler(random_state=0),
    selection.ImportanceElimination(forests.ClassificationForest(**TREES), 5),
    svm.SVM(),
    ev.ShrunkenLogistic(),
    selection.SVMRFE(5),
    selection.MutualInformation(5),
    selection.ComponentGenes(5),
    selection.MDLFilter(k=5),
    selection.MRMR([2, 5]),
    selection.MRMD([2, 5]),
    selection.Remembered(selection.MRMR(5)),
    selection.DifferentialExpression(),
    selection.DropMissing(),
    selection.KMeansImputer(),
    selection.ThreeLevels(),
    selection.information_gain,
    selection.gain_ratio,
    selection.chi_squared,
]
seeds = st.integers(0, 10_000)


def name_of(method):
    return getattr(method, "__name__", type(method).__name__)


def each(methods):
    return pytest.mark.parametrize("method", methods, ids=name_of)


def having(attribute):
    return each([method for method in SURVIVAL + CLASSES if hasattr(method, attribute)])


def cohort(seed=0, n=30, p=8):
    """Times are whole years and the first feature has three values, so ties abound."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    X[:, 0] = rng.integers(3, size=n)
    event, time = rng.random(n) < 0.7, np.ceil(rng.exponential(6 * np.exp(-X[:, 1])))
    event[:4], time[:4] = True, [1, 2, 8, 9]
    return X, Surv.from_arrays(event, time)


def results(method, X, y, new, **options):
    """All the numbers that a method gives for ``new`` patients, once fitted to ``X`` and ``y``."""
    if method in CLASSES:
        y = y["event"] & (y["time"] <= 5)
    if not isinstance(method, BaseEstimator):
        return [np.hstack(method(X, y))]
    model = clone(method).set_params(**options)
    if hasattr(model, "fit_resample"):
        return [np.sort(model.fit_resample(X, y)[0], axis=0)]
    return outputs(model.fit(X, y), new)


def outputs(model, X):
    plain = ["predict", "predict_proba", "predict_time", "transform"]
    found = [getattr(model, name)(X) for name in plain if hasattr(model, name)]
    if hasattr(model, "predict_survival_function"):
        found.append(model.predict_survival_function(X, times=[1, 5, 50]))
    return found


def test_every_public_estimator_is_listed():
    public = {
        name
        for module in (balancing, baselines, elm, forests, hierarchy, selection, svm)
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, BaseEstimator)
        if value.__module__.startswith("bclit")
    }
    # One needs named clinical columns, and the other has no penalty and so no fit to such data.
    assert public - {"PredictBreast", "PlainCox"} <= set(map(name_of, SURVIVAL + CLASSES))


# Each case, and the words of the only refusals that it may meet.
CASES = {
    "30 patients": None,
    "5 events": None,
    "constant features": "Every feature is constant",
    "2 features": None,
    "no events": "Every patient is censored|one class|2 classes, not 1",
    "one class": "No patient was followed to the horizon of 5|one class|2 classes, not 1",
    "tied times": "event by the horizon|another row outlives|one class|2 classes, not 1",
}


@each(SURVIVAL + CLASSES)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.filterwarnings("error")
def test_a_degenerate_cohort_gets_numbers_or_a_reason(method, case):
    X, y = cohort(p=2 if case == "2 features" else 8)
    match case:
        case "5 events":
            y["event"] = np.arange(30) < 5
        case "constant features":
            X[:] = 1
        case "no events":
            y["event"] = False
        case "one class":
            y["event"], y["time"] = True, np.linspace(1, 4, 30)
        case "tied times":
            y["time"] = 7
    try:
        found = results(method, X, y, X)
    except BclitError as error:
        assert CASES[case] and re.search(CASES[case], str(error)), error
    else:
        assert found and all(np.isfinite(numbers).all() for numbers in found)


@having("predict_survival_function")
@settings(max_examples=10)
@given(seed=seeds, n=st.integers(5, 60), p=st.integers(2, 40))
def test_curves_fall_from_one_and_stay_above_zero(method, seed, n, p):
    X, y = cohort(seed, n, p)
    model, extreme = clone(method).fit(X, y), np.vstack([X, 30 * X])
    curves = model.predict_survival_function(extreme, times=[0, 0.5, 1, 2, 3, 5, 9, 1e6])
    assert (curves[:, 0] == 1).all() and (np.diff(curves) <= 0).all() and (curves >= 0).all()


@given(seed=seeds, n=st.integers(5, 80), rule=st.sampled_from(["logrank", "gray"]))
def test_incidences_rise_and_sum_to_at_most_one(seed, n, rule):
    X, y = cohort(seed, n)
    causes = np.rec.fromarrays([y["event"] * (1 + np.arange(n) % 3), y["time"]])
    forest = forests.CompetingRiskForest(**TREES, split_rule=rule).fit(X, causes)
    incidence = forest.predict_cumulative_incidence(X)
    assert (incidence >= 0).all() and (np.diff(incidence) >= 0).all()
    assert (incidence.sum(axis=1) <= 1 + 1e-12).all()


@each(SURVIVAL + CLASSES)
@settings(max_examples=4)
@given(seed=seeds)
def test_the_order_of_the_training_patients_changes_nothing(method, seed):
    X, y = cohort(seed, 50)
    new, order = cohort(seed + 1)[0], np.random.default_rng(seed).permutation(50)
    if isinstance(method, selection.KMeansImputer):
        new[:, 2] = np.nan
    shuffled = results(method, X[order], y[order], new)
    for first, second in zip(results(method, X, y, new), shuffled, strict=True):
        assert_allclose(first, second, atol=1e-9)


@each(SURVIVAL)
@settings(max_examples=3)
@given(seed=seeds)
def test_a_prediction_does_not_depend_on_the_other_new_patients(method, seed):
    X, y = cohort(seed)
    model, some = clone(method).fit(X, y), np.random.default_rng(seed).permutation(30)[:9]
    for whole, part in zip(outputs(model, X), outputs(model, X[some]), strict=True):
        assert_allclose(whole[some], part, atol=1e-9)


@having("permutation_importance")
def test_out_of_bag_results_follow_their_patients(method):
    X, y = cohort(n=60)
    y = y["event"] if method in CLASSES else y
    weight, order = np.arange(60) % 3, np.random.default_rng(0).permutation(60)
    first, second = clone(method).fit(X, y, weight), clone(method)
    second.fit(X[order], y[order], weight[order])
    votes = "oob_decision_function_" if method in CLASSES else "oob_prediction_"
    assert_array_equal(getattr(first, votes)[order], getattr(second, votes))
    assert_array_equal(first.permutation_importance(), second.permutation_importance())
    assert first.oob_score_ == second.oob_score_


@having("n_jobs")
@settings(max_examples=5)
@given(seed=seeds, n_jobs=st.integers(2, 5))
def test_the_number_of_workers_changes_nothing(method, seed, n_jobs):
    X, y = cohort(seed)
    shared = results(method, X, y, X, n_jobs=n_jobs)
    for first, second in zip(results(method, X, y, X), shared, strict=True):
        assert_array_equal(first, second)


@each([method for method in SURVIVAL if name_of(method).startswith(("ELM", "GPMKL"))])
def test_kernel_methods_hold_no_matrix_of_patients_by_patients(method):
    X, y = cohort(n=6000, p=3)
    small = {"kernel": "rbf", "n_hidden": 20} if hasattr(method, "kernel") else {"n_landmarks": 20}
    results(method, X[:50], y[:50], X[:50], **small)  # imports and compiles
    tracemalloc.start()
    results(method, X, y, X, **small)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2  # an eighth of such a matrix
