import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit.baselines import Cox
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.survival.kaplan_meier import KaplanMeier

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 2))
LIFE, SEEN = rng.exponential(8 * np.exp(-X[:, 0])), rng.uniform(1, 15, 150)
EVENT, TIME = LIFE < SEEN, np.ceil(np.minimum(LIFE, SEEN))
Y, SPLITS = Surv.from_arrays(EVENT, TIME), ev.kfold(EVENT, 3)


def scores(y, times=(2, 5)):
    results = ev.evaluate({"m": Cox()}, X, ev.Survival(y, times), SPLITS)
    return results.summary("uno_c", "harrell_c", "auc", "brier", "ibs").value.tolist()


@pytest.mark.parametrize(
    "y",
    [
        Surv.from_arrays(EVENT, TIME, "status", "years"),
        np.rec.fromarrays([EVENT.astype(int), TIME.astype(int)], names="event,time"),
        np.rec.fromarrays([TIME, EVENT * 1.0], names="time,status"),
    ],
)
def test_every_way_to_write_the_outcomes_gives_the_same_scores(y):
    assert scores(y, [5, 2, 2]) == scores(Y)
    assert (ev.status_at(y, 5)[1] == ev.status_at(Y, 5)[1]).all()
    assert (ev.time_grid(y, 5) == ev.time_grid(Y, 5)).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.rec.fromarrays([EVENT + 1, TIME], names="event,time"), r"codes \[1, 2\]"),
        (np.rec.fromarrays([EVENT, TIME, TIME / 2], names="event,time,entry"), "Late entry"),
        (np.rec.fromarrays([EVENT, -TIME], names="event,time"), "negative"),
        (TIME, "structured"),
    ],
)
@pytest.mark.parametrize(
    "use", [ev.Survival, ev.Classification.at_horizon, ev.survival_at, lambda y, _: Cox().fit(X, y)]
)
def test_tasks_refuse_what_estimators_refuse(y, message, use):
    with pytest.raises(BclitError, match=message):
        use(y, 5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ev.Survival(Y, [0, 5]),
        lambda: ev.Survival(Y, [np.nan]),
        lambda: ev.Classification([0, 1, np.nan]),
        lambda: ev.Classification(["a", "b", None]),
        lambda: ev.Classification(LIFE),
        lambda: ev.Classification(Y),
        lambda: ev.Classification(EVENT[1:], Y),
        lambda: ev.Regression([1, np.nan]),
        lambda: ev.kfold(EVENT, 1),
        lambda: ev.holdout(EVENT, 30),
        lambda: scores(Y, [40]),
    ],
)
def test_impossible_targets_and_designs_are_refused(make):
    with pytest.raises(BclitError):
        make()


@pytest.mark.parametrize(
    ("train", "test"), [(np.arange(99), np.arange(90, 150)), (EVENT, ~EVENT), ([0, 1], [150])]
)
def test_a_split_that_overlaps_or_misses_the_rows_is_refused(train, test):
    with pytest.raises(BclitError, match="A split"):
        ev.evaluate({"m": Cox()}, X, ev.Survival(Y, [5]), [ev.Split(train, test)])


def test_follow_up_that_was_cut_at_the_horizon_keeps_its_scores():
    y = Surv.from_arrays(EVENT, np.minimum(LIFE, SEEN))
    cut = Surv.from_arrays(EVENT & (y["time"] < 5), y["time"].clip(max=5))
    brier = [
        ev.evaluate({"m": KaplanMeier()}, X, ev.Survival(each, [5]), SPLITS).by_split("m", "brier")
        for each in (y, cut)
    ]
    np.testing.assert_allclose(*brier)


class Labelled(ev.Survival):
    def __init__(self, label):
        super().__init__(Y, [5])
        self.label = label


@pytest.mark.parametrize(
    ("first", "second"),
    [(ev.Survival(Y, [5]), ev.Survival(Y, [8])), (Labelled(TIME > 5), Labelled(TIME > 4))],
)
def test_runs_with_other_horizons_or_labels_are_not_paired(first, second):
    results = ev.evaluate({"a": KaplanMeier()}, X, first, SPLITS)
    results += ev.evaluate({"b": KaplanMeier()}, X, second, SPLITS)
    with pytest.raises(BclitError, match="labels or horizon"):
        results.difference("a", "b", "brier")


def test_asking_for_fewer_scores_does_not_prevent_pairing():
    results = ev.evaluate({"a": Cox()}, X, ev.Survival(Y, [5], by_time=True), SPLITS)
    results += ev.evaluate({"b": Cox()}, X, ev.Survival(Y, [5.0], curves=False), SPLITS)
    assert results.difference("a", "b", "uno_c").value == 0


def test_a_classifier_in_another_cohort_is_weighted_by_that_cohorts_censoring():
    split = ev.Split(np.arange(80), np.arange(80, 150))
    task = ev.Classification.at_horizon(Y, 5)
    found = ev.evaluate({"m": LogisticRegression()}, X, task, [split]).pooled("m")
    np.testing.assert_allclose(found.weight, ev.status_at(Y[80:], 5)[1][found.row - 80])


