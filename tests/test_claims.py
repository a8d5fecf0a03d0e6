import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bclit.claims import Margin, Unclear, Untested, judge
from bclit.errors import BclitError
from bclit.evaluation import Estimate

CLAIM = {
    "claim": "It works.",
    "where": "Table 1",
    "published": 0.9,
    "reproduced": {"measure": "AUC", "within": 0.05},
    "holds": {"measure": "AUC", "above": 0.5},
}
NEAR, FAR = Estimate(0.9, 0.86, 0.95), Estimate(0.4, 0.3, 0.5)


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
