import json
import math
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bclit.claims import LEEWAY, Margin, Runs, Unclear, Untested, check_claim, judge
from bclit.errors import BclitError
from bclit.evaluation import Estimate, resampled_interval
from bclit.verdicts import Judgement, check_readings, verdict_table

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
    return row.reproduced.verdict, row.holds.verdict


def test_the_computed_answers():
    assert answers(NEAR, NEAR) == ("yes", "yes")
    assert answers(FAR, FAR) == ("no", "no")
    assert answers(NEAR, Estimate(0.6, 0.5, 0.7)) == ("yes", "unclear")
    assert answers(NEAR, Estimate(0.9, math.nan, 1)) == ("yes", "unclear")


def test_sampling_of_new_patients_plays_no_part_in_reproduction():
    assert answers(Estimate(0.907, 0.6, 1), NEAR)[0] == "yes"
    assert answers(Estimate(0.8, 0.6, 1), NEAR)[0] == "no"


def test_a_published_value_that_one_run_could_give_is_reproduced():
    runs = np.linspace(0.6, 0.92, 41)  # Mean 0.76, and central 95% from 0.608 to 0.912.
    answer = judge(CLAIM, Runs([*runs, np.nan], "the best of 20"), NEAR, True).reproduced
    assert answer.verdict == "yes" and "the best of 20" in answer.finding
    assert (answer.value, answer.low, answer.high) == pytest.approx((0.76, 0.608, 0.912))
    assert answers(Runs(runs - 0.015), NEAR)[0] == "no"


@pytest.mark.parametrize(
    ("met", "verdict"), [(0, "no"), (1, "no"), (2, "unclear"), (20, "unclear"), (21, "yes")]
)
def test_words_are_reproduced_by_most_single_runs_and_the_count_is_given(met, verdict):
    first = {"published": "first of five", "reproduced": {"measure": "Lead", "above": 0}}
    # The leads are so large that their mean is above zero, which must not decide.
    leads = Runs([100] * met + [-0.01] * (40 - met) + [np.nan])
    answer = judge(CLAIM | first, leads, NEAR, True).reproduced
    assert answer.verdict == verdict and f"{met or 'none'} of our 40 runs" in answer.reason


def test_one_table_rests_on_one_reading():
    def rows(*claims):
        return [judge(CLAIM | {"where": w}, Runs([0.9], r), NEAR, True) for w, r in claims]

    check_readings(rows(("Table 1", "test"), ("Table 1, row 2", "test"), ("Table 12", "train")))
    with pytest.raises(BclitError, match="different readings of Table 1"):
        check_readings(rows(("Table 1", "test"), ("Abstract and Table 1", "train")))


def test_a_shared_note_is_printed_once_on_a_page():
    claim = CLAIM | {"changed": "Set late.", "differs": "log ratios"}
    rows = [judge(claim, NEAR, NEAR, True)] * 3
    later = [judge(claim | {"changed": "Set later."}, NEAR, NEAR, True)]
    html = verdict_table(rows) + verdict_table(later, earlier=rows)
    assert [html.count(note) for note in ("Set late.", "log ratios", "Set later.")] == [1, 1, 1]
    assert html.count('href="#verdict-note-2"') == 8 and 'id="verdict-note-3"' in html


def test_the_printed_digits_support_the_verdict():
    assert judge(CLAIM, NEAR, Estimate(0.6, 0.4998, 0.7), True).holds.result.count("0.4998")
    assert judge(CLAIM, NEAR, NEAR, True).holds.result == "0.900 (0.870 to 0.930)"
    count = CLAIM | {"holds": {"measure": "Probes", "at_least": 10}}
    assert judge(count, NEAR, Estimate(0.8, 0, 3.001), True).holds.result == "0.8 (0.0 to 3.0)"


def test_runs_that_print_alike_show_no_range():
    assert judge(CLAIM, Runs([0.9001, 0.9002]), NEAR, True).reproduced.result == "0.900"
    apart = judge(CLAIM, Runs([0.88, 0.92]), NEAR, True).reproduced
    assert "central 95% of runs: 0.881 to 0.919" in apart.result


