"""A patient who does not exist, from the values that a reader typed."""

from typing import Any

import pandas as pd

from bclit.errors import BclitError, suggest

from .inclusion import Sources
from .variables import FIVE_GENES

USUAL = {"age": 55, "size_mm": 35, "grade": 3, "nodes": 2, "er": 1}
USUAL |= dict.fromkeys(FIVE_GENES, 0) | {"AURKA": 1}
LABELS = {"size_mm": "size (mm)", "nodes": "positive nodes", "er": "ER-positive"}
RANGES = {"age": (18, 100), "size_mm": (1, 200), "grade": (1, 3), "nodes": (0, 60), "er": (0, 1)}
RANGES |= dict.fromkeys(FIVE_GENES, (-3, 3))


def her_values(given: dict[str, Any]) -> tuple[dict[str, float], list[str]]:
    """The usual values with those given in their place, and the given names that are not ours."""
    names = {name.casefold(): name for name in USUAL}
    values: dict[str, float] = dict(USUAL)
    for key, value in given.items():
        if name := names.get(str(key).casefold()):
            low, high = RANGES[name]
            values[name] = float(pd.to_numeric(str(value), errors="coerce"))
            if not low <= values[name] <= high:
                raise BclitError(f"The patient's {name} is {value!r}; give {low} to {high}.")
    return values, [str(key) for key in given if str(key).casefold() not in names]


def invent(
    X: pd.DataFrame, given: dict[str, Any], sources: Sources
) -> tuple[pd.DataFrame, dict[str, list[str]], list[str]]:
    """Her row of ``X``, a label for each of her facts, and what was given but is not used."""
    values, unused = her_values(given)
    others = {column.casefold() for each in sources.cohorts.values() for column in each.clinical}
    for key in unused:
        if key.casefold() not in others:
            raise BclitError(f"A patient has no attribute {key!r}. {suggest(key, USUAL)}")
    # A cohort that is not named gets the average level of risk, as a new one does.
    her = pd.DataFrame([values]).assign(cohort=pd.Categorical([None], dtype=X.cohort.dtype))
    facts = {f"{LABELS.get(name, name)} = {value:g}": [name] for name, value in values.items()}
    return her, facts, unused
