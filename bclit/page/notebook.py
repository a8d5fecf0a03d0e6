"""A notebook's page: its cohorts, its verdicts and its exercises."""

from __future__ import annotations

import re
import warnings
from dataclasses import asdict
from types import SimpleNamespace
from typing import Any

import pandas as pd

from bclit import cohorts, markup, plots
from bclit.chapters import load_chapter
from bclit.claims import Evidence, judge
from bclit.cohorts import Cohort
from bclit.errors import BclitError, suggest
from bclit.page import exercises
from bclit.page.outputs import Outputs, said, show
from bclit.verdicts import HEADINGS, Judgement, verdict_csv, verdict_table


class Page(Outputs):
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
    rounds : bool
        Set it if any share could reveal a withheld count. A private page then gives every result
        in its tables and figures to two decimals.
    """

    def __init__(self, chapter: str) -> None:
        self.chapter = load_chapter(chapter)
        self.cohorts: list[Cohort] = []
        self.decided: list[Judgement] = []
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
        text = f"This page uses cohort `{patients.name}` (n = {len(patients):,}): {patients.title}."
        html = said(text)
        if patients.stands_in_for:
            text += " " + markup.stand_in_sentence(patients.name, patients.stands_in_for)
            html = markup.caution("A stand-in cohort", text)
        facts = {key: getattr(patients, key) for key in ("name", "checksums", "stands_in_for")}
        show(html, text, kind="cohort", patients=len(patients), public=patients.public, **facts)
        return patients

    @property
    def own_cohort(self) -> bool:
        """Whether the first cohort loaded is the paper's, whole and with its own endpoint."""
        return self.cohorts[0].is_whole(self.chapter.cohort)

    def shared(self) -> SimpleNamespace:
        """The names in the chapter folder's ``_shared.py``.

        Returns
        -------
        SimpleNamespace
            An attribute for each name.
        """
        return SimpleNamespace(**self.chapter.shared())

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
        safe = self.masked(steps)
        values = "; ".join(f"{row.step}, {row.value:.2f}" for row in safe.itertuples())
        figure = plots.ladder(safe, measure, reference)
        self.figure("story", figure, steps, markup.LADDER, f"{measure}, step by step: {values}")
        told = {"claimed": claimed, "arises": arises, "left": left}
        show(markup.story(told), " ".join(told.values()), kind="story", **told)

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
        text = " ".join(filter(None, sentences))
        anchor = "finding-" + re.sub(r"\W+", "-", topic.lower())
        html = f'<span id="{anchor}"></span>{markup.notice(topic, said(text), "tip")}'
        show(html, text, kind="finding", topic=topic, text=text, lead=lead, anchor=anchor)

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
        link = markup.caption("", markup.download_link(f"{file}.csv", verdict_csv(rows)))
        html = anchors + verdict_table(rows, earlier=earlier) + link
        show(html, _verdict_text(rows), kind="verdicts", verdicts=list(map(asdict, rows)))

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
            show(markup.grid(HEADINGS, cells), _verdict_text(earlier))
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


def _verdict_text(rows: list[Judgement]) -> str:
    return "\n".join(
        f"{row.id}: " + ", ".join(f"{q} {a.verdict} {a.result}" for q, a in row.answers.items())
        for row in rows
    )