def test_a_verdict_stored_by_an_earlier_release_opens():
    answer = {"verdict": "yes", "reason": "Inside.", "measure": "AUC", "limits": {"above": 0.5}}
    answer |= {"result": "0.9", "value": 0.9, "low": 0.8, "high": 1, "remarks": "Our reading: x."}
    record = CLAIM | {"id": "works", "reproduced": answer, "holds": answer, "headline": False}
    assert "Our reading: x." in verdict_table([Judgement.from_record(record)])


def test_a_question_that_is_not_asked_is_untested_with_its_reason():
    row = judge(CLAIM | {"holds": "A detail of one run."}, NEAR, NEAR, True)
    assert (row.holds.verdict, row.holds.reason) == ("untested", "A detail of one run.")


def test_a_verdict_survives_being_stored():
    row = judge(CLAIM | {"changed": "Set late."}, Runs([0.8, 0.9]), FAR, True, "works")
    assert Judgement.from_record(json.loads(json.dumps(asdict(row)))) == row
    assert "Set late." in verdict_table([row])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"holds": {"measure": "AUC", "atleast": 1}}, "Did you mean 'at_least'"),
        ({"holds": {"above": 1}}, "lacks measure"),
        ({"holds": {"measure": "AUC", "above": "high"}}, "not a number"),
        ({"holds": {"measure": "AUC", "above": 2, "below": 1}}, "nothing can meet"),
        ({"published": "first"}, "must be a number"),
        ({"reproduced": {"measure": "Distance", "at_most": 0.05}}, "no value of 'Distance'"),
        ({"diffres": "x"}, "Did you mean 'differs'"),
    ],
)
def test_a_claim_that_cannot_be_judged_is_refused(change, said):
    with pytest.raises(BclitError, match=said):
        check_claim(CLAIM | change)


def test_an_interval_that_barely_clears_the_margin_is_unclear_either_way():
    barely_in, barely_out = Estimate(0.6, 0.51, 0.69), Estimate(0.4, 0.31, 0.49)
    for estimate, says in ((barely_in, "confirms"), (barely_out, "rules that out")):
        answer = judge(CLAIM, NEAR, estimate, True).holds
        assert answer.verdict == "unclear" and f"only just {says}" in answer.reason
        assert (answer.low, answer.high) == (estimate.low, estimate.high)
    assert answers(Estimate.exact(0.95), Estimate.exact(0.5)) == ("yes", "no")


def test_the_leeway_is_what_a_seed_moves_an_interval_by():
    draws = np.random.default_rng(0).normal(size=(2000, 20))
    lows = np.array([resampled_interval(scores, 3 / 7).low for scores in draws])
    assert lows.std() / -lows.mean() == pytest.approx(LEEWAY, abs=0.03)


def test_other_inputs_soften_only_a_failure_to_reproduce():
    assert answers(FAR, FAR, differs="log ratios") == ("unclear", "no")
    assert answers(NEAR, NEAR, differs="log ratios") == ("yes", "yes")


@pytest.mark.parametrize("result", [NEAR, FAR])
def test_each_verdict_names_the_inputs_of_its_own_run(result):
    claim = CLAIM | {"differs": "one table", "corrected_differs": "another"}
    row = judge(claim, result, result, True)
    assert "one table" in row.reproduced.remarks and "one table" not in row.holds.remarks
    assert "another" in row.holds.remarks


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
    margin = Margin("x", {"at least": -0.5, "below": 0.5})
    narrow, wide = (
        margin.verdict(Estimate(value, value - w, value + w)) for w in (width, width + more)
    )
    assert wide in (narrow, "unclear")


def test_a_margin_that_the_trivial_model_meets_reproduces_nothing():
    assert [answers(Runs([0.9], trivial=x), NEAR)[0] for x in (0.86, 0.5)] == ["unclear", "yes"]


@given(st.lists(st.integers(-4, 4), min_size=2, max_size=2).map(sorted))
@pytest.mark.parametrize(
    "rule", [{"above": 0}, {"at_most": 1}, {"above": -1, "below": 1}, {"within": 0}, {"within": 1}]
)
def test_a_verdict_agrees_with_trying_every_value_in_the_interval(rule, ends):
    margin = Margin.from_rule({"measure": "x"} | rule, 2)
    met = [value in margin for value in np.arange(ends[0], ends[1] + 0.1, 0.25)]
    expected = "yes" if all(met) else "unclear" if any(met) else "no"
    assert margin.verdict(Estimate(ends[0], *ends)) == expected
