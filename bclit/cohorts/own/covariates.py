"""Clinical columns -> predictors: typed, free of the outcome, and none of them redundant."""

import re

import numpy as np
import pandas as pd

from bclit.cohorts.own.identifiers import ID_NAME
from bclit.cohorts.own.leaks import named_like_outcome, restated
from bclit.cohorts.own.settings import Settings
from bclit.cohorts.own.tables import Table, snake
from bclit.cohorts.own.values import YES_NO, categories, examples, finite, try_numbers
from bclit.errors import BclitError

MOST_LEVELS = 30
MOST_COVARIATES = 300
TREATMENT_NAME = r"therap|treat|chemo|surgery|mastectomy|radiat|tamoxifen|^hormon(al)?$|^arm$"
_PERSONAL_NAME = (
    r"(^|_)(date|dob|name|surname|initials|address|postcode|zip|phone|title|rownames)(_|$)"
    r"|(hospital|record|chart|nhs|study|insurance)_?(no|nr|number)$"
)
_PLACEHOLDERS = (-9999, -999, -99, 999, 9999)
_GRADES = {"1": 1, "2": 2, "3": 3, "i": 1, "ii": 2, "iii": 3}
_GRADES |= {"low": 1, "intermediate": 2, "high": 3}
_USUAL_NAMES = {
    "age": r"(patient_|diagnosis_)?age(_at)?(_(initial_pathologic_)?diagnosis|_dx)?(_y(ea)?rs?)?",
    "size_mm": r"(tumou?r_?|t)?(size|diam|diameter)(_in)?(_mm|_cm)?",
    "grade": r"(tumou?r_|t|(neoplasm_)?histologic(al)?_)?grade",
    "nodes": r"(n_|num_|p|pos_?|positive_)?(lymph_)?nodes?(_examined)?(_positive|_status|_count)?"
    r"|nodal_status",
    "er": r"(er|o?estrogen_receptor)(_status|_positive)?((_by)?_ihc)?",
}


def typed(table: Table, column: str, settings: Settings, notes: list[str]) -> pd.Series:
    """A covariate as numbers (yes and no as 1 and 0) or as categories."""
    text, where = table.text(column).rename(column), table.where(column)
    if snake(column) not in map(snake, settings.categorical):
        if text.dropna().str.casefold().isin(YES_NO).all():
            return text.str.casefold().map(YES_NO).astype(float)
        bounded = text.str.match("[<>≤≥]").fillna(False)
        plain = try_numbers(text.mask(bounded), where, table.decimal)
        if plain.count() > 0.8 * text[~bounded].count() or plain.nunique() > 10:
            return _numeric(table, column, int(bounded.sum()), notes).rename(column)
    values = categories(text)
    if values.nunique() > min(MOST_LEVELS, max(5, text.count() / 2)):
        raise BclitError(
            f"{where} has {values.nunique()} different texts, such as {examples(text.dropna())}: "
            "too many for categories. Group them, or leave the column out."
        )
    return values


def _numeric(table: Table, column: str, bounds: int, notes: list[str]) -> pd.Series:
    values = table.numbers(column, ", or list the column under categorical")
    if bounds:
        notes.append(f"In {column!r}, {bounds} values given as a bound are taken at that bound.")
    if infinite := np.isinf(values).sum():
        notes.append(f"In {column!r}, {infinite} infinite values are taken as missing.")
    values = finite(values)
    odd = values.isin(_PLACEHOLDERS)
    if odd.any() and (
        values[odd].min() < 0 <= values[~odd].min() or values[~odd].abs().max() < 200
    ):
        raise BclitError(
            f"{table.where(column)} has {examples(table.text(column)[odd])}, far from its other "
            "values. If that means 'missing', list it under missing_values."
        )
    return values


