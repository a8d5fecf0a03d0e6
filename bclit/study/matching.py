"""Whether a second cohort measures the same things as the first, in the same way."""

import re
from collections.abc import Collection, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from bclit.cohorts import Cohort
from bclit.cohorts.own.baseline import is_grouped, variable_of
from bclit.cohorts.own.headings import usual_name
from bclit.cohorts.own.values import examples, heading_key, is_reversed, snake
from bclit.errors import BclitError

UNNAMED_ENDPOINT = "event"
# Case mix seldom moves a variable's usual size this many times; a change of unit does.
UNIT_RATIO = 5
MOST_CODES = 5
# The known variables that mean one thing under any usual heading, as stage and surgery do not.
_PLAIN = ("age", "size", "grade", "nodes", "er", "pr", "her2", "chemotherapy", "hormone_therapy")


def variable(cohort: Cohort, name: str) -> pd.Series | None:
    """A cohort's column by its name, but for case, spaces and punctuation. Signs must agree."""
    for table in (cohort.clinical, cohort.standard, cohort.annotations):
        for column in [name] if name in table else table:
            if heading_key(column) == heading_key(name):
                return table[column]
    return None


def counterpart(cohort: Cohort, name: str) -> pd.Series | None:
    """The column of that name, or else the one covariate that is the same known variable."""
    if (named := variable(cohort, name)) is not None or variable_of(name) not in _PLAIN:
        return named
    same = [c for c in cohort.clinical if _meaning(c) == _meaning(name)]
    return cohort.clinical[same[0]] if len(same) == 1 else None


def _meaning(heading: str) -> tuple:
    """The known variable under a heading, with any sign, grouping, unit or drug that narrows it."""
    words = re.findall("[cm]m$|tamoxifen|aromatase|[a-z]+ozole|exemestane", snake(heading))
    return variable_of(heading), is_reversed(heading), is_grouped(heading), words


def same_endpoint(development: Cohort, validation: Cohort) -> Cohort:
    """``validation`` followed to the endpoint of ``development``. Both must give it one name."""
    ours = usual_name(development.endpoint)
    theirs = {usual_name(name): name for name in (*validation.endpoints, validation.endpoint)}
    if ours in theirs and ours != UNNAMED_ENDPOINT:
        return validation.with_endpoint(theirs[ours])
    if unnamed := [c.name for c in (development, validation) if c.endpoint == UNNAMED_ENDPOINT]:
        raise BclitError(
            f"Nothing says what the event is in {' or in '.join(unnamed)}, so the two cohorts' "
            "outcomes cannot be compared. Name it in the cohort file, as in `endpoint: death`."
        )
    remedy = "If they are the same thing, give it one `endpoint` name in both cohort files."
    if shared := [name for name in development.endpoints if usual_name(name) in theirs]:
        remedy = f"Both have {shared[0]}: add -p endpoint '{shared[0]}'."
    raise BclitError(
        f"The endpoints differ: {development.name} is followed to {development.endpoint}, and "
        f"{validation.name} to {validation.endpoint}. {remedy}"
    )


