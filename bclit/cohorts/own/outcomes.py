"""Columns of times, dates and events -> follow-up in years."""

import re
from dataclasses import replace

import pandas as pd

from bclit.cohorts.assemble import death_without, follow_up
from bclit.cohorts.cohort import PER_YEAR
from bclit.cohorts.own.headings import (
    DEATHS,
    ENDPOINTS,
    ILLNESS,
    counts_every_death,
    endpoint_of,
    unit_in_name,
    usual_name,
)
from bclit.cohorts.own.leaks import FEWEST
from bclit.cohorts.own.settings import Endpoint
from bclit.cohorts.own.statuses import COMPETING, EVENT, FATAL, kind_of, kinds_in, read_statuses
from bclit.cohorts.own.tables import Table
from bclit.cohorts.own.values import bare, dates, examples, measurements, numbers, quoted
from bclit.errors import BclitError

# The longest follow-up of a believable study lies between these, in years.
SHORTEST, LONGEST = 2, 50
# What a time in a list may date, in the order in which one is taken for the event's own.
_ILLNESS, _DEATH, _UNKNOWN, _CONTACT = range(4)


def read_follow_up(
    table: Table, settings: Endpoint, endpoint: str, notes: list[str]
) -> tuple[pd.DataFrame, pd.Series]:
    """``time`` and ``event``, either of which may be missing; and the times of competing events."""
    firsts, rest = _event_columns(settings, endpoint)
    columns = [*firsts, *rest]
    times, where = _times(table, settings, columns), table.where(columns[0])
    # Without a list, the one column dates events and last contacts alike.
    onset, followed = times[firsts or rest].min(axis=1), times[rest].max(axis=1)
    dated = times[firsts].notna().any(axis=1)
    event, competed = dated.astype("boolean"), pd.Series(False, dated.index)
    if settings.event:
        _check_pair(table, settings, columns[0])
        own = replace(settings, competing_values=()) if settings.competing else settings
        statuses = read_statuses(table, own, endpoint, notes)
        event, competed = statuses == EVENT, (statuses == COMPETING).fillna(False)
    if settings.competing:
        other = Endpoint(event=settings.competing, event_values=settings.competing_values)
        try:
            competed |= (read_statuses(table, other, "death", []) == EVENT).fillna(False)
        except BclitError as error:
            raise BclitError(str(error).replace("event_values", "competing_values")) from None
    spared = ~event.fillna(True)
    if settings.event and usual_name(endpoint) == "cancer death":
        competed |= dated & spared  # A time of death does not give its cause.
        # A blank cause means "alive" only for a patient who was followed at all.
        unseen = table.text(settings.event).isna() & times.isna().all(axis=1)
        event = event.mask(unseen & (spared & ~competed & ~unseen).any())
    else:
        _check_fillers(table, settings, times[firsts or rest], spared, bool(firsts))
        if (dated & ~event.fillna(False)).any():
            notes.append(f"Whoever has a value in {examples(firsts)} counts as an event.")
        event = event.mask(dated, True)
    # The last contact says nothing of when an event happened.
    time = onset.where(event.fillna(False) | dated, followed)
    if settings.time:
        _check_length(where, settings, columns[0], time.max())
    remedy = "Give a time for both groups, as in time: [days_to_death, days_to_last_follow_up]"
    check_exclusions(event, time >= 0, settings, f"{where} gives no usable time", remedy)
    blank, censored = (event.isna() & time.notna()).sum(), (~event).sum()
    if blank > max(censored, FEWEST, len(time) / 10) and not settings.blank_event:
        raise BclitError(
            f"{table.where(settings.event)} is blank for {blank} patients with a time, and says "
            f"'no event' for only {censored}. If a blank means no event, add the line "
            "blank_event: censored. If it means unknown, add blank_event: excluded"
        )
    # A column that nearly everyone has is follow-up, whatever its heading.
    deaths = [c for c in rest if firsts and _dated(c) == _DEATH and times[c].isna().mean() > 0.05]
    competing = times[deaths].min(axis=1).fillna(time.where(competed))
    fatal = all(kind_of(value, settings.event) in FATAL for value in settings.competing_values)
    name = death_without(endpoint) if fatal or usual_name(endpoint) == DEATHS[1] else COMPETING
    competing = competing.where(~event.fillna(True) & (competing >= 0))
    return follow_up(time, event), competing.rename(name)


def _dated(column: str) -> int:
    """What a column of times dates, by its heading."""
    name, words = endpoint_of(column), bare(column)
    if name in ENDPOINTS.keys() - DEATHS:
        return _ILLNESS
    if name == "last contact" or re.search("last|follow|contact|seen|visit|cens|alive|lost", words):
        return _CONTACT
    if re.search("death|died|dead|decease|^dod$", words):
        return _DEATH
    return _ILLNESS if re.search(ILLNESS, words) else _UNKNOWN


