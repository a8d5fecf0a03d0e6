"""The outputs of a notebook.

Each carries a record in its metadata. A build gathers ``results/`` and the site's summaries from
those records, so a notebook writes no files and runs the same way anywhere.
"""

import base64
import json
import re
import warnings
from collections.abc import Iterable
from dataclasses import asdict
from types import SimpleNamespace
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from bclit import cohorts, markup, plots
from bclit.chapters import load_chapter
from bclit.claims import Evidence, judge
from bclit.cohorts import Cohort
from bclit.errors import BclitError, suggest
from bclit.evaluation.descriptions import FEWEST_SHOWN
from bclit.page import exercises, tables
from bclit.verdicts import Judgement, verdict_csv, verdict_table


class Page:
    """The outputs of one notebook of the chapter ``chapter``."""

    def __init__(self, chapter: str) -> None:
        self.chapter = load_chapter(chapter)
        self.cohorts: list[Cohort] = []
        self.decided: list[Judgement] = []
        plots.use_style()
        # Importing pooch in a notebook warns that progress bars will be plain text.
        warnings.filterwarnings("ignore", message="IProgress not found")

    def load(self, cohort: str, paper: str | None = None, stand_in: str | None = None) -> Cohort:
        """Load a cohort and say which it is.

        ``"auto"`` means the chapter's cohort (or ``paper``), or its stand-in if that cannot be
        had. Any other name or path is never replaced.
        """
        patients = cohorts.load_or_stand_in(
            cohort, paper=paper or self.chapter.cohort, stand_in=stand_in or self.chapter.stand_in
        )
        if paper is None:
            patients.require(**self.chapter.needs)
        self.cohorts.append(patients)
        text = f"This page uses `{patients.name}` (n = {len(patients):,}): {patients.title}."
        html = _said(text)
        if patients.stands_in_for:
            text += " " + markup.stand_in_sentence(patients.name, patients.stands_in_for)
            html = _caution("A stand-in cohort", text)
        facts = {key: getattr(patients, key) for key in ("name", "checksums", "stands_in_for")}
        _show(html, text, kind="cohort", patients=len(patients), **facts)
        return patients

    @property
    def own_cohort(self) -> bool:
        """Whether the first cohort loaded is the paper's, whole and with its own endpoint."""
        return self.cohorts[0].is_whole(self.chapter.cohort)

    @property
    def least(self) -> int:
        """The fewest patients for whom a cell, step or point on this page may stand."""
        return 1 if all(cohort.public for cohort in self.cohorts) else FEWEST_SHOWN

    def count(self, patients: int) -> str:
        """A number of patients in words that are safe to show."""
        return f"fewer than {self.least}" if 0 < patients < self.least else f"{patients:,}"

    def masked(self, data: pd.DataFrame, columns: Iterable[Any] = tables.COUNTS) -> pd.DataFrame:
        """The table with counts that are too small blanked, and no row for too few ``patients``."""
        return tables.masked(data, columns, self.least)

    def shared(self) -> SimpleNamespace:
        """The names in the chapter folder's ``_shared.py``."""
        return SimpleNamespace(**self.chapter.shared())

    def say(self, *sentences: str) -> None:
        """Show sentences made from results, as plain text with ``**bold**`` and `` `code` ``."""
        text = " ".join(filter(None, sentences))
        _show(_said(text), text)

    def warn(self, title: str, text: str) -> None:
        """Show a caution in a box."""
        _show(_caution(title, text), text)

    def table(
        self,
        name: str,
        data: pd.DataFrame,
        caption: str,
        *,
        across: str | None = None,
        digits: int = 2,
        most: int = 40,
        patient_rows: bool = False,
    ) -> None:
        """Show a table, and keep it at full precision as ``results/CHAPTER/name.csv``.

        Columns ``value, low, high`` are shown as one, and ``across`` names a column whose levels
        become the headings. Only the first ``most`` rows are shown. With ``patient_rows`` the
        table is withheld unless the cohort is public; small counts always are (``masked``).
        """
        if self._has_private_rows(data, patient_rows):
            self.say(caption, "This table has a row for each patient, so it is not shown.")
            return
        if (safe := self.masked(data)) is not data:
            caption += f" What stands for fewer than {self.least} patients is left out."
        shown = tables.as_text(safe, across, digits)
        if len(shown) > most:
            caption += f" The first {most} of {len(shown):,} rows are shown."
        shown = shown.head(most)
        _captioned(name, safe, caption, tables.as_html(shown), shown.to_string(index=False))

    def figure(
        self,
        name: str,
        figure: Any,
        data: pd.DataFrame,
        caption: str,
        alt: str,
        *,
        patient_rows: bool = False,
    ) -> None:
        """Show a matplotlib figure or a ``plots.explorer``, and keep the ``data`` behind it.

        The caption says what is drawn and how to read it; ``alt`` describes it to a reader who
        cannot see it. For a private cohort, a figure is withheld if it has ``patient_rows`` or
        its data have counts that ``masked`` would blank.
        """
        if self._has_private_rows(data, patient_rows) or self.masked(data) is not data:
            self.say(
                f"A figure is left out here, as parts of it would stand for fewer than "
                f"{self.least} of your patients."
            )
            return
        if isinstance(figure, Figure):
            png, svg, width = plots.to_images(figure)
            record = {"kind": "figure", "name": name, "alt": alt, "caption": caption, "svg": svg}
            bundle: dict[str, Any] = {"image/png": base64.b64encode(png).decode()}
            metadata = {"image/png": {"width": width}, "bclit": record}
        else:
            bundle = {
                "text/html": plots.explorer_html(figure, name, alt),
                "application/vnd.plotly.v1+json": json.loads(figure.to_json()),
            }
            metadata = {"bclit": {"kind": "explorer"}}
        display(bundle | {"text/plain": alt}, metadata=metadata, raw=True)
        _captioned(name, data, caption)

    def story(
        self,
        steps: pd.DataFrame,
        measure: str,
        *,
        claimed: str,
        arises: str,
        left: str,
        reference: float | None = None,
    ) -> None:
        """Walk from the published number to the honest one. It opens the chapter and the book.

        Parameters
        ----------
        steps
            A row for each change: ``step``, ``protocol``, ``value``, ``low``, ``high``, and
            ``shuffled``, the step's score when there is nothing to find.
        measure, reference
            The axis label, and the score of a guess.
        claimed, arises, left
            A short sentence each: what the paper claimed, how that can arise, and what is left.
        """
        self.figure(
            "story",
            plots.ladder(steps, measure, reference),
            steps,
            markup.LADDER,
            f"{measure}, step by step: "
            + "; ".join(f"{row.step}, {row.value:.2f}" for row in steps.itertuples()),
        )
        told = {"claimed": claimed, "arises": arises, "left": left}
        _show(markup.story(told), " ".join(told.values()), kind="story", **told)

    def answer(self, *sentences: str) -> None:
        """Show the answer to the book's question, which the front page repeats."""
        said = list(filter(None, sentences))
        _show(markup.answer(said), " ".join(said), kind="answer", sentences=said)

    def decide(self, **evidence: tuple[Evidence, Evidence]) -> None:
        """Judge claims of ``chapter.yml`` in this passage, to which their verdicts then link.

        Each id takes the as-published result and the corrected one.
        """
        claims, rows = self.chapter.claims, []
        for claim, (as_published, corrected) in evidence.items():
            if claim not in claims:
                raise BclitError(f"chapter.yml has no claim {claim!r}. {suggest(claim, claims)}")
            rows.append(judge(claims[claim], as_published, corrected, self.own_cohort, claim))
        self.decided = [*(row for row in self.decided if row.id not in evidence), *rows]
        anchors = "".join(f'<span id="{row.anchor}"></span>' for row in rows)
        link = markup.download_link("verdicts", verdict_csv(rows))
        html = f'{anchors}{verdict_table(rows)}<p class="bclit-caption">{link}</p>'
        _show(html, _verdict_text(rows), kind="verdicts", verdicts=list(map(asdict, rows)))

    def verdicts(self, **evidence: tuple[Evidence, Evidence]) -> None:
        """List the verdicts that this page has reached, and ``decide`` any that remain."""
        if earlier := [row for row in self.decided if row.id not in evidence]:
            cells = [
                (
                    f'<a href="#{row.anchor}">{markup.prose(row.claim)}</a>',
                    *(markup.badge(answer.verdict) for answer in row.answers.values()),
                )
                for row in earlier
            ]
            _show(markup.grid(["Claim", "Reproduced?", "Holds?"], cells), _verdict_text(earlier))
        if evidence:
            self.decide(**evidence)

    def check(self, answer: Any, expected: Any, hint: str, tolerance: float = 1e-6) -> None:
        """Check an exercise against a value, or with a function that tries the answer out.

        ``...`` is no answer yet; a wrong answer raises, with the hint.
        """
        if answer is ...:
            self.say("Not answered yet.")
        elif exercises.is_right(answer, expected, tolerance):
            self.say("Correct.")
        else:
            raise exercises.wrong_answer(hint)

    def _has_private_rows(self, data: pd.DataFrame, patient_rows: bool) -> bool:
        private = [cohort for cohort in self.cohorts if not cohort.public]
        names = {cohort.clinical.index.name for cohort in private} - {None}
        return bool(private) and (patient_rows or bool(names & set(data.index.names)))


def _captioned(name: str, data: pd.DataFrame, caption: str, html: str = "", text: str = "") -> None:
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise BclitError(f"{name!r} becomes a file name; use letters, digits and underscores.")
    table = tables.as_csv(data)
    html += markup.caption(caption, markup.download_link(name, table))
    _show(html, f"{text}\n{caption}".strip(), kind="table", name=name, csv=table)


def _verdict_text(rows: list[Judgement]) -> str:
    return "\n".join(
        f"{row.id}: " + ", ".join(f"{q} {a.verdict} {a.result}" for q, a in row.answers.items())
        for row in rows
    )


def _said(text: str) -> str:
    return f'<p class="bclit-say">{markup.prose(text)}</p>'


def _show(html: str, text: str, **record: Any) -> None:
    metadata = {"bclit": record} if record else {}
    display({"text/html": html, "text/plain": text}, metadata=metadata, raw=True)


def _caution(title: str, text: str) -> str:
    return markup.notice(title, f"<p>{markup.prose(text)}</p>", "warning")
