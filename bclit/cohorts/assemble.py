"""Tables indexed by patient -> a cohort whose tables all have the same rows."""

from dataclasses import replace
from typing import Any

import pandas as pd

from bclit.cohorts.cohort import PER_YEAR, STANDARD, Cohort


def follow_up(time: pd.Series, event: pd.Series, unit: str = "years") -> pd.DataFrame:
    """``time`` in years and ``event`` as booleans; either may be missing."""
    years = time.astype(float) / PER_YEAR[unit]
    return pd.DataFrame({"time": years, "event": event.astype("boolean")})


def first_event(time: pd.Series, causes: dict[str, pd.Series]) -> pd.DataFrame:
    """A table of competing events, from a mask for each cause. The masks must not overlap."""
    cause = pd.Series(pd.Categorical([None] * len(time), list(causes)), index=time.index)
    for name, happened in causes.items():
        cause[happened.to_numpy(bool)] = name
    return pd.DataFrame({"time": time, "cause": cause})


def deaths_without(
    endpoints: dict[str, pd.DataFrame], death: pd.DataFrame | None
) -> dict[str, pd.Series]:
    """For each endpoint, when patients died without reaching it; see ``Cohort.competing_times``."""
    found = {}
    for name, table in endpoints.items():
        if death is None or "event" not in table or name.lower().endswith("or death"):
            continue
        # A death after the longest follow-up for this endpoint falls outside the study of it.
        died = death["event"] & ~table["event"] & (death["time"] <= table["time"].max())
        if died.any():
            phrase = "death from other causes" if "death" in name else f"death without {name}"
            found[name] = death["time"].where(died.fillna(False)).rename(phrase)
    return found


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
    competing, endpoints = fields.pop("competing", None), fields.pop("endpoints", {})
    followed = {fields.get("endpoint", "event"): outcomes, **endpoints}
    competing_times = deaths_without(followed, followed.pop("death", None))
    competing_times |= fields.pop("competing_times", {})
    everyone = Cohort(
        name,
        title,
        clinical,
        {key: align(block).astype(float, copy=False) for key, block in blocks.items()},
        align(outcomes),
        endpoints={key: align(table) for key, table in endpoints.items()},
        competing_times={
            key: align(times.to_frame()).iloc[:, 0] for key, times in competing_times.items()
        },
        competing=None if competing is None else align(competing),
        standard=standard.dropna(axis=1, how="all").filter(STANDARD),
        annotations=align(fields.pop("annotations", pd.DataFrame())),
        excluded={reason: count for reason, count in excluded.items() if count},
        **fields,
    )
    known = everyone.outcomes.notna().all(axis=1)
    cohort = everyone
    if not known.all():
        others = everyone.take(~known)
        others = replace(others, outcomes=others.outcomes[[]], endpoints={}, competing=None)
        cohort = replace(everyone.take(known, "no outcome"), without_outcome=others)
    if cohort.has_follow_up:
        cohort = replace(cohort, outcomes=cohort.outcomes.astype({"event": bool}))
    return cohort


def renamed(table: pd.DataFrame, **names: str) -> pd.DataFrame:
    """Some columns under new names, given as ``new="old"``."""
    return table[list(names.values())].set_axis(list(names), axis=1)
