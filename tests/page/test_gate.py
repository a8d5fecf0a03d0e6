"""The gate withholds what stands for under five patients, and no more than it must."""

import base64
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit import plots
from bclit.page import privacy


def column(page, name):
    header, *rows = page.saved()
    return [row[header.index(name)] for row in rows]


def test_one_blank_costs_only_the_last_digit_of_the_largest_count(private):
    clinical = pd.DataFrame({"er": [1] * 902 + [0] * 315 + [None]})
    private.table("t", ev.patient_table(clinical), "Patients.")
    assert column(private, "summary") == ["315 (26%)", "899 to 902", "fewer than 5"]
    assert column(private, "patients") == ["315", "899 to 902", "fewer than 5"]


def test_rare_values_are_neither_named_nor_found_by_subtraction(private):
    clinical = pd.DataFrame(
        {
            "type": ["ductal"] * 30 + ["lobular"] * 8 + ["medullary"] * 2,
            "remark": ["a secret", "another", *[None] * 38],
            "ki67": [77.77, 66.66, 55.55, 4, 5, 6, *[None] * 34],
        }
    )
    private.table("t", ev.patient_table(clinical), "Patients.")
    assert column(private, "level") == ["ductal", "lobular", "missing", "missing"]
    assert column(private, "summary") == ["28 to 31", "8 (20%)", "32 to 38", "34 (85%)"]


@given(st.integers(9, 500), st.integers(5, 8))
def test_every_small_count_gives_the_same_published_table(total, other):
    told = {
        str(privacy.gate(pd.DataFrame({"events": [total + 4 - n, other, n]})).events.tolist())
        for n in (1, 2, 3, 4)
    }
    assert len(told) == 1


def test_the_margins_of_a_crosstab_give_nothing_away():
    tables = [pd.DataFrame([[n, 30 - n], [40 - n, 50 + n]], columns=["a", "b"]) for n in (1, 4)]
    first, second = (privacy.gate(table, ["a", "b"]).to_numpy().tolist() for table in tables)
    assert first == second == [["fewer than 5", "26 to 29"], ["36 to 39", "51 to 54"]]


def test_a_share_does_not_give_back_a_count_but_other_estimates_stay():
    table = pd.DataFrame({"patients": [300, 98, 2], "auc": [0.7, 0.8, 0.9]})
    safe = privacy.gate(table.assign(percent=table.patients / 4))
    assert safe.auc.tolist() == [0.7, 0.8] and safe.percent.isna().tolist() == [True, False]
    table = pd.DataFrame({"patients": [50, 60, 70], "events": [2, 20, 30]})
    safe = privacy.gate(table.assign(risk=table.events / table.patients))
    assert safe.risk.isna().tolist() == [True, False, True]
    nearly_all = privacy.gate(pd.DataFrame({"patients": [50], "events": [49], "risk": [0.98]}))
    assert nearly_all.events[0] == "46 to 49" and nearly_all.risk.isna().all()


def test_sentences_protect_a_count_and_its_complement(private):
    assert [private.count(n) for n in (0, 4, 5, 1200)] == ["0", "fewer than 5", "5", "1,200"]
    assert private.count(398, of=400) == private.count(399, of=400) == "396 to 399"
    assert private.shows(0, 5) and not private.shows(9, 4)
    private.cohorts = []
    assert private.counts(398, 2) == ["398", "2"] and private.shows(1)


@given(st.integers(0, 10**6), st.integers(6, 300))
def test_each_step_of_a_curve_stands_for_five_events_and_keeps_its_value(seed, patients):
    rng = np.random.default_rng(seed)
    y = Surv.from_arrays(np.arange(patients) % 3 < 2, rng.exponential(5, patients))
    whole = ev.kaplan_meier_table(y, np.arange(patients) % 2)
    safe = privacy.gate(whole)
    assert not (safe.at_risk % 5).any() and safe.at_risk.all() and "so_far" not in safe
    for _, curve in safe.dropna().groupby("group"):
        assert (whole.so_far[curve.index].diff().dropna() >= 5).all()
        assert curve.value.equals(whole.value[curve.index])


def test_a_figure_is_drawn_after_the_gate_or_not_at_all(private):
    y = Surv.from_arrays(np.ones(60, bool), np.linspace(0.1, 9, 60))
    table, drawn = ev.kaplan_meier_table(y, ["rare"] * 4 + ["usual"] * 56), []

    def draw(safe):
        drawn.append(set(safe.group))
        return plots.kaplan_meier(safe, "Alive")

    private.figure("a", draw, table, "Curves.", "Curves.")
    assert drawn == [{"usual"}] and set(column(private, "group")) == {"usual"}
    assert privacy.NOTE in private.shown[-1][0]["text/plain"]
    private.figure("b", draw(table), table, "Curves.", "Curves.")
    assert private.shown[-1][1] == {"bclit": {"kind": "text"}}


def test_a_value_that_few_patients_hold_is_not_published(private):
    known = pd.Series([77.77, 66.66, 55.55, *[np.nan] * 50])
    grid = pd.DataFrame({"set to": [55.55, 77.77], "value": 0.2})
    private.table("t", grid.assign(support=ev.descriptions.support(known, grid["set to"])), "Grid.")
    assert private.saved() == [["set to", "value"]]


def test_a_report_gets_what_the_page_would_show(private):
    table = pd.DataFrame({"metric": ["uno_c"], "events": [2]})
    with private.collect() as parts:
        private.say("One.", "", "Two.")
        private.table("t", table, "Counts.")
        private.figure("f", lambda _: plots.panels()[0], table, "Empty.", "Axes.")
    assert not private.shown and parts[0] == {"kind": "text", "text": "One. Two."}
    assert parts[1]["cells"].to_numpy().tolist() == [["Uno's C-index", "fewer than 5"]]
    assert Image.open(io.BytesIO(parts[2]["png"])).width == 2160
    private.file("report.docx", b"\x00\xff", "Report")
    assert base64.b64decode(private.shown[0][1]["bclit"]["base64"]) == b"\x00\xff"


def test_the_digits_of_a_result_do_not_give_back_an_approximate_count(private):
    share = ev.Estimate(7 / 301, 0.0101, 0.0456)
    table = pd.DataFrame({"patients": [301, 97, 2], "auc": [200 / 301, 60 / 97, 1.0], "x": share})
    private.table("t", table, "Groups.")
    assert column(private, "auc") == ["0.66", str(60 / 97)]
    assert column(private, "x") == ["0.02", str(7 / 301)]


@pytest.mark.parametrize("unknown", [0, 3, 20])
def test_curves_do_not_reveal_the_few_patients_who_are_in_no_group(private, unknown):
    (patients,) = private.cohorts
    known = np.arange(len(patients)) >= unknown
    whole, drawn = ev.kaplan_meier_table(patients.y[known], np.arange(known.sum()) % 2), []
    private.figure("f", lambda safe: drawn.append(safe) or plots.panels()[0], whole, "F.", "F.")
    saved = pd.Series([float(text) for text in column(private, "value") if text])
    for values in (saved, drawn[0].value.dropna()):
        assert len(values) > 20 and values.equals(values.round(2)) == (unknown == 3)
