import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bclit.claims import LEEWAY, Margin, Unclear, Untested, judge
from bclit.errors import BclitError
from bclit.evaluation import Estimate, resampled_interval

CLAIM = {
    "claim": "It works.",
    "where": "Table 1",
    "published": 0.9,
    "reproduced": {"measure": "AUC", "within": 0.05},
    "holds": {"measure": "AUC", "above": 0.5},
}
NEAR, FAR = Estimate(0.9, 0.87, 0.93), Estimate(0.35, 0.25, 0.45)


def answers(as_published, corrected, own_cohort=True, **more):
    row = judge(CLAIM | more, as_published, corrected, own_cohort)
    return row["reproduced"]["verdict"], row["holds"]["verdict"]


def test_the_three_computed_answers():
    assert answers(NEAR, NEAR) == ("yes", "yes")
    assert answers(FAR, FAR) == ("no", "no")
    assert answers(Estimate(0.9, 0.8, 1), Estimate(0.6, 0.5, 0.7)) == ("unclear", "unclear")
    assert (
        answers(Estimate(0.9, -math.inf, math.inf), Estimate(0.9, math.nan, 1)) == ("unclear",) * 2
    )


def test_an_interval_that_barely_clears_the_margin_is_unclear_either_way():
    barely_in, barely_out = Estimate(0.6, 0.51, 0.69), Estimate(0.4, 0.31, 0.49)
    for estimate in (barely_in, barely_out):
        answer = judge(CLAIM, NEAR, estimate, True)["holds"]
        assert answer["verdict"] == "unclear" and "too near" in answer["reason"]
        assert (answer["low"], answer["high"]) == (estimate.low, estimate.high)
    assert answers(Estimate.exact(0.95), Estimate.exact(0.5)) == ("yes", "no")


def test_the_leeway_is_what_a_seed_moves_an_interval_by():
    draws = np.random.default_rng(0).normal(size=(2000, 20))
    lows = np.array([resampled_interval(scores, 3 / 7).low for scores in draws])
    assert lows.std() / -lows.mean() == pytest.approx(LEEWAY, abs=0.03)


def test_other_inputs_soften_only_a_failure_to_reproduce():
    assert answers(FAR, FAR, differs="log ratios") == ("unclear", "no")
    assert (
        "log ratios" in judge(CLAIM | {"differs": "log ratios"}, FAR, FAR, True)["holds"]["reason"]
    )
    assert answers(NEAR, NEAR, differs="log ratios") == ("yes", "yes")
    assert (
        "log ratios"
        in judge(CLAIM | {"differs": "log ratios"}, FAR, FAR, True)["reproduced"]["reason"]
    )


def test_each_verdict_names_the_inputs_of_its_own_run():
    row = judge(CLAIM | {"differs": "one table", "corrected_differs": "another"}, FAR, FAR, True)
    assert "one table" in row["reproduced"]["reason"] and "one table" not in row["holds"]["reason"]
    assert "another" in row["holds"]["reason"]


def test_another_cohort_cannot_reproduce_but_can_test_the_conclusion():
    assert answers(NEAR, FAR, own_cohort=False) == ("untested", "no")


def test_results_that_are_absent_or_untrustworthy():
    assert answers(Untested("No such gene."), Unclear(NEAR, "Six patients.")) == (
        "untested",
        "unclear",
    )
    assert answers(Estimate.exact(math.nan), NEAR) == ("untested", "yes")


def test_a_rule_that_cannot_fail_is_refused():
    with pytest.raises(BclitError, match="cannot fail"):
        Margin.from_rule({"measure": "AUC"}, 0.9)


@given(st.floats(-2, 2), st.floats(0, 1), st.floats(0, 1))
def test_a_wider_interval_can_only_become_unclear(value, width, more):
    margin = Margin("x", at_least=-0.5, below=0.5)
    narrow, wide = (
        margin.verdict(Estimate(value, value - w, value + w)) for w in (width, width + more)
    )
    assert wide in (narrow, "unclear")
