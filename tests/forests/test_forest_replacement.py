"""What a user of scikit-survival expects of a forest: gaps, warm starts, pickles, Ctrl-C."""

import _thread
import contextlib
import copy
import pickle
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2
from sklearn.inspection import permutation_importance
from sksurv import ensemble
from sksurv.metrics import as_concordance_index_ipcw_scorer, as_integrated_brier_score_scorer
from sksurv.nonparametric import nelson_aalen_estimator
from sksurv.util import Surv

from bclit.errors import BclitError
from bclit.forests import (
    ClassificationForest,
    CompetingRiskForest,
    ConditionalInferenceForest,
    RandomSurvivalForest,
)

N = 600
rng = np.random.default_rng(0)
FULL, GAPS = rng.normal(size=(N, 4)), rng.random((N, 4)) < 0.3
# Whether the second column is missing matters as much as the first column's value.
TIME = rng.exponential(np.exp(-FULL[:, 0] - 2.0 * GAPS[:, 1]))
X = np.where(GAPS, np.nan, FULL)
Y = Surv.from_arrays(rng.random(N) < 0.8, TIME)
OUTCOMES = {
    RandomSurvivalForest: Y,
    ConditionalInferenceForest: Y,
    CompetingRiskForest: np.rec.fromarrays([Y["event"] * (1 + (TIME > 1)), TIME]),
    ClassificationForest: np.median(TIME) > TIME,
}
every_forest = pytest.mark.parametrize("kind", OUTCOMES)


def fitted(kind, features=X, **arguments):
    return kind(**{"n_estimators": 30, "random_state": 0} | arguments).fit(features, OUTCOMES[kind])


def test_takes_every_argument_of_scikit_survival_with_its_default():
    assert (
        RandomSurvivalForest().get_params().items()
        >= ensemble.RandomSurvivalForest().get_params().items()
    )


def test_informative_gaps_serve_as_well_as_in_scikit_survival():
    shape = {"n_estimators": 100, "min_samples_leaf": 15, "random_state": 0}
    scores = [
        forest(**shape).fit(X[train], Y[train]).score(X[~train], Y[~train])
        for forest in (RandomSurvivalForest, ensemble.RandomSurvivalForest)
        for train in np.arange(N) % 2 == [[0], [1]]
    ]
    ours, theirs = np.reshape(scores, (2, 2)).mean(axis=1)
    assert ours > theirs - 0.01


@every_forest
@pytest.mark.parametrize("form", [float, "Int64", "category", pd.CategoricalDtype([-1, 1], True)])
def test_a_gap_is_information_in_any_kind_of_column(kind, form):
    table = pd.DataFrame({"tested": np.sign(X[:, 1]), "noise": X[:, 2], "empty": np.nan})
    table = table.astype({"tested": form})
    forest = fitted(kind, table, min_samples_leaf=20)
    for conditional in False, True:
        importance = forest.permutation_importance(conditional=conditional)["importance"]
        assert importance["tested"] > 0.05 > importance["noise"]
    observed = forest.partial_dependence("tested").iloc[:, -1]
    assert forest.partial_dependence("tested", [np.nan]).iloc[0, -1] > 1.3 * observed.max()


@every_forest
def test_row_order_changes_nothing_among_gaps_and_tied_outcomes(kind):
    y = OUTCOMES[kind].copy()
    if y.dtype.names:
        y[y.dtype.names[1]] = TIME.round()
    forests = [kind(5, random_state=0).fit(X[::step], y[::step]) for step in (1, -1)]
    assert_array_equal(*(forest.apply(FULL) for forest in forests))


def test_the_conditional_test_gives_gaps_a_degree_of_freedom():
    times, hazard = nelson_aalen_estimator(Y["event"], TIME)
    score = Y["event"] - hazard[times.searchsorted(TIME)]
    design = np.c_[np.ones(N), np.nan_to_num(X[:, 2]), GAPS[:, 2]]
    explained = design @ np.linalg.lstsq(design, score)[0]
    tree = ConditionalInferenceForest(1, max_samples=None).fit(X[:, [2]], Y)
    expected = chi2.sf(explained @ explained / score.var(ddof=1), 2)
    assert tree.trees_.statistics[0] == pytest.approx(expected)


