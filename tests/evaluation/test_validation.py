import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit.baselines import PlainCox
from bclit.errors import BclitError
from bclit.evaluation.follow_up import FollowUp


@pytest.fixture(scope="module")
def reference(oracles):
    return json.loads((oracles / "validation.json").read_text())


@pytest.fixture(scope="module")
def tied(oracles):
    table = pd.read_csv(oracles / "validation.csv")
    return Surv.from_dataframe("event", "time", table), table.risk.to_numpy()


def simulated(rng, patients, power=1.0):
    """Outcomes, and five-year risks that are right if ``power`` is 1."""
    rate = 0.1 * np.exp(0.7 * rng.normal(size=patients))
    time, lost = rng.exponential(1 / rate), rng.uniform(0, 12, patients)
    y = Surv.from_arrays(time <= lost, np.minimum(time, lost))
    return y, 1 - np.exp(-5 * rate * power)


def test_every_measure_equals_rs_with_tied_times(reference, tied):
    table = ev.validate(*tied, 5)
    assert len(table) == 10
    for measure, row in table.iterrows():
        expected = reference["simulated"][measure]
        if isinstance(expected, dict):
            assert row.value == pytest.approx(expected["value"], abs=1e-6)
            assert row.to_dict() == pytest.approx(expected, abs=1e-4)
        else:
            assert row.value == pytest.approx(expected, abs=1e-6)
        assert row.low < row.value < row.high


def test_net_benefit_equals_rs(reference, tied):
    (y, risk), expected = tied, reference["simulated"]["net_benefit"]
    for name, chances in {"model": risk, "everyone": np.ones(len(y))}.items():
        curve = ev.net_benefit(y, chances, 5, expected["threshold"])
        np.testing.assert_allclose(curve.value, expected[name], atol=1e-8)
    assert ev.net_benefit(y, risk / 2, 5, 0.6).loc[0.6].tolist() == [0, 0, 0]


def test_intervals_cover_the_truth():
    rng = np.random.default_rng(0)

    def judged(patients):
        y, risk = simulated(rng, patients, power=1.4)
        paired = ev.compare_risks(y, risk, risk.round(1), 5).add_prefix("paired ", axis=0)
        return pd.concat([ev.validate(y, risk, 5), ev.net_benefit(y, risk, 5, [0.4]), paired])

    truth = judged(60_000).value
    runs = [judged(500) for _ in range(60)]
    covered = sum(truth.between(run.low, run.high) for run in runs) / len(runs)
    assert covered.min() >= 0.85
    spread = np.std([run.value for run in runs], axis=0)
    width = np.mean([run.high - run.low for run in runs], axis=0) / 3.92
    assert (width < 1.7 * spread).all()


def test_right_risks_have_a_distance_that_may_be_zero():
    y, risk = simulated(np.random.default_rng(1), 2000)
    assert ev.validate(y, risk, 5).low[["ici", "e50", "e90"]].tolist() == [0, 0, 0]
    curve = ev.calibration_curve(y, risk, 5)
    assert (curve.value - curve.predicted).abs().max() < 0.05


@pytest.mark.parametrize("name", ["auc", "brier", "scaled_brier"])
def test_influence_is_what_a_patient_does_to_the_score(tied, name):
    y, risk = (np.tile(each[:150], 40) for each in tied)
    whole = FollowUp(y, 5).scores(risk)[name]
    for row in range(12):
        without = FollowUp(np.delete(y, row), 5).scores(np.delete(risk, row))[name]
        assert whole.value - without.value == pytest.approx(whole.influence[row], abs=1e-6)


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 5), st.integers(0, 3)), max_size=30))
def test_concordance_equals_scikit_survivals_whatever_the_ties(rows):
    event, time, risk = np.array([(1, 1, 2), (0, 3, 1), *rows]).T
    score = ev.concordance(Surv.from_arrays(event, time), risk)
    assert score.value == pytest.approx(concordance_index_censored(event > 0, time, risk)[0])
    assert (score - score).error == 0


