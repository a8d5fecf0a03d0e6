"""Risks that need no fitting: a column predicted elsewhere, or PREDICT's."""

import re
from typing import NamedTuple

import numpy as np

from bclit.baselines import PredictBreast
from bclit.cohorts import Cohort
from bclit.core.checks import check_risks
from bclit.errors import BclitError
from bclit.study import matching

_REQUIRED = ["age", "size_mm", "grade", "nodes", "er"]
_OPTIONAL = {
    "her2": r"her_?2(_status|_positive)?",
    "ki67": r"ki_?67(_status|_positive)?",
    "screen_detected": r"screen_?detected",
    "chemotherapy": r"chemo(_?therapy)?",
    "hormone_therapy": r"(hormon(e|al)|endocrine)(_?therapy)?|tamoxifen",
    "trastuzumab": r"trastuzumab|herceptin",
}


class ReadyMade(NamedTuple):
    """The patients who have a risk, their risks, and a phrase for where those came from."""

    cohort: Cohort
    risk: np.ndarray
    source: str


def from_column(cohort: Cohort, column: str) -> ReadyMade:
    values = matching.variable(cohort, column)
    if values is None or not values.count():
        raise BclitError(f"{cohort.name} has no column of risks {column!r}.")
    known = cohort.take(values.notna(), "no predicted risk")
    return ReadyMade(known, check_risks(values.dropna(), len(known)), f"the column `{values.name}`")


def from_predict(cohort: Cohort, horizon: float) -> ReadyMade:
    """PREDICT's risks of death, for the patients who have its five required variables.

    HER2, Ki-67, screening and treatment are used where they are found. Chemotherapy that is
    recorded only as yes counts as second generation.
    """
    if matching.snake(cohort.endpoint) not in ("death", "overall_survival", "os", "event"):
        raise BclitError(
            f"PREDICT gives the chance of death from any cause, not of {cohort.endpoint}. "
            "Select `endpoint: death`."
        )
    if absent := [name for name in _REQUIRED if name not in cohort.standard]:
        raise BclitError(f"PREDICT needs {' and '.join(absent)}, which {cohort.name} lacks.")
    table = cohort.standard[_REQUIRED].copy()
    for column, values in [*cohort.annotations.items(), *cohort.clinical.items()]:
        for name, pattern in _OPTIONAL.items():
            if re.fullmatch(pattern, matching.snake(column)):
                table[name] = values
    # PREDICT can do without a marker, but to pass over a treatment would misstate the risk.
    markers = table.filter(["her2", "ki67", "screen_detected"])
    uncoded = [name for name in markers if not markers[name].dropna().isin([0, 1]).all()]
    table = table.drop(columns=uncoded)
    source = f"PREDICT Breast 2.2, given {', '.join(table)}"
    if uncoded:
        source += f" but not {' or '.join(uncoded)}, which it needs as 0 or 1"
    if "chemotherapy" in table and table["chemotherapy"].dropna().isin([0, 1]).all():
        table["chemotherapy"] *= 2
        source += " (any chemotherapy is taken as second generation)"
    complete = table[_REQUIRED].notna().all(axis=1) & (table["size_mm"] > 0)
    known = cohort.take(complete, "a gap in PREDICT's variables")
    return ReadyMade(known, PredictBreast(horizon).predict(table[complete]), source)
