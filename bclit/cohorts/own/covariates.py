"""Clinical columns -> predictors: typed, free of the outcome, and none of them redundant."""

import contextlib

import numpy as np
import pandas as pd

from bclit.cohorts.own import baseline
from bclit.cohorts.own.baseline import (
    TREATMENTS,
    is_grouped,
    is_vague,
    named_like_risk,
    variable_of,
)
from bclit.cohorts.own.leaks import named_like_outcome, restated
from bclit.cohorts.own.settings import Settings
from bclit.cohorts.own.tables import Table
from bclit.cohorts.own.values import (
    YES_NO,
    CodesError,
    categories,
    examples,
    measurements,
    numbers,
    snake,
    try_numbers,
)
from bclit.errors import BclitError

MOST_LEVELS = 30
HAS_CODES = "may hold codes such as 999 for unknown (list it as a covariate to see them)"


def typed(
    table: Table, column: str, settings: Settings, notes: list[str], guessed: bool = False
) -> pd.Series:
    """A covariate as numbers (yes and no as 1 and 0) or as categories.

    One that is ``guessed`` from its heading must also have values that fit the heading.
    """
    text, where, variable = table.text(column), table.where(column), variable_of(column)
    if snake(column) not in map(snake, settings.categorical):
        written, text = text, baseline.in_usual_coding(text, column)
        if not text.equals(written):
            lost = "; unclear values become missing" if text.count() < written.count() else ""
            notes.append(f"{column!r} is recoded in the usual way (G2 as 2, positive as 1){lost}.")
        if text.dropna().str.casefold().isin(YES_NO).all():
            return text.str.casefold().map(YES_NO).astype(float)
        bounded = text.str.match("[<>≤≥]").fillna(False)
        plain = try_numbers(text.mask(bounded), where, table.decimal)
        if plain.count() > 0.8 * text[~bounded].count() or plain.nunique() > 10:
            values = numbers(text, where, table.decimal, ", or list the column under categorical")
            if bounded.any() or np.isinf(values).any():
                notes.append(f"In {column!r}, a bound such as <5 is read as 5, and Inf as missing.")
            if variable == "age" and values.median() > 5000:
                notes.append(f"{column!r} is in days, and is converted to years.")
                return values / 365.25
            if guessed and not baseline.is_plausible(values, variable):
                raise BclitError(f"{where} holds codes, and not the variable itself.")
            return measurements(values, where, *baseline.CODES.get(variable, ()))
    values = categories(text)
    if values.nunique() > min(MOST_LEVELS, max(5, text.count() / 2)):
        raise BclitError(
            f"{where} has {values.nunique()} different texts, such as {examples(text.dropna())}: "
            "too many for categories. Group them, or leave the column out."
        )
    return values


def read_covariates(
    table: Table, settings: Settings, reserved: set[str], outcomes: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, list[str], dict[str, str]]:
    """The predictors, those of them that are treatments, and why any other was left out.

    A column that the user named must be usable. Without a list, each known baseline variable is
    taken from the fullest of its columns that is usable and not ``reserved``.
    """
    treatments = [table.find(column) for column in settings.treatment]
    named = [*map(table.find, settings.covariates or ()), *treatments]
    for column in settings.categorical:
        table.find(column)
    if clash := reserved.intersection(named):
        raise BclitError(
            f"{table.where(min(clash))} is the outcome or the identifier, and so cannot be a "
            "covariate. Remove it from the covariates."
        )
    columns = dict.fromkeys(table.cells if settings.covariates is None else [])
    picked = [c for c in columns if c not in reserved and c not in named and variable_of(c)]
    picked = [column for column in picked if not _only_at_follow_up(table, column)]
    kept, left_out, found = {}, {}, set()
    best = sorted(picked, key=lambda c: (is_grouped(c), is_vague(c), -table.rows(c).count()))
    for column in dict.fromkeys([*named, *best]):
        # "Tumour stage" heads both the T category and the overall stage.
        is_t = table.rows(column).str.match(r"[cp]?T\d").any()
        variable, remarks = "t" if is_t else variable_of(column), list[str]()
        try:
            values = typed(table, column, settings, remarks, guessed=column not in named)
        except BclitError as error:
            if column in named:
                raise
            unclear = "has values that do not fit its heading"
            left_out[column] = HAS_CODES if isinstance(error, CodesError) else unclear
            continue
        if (part := restated(values, outcomes)) and column in named:
            raise BclitError(
                f"{table.where(column)} restates the outcome's {part}, so a model would copy the "
                "answer and not predict it. Remove it from the covariates."
            )
        if part or values.nunique() < 2:
            left_out[column] = "restates the outcome" if part else "does not vary"
        elif column not in named and variable in found:
            left_out[column] = "records the same variable as another"
        else:
            kept[column] = values
            found.add(variable)
            notes += remarks
            if column in named and named_like_outcome(column):
                notes.append(f"{column!r} is used as asked, though it is named like an outcome.")
    clinical = pd.DataFrame(kept, outcomes.index).filter(dict.fromkeys([*picked, *named]))
    treatments = treatments or [c for c in picked if variable_of(c) in TREATMENTS]
    treatments = [column for column in treatments if column in kept]
    redundant = [column for column in _redundant(clinical, treatments) if column not in treatments]
    left_out |= dict.fromkeys(redundant, "follows from other covariates and so adds nothing")
    for reason in dict.fromkeys(left_out.values()):
        listed = examples((column for column in left_out if left_out[column] == reason), 30)
        notes.append(f"Not a covariate, as it {reason}: {listed}.")
    if settings.covariates is None:
        notes.append("Only known baseline variables are covariates; `covariates` can list others.")
    return clinical.drop(columns=redundant), treatments, left_out


def _only_at_follow_up(table: Table, column: str) -> bool:
    """Whether REDCap has the column only on forms, or at events, that are named like outcomes."""
    forms = table.cells.filter(regex="(?i)^(redcap_)?(repeat.instrument|event.name)$")
    filled = table.rows(column).notna().to_numpy()
    names = (table.rows(form)[filled].fillna("").unique() for form in forms)
    return any(all(map(named_like_outcome, used)) for used in names)


def read_annotations(
    table: Table, settings: Settings, measured: set[str], used: set[str], outcomes: pd.DataFrame
) -> pd.DataFrame:
    """The columns that ``keep`` and ``where`` name, which must not tell the outcome.

    Predicted risks, and known variables that are not ``used``, are kept too if they can be read:
    a published model needs a woman's treatment whether or not it is a covariate.
    """
    names = map(table.find, filter(table.has, [*settings.keep, *dict(settings.where)]))
    facts = {name: typed(table, name, settings, []) for name in names}
    if told := [name for name in facts if name in measured or restated(facts[name], outcomes)]:
        raise BclitError(f"{table.where(told[0])} tells the outcome: remove it from where or keep.")
    for name in table.cells.columns[:1000].difference([*used, *facts], sort=False):
        if (variable_of(name) or named_like_risk(name)) and not _only_at_follow_up(table, name):
            with contextlib.suppress(BclitError):
                if not restated(values := typed(table, name, settings, [], True), outcomes):
                    facts[name] = values
    return pd.DataFrame(facts)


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
