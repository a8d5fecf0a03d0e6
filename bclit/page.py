"""What a notebook shows: computed sentences, tables, figures, verdicts and self-checks.

Each output carries a record in its metadata. A build gathers ``results/`` and the scorecard
from those records, so a notebook writes no files and runs the same way anywhere.
"""

import base64
import json
import re
import warnings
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
from bclit.evaluation.intervals import Estimate


class Page:
    """The outputs of one notebook of the chapter ``chapter``."""

    def __init__(self, chapter: str) -> None:
        self.chapter = load_chapter(chapter)
        self.cohorts: list[Cohort] = []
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
        html = f'<p class="bclit-say">{markup.prose(text)}</p>'
        if patients.stands_in_for:
            text += " " + markup.stand_in_sentence(patients.name, patients.stands_in_for)
            html = _caution("A stand-in cohort", text)
        facts = {key: getattr(patients, key) for key in ("name", "checksums", "stands_in_for")}
        _show(html, text, kind="cohort", patients=len(patients), **facts)
        return patients

    @property
    def own_cohort(self) -> bool:
        """Whether the first cohort loaded is the paper's."""
        first = self.cohorts[0]
        return first.public and first.name == self.chapter.cohort

    def shared(self) -> SimpleNamespace:
        """The names in the chapter folder's ``_shared.py``."""
        return SimpleNamespace(**self.chapter.shared())

    def say(self, *sentences: str) -> None:
        """Show sentences made from results, as plain text with ``**bold**`` and `` `code` ``."""
        text = " ".join(filter(None, sentences))
        _show(f'<p class="bclit-say">{markup.prose(text)}</p>', text)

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
        table is withheld unless the cohort is public.
        """
        if self._is_private(data, patient_rows):
            self.say(caption, "This table has a row for each patient, so it is not shown.")
            return
        shown = _readable(_flat(data), across, digits)
        if len(shown) > most:
            caption += f" The first {most} of {len(shown):,} rows are shown."
        cells = shown.head(most).map(escape).to_numpy().tolist()
        html = markup.grid([escape(_heading(column)) for column in shown], cells)
        self._captioned(name, data, caption, html, shown.head(most).to_string(index=False))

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
        cannot see it. With ``patient_rows`` the data are withheld unless the cohort is public.
        """
        if isinstance(figure, Figure):
            png, width = plots.to_png(figure)
            record = {"kind": "figure", "name": name, "alt": alt, "caption": caption}
            bundle = {"image/png": base64.b64encode(png).decode(), "text/plain": alt}
            display(bundle, metadata={"image/png": {"width": width}, "bclit": record}, raw=True)
        else:
            chart = figure.to_html(
                full_html=False,
                include_plotlyjs=False,
                auto_play=False,
                div_id=f"explorer-{name}",
                config={"displayModeBar": False},
            )
            opening = f'<div class="bclit-explorer" role="figure" aria-label="{escape(alt)}">'
            html = f"{opening}{chart}</div>"
            bundle = {
                "text/html": html,
                "application/vnd.plotly.v1+json": json.loads(figure.to_json()),
            }
            display(bundle, metadata={"bclit": {"kind": "explorer"}}, raw=True)
        self._captioned(name, None if self._is_private(data, patient_rows) else data, caption)

    def verdicts(self, **evidence: tuple[Evidence, Evidence]) -> None:
        """Judge claims of ``chapter.yml``: each id takes the as-published and corrected results."""
        claims = self.chapter.claims
        verdicts: list[dict[str, Any]] = []
        for claim, (as_published, corrected) in evidence.items():
            if claim not in claims:
                raise BclitError(f"chapter.yml has no claim {claim!r}. {suggest(claim, claims)}")
            answers = judge(claims[claim], as_published, corrected, self.own_cohort)
            verdicts.append({"id": claim, "chapter": self.chapter.name} | answers)
        text = "\n".join(
            f"{row['id']}: "
            + ", ".join(
                f"{q} {row[q]['verdict']} {row[q]['result']}" for q in ("reproduced", "holds")
            )
            for row in verdicts
        )
        _show(markup.verdict_table(verdicts), text, kind="verdicts", verdicts=verdicts)

    def check(self, answer: Any, expected: Any, hint: str, tolerance: float = 1e-6) -> None:
        """Check an exercise. ``...`` is no answer yet; a wrong answer raises, with the hint."""
        if answer is ...:
            self.say("Not answered yet.")
            return
        given, wanted = np.asarray(answer), np.asarray(expected)
        if given.shape != wanted.shape:
            right = False
        elif given.dtype.kind in "fiu" and wanted.dtype.kind in "fiu":
            right = np.allclose(given, wanted, rtol=0, atol=tolerance, equal_nan=True)
        else:
            right = np.array_equal(given, wanted)
        if not right:
            error: Any = AssertionError(f"Not quite. {hint}")
            # IPython's usual traceback would print the check, and with it the answer.
            error._render_traceback_ = lambda: [str(error)]
            raise error
        self.say("Correct.")

    def _is_private(self, data: pd.DataFrame, patient_rows: bool) -> bool:
        private = [cohort for cohort in self.cohorts if not cohort.public]
        names = {cohort.clinical.index.name for cohort in private} - {None}
        return bool(private) and (patient_rows or bool(names & set(data.index.names)))

    def _captioned(
        self, name: str, data: pd.DataFrame | None, caption: str, html: str = "", text: str = ""
    ) -> None:
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise BclitError(f"{name!r} becomes a file name; use letters, digits and underscores.")
        link, record = "", {}
        if data is not None:
            flat = _flat(data)
            table = markup.to_csv(flat, flat.astype(object).where(flat.notna(), None).to_numpy())
            link = markup.download_link(name, table)
            record = {"kind": "table", "name": name, "csv": table}
        html += f'<p class="bclit-caption">{markup.prose(caption)} {link}</p>'
        _show(html, f"{text}\n{caption}".strip(), **record)


