"""Which patients an analysis counts: one kind of event, one setting, and each patient once."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bclit import cohorts
from bclit.cohorts import Cohort
from bclit.errors import BclitError
from bclit.page import Page

from .records import FIVE_GENES, THREE_GENES, gene_scores, reach, record, stopped

RECURRENCE, DEATH = "recurrence", "death"
# A reader names her own endpoint. One that also counts other deaths is neither kind.
_EVENTS = {
    RECURRENCE: r"(?!.*(or death|disease.free)).*(metasta|relaps|recurr|progress|dmfs|rfs|pfi).*",
    DEATH: r"death|died|dead|os|overall[ _]survival",
}
DESIGN_COHORT = "metabric"
# With fewer genes than this, somebody has already chosen them.
WIDE = 200
FEWEST_EVENTS, FEWEST_KNOWN = 5, 4

# The part of a cohort that an analysis can use, or the reason why there is none.
Admission = Callable[[Cohort], Cohort | str]


@dataclass(frozen=True)
class Hospital:
    """A cohort in one analysis, scored up to ``end``.

    ``apart`` says why it is shown but not pooled, and ``shares`` names the pooled cohorts that
    have some of its patients.
    """

    patients: Cohort
    end: float
    apart: str = ""
    shares: tuple[str, ...] = ()

    @property
    def y(self) -> np.ndarray:
        return stopped(self.patients.y, self.end)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The record, and the scores of the five genes."""
        genes = gene_scores(self.patients, FIVE_GENES).reindex(columns=FIVE_GENES, fill_value=0.0)
        return record(self.patients).join(genes)

    @property
    def can_be_scored(self) -> bool:
        y = self.y
        return min(y["event"].sum(), (y["time"] > self.end).sum()) >= FEWEST_EVENTS


@dataclass(frozen=True)
class Panel:
    """The hospitals of one analysis by name, and why each other cohort is not among them."""

    event: str
    horizon: float
    hospitals: dict[str, Hospital]
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def counted(self) -> list[str]:
        return [name for name, hospital in self.hospitals.items() if not hospital.apart]

    def teachers(self, name: str) -> list[str]:
        """The counted hospitals that may train a model which is to be tested in this one."""
        hospital = self.hospitals[name]
        if not is_kind(hospital.patients.endpoint, self.event):
            return []
        return [other for other in self.counted if other not in (name, *hospital.shares)]

    def table(self, names: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
        """These hospitals' records, gene scores and names in one table, with their outcomes."""
        parts = [self.hospitals[name].patients for name in names]
        X = pd.concat(self.hospitals[name].table for name in names)
        labels = np.repeat(names, list(map(len, parts)))
        y = np.concatenate([stopped(patients.y, self.horizon) for patients in parts])
        return X.assign(hospital=pd.Categorical(labels, list(self.hospitals))), y

    def where(self, rule: Callable[[Cohort], pd.Series | bool]) -> "Panel":
        """The counted hospitals, with only the patients who meet a rule."""
        kept = {}
        for name in self.counted:
            patients = self.hospitals[name].patients
            part = patients.take(np.broadcast_to(rule(patients), len(patients)))
            if (hospital := replace(self.hospitals[name], patients=part)).can_be_scored:
                kept[name] = hospital
        return replace(self, hospitals=kept)

    def facts(self) -> pd.DataFrame:
        """A row for each hospital, to be shown."""
        rows = [
            (name, len(h.patients), h.patients.endpoint, h.end, h.y["event"].sum(), h.apart)
            for name, h in self.hospitals.items()
        ]
        columns = ["cohort", "patients", "event", "years", "events", "shown apart because"]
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

    def panel(self, event: str, horizon: float, admit: Admission) -> Panel:
        """The cohorts that ``admit`` lets in, followed to one kind of event.

        Of those that share patients, the first is counted. The reader's is never dropped for
        that, nor from the main analysis for its event: it is shown apart.
        """
        panel = Panel(event, horizon, {})
        for name, patients in self.cohorts.items():
            found = _hospital(patients, panel, admit, own=name == self.own)
            if isinstance(found, str):
                panel.left_out[name] = found
            else:
                panel.hospitals[name] = found
        return panel


def _hospital(patients: Cohort, panel: Panel, admit: Admission, own: bool) -> Hospital | str:
    endpoints = [e for e in (patients.endpoint, *patients.endpoints) if is_kind(e, panel.event)]
    if not (endpoints or (own and panel.event == RECURRENCE)):
        return f"no record of {panel.event}"
    patients = patients.with_endpoint(endpoints[0]) if endpoints else patients
    if patients.source in ("vantveer", "vdv") and not own:
        return "patients chosen by their outcome"
    admitted = admit(patients.take(~_flagged(patients, "chosen_by_outcome")))
    if isinstance(admitted, str):
        return admitted
    patients, shares = _once(admitted, panel)
    reasons = {
        f"its event is not known to be {panel.event}": not endpoints,
        "chemotherapy before surgery": _flagged(patients, "chemotherapy_first").any(),
        "patients chosen by their outcome": patients.source in ("vantveer", "vdv"),
        "a ready-made panel of genes": admit is with_many_genes and is_ready_made(patients),
        f"may share patients with {' and '.join(shares)}": bool(shares),
    }
    apart = next((reason for reason, applies in reasons.items() if applies), "")
    if apart.startswith("may share") and not own:
        return apart
    hospital = Hospital(patients, reach(patients, panel.horizon), apart, shares)
    return hospital if hospital.can_be_scored else "too few patients with and without an event"


def _once(patients: Cohort, panel: Panel) -> tuple[Cohort, tuple[str, ...]]:
    """The cohort less the few patients who are already counted, and those it still overlaps."""
    shares = []
    for name in panel.counted:
        counted = panel.hospitals[name].patients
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


def with_record(patients: Cohort) -> Cohort | str:
    """Patients with most of the record, so that genes cannot shine by standing in for it."""
    known = record(patients).count(axis=1) >= FEWEST_KNOWN
    return patients.take(known) if known.any() else "under four of age, size, grade, nodes and ER"


def with_three_genes(patients: Cohort) -> Cohort | str:
    if gene_scores(patients, THREE_GENES).shape[1] < len(THREE_GENES):
        return f"lacks one of {', '.join(THREE_GENES)}"
    return with_record(patients)


def with_many_genes(patients: Cohort) -> Cohort | str:
    """Enough genes for a method to choose among. A reader's cohort may have any number."""
    width = patients.blocks.get("expression", pd.DataFrame()).shape[1]
    return patients if width >= (50 if patients.source else 2) else "too few genes"
