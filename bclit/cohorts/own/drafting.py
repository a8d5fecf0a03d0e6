"""A user's tables -> the text of a commented cohort file, for her to check."""

import itertools
import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bclit.cohorts.own import cbioportal
from bclit.cohorts.own.covariates import TREATMENT_NAME, candidates, read_covariates
from bclit.cohorts.own.identifiers import named_like_id
from bclit.cohorts.own.leaks import named_like_outcome
from bclit.cohorts.own.outcomes import read_events, read_follow_up, unit_in_name
from bclit.cohorts.own.settings import Settings
from bclit.cohorts.own.tables import EmptyTableError, Table, read_table, snake
from bclit.cohorts.own.values import examples
from bclit.errors import BclitError

BLOCK_NAMES = {
    "copy_number": "cna|cnv|copy|gistic",
    "methylation": "methyl",
    "protein": "rppa|prote",
    "images": "imag|slide|histo",
}
# A run of this many measured columns in the clinical table is a block.
SHORTEST_BLOCK = 30
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*(?:[eE].*)?")


def draft(paths: Iterable[str | os.PathLike[str]]) -> str:
    """A commented cohort file for some tables, a GEO series matrix or a cBioPortal study.

    Paths are written as they are given, so save the text in the folder they start from.
    Columns that look like outcomes or identifiers are kept out of the covariates.
    """
    files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not files:
        raise BclitError("Name the clinical table, and any tables of features.")
    is_study = cbioportal.is_study(files[0])
    source, table, blocks, in_blocks = _study(files[0]) if is_study else _tables(files)
    table = replace(table, cells=table.cells.drop(columns=in_blocks))
    identifier = _identifier(table)
    settings, outcome_lines = _outcome(table)
    try:
        outcomes = read_follow_up(table, settings, [])[0]
    except BclitError:
        outcomes = pd.DataFrame({"time": float("nan")}, table.cells.index)
    used = [identifier, *settings.columns, settings.label]
    allowed, left_out = candidates(table, used)
    clinical, unusable = read_covariates(table, allowed, outcomes, settings, [])
    treatments = [name for name in clinical if re.search(TREATMENT_NAME, snake(name))]
    lines = [
        "# A draft: check every line, then run `bclit cohort` on this file to see what is read.",
        "# Paths are relative to this file.",
        source,
        f"id: {_yaml(identifier)}" if identifier else "# id: the first column has no heading",
        *outcome_lines,
        "# Covariates must be known when follow-up starts.",
        f"covariates: {_yaml([name for name in clinical if name not in treatments])}",
        *(
            f"#   left out: {_yaml(name)} {why}"
            for name, why in [*(left_out | unusable).items()][:100]
        ),
        *([f"treatment: {_yaml(treatments)}"] if treatments else []),
        *(["blocks:", *blocks] if blocks else []),
    ]
    return "\n".join(lines) + "\n"