def _show(html: str, text: str, **record: Any) -> None:
    metadata = {"bclit": record} if record else {}
    display({"text/html": html, "text/plain": text}, metadata=metadata, raw=True)


def _caution(title: str, text: str) -> str:
    return markup.notice(title, f"<p>{markup.prose(text)}</p>", "warning")


def _flat(data: pd.DataFrame) -> pd.DataFrame:
    """The table with a named or textual index as ordinary columns."""
    index = data.index
    if any(index.names) or not pd.api.types.is_integer_dtype(index):
        return data.rename_axis([name or "name" for name in index.names]).reset_index(
            allow_duplicates=True
        )
    return data


def _readable(data: pd.DataFrame, across: str | None, digits: int) -> pd.DataFrame:
    def text(value: Any) -> str:
        if isinstance(value, Estimate):
            return f"{value:.{digits}f}"
        if pd.isna(value):
            return "–"
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if not isinstance(value, float | np.floating):
            return str(value)
        return f"{value:.1g}" if 0 < abs(float(value)) < 10**-digits / 2 else f"{value:z.{digits}f}"

    if {"value", "low", "high"} <= set(data):
        rows = data[["value", "low", "high"]].to_numpy(float)
        merged = [row[0] if np.isnan(row[1:]).all() else Estimate(*row) for row in rows]
        data = data.drop(columns=["low", "high", "splits"], errors="ignore").assign(value=merged)
    shown = data.astype(object).map(text)
    if across:
        keys = [column for column in shown if column not in (across, "value")]
        shown = shown.pivot_table("value", keys, across, aggfunc="first", sort=False)
        shown = shown.fillna("–").reset_index()
        if "metric" in keys:
            shown["metric"] = shown["metric"].map(_heading)
    return shown


def _heading(column: Any) -> str:
    return (plots.METRIC_NAMES | {"value": "estimate"}).get(column, str(column))
