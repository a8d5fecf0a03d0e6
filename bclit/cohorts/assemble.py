"""Tables indexed by patient -> a cohort whose tables all have the same rows."""

from dataclasses import replace
from typing import Any

import pandas as pd

from bclit.cohorts.cohort import PER_YEAR, STANDARD, Cohort
from bclit.cohorts.own.headings import counts_every_death, usual_name


def follow_up(time: pd.Series, event: pd.Series, unit: str = "years") -> pd.DataFrame:
    """``time`` in years and ``event`` as booleans; either may be missing."""
    years = time.astype(float) / PER_YEAR[unit]
    return pd.DataFrame({"time": years, "event": event.astype("boolean")})


def death_without(endpoint: str) -> str:
    """What to call a death that competes with an endpoint."""
    name = usual_name(endpoint)
    named = "the event" if name == "event" else endpoint
    return "death from other causes" if "death" in name else f"death without {named}"


def _competing_times(
    endpoints: dict[str, pd.DataFrame], given: dict[str, pd.Series]
) -> dict[str, pd.Series]:
    """The competing events that are given, and the deaths of those who reached no endpoint."""
    death = next((t for name, t in endpoints.items() if usual_name(name) == "death"), None)
    found = dict(given)
    for name, table in endpoints.items():
        if death is not None and {"event"} <= {*table} & {*death} and not counts_every_death(name):
            # A death after the longest follow-up for this endpoint falls outside the study of it.
            died = death["event"] & ~table["event"] & (death["time"] <= table["time"].max())
            times = death["time"].where(died.fillna(False)).rename(death_without(name))
            found[name] = given[name].fillna(times) if name in given else times
    return {name: times for name, times in found.items() if times.count()}


def _first_events(
    endpoints: dict[str, pd.DataFrame], competing: dict[str, pd.Series]
) -> pd.DataFrame | None:
    """``Cohort.competing``: for the selected endpoint if it can be, or else for cancer death."""
    selected = next(iter(endpoints))
    if not (names := sorted(competing, key=lambda name: (name != selected, "death" not in name))):
        return None
    own, other = endpoints[names[0]], competing[names[0]]
    codes = other.notna().map({True: 1, False: -1}).mask(own["event"].fillna(False), 0)
    causes = [names[0], "other death" if "death" in names[0] else "death"]
    cause = pd.Categorical.from_codes(codes, causes)
    return pd.DataFrame({"time": other.fillna(own["time"]), "cause": cause})


def assemble(
    name: str,
    title: str,
    clinical: pd.DataFrame,
    blocks: dict[str, pd.DataFrame],
    outcomes: pd.DataFrame,
    **fields: Any,
) -> Cohort:
    """The patients of ``clinical`` who are in every block and have an outcome.

    The others are counted in ``excluded``. ``fields`` are further fields of :class:`Cohort`.
    Clinical columns with a standard name are taken to have the standard coding, unless
    ``standard`` has a column of that name.
    """
    excluded = dict(fields.pop("excluded", {}))
    patients = clinical.index
    for block_name, block in blocks.items():
        measured = patients.isin(block.index)
        excluded[f"not in the {block_name} block"] = int((~measured).sum())
        patients = patients[measured]

    def align(table: pd.DataFrame) -> pd.DataFrame:
        table = table.reindex(patients).set_axis(patients.astype(str).rename("patient"))
        table.columns = pd.Index([str(column) for column in table], dtype=object)
        return table

    clinical = align(clinical)
    clinical = clinical.astype(dict.fromkeys(clinical.select_dtypes(object), "category"))
    given = align(fields.pop("standard", pd.DataFrame()))
    standard = clinical.select_dtypes("number").assign(**given).filter(STANDARD).astype(float)
    if "nodes" in standard and "node_positive" not in standard:
        standard["node_positive"] = standard["nodes"].clip(upper=1)
    endpoints = {key: align(table) for key, table in fields.pop("endpoints", {}).items()}
    followed = {fields.get("endpoint", "event"): align(outcomes), **endpoints}
    known = {k: align(t.to_frame())[t.name] for k, t in fields.pop("competing_times", {}).items()}
    competing_times = _competing_times(followed, known)
    everyone = Cohort(
        name,
        title,
        clinical,
        {key: align(block).astype(float, copy=False) for key, block in blocks.items()},
        align(outcomes),
        endpoints=endpoints,
        competing_times=competing_times,
        competing=_first_events(followed, competing_times),
        standard=standard.dropna(axis=1, how="all").filter(STANDARD),
        annotations=align(fields.pop("annotations", pd.DataFrame())),
        excluded={reason: count for reason, count in excluded.items() if count},
        **fields,
    )
    cohort, has_outcome = everyone, everyone.outcomes.notna().all(axis=1)
    if not has_outcome.all():
        others = everyone.take(~has_outcome)
        others = replace(others, outcomes=others.outcomes[[]], endpoints={}, competing=None)
        cohort = replace(everyone.take(has_outcome, "no outcome"), without_outcome=others)
    if cohort.has_follow_up:
        cohort = replace(cohort, outcomes=cohort.outcomes.astype({"event": bool}))
    return cohort


def renamed(table: pd.DataFrame, **names: str) -> pd.DataFrame:
    """Some columns under new names, given as ``new="old"``."""
    return table[list(names.values())].set_axis(list(names), axis=1)
