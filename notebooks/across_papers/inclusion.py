"""Which patients an analysis counts: one kind of event, one setting, and each patient once."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bclit import cohorts
from bclit.cohorts import Cohort
from bclit.errors import BclitError
from bclit.evaluation.follow_up import FollowUp
from bclit.page import Page

from .variables import FIVE_GENES, THREE_GENES, clinical_variables, gene_scores, reach, stopped

RELAPSE, DEATH = "relapse", "death"
# A reader names her own endpoint. One that also counts other deaths is neither kind.
_EVENTS = {
    RELAPSE: r"(?!.*(or death|disease.free)).*(metasta|relaps|recurr|progress|dmfs|rfs|pfi).*",
    DEATH: r"death|died|dead|os|overall[ _]survival",
}
DESIGN_COHORT = "metabric"
CHEMOTHERAPY_FIRST = "chemotherapy before surgery"
# With fewer genes than this, somebody has already chosen them.
WIDE = 200
FEWEST_EVENTS, FEWEST_KNOWN = 5, 4

# The part of a cohort that an analysis can use, or the reason why there is none.
Admission = Callable[[Cohort], Cohort | str]


@dataclass(frozen=True)
class Member:
    """A cohort in one analysis, followed up to ``end``.

    ``not_pooled`` says why it is only shown, and ``shares`` names the pooled cohorts that have
    some of its patients.
    """

    patients: Cohort
    end: float
    not_pooled: str = ""
    shares: tuple[str, ...] = ()

    @cached_property
    def y(self) -> np.ndarray:
        """The outcomes with competing deaths censored, as a model of the hazard takes them."""
        return stopped(self.patients.y, self.end)

    @cached_property
    def y_competing(self) -> np.ndarray:
        return stopped(self.patients.y_competing, self.end)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The clinical variables, and the normal scores of the five genes."""
        genes = gene_scores(self.patients, FIVE_GENES).reindex(columns=FIVE_GENES, fill_value=0.0)
        return clinical_variables(self.patients).join(genes)

    @property
    def can_be_scored(self) -> bool:
        return min(self.y["event"].sum(), (self.y["time"] > self.end).sum()) >= FEWEST_EVENTS


@dataclass(frozen=True)
class Analysis:
    """The cohorts of one analysis by name, and why each other cohort is not among them."""

    event: str
    horizon: float
    members: dict[str, Member]
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def pooled(self) -> list[str]:
        return [name for name, member in self.members.items() if not member.not_pooled]

    @property
    def patients(self) -> int:
        """The number of patients in the pooled cohorts."""
        return sum(len(self.members[name].patients) for name in self.pooled)

    def training(self, name: str) -> list[str]:
        """The pooled cohorts that may train a model which is to be tested in this one."""
        member = self.members[name]
        if not is_kind(member.patients.endpoint, self.event):
            return []
        return [other for other in self.pooled if other not in (name, *member.shares)]

    def table(self, names: list[str], competing: bool) -> tuple[pd.DataFrame, np.ndarray]:
        """These cohorts' predictors and names in one table, with their outcomes.

        Known deaths before relapse are ``competing`` events, or else censored.
        """
        parts = [self.members[name].patients for name in names]
        X = pd.concat(self.members[name].table for name in names)
        labels = np.repeat(names, list(map(len, parts)))
        y = np.concatenate([each.y_competing if competing else each.y for each in parts])
        return X.assign(cohort=pd.Categorical(labels, list(self.members))), stopped(y, self.horizon)

    def together(self, tables: Mapping[str, pd.DataFrame]) -> tuple[pd.DataFrame, FollowUp]:
        """The pooled patients' predictors beside their rows of ``tables``, and their follow-up."""
        members = {name: self.members[name] for name in self.pooled}
        rows = pd.concat(member.table.join(tables[name]) for name, member in members.items())
        y = np.concatenate([member.y_competing for member in members.values()])
        return rows, FollowUp(y, self.end)

    @property
    def end(self) -> float:
        """The latest time to which a pooled cohort is followed."""
        return max((self.members[name].end for name in self.pooled), default=self.horizon)

    def where(self, rule: Callable[[Member], pd.Series | bool]) -> Analysis:
        """The pooled cohorts, with only the patients who meet a rule."""
        kept = {}
        for name in self.pooled:
            member = self.members[name]
            if not (rows := np.broadcast_to(rule(member), len(member.patients))).all():
                member = replace(member, patients=member.patients.take(rows))
            if member.can_be_scored:
                kept[name] = member
        return replace(self, members=kept)

    def later(self) -> Analysis:
        """The patients who reached the horizon without an event, followed for as long again."""
        members = {}
        for name in self.pooled:
            patients = self.members[name].patients
            free = patients.take(patients.y["time"] > self.horizon)
            if len(np.unique(free.y["time"])) > 1:
                members[name] = Member(free, reach(free, 2 * self.horizon))
        return Analysis(self.event, 2 * self.horizon, members).where(lambda member: True)

    def also_pooling(self, reason: str) -> Analysis:
        """The analysis without the rule that gives this ``reason`` for not pooling a cohort."""
        found = {n: m for n, m in self.members.items() if m.not_pooled == reason and not m.shares}
        pooled = {name: replace(member, not_pooled="") for name, member in found.items()}
        return replace(self, members=self.members | pooled)

    def designed_elsewhere(self) -> Analysis:
        """The analysis in which the patients on whom we designed our models are not pooled."""
        flattered = {
            name: replace(self.members[name], not_pooled="our models were designed on it")
            for name in self.pooled
            if shaped_our_models(self.members[name].patients)
        }
        return replace(self, members=self.members | flattered)

    def facts(self) -> pd.DataFrame:
        """A row for each cohort, to be shown."""
        rows = [
            (name, len(m.patients), m.patients.endpoint, m.end, m.y["event"].sum(), m.not_pooled)
            for name, m in self.members.items()
        ]
        columns = ["cohort", "patients", "event", "years analysed", "events", "not pooled because"]
        return pd.DataFrame(rows, columns=columns)