def matched(
    table: pd.DataFrame, development: str, validation: Cohort, comparable: Collection[str] = ()
) -> pd.DataFrame:
    """The variables of ``table`` in the validation cohort, with the same names and categories.

    A variable that looks to be in other units or codes is refused, unless it is among the
    ``comparable``. There, a category that development never saw counts as missing.
    """
    found = {c: x for c in table if (x := counterpart(validation, c)) is not None and x.count()}
    taken = [x.name for x in found.values()]  # One column cannot stand for two.
    found = {c: x for c, x in found.items() if c == x.name or taken.count(x.name) == 1}
    if absent := [name for name in table if name not in found]:
        remedy = f" To do without, add -p predictors '{','.join(found)}'." if found else ""
        raise BclitError(
            f"{validation.name} has no {' and no '.join(absent)}, which the model takes from "
            f"{development}. Variables are matched by name, and {validation.name} has "
            f"{examples(validation.clinical, 15)}. Give a column the same heading in both.{remedy}"
        )
    trusted, columns = set(map(heading_key, comparable)), {}
    for name, theirs in found.items():
        ours = table[name]
        if (ours.dtype.kind in "iuf") != (theirs.dtype.kind in "iuf"):
            raise BclitError(
                f"{name} is coded differently: {examples(ours.dropna())} in {development}, and "
                f"{examples(theirs.dropna())} in {validation.name}. Code it alike in both."
            )
        if ours.dtype.kind in "iuf":
            columns[name], clash = theirs, _other_scale(ours.dropna(), theirs.dropna())
        else:
            columns[name], clash = _same_categories(ours, theirs)
        if clash and heading_key(name) not in trusted:
            raise BclitError(
                f"{name} does not match: {clash[0]} in {development}, but {clash[1]} in "
                f"{validation.name}. Give it the same units and codes in both. If these are the "
                f"same and only the patients differ, add -p comparable '{name}'."
            )
    return pd.DataFrame(columns, validation.clinical.index)


def _same_categories(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, tuple[str, ...]]:
    spelling = {str(level).casefold(): level for level in ours.dropna().unique()}
    same = theirs.astype(object).map(lambda level: spelling.get(str(level).casefold()))
    strange = theirs[theirs.notna() & same.isna()]
    clash = f"it has the categories {examples(ours.dropna())}", f"also {examples(strange)}"
    return same.astype(ours.astype("category").dtype), clash if len(strange) else ()


def _other_scale(ours: pd.Series, theirs: pd.Series) -> tuple[str, ...]:
    """A phrase for each of two columns that seem to be in different units or codes."""
    is_count = variable_of(str(ours.name)) == "nodes" and ours.max() > 3
    if ours.nunique() <= MOST_CODES and (ours % 1 == 0).all() and not is_count:
        unseen = ~theirs.isin(ours)
        codes, others = (examples(each.map("{:g}".format)) for each in (ours, theirs[unseen]))
        differ = unseen.mean() > (0 if ours.nunique() == 2 else 0.05)
        return (f"its codes are {codes}", f"also {others}") if differ else ()
    here, there = (each.quantile([0.05, 0.95]).to_numpy() for each in (ours, theirs))
    sizes = [each[each != 0].abs().quantile(0.75) for each in (ours, theirs)]
    other_unit = max(sizes) >= UNIT_RATIO * min(sizes) and not np.isnan(sizes).any()
    differ = other_unit or set(theirs) == {0, 1} or here[0] > there[1] or there[0] > here[1]
    ranges = [f"from {low:.3g} to {high:.3g}" for low, high in (here, there)]
    return (f"most values run {ranges[0]}", ranges[1]) if differ else ()


def rescaled(development: pd.DataFrame, validation: pd.DataFrame) -> pd.DataFrame:
    """``validation`` with each column moved to its mean and spread in ``development``.

    Two platforms measure a gene on different scales. No outcome is used.
    """
    validation = validation.set_axis(development.columns, axis=1)
    spread = validation.std().where(lambda std: std > 0)
    return (validation - validation.mean()) / spread * development.std() + development.mean()


def shared_features(cohorts: Sequence[Cohort], block: str) -> list[pd.DataFrame]:
    """The features of a block that every cohort has, by name or else by gene symbol."""
    for cohort in cohorts:
        cohort.require(blocks=(block,))
    options = [[cohort.blocks[block] for cohort in cohorts]]
    if len(cohorts) > 1 and block == "expression" and all(cohort.symbols for cohort in cohorts):
        options.append([cohort.by_symbol() for cohort in cohorts])
    names = [reduce(pd.Index.intersection, (t.columns for t in tables)) for tables in options]
    best = int(np.argmax([len(shared) for shared in names]))
    if names[best].empty:
        both = " and ".join(cohort.name for cohort in cohorts)
        raise BclitError(f"{both} have no feature of {block} in common.")
    return [table[names[best]] for table in options[best]]