def test_any_outcome_array_and_any_order_give_the_same_table(tied):
    y, risk = tied
    other = Surv.from_arrays(y["event"], y["time"] * 12, "Status", "Months")[::-1]
    pd.testing.assert_frame_equal(
        ev.validate(other, pd.Series(risk)[::-1], 60), ev.validate(y, risk, 5), atol=1e-6
    )


def test_follow_up_that_was_cut_at_the_horizon_is_judged_like_the_whole():
    y, risk = simulated(np.random.default_rng(2), 400)
    cut = Surv.from_arrays(y["event"] & (y["time"] <= 5), np.minimum(y["time"], 5))
    pd.testing.assert_frame_equal(ev.validate(cut, risk, 5), ev.validate(y, risk, 5))


@pytest.mark.filterwarnings("error")
def test_constant_and_certain_risks(tied):
    y, risk = tied
    observed = 1 - ev.survival_at(y, 5)
    constant = ev.validate(y, np.full(len(y), 0.3), 5).value
    assert constant[["harrell_c", "uno_c", "auc"]].tolist() == pytest.approx([0.5] * 3)
    assert np.isnan(constant.slope)
    assert constant.ici == pytest.approx(observed - 0.3, abs=0.002)
    assert np.isnan(ev.validate(y, 0 * risk, 5).value.observed_to_expected)
    certain = np.select([risk == risk.min(), risk == risk.max()], [0, 1], risk)
    pd.testing.assert_frame_equal(ev.validate(y, certain, 5), ev.validate(y, risk, 5), atol=0.03)
    assert np.isfinite(ev.validate(y, risk.round(), 5)).all(axis=None)


def test_input_that_cannot_be_judged_is_refused(tied):
    y, risk = tied
    censored = Surv.from_arrays(np.zeros(len(y), bool), y["time"])
    for arguments, cause in [
        ((y, 100 * risk, 5), "percentages"),
        ((y, np.where(risk > 0.9, np.nan, risk), 5), "missing"),
        ((y, risk[1:], 5), "one a patient"),
        ((y, risk, 60), "shorter"),
        ((y, risk, 0.001), "longer"),
        ((y, risk, np.nan), "horizon"),
        ((censored, risk, 5), "censored"),
    ]:
        with pytest.raises(BclitError, match=cause):
            ev.validate(*arguments)
    with pytest.raises(BclitError, match="threshold"):
        ev.net_benefit(y, risk, 5, [20])


def test_plain_cox_equals_lifelines(tied):
    y, risk = tied
    X = pd.DataFrame({"risk": risk, "odd": np.arange(len(y)) % 2})
    theirs = CoxPHFitter().fit(X.assign(time=y["time"], event=y["event"]), "time", "event")
    ours = PlainCox().fit(X, y)
    np.testing.assert_allclose(ours.hazard_ratios(), theirs.summary.filter(like="exp"), rtol=1e-4)
    statistic = theirs.log_likelihood_ratio_test().test_statistic
    assert ours.likelihood_ratio_ == pytest.approx(statistic)


def test_pooling_equals_metafors(reference):
    expected = dict(reference["pooling"])
    pooled = ev.pool(expected.pop("gain"), expected.pop("error"))
    assert vars(pooled) == pytest.approx(expected, abs=1e-7)


def test_pooling_of_one_cohort_of_equal_ones_and_of_none():
    assert ev.pool([0.1], [0.01]).new_high == np.inf
    alike = ev.pool([0.1] * 3, [0.01] * 3)
    assert alike.tau2 == 0 and alike.low < 0.09
    for values, errors in [([], []), ([1, 2], [1]), ([1, 2], [1, 0]), ([1, np.nan], [1, 1])]:
        with pytest.raises(BclitError):
            ev.pool(values, errors)


def test_sample_sizes_equal_pmsampsizes(reference):
    for plan in reference["sample_size"]:
        names = ["parameters", "cox_snell_r2", "events_per_year", "mean_follow_up", "horizon"]
        needed = ev.patients_needed(*(plan[name] for name in names))
        assert needed.tolist()[:2] == plan["by_criterion"][:2]
        assert needed.max() == plan["patients"]