@every_forest
def test_a_warm_start_ends_where_one_fit_does(kind):
    forest = fitted(kind, n_estimators=10, warm_start=True).set_params(n_estimators=30)
    with pytest.raises(BclitError, match="same patients"):
        forest.fit(FULL, OUTCOMES[kind])
    assert forest.apply(X).shape == (N, 10)
    assert_array_equal(forest.fit(X, OUTCOMES[kind]).apply(X), fitted(kind).apply(X))
    assert forest.oob_score_ == fitted(kind).oob_score_
    with pytest.warns(UserWarning, match="grows no trees"):
        forest.fit(X, OUTCOMES[kind])
    with pytest.raises(BclitError, match="at least 30"):
        forest.set_params(n_estimators=5).fit(X, OUTCOMES[kind])


@every_forest
def test_leaves_and_paths(kind):
    forest = fitted(kind, max_leaf_nodes=5, bootstrap=False, max_samples=None)
    leaves, (paths, starts) = forest.apply(X), forest.decision_path(X)
    assert {len(set(column)) for column in leaves.T} == {5}
    nodes = forest.trees_.nodes
    assert_array_equal(paths.sum(axis=0).A1, nodes[:, 5] - nodes[:, 4])
    assert paths.toarray()[np.arange(N)[:, None], leaves + starts[:-1]].all()


def test_works_in_scikit_survivals_scorers_and_scikit_learns_importance():
    forest = RandomSurvivalForest(20, min_samples_leaf=15, random_state=0)
    assert as_concordance_index_ipcw_scorer(forest, tau=1).fit(X, Y).score(X, Y) > 0.7
    assert -0.2 < as_integrated_brier_score_scorer(forest, [0.2, 1]).fit(X, Y).score(X, Y) < 0
    rises = permutation_importance(forest.fit(X, Y), X, Y, n_repeats=2, random_state=0)
    assert set(rises.importances_mean.argsort()[2:]) == {0, 1}


@every_forest
def test_a_pickle_holds_no_features_and_asks_for_them(kind):
    forest = fitted(kind, FULL, n_estimators=20, max_depth=2)
    stored, cuts = pickle.dumps(forest), forest.trees_.cuts
    assert not any(value.tobytes() in stored for value in np.setdiff1d(FULL[:50], cuts))
    loaded = pickle.loads(stored)
    assert_array_equal(loaded.predict(X), forest.predict(X))
    for request in loaded.permutation_importance, lambda: loaded.partial_dependence(0):
        with pytest.raises(BclitError, match=r"attach\(X, y\)"):
            request()
    with pytest.raises(BclitError, match="not the X, y and weights"):
        loaded.attach(X, OUTCOMES[kind])
    others = [loaded.attach(FULL, OUTCOMES[kind]), copy.deepcopy(forest)]
    for name in "oob_score", "pickle_data":
        others.append(pickle.loads(pickle.dumps(copy.deepcopy(forest).set_params(**{name: True}))))
    assert {other.oob_score_ for other in others} == {forest.oob_score_}


@every_forest
def test_a_pickle_holds_no_vector_of_outcomes(kind):
    y = OUTCOMES[kind].copy()
    if y.dtype.names:
        y[y.dtype.names[1]] = TIME.round(1)
    forest = kind(3, random_state=0).fit(X, y, rng.uniform(1, 2, N))
    loaded = pickle.loads(pickle.dumps(forest))
    held = [x for v in vars(loaded).values() for x in (v if isinstance(v, tuple) else [v])]
    assert not any(np.shape(x) == (N,) for x in held if isinstance(x, np.ndarray))
    if y.dtype.names:
        assert_array_equal(*(f.predict_survival_function(X, times=[1]) for f in (forest, loaded)))


