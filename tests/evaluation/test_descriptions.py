"""Descriptive tables, with and without competing events."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator
from sksurv.util import Surv

from bclit import evaluation as ev


def competing(n=200):
    rng = np.random.default_rng(0)
    return np.rec.fromarrays(
        [rng.integers(0, 3, n), rng.integers(1, 12, n) / 1], names="cause,time"
    )


def test_curves_and_their_intervals_match_scikit_survival():
    y = competing()
    times, free, ends = kaplan_meier_estimator(y["cause"] > 0, y["time"], conf_type="log-log")
    table = ev.kaplan_meier_table(y, times=times)
    np.testing.assert_allclose(table[["value", "low", "high"]].T, [free, *ends])
    _, incidence, ends = cumulative_incidence_competing_risks(
        y["cause"], y["time"], conf_type="log-log", var_type="Dinse_Approx"
    )
    for cause in (1, 2):
        table = ev.kaplan_meier_table(y, times=times, cause=cause)
        np.testing.assert_allclose(table.value, incidence[cause])
        # It takes the log-log of the incidence, and we of its complement: compare the errors.
        ours = np.log(np.log1p(-table.high) / np.log1p(-table.value))
        ours *= (table.value - 1) * np.log1p(-table.value)
        theirs = np.log(np.log(ends[cause, 1]) / np.log(incidence[cause]))
        theirs *= incidence[cause] * np.log(incidence[cause])
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    observed = ev.calibration_table(y, np.zeros(len(y)), times[4], groups=1).value[0]
    assert observed == pytest.approx(incidence[1, 4])


def test_table_one_does_not_count_the_dead_as_lost():
    y = np.rec.fromarrays([[1, 2, 2, 0, 0, 1, 2], [1, 2, 3, 4, 5.5, 6, 7]], names="cause,time")
    table = ev.patient_table(pd.DataFrame({"age": range(50, 57)}), y, 5).set_index("level")
    assert table.patients.iloc[1:5].to_dict() == {
        "had the event": 1,
        "had a competing event": 2,
        "free of the event": 3,
        "censored": 1,
    }
    assert table.summary[["median", "median (quartiles)"]].tolist() == ["5.5", "53 (51.5 to 54.5)"]


def test_follow_up_of_1825_days_reaches_five_years():
    y = Surv.from_arrays([True, False, False], [1, 1825 / 365.25, 1825 / 365.25])
    table = ev.patient_table(pd.DataFrame(index=range(3)), y, 5).set_index("level")
    assert table.patients["free of the event"] == 2


def test_groups_keep_their_order_and_a_patient_without_one_is_left_out():
    groups = pd.Series(pd.Categorical(["high", "low", None] * 20, ["low", "none", "high"]))
    table = ev.kaplan_meier_table(competing(60), groups.set_axis(range(60, 0, -1)), [0])
    assert table[["group", "at_risk"]].to_numpy().tolist() == [["low", 20], ["high", 20]]


def test_no_events_in_55_patients_still_leave_room_for_risk():
    y = Surv.from_arrays(np.arange(55) == 54, np.linspace(6, 9, 55))
    (row,) = ev.calibration_table(y, np.full(55, 0.1), 5, groups=1).itertuples()
    wilson = stats.binomtest(0, 55).proportion_ci(method="wilson")
    assert (row.value, row.low, row.high) == pytest.approx((0, 0, wilson.high))


def test_patients_with_the_same_risk_stay_in_one_group():
    y = Surv.from_arrays(np.ones(100, bool), np.arange(1, 101) / 10)
    table = ev.calibration_table(y, np.where(np.arange(100) < 30, 0.9, 0.2), 5)
    assert table.patients.tolist() == [70, 30]
    assert table.value.tolist() == pytest.approx([20 / 70, 1])
