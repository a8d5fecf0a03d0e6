"""The boxes under a page's title that say how this build differs from the published book."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from bclit import markup
from bclit.publishing.summaries import Summaries

_MOST_UNFOLDED = 5


def gaps(book: Summaries, chapter: str | None, run: Mapping[str, Any]) -> Iterator[str]:
    """The cohorts and pages that a chapter, or the whole book, had to do without."""
    if cohorts := [each for each in book.records("cohort", chapter) if each["stands_in_for"]]:
        names = (", ".join(dict.fromkeys(c[k] for c in cohorts)) for k in ("name", "stands_in_for"))
        yield markup.caution("Built on stand-in cohorts", markup.stand_in_sentence(*names))
    links: dict[str, list[str]] = {}
    for page in book.records("left_out", chapter):
        anchor = f'<a href="{book.link(page["page"])}">{escape(page["title"])}</a>'
        links.setdefault(page["reason"], []).append(anchor)
    if body := "".join(
        f"<p>{markup.prose(reason)} These pages are therefore left out, and their "
        f"claims are untested: {'; '.join(own)}.</p>"
        for reason, own in links.items()
    ):
        yield markup.notice("Some pages are left out", body, "warning")
    if body := "".join(
        f"<p>This build has {built} of the {whole} notebooks of {markup.code(name)}, "
        "and its summaries count only those.</p>"
        for name, (built, whole) in run.get("parts", {}).items()
        if chapter in (None, name)
    ):
        yield markup.notice("Part of a chapter", body)


def rerun(chapter: str | None, run: Mapping[str, Any]) -> str:
    """Which parameters differ from the defaults, and the command that repeats the run."""
    own = [values for name, values in run.get("changed", {}).items() if chapter in (None, name)]
    if not (changed := {name: value for values in own for name, value in values.items()}):
        return ""
    values = ", ".join(markup.code(f"{name} = {value!r}") for name, value in changed.items())
    body = f"<p>These differ from the defaults: {values}.</p>"
    if len(changed) > _MOST_UNFOLDED:
        body = f"<details><summary>{len(changed)} values were changed</summary>{body}</details>"
    if "--profile smoke" in run["command"]:
        body = f"<p>This is a quick trial run, and its results mean little.</p>{body}"
    body += f"<p>To repeat this run: {markup.code(run['command'])}</p>"
    return markup.notice("A re-run with other parameters", body)