def candidates(table: Table, used: list[str]) -> tuple[list[str], dict[str, str]]:
    """The columns whose names allow them as covariates, and why each of the others is not."""
    reasons = {}
    for column in dict.fromkeys(table.cells):
        if column in used:
            continue
        if re.search(f"{ID_NAME}|{_PERSONAL_NAME}", snake(column)):
            reasons[column] = "may identify a patient"
        else:
            reasons[column] = "may be an outcome" if named_like_outcome(column) else ""
    allowed = [column for column, reason in reasons.items() if not reason]
    if len(allowed) > MOST_COVARIATES:
        reasons |= dict.fromkeys(allowed, "is one of too many to choose from; list those to use")
        allowed = []
    return allowed, {column: reason for column, reason in reasons.items() if reason}


def read_covariates(
    table: Table, columns: list[str], outcomes: pd.DataFrame, settings: Settings, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The predictors, and why any column was left out.

    A column that the user named must be usable; one that we picked is left out if it is not.
    """
    named = [table.find(column) for column in (*settings.treatment, *(settings.covariates or ()))]
    kept, left_out = {}, {}
    for column in columns:
        try:
            values = typed(table, column, settings, notes)
        except BclitError:
            if column in named:
                raise
            left_out[column] = "has values that need a decision; list it to see which"
            continue
        part = restated(values, outcomes)
        if part and column in named:
            raise BclitError(
                f"{table.where(column)} restates the outcome's {part}, so a model would only "
                "read the answer from it. Remove it from the covariates."
            )
        if part:
            left_out[column] = "restates the outcome"
        elif values.nunique() < 2:
            left_out[column] = "does not vary"
        else:
            kept[column] = values
            if named_like_outcome(column):
                notes.append(f"{column!r} is used as asked, though it is named like an outcome.")
    clinical = pd.DataFrame(kept, table.cells.index)
    treatments = named[: len(settings.treatment)]
    redundant = [column for column in _redundant(clinical, treatments) if column not in treatments]
    left_out |= dict.fromkeys(redundant, "follows from other covariates")
    return clinical.drop(columns=redundant), left_out


def _redundant(clinical: pd.DataFrame, first: list[str]) -> list[str]:
    """The columns that are linear in earlier ones, with gaps filled by the mean."""
    if clinical.columns.empty:
        return []
    coded = {
        column: pd.get_dummies(clinical[[column]], drop_first=True)
        .astype(float)
        .mask(clinical[column].isna(), axis=0)
        for column in sorted(clinical, key=lambda name: name not in first)
    }
    design = pd.concat(coded, axis=1)
    # With more columns than this, the later ones would be dependent merely for lack of patients.
    tested = ((design - design.mean()) / design.std()).fillna(0).iloc[:, : len(design) // 2]
    new_part = np.abs(np.diag(np.linalg.qr(tested.to_numpy(), mode="r")))
    dependent = pd.Series(new_part < 1e-6, tested.columns).reindex(design.columns, fill_value=False)
    return [column for column in coded if dependent[column].all()]


def standardised(clinical: pd.DataFrame) -> pd.DataFrame:
    """The standard variables, from columns with a usual name and values that fit it."""
    found = dict.fromkeys([*_USUAL_NAMES, "node_positive"], pd.Series(np.nan, clinical.index))
    for key, pattern in _USUAL_NAMES.items():
        for column in reversed([name for name in clinical if re.fullmatch(pattern, snake(name))]):
            found |= _standard(key, snake(column), clinical[column])
    return pd.DataFrame(found)


def _standard(key: str, name: str, values: pd.Series) -> dict[str, pd.Series]:
    if key == "grade":
        codes = values.astype(str).str.lower().str.replace(r"^g(rade)? ?|\.0$", "", regex=True)
        grades = codes.map(_GRADES)
        return {key: grades} if grades.count() > 0.8 * values.count() else {}
    if values.dtype != float or values.min() < 0:
        return {}
    binary = values.dropna().isin([0, 1]).all()
    if key == "nodes":
        counted = {} if binary or "status" in name else {key: values}
        if binary or values.min() == 0:
            counted["node_positive"] = values.clip(upper=1)
        return counted
    if key == "size_mm" and name.endswith("_cm"):
        return {key: values * 10}
    # Small sizes without a unit could be centimetres or T categories.
    fits = {"age": 15 < values.median() < 100, "size_mm": values.median() >= 8, "er": binary}
    return {key: values} if fits[key] or name.endswith("_mm") else {}
