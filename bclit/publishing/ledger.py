"""Gather the records in executed notebooks into ``results/``."""

import base64
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bclit.chapters import Chapter
from bclit.errors import BclitError
from bclit.verdicts import Judgement, check_readings

Record = dict[str, Any]

CLAIM_COLUMNS = (
    *("id", "chapter", "claim", "published", "as_published", "corrected"),
    *("low", "high", "reproduced", "holds", "reason"),
)


def outputs(notebook: Mapping[str, Any]) -> Iterator[tuple[Record, dict[str, Any]]]:
    """Each record that ``bclit.page`` left in a notebook, with its output's data."""
    for cell in notebook["cells"]:
        for output in cell.get("outputs", []):
            if "bclit" in output.get("metadata", {}):
                yield output["metadata"]["bclit"], output["data"]


def records(notebooks: Iterable[Mapping[str, Any]], kind: str) -> list[Record]:
    return [record for nb in notebooks for record, _ in outputs(nb) if record["kind"] == kind]


def judgements(found: Iterable[Record]) -> list[Judgement]:
    """The verdicts in some records of that kind."""
    return [Judgement.from_record(row, r.get("page", "")) for r in found for row in r["verdicts"]]


def claim_rows(chapter: Chapter, verdicts: list[Judgement], is_whole: bool) -> list[tuple]:
    """The chapter's rows of ``claims.csv``. A whole chapter answers each claim exactly once."""
    check_readings(verdicts)
    rows = []
    for claim in chapter.claims:
        answers = [row for row in verdicts if row.id == claim]
        if len(answers) > 1 or (is_whole and not answers):
            raise BclitError(
                f"{chapter.name} decides the claim {claim!r} {len(answers)} times. "
                "Exactly one of its notebooks must pass it to page.decide."
            )
        rows += [claim_row(chapter.name, answer) for answer in answers]
    return rows


def claim_row(chapter: str, row: Judgement) -> tuple:
    """A verdict's cells, in the order of ``CLAIM_COLUMNS``."""
    said: list[str] = []
    for question, answer in row.answers.items():
        said += filter(None, (question, answer.finding.replace("**", ""), answer.remarks))
    first, second = row.reproduced, row.holds
    described = (f"{chapter}.{row.id}", chapter, row.claim, row.published)
    values = (first.value, second.value, second.low, second.high)
    reason = " ".join([*said, row.changed]).strip()
    return *described, *values, first.verdict, second.verdict, reason


def write_files(folder: Path, notebooks: Collection[Any]) -> None:
    """Write every table, figure and file of a chapter's notebooks into its new folder."""
    folder.mkdir(parents=True)
    files = [(r["name"], base64.b64decode(r["base64"])) for r in records(notebooks, "file")]
    for table in records(notebooks, "table"):
        files += [(f"{table['name']}.{k}", table[k].encode()) for k in ("csv", "svg") if table[k]]
    for name, content in files:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise BclitError(f"{folder.name} cannot write a file named {name!r}.")
        if (folder / name).exists():
            raise BclitError(f"{folder.name} has two results named {name!r}. Rename one.")
        (folder / name).write_bytes(content)
