from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bclit import cohorts, plots
from bclit.errors import BclitError
from bclit.evaluation import CLINICAL_ONLY, PROTOCOLS, TRIVIAL, Estimate
from bclit.page.tables import as_text

MARKUP = "</script><img src=x onerror=alert(1)> $\\oops$"


def test_users_text_stays_text(page):
    table = pd.DataFrame(
        {MARKUP: [MARKUP, "=1+1"], "step": [MARKUP, "b"], "value": [-1.23456789, 2.0]}
    )
    page.say(f"**{MARKUP}**")
    page.figure("a", plots.intervals(table, MARKUP, MARKUP, hue="step"), table, MARKUP, MARKUP)
    page.figure(
        "b",
        plots.explorer(table, MARKUP, "step", MARKUP, MARKUP, hue=MARKUP),
        table,
        MARKUP,
        MARKUP,
    )
    page.table("c", table, MARKUP)
    assert not any("<img" in data.get("text/html", "") for data, _ in page.shown)
    assert "-1.23<" in page.shown[-1][0]["text/html"]
    assert page.saved()[1:] == [[MARKUP, MARKUP, "-1.23456789"], ["'=1+1", "b", "2.0"]]


def test_a_users_patients_are_withheld_but_public_ones_are_not(page):
    public = cohorts.load("gbsg2")
    page.cohorts = [public]
    page.table("rows", public.clinical, "Everyone.")
    assert len(page.saved()) == len(public) + 1
    page.cohorts = [replace(public, public=False)]
    page.table("rows", public.clinical, "Everyone.")
    page.table("few", public.clinical.head(3), "Three.")
    page.table("dots", pd.DataFrame({"x": [1, 2]}), "Dots.", patient_rows=True)
    assert [metadata for _, metadata in page.shown[1:]] == [{"bclit": {"kind": "text"}}] * 3


def test_a_check_fails_on_a_wrong_answer_only(page):
    page.check(..., 1, "hint")
    page.check(0.1 + 0.2, 0.3, "hint")
    assert [data["text/plain"] for data, _ in page.shown] == ["Not answered yet.", "Correct."]
    for wrong in (0.31, "0.4", [0.3, 0.3], np.nan, None):
        with pytest.raises(AssertionError, match="hint"):
            page.check(wrong, 0.3, "hint")


def test_an_unknown_claim_is_named(page):
    with pytest.raises(BclitError, match="Did you mean 'lasso_r2'"):
        page.verdicts(laso_r2=(None, None))


def test_a_check_can_try_an_answer_out_and_allows_the_printed_precision(page):
    page.check(0.71, 0.7134, "hint")
    page.check([2, 1], lambda answer: sorted(answer) == [1, 2], "hint")
    for wrong, expected in ((0.72, 0.7134), (0.0, 0.004), (7, lambda answer: answer.fit())):
        with pytest.raises(AssertionError, match="hint"):
            page.check(wrong, expected, "hint")


def test_a_download_holds_numbers_and_counts_have_no_decimals(page):
    table = pd.DataFrame({"gain": [Estimate(0.1, 0.0, 0.25)], "nuclei": [379.0]})
    page.table("t", table, "Gains.", digits=4)
    assert page.saved() == [
        ["gain", "gain low", "gain high", "nuclei"],
        ["0.1", "0.0", "0.25", "379.0"],
    ]
    assert ">379<" in page.shown[-1][0]["text/html"]


def test_a_series_without_a_meaning_never_takes_a_protocols_colour():
    taken = set(plots.colours([*PROTOCOLS, CLINICAL_ONLY, TRIVIAL, "in the paper"]).values())
    assert not taken & set(plots.colours(range(20)).values())


def test_a_notebook_takes_a_cohort_made_from_frames(page):
    source = cohorts.load("nki70")
    mine = cohorts.from_frames(
        source.clinical.join(source.outcomes).reset_index(),
        source.blocks,
        id="patient",
        time="time",
        time_unit="years",
        event="event",
    )
    assert page.load(mine) is mine and not page.own_cohort


def test_a_tiny_value_is_shown_neither_as_zero_nor_with_an_exponent():
    shown = as_text(pd.DataFrame({"p": [0.25, 3e-4, 4e-5, -4e-5, 0.0]}), None, 3)
    assert list(shown["p"]) == ["0.250", "0.0003", "< 0.0001", "> -0.0001", "0.000"]
