"""A table's headings -> its endpoints, each a time with the event that belongs to it."""

import contextlib
import functools
import itertools
import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from bclit.cohorts.own.headings import (
    DEATHS,
    ENDPOINTS,
    ILLNESS,
    PADDING,
    endpoint_of,
    unit_in_name,
)
from bclit.cohorts.own.leaks import named_like_outcome
from bclit.cohorts.own.outcomes import read_follow_up
from bclit.cohorts.own.settings import Endpoint
from bclit.cohorts.own.statuses import FATAL, MOST_STATUSES, kinds_in
from bclit.cohorts.own.tables import Table
from bclit.cohorts.own.values import bare, recogniser, snake, try_numbers
from bclit.errors import BclitError

ORDER = tuple(dict.fromkeys(["death", "event", *ENDPOINTS]))
_ANY_DEATH = (
    r"(?!.*(age|cancer|cause|disease|breast|bc|tumo|spec|rel|rec|prog|met))\w* ?(death|died)"
)
_DATE = r"\d{1,4}[-./ ]\w+[-./ ]\d{2,4}.*|[A-Za-z]+ \d\d?,? \d{4}|\d\d?[A-Za-z]{3}\d\d.*"
_STARTS = {"0": "diagnos(?:is|ed)|dx|diag", "1": "randomi[sz]\\w+|entry|enroll?ment|start|baseline"}
_start_of = recogniser(_STARTS | {"2": "surgery|operation"}, "date|dt|of|initial|first|primary")


def find_endpoints(table: Table) -> dict[str, Endpoint]:
    """The endpoints by name, overall survival first. One may still need a user's decision."""
    events, times, dates = _sorted_columns(table)
    starts = sorted((c for c in table.cells if _start_of(c) and _is_date(table, c)), key=_start_of)
    options = defaultdict(list)
    for ends, start in ((times, ""), *((dates, start) for start in starts[:1])):
        for name, event, columns in _pairings(table, events, ends):
            unit = "" if start else _unit(table, columns)
            pair = Endpoint(start=start, end=columns) if start else Endpoint(columns, unit)
            options[name].append(replace(pair, event=event))

    def merit(pair: Endpoint, name: str) -> tuple[bool, bool, int]:
        patients = patients_with(table, pair, name)
        return patients > 0, bare(pair.columns[0]).startswith(("os", "overall")), patients

    found: dict[str, Endpoint] = {}
    for name in dict.fromkeys([*ORDER, *sorted(options)]):
        if name == "cancer death" and "death" in found and not options[name]:
            causes = [*events[name], *events["cause"], *events["death"]]
            options[name] += filter(None, (_of_cancer(table, found["death"], c) for c in causes))
        elif name in ("relapse", "metastasis") and "death" not in found and events["death"]:
            # Without a time of their own, deaths are dated by the end of this follow-up.
            options[name][:0] = [replace(p, competing=events["death"][0]) for p in options[name]]
        if options[name]:
            found[name] = max(options[name], key=functools.partial(merit, name=name))
    return {n: pair for n, pair in found.items() if n in ORDER or patients_with(table, pair, n)}


def _of_cancer(table: Table, death: Endpoint, column: str) -> Endpoint | None:
    """Death from the cancer: the time of death, with a column that tells its cause."""
    kinds = kinds_in(table, column)
    cancer = tuple(value for value, kind in kinds.items() if kind == "cancer death")
    if not cancer and endpoint_of(column) not in ("cause", "cancer death"):
        return None
    # A cause is left blank for the living, unless the column has a word for them.
    blank = "" if {"well", "alive"} & set(kinds.values()) else "censored"
    return replace(death, event=column, event_values=cancer, blank_event=blank)


def patients_with(table: Table, pair: Endpoint, name: str) -> int:
    """How many patients have the endpoint; 0 if it has no events or needs a decision."""
    with contextlib.suppress(BclitError):
        outcome = read_follow_up(table, pair, name, [])[0].dropna()
        return len(outcome) if outcome["event"].any() else 0
    return 0


def _sorted_columns(table: Table) -> list[dict[str, list[str]]]:
    """The columns of events, of times and of dates, each by the endpoint that its heading names."""
    events, times, dates = kinds = [defaultdict[str, list[str]](list) for _ in range(3)]
    for column in dict.fromkeys(table.cells):
        name = endpoint_of(column)
        if not name and (named_like_outcome(column) or re.search("fs(_|$)", snake(column))):
            name = " ".join(w for w in snake(column).split("_") if not re.fullmatch(PADDING, w))
        if not name or not len(text := table.rows(column).dropna()):
            continue
        values = _numbers(table, column)
        timed = values.nunique() > 6 or (values.max() > 2 and unit_in_name(column))
        if name == "cause":
            events[name].append(column)
            # A column of causes with a word for the living is a vital status too.
            events["death"] += [column] if "well" in kinds_in(table, column).values() else []
        elif _is_date(table, column):
            dates[name].append(column)
        elif timed and values.count() > len(text) / 2 and not values.between(1900, 2100).all():
            times[name].append(column)
        elif text.str.casefold().nunique() <= MOST_STATUSES / 2:
            events[_status_of(table, column, name)].append(column)
    # Whatever its heading adds, a time of death dates the dead better than their last contact.
    for ends in (times, dates):
        name = next((name for name in ends if re.match(_ANY_DEATH, name)), "")
        if name and not ends["death"] and not events[name]:
            ends["death"] = ends.pop(name)
    return list(kinds)


