"""The patients, the outcome and the splits that all of this chapter's pages use."""

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit.cohorts import Cohort
from bclit.errors import UnsuitableCohortError
from bclit.evaluation.follow_up import FollowUp
from bclit.evaluation.guard import FEWEST_FREE, unsupported
from bclit.page import Page

# Tables 4 to 6 of the paper all rest on this.
READING = "our log ratios can stand in for the intensities that the paper used"


def outcome_task(patients: Cohort, horizon: float, page: Page | None = None) -> ev.Classification:
    """Poor against good outcome: status at the horizon, or else the cohort's own label.

    The horizon is brought forward if too few patients reach it, and the ``page`` says so.
    """
    if patients.has_follow_up:
        y, years = patients.y, horizon
        if unsupported(FollowUp(y, horizon), np.zeros(len(y)))[0]:
            # Rounded down, since the page prints it and it must not be any one patient's time.
            years = (np.ceil(10 * np.sort(y["time"])[-FEWEST_FREE:][0]) - 1) / 10
        if page and years < horizon:
            page.say(
                f"Too few patients were followed for {horizon:g} years to judge a model then, so "
                f"this page predicts the outcome at {years:g} years."
            )
        return ev.Classification.at_horizon(y, float(years))
    task = ev.Classification(patients.outcomes["label"])
    if len(task.classes) != 2:
        raise UnsuitableCohortError(
            f"This chapter needs a label with two classes, not {len(task.classes)}."
        )
    return task


def everyone(patients: Cohort) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Clinical data, expression and numeric outcomes, with those who have no outcome last."""
    groups = [patients, *filter(None, [patients.without_outcome])]
    clinical = pd.concat([group.clinical for group in groups])
    clinical = clinical.astype(dict.fromkeys(clinical.select_dtypes(object), "category"))
    expression = pd.concat([group.blocks["expression"] for group in groups])
    outcomes = pd.get_dummies(patients.outcomes, drop_first=True).astype(float)
    return clinical, expression, outcomes.add_prefix("outcome: ").reindex(clinical.index)


def say_who_else(page: Page, patients: Cohort) -> None:
    """Tell the reader that a page also uses the patients who have no outcome."""
    if more := len(patients.without_outcome or ()):
        total = f", which makes **{len(patients) + more:,}** in all" if page.shows(more) else ""
        page.say(
            f"Another {page.count(more)} patients have no recorded outcome.",
            f"We include these patients in the steps that need no outcome{total}.",
        )


def scales_of(ratios: pd.DataFrame, intensities: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Some of van 't Veer's probes on every scale that the paper may have used."""
    return {
        "log ratios": ratios,
        "intensities": intensities,
        "log ratios, only in patients who also have intensities": ratios.loc[intensities.index],
        "intensities without the logarithm": 10**intensities,
    }


def make_splits(
    patients: Cohort, task: ev.Classification, test_size: float, repeats: int, seed: int
) -> tuple[list[ev.Split], list[ev.Split]]:
    """The chapter's splits of everyone, and the same splits of those with an outcome."""
    strata = np.r_[task.strata, np.full(len(patients.without_outcome or ()), -2)]
    splits = ev.holdout(strata, test_size, repeats, seed)
    return splits, ev.restrict(splits, strata > -2)


def check_probes(patients: Cohort) -> None:
    """Refuse a cohort that leaves no choice of genes."""
    if patients.blocks["expression"].shape[1] < 2:
        raise UnsuitableCohortError(
            "There is only one gene, so there is nothing to select from or compare."
        )


def some(count: int, total: int) -> str:
    """Part of a total in words, such as "3 of the 6" or "all 6"."""
    return f"all {total}" if count == total else f"{count or 'none'} of the {total}"
