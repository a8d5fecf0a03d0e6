"""The outputs of a notebook.

Each carries a record in its metadata. A build gathers ``results/`` and the site's summaries from
those records, so a notebook writes no files and runs the same way anywhere.
"""

from __future__ import annotations

import base64
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from html import escape
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from bclit import cohorts, markup, plots
from bclit.chapters import load_chapter
from bclit.claims import Evidence, judge
from bclit.cohorts import Cohort
from bclit.errors import BclitError, suggest
from bclit.page import exercises, privacy, tables
from bclit.verdicts import HEADINGS, Judgement, verdict_csv, verdict_table


class Page:
    """What one notebook shows, and the gate that keeps private patients off it.

    Parameters
    ----------
    chapter : str
        The name of the notebook's folder.

    Attributes
    ----------
    chapter : Chapter
        The settings and claims of its ``chapter.yml``.
    cohorts : list of Cohort
        The cohorts loaded so far.
    decided : list of Judgement
        The verdicts reached so far.
    """

    def __init__(self, chapter: str) -> None:
        self.chapter = load_chapter(chapter)
        self.cohorts: list[Cohort] = []
        self.decided: list[Judgement] = []
        self._parts: list[dict[str, Any]] | None = None
        plots.use_style()
        # Importing pooch in a notebook warns that progress bars will be plain text.
        warnings.filterwarnings("ignore", message="IProgress not found")

    def load(self, cohort: str, paper: str | None = None, stand_in: str | None = None) -> Cohort:
        """Load a cohort and say which it is. A private one turns on the privacy gate.

        Parameters
        ----------
        cohort : str
            A name or a path, which is never replaced; or ``"auto"``, for the chapter's cohort
            or, if its files cannot be had, its stand-in.
        paper, stand_in : str, optional
            What ``"auto"`` means in place of the chapter's cohort and stand-in.

        Returns
        -------
        Cohort
            The patients.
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
        _show(html, text, kind="cohort", patients=len(patients), public=patients.public, **facts)
        return patients

    @property
    def own_cohort(self) -> bool:
        """Whether the first cohort loaded is the paper's, whole and with its own endpoint."""
        return self.cohorts[0].is_whole(self.chapter.cohort)

    @property
    def private(self) -> bool:
        """Whether any cohort that the page has loaded is private."""
        return not all(cohort.public for cohort in self.cohorts)

    @property
    def least(self) -> int:
        """The fewest patients for whom a cell, step or point on this page may stand."""
        return privacy.FEWEST if self.private else 1

    def shows(self, *counts: float) -> bool:
        """Whether a percentage, mean or verdict that rests on these counts may be published.

        Parameters
        ----------
        *counts : float
            Numbers of patients.

        Returns
        -------
        bool
            False if the page is private and any of them is above zero and under five.
        """
        return not (self.private and any(map(privacy.is_small, counts)))

    def counts(self, *parts: float) -> list[str]:
        """The parts of one total, in words from which no small count can be worked out.

        Parameters
        ----------
        *parts : float
            Numbers of patients.

        Returns
        -------
        list of str
            Such as ``"315"`` or, on a private page, ``"fewer than 5"`` and ``"899 to 902"``.
        """
        exact = np.array(parts, float)[:, None]
        low, high = privacy.bounds(exact) if self.private else (exact, exact)
        return list(map(privacy.in_words, low.ravel(), high.ravel()))

    def count(self, patients: float, of: float | None = None) -> str:
        """A number of patients, in words that are safe to publish.

        Parameters
        ----------
        patients : float
            The number.
        of : float, optional
            The total that it is part of, if a reader knows it. The rest is then protected too.

        Returns
        -------
        str
            The number, or a range as from :meth:`counts`.
        """
        return self.counts(patients, 0 if of is None else of - patients)[0]

    def masked(self, data: pd.DataFrame, counts: Iterable[Any] = ()) -> pd.DataFrame:
        """A table as it may be drawn. :meth:`figure` does this for you.

        Parameters
        ----------
        data : DataFrame
            The exact table.
        counts : iterable, optional
            Further columns that count patients, as in :meth:`table`.

        Returns
        -------
        DataFrame
            On a private page, a small count is NaN and a range is its middle.
        """
        return privacy.gate(data, counts, words=False) if self.private else data

    def shared(self) -> SimpleNamespace:
        """The names in the chapter folder's ``_shared.py``.

        Returns
        -------
        SimpleNamespace
            An attribute for each name.
        """
        return SimpleNamespace(**self.chapter.shared())

    def say(self, *sentences: str) -> None:
        """Show sentences that were made from results, as one paragraph.

        Parameters
        ----------
        *sentences : str
            Plain text, which may mark bold and code as Markdown does. Empty ones are skipped.
        """
        text = " ".join(filter(None, sentences))
        if not self._collected(kind="text", text=text):
            _show(_said(text), text)

    def warn(self, title: str, text: str) -> None:
        """Show a caution in a box.

        Parameters
        ----------
        title, text : str
            The box's heading and its sentences.
        """
        if not self._collected(kind="text", text=f"**{title}.** {text}"):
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
        counts: Iterable[Any] = (),
        patient_rows: bool = False,
    ) -> None:
        """Show a table, and keep it at full precision as ``results/CHAPTER/name.csv``.

        Parameters
        ----------
        name : str
            Letters, digits and underscores.
        data : DataFrame
            The exact table. Columns ``value``, ``low`` and ``high`` are shown as one.
        caption : str
            What the table holds, and for which patients.
        across : str, optional
            A column whose values become the headings.
        digits : int, default=2
            The number of decimals shown.
        most : int, default=40
            The most rows to show. The download has them all.
        counts : iterable, optional
            Columns that count patients, besides ``patients``, ``events``, ``deaths`` and
            ``censored``.
        patient_rows : bool, default=False
            Whether a row is one patient. A private page withholds such a table.

        Notes
        -----
        On a private page, a count of one to four reads "fewer than 5", and the largest count
        beside it becomes a range. A row is dropped if its ``support``, or else its ``patients``,
        is so small. A curve keeps only the rows whose running count ``so_far`` has moved by
        five, and ``at_risk`` is rounded down. ``support`` and ``so_far`` are never published.
        """
        if self._has_private_rows(data, patient_rows):
            self.say(caption, "This table has a row for each patient, so it is not shown.")
            return
        safe, note = self._gated(data, counts)
        shown, caption = tables.as_text(safe, across, digits), caption + note
        if self._collected(kind="table", name=name, caption=caption, cells=shown):
            return
        if len(shown) > most:
            caption += f" The first {most} of {len(shown):,} rows are shown."
        shown = shown.head(most)
        self._captioned(name, safe, caption, tables.as_html(shown), shown.to_string(index=False))

    def figure(
        self,
        name: str,
        figure: Any,
        data: pd.DataFrame,
        caption: str,
        alt: str,
        *,
        counts: Iterable[Any] = (),
        patient_rows: bool = False,
    ) -> None:
        """Show a figure, and keep it and its data in ``results/CHAPTER/``.

        Parameters
        ----------
        name : str
            Letters, digits and underscores.
        figure : callable or figure
            A function that draws the table that it is given, once that has passed the privacy
            gate. It returns a matplotlib figure or a ``plots.explorer``. A figure that is already
            drawn will do, but is withheld if the gate changes its data.
        data : DataFrame
            The exact table behind the figure.
        caption : str
            What is drawn, for which patients, and how to read it.
        alt : str
            A description for a reader who cannot see the figure.
        counts : iterable, optional
            Further columns that count patients, as in :meth:`table`.
        patient_rows : bool, default=False
            Whether a point is one patient. A private page withholds such a figure.
        """
        safe, note = self._gated(data, counts)
        undrawable = note and (safe.empty or not callable(figure))
        if undrawable or self._has_private_rows(data, patient_rows):
            self.say(
                "To protect privacy, a figure is left out here: parts of it would stand for "
                f"fewer than {privacy.FEWEST} patients."
            )
            return
        figure, caption = (
            figure(self.masked(data, counts)) if callable(figure) else figure,
            caption + note,
        )
        record = {"kind": "figure", "name": name, "alt": alt, "caption": caption}
        if self._parts is not None:
            self._parts.append(record | {"png": plots.to_images(figure, 300)[0]})
            return
        if isinstance(figure, Figure):
            png, svg, width = plots.to_images(figure)
            bundle: dict[str, Any] = {"image/png": base64.b64encode(png).decode()}
            metadata = {"image/png": {"width": width}, "bclit": record | {"svg": svg}}
        else:
            bundle = {
                "text/html": plots.explorer_html(figure, name, alt),
                "application/vnd.plotly.v1+json": json.loads(figure.to_json()),
            }
            metadata = {"bclit": {"kind": "explorer"}}
        display(bundle | {"text/plain": alt}, metadata=metadata, raw=True)
        self._captioned(name, safe, caption)

    def file(self, name: str, content: str | bytes, label: str) -> None:
        """Offer a file for download, and keep it as ``results/CHAPTER/name``. It is not gated.

        Parameters
        ----------
        name : str
            The file's name, such as ``model.yml``.
        content : str or bytes
            What it holds.
        label : str
            The text of the link.
        """
        data = content.encode() if isinstance(content, str) else content
        link = markup.saved_by_link(name, "application/octet-stream", data, escape(label))
        _show(
            f"<p>{link}</p>", label, kind="file", name=name, base64=base64.b64encode(data).decode()
        )

    def embed(self, html: str, alt: str) -> None:
        """Show HTML of your own, such as a calculator. It is neither escaped nor gated.

        Parameters
        ----------
        html : str
            The mark-up, with any script inline, so that it works offline.
        alt : str
            What stands in its place where HTML cannot be shown.
        """
        _show(html, alt)

    @contextmanager
    def collect(self) -> Iterator[list[dict[str, Any]]]:
        """Gather sentences, tables and figures for a report, in place of showing them.

        Yields
        ------
        list of dict
            What :meth:`say`, :meth:`warn`, :meth:`table` and :meth:`figure` would have shown,
            after the privacy gate. The ``kind`` is ``"text"``, with ``text``; ``"table"``, with
            ``name``, ``caption`` and a DataFrame of ``cells``; or ``"figure"``, with ``name``,
            ``caption``, ``alt`` and a ``png`` at 300 dots an inch.
        """
        self._parts = []
        try:
            yield self._parts
        finally:
            self._parts = None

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
        """Show the steps from the published number to the corrected one, which open the chapter.

        Parameters
        ----------
        steps : DataFrame
            A row for each ``step``, with its ``protocol``, ``value``, ``low`` and ``high``, and
            ``shuffled``, its value on shuffled outcomes.
        measure : str
            The axis label.
        claimed, arises, left : str
            A short sentence each: what the paper claimed, how that can arise, and what is left.
        reference : float, optional
            The value that a guess would get.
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

    def answer(self, topic: str, *sentences: str, lead: str = "") -> None:
        """Show a finding that is part of the book's answer, which the front page gathers.

        Parameters
        ----------
        topic : str
            A few words that head the finding.
        *sentences : str
            The finding.
        lead : str, optional
            A short sentence for the opening paragraph of the gathered answer.
        """
        text, anchor = " ".join(filter(None, sentences)), re.sub(r"\W+", "-", topic.lower())
        html = f'<span id="finding-{anchor}"></span>{markup.notice(topic, _said(text), "tip")}'
        _show(
            html,
            text,
            kind="finding",
            topic=topic,
            text=text,
            lead=lead,
            anchor=f"finding-{anchor}",
        )

    def decide(self, **evidence: tuple[Evidence, Evidence]) -> None:
        """Judge claims of ``chapter.yml`` in this passage, to which their verdicts then link.

        Parameters
        ----------
        **evidence : tuple
            For each claim's id, the as-published result and the corrected one.
        """
        claims, rows = self.chapter.claims, []
        for claim, (as_published, corrected) in evidence.items():
            if claim not in claims:
                raise BclitError(f"chapter.yml has no claim {claim!r}. {suggest(claim, claims)}")
            rows.append(judge(claims[claim], as_published, corrected, self.own_cohort, claim))
        earlier = [row for row in self.decided if row.id not in evidence]
        self.decided = [*earlier, *rows]
        anchors = "".join(f'<span id="{row.anchor}"></span>' for row in rows)
        file = "_".join([self.chapter.name, "verdict", *evidence][:3])
        link = markup.caption("", markup.download_link(file, verdict_csv(rows)))
        html = anchors + verdict_table(rows, earlier=earlier) + link
        _show(html, _verdict_text(rows), kind="verdicts", verdicts=list(map(asdict, rows)))

    def verdicts(self, **evidence: tuple[Evidence, Evidence]) -> None:
        """List the verdicts that this page has reached, and judge any that remain.

        Parameters
        ----------
        **evidence : tuple
            As for :meth:`decide`.
        """
        if earlier := [row for row in self.decided if row.id not in evidence]:
            cells = [
                (
                    f'<a href="#{row.anchor}">{markup.prose(row.claim)}</a>',
                    *(markup.badge(answer.verdict) for answer in row.answers.values()),
                )
                for row in earlier
            ]
            _show(markup.grid(HEADINGS, cells), _verdict_text(earlier))
        if evidence:
            self.decide(**evidence)

    def check(self, answer: Any, expected: Any, hint: str, tolerance: float = 1e-6) -> None:
        """Say whether an exercise is answered correctly.

        Parameters
        ----------
        answer : object
            The student's answer, or ``...`` if she has given none.
        expected : object or callable
            The right value, or a function that tries the answer out and returns True or False.
        hint : str
            What a wrong answer is told.
        tolerance : float, default=1e-6
            How far a number may be from the right one. Rounding to two decimals is also allowed.

        Raises
        ------
        AssertionError
            If the answer is wrong, or is right in another form, such as a percentage.
        """
        if answer is ...:
            self.say("Not answered yet.")
        elif exercises.is_right(answer, expected, tolerance):
            self.say("Correct.")
        elif form := exercises.better_form(answer, expected, tolerance):
            raise exercises.wrong_answer(form, "That is the right value, in another form. ")
        else:
            raise exercises.wrong_answer(hint)

    def _collected(self, **part: Any) -> bool:
        if self._parts is not None:
            self._parts.append(part)
        return self._parts is not None

    def _gated(self, data: pd.DataFrame, counts: Iterable[Any]) -> tuple[pd.DataFrame, str]:
        """The table as it may be published, and a note for its caption if that changed it."""
        exact = data.drop(columns=privacy.UNSHOWN, errors="ignore")
        safe = privacy.gate(data, counts) if self.private else exact
        return safe, "" if safe.equals(exact) else f" {privacy.NOTE}"

    def _has_private_rows(self, data: pd.DataFrame, patient_rows: bool) -> bool:
        private = [cohort for cohort in self.cohorts if not cohort.public]
        names = {cohort.clinical.index.name for cohort in private} - {None}
        return bool(private) and (patient_rows or bool(names & set(data.index.names)))

    def _captioned(
        self, name: str, data: pd.DataFrame, caption: str, html: str = "", text: str = ""
    ) -> None:
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise BclitError(f"{name!r} becomes a file name; use letters, digits and underscores.")
        table = tables.as_csv(data)
        html += markup.caption(caption, markup.download_link(f"{self.chapter.name}_{name}", table))
        _show(html, f"{text}\n{caption}".strip(), kind="table", name=name, csv=table)


def _verdict_text(rows: list[Judgement]) -> str:
    return "\n".join(
        f"{row.id}: " + ", ".join(f"{q} {a.verdict} {a.result}" for q, a in row.answers.items())
        for row in rows
    )


def _said(text: str) -> str:
    return f'<p class="bclit-say">{markup.prose(text)}</p>'


def _show(html: str, text: str, /, **record: Any) -> None:
    # Of a private run, a build publishes only the outputs that carry a record.
    metadata = {"bclit": record or {"kind": "text"}}
    display({"text/html": html, "text/plain": text}, metadata=metadata, raw=True)


def _caution(title: str, text: str) -> str:
    return markup.notice(title, f"<p>{markup.prose(text)}</p>", "warning")