def _status_of(table: Table, column: str, heading: str) -> str:
    """The endpoint whose status a column holds, by its values where its heading names none."""
    if heading not in ("event", "last contact"):
        return heading
    kinds = kinds_in(table, column)
    named = {endpoint_of(value) for value, kind in kinds.items() if kind == "event"} & {*ENDPOINTS}
    if len(named) == 1:
        return named.pop()
    return "death" if FATAL & set(kinds.values()) else "event"


def _pairings(
    table: Table, events: dict[str, list[str]], ends: dict[str, list[str]]
) -> list[tuple[str, str, tuple[str, ...]]]:
    """Each endpoint with an event and the times that could go with it."""
    events, last, plain = dict(events), ends["last contact"][:3], ends["event"]
    named = [name for name in ends if ends[name] and name not in ("event", "last contact")]
    if "recurrence" in named and "relapse" not in named:
        events.setdefault("recurrence", events.get("relapse", []))
    # A bare "status" belongs to the one time that has no event of its own.
    lone = [name for name in named if name in ORDER and not events.get(name)]
    if lone == ["death"] or (len(lone) == 1 and not last and not plain):
        # A patient's status, or that at the last contact, may only say whether she is alive.
        bare_ones = events.pop("event", [])
        events[lone[0]] = [c for c in bare_ones if lone[0] in DEATHS or not _is_vital(table, c)]
    known = [name for name in ORDER if events.get(name)]
    # With any other event in the table that has no time, a bare "time" could be that one's.
    others = [name for name in events if events[name] and re.search(ILLNESS, name)]
    undated = {name for name in (*known, *others) if not ends[name] or name == "event"}
    found = []
    for name in dict.fromkeys([*named, *known]):
        own = ends[name][:3]
        choices: list[tuple[str, ...]] = [(column,) for column in own]
        # The last contact dates a death, but not a relapse; a bare "time" the one undated event.
        if not own and name == next((n for n in known if n in ("death", "event")), ""):
            choices += [(column,) for column in last]
        if not choices and undated == {name}:
            choices += [(column,) for column in plain]
        for column, contact in itertools.product(own if name in ORDER else [], last):
            # Those who died without the event are followed until then.
            died = [c for c in ends["death"][:1] if name != "death" and _is_sparse(table, c)]
            sparse = _is_sparse(table, column)
            contacts = (c for c in last if unit_in_name(c) == unit_in_name(contact))
            choices.insert(0 if sparse else len(choices), (column, *contacts, *died))
            if sparse and not events.get(name) and name != "event":
                found.append((name, "", choices[0]))
        found += [(name, e, c) for e, c in itertools.product(events.get(name, [])[:3], choices)]
    return found


def _is_vital(table: Table, column: str) -> bool:
    lettered = {"a", "d"} <= set(table.rows(column).dropna().str.casefold())
    return lettered or endpoint_of(column) == "last contact" or "patient" in bare(column)


def _is_sparse(table: Table, column: str) -> bool:
    """Whether a time is given only for those who had the event; the rest may have a filler."""
    counts = table.rows(column).groupby(level=0).first().value_counts(dropna=False)
    return counts.iloc[0] > counts.sum() / 10 and not re.search("fs|free|surv|^os", bare(column))


def _is_date(table: Table, column: str) -> bool:
    text = table.rows(column).dropna()
    # A spreadsheet's count of days, or 20240131.
    counted = "date" in bare(column) and text.str.fullmatch(r"([1-6]\d{4}|\d{8})(\.0)?").any()
    return bool(counted or text.str.fullmatch(_DATE).sum() > len(text) / 2)


def _numbers(table: Table, column: str) -> pd.Series:
    return try_numbers(table.rows(column).dropna(), column, table.decimal or ".").astype(float)


def _unit(table: Table, columns: tuple[str, ...]) -> str:
    """The unit that the headings state or, failing that, the only one that the times allow."""
    if units := set(filter(None, map(unit_in_name, columns))):
        return units.pop() if len(units) == 1 else ""
    longest = pd.concat([_numbers(table, column) for column in columns]).quantile(0.99)
    likely = {"days": longest > 730, "months": 50 < longest < 400, "years": longest < 24}
    return next((unit for unit in likely if likely[unit]), "")
