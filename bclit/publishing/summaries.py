"""What ``{computed} KIND`` puts on a prose page, from the records in the executed notebooks.

KIND is ``answer``, ``stories``, ``ladders`` (the stories' figures), ``story CHAPTER``,
``upshot CHAPTER``, ``verdicts CHAPTER``, ``scorecard`` or ``parameters CHAPTER``.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from sphinx.util.osutil import relative_uri

from bclit import markup
from bclit.chapters import chapter_names, chapter_of, load_chapter
from bclit.errors import BclitError, suggest
from bclit.publishing import ledger
from bclit.publishing.ledger import Record
from bclit.publishing.parameters import parameter_rows
from bclit.verdicts import HEADINGS, Answer, Judgement, Verdict, evidence_link, verdict_table

_KINDS = ("answer", "stories", "ladders", "story", "upshot", "verdicts", "scorecard", "parameters")
_HOLDS = {"yes": "Holds", "no": "Does not hold", "unclear": "Unclear", "untested": "Not tested"}


@dataclass
class Summaries:
    """The book's records, ``found`` in reading order, as ``page`` shows them in HTML.

    A summary is empty if the build lacks its records.
    """

    found: list[Record]
    page: str

    def render(self, kind: str, *names: str) -> str:
        if kind not in _KINDS:
            raise BclitError(f"{self.page} asks for {kind!r}. {suggest(kind, _KINDS)}")
        return getattr(self, kind)(*names)

    def records(self, kind: str, chapter: str | None = None) -> list[Record]:
        """The records of one kind, in the whole book or in a chapter."""
        own = (record for record in self.found if record["kind"] == kind)
        return [record for record in own if chapter in (None, chapter_of(record["page"]))]

    def link(self, other: str, suffix: str = ".html") -> str:
        return relative_uri(f"{self.page}.html", other + suffix)

    def parameters(self, name: str) -> str:
        rows = parameter_rows(load_chapter(name))
        cells = [(*map(markup.code, code), escape(meaning)) for *code, meaning in rows]
        return markup.grid(["Name", "Type", "Default", "Meaning"], cells, "parameters")

    def answer(self) -> str:
        """Every finding's lead, and then the findings, each linked to its passage."""
        findings = self.records("finding")
        lead = markup.prose(" ".join(each["lead"] for each in findings))
        items = "".join(
            f'<li><a href="{self.link(each["page"])}#{each["anchor"]}"><strong>'
            f"{markup.prose(each['topic'])}</strong></a>. {markup.prose(each['text'])}</li>"
            for each in findings
        )
        basis = (
            "These findings come from our own analyses, averaged over cohorts of patients. We "
            "added several analyses after seeing results, so those need confirming in new cohorts."
        )
        body = f"<p><strong>{lead}</strong> {basis}</p><ul>{items}</ul>"
        return items and markup.notice("The answer: what predicts relapse?", body, "tip answer")

    def stories(self) -> str:
        """A row for each paper: what it claimed, how that can arise, and what is left."""
        rows = []
        for paper in map(load_chapter, chapter_names()):
            if paper.paper and (told := self._story(paper.name)):
                doi = paper.doi and f', <a href="https://doi.org/{escape(paper.doi)}">DOI</a>'
                title = f"{self._opener(paper.name)}<br><small>{escape(paper.authors)}{doi}</small>"
                rows.append((title, *markup.story_parts(told, "question")))
        headings = ["Paper", *markup.STORY.values()]
        return markup.grid(headings, rows, "verdicts stories") if rows else ""

    def ladders(self) -> str:
        figures = "".join(
            f'<p class="rubric">{escape(load_chapter(name).title)}</p>{figure}'
            for name in chapter_names()
            if (figure := self._ladder(name, ""))
        )
        return figures and f"<p>{markup.prose(markup.LADDER)}</p>{figures}"

    def story(self, name: str) -> str:
        told = self._story(name)
        return markup.story(told) + self._ladder(name, markup.LADDER) if told else ""

    def upshot(self, name: str) -> str:
        """A chapter's headline claims, each with the numbers of its verdict."""
        rows, items = self._verdicts(name), ""
        for row in (row for row in rows if row.headline):
            said = markup.prose(f"{row.holds.finding} {row.holds.remarks} {row.changed}".strip())
            detail = f"<small>{said}{evidence_link(row, self._evidence)}</small>"
            items += f"<li>{_badge(row)} {markup.prose(row.claim)}{detail}</li>"
        opening = "The main claims, and how each fared in our test. Brackets hold 95% intervals."
        if any(row.reproduced.result and not row.own_cohort for row in rows):
            opening += " <strong>This run is on other patients than the paper's.</strong>"
        body = f'<p>{opening}</p><ul class="upshot">{items}</ul>'
        return items and markup.notice("What we found", body, "tip")

    def verdicts(self, name: str) -> str:
        rows = self._verdicts(name)
        return self.scorecard(name) + verdict_table(rows, self._evidence) if rows else ""

    def scorecard(self, *names: str) -> str:
        """For each chapter, how many claims got each answer."""
        cells, claims = [], []
        for name in names or chapter_names():
            if rows := self._verdicts(name):
                answers = [row.reproduced for row in rows], [row.holds for row in rows]
                cells.append((self._opener(name), str(len(rows)), *map(_tally, answers)))
                claims += [ledger.claim_row(name, row) for row in rows]
        said = (
            "How many claims got each answer. These counts do not grade a paper: several claims "
            "may restate one result, and a minor claim counts as much as a main one."
        )
        file, table = "_".join([*names, "claims.csv"]), markup.to_csv(ledger.CLAIM_COLUMNS, claims)
        caption = markup.caption(said, markup.download_link(file, table, "Every claim (CSV)"))
        return markup.grid(["Chapter", "Claims", *HEADINGS[1:]], cells, "scorecard") + caption

    def _verdicts(self, name: str) -> list[Judgement]:
        order = list(load_chapter(name).claims)
        rows = ledger.judgements(self.records("verdicts", name))
        return sorted(rows, key=lambda row: order.index(row.id))

    def _evidence(self, row: Judgement) -> str:
        return f"{self.link(row.page)}#{row.anchor}"

    def _opener(self, name: str) -> str:
        address = self.link(f"book/chapters/{name}/index")
        return f'<a href="{address}">{escape(load_chapter(name).title)}</a>'

    def _story(self, name: str) -> Record | None:
        """A paper's story, with the verdict on its first headline claim.

        Where this build's pages tell no story, that verdict's own words stand in.
        """
        if not (rows := self._verdicts(name)):
            return next(iter(self.records("story", name)), None)
        row = next((row for row in rows if row.headline), rows[0])
        verdict = f' <a href="{self._evidence(row)}">{_badge(row, "Verdict: ")}</a>'
        for told in self.records("story", name):
            return told | {"verdict": verdict if row.headline else ""}
        findings = {"arises": row.reproduced.finding, "left": row.holds.finding}
        return {"claimed": row.claim, **findings, "verdict": verdict}

    def _ladder(self, chapter: str, caption: str) -> str:
        """The figure that ``Page.story`` drew."""
        for figure in self.records("figure", chapter):
            if figure["name"] == "story":
                source = self.link(f"_images/{figure['file']}", "")
                image = f'<img class="bclit-figure" src="{source}" alt="{escape(figure["alt"])}">'
                address = f"{self.link(figure['page'])}#story-figure"
                link = f'<a class="bclit-data" href="{address}">How it was made, and its data</a>'
                return image + markup.caption(caption, link)
        return ""


def _badge(row: Judgement, before: str = "") -> str:
    return markup.badge(row.holds.verdict, f"{before}{_HOLDS[row.holds.verdict]}".capitalize())


def _tally(answers: Iterable[Answer]) -> str:
    counts = Counter(answer.verdict for answer in answers)
    return " ".join(markup.badge(v, f"{counts[v]} {v}") for v in Verdict if counts[v])
