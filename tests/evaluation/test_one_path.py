"""The loop, the adapter and the measures give one answer, and withhold what they cannot give."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    RepeatedStratifiedKFold,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sksurv import metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit.baselines import Cox, PlainCox
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.evaluation import parallel
from bclit.forests import RandomSurvivalForest

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 3))
LIFE, SEEN = rng.exponential(8 * np.exp(-0.7 * X[:, 0])), rng.uniform(1, 15, 600)
Y = Surv.from_arrays(LIFE < SEEN, np.minimum(LIFE, SEEN))
RISK = 1 - np.exp(-5 / 8 * np.exp(0.7 * X[:, 0]))
TASK, COHORTS = ev.Survival(Y, [2, 5]), np.repeat(["north", "east", "west"], 200)
MEASURES = ["harrell_c", "uno_c", "auc", "brier", "scaled_brier"]


@pytest.mark.parametrize(
    "model", [Cox(), RandomSurvivalForest(10, random_state=0), LogisticRegression()]
)
def test_one_split_has_the_values_and_intervals_of_validate(model):
    split = ev.Split(np.arange(300), np.arange(300, 600))
    results = ev.evaluate({"m": model, "other": Cox(alpha=500)}, X, TASK, [split])
    risk = ev.RiskModel(model).fit(X[:300], Y[:300]).risk(X[300:])
    np.testing.assert_allclose(results.risks("m")[0], risk)
    expected = ev.validate(Y[300:], risk, 5)
    gains = ev.compare_risks(Y[300:], risk, results.risks("other")[0], 5)
    for name in MEASURES:
        assert vars(results.estimate("m", name)) == pytest.approx(expected.loc[name].to_dict())
        found = results.difference("m", "other", name)
        assert vars(found) == pytest.approx(gains.loc[name].to_dict())


def test_one_split_of_a_classification_has_an_interval():
    task = ev.Classification.at_horizon(Y, 5)
    split = [(np.arange(300), np.arange(300, 600))]
    found = ev.evaluate({"m": LogisticRegression()}, X, task, split).estimate("m", "auc")
    expected = ev.validate(Y[300:], RISK[300:], 5).loc["auc"]
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.2)


def test_scikit_learns_splitters_work_here_and_our_splits_there():
    splitter = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    risks = ev.evaluate({"m": Cox()}, X, TASK, splitter).risks("m", time=2)
    assert risks.shape == (600, 2) and risks.notna().all(axis=None)
    splits = ev.kfold(Y["event"], 3)
    theirs = cross_val_score(ev.RiskModel(Cox()), X, Y, cv=splits)
    ours = ev.evaluate({"m": Cox()}, X, TASK, splits).by_split("m", "harrell_c")
    np.testing.assert_allclose(ours, theirs)


def test_cohorts_that_are_left_out_in_turn_are_pooled():
    results = ev.evaluate({"m": Cox()}, X, TASK, LeaveOneGroupOut(), groups=COHORTS)
    risk = results.risks("m")[0].to_numpy()
    each = [ev.concordance(Y[c == COHORTS], risk[c == COHORTS], 5) for c in set(COHORTS)]
    pooled = ev.pool([s.value for s in each], [s.error for s in each], logit=True)
    found = results.estimate("m", "harrell_c")
    assert (found.value, found.low) == pytest.approx((pooled.value, pooled.low))
    assert results.scores.cohort.unique().tolist() == ["north", "east", "west"]


def test_a_bootstrap_sample_keeps_its_repeated_patients():
    bag = rng.integers(600, size=600)
    split = ev.Split(bag, np.setdiff1d(np.arange(600), bag))
    kept = ev.evaluate({"m": Cox()}, X, TASK, [split], keep=lambda steps: steps[-1].coef_).kept
    np.testing.assert_allclose(kept["m", ev.CORRECTED][0], Cox().fit(X[bag], Y[bag]).coef_)


@pytest.mark.parametrize(
    "scorer",
    [
        lambda model: metrics.as_concordance_index_ipcw_scorer(model, 5),
        lambda model: metrics.as_cumulative_dynamic_auc_scorer(model, [2, 4]),
        lambda model: metrics.as_integrated_brier_score_scorer(model, [2, 3, 4]),
    ],
)
def test_the_adapter_works_with_scikit_survivals_scorers(scorer):
    ours, theirs = (
        GridSearchCV(scorer(model), {}, cv=ev.kfold(Y["event"], 2)).fit(X, Y).best_score_
        for model in (ev.RiskModel(CoxPHSurvivalAnalysis()), CoxPHSurvivalAnalysis())
    )
    assert ours == pytest.approx(theirs)
    assert np.isfinite(scorer(ev.RiskModel(LogisticRegression())).fit(X, Y).score(X, Y))


def test_the_apparent_protocol_finds_much_in_noise():
    noise, labels = rng.normal(size=(100, 2000)), np.arange(100) % 2
    model = {"m": make_pipeline(SelectKBest(k=20), LogisticRegression())}
    task, splits = ev.Classification(labels), ev.kfold(labels, 3, repeats=2)
    by_hand = model["m"].fit(noise, labels).score(noise, labels)
    apparent = ev.evaluate(model, noise, task, None, ev.APPARENT)
    assert apparent.by_split(("m", ev.APPARENT), "accuracy").tolist() == [by_hand]
    shuffled = ev.evaluate(model, noise, task, splits, ev.APPARENT_SHUFFLED)
    aucs = shuffled.by_split(("m", ev.APPARENT_SHUFFLED), "auc")
    assert len(aucs) == 2 and aucs.min() > 0.9


def test_a_frozen_model_is_not_cross_validated_and_states_its_unit():
    in_months = FrozenEstimator(Cox().fit(X, Surv.from_arrays(Y["event"], 12 * Y["time"])))
    with pytest.raises(BclitError, match="cannot be cross-validated"):
        ev.evaluate({"m": in_months}, X, TASK, 3)
    with pytest.raises(BclitError, match="time_unit"):
        ev.RiskModel(in_months).fit(X, Y)
    found = ev.RiskModel(in_months, time_unit="months").fit(X[:50], Y[:50]).risk(X)
    np.testing.assert_allclose(found, ev.RiskModel(Cox()).fit(X, Y).risk(X))


def test_a_frozen_model_is_refused_inside_a_wrapper_and_on_a_list_of_folds():
    task = ev.Classification.at_horizon(Y, 5)
    memory = FrozenEstimator(KNeighborsClassifier(1).fit(X, task.target))
    for model, splits in (FixedThresholdClassifier(memory), 3), (memory, KFold(3).split(X)):
        with pytest.raises(BclitError, match="cannot be cross-validated"):
            ev.evaluate({"m": model}, X, task, splits)


def test_a_list_of_folds_counts_as_the_splitter_that_made_it():
    splitter = RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0)
    listed = [[list(train), list(test)] for train, test in splitter.split(X, Y["event"])]
    first, second = (ev.evaluate({"m": Cox()}, X, TASK, each) for each in (splitter, listed))
    pd.testing.assert_frame_equal(first.summary(*MEASURES), second.summary(*MEASURES))
    assert second.risks("m").shape == (600, 2)


def test_groups_are_never_ignored():
    pairs = np.arange(600) // 2
    assert ev.evaluate({"m": Cox()}, X, TASK, GroupKFold(3), groups=pairs).risks("m").size == 600
    with pytest.raises(BclitError, match="a group that it trains on"):
        ev.evaluate({"m": Cox()}, X, TASK, 3, groups=pairs)
    with pytest.raises(BclitError, match="each of the 600"):
        ev.evaluate({"m": Cox()}, X, TASK, LeaveOneGroupOut(), groups=COHORTS[:300])


def test_a_model_of_cut_follow_up_does_not_predict_beyond_it():
    with pytest.raises(BclitError, match="longer horizon"):
        ev.RiskModel(Cox(), 3, cut=True).fit(X, Y).predict_risk(X, [5])


def test_the_results_say_how_many_patients_a_model_without_weights_saw():
    for task in (TASK, ev.Classification.at_horizon(Y, 5)):
        results = ev.evaluate(
            {"near": KNeighborsClassifier(), "m": LogisticRegression()}, X, task, 2
        )
        (note,) = results.notes
        assert "'near'" in note and "events" in note and note in repr(results)


def test_the_year_of_entry_gets_no_auc():
    year, life = rng.uniform(0, 6, 600), rng.exponential(12, 600)
    y = Surv.from_arrays(life < 8 - year, np.minimum(life, 8 - year))
    for table in (ev.validate(y, year / 6, 5), ev.compare_risks(y, RISK, year / 6, 5)):
        assert table.value[["auc", "brier", "scaled_brier"]].isna().all()
        assert "short follow-up" in table.attrs["withheld"][0]
    assert ev.validate(y, year, 5, ranks_only=True).value.harrell_c == pytest.approx(0.5, abs=0.05)
    assert not ev.validate(y, RISK, 5).attrs["withheld"]


def test_almost_nobody_at_the_horizon_leaves_only_what_needs_no_horizon():
    seen = np.random.default_rng(1).uniform(0, 5.1, 600)
    y = Surv.from_arrays(seen > LIFE, np.minimum(LIFE, seen))
    assert ev.validate(y, RISK, 5).dropna().index.tolist() == ["harrell_c", "uno_c", "slope"]
    assert ev.net_benefit(y, RISK, 5, [0.2]).isna().all(axis=None)
    with pytest.warns(UserWarning, match="Fewer than 10"):
        results = ev.evaluate({"m": Cox()}, X, ev.Survival(y, [2, 5], by_time=True), 3)
    assert np.isnan(results.estimate("m", "auc").value)
    assert results.estimate("m", "auc@2").value > 0.6
    with pytest.raises(UnsuitableCohortError, match="fewer than 10"):
        ev.evaluate({"m": LogisticRegression()}, X, ev.Classification.at_horizon(y, 5), 3)


def test_net_benefit_is_undefined_if_nobody_above_the_threshold_was_followed():
    y = Surv.from_arrays([1, 0, 0] * 60 + [0] * 20, [2, 7, 8] * 60 + [0.5] * 20)
    curve = ev.net_benefit(y, [0.3] * 180 + [0.9] * 20, 5, [0.2, 0.8])
    assert curve.value.isna().tolist() == [False, True]


@pytest.mark.parametrize("days", [1825, 1826])
def test_follow_up_cut_at_five_years_in_days_reaches_five_years(days):
    end = days / 365.25
    cut = Surv.from_arrays(Y["event"] & (Y["time"] <= end), np.minimum(Y["time"], end))
    pd.testing.assert_frame_equal(ev.validate(cut, RISK, 5), ev.validate(Y, RISK, 5), atol=2e-3)
    had_event, weight = ev.status_at(cut, 5)
    assert np.average(had_event, weights=weight) == pytest.approx(1 - ev.survival_at(Y, 5))


def test_a_recalibration_maps_each_risk_alone():
    update, risks = ev.recalibrate(Y, RISK / 2, 5), [0, 1e-9, 0.3, 1]
    assert update(risks).tolist() == [update(risk).item() for risk in risks]
    assert update(risks)[[0, -1]] == pytest.approx([0, 1])


@pytest.mark.parametrize("reference_has_none", [False, True])
def test_a_group_with_no_events_has_no_hazard_ratio(reference_has_none):
    group = np.isin(np.arange(600), np.flatnonzero(~Y["event"])[:12])
    table = pd.DataFrame({"marker": X[:, 0], "group": 1.0 * (group ^ reference_has_none)})
    with pytest.warns(UserWarning, match=r"cannot be estimated for \['group'\]"):
        ratios = PlainCox().fit(table, Y).hazard_ratios()
    np.testing.assert_array_equal(ratios.loc["group"], [np.nan, 0, np.inf])
    without = PlainCox().fit(table[["marker"]][~group], Y[~group]).hazard_ratios()
    np.testing.assert_allclose(ratios.loc[["marker"]], without, rtol=1e-5)


def test_a_pooled_interval_is_no_narrower_than_the_fixed_effect_one():
    found = ev.pool([0.700, 0.702, 0.701], [0.03] * 3)
    assert found.high - found.low == pytest.approx(2 * 1.96 * 0.03 / 3**0.5, abs=1e-5)
    assert found.new_low <= found.low
    two = ev.pool([0.72, 0.82], [0.02, 0.02], logit=True)
    assert 0 < two.new_low < two.low < 0.72 and 0.82 < two.high < two.new_high < 1


def test_slow_work_is_announced_after_its_first_fit(monkeypatch, caplog):
    clock = iter(range(0, 1000, 30))
    monkeypatch.setenv("BCLIT_JOBS", "1")
    monkeypatch.setattr(parallel, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    with caplog.at_level("INFO", "bclit"):
        assert ev.run_parallel(pow, range(11), 2)[-1] == 1024
    assert "other 10 of this step may take about 5 min" in caplog.text


def test_small_folds_do_not_count_against_the_scaled_brier_score():
    results = ev.controls(pd.DataFrame(index=range(600)), TASK, ev.holdout([0] * 600, 0.03, 40))
    assert results.estimate(ev.TRIVIAL, "scaled_brier").value == pytest.approx(0, abs=0.01)
