"""A claim's two answers as typed values, and how they are shown. The site reads them back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from html import escape
from typing import Any

from bclit import markup
from bclit.errors import BclitError

HEADINGS = ("Claim", "Reproduced by the paper's steps?", "Holds in the corrected analysis?")


class Verdict(StrEnum):
    """The four answers that either question can get."""

    YES = "yes"
    NO = "no"
    UNCLEAR = "unclear"
    UNTESTED = "untested"


@dataclass(frozen=True)
class Answer:
    """The answer to one question.

    Attributes
    ----------
    verdict : Verdict
        Yes, no, unclear or untested.
    reason : str
        Why it came out so.
    measure : str
        What was measured.
    limits : dict
        The margin, such as ``{"at least": 0.7}``.
    result : str
        The numbers as they are printed; empty where nothing was measured.
    value, low, high : float or None
        The result, with a 95% interval for *holds* and the central 95% of single runs for
        *reproduced*.
    remarks : str
        How our inputs differ from the paper's.
    reading : str
        The reading of the paper that the answer rests on.
    """

    verdict: Verdict
    reason: str
    measure: str = ""
    limits: dict[str, float] = field(default_factory=dict)
    result: str = ""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    remarks: str = ""
    reading: str = ""

    @property
    def margin(self) -> str:
        """The limits as a phrase."""
        return in_words(self.limits)

    @property
    def finding(self) -> str:
        """The result, the reason and the reading, in the one wording that every page uses."""
        result = self.result and f"{self.measure}: **{self.result}**."
        reading = self.reading and f"This rests on an assumption about the paper: {self.reading}."
        return " ".join(filter(None, (result, self.reason, reading)))


def in_words(limits: Mapping[str, float], spec: str = "g") -> str:
    """A margin as a phrase, with its numbers in the format ``spec``."""
    if list(limits) == ["at least", "at most"]:
        return f"between {limits['at least']:{spec}} and {limits['at most']:{spec}}"
    return " and ".join(f"{words} {value:{spec}}" for words, value in limits.items())


@dataclass(frozen=True)
class Judgement:
    """A claim with both answers.

    ``changed`` tells of a margin that was set or changed after a run, and ``page`` is where the
    site shows the passage that decides the claim.
    """

    id: str
    claim: str
    where: str
    published: float | str
    reproduced: Answer
    holds: Answer
    headline: bool | dict[str, Any] = False
    own_cohort: bool = True
    changed: str = ""
    page: str = ""

    @classmethod
    def from_record(cls, record: Mapping[str, Any], page: str = "") -> Judgement:
        """The inverse of ``dataclasses.asdict``, after a notebook has kept it as JSON."""
        answers: dict[str, Any] = {
            question: Answer(**record[question] | {"verdict": Verdict(record[question]["verdict"])})
            for question in ("reproduced", "holds")
        }
        return cls(**{**record, **answers, "page": page})

    @property
    def answers(self) -> dict[str, Answer]:
        """Both answers, by their question."""
        return {"Reproduced?": self.reproduced, "Holds?": self.holds}

    @property
    def anchor(self) -> str:
        """The claim's id in the HTML of its page."""
        return f"claim-{self.id}"


Link = Callable[[Judgement], str]


def check_readings(rows: Iterable[Judgement]) -> None:
    """Refuse verdicts on one table of a paper that rest on different readings of it."""
    first: dict[str, Judgement] = {}
    for row in (row for row in rows if row.own_cohort and row.reproduced.reading):
        for table in re.findall(r"Table \d+", row.where):
            if (other := first.setdefault(table, row)).reproduced.reading != row.reproduced.reading:
                raise BclitError(
                    f"The claims {other.id} and {row.id} rest on different readings of {table}."
                )


def evidence_link(row: Judgement, link: Link) -> str:
    """A link to the passage that decides a claim."""
    address = link(row)
    return f' <a class="bclit-data" href="{escape(address)}">Evidence</a>' if address else ""


def verdict_table(
    rows: Sequence[Judgement], link: Link = lambda row: "", earlier: Sequence[Judgement] = ()
) -> str:
    """Each claim with its published value and both answers, and below them their notes.

    A note is printed once on a page: those of the page's ``earlier`` verdicts are only cited.
    """
    notes, printed = _notes([*earlier, *rows]), len(_notes(earlier))

    def cite(note: str, what: str) -> str:
        number = note and notes.index(note) + 1
        return note and f' {what} (<a href="#verdict-note-{number}">note {number}</a>).'

    def cell(question: str, answer: Answer) -> str:
        note = cite(answer.remarks, "See the caveat")
        label = f'<span class="question">{question}</span> {markup.badge(answer.verdict)}'
        return f"{label}<br><small>{markup.prose(answer.finding)}{note}</small>"

    def claim(row: Judgement) -> str:
        printed = f" The paper's result, to compare with ours: **{row.published}**."
        source = markup.prose(f"Source: {row.where}.{row.reproduced.measure and printed}")
        source += cite(row.changed, "We changed how we judge this after seeing results")
        return f"{markup.prose(row.claim)}<br><small>{source}{evidence_link(row, link)}</small>"

    cells = [(claim(row), *(cell(*pair) for pair in row.answers.items())) for row in rows]
    return markup.grid(HEADINGS, cells, "verdicts") + "".join(
        f'<p class="bclit-caption" id="verdict-note-{n}">Note {n}. {markup.prose(note)}</p>'
        for n, note in enumerate(notes[printed:], printed + 1)
    )


def _notes(rows: Iterable[Judgement]) -> list[str]:
    notes = (n for row in rows for n in (row.changed, row.reproduced.remarks, row.holds.remarks))
    return list(dict.fromkeys(filter(None, notes)))


def verdict_csv(rows: Iterable[Judgement]) -> str:
    """The numbers behind each answer, at full precision."""
    fields = ("measure", "value", "low", "high", "margin", "verdict")
    return markup.to_csv(
        ("id", "published", "question", *fields),
        (
            (row.id, row.published, question, *(getattr(answer, name) for name in fields))
            for row in rows
            for question, answer in row.answers.items()
        ),
    )
