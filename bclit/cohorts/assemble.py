"""Tables indexed by patient -> a cohort whose tables all have the same rows."""

from dataclasses import replace
from typing import Any

import pandas as pd

from bclit.cohorts.cohort import PER_YEAR, STANDARD, Cohort
from bclit.cohorts.own.headings import counts_every_death, usual_name

TREATMENTS = ("chemotherapy", "hormone_therapy", "radiotherapy", "mastectomy")
NODES = ("node_positive", "nodes", "node_stage", "node_group")
# A tumour counts as ER-positive from this concentration, in fmol.
ER_THRESHOLD = 10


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


def assemble(
    title: str,
    clinical: pd.DataFrame,
    endpoints: dict[str, pd.DataFrame],
    blocks: dict[str, pd.DataFrame],
    *notes: str,
    **fields: Any,
) -> Cohort:
    """The patients of ``clinical`` who are in every block and have the first of the endpoints.

    The others are counted in ``excluded``. ``fields`` are further fields of :class:`Cohort`.
    Clinical columns with the built-in cohorts' usual names are taken for treatments and standard
    variables, unless ``treatments`` or a column of ``standard`` says otherwise.
    """
    excluded = dict(fields.pop("excluded", {}))
    patients, standard = clinical.index, clinical.select_dtypes("number")
    for block_name, block in blocks.items():
        measured = patients.isin(block.index)
        excluded[f"not in the {block_name} block"] = int((~measured).sum())
        patients = patients[measured]

    def align(table: pd.DataFrame) -> pd.DataFrame:
        table = table.reindex(patients).set_axis(patients.astype(str).rename("patient"))
        table.columns = pd.Index([str(column) for column in table], dtype=object)
        return table

    if "er_fmol" in standard:
        standard = standard.assign(er=standard["er_fmol"] >= ER_THRESHOLD)
    standard = standard.assign(**fields.pop("standard", {}))
    if nodes := [column for column in NODES if column in standard]:
        standard["node_positive"] = standard[nodes[0]].clip(upper=1)
    clinical = align(clinical)
    endpoints = {name: align(table) for name, table in endpoints.items()}
    known = {k: align(t.to_frame())[t.name] for k, t in fields.pop("competing_times", {}).items()}
    endpoint = next(iter(endpoints))
    everyone = Cohort(
        fields.pop("name", ""),
        title,
        clinical.astype(dict.fromkeys(clinical.select_dtypes(object), "category")),
        {key: align(block).astype(float, copy=False) for key, block in blocks.items()},
        outcomes=endpoints[endpoint],
        endpoint=endpoint,
        endpoints={name: table for name, table in endpoints.items() if name != endpoint},
        competing_times=_competing_times(endpoints, known),
        treatments=fields.pop("treatments", tuple(c for c in clinical if c in TREATMENTS)),
        standard=align(standard.filter(STANDARD).astype(float)).dropna(axis=1, how="all"),
        annotations=align(pd.DataFrame(fields.pop("annotations", {}))),
        excluded={reason: count for reason, count in excluded.items() if count},
        notes=notes,
        **fields,
    )
    cohort, has_outcome = everyone, everyone.outcomes.notna().all(axis=1)
    if not has_outcome.all():
        others = everyone.take(~has_outcome)
        others = replace(others, outcomes=others.outcomes[[]], endpoints={})
        cohort = replace(everyone.take(has_outcome, "no outcome"), without_outcome=others)
    if cohort.has_follow_up:
        cohort = replace(cohort, outcomes=cohort.outcomes.astype({"event": bool}))
    return cohort


def renamed(table: pd.DataFrame, **names: str) -> pd.DataFrame:
    """Some columns under new names, given as ``new="old"``."""
    return table[list(names.values())].set_axis(list(names), axis=1)
