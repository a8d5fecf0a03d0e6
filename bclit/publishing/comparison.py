"""The page that compares several runs: what was changed, what moved, and by how much."""

import csv
import math
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any

from bclit import markup
from bclit.publishing.inputs import parameters_of
from bclit.publishing.parameters import SUBGROUP
from bclit.publishing.request import Request, as_typed
from bclit.verdicts import Answer, Judgement

# What is compared of a chapter that reports a user's model in ``performance.csv``.
_MEASURES = {
    "harrell_c": "Harrell's C-index",
    "auc": "AUC",
    "brier": "Brier score",
    "observed_to_expected": "Observed-to-expected ratio",
    "slope": "Calibration slope",
}
# For each cohort, horizon and measure, each run's ``value, low, high``, if it has one.
_Measured = dict[tuple[str, str, str], dict[str, list[float]]]


def comparison_page(
    request: Request, verdicts: Mapping[str, Mapping[str, Judgement]], results: Path | None = None
) -> str:
    """Markdown that sets each run against the first. ``verdicts`` is by run, then by claim."""
    runs = list(map(escape, verdicts))
    first, *others = verdicts.values()
    claims = [
        [own[key] for own in verdicts.values()] for key in first if all(key in o for o in others)
    ]
    changed = sorted(filter(_has_changed, claims), key=_movement, reverse=True)
    same = [claim for claim in claims if not _has_changed(claim)]
    commands = [
        (escape(run.name), f"<code>{escape(request.command(run))}</code>") for run in request.runs
    ]
    measured = _measured(list(verdicts), results) if results else {}
    said = [_model_summary(list(verdicts), measured)] if measured else []
    said += [_summary(list(verdicts), claims, changed)] if changed or not measured else []
    parts = [f"<p>{markup.prose(text)}</p>" for text in said]
    if settings := _settings(request):
        parts.append(markup.grid(["Parameter", *runs], settings))
    if measured:
        rows = [
            [escape(cohort), years, _MEASURES[measure], *_measure_cells(list(verdicts), found)]
            for (cohort, years, measure), found in measured.items()
        ]
        parts += [
            "## The model's performance",
            "<p>Each cell has the measure with its 95% interval and, in bold, how it differs from "
            "the first run. For a paired difference, use <code>compare</code>.</p>",
            markup.grid(["Cohort", "Horizon (years)", "Measure", *runs], rows),
        ]
    if changed:
        parts += [
            "## Claims that changed",
            "<p>Changed verdicts come first, then the largest moves for the width of the interval. "
            "Each cell has the corrected result with its 95% interval and, in bold, how it differs "
            "from the first run.</p>",
            _table(changed, runs),
        ]
    if same:
        heading = f"<summary>{markup.counted(len(same), 'claim')} with no change</summary>"
        parts += [
            "## Claims that stayed the same",
            f"<details>{heading}{_table(same, runs)}</details>",
        ]
    parts += [
        "## The runs",
        "<p>The chapters of this site show the first run. Every run's claims are in "
        "<code>results/comparison.csv</code>, and its tables in <code>results/runs/</code>.</p>",
        markup.grid(["Run", "Command"], commands),
    ]
    # On one line, no text inside an HTML block can end it and be read as Markdown.
    lines = (" ".join(part.splitlines()) for part in parts)
    return "\n\n".join(["# Comparison of runs", *lines]) + "\n"


def _measured(runs: list[str], results: Path) -> _Measured:
    measured: _Measured = {}
    for run in runs:
        for file in sorted((results / "runs" / run).glob("*/performance.csv")):
            for row in csv.DictReader(file.read_text(encoding="utf-8").splitlines()):
                if row.get("model") == "the model" and row["measure"] in _MEASURES and row["value"]:
                    key = row["cohort"], f"{float(row['horizon']):g}", row["measure"]
                    ends = [float(row[end] or "nan") for end in ("value", "low", "high")]
                    measured.setdefault(key, {})[run] = ends
    return measured


def _model_summary(runs: list[str], measured: _Measured) -> str:
    moves = [
        (abs(ends[0] - found[runs[0]][0]), found[runs[0]][0], ends[0], run, cohort, years)
        for (cohort, years, measure), found in measured.items()
        for run, ends in found.items()
        if measure == "harrell_c" and runs[0] in found and run != runs[0]
    ]
    if not moves:
        return "The runs judge the model in different cohorts or at different horizons."
    move, before, after, run, cohort, years = max(moves)
    if move < 0.0005:
        return f"In every run, the model's C-index is within 0.001 of that in `{runs[0]}`."
    return (
        f"Against the first run, `{runs[0]}`, the largest change in Harrell's C-index is in "
        f"the run `{run}`. In the cohort `{cohort}` at {years} years, it goes "
        f"**from {before:.3f} to {after:.3f}**."
    )