@every_forest
def test_cuts_lie_midway(kind):
    groups = np.where(FULL[:, :1] > 0, 10.0, 0.0)
    leaves = fitted(kind, groups).apply([[0], [4.9], [5.1], [10]])
    assert (leaves[0] == leaves[1]).all() and (leaves[1] != leaves[2]).all()


@every_forest
def test_rounding_a_value_changes_no_leaf(kind):
    # Whole numbers leave new patients exactly midway, and arithmetic leaves ties inexact.
    scaled = ((X * 8).round() * 0.1 + FULL.round(1) - FULL.round(1) + 50.03) / 7 - 7
    forest = kind(30, random_state=0).fit(scaled[::2], OUTCOMES[kind][::2])
    for rounded in scaled.astype(np.float32), scaled.round(6):
        assert_array_equal(forest.apply(rounded), forest.apply(scaled))


def test_takes_the_bags_and_weights_that_scikit_survival_does():
    for size, drawn in (1.5, 900), (1000, 1000):
        forest = fitted(RandomSurvivalForest, max_samples=size)
        assert len(forest) == 30 and set(forest.trees_.draws.sum(axis=1)) == {drawn}
    with pytest.raises(BclitError, match="at most 600"):
        fitted(RandomSurvivalForest, max_samples=1.5, bootstrap=False)
    doubled = [RandomSurvivalForest(3, random_state=0).fit(X, Y, w) for w in (2.0, [2] * N)]
    assert_array_equal(*(forest.predict(X) for forest in doubled))


def test_progress_is_shown_on_request(capsys):
    fitted(RandomSurvivalForest)
    assert not capsys.readouterr().err
    fitted(RandomSurvivalForest, verbose=1)
    assert "30/30" in capsys.readouterr().err


def test_ctrl_c_stops_a_long_fit_and_its_threads(request):
    # A test run in the background starts with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    fitted(RandomSurvivalForest)
    wide, before = rng.normal(size=(N, 1000)), threading.active_count()
    forest = RandomSurvivalForest(5000, max_features=None)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        forest.fit(wide, Y)
    for _ in range(100):  # the whole fit would take over a minute
        if threading.active_count() > before:
            time.sleep(0.05)
    assert threading.active_count() <= before and not hasattr(forest, "trees_")


@every_forest
@pytest.mark.filterwarnings("ignore")
def test_no_public_attribute_reaches_compiled_code(kind):
    forest = fitted(kind)
    with pytest.raises(ValueError, match="read-only"):
        forest.trees_.nodes[:] = 10**9
    with pytest.raises(AttributeError):
        forest.trees_ = None
    for name in [name for name in vars(forest) if not name.startswith("_")]:
        for value in 1, 10**6, np.zeros(1):
            spoilt = copy.deepcopy(forest)
            setattr(spoilt, name, value)
            with pytest.raises((ValueError, TypeError, AttributeError)):
                spoilt.predict(X[:9, :1])
            with contextlib.suppress(ValueError, TypeError, AttributeError, IndexError):
                assert_allclose(
                    spoilt._predict(None, spoilt._mean_values)[0],
                    forest._predict(None, forest._mean_values)[0],
                )


@every_forest
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_extreme_numbers_give_a_forest(kind, scale):
    table = pd.DataFrame(X.clip(-1, 1) * 1.7e308).assign(site=np.arange(N) % 53)
    table = table.rename(columns=str).astype({"site": "category"})
    limits = dict.fromkeys(["max_depth", "max_leaf_nodes", "max_features"], 10**30)
    weight = np.where(np.arange(N) % 2, scale, 1 / scale)
    forest = kind(5, random_state=0, **limits).fit(table, OUTCOMES[kind], weight)
    assert np.isfinite(forest.predict(table)).all()
    assert not fitted(kind, min_samples_leaf=10**30).apply(X).any()
