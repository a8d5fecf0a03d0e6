"""The computed parts of prose pages, as HTML: stories, tallies, upshots and notices."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import Any

from bclit import markup
from bclit.chapters import Chapter
from bclit.publishing.ledger import Record
from bclit.publishing.parameters import parameter_rows
from bclit.verdicts import HEADINGS, Answer, Judgement, Link, Verdict, evidence_link

_HOLDS = {"yes": "Holds", "no": "Does not hold", "unclear": "Unclear", "untested": "Not tested"}
_MOST_UNFOLDED = 5


def story(told: list[Record], verdicts: list[Judgement], link: Link) -> Record | None:
    """A paper's story, with the verdict on its first headline claim.

    Where this build's pages tell no story, that verdict's own words stand in.
    """
    row = next((row for row in verdicts if row.headline), None)
    if not told and verdicts:
        row = row or verdicts[0]
        told = [{"claimed": row.claim, "arises": row.reproduced.finding, "left": row.holds.finding}]
    verdict = f' <a href="{escape(link(row))}">{_badge(row, "Verdict: ")}</a>' if row else ""
    return told[0] | {"verdict": verdict} if told else None


def stories(papers: list[tuple[Chapter, Record]], link: Callable[[str], str]) -> str:
    """A row for each paper: what it claimed, how that can arise, and what is left."""
    rows = [(_paper(paper, link), *markup.story_parts(told, "question")) for paper, told in papers]
    return markup.grid(["Paper", *markup.STORY.values()], rows, "verdicts stories") if rows else ""


def _paper(chapter: Chapter, link: Callable[[str], str]) -> str:
    doi = chapter.doi and f', <a href="https://doi.org/{escape(chapter.doi)}">DOI</a>'
    return f"{_opener(chapter, link)}<br><small>{escape(chapter.authors)}{doi}</small>"


def _opener(chapter: Chapter, link: Callable[[str], str]) -> str:
    return f'<a href="{link(f"book/chapters/{chapter.name}/index")}">{escape(chapter.title)}</a>'


def _badge(row: Judgement, before: str = "") -> str:
    words = f"{before}{_HOLDS[row.holds.verdict]}".capitalize()
    return f'<span class="verdict verdict-{row.holds.verdict}">{words}</span>'


def scorecard(
    verdicts: list[tuple[Chapter, list[Judgement]]], link: Callable[[str], str], download: str
) -> str:
    """For each chapter, how many claims got each answer."""

    def tally(answers: Iterable[Answer]) -> str:
        counts = Counter(answer.verdict for answer in answers)
        return " ".join(
            f'<span class="verdict verdict-{verdict}">{counts[verdict]} {verdict}</span>'
            for verdict in Verdict
            if counts[verdict]
        )

    rows = [
        (_opener(chapter, link), str(len(own)), *map(tally, zip(*answers, strict=True)))
        for chapter, own in verdicts
        if (answers := [row.answers.values() for row in own])
    ]
    table = markup.grid(["Chapter", "Claims", *HEADINGS[1:]], rows, "scorecard")
    said = (
        "How many of each chapter's claims got each answer. This is no ranking of the papers: "
        "several claims may restate one result, and a minor claim counts as much as a main one."
    )
    return table + markup.caption(said, download)


def upshot(verdicts: list[Judgement], link: Link) -> str:
    """A chapter's headline claims, each with the numbers of its verdict."""
    items = "".join(_headline(row, link) for row in verdicts if row.headline)
    opening = "The main claims, and how each fared in our test. Brackets hold 95% intervals."
    if any(row.reproduced.result and not row.own_cohort for row in verdicts):
        opening += " <strong>This run is on other patients than the paper's.</strong>"
    return markup.notice("What we found", f'<p>{opening}</p><ul class="upshot">{items}</ul>', "tip")


def _headline(row: Judgement, link: Link) -> str:
    said = markup.prose(f"{row.holds.finding} {row.holds.remarks} {row.changed}".strip())
    detail = f"<small>{said}{evidence_link(row, link)}</small>"
    return f"<li>{_badge(row)} {markup.prose(row.claim)}{detail}</li>"


def stand_in_notice(cohorts: list[Record]) -> str:
    pairs = dict.fromkeys((c["name"], c["stands_in_for"]) for c in cohorts if c["stands_in_for"])
    if not pairs:
        return ""
    names, wanted = (", ".join(dict.fromkeys(column)) for column in zip(*pairs, strict=True))
    body = f"<p>{markup.prose(markup.stand_in_sentence(names, wanted))}</p>"
    return markup.notice("Built on stand-in cohorts", body, "warning")


def left_out_notice(pages: list[Record], link: Callable[[str], str]) -> str:
    """The pages that the cohort cannot serve, by reason."""
    links: dict[str, list[str]] = {}
    for page in pages:
        anchor = f'<a href="{link(page["page"])}">{escape(page["title"])}</a>'
        links.setdefault(page["reason"], []).append(anchor)
    body = "".join(
        f"<p>{markup.prose(reason)} These pages are therefore left out, and their "
        f"claims are untested: {'; '.join(own)}.</p>"
        for reason, own in links.items()
    )
    return markup.notice("Some pages are left out", body, "warning") if pages else ""


def part_notice(parts: Mapping[str, list[int]], chapter: str | None) -> str:
    """How many notebooks were asked for, in each chapter that was not built whole."""
    body = "".join(
        f"<p>This build has {built} of the {whole} notebooks of <code>{escape(name)}</code>, "
        "and its summaries count only those.</p>"
        for name, (built, whole) in parts.items()
        if chapter in (None, name)
    )
    return markup.notice("Part of a chapter", body) if body else ""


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
        (*(f"<code>{escape(text)}</code>" for text in code), escape(meaning))
        for *code, meaning in parameter_rows(chapter)
    ]
    return markup.grid(["Name", "Type", "Default", "Meaning"], rows, "parameters")
