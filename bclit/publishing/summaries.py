"""The computed parts of prose pages, as HTML: scorecard, upshots and notices."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from html import escape
from typing import Any

from bclit import markup
from bclit.chapters import Chapter
from bclit.publishing.ledger import Record
from bclit.publishing.parameters import parameter_rows

_ANSWERS = ("yes", "no", "unclear", "untested")
_HOLDS = {"yes": "Holds", "no": "Does not hold", "unclear": "Unclear", "untested": "Not tested"}
_MOST_UNFOLDED = 5
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-\d+)?")


def scorecard(verdicts: list[tuple[Chapter, list[Record]]], link: Callable[[str], str]) -> str:
    """For each chapter, how many claims got each answer."""

    def tally(rows: list[Record], question: str) -> str:
        counts = Counter(row[question]["verdict"] for row in rows)
        return " ".join(
            f'<span class="verdict verdict-{answer}">{counts[answer]} {answer}</span>'
            for answer in _ANSWERS
            if counts[answer]
        )

    rows = [
        (
            f'<a href="{link(f"book/chapters/{chapter.name}/index")}">{escape(chapter.title)}</a>',
            str(len(own)),
            tally(own, "reproduced") if chapter.paper else "our own questions",
            tally(own, "holds"),
        )
        for chapter, own in verdicts
        if own
    ]
    return markup.grid(["Chapter", "Claims", "Reproduced?", "Holds?"], rows, "scorecard")


def findings(verdicts: list[Record]) -> str:
    """The counts of some verdicts, in plain words."""
    if not verdicts:
        return ""
    holds = Counter(row["holds"]["verdict"] for row in verdicts)
    reproduced = Counter(row["reproduced"]["verdict"] for row in verdicts)
    text = f"We checked {len(verdicts)} claims. "
    if reproduced["untested"] < len(verdicts):
        text += f"Following the published steps reproduced {reproduced['yes'] or 'none'} of them"
        if unclear := reproduced["unclear"]:
            text += f"; for {unclear} more, our data are too few or too different to tell"
        text += ". "
    elif any(row["reproduced"]["result"] for row in verdicts):
        text += "None was tested on its paper's own patients. "
    text += (
        "With every model judged only on patients who played no part in making it, "
        f"the evidence supports {holds['yes'] or 'none'} of the claims, "
        f"contradicts {holds['no'] or 'none'} and leaves {holds['unclear'] or 'none'} open"
    )
    text += f"; {holds['untested']} could not be tested." if holds["untested"] else "."
    return f"<p>{text}</p>"


def upshot(verdicts: list[Record]) -> str:
    """A chapter's verdicts in plain words: its headline claims, then the counts."""
    # Only on another cohort does a result that was computed go untested.
    answers = [row["reproduced"] for row in verdicts]
    elsewhere = any(answer["result"] and answer["verdict"] == "untested" for answer in answers)
    items = "".join(_headline(row, elsewhere) for row in verdicts if row["headline"])
    opening = "The main claims, and how each fared in our test. Brackets hold 95% intervals."
    if elsewhere:
        opening += " <strong>This run is on other patients than the paper's.</strong>"
    body = f'<p>{opening}</p><ul class="upshot">{items}</ul>{findings(verdicts)}'
    return markup.notice("What we found", body, "tip")


def _headline(row: Record, elsewhere: bool) -> str:
    """One claim, in the plainer words that its ``headline`` may give."""
    answer = row["holds"]
    plain = row["headline"] if isinstance(row["headline"], dict) else {}
    detail = answer["reason"]
    if answer["result"]:
        result, margin = answer["result"], answer["margin"]
        if plain.get("percent"):
            # Rounding the printed result again could disagree with the notebook's own figure.
            exact = iter([answer[key] for key in ("value", "low", "high")])
            result = _NUMBER.sub(lambda _: f"{next(exact):z.0%}", result)
            margin = _NUMBER.sub(lambda number: f"{float(number[0]):z.0%}", margin)
        detail = f"{(answer | plain)['measure']}: **{result}**. To hold, it must be {margin}."
        if answer["verdict"] == "unclear":
            detail += f" {answer['reason']}"
        if "caveat" in plain and not elsewhere:
            detail += f" {plain['caveat']}"
    label = f'<span class="verdict verdict-{answer["verdict"]}">{_HOLDS[answer["verdict"]]}</span>'
    claim = markup.prose((row | plain)["claim"])
    return f"<li>{label} {claim}<small>{markup.prose(detail)}</small></li>"


def stand_in_notice(cohorts: list[Record]) -> str:
    pairs = dict.fromkeys((c["name"], c["stands_in_for"]) for c in cohorts if c["stands_in_for"])
    if not pairs:
        return ""
    names, wanted = (", ".join(dict.fromkeys(column)) for column in zip(*pairs, strict=True))
    body = f"<p>{markup.prose(markup.stand_in_sentence(names, wanted))}</p>"
    return markup.notice("Built on stand-in cohorts", body, "warning")


def rerun_notice(changed: Mapping[str, Any], command: str) -> str:
    """Which parameters differ from the defaults, and the command that repeats the run."""
    if not changed:
        return ""
    values = ", ".join(f"<code>{escape(f'{name} = {x!r}')}</code>" for name, x in changed.items())
    body = f"<p>These differ from the defaults: {values}.</p>"
    if len(changed) > _MOST_UNFOLDED:
        body = f"<details><summary>{len(changed)} values were changed</summary>{body}</details>"
    if "--profile smoke" in command:
        body = f"<p>This is a quick trial run, and its results mean little.</p>{body}"
    body += f"<p>To repeat this run: <code>{escape(command)}</code></p>"
    return markup.notice("A re-run with other parameters", body)


def parameter_table(chapter: Chapter) -> str:
    rows = [
        (
            f"<code>{name}</code>",
            f"<code>{kind}</code>",
            f"<code>{escape(default)}</code>",
            escape(meaning),
        )
        for name, kind, default, meaning in parameter_rows(chapter)
    ]
    return markup.grid(["Name", "Type", "Default", "Meaning"], rows, "parameters")
