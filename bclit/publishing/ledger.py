"""Gather the records in executed notebooks into ``results/``."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bclit.chapters import Chapter
from bclit.errors import BclitError
from bclit.markup import to_csv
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


def claim_rows(chapter: Chapter, notebooks: list[Any], is_whole: bool = True) -> list[Record]:
    """The chapter's rows of ``claims.csv``. A whole chapter answers each claim exactly once."""
    verdicts = judgements(records(notebooks, "verdicts"))
    check_readings(verdicts)
    rows = []
    for claim in chapter.claims:
        answers = [row for row in verdicts if row.id == claim]
        if len(answers) > 1 or (is_whole and not answers):
            raise BclitError(f"{chapter.name} answers the claim {claim!r} {len(answers)} times.")
        rows += [claim_row(chapter.name, answer) for answer in answers]
    return rows


def claim_row(chapter: str, row: Judgement) -> Record:
    said: list[str] = []
    for question, answer in row.answers.items():
        said += filter(None, (question, answer.finding.replace("**", ""), answer.remarks))
    first, second = row.reproduced, row.holds
    described = (f"{chapter}.{row.id}", chapter, row.claim, row.published)
    values = (first.value, second.value, second.low, second.high)
    cells = (
        *described,
        *values,
        first.verdict,
        second.verdict,
        " ".join([*said, row.changed]).strip(),
    )
    return dict(zip(CLAIM_COLUMNS, cells, strict=True))


def claims_csv(rows: Iterable[Record]) -> str:
    return to_csv(CLAIM_COLUMNS, (row.values() for row in rows))


def write_results(
    folder: Path, executed: Iterable[tuple[Chapter, list[Any], bool]]
) -> list[Record]:
    """Write every table, figure and file, and ``claims.csv``, and return the rows of the latter."""
    claims = []
    for chapter, notebooks, is_whole in executed:
        (folder / chapter.name).mkdir(parents=True)
        for table in records(notebooks, "table"):
            file = folder / chapter.name / f"{table['name']}.csv"
            if file.exists():
                raise BclitError(f"{chapter.name} has two tables named {table['name']!r}.")
            file.write_bytes(table["csv"].encode())
        for figure in records(notebooks, "figure"):
            (folder / chapter.name / f"{figure['name']}.svg").write_bytes(figure["svg"].encode())
        for record in records(notebooks, "file"):
            if not re.fullmatch(r"\w[\w.-]*", record["name"]):
                raise BclitError(f"{chapter.name} cannot write a file named {record['name']!r}.")
            (folder / chapter.name / record["name"]).write_bytes(base64.b64decode(record["base64"]))
        claims += claim_rows(chapter, notebooks, is_whole)
    (folder / "claims.csv").write_bytes(claims_csv(claims).encode())
    return claims
