"""Which patients a primer uses: the reader's if they suit the lesson, and otherwise an example."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bclit import cohorts
from bclit import evaluation as ev
from bclit.cohorts import Cohort
from bclit.errors import BclitError
from bclit.page import Page

FEWEST_PATIENTS, FEWEST_EVENTS, FEWEST_GENES = 90, 30, 1000
# The loops in the lessons are written to be read, and would be slow on more.
MOST_PATIENTS, MOST_WITH_GENES, MOST_VARIABLES = 3000, 300, 10
MOST_CATEGORIES, FEWEST_IN_CATEGORY = 6, 10

_GROUP_NAMES = {
    "node_positive": ("node-negative", "node-positive"),
    "er": ("ER-negative", "ER-positive"),
}


class Lacking(BclitError):
    """The cohort does not suit a lesson. The message names what is needed."""


def load(page: Page, cohort: str, suit: Callable[[Cohort, int], Cohort], seed: int) -> Cohort:
    """The patients for a lesson, as one of the ``with_`` functions below prepares them."""
    example = "dbcd" if suit in (with_genes, with_genes_and_classes) else page.chapter.cohort
    name = example if cohort == "auto" else cohort
    try:
        patients = suit(cohorts.load(name), seed)
    except Lacking as need:
        page.say(f"This lesson needs {need}. The cohort given lacks that, so it uses an example.")
        name, patients = example, suit(cohorts.load(example), seed)
    whole = page.load(name)
    reasons = {why: n for why, n in patients.excluded.items() if why not in whole.excluded}
    if not page.shows(few := len(whole) - len(patients)):
        # The lesson's own totals would give so small a count away.
        patients = _at_most(patients, len(patients) + few - page.least, seed)
        reasons = {", or ".join([*reasons, "at random, for privacy"]): page.least}
    counts = zip(page.counts(*reasons.values()), reasons, strict=True) if reasons else []
    left_out = " and ".join(f"{count} patients ({reason})" for count, reason in counts)
    sentences = [f"This lesson leaves out {left_out}."] if left_out else []
    if patients.has_follow_up and patients.endpoint != "event" and suit is not with_causes:
        sentences.append(f"The event is {patients.endpoint}.")
    if suit is with_variables:
        used = variables(patients.clinical)
        if unused := [name for name in whole.clinical if name not in used]:
            sentences.append(f"It does not use {', '.join(f'`{name}`' for name in unused)}.")
    if sentences:
        page.say(*sentences)
    return patients


def with_variables(patients: Cohort, seed: int) -> Cohort:
    """Patients with follow-up and a few clinical variables, all numeric and complete."""
    _require_events(patients)
    table = patients.clinical.loc[:, patients.clinical.notna().mean() >= 0.9]
    most_alike = len(table) - max(len(table) / 10, FEWEST_EVENTS)
    chosen: list[str] = []
    common = pd.Series(True, table.index)
    for name, values in table.items():
        counts = values.astype(object).value_counts()
        kept = counts if values.dtype.kind in "biuf" else counts[counts >= FEWEST_IN_CATEGORY]
        few = values.dtype.kind in "biuf" or len(kept) <= MOST_CATEGORIES
        usable = few and len(kept) > 1 and kept.max() <= most_alike
        if usable and kept.sum() >= 0.9 * len(table) and len(chosen) < MOST_VARIABLES:
            chosen.append(name)
            common &= values.isin(kept.index)
    if not chosen:
        raise Lacking("a clinical variable that varies and is known for nine patients in ten")
    patients = patients.take(common, "a clinical value is missing, or is a rare category")
    patients = _at_most(patients, MOST_PATIENTS, seed)
    _require_events(patients)
    table = pd.concat([_indicators(patients.clinical[name]) for name in chosen], axis=1)
    patients = replace(patients, clinical=table.loc[:, table.nunique() > 1].astype(float))
    two_groups(patients)
    return patients


def variables(table: pd.DataFrame) -> dict[str, list[str]]:
    """The columns that ``with_variables`` made of each variable."""
    grouped: dict[str, list[str]] = {}
    for column in table:
        name = column.partition(": ")[0] if " against " in column else column
        grouped.setdefault(name, []).append(column)
    return grouped


def _indicators(values: pd.Series) -> pd.DataFrame:
    """A number as it is, or a column for every category but the commonest."""
    if values.dtype.kind in "biuf":
        return values.to_frame()
    usual, *others = values.astype(str).value_counts().index
    named = {f"{values.name}: {level} against {usual}": level for level in sorted(others)}
    return pd.DataFrame({name: values.astype(str) == level for name, level in named.items()})


def with_causes(patients: Cohort, seed: int) -> Cohort:
    """Patients followed to an endpoint with a competing event: their own, or else cancer death."""
    need = Lacking("two competing kinds of event, each seen in at least ten patients")
    if not patients.competing_times:
        raise need
    if not patients.competing_event:
        endpoint = max(patients.competing_times, key=lambda name: "death" in name)
        patients = patients.with_endpoint(endpoint)
    patients = _at_most(patients, MOST_PATIENTS, seed)
    if np.bincount(patients.y_competing["cause"], minlength=3)[1:].min() < 10:
        raise need
    return patients


def with_genes(patients: Cohort, seed: int) -> Cohort:
    """Patients with follow-up, and many more genes than there are patients."""
    patients = _complete_genes(patients, seed)
    _require_events(patients)
    return patients


def with_genes_and_classes(patients: Cohort, seed: int) -> Cohort:
    """As ``with_genes``, except that a label may take the place of follow-up."""
    if patients.has_follow_up:
        return with_genes(patients, seed)
    patients = _complete_genes(patients, seed)
    counts = patients.outcomes["label"].astype(object).value_counts()
    if len(counts) != 2 or counts.min() < FEWEST_EVENTS:
        raise Lacking(f"follow-up, or two classes of at least {FEWEST_EVENTS} patients each")
    return patients


def two_groups(patients: Cohort) -> tuple[np.ndarray, tuple[str, str]]:
    """Whether each patient is in the second of two groups, and the names of the groups."""
    options = [
        (patients.standard[column] == 1, names)
        for column, names in _GROUP_NAMES.items()
        if column in patients.standard and patients.standard[column].notna().all()
    ]
    for column, values in patients.clinical.items():
        cut = min(values.median(), values[values < values.max()].max())
        options.append((values > cut, (f"{column} ≤ {cut:.3g}", f"{column} > {cut:.3g}")))
    event = patients.y["event"]
    for second, names in options:
        if min(event[second].sum(), event[~second].sum()) >= 10:
            return second.to_numpy(), names
    raise Lacking("a clinical variable that makes two groups with at least ten events each")


def usable_horizon(page: Page, y: np.ndarray, horizon: float) -> float:
    """The horizon, moved if need be so that some events precede it and some patients outlast it."""
    earliest = np.sort(y["time"][y["event"]])[FEWEST_EVENTS // 2]
    latest = np.quantile(y["time"][y["time"] < y["time"].max()], 0.85)
    if earliest <= horizon <= latest:
        return horizon
    moved = float(min(max(horizon, earliest), latest))
    page.say(
        f"This cohort has too few events before {horizon:g} years, or too few patients followed "
        f"beyond, so the horizon here is {moved:.3g} years."
    )
    return moved


def classes(page: Page, patients: Cohort, horizon: float) -> ev.Classification:
    """The event by the horizon, with censoring weights, or else the cohort's own label."""
    if not patients.has_follow_up:
        return ev.Classification(patients.outcomes["label"])
    return ev.Classification.at_horizon(patients.y, usable_horizon(page, patients.y, horizon))


