import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from sklearn.metrics import average_precision_score, roc_auc_score
from sksurv.metrics import brier_score, concordance_index_censored, concordance_index_ipcw
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit.evaluation import metrics


def tied_follow_up(seed, patients=60):
    rng = np.random.default_rng(seed)
    return Surv.from_arrays(
        rng.random(patients) < 0.6, np.r_[rng.integers(1, 10, patients - 1), 12]
    )


@pytest.mark.parametrize("name", ["surv", "surv_untied"])
def test_survival_scores_match_r(oracles, name):
    expected = json.loads((oracles / "metrics.json").read_text())[name]
    table = pd.read_csv(oracles / f"{name}.csv")
    y, risk = Surv.from_arrays(table.status == 1, table.time), np.array(expected["risk"])
    task = ev.Survival(y, expected["times"], by_time=True)
    curves = pd.DataFrame(expected["predicted_survival"], columns=task.curve_columns)
    scores = task.score(curves.assign(risk=1 - curves.iloc[:, -1], row=range(len(y))))
    ours = [scores[f"brier@{time:g}"] for time in task.times]
    np.testing.assert_allclose(ours, expected["brier"], atol=1e-8)
    assert ev.concordance(y, risk).value == pytest.approx(expected["harrell"]["c"])
    ours = [ev.uno_concordance(y, risk, tau).value for tau in expected["taus"]]
    np.testing.assert_allclose(ours, expected["uno_truncated"], atol=1e-8)


def test_a_fold_is_scored_outside_its_own_follow_up():
    y = tied_follow_up(0)
    y["time"] += np.arange(len(y)) / 1000
    rows = np.flatnonzero((y["time"] >= 3) & (y["time"] <= 6))
    task = ev.Survival(y, [0.5, 4.5, 8], by_time=True)
    curves = pd.DataFrame([[0.9, 0.7, 0.4]] * len(rows), columns=task.curve_columns)
    scores = task.score(curves.assign(risk=0.6, row=rows))
    assert scores["brier@4.5"] == pytest.approx(brier_score(y, y[rows], [0.7] * len(rows), 4.5)[1])
    assert np.isfinite([scores["brier@0.5"], scores["brier@8"]]).all()


@given(st.integers(0, 1000), st.sampled_from([3.5, 5.5, 8.5]))
def test_scores_equal_the_libraries_with_many_tied_risks(seed, horizon):
    cohort, rng = tied_follow_up(seed), np.random.default_rng(seed)
    y, risk = cohort[20:], 1 + rng.integers(0, 6, 40) / 7 + 1e-15 * rng.random(40)
    harrell = concordance_index_censored(y["event"], y["time"], risk)[0]
    assert ev.concordance(y, risk).value == pytest.approx(harrell)
    # The library departs from R where a censoring is tied with an event.
    cohort["time"] += 0.25 * ~cohort["event"]
    uno = concordance_index_ipcw(cohort, y, risk, horizon)[0]
    assert ev.uno_concordance(y, risk, horizon, cohort).value == pytest.approx(uno)
    score, weight = risk.round(3), rng.integers(0, 4, 40)
    assert metrics.ranking_scores(y["event"], score, weight) == pytest.approx(
        {
            "auc": roc_auc_score(y["event"], score, sample_weight=weight),
            "aupr": average_precision_score(y["event"], score, sample_weight=weight),
        }
    )


def test_concordance_without_a_pair_is_undefined():
    y = Surv.from_arrays([False, False, True], [1, 2, 3])
    assert np.isnan(
        [ev.concordance(y, [0, 1, 2]).value, ev.uno_concordance(y, [0, 1, 2], 5).value]
    ).all()


@given(st.integers(0, 1000), st.sampled_from([2.5, 5.5, 8.5]))
def test_censoring_weights_give_kaplan_meier(seed, horizon):
    y = tied_follow_up(seed)
    had_event, weight = ev.status_at(y, horizon)
    survival = KaplanMeierFitter().fit(y["time"], y["event"]).predict(horizon)
    assert np.average(had_event, weights=weight) == pytest.approx(1 - survival)
    assert ev.survival_at(y, [0, horizon]) == pytest.approx([1, survival])


def test_kaplan_meier_table_matches_lifelines():
    y, groups = tied_follow_up(1), np.array(["a", "b"] * 30)
    row = ev.kaplan_meier_table(y, groups, [5.0], least=1).set_index("group").loc["b"]
    fitted = KaplanMeierFitter().fit(y["time"][1::2], y["event"][1::2], timeline=[5.0])
    expected = [
        fitted.predict(5.0),
        *fitted.confidence_interval_.iloc[0],
        (y["time"][1::2] >= 5).sum(),
    ]
    assert row[["value", "low", "high", "at_risk"]].tolist() == pytest.approx(expected)


def test_true_risks_are_calibrated():
    rng = np.random.default_rng(0)
    rate = rng.uniform(0.02, 0.3, 8000)
    event, censoring = rng.exponential(1 / rate), rng.uniform(0, 15, 8000)
    y = Surv.from_arrays(event < censoring, np.minimum(event, censoring))
    table = ev.calibration_table(y, 1 - np.exp(-5 * rate), horizon=5)
    np.testing.assert_allclose(table.value, table.predicted, atol=0.035)


def test_nadeau_bengio_interval_by_hand():
    # s = 0.1, so the error is 0.1 * sqrt(1/3 + 1/4); Student's t with 2 degrees is 4.3027.
    estimate = ev.resampled_interval([0.6, 0.7, 0.8, np.nan], test_ratio=0.25)
    assert (estimate.value, estimate.high) == pytest.approx((0.7, 1.02862), abs=1e-4)
    assert ev.resampled_interval([0.6, 0.7, 0.8], 0.25, comparisons=4).high > estimate.high


def test_a_few_counts_that_tie_give_no_interval():
    assert ev.resampled_interval([8, 8], 0.25, counts=True) == ev.Estimate(8, -np.inf, np.inf)
    assert ev.resampled_interval([8] * 20, 0.25, counts=True) == ev.Estimate.exact(8)
    assert np.isfinite(ev.resampled_interval([8, 9], 0.25, counts=True).high)


def test_bootstrap_agrees_with_the_standard_error_of_a_mean():
    values = np.random.default_rng(0).normal(size=400)
    estimate = ev.bootstrap(lambda rows: values[rows].mean(), 400, resamples=2000)
    assert estimate.high - estimate.low == pytest.approx(3.92 * values.std() / 20, rel=0.08)


def test_the_jackknife_recovers_the_standard_error_of_a_mean():
    values = np.random.default_rng(0).normal(size=200)
    splits = ev.holdout(np.zeros(200), 0.3, 1000)
    found = ev.refitted_interval([values[split.train].mean() for split in splits], splits)
    assert found.high - found.value == pytest.approx(1.96 * values.std() / 200**0.5, rel=0.1)


def test_more_seeds_do_not_narrow_the_interval_for_one_run():
    runs = np.random.default_rng(0).normal(size=2000)
    found = ev.refitted_interval(runs, None)
    assert np.mean((found.low < runs) & (runs < found.high)) == pytest.approx(0.95, abs=0.01)
