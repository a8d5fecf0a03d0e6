"""The outputs of a notebook.

Each carries a record in its metadata. A build gathers ``results/`` and the site's summaries from
those records, so a notebook writes no files and runs the same way anywhere.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from bclit import markup, plots
from bclit.chapters import Chapter
from bclit.errors import BclitError
from bclit.page import privacy, tables


class Outputs(privacy.Gate):
    """Sentences, tables, figures and files, each shown as the privacy gate allows."""

    chapter: Chapter
    _parts: list[dict[str, Any]] | None = None

    def say(self, *sentences: str) -> None:
        """Show sentences that were made from results, as one paragraph.

        Parameters
        ----------
        *sentences : str
            Plain text, which may mark bold and code as Markdown does. Empty ones are skipped.
        """
        text = " ".join(filter(None, sentences))
        if not self._collected(kind="text", text=text):
            show(said(text), text)

    def warn(self, title: str, text: str) -> None:
        """Show a caution in a box.

        Parameters
        ----------
        title, text : str
            The box's heading and its sentences.
        """
        if not self._collected(kind="text", text=f"**{title}.** {text}"):
            show(markup.caution(title, text), text)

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
        Results that would reveal a withheld count through their digits are rounded.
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
        figure = figure(self.masked(data, counts)) if callable(figure) else figure
        caption, record = caption + note, {"kind": "figure", "name": name, "alt": alt}
        if self._parts is not None:
            self._collected(**record, caption=caption, png=plots.to_images(figure, 300)[0])
            return
        if isinstance(figure, Figure):
            png, svg, width = plots.to_images(figure)
            bundle: dict[str, Any] = {"image/png": base64.b64encode(png).decode()}
            metadata = {"image/png": {"width": width}, "bclit": record}
        else:
            bundle = {
                "text/html": plots.explorer_html(figure, name, alt),
                "application/vnd.plotly.v1+json": json.loads(figure.to_json()),
            }
            metadata, svg = {"bclit": {"kind": "explorer"}}, ""
        display(bundle | {"text/plain": alt}, metadata=metadata, raw=True)
        self._captioned(name, safe, caption, svg=svg)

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
        html = f"<p>{markup.download_link(name, data, label)}</p>"
        show(html, label, kind="file", name=name, base64=base64.b64encode(data).decode())

    def embed(self, html: str, alt: str) -> None:
        """Show HTML of your own, such as a calculator. It is neither escaped nor gated.

        Parameters
        ----------
        html : str
            The mark-up, with any script inline, so that it works offline.
        alt : str
            What stands in its place where HTML cannot be shown.
        """
        show(html, alt)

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

    def _collected(self, **part: Any) -> bool:
        if self._parts is not None:
            self._parts.append(part)
        return self._parts is not None

    def _captioned(
        self, name: str, data: Any, caption: str, html: str = "", text: str = "", svg: str = ""
    ) -> None:
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise BclitError(f"{name!r} becomes a file name; use letters, digits and underscores.")
        file, table = f"{self.chapter.name}_{name}", tables.as_csv(data)
        links = markup.download_link(f"{file}.csv", table)
        links += svg and " " + markup.download_link(f"{file}.svg", svg, "Figure (SVG)")
        html += markup.caption(caption, links)
        show(html, f"{text}\n{caption}".strip(), kind="table", name=name, csv=table, svg=svg)


def said(text: str) -> str:
    return f'<p class="bclit-say">{markup.prose(text)}</p>'


def show(html: str, text: str, /, **record: Any) -> None:
    # Of a private run, a build publishes only the outputs that carry a record.
    metadata = {"bclit": record or {"kind": "text"}}
    display({"text/html": html, "text/plain": text}, metadata=metadata, raw=True)