class Sources:
    """The listed cohorts that can be had, and the reader's own."""

    def __init__(self, page: Page, cohort: str, names: list[str]) -> None:
        names = list(dict.fromkeys(names))
        self.missing = [name for name in names if not cohorts.available(name)]
        self.cohorts = {n: page.load(n, paper=n) for n in names if n not in self.missing}
        self.own = ""
        if cohort != "auto":
            patients = page.load(cohort)
            taken = patients.name in cohorts.NAMES and not patients.is_whole(patients.name)
            self.own = f"{patients.name} (yours)" if taken else patients.name
            self.cohorts[self.own] = patients
        if not self.cohorts:
            raise BclitError(f"None of {', '.join(names)} could be had. Run `bclit download`.")

    def analysis(self, event: str, horizon: float, admit: Admission) -> Analysis:
        """The cohorts that ``admit`` lets in, followed to one kind of event.

        Of those that share patients, the first is pooled. The reader's is never dropped for
        that, nor from the main analysis for its event: it is shown but not pooled.
        """
        analysis = Analysis(event, horizon, {})
        for name, patients in self.cohorts.items():
            found = _member(patients, analysis, admit, own=name == self.own)
            if isinstance(found, str):
                analysis.left_out[name] = found
            else:
                analysis.members[name] = found
        return analysis


def _member(patients: Cohort, analysis: Analysis, admit: Admission, own: bool) -> Member | str:
    endpoints = [e for e in (patients.endpoint, *patients.endpoints) if is_kind(e, analysis.event)]
    if not (endpoints or (own and analysis.event == RELAPSE)):
        return f"{analysis.event} is not recorded"
    patients = patients.with_endpoint(endpoints[0]) if endpoints else patients
    if patients.source in ("vantveer", "vdv") and not own:
        return "patients chosen by their outcome"
    admitted = admit(patients.take(~_flagged(patients, "chosen_by_outcome")))
    if isinstance(admitted, str):
        return admitted
    patients, shares = _once(admitted, analysis)
    reasons = {
        f"its event is not known to be {analysis.event}": not endpoints,
        CHEMOTHERAPY_FIRST: _flagged(patients, "chemotherapy_first").any(),
        "patients chosen by their outcome": patients.source in ("vantveer", "vdv"),
        "a ready-made panel of genes": admit is with_many_genes and is_ready_made(patients),
        f"may share patients with {' and '.join(shares)}": bool(shares),
    }
    not_pooled = next((reason for reason, applies in reasons.items() if applies), "")
    if not_pooled.startswith("may share") and not own:
        return not_pooled
    member = Member(patients, reach(patients, analysis.horizon), not_pooled, shares)
    return member if member.can_be_scored else "too few patients with and without an event"


def _once(patients: Cohort, analysis: Analysis) -> tuple[Cohort, tuple[str, ...]]:
    """The cohort less the few patients who are already counted, and those it still overlaps."""
    shares = []
    for name in analysis.pooled:
        counted = analysis.members[name].patients
        if cohorts.overlap(patients, counted):
            rest = patients.take(~patients.clinical.index.isin(counted.clinical.index))
            if (
                patients.source
                and len(rest) > len(patients) / 2
                and not cohorts.overlap(rest, counted)
            ):
                patients = rest
            else:
                shares.append(name)
    return patients, tuple(shares)


def _flagged(patients: Cohort, annotation: str) -> np.ndarray:
    flags = patients.annotations.get(annotation) if patients.source else None
    return np.zeros(len(patients), bool) if flags is None else flags.to_numpy(bool)


def is_kind(endpoint: str, event: str) -> bool:
    return bool(re.fullmatch(_EVENTS[event], endpoint, re.IGNORECASE))


def is_ready_made(patients: Cohort) -> bool:
    return patients.blocks["expression"].shape[1] < WIDE


def shaped_our_models(patients: Cohort) -> bool:
    """Whether any of these patients are METABRIC's, under whatever name."""
    if patients.source:
        return bool(cohorts.overlap(patients.source, DESIGN_COHORT))
    return bool(cohorts.available(DESIGN_COHORT) and cohorts.overlap(patients, DESIGN_COHORT))


def with_clinical_variables(patients: Cohort) -> Cohort | str:
    """Patients with most of the five, so that genes cannot shine by standing in for them."""
    known = clinical_variables(patients).count(axis=1) >= FEWEST_KNOWN
    return patients.take(known) if known.any() else "too few clinical variables"


def with_three_genes(patients: Cohort) -> Cohort | str:
    if gene_scores(patients, THREE_GENES).shape[1] < len(THREE_GENES):
        return f"lacks one of {', '.join(THREE_GENES)}"
    return with_clinical_variables(patients)


def with_many_genes(patients: Cohort) -> Cohort | str:
    """Enough genes for a method to choose among. A reader's cohort may have any number."""
    width = patients.blocks.get("expression", pd.DataFrame()).shape[1]
    return patients if width >= (50 if patients.source else 2) else "too few genes"