def _measure_cells(runs: list[str], found: dict[str, list[float]]) -> Iterator[str]:
    for run in runs:
        cell = "{:.3f} ({:.3f} to {:.3f})".format(*found[run]) if run in found else "–"
        if run in found and (
            move := round(found[run][0], 3) - round(found.get(runs[0], found[run])[0], 3)
        ):
            cell += f" <strong>{move:+.3f}</strong>"
        yield cell


def _summary(runs: list[str], claims: list[list[Judgement]], changed: list[list[Judgement]]) -> str:
    if not claims:
        return "These pages judge no claims, so only their tables can be compared."
    among = f"Against the first run, `{runs[0]}`,"
    if not changed:
        return f"{among} **nothing changed** in the {markup.counted(len(claims), 'claim')}."
    flipped = sum(map(_has_flipped, claims))
    text = (
        f"{among} **{len(changed)} of {markup.counted(len(claims), 'claim')} changed**: "
        f"{flipped or 'none'} in a verdict, and {len(changed) - flipped or 'none'} in numbers only."
    )
    base, *rest = largest = max(changed, key=lambda claim: _movement(claim)[1])
    name, row = max(zip(runs[1:], rest, strict=True), key=lambda pair: _step(base, pair[1]))
    if _movement(largest)[1]:
        before, after = _number(base.holds.value), _number(row.holds.value)
        text += f" The largest move is in `{name}`. {base.holds.measure} goes **from {before} to "
        text += f"{after}**, for the claim “{base.claim}”"
    return text


def _settings(request: Request) -> list[list[str]]:
    """A row for each parameter that is not the same in every run."""
    rows: dict[tuple[str, ...], None] = {}
    defaults = {name: parameter.default for name, parameter in SUBGROUP.items()}
    for chapter in request.chapters:
        values = [defaults | parameters_of(run, chapter) for run in request.runs]
        for name in values[0]:
            if any(own[name] != values[0][name] for own in values):
                rows[
                    name, *(as_typed(own[name] if own[name] != "" else "auto") for own in values)
                ] = None
    return [[f"<code>{escape(cell)}</code>" for cell in row] for row in rows]


def _table(claims: list[list[Judgement]], runs: list[str]) -> str:
    rows = [
        [
            f"{markup.prose(claim[0].claim)}<br><small>{markup.prose(claim[0].holds.measure)}</small>",
            *(_cell(row, claim[0]) for row in claim),
        ]
        for claim in claims
    ]
    return markup.grid(["Claim", *runs], rows)


def _cell(row: Judgement, base: Judgement) -> str:
    said = [f"{row.holds.result}{_change(row.holds, base.holds)}".strip()]
    if row.holds.verdict != base.holds.verdict:
        said.append(f"**was {base.holds.verdict}**")
    if row.reproduced.verdict != base.reproduced.verdict:
        said.append(f"Reproduced? **{row.reproduced.verdict}, was {base.reproduced.verdict}**")
    if change := _change(row.reproduced, base.reproduced):
        said.append(f"Our run of the paper's steps: {_number(row.reproduced.value)}{change}")
    details = "".join(f"<br><small>{markup.prose(text)}</small>" for text in said if text)
    return f"Holds? {markup.badge(row.holds.verdict)}{details}"


def _change(answer: Answer, base: Answer) -> str:
    if answer.value is None or base.value is None or answer.value == base.value:
        return ""
    return f" **{_number(answer.value - base.value, '+', 2)}**"


def _number(value: Any, sign: str = "", digits: int = 3) -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 99.5 else f"{value:{sign}.{digits}g}"


def _has_flipped(claim: list[Judgement]) -> bool:
    return len({(row.reproduced.verdict, row.holds.verdict) for row in claim}) > 1


def _has_changed(claim: list[Judgement]) -> bool:
    numbers = {(r.reproduced.value, r.holds.value, r.holds.low, r.holds.high) for r in claim}
    return _has_flipped(claim) or len(numbers) > 1


def _movement(claim: list[Judgement]) -> tuple[bool, float]:
    return _has_flipped(claim), max(_step(claim[0], row) for row in claim)


def _step(base: Judgement, row: Judgement) -> float:
    """A move in the corrected result, in widths of the interval or else in its own size."""
    before, after = base.holds, row.holds
    if before.value is None or after.value is None or before.value == after.value:
        return 0.0
    width = math.nan if before.low is None or before.high is None else before.high - before.low
    scale = width if width > 0 else max(abs(before.value), abs(after.value))
    return abs(after.value - before.value) / scale