def _event_columns(settings: Endpoint, endpoint: str) -> tuple[list[str], list[str]]:
    """The columns in which a value dates an event, and those to which the others are followed."""
    if bool(settings.time) == bool(settings.start and settings.end):
        raise BclitError("Give follow-up as either time (a duration), or start and end (dates).")
    own, *rest = columns = sorted(dict.fromkeys(settings.time or settings.end), key=_dated)
    if settings.first_of or (settings.event and not rest):
        return list(dict.fromkeys(settings.first_of)), columns
    if not rest:
        raise BclitError("Name the column that says who had the event, as in event: os_status.")
    events = {_ILLNESS, _DEATH}
    if _dated(own) == _ILLNESS and not (
        counts_every_death(endpoint) or re.search("^event$|fs$|free", usual_name(endpoint))
    ):
        events.remove(_DEATH)
    if len(rest) > 1 and usual_name(endpoint) not in DEATHS:
        events.add(_UNKNOWN)
    if doubtful := [column for column in rest if _dated(column) in events]:
        raise BclitError(
            f"Follow-up is given by several columns, and it is not clear which of "
            f"{examples([own, *doubtful], 9)} date an event. List those that do under first_of. If "
            f"all of them do, add the line first_of: [{', '.join(map(quoted, [own, *doubtful]))}]"
        )
    return [own], rest


def _times(table: Table, settings: Endpoint, columns: list[str]) -> pd.DataFrame:
    """Each column in years."""
    if settings.time:
        return pd.DataFrame({column: _years(table, settings, column) for column in columns})
    texts = [table.text(column) for column in (settings.start, *columns)]
    where = f"In {table.name}, each of {examples([settings.start, *columns])}"
    start, *ends = dates(texts, where, settings.date_format)
    days = {column: (end - start).dt.days for column, end in zip(columns, ends, strict=True)}
    return pd.DataFrame(days, dtype=float) / PER_YEAR["days"]


def _check_pair(table: Table, settings: Endpoint, column: str) -> None:
    """Refuse a time to relapse whose event only says who died."""
    kinds = set(kinds_in(table, settings.event).values())
    of_death = kinds & FATAL and not kinds & {"event", ""}
    is_vital = of_death or (endpoint_of(settings.event) in DEATHS and "event" not in kinds)
    if is_vital and not settings.first_of and endpoint_of(column) in ENDPOINTS.keys() - DEATHS:
        raise BclitError(
            f"{table.where(column)} is a time to {endpoint_of(column)}, but {settings.event!r} "
            "says who died. Name the event that belongs to that time, or the time of death."
        )


def _check_fillers(
    table: Table, settings: Endpoint, times: pd.DataFrame, spared: pd.Series, listed: bool
) -> None:
    """Refuse a time of the event for those without one, or a time of zero for most of them."""
    for column, time in times.items():
        if not settings.event:
            spared = (time <= 0) | (bool(settings.first_of) and time.notna().mean() > 0.95)
        filler = spared & (time.notna() if listed else time == 0)
        if filler.sum() > max(3, len(time) / 100 if listed else spared.sum() / 2):
            values = table.text(str(column))[filler]
            raise BclitError(
                f"{table.where(str(column))} has {examples(values)} for {len(values)} patients who "
                "seem not to have had the event. If that only fills a gap, add the line "
                f"missing_values: {{{quoted(str(column))}: [{quoted(values.mode()[0])}]}}. If it "
                "is everyone's follow-up, name that one column alone, with its event."
            )


def check_exclusions(
    event: pd.Series, kept: pd.Series, settings: Endpoint, cause: str, remedy: str
) -> None:
    """Refuse to lose far more of those with an event than of those without, or the reverse."""
    lost = (~kept).groupby(event).agg(["sum", "size", "mean"])
    if len(lost) < 2 or settings.uneven_exclusions == "true":
        return
    (low, high), overall = sorted(lost["mean"]), lost["sum"].sum() / lost["size"].sum()
    chance = (overall * (1 - overall) * (1 / lost["size"]).sum()) ** 0.5
    by_odds = high * (1 - low) > 3 * low * (1 - high)
    if by_odds and high - low > max(0.1, 3 * chance) and lost["sum"].max() >= FEWEST:
        without, having = (f"{n:.0f} of {size:.0f}" for n, size, _ in lost.to_numpy())
        raise BclitError(
            f"{cause} for {without} patients without the event and {having} with it, so the rest "
            f"are a biased sample. {remedy}. To go on regardless, add uneven_exclusions: true"
        )


def _years(table: Table, settings: Endpoint, column: str) -> pd.Series:
    named, where = unit_in_name(column), table.where(column)
    unit = named or settings.time_unit or next(filter(None, map(unit_in_name, settings.time)), "")
    if not unit:
        raise BclitError(f"{where} needs its unit: add time_unit: days (or months, or years).")
    if settings.time_unit not in ("", unit):
        raise BclitError(
            f"{where} says {unit}, but time_unit says {settings.time_unit}. Correct one."
        )
    values = numbers(table.text(column), where, table.decimal)
    # Negative times are excluded and counted, whatever they mean.
    return measurements(values.clip(lower=-1), where) / PER_YEAR[unit]


def _check_length(where: str, settings: Endpoint, column: str, years: float) -> None:
    short = years < SHORTEST and not unit_in_name(column) and settings.short_follow_up != "true"
    if years > LONGEST or short:
        remedy = "add short_follow_up: true" if short else "correct that value"
        raise BclitError(
            f"{where} reaches {years:.3g} years of follow-up. "
            f"Check time_unit or, if it is right, {remedy}."
        )