def staggered(patients=600):
    """Deaths that depend on nothing, in a study that closed three years after its last patient."""
    rng = np.random.default_rng(1)
    year, life = rng.uniform(0, 6, patients), rng.exponential(12, patients)
    y = Surv.from_arrays(life < 8 - year, np.minimum(life, 8 - year))
    return pd.DataFrame({"year": year, "noise": rng.normal(size=patients)}), y


def test_weights_are_refused_where_recent_patients_could_not_reach_the_horizon():
    table, y = staggered()
    task, splits = ev.Classification.at_horizon(y, 5), ev.kfold(y["event"], 3)
    trap = ev.controls(table, task, splits, check_censoring=False)
    assert trap.estimate(ev.CLINICAL_ONLY, "auc").value > 0.7
    with pytest.raises(UnsuitableCohortError, match="followed for 5 years runs from 0%"):
        ev.controls(table, task, splits)
    assert ev.controls(table[["noise"]], task, splits).estimate(ev.CLINICAL_ONLY, "auc").low < 0.5
    assert not ev.controls(table, ev.Classification.at_horizon(y, 2), splits).withheld


def test_predictors_made_for_each_split_are_used_there_and_guarded_together():
    table, y = staggered()
    task, splits = ev.Classification.at_horizon(y, 5), ev.holdout(y["event"], repeats=3)
    model, tables = (
        {"m": LogisticRegression()},
        [table[["noise"]].sample(600, random_state=n) for n in range(3)],
    )
    for protocol in (ev.CORRECTED, ev.AS_PUBLISHED):
        scaled = {"m": make_pipeline(StandardScaler(), model["m"])}
        found = ev.evaluate(scaled, tables.__getitem__, task, splits, protocol)
        alone = [
            ev.evaluate(scaled, X, task, splits, protocol).by_split(("m", protocol), "auc")
            for X in tables
        ]
        assert found.by_split(("m", protocol), "auc").tolist() == list(np.diag(alone))
    with pytest.raises(UnsuitableCohortError, match="followed for 5 years"):
        ev.evaluate(model, lambda number: table + number, task, splits)


def test_one_time_gives_no_integral():
    assert np.isnan(scores(Y, times=5)[-1]) and np.isfinite(scores(Y, times=5)[:-1]).all()


class ByYear(Cox):
    def _fit(self, X, sets):
        self.weights_ = np.array([1.0, 0.0])


def test_a_survival_model_then_keeps_only_its_concordances():
    table, y = staggered()
    models = {"year": ByYear(), "none": KaplanMeier()}
    with pytest.warns(UserWarning, match="Brier score are withheld"):
        results = ev.evaluate(models, table, ev.Survival(y, [5]), ev.kfold(y["event"], 3))
    assert results.estimate("year", "uno_c").value == pytest.approx(0.5, abs=0.05)
    assert np.isnan([results.estimate("year", m).value for m in ("auc", "brier", "ibs")]).all()
    assert (
        results.estimate("none", "auc").value == pytest.approx(0.5) and len(results.withheld) == 1
    )


def test_old_patients_being_lost_sooner_stops_nothing_while_the_auc_stays_right():
    rng = np.random.default_rng(0)
    age = rng.normal(size=(4000, 1))
    life = rng.exponential(18 * np.exp(-0.7 * age[:, 0]))
    lost = rng.exponential(1 / (0.01 + 0.1 * (age[:, 0] > 0.8)))
    y = Surv.from_arrays(life < lost, np.minimum(life, lost))
    followed = ev.follow_up_table(y, age[:, 0], 5).followed
    assert followed.min() < 2 / 3 * followed.max()
    task, splits = ev.Classification.at_horizon(y, 5), ev.kfold(y["event"], 2)
    found = ev.evaluate({"m": LogisticRegression()}, age, task, splits).estimate("m", "auc")
    assert found.value == pytest.approx(roc_auc_score(life <= 5, age), abs=0.02)


def test_whole_months_before_a_0_or_1_event_are_read_as_such():
    swapped = np.array([(30, 1), (7, 0), (1, 1)], [("months", int), ("dead", int)])
    assert ev.Survival(swapped, [5]).target.tolist() == [(True, 30), (False, 7), (True, 1)]


@pytest.mark.parametrize(
    "measure",
    [
        lambda y: ev.concordance(y, X[:, 0]).value,
        lambda y: ev.uno_concordance(y, X[:, 0], 5).value,
        lambda y: ev.kaplan_meier_table(y).value,
        lambda y: ev.calibration_table(y, X[:, 0], 5).value,
    ],
)
def test_the_loose_measures_read_outcomes_as_tasks_do(measure):
    named = Y.astype([("status", int), ("years", float)])
    np.testing.assert_array_equal(measure(named), measure(Y))
    named["status"] += 1
    with pytest.raises(BclitError, match="event codes"):
        measure(named)