def _require_events(patients: Cohort) -> None:
    if not (
        patients.has_follow_up
        and len(patients) >= FEWEST_PATIENTS
        and FEWEST_EVENTS <= patients.y["event"].sum() <= len(patients) - 10
        and len(np.unique(patients.y["time"][patients.y["event"]])) >= 5
    ):
        raise Lacking(
            f"follow-up of at least {FEWEST_PATIENTS} patients, with {FEWEST_EVENTS} events "
            "at five or more different times, and ten patients censored"
        )


def _at_most(patients: Cohort, most: int, seed: int) -> Cohort:
    drawn = np.random.default_rng(seed).permutation(len(patients)) < most
    return patients.take(drawn, "at random, to keep it quick")


def _complete_genes(patients: Cohort, seed: int) -> Cohort:
    need = Lacking(f"at least {FEWEST_GENES:,} genes that are measured in every patient")
    if "expression" not in patients.blocks:
        raise need
    patients = _at_most(patients, MOST_WITH_GENES, seed)
    genes = patients.blocks["expression"].dropna(axis=1)
    # A gene with one value in most patients could be constant in a training set.
    genes = genes.loc[:, genes.eq(genes.median()).mean() < 0.5]
    if genes.shape[1] < FEWEST_GENES:
        raise need
    return replace(patients, blocks={"expression": genes})
