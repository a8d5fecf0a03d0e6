"""A cohort's clinical variables as the numbers that this chapter's models take."""

import pandas as pd
from sklearn.impute import SimpleImputer

from bclit.cohorts import Cohort
from bclit.cohorts.own.baseline import variable_of
from bclit.errors import BclitError

FEWEST_PER_TERM = 5


def as_numbers(clinical: pd.DataFrame) -> pd.DataFrame:
    """The variables that vary, with each category as an indicator against the commonest.

    Categories of under a tenth of the patients, or under five, are pooled. No outcome is used.
    """
    columns = {}
    for name, values in clinical.items():
        if pd.api.types.is_numeric_dtype(values):
            columns[name] = values
            continue
        counts = values.value_counts().iloc[1:]
        common = counts >= max(values.count() / 10, FEWEST_PER_TERM)
        groups = {level: [level] for level in counts.index[common]}
        for label, levels in (groups | {"rare types": counts.index[~common]}).items():
            columns[f"{name} ({label})"] = values.isin(levels).astype(float).where(values.notna())
    numbers = pd.DataFrame(columns).astype(float)
    if not (varies := numbers.nunique() > 1).any():
        raise BclitError("No clinical variable differs between patients. Add covariates.")
    return numbers.loc[:, varies]


def support(numbers: pd.DataFrame) -> pd.Series:
    """How many patients differ from each column's commonest value, and so determine its effect."""
    return numbers.count() - numbers.apply(lambda values: values.value_counts().max())


def filled(table: pd.DataFrame) -> pd.DataFrame:
    """Gaps filled with medians, for fits that describe all patients and are not scored."""
    return table.fillna(table.median())


def imputer() -> SimpleImputer:
    """The pipeline step that fills gaps with medians."""
    return SimpleImputer(strategy="median", keep_empty_features=True)


def column_for(patients: Cohort, standard: str) -> str | None:
    """The clinical column behind a standard variable such as ``grade``, whatever its name."""
    numbers = as_numbers(patients.clinical)
    if standard in patients.standard and patients.standard[standard].nunique() > 1:
        likeness = numbers.assign(_standard=patients.standard[standard]).corr()["_standard"]
        return next(iter(numbers.columns[likeness.iloc[:-1] > 0.999]), None)
    # Some cohorts record size only in classes or without its unit, and nodes only as N0 to N3.
    kinds = {"size_mm": ("size", "t"), "nodes": ("nodes", "n")}.get(standard, (standard,))
    return next((c for c in numbers if variable_of(c) in kinds), None)


def treatment_columns(patients: Cohort) -> list[str]:
    """The columns of ``as_numbers`` that record treatment."""
    given = patients.treatments
    prefixes = tuple(f"{name} (" for name in given)
    return [c for c in as_numbers(patients.clinical) if c in given or c.startswith(prefixes)]


def node_size(min_split: int, patients: Cohort) -> int:
    """``min_split``, lowered in a cohort so small that its trees could not split at all."""
    return max(2, min(min_split, len(patients) // 5))


def listed(names: pd.Index) -> str:
    """Names of variables as they would be written in a sentence."""
    *first, last = list(names) or ["no variable"]
    return f"{', '.join(first)} and {last}" if first else last
