import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import cumulative_incidence_competing_risks
from sksurv.svm import FastSurvivalSVM

from bclit import cohorts
from bclit import evaluation as ev
from bclit.baselines import Cox, PlainCox
from bclit.errors import BclitError
from bclit.forests import CompetingRiskForest, RandomSurvivalForest
from bclit.survival import causes
from bclit.survival.censoring import censoring_survival


def competing(n=4000):
    """Constant hazards of 0.2 exp(x) and 0.3, with censoring."""
    random = np.random.default_rng(0)
    x = random.integers(2, size=n)
    times = random.exponential(1 / np.c_[np.full(n, 0.1), 0.2 * np.exp(x), np.full(n, 0.3)])
    y = np.empty(n, dtype=[("cause", int), ("time", float)])
    y["cause"], y["time"] = times.argmin(axis=1), times.min(axis=1)
    return x[:, None].astype(float), y


def test_cause_specific_cox_finds_the_true_incidence():
    X, y = competing()
    rate = 0.2 * np.exp([0, 1])
    truth = rate / (rate + 0.3) * (1 - np.exp(-3 * (rate + 0.3)))
    found = causes.CauseSpecificCox().fit(X, y).predict_cumulative_incidence([[0], [1]], [3.0])
    assert found[:, 0, 0] == pytest.approx(truth, abs=0.025)


def test_only_censoring_the_rival_overstates_risk():
    X, y = competing()
    task = ev.FirstCause(y, 3.0)
    models = {
        "right": causes.AalenJohansen(),
        "wrong": causes.RivalsCensored(Cox()),
    }
    results = ev.evaluate(models, X, task, ev.kfold(task.strata, 3))
    assert results.estimate("right", "excess").value == pytest.approx(0, abs=0.005)
    assert results.estimate("wrong", "excess").value > 0.1


def test_the_brier_score_of_a_constant_is_that_of_the_true_incidence():
    X, y = competing()
    task, chance = ev.FirstCause(y, 3.0), causes.incidence_at(y, [3.0])[0, 0]
    results = ev.evaluate({"same": causes.AalenJohansen()}, X, task, ev.kfold(task.strata, 4))
    assert results.estimate("same", "brier").value == pytest.approx(chance * (1 - chance), abs=1e-3)


@pytest.fixture(scope="module")
def tied(oracles):
    table = pd.read_csv(oracles / "competing_validation.csv")
    return table[["cause", "time"]].to_records(index=False), table.risk.to_numpy()


def check_against_r(y, risk, expected, cause=1, tolerance=1e-4):
    for measure, row in ev.validate(y, risk, 5, cause).iterrows():
        theirs = expected[measure]
        value = theirs["value"] if isinstance(theirs, dict) else theirs
        assert row.value == pytest.approx(value, abs=5e-3 if measure == "uno_c" else tolerance)
        if isinstance(theirs, dict):
            assert row.to_dict() == pytest.approx(theirs, abs=5e-3)
    benefit = expected["net_benefit"]
    for name, chances in {"model": risk, "everyone": np.ones(len(y))}.items():
        curve = ev.net_benefit(y, chances, 5, benefit["threshold"], cause)
        np.testing.assert_allclose(curve.value, benefit[name], atol=tolerance)


@pytest.mark.parametrize("codes", [[0, 1, 2], [0, 3, 1]])
def test_every_measure_equals_rs(oracles, tied, codes):
    y, risk = tied[0].copy(), tied[1]
    y["cause"] = np.take(codes, y["cause"])
    expected = json.loads((oracles / "competing_validation.json").read_text())["simulated"]
    check_against_r(y, risk, expected, codes[1])


def test_a_cox_model_of_each_cause_gives_rs_risks_for_older_women(oracles, data_folder):
    expected = json.loads((oracles / "competing_validation.json").read_text())["older_patients"]
    first, second = cohorts.load("older_development"), cohorts.load("older_validation")
    risk = ev.RiskModel(PlainCox()).fit(first.clinical, first.y_competing).risk(second.clinical)
    assert risk.mean() == pytest.approx(expected["mean_risk"], abs=1e-4)
    check_against_r(second.y_competing, risk, expected, tolerance=2e-3)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 5), st.integers(0, 3)), max_size=20))
