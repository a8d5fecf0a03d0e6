"""Conditions on what is known at the start -> the patients who meet them."""

import operator
import re
from dataclasses import replace

import pandas as pd

from bclit.cohorts.cohort import Cohort
from bclit.cohorts.own.leaks import named_like_outcome
from bclit.cohorts.own.settings import ByColumn
from bclit.cohorts.own.values import YES_NO, examples, heading_key, snake
from bclit.errors import BclitError, suggest

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "=", "": "="}
# A built-in cohort's other annotations, such as a signature's class, were made from outcomes.
_KNOWN_AT_START = ("year_of_diagnosis", "subtype", "npi", "cluster", "batch", "site")


def subgroup(cohort: Cohort, conditions: ByColumn) -> Cohort:
    """The patients who meet every condition, with the others counted in ``excluded``.

    A covariate that no longer varies moves from ``clinical`` to ``annotations``.
    """
    if not conditions:
        return cohort
    everyone, phrases = len(cohort), []
    for column, wanted in conditions:
        values = _variable(cohort, column)
        if not (wanted and all(wanted)):
            raise BclitError(f"`where` gives no value for {column!r}.")
        meets, phrase = _meets(values, wanted)
        others = cohort.without_outcome
        if others is not None:
            others = others.take(_meets(_variable(others, column), wanted, check=False)[0])
        known = cohort.take(values.notna(), f"no record of {values.name}")
        cohort = replace(known.take(meets[values.notna()], f"not {phrase}"), without_outcome=others)
        phrases.append(phrase)
    who = " and ".join(phrases)
    cohort = usable(cohort, f"{cohort.name} where {who}", "Widen the subgroup")
    note = f"Of {everyone:,} patients, only those with {who} are kept."
    title = f"{cohort.title}, those with {who}"
    return _tidied(replace(cohort, title=title, notes=(note, *cohort.notes)))


def _variable(cohort: Cohort, column: str) -> pd.Series:
    facts = cohort.annotations.filter(_KNOWN_AT_START) if cohort.source else cohort.annotations
    tables = (cohort.standard, facts, cohort.clinical)
    variables = {heading_key(name): table[name] for table in tables for name in table}
    outcomes = [*cohort.outcomes, *cohort.endpoints, cohort.endpoint]
    if named_like_outcome(column) or snake(column) in map(snake, outcomes):
        raise BclitError(
            f"`where` cannot use {column!r}, which is known only after follow-up: choosing "
            "patients by what happened to them biases every result. Use what is known at the start."
        )
    if heading_key(column) not in variables:
        nearest = suggest(column, [str(values.name) for values in variables.values()])
        raise BclitError(f"`where` names {column!r}, which {cohort.name} lacks. {nearest}")
    return variables[heading_key(column)]


def _meets(values: pd.Series, wanted: tuple[str, ...], check: bool = True) -> tuple[pd.Series, str]:
    """Who has any of the plain values and passes all of the comparisons, and that in words."""
    is_number = pd.api.types.is_numeric_dtype(values)
    held = values.astype(float) if is_number else values.astype("string").str.casefold()
    meets, plain, phrases = values.notna(), {}, []
    for text in (part for item in wanted for part in re.split(r"(?:,| and )\s*(?=[<>≤≥])", item)):
        sign, typed = re.findall(r"(?s)^\s*([<>!=]=|[<>=≤≥≠]|)\s*(.*?)\s*$", text)[0]
        if not is_number and held.eq(text.casefold()).any():  # A class may be called "<=20".
            sign, typed = "", text
        sign = _SPELLINGS.get(sign, sign)
        value = _number(values, typed) if is_number else typed.casefold()
        if check and not is_number and (sign in _ORDERS or not held.eq(value).any()):
            raise BclitError(
                f"`where` asks for {values.name} {text!r}, but it holds the classes "
                f"{examples(values.dropna(), 10)}. List those to keep."
            )
        if sign == "=":
            plain[typed] = value
        else:
            meets &= _ORDERS.get(sign, operator.ne)(held, value).fillna(False).astype(bool)
            phrases.append(f"{values.name} {sign} {typed}")
    if plain:
        meets &= held.isin(list(plain.values()))
        phrases.insert(0, f"{values.name} = {' or '.join(plain)}")
    return meets, " and ".join(phrases)


def _number(values: pd.Series, typed: str) -> float:
    if typed.casefold() in YES_NO and values.dropna().isin([0, 1]).all():
        return YES_NO[typed.casefold()]
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", typed):
        raise BclitError(
            f"`where` gives {typed!r} for {values.name}, which holds numbers. Write a number, a "
            'list, a comparison such as "< 50", or a range such as [">= 40", "< 50"].'
        )
    return float(typed)


def require_patients(count: int, excluded: dict[str, int], source: str) -> None:
    """Refuse a cohort of under two patients, and say where the others went."""
    if count < 2:
        reasons = "; ".join(f"{reason}: {n}" for reason, n in excluded.items() if n) or "nobody"
        raise BclitError(f"Too few patients are left of {source}: {count}. Excluded: {reasons}.")


def usable(cohort: Cohort, source: str, remedy: str) -> Cohort:
    """The cohort without its empty classes. It must leave something to predict."""
    require_patients(len(cohort), cohort.excluded, source)
    if "label" in cohort.outcomes and cohort.outcomes["label"].nunique() < 2:
        raise BclitError(f"Every patient in {source} has the same label; two classes are needed.")
    if cohort.has_follow_up and not cohort.outcomes["event"].any():
        raise BclitError(
            f"There are no events among the {len(cohort)} patients of {source}, so there is "
            f"nothing to predict. {remedy}."
        )
    return replace(cohort, outcomes=_used_classes(cohort.outcomes))


def _used_classes(table: pd.DataFrame) -> pd.DataFrame:
    classes = table.select_dtypes("category")
    return table.assign(**{c: classes[c].cat.remove_unused_categories() for c in classes})


def _tidied(cohort: Cohort) -> Cohort:
    """Without the classes and covariates that the subgroup has made empty or constant."""
    constant = [column for column in cohort.clinical if cohort.clinical[column].nunique() < 2]
    others = cohort.without_outcome
    notes = [f"Not covariates, as they do not vary in this subgroup: {examples(constant, 30)}."]
    return replace(
        cohort,
        clinical=_used_classes(cohort.clinical.drop(columns=constant)),
        annotations=cohort.annotations.assign(**cohort.clinical[constant]),
        treatments=tuple(name for name in cohort.treatments if name not in constant),
        without_outcome=others and replace(others, clinical=others.clinical.drop(columns=constant)),
        notes=(*cohort.notes, *(notes if constant else [])),
    )
