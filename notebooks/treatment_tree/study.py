"""The patients of this chapter with their classes, folds and tasks, under each protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer

from bclit import evaluation as ev
from bclit.cohorts import Cohort
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.page import Page
from bclit.page.privacy import FEWEST

from .groups import Groups, reveals
from .published import ARMS, ORDER


class Outcomes(NamedTuple):
    """Who is called poor as published, who truly is, whose is known, and who died otherwise."""

    called_poor: np.ndarray
    poor: np.ndarray
    known: np.ndarray
    other_death: np.ndarray


class Among(ev.Classification):
    """A task for some of the patients, whose censoring is estimated from them all."""

    def __init__(self, labels: np.ndarray, among: np.ndarray, view: "View") -> None:
        super().__init__(labels, view.follow_up, view.horizon)
        self.among = among

    def weights(self, rows: np.ndarray) -> np.ndarray:
        return super().weights(rows) * self.among[rows]


@dataclass(frozen=True, eq=False)
class View:
    """The classes under one protocol. ``among`` marks the patients that it uses."""

    X: np.ndarray
    labels: np.ndarray
    among: np.ndarray
    follow_up: np.ndarray | None
    horizon: float
    order: list[str]
    splits: list[ev.Split]
    seed: int

    def task(self, node: int | None = None) -> Among:
        """Predict every class, or one node's class against those that come after it."""
        if node is None:
            return Among(self.labels, self.among, self)
        remaining = self.among & np.isin(self.labels, self.order[node:])
        return Among((self.labels == self.order[node]).astype(int), remaining, self)


@dataclass(frozen=True, eq=False)
class Study:
    """The patients with one kind of treatment. Its two views hold the same rows and folds."""

    patients: Cohort
    group: np.ndarray
    grouped_by: str
    outcomes: Outcomes
    left_out: dict[str, int]
    counts: pd.DataFrame
    usual_order: list[str]
    published: View
    corrected: View

    @property
    def order(self) -> list[str]:
        return self.published.order

    @property
    def splits(self) -> list[ev.Split]:
        return self.published.splits

    @property
    def nodes(self) -> list[str]:
        return [f"{number} ({label})" for number, label in enumerate(self.order[:-1], 1)]

    @property
    def genes(self) -> list[str]:
        return list(map(self.patients.label_of, self.patients.blocks["expression"]))

    @property
    def clinical(self) -> pd.DataFrame:
        """The clinical columns that do not give the group away."""
        table = self.patients.clinical.drop(columns=list(self.patients.treatments))
        return table[[name for name in table if not reveals(table[name], self.group)]]

    @property
    def imputer(self) -> SimpleImputer | str:
        """A step that fills the gaps in expression, if it has any."""
        gaps = np.isnan(self.published.X).any()
        return SimpleImputer(keep_empty_features=True) if gaps else "passthrough"

    @property
    def differences(self) -> list[int]:
        """The counts that a reader could get by subtracting those that the chapter shows."""
        kinds = pd.DataFrame(self.outcomes._asdict()).assign(group=self.group).value_counts()
        between_protocols = self.counts.diff(axis=1).iloc[:, 1].abs()
        return [*self.left_out.values(), *kinds, *between_protocols]

    def rounded(self, page: Page, counts: Any) -> Any:
        """Counts of patients as any page of the chapter may show them.

        The privacy gate sees one table at a time, but the two protocols' classes are counted on
        several pages. So if any difference is too small to show, every count is rounded.
        """
        return counts if page.shows(*self.differences) else (counts + 2) // FEWEST * FEWEST

    def introduce(self, page: Page) -> None:
        """Say what the classes are, at the top of a page."""
        horizon, classes = self.published.horizon, "; ".join(self.order)
        if set(self.order) <= set(ORDER):
            classes = ", ".join(self.order)
            names = (
                f"A name's first letter is D (deceased) for {self.patients.endpoint} within "
                f"{horizon:g} years, and L (living) otherwise. The second is the one treatment: H "
                "for hormone therapy, R for radiotherapy, or S for surgery (mastectomy) alone."
            )
        else:
            names = f"A name joins a patient's outcome to her {self.grouped_by}."
            if self.patients.has_follow_up:
                names += f" D stands for {self.patients.endpoint} within {horizon:g} years,"
                names += " and L for none."
        page.say(
            f"**These patients are grouped by {self.grouped_by}, not by treatment.**"
            * (self.grouped_by != "treatment"),
            f"Each patient that we use is in one of {len(self.order)} classes: {classes}.",
            "The tree picks out one class at each yes-or-no step, or **node**.",
            names,
            self.rounding_note(page),
        )

    def rounding_note(self, page: Page) -> str:
        note = f"To protect privacy, counts of patients are rounded to the nearest {FEWEST}."
        return "" if page.shows(*self.differences) else note