def _yaml(value: str | list[str]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    return value if re.fullmatch(r"[\w/][\w./-]*", value) else json.dumps(value, ensure_ascii=False)


def _study(path: Path) -> tuple[str, Table, list[str], list[str]]:
    with cbioportal.opened(path) as folder:
        # Naming a label keeps the study from insisting on its usual outcome.
        _, table, read, _ = cbioportal.read_study(folder, Settings(label="any"))
        files = cbioportal.profiles(folder)
    blocks = [
        f"  {'' if kind in read else '# '}{kind}: {_yaml(name)}"
        for kind, name in files.items()
        if kind not in ("patients", "samples")
    ]
    return f"study: {_yaml(path.as_posix())}", table, blocks, []


def _tables(files: list[Path]) -> tuple[str, Table, list[str], list[str]]:
    path = max(files, key=_clinical_merit) if len(files) > 1 else files[0]
    table = read_table(path)
    blocks: dict[str, str] = {}
    run = _longest_measured_run(table)
    if run:
        ends = f"first: {_yaml(run[0])}, last: {_yaml(run[-1])}"
        blocks["expression"] = f"{{file: {_yaml(path.as_posix())}, {ends}}}"
    for file in files:
        if file != path:
            kinds = (
                kind for kind, words in BLOCK_NAMES.items() if re.search(words, file.name.lower())
            )
            kind = next(kinds, "expression")
            blocks[f"{kind}_{len(blocks) + 1}" if kind in blocks else kind] = _yaml(file.as_posix())
    lines = [f"  {kind}: {where}" for kind, where in blocks.items()]
    return f"clinical: {_yaml(path.as_posix())}", table, lines, run


def _clinical_merit(file: Path) -> tuple[bool, bool, int]:
    try:
        table = read_table(file, block=True)
    except EmptyTableError:
        # A GEO series of sequencing data has characteristics but no matrix.
        table = read_table(file)
    return table.is_geo, any(map(named_like_outcome, table.cells.columns[:300])), -table.cells.size


def _longest_measured_run(table: Table) -> list[str]:
    top = table.cells.head(20).to_numpy(object)

    def is_measured(position: int) -> bool:
        fractional = any(_FRACTION.fullmatch(str(cell)) for cell in top[:, position])
        return fractional and not named_like_outcome(table.cells.columns[position])

    groups = itertools.groupby(range(table.cells.shape[1]), is_measured)
    run = max((list(group) for measured, group in groups if measured), key=len, default=[])
    return list(table.cells.columns[run]) if len(run) >= SHORTEST_BLOCK else []


def _identifier(table: Table) -> str:
    named = [column for column in table.cells if named_like_id(column)]
    # A patient's identifier is preferred to a sample's, and any heading to none.
    named.sort(key=lambda name: (not re.search("patient|case|subject", name.lower()), not name))
    return next(iter(named), table.cells.columns[0])


def _outcome(table: Table) -> tuple[Settings, list[str]]:
    """The likeliest outcome, overall survival first, and the lines that say so."""
    named = [c for c in dict.fromkeys(table.cells) if named_like_outcome(c) or unit_in_name(c)]
    named = [
        column for column in named if not re.search(r"(^|_)age(_|$)|birth|^year", snake(column))
    ]
    named.sort(
        key=lambda name: (
            not re.search(r"(^|_)os(_|$)|overall|surviv|dea[dt]|vital|^dtime", snake(name))
        )
    )
    numeric = {
        c: pd.to_numeric(table.text(c).str.replace(",", "."), errors="coerce") for c in named
    }
    times = [column for column in named if numeric[column].nunique() > 4]
    events = [c for c in named if c not in times and 2 <= table.text(c).nunique() <= 6]
    events.sort(key=lambda name: table.text(name).str.casefold().nunique() > 2)
    dated = [column for column in table.cells if re.search("date", column.lower())]
    starts = [
        column for column in dated if re.search("diagnos|surg|start|entry|dx", column.lower())
    ]
    ends = [column for column in dated if named_like_outcome(column) or "end" in column.lower()]
    if times:
        chosen = _with_last_contact(times)
        longest = max(numeric[column].max() for column in chosen)
        stated = unit_in_name(chosen[0])
        unit = stated or ("days" if longest > 500 else "months" if longest > 35 else "years")
        settings = Settings(time=chosen, time_unit=unit)
        hint = (
            "days, months or years" if stated else f"a guess, since times reach {longest:g}: check"
        )
        lines = [f"time: {_one_or_more(chosen)}", f"time_unit: {unit}  # {hint}"]
    elif starts and ends:
        settings = Settings(start=starts[0], end=_with_last_contact(ends))
        lines = [f"start: {_yaml(starts[0])}", f"end: {_one_or_more(settings.end)}"]
    else:
        labels = events or [c for c in table.cells if snake(c) in ("label", "class", "group")]
        lines = ["# No follow-up was recognised. Name time, time_unit and event, or a label."]
        label = next(iter(labels), "")
        return Settings(label=label), [*lines, f"label: {_yaml(label) if label else ''}"]
    if not events:
        return settings, [*lines, "event:  # the column that says who had the event"]
    # Of several outcomes, os_time goes with os_status.
    prefix = snake("".join(settings.time[:1])).partition("_")[0] + "_"
    events.sort(key=lambda name: not snake(name).startswith(prefix))
    settings = replace(settings, event=events[0])
    lines.append(
        f"event: {_yaml(events[0])}  # holds {examples(sorted(table.text(events[0]).dropna()), 6)}"
    )
    if re.search(r"^os_|dea[dt]|died|vital", snake(events[0])):
        lines.append("endpoint: death")
    try:
        read_events(table, settings, [])
    except BclitError:
        lines.append("event_values: []  # needed: which of those values mean an event?")
    return settings, lines


def _with_last_contact(columns: list[str]) -> tuple[str, ...]:
    """The first column; for a time of death, also the one that covers the living."""
    last = [column for column in columns[1:] if re.search("last|follow", column.lower())]
    return (columns[0], *last[:1]) if "death" in columns[0].lower() else (columns[0],)


def _one_or_more(columns: tuple[str, ...]) -> str:
    return _yaml(list(columns) if len(columns) > 1 else columns[0])
