"""The page that compares several runs: what was changed, what moved, and by how much."""

import csv
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import NamedTuple

from bclit import markup
from bclit.publishing.inputs import parameters_of
from bclit.publishing.request import Request, as_typed
from bclit.verdicts import Answer, Judgement, Verdict

# What is compared of a chapter that reports a user's model in ``performance.csv``.
_MEASURES = {
    "harrell_c": "Harrell's C-index",
    "auc": "AUC",
    "brier": "Brier score",
    "observed_to_expected": "Observed-to-expected ratio",
    "slope": "Calibration slope",
}
_ABSENT = Answer(Verdict.UNTESTED, "", result="–")
_CELLS = (
    "<p>Each cell gives a result and, in bold, how it differs from the first run. Brackets hold "
    "a 95% interval or, for <em>Reproduced?</em>, the central 95% of single runs.</p>"
)


class _Row(NamedTuple):
    """One result in every run. A measure of the user's model answers no ``question``."""

    subject: str
    question: str
    answers: list[Answer]

    @property
    def has_flipped(self) -> bool:
        return len({answer.verdict for answer in self.answers}) > 1

    @property
    def has_changed(self) -> bool:
        return len({(a.verdict, a.value, a.low, a.high) for a in self.answers}) > 1

    @property
    def moves(self) -> list[float]:
        """Each run's distance from the first, in widths of its interval or else in its own size."""
        base = self.answers[0]
        width = (base.high or 0) - (base.low or 0)
        return [
            abs(move) / (width if width > 0 else max(abs(base.value or 0), abs(move)))
            if (move := _move(answer, base))
            else 0
            for answer in self.answers
        ]


def comparison_page(
    request: Request, verdicts: Mapping[str, Mapping[str, Judgement]], results: Path
) -> str:
    """Markdown that sets each run against the first. ``verdicts`` is by run, then by claim."""
    runs, (first, *others) = list(verdicts), verdicts.values()
    claims = [
        _Row(row.claim, question, [own[key].answers[question] for own in verdicts.values()])
        for key, row in first.items()
        for question in row.answers
        if all(key in other for other in others)
    ]
    changed = [row for row in claims if row.has_changed]
    changed.sort(key=lambda row: (row.has_flipped, max(row.moves)), reverse=True)
    measures = list(_measures(runs, results))
    parts = [f"<p>{markup.prose(_summary(runs, measures, claims))}</p>", _settings(request)]
    if measures:
        parts += ["## The model's performance", _CELLS, _table(measures, runs)]
    if changed:
        order = "<p>Changed verdicts come first, and then the results that moved furthest.</p>"
        parts += ["## Claims that changed", _CELLS + order, _table(changed, runs)]
    if same := [row for row in claims if not row.has_changed]:
        heading = f"<summary>{markup.counted(len(same), 'result')} with no change</summary>"
        parts += ["## What stayed the same", f"<details>{heading}{_table(same, runs)}</details>"]
    commands = [(escape(r.name), markup.code(request.command(r))) for r in request.runs]
    parts += [
        "## The runs",
        "<p>The chapters of this site show the first run. Every run's claims are in "
        "<code>results/comparison.csv</code>, and its tables in <code>results/runs/</code>.</p>",
        markup.grid(["Run", "Command"], commands),
    ]
    # On one line, no text inside an HTML block can end it and be read as Markdown.
    lines = (" ".join(part.splitlines()) for part in parts)
    return "\n\n".join(["# Comparison of runs", *lines]) + "\n"


def _measures(runs: list[str], results: Path) -> Iterator[_Row]:
    found: dict[tuple[str, str], dict[str, Answer]] = {}
    for run in runs:
        for file in sorted((results / "runs" / run).glob("*/performance.csv")):
            for row in csv.DictReader(file.read_text(encoding="utf-8").splitlines()):
                if row.get("model") == "the model" and row["measure"] in _MEASURES and row["value"]:
                    value, low, high = (
                        float(row[end] or "nan") for end in ("value", "low", "high")
                    )
                    result = f"{value:.3f}" + (row["low"] and f" ({low:.3f} to {high:.3f})")
                    place = f"Measured in `{row['cohort']}`, at {float(row['horizon']):g} years."
                    name = _MEASURES[row["measure"]]
                    answer = Answer(Verdict.UNTESTED, "", name, {}, result, value, low, high)
                    found.setdefault((place, name), {})[run] = answer
    for (place, _), answers in found.items():
        yield _Row(place, "", [answers.get(run, _ABSENT) for run in runs])


def _summary(runs: list[str], measures: list[_Row], claims: list[_Row]) -> str:
    said = [f"Each run is compared with the first, `{runs[0]}`."]
    if claims:
        changed = {row.subject for row in claims if row.has_changed}
        flipped = {row.subject for row in claims if row.has_flipped}
        said.append(
            f"The numbers or verdicts changed for **{len(changed) or 'none'} of "
            f"{markup.counted(len(claims) // 2, 'claim')}**, and a verdict for "
            f"{len(flipped) or 'none'}."
        )
    # The user's own model matters most to her, and then the corrected results.
    concordance = [row for row in measures if row.answers[0].measure == _MEASURES["harrell_c"]]
    for rows in (concordance, measures, [row for row in claims if row.question == "Holds?"]):
        if moved := [row for row in rows if any(row.moves)]:
            row = max(moved, key=lambda row: max(row.moves))
            base, run = row.answers[0], row.moves.index(max(row.moves))
            change = f"**from {_number(base)} to {_number(row.answers[run])}**"
            subject = f"The claim is “{row.subject}”" if row.question else row.subject
            said += [f"One of the largest changes is in the run `{runs[run]}`."]
            said += [f"{base.measure} goes {change}.", subject]
            break
    return " ".join(said)


def _settings(request: Request) -> str:
    """A table of the parameters that are not the same in every run."""
    rows = []
    for chapter in request.chapters:
        values = [{"endpoint": "", "where": {}} | parameters_of(r, chapter) for r in request.runs]
        rows += [(name, *(as_typed(own[name]) or "auto" for own in values)) for name in values[0]]
    cells = [list(map(markup.code, row)) for row in dict.fromkeys(rows) if len(set(row[1:])) > 1]
    return (
        markup.grid(["Parameter", *(escape(r.name) for r in request.runs)], cells) if cells else ""
    )


def _table(rows: list[_Row], runs: list[str]) -> str:
    cells = []
    for subject, question, answers in rows:
        measure = next((answer.measure for answer in answers if answer.measure), "")
        title = f"{markup.prose(subject)}<br><small>{question} {markup.prose(measure)}</small>"
        cells.append([title, *(_cell(answer, answers[0], question) for answer in answers)])
    return markup.grid(["Result", *map(escape, runs)], cells)


def _cell(answer: Answer, base: Answer, question: str) -> str:
    was = f" <strong>was {base.verdict}</strong>" if answer.verdict != base.verdict else ""
    change = f" <strong>{move:+,g}</strong>" if (move := _move(answer, base)) else ""
    verdict = question and f"{markup.badge(answer.verdict)}{was}<br>"
    return verdict + markup.prose(answer.result) + change


def _move(answer: Answer, base: Answer) -> float:
    """The difference between two results, as they are printed."""
    if answer.value is None or base.value is None:
        return 0
    return round(round(answer.value, 3) - round(base.value, 3), 3)


def _number(answer: Answer) -> str:
    return f"{answer.value:,.3f}".removesuffix(".000")
