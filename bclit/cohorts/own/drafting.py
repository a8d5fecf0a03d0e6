"""A user's tables -> the text of a commented cohort file, for her to check."""

import contextlib
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bclit.cohorts.own import cbioportal
from bclit.cohorts.own.baseline import variable_of
from bclit.cohorts.own.building import patient_table
from bclit.cohorts.own.covariates import HAS_CODES, read_covariates
from bclit.cohorts.own.headings import unit_in_name
from bclit.cohorts.own.identifiers import named_like_id
from bclit.cohorts.own.leaks import named_like_outcome
from bclit.cohorts.own.outcomes import read_follow_up
from bclit.cohorts.own.pairs import find_endpoints, patients_with
from bclit.cohorts.own.roles import sort_files
from bclit.cohorts.own.settings import Block, Endpoint, Settings
from bclit.cohorts.own.tables import Table
from bclit.cohorts.own.values import examples, quoted, snake
from bclit.errors import BclitError

_LABEL = "^(label|class|prognosis|response|pcr)$"


def draft(paths: Iterable[str | os.PathLike[str]]) -> str:
    """Write a commented cohort file for some tables, a GEO series matrix or a cBioPortal study.

    Only known baseline variables are made covariates; other columns are offered as comments.

    Parameters
    ----------
    paths : iterable of str or path
        The files. They are written as given, so save the text in the folder that they start from.

    Returns
    -------
    str
        The cohort file, for the user to check.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not (files := [Path(path).as_posix() for path in given]):
        raise BclitError("Name the clinical table, and any tables of features.")
    spare: list[tuple[str, str, int]] = []
    if cbioportal.is_study(Path(files[0])):
        with cbioportal.opened(Path(files[0])) as folder:
            settings, tables, blocks, spare = cbioportal.read_study(folder, Settings(), [])
        table = patient_table(settings, tables, blocks, {}, [])[0]
        settings = Settings(study=files[0], blocks=settings.blocks)
    else:
        settings, table = sort_files(files)
    endpoints = find_endpoints(table)
    lines = [
        "# A draft: check every line, then run `bclit cohort` on this file to see what is read.",
        "# Paths are relative to this file.",
        *_keys(replace(settings, blocks={})),
        *([] if settings.id or settings.study else ["# With no id, each row is a patient."]),
        *(_outcomes(table, endpoints) if endpoints else _no_pair(table)),
        *_covariates(table, endpoints),
        *(["blocks:"] if settings.blocks else []),
        *(f"  {kind}: {_block(block)}" for kind, block in settings.blocks.items()),
        *(f"  # {kind}: {quoted(name)}  # {count} samples" for kind, name, count in spare),
    ]
    return "\n".join(lines) + "\n"


def _keys(settings: Endpoint | Block) -> list[str]:
    """The line for each key that is set."""
    values = {k: (v,) if isinstance(v, str) else v for k, v in vars(settings).items() if v}
    texts = {key: ", ".join(map(quoted, value)) for key, value in values.items()}
    return [f"{k}: [{text}]" if len(values[k]) > 1 else f"{k}: {text}" for k, text in texts.items()]


def _block(block: Block) -> str:
    return quoted(block.file) if block == Block(block.file) else f"{{{', '.join(_keys(block))}}}"


def _outcomes(table: Table, endpoints: dict[str, Endpoint]) -> list[str]:
    (name, main), *others = endpoints.items()
    lines = [f"endpoint: {quoted(name)}", *_pair(table, main, name)]
    lines += ["endpoints:"] if others else []
    for name, other in others:
        # An outcome that nobody asked for must not stop the cohort from being read.
        lead = "  " if patients_with(table, other, name) else "  # "
        lines += [f"{lead}{quoted(name)}:", *(f"{lead}  {x}" for x in _pair(table, other, name))]
    return lines


def _pair(table: Table, pair: Endpoint, name: str) -> list[str]:
    held = sorted(table.rows(pair.event).dropna()) if pair.event else []
    remarks = {"event": f"  # holds {examples(held, 10)}"}
    others = [value for value in held if value not in pair.event_values]
    remarks["event_values"] = f"  # check that none of these belongs here: {examples(others, 30)}"
    if not any(map(unit_in_name, pair.time)):
        remarks["time_unit"] = "  # a guess from the size of the times: check"
    lines = [line + remarks.get(line.partition(":")[0], "") for line in _keys(pair)]
    try:
        read_follow_up(table, pair, name, [])
    except BclitError as error:
        lines.append(f"# Needs your decision. {error}")
    return lines


def _no_pair(table: Table) -> list[str]:
    named = [c for c in table.cells if named_like_outcome(c) or re.search(_LABEL, snake(c))]
    hint = f", perhaps from {examples(named, 12)}" if named else ""
    lines = [f"# No follow-up time was found with its event. Fill them in{hint}."]
    # If any column could be a time, a status may be censored, and so is no label.
    unknown = (c for c in table.cells.columns[:500] if not (variable_of(c) or named_like_id(c)))
    timed = any(table.rows(column).nunique() > 6 for column in unknown)
    classes = (c for c in named if 1 < table.rows(c).nunique() <= 6)
    label = next((c for c in classes if not timed or re.search(_LABEL, snake(c))), "")
    return [*lines, *([f"label: {quoted(label)}"] if label else ["time:", "time_unit:", "event:"])]


def _covariates(table: Table, endpoints: dict[str, Endpoint]) -> list[str]:
    outcomes = pd.DataFrame({"time": float("nan")}, table.cells.index.unique())
    for name, pair in list(endpoints.items())[:1]:
        with contextlib.suppress(BclitError):
            outcomes = read_follow_up(table, pair, name, [])[0]
    taken = {str(table.cells.index.name), *(c for pair in endpoints.values() for c in pair.columns)}
    clinical, treatments, why = read_covariates(table, Settings(), taken, outcomes, [])
    # Codes for unknown are listed too, so that reading stops and asks about them.
    listed = [*clinical.columns.drop(treatments), *(c for c in why if why[c] == HAS_CODES)]
    lines = ["covariates:  # add only what was known when follow-up started"]
    lines += [f"  - {quoted(column)}" for column in listed]
    for column in table.cells.columns.difference([*taken, *listed, *treatments], sort=False)[:500]:
        if not named_like_id(column) and table.rows(column).nunique() > 1:
            doubt = why.get(column, "may be an outcome" if named_like_outcome(column) else "")
            lines.append(f"  # - {quoted(column)}" + (f"  # {doubt}" if doubt else ""))
    return lines + _keys(Settings(treatment=tuple(treatments)))
