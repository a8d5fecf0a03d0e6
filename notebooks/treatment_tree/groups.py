"""Each patient's group: the paper's arms where they are recorded, or else the nearest thing."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit.cohorts import Cohort
from bclit.errors import BclitError, UnsuitableCohortError, suggest

MOST_GROUPS = 5

_TREATMENTS = {
    "chemotherapy": "chemo",
    "hormones": "hormon",
    "radiotherapy": "radi",
    "mastectomy": "mastect|surgery",
}
_CODES = {"mastectomy": 1, "breast conserving": 0, "1.0": 1, "0.0": 0, "1": 1, "0": 0}


class Groups(NamedTuple):
    """Each patient's group, masks of those left out by reason, and what the groups are."""

    group: ArrayLike
    left_out: dict[str, ArrayLike]
    by: str = "treatment"


def groups_of(patients: Cohort, grouping: str, rule: Callable[[pd.DataFrame], Groups]) -> Groups:
    """The groups of the column ``grouping``; for ``"auto"``, by ``rule`` if it can be applied."""
    given = patients.clinical[list(patients.treatments)]
    known = {**patients.standard, **patients.clinical}
    if grouping != "auto":
        by_folded = {name.casefold(): name for name in known}
        if (name := by_folded.get(grouping.casefold())) is None:
            raise BclitError(f"The cohort has no column {grouping!r}. {suggest(grouping, known)}")
        return _levels(known[name], "treatment" if name in given else name)
    if (four := _four_treatments(given)) is not None:
        arms = rule(four)
        if not np.array(list(arms.left_out.values())).any(axis=0).all():
            return arms
    if 1 < given.shape[1] < MOST_GROUPS and (given.isin([0, 1]) | given.isna()).all(axis=None):
        return _single_treatments(given.astype(float))
    candidates = [*given.items(), *patients.standard.filter(["grade", "er"]).items()]
    for name, values in [*candidates, *patients.clinical.items()]:
        if 2 <= values.nunique() <= MOST_GROUPS:
            return _levels(values, "treatment" if name in given else name)
    raise UnsuitableCohortError(
        "This chapter needs a treatment, a grade, a receptor status or another clinical column "
        f"with 2 to {MOST_GROUPS} values by which to group the patients."
    )


def reveals(values: pd.Series, group: np.ndarray) -> bool:
    """Whether a clinical column is the grouping under another name or coding."""
    table = pd.DataFrame({"value": values.to_numpy(), "group": group}).dropna()
    if (table.groupby("value").group.nunique() > 1).any():
        return False
    runs = table.sort_values("value").group
    return values.dtype == "category" or runs.ne(runs.shift()).sum() == runs.nunique()


def _four_treatments(given: pd.DataFrame) -> pd.DataFrame | None:
    """The paper's four treatments as 0, 1 or missing, if the cohort records them all."""
    coded = {}
    for treatment, pattern in _TREATMENTS.items():
        column = next((name for name in given if re.search(pattern, name, re.I)), None)
        if column is None:
            return None
        coded[treatment] = given[column].astype(str).str.lower().map(_CODES)
    return pd.DataFrame(coded, dtype=float)


def _single_treatments(given: pd.DataFrame) -> Groups:
    arm = given.fillna(0).idxmax(axis=1).where(given.sum(axis=1) > 0, "untreated")
    left_out = {
        "treatment not recorded": given.isna().any(axis=1),
        "had several treatments": given.sum(axis=1) > 1,
    }
    return Groups(arm, left_out)


def _levels(values: pd.Series, by: str) -> Groups:
    if not 2 <= values.nunique() <= MOST_GROUPS:
        raise BclitError(
            f"{values.name!r} has {values.nunique()} different values. "
            f"Set grouping to a column with 2 to {MOST_GROUPS}."
        )
    text = values.astype(object).map(lambda x: f"{values.name} {x:g}" if np.isreal(x) else x)
    return Groups(text.astype(str), {f"{values.name} not recorded": values.isna()}, by)
