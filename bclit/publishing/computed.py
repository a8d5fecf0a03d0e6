"""What ``{computed} KIND`` puts on a prose page, from the records in the executed notebooks.

KIND is ``answer``, ``stories``, ``ladders`` (the stories' figures), ``story CHAPTER``,
``upshot CHAPTER``, ``verdicts CHAPTER``, ``scorecard`` or ``parameters CHAPTER``.
"""

import functools
from dataclasses import dataclass
from html import escape

from sphinx.application import Sphinx

from bclit import markup
from bclit.chapters import Chapter, chapter_names, load_chapter, pages, read_toc
from bclit.errors import BclitError, suggest
from bclit.publishing import ledger, summaries
from bclit.publishing.ledger import Record
from bclit.verdicts import Judgement, verdict_table

_KINDS = ("answer", "stories", "ladders", "story", "upshot", "verdicts", "scorecard", "parameters")


@functools.cache
def _reading_order() -> list[str]:
    return list(pages(read_toc()))


def records(app: Sphinx, kind: str, chapter: str | None = None) -> list[Record]:
    """The records of one kind, in the whole book or in a chapter, in reading order."""
    prefix = f"notebooks/{chapter}/" if chapter else ""
    read = [app.env.metadata.get(page, {}) for page in _reading_order() if page.startswith(prefix)]
    found = (record for metadata in read for record in metadata.get("bclit_records", []))
    return [record for record in found if record["kind"] == kind]


def verdicts_of(app: Sphinx, chapter: str) -> list[Judgement]:
    order = list(load_chapter(chapter).claims)
    rows = ledger.judgements(records(app, "verdicts", chapter))
    return sorted(rows, key=lambda row: order.index(row.id))


def result_address(page: str, file: str) -> str:
    """The way from a page to a file in the site's copy of the results."""
    return f"{'../' * page.count('/')}results/{file}"


def svg_link(page: str, chapter: str, name: str) -> str:
    address = result_address(page, f"{chapter}/{name}.svg")
    return f'<a class="bclit-data" href="{address}">Figure (SVG)</a>'


@dataclass
class Summaries:
    """The summaries as the page ``page`` shows them. Each is empty if the build lacks it."""

    app: Sphinx
    page: str

    def render(self, kind: str, *names: str) -> str:
        if kind not in _KINDS:
            raise BclitError(f"{self.page} asks for {kind!r}. {suggest(kind, _KINDS)}")
        return getattr(self, kind)(*names)

    def parameters(self, name: str) -> str:
        return summaries.parameter_table(load_chapter(name))

    def link(self, other: str) -> str:
        return self.app.builder.get_relative_uri(self.page, other)

    def evidence(self, row: Judgement) -> str:
        return f"{self.link(row.page)}#{row.anchor}" if row.page else ""

    def answer(self) -> str:
        return markup.findings(records(self.app, "finding"), self.link)

    def stories(self) -> str:
        papers = (chapter for chapter in map(load_chapter, chapter_names()) if chapter.paper)
        told = [(chapter, story) for chapter in papers if (story := self._story(chapter))]
        return summaries.stories(told, self.link)

    def ladders(self) -> str:
        figures = "".join(
            f'<p class="rubric">{escape(load_chapter(name).title)}</p>{figure}'
            for name in chapter_names()
            if (figure := self._ladder(name, captioned=False))
        )
        return figures and f"<p>{markup.prose(markup.LADDER)}</p>{figures}"

    def story(self, name: str) -> str:
        told = self._story(load_chapter(name))
        return markup.story(told) + self._ladder(name) if told else ""

    def _story(self, chapter: Chapter) -> Record | None:
        told = records(self.app, "story", chapter.name)
        return summaries.story(told, verdicts_of(self.app, chapter.name), self.evidence)

    def upshot(self, name: str) -> str:
        rows = verdicts_of(self.app, name)
        return summaries.upshot(rows, self.evidence) if rows else ""

    def verdicts(self, name: str) -> str:
        rows = verdicts_of(self.app, name)
        return self.scorecard(name) + verdict_table(rows, self.evidence) if rows else ""

    def scorecard(self, *names: str) -> str:
        verdicts = [(load_chapter(c), verdicts_of(self.app, c)) for c in names or chapter_names()]
        address = result_address(self.page, "claims.csv")
        link = f'<a class="bclit-data" download href="{address}">Every claim (CSV)</a>'
        return summaries.scorecard(verdicts, self.link, link)

    def _ladder(self, chapter: str, captioned: bool = True) -> str:
        """The figure that ``Page.story`` drew."""
        for figure in records(self.app, "figure", chapter):
            if figure["name"] == "story":
                source = f"{'../' * self.page.count('/')}_images/{figure['file']}"
                data = result_address(self.page, f"{chapter}/story.csv")
                links = (
                    f'<a class="bclit-data" href="{self.link(figure["page"])}#story-figure">'
                    f'How it was made</a> <a class="bclit-data" download href="{data}">'
                    f"Data (CSV)</a> {svg_link(self.page, chapter, 'story')}"
                )
                image = f'<img class="bclit-figure" src="{source}" alt="{escape(figure["alt"])}">'
                return image + markup.caption(figure["caption"] if captioned else "", links)
        return ""
