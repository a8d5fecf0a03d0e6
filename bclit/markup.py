"""HTML and CSV in which a user's text stays text. Notebooks and the site both use it."""

import base64
import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

LADDER = (
    "Read the grey line downwards, from the uncorrected analysis to the corrected one: each row "
    "says what changed from the row above. Bars are 95% intervals. A cross shows the same analysis "
    "with the values to be predicted shuffled among the patients, which leaves nothing to find. "
    "The rows show how a number can arise, not what the authors did."
)
STORY = {
    "claimed": "What the paper claimed",
    "arises": "How that can arise",
    "left": "What is left after correction",
}
_MEDIA_TYPES = {"csv": "text/csv", "svg": "image/svg+xml", "ipynb": "application/x-ipynb+json"}


def prose(text: str) -> str:
    """Escape text, keeping only ``**bold**`` and `` `code` `` as mark-up."""
    text = re.sub(r"\*\*(.+?)\*\*", r"<strong>\1</strong>", escape(text))
    return re.sub(r"`(.+?)`", r"<code>\1</code>", text)


def notice(title: str, body: str, kind: str = "note") -> str:
    """A call-out box around ``body``, which is already HTML."""
    heading = f'<p class="admonition-title">{escape(title)}</p>'
    return f'<div class="admonition {kind}">{heading}{body}</div>'


def caution(title: str, text: str) -> str:
    return notice(title, f"<p>{prose(text)}</p>", "warning")


def stand_in_sentence(stand_in: str, wanted: str) -> str:
    return (
        f"The files of {wanted} were not available, so real patients from {stand_in} stand in. "
        "To get the files, run `bclit download`, or point BCLIT_DATA at a copy."
    )


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> str:
    """A table whose cells are already HTML, scrolling sideways where the screen is narrow."""
    # The spaces keep neighbouring cells apart in the search index.
    head = " ".join(f"<th>{cell}</th>" for cell in header)
    body = " ".join(f"<tr>{' '.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead> <tbody>{body}</tbody></table>"
    return f'<div class="bclit-table {kind}" tabindex="0">{table}</div>'


def badge(verdict: str, text: str = "") -> str:
    return f'<span class="verdict verdict-{verdict}">{text or verdict}</span>'


def code(text: str) -> str:
    return f"<code>{escape(text)}</code>"


def caption(text: str, links: str) -> str:
    return f'<p class="bclit-caption">{prose(text)} {links}</p>'


def story(told: Mapping[str, str]) -> str:
    """A paper's story, as the box that opens its chapter."""
    return notice("In short", "".join(f"<p>{part}</p>" for part in story_parts(told)), "tip")


def story_parts(told: Mapping[str, str], kind: str = "") -> list[str]:
    """Each part of ``STORY`` under its title, then any ``verdict``, which is already HTML."""
    parts = [f'<strong class="{kind}">{STORY[key]}:</strong> {prose(told[key])}' for key in STORY]
    return [*parts[:-1], parts[-1] + told.get("verdict", "")]


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun.

    Examples
    --------
    >>> counted(1, "claim"), counted(1200, "gene"), counted(2, "woman", "women")
    ('1 claim', '1,200 genes', '2 women')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def precision(a: float, b: float, digits: int = 2, kind: str = "f") -> str:
    """The shortest format in which two numbers print differently, and subtract as printed.

    Parameters
    ----------
    a, b : float
        The numbers that a sentence compares.
    digits : int, default=2
        The fewest decimals.
    kind : {"f", "%"}, default="f"
        Whether to print decimals or percentages.

    Returns
    -------
    str
        A format for ``a``, ``b`` and their difference.

    Examples
    --------
    >>> precision(0.131, 0.128), precision(0.2640, 0.1560), precision(0.7, 0.6)
    ('.3f', '.3f', '.2f')
    >>> precision(0.1 + 0.2, 0.3)
    '.2f'
    """
    tied = abs(a - b) < 1e-12  # Equal, but for rounding in their sums.
    for places in range(digits, digits + 4):
        form = f".{places}{kind}"
        first, second, change = (float(format(x, form).strip("%")) for x in (a, b, b - a))
        if (first != second or tied) and not abs(second - first - change) > 0.1**places / 2:
            break
    return form


def to_csv(header: Iterable[Any], rows: Iterable[Iterable[Any]]) -> str:
    """CSV that a spreadsheet will not run: text that looks like a formula gets an apostrophe."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+@-]", value) else value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in [header, *rows])
    return text.getvalue()


def download_link(file: str, content: str | bytes, label: str = "Data (CSV)") -> str:
    """A link that holds a file, so that it works in a notebook and in a page opened from disk."""
    data = content.encode() if isinstance(content, str) else content
    kind = _MEDIA_TYPES.get(file.rpartition(".")[2], "application/octet-stream")
    address = f"data:{kind};base64," + base64.b64encode(data).decode()
    return f'<a class="bclit-data" download="{escape(file)}" href="{address}">{escape(label)}</a>'