def assemble(
    everyone: Cohort,
    groups: Groups,
    outcomes_of: Callable[[Cohort, float], Outcomes],
    horizon: float,
    folds: int,
    repeats: int,
    seed: int,
    order: Sequence[str],
) -> Study:
    """Join groups and outcomes into classes, and deal the patients into folds."""
    # One patient cannot be both learnt from and tested on, and a private few must not be shown.
    fewest = 2 if everyone.public else FEWEST
    kept, left_out = _eligible(groups, fewest)
    patients, group = everyone.take(kept), np.asarray(groups.group, dtype=str)[kept]
    timed = patients.has_follow_up
    outcomes = outcomes_of(patients, horizon) if timed else _from_label(patients)
    called_poor, poor, known, other_death = outcomes
    called, labels = (_class_names(patients, group, flags) for flags in (called_poor, poor))
    counts = _class_sizes(called[~other_death], labels[known])
    classes = _testable(counts, order, fewest)
    usual = ORDER if sorted(classes) == sorted(ORDER) else classes

    # In this sequence each protocol's classes are unbroken runs, so both are spread over folds.
    strata = 3 * np.unique(called, return_inverse=True)[1] + ~other_death + ~known
    common = (horizon, list(order or usual), ev.kfold(strata, folds, repeats, seed), seed)
    X = np.ascontiguousarray(patients.blocks.get("expression", np.empty((len(patients), 0))))
    published = View(X, called, ~other_death & np.isin(called, classes), None, *common)
    corrected = View(X, labels, np.isin(labels, classes), patients.y if timed else None, *common)
    return Study(
        patients, group, groups.by, outcomes, left_out, counts, usual, published, corrected
    )


def _eligible(groups: Groups, fewest: int) -> tuple[np.ndarray, dict[str, int]]:
    """Who stays, and how many leave, each under the first reason that applies to her."""
    group = np.asarray(groups.group, dtype=str)
    kept, left_out = np.ones(len(group), dtype=bool), {}
    for reason, mask in groups.left_out.items():
        if (leaving := kept & np.asarray(mask)).any():
            left_out[reason], kept = int(leaving.sum()), kept & ~leaving
    names, sizes = np.unique(group[kept], return_counts=True)
    if (rare := kept & np.isin(group, names[sizes < fewest])).any():
        left_out["in a group too small to test"], kept = int(rare.sum()), kept & ~rare
    if len(set(group[kept])) < 2:
        raise UnsuitableCohortError(
            f"Too few patients differ in {groups.by}. Set grouping to a column."
        )
    return kept, left_out


def _from_label(patients: Cohort) -> Outcomes:
    levels, codes = np.unique(patients.outcomes["label"].astype(str), return_inverse=True)
    if len(levels) != 2:
        raise UnsuitableCohortError(
            f"This chapter needs a label with two classes, not {len(levels)}."
        )
    everyone = np.ones(len(patients), dtype=bool)
    return Outcomes(codes == 1, codes == 1, everyone, ~everyone)


def _class_names(patients: Cohort, group: np.ndarray, poor: np.ndarray) -> np.ndarray:
    timed = patients.has_follow_up
    names = ["L", "D"] if timed else np.unique(patients.outcomes["label"].astype(str))
    gap = "" if set(group) <= set(ARMS) and timed else ": "
    return np.strings.add(np.where(poor, names[1] + gap, names[0] + gap), group)


def _class_sizes(published: np.ndarray, corrected: np.ndarray) -> pd.DataFrame:
    labels = {ev.AS_PUBLISHED: published, ev.CORRECTED: corrected}
    counts = pd.DataFrame({name: pd.Series(own).value_counts() for name, own in labels.items()})
    return counts.fillna(0).astype(int).sort_index().sort_values(ev.AS_PUBLISHED, kind="stable")


def _testable(counts: pd.DataFrame, order: Sequence[str], fewest: int) -> list[str]:
    classes = list(counts.index[counts.min(axis=1) >= fewest])
    if len(classes) < 2:
        raise UnsuitableCohortError(
            f"Fewer than two classes have {fewest} patients. Change horizon or grouping."
        )
    if order and sorted(order) != sorted(classes):
        raise BclitError(f"order must list each of these classes once: {'; '.join(classes)}.")
    return classes