def test_concordance_counts_every_pair_by_hand(rows):
    cause, time, risk = np.array([(1, 1, 2), (0, 6, 1), *rows]).T
    y = np.rec.fromarrays([cause, time], names="cause,time")
    weight = 1 / censoring_survival(y, time)
    later = (time > time[:, None]) | ((time == time[:, None]) & (cause != 1))
    pairs = (
        (cause == 1)[:, None]
        * weight[:, None]
        * np.where(later, weight[:, None], weight * (cause == 2))
    )
    agree = (np.sign(risk[:, None] - risk) + 1) / 2
    assert ev.uno_concordance(y, risk, 9).value == pytest.approx(np.average(agree, weights=pairs))
    assert ev.concordance(y, risk).value == pytest.approx(agree[pairs > 0].mean())


def test_incidence_equals_scikit_survivals(tied):
    times, expected = cumulative_incidence_competing_risks(tied[0]["cause"], tied[0]["time"])
    np.testing.assert_allclose(causes.incidence_at(tied[0], times), expected[1:], atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        Cox(),
        CoxPHSurvivalAnalysis(),
        LogisticRegression(),
        FastSurvivalSVM(max_iter=5),
        RandomSurvivalForest(20, random_state=0),
        CompetingRiskForest(20, random_state=0),
    ],
)
def test_any_model_gives_cumulative_incidences(model):
    X, y = competing(1500)
    rate = 0.2 * np.exp([0, 1])
    truth = rate / (rate + 0.3) * (1 - np.exp(-3 * (rate + 0.3)))
    fitted = ev.RiskModel(model, 3).fit(X, y)
    assert fitted.risk([[0.0], [1.0]]) == pytest.approx(truth, abs=0.045)
    assert fitted.predict_risk(X[:5], [1, 2.9, 3])[:, 2] == pytest.approx(fitted.risk(X[:5]))


def test_recalibration_and_its_curve_aim_at_the_incidence():
    X, y = competing()
    wrong = ev.RiskModel(Cox(), 3).fit(X, causes.one_event(y, y["cause"] == 1)).risk(X)
    assert ev.validate(y, wrong, 3).high.observed_to_expected < 0.8
    mended = ev.recalibrate(y, wrong, 3)(wrong)
    assert ev.validate(y, mended, 3).value.observed_to_expected == pytest.approx(1, abs=0.01)
    assert ev.calibration_curve(y, wrong, 3).value.max() == pytest.approx(mended.max(), abs=1e-6)


def test_sensitivity_and_specificity_are_the_weighted_shares(tied):
    y, risk = tied
    happened, weight = ev.status_at(y, 5)
    expected = recall_score(happened, risk > 0.3, sample_weight=weight, average=None)[::-1]
    assert ev.sensitivity_specificity(y, risk, 5, [0.3]).value.tolist() == pytest.approx(expected)


def test_codes_that_may_mean_censored_and_dead_are_refused():
    y = np.rec.fromarrays([[1, 2, 2, 1], [1, 2, 6, 7]], names="status,time")
    with pytest.raises(BclitError, match="subtract 1"):
        ev.validate(y, [0.5] * 4, 5)
    with pytest.raises(BclitError, match="No patient has the cause 3"):
        ev.validate(competing(50)[1], [0.5] * 50, 1, cause=3)


def test_the_order_of_tied_patients_changes_no_interval():
    X, y = competing(400)
    y["time"], risk = np.ceil(y["time"]), 0.2 + 0.3 * X[:, 0] + np.linspace(0, 0.2, 400)
    listed, backwards = ev.validate(y, risk, 3), ev.validate(y[::-1], risk[::-1], 3)
    np.testing.assert_allclose(listed, backwards, atol=1e-8)


def test_a_classification_can_be_of_the_second_cause():
    _, y = competing()
    task = ev.Classification.at_horizon(y, 3, cause=2)
    share = np.average(task.target, weights=task.weights(np.arange(len(y))))
    assert share == pytest.approx(causes.incidence_at(y, [3])[1, 0])
