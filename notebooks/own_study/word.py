"""The layout of the Word report, which holds what the pages' own passages would have shown."""

import io
import re
from collections.abc import Callable, Mapping
from typing import Any

import docx
import numpy as np
import pandas as pd
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from bclit.page import Page

WIDTH_CM, WIDTH_IN_LETTERS = 17, 125


def report(page: Page, title: str, sections: Mapping[str, Callable[[], None] | None]) -> bytes:
    """A document with a heading for each section. One with no passage heads those after it."""
    document, numbers, level = docx.Document(), {"table": 0, "figure": 0}, 1
    _set_up(document, title)
    for heading, passage in sections.items():
        with page.collect() as parts:
            passage and passage()
        if passage and not parts:
            continue
        level = 1 if passage is None or heading.startswith(("References", "Appendix")) else level
        document.add_heading(heading, level)
        level = 2 if passage is None else level
        shown = [part for part in parts if "png" in part or len(part.get("cells", ()))]
        for part in shown:
            numbers[part["kind"]] += 1
            part["label"] = f"{part['kind'].title()} {numbers[part['kind']]}"
        texts = [part["text"] for part in parts if part["kind"] == "text" and part["text"]]
        if shown:
            texts[-1:] = [" ".join([*texts[-1:], f"See {_references(shown)}."])]
        for text in texts:
            # A paper keeps bold type for the word that opens a paragraph.
            _write(document.add_paragraph(), _typeset(re.sub(r"(?<= )\*\*(.+?)\*\*", r"\1", text)))
        for part in shown:
            (_table if part["kind"] == "table" else _figure)(document, part)
    document.save(content := io.BytesIO())
    return content.getvalue()


def _references(parts: list[dict[str, Any]]) -> str:
    found = []
    for kind in ("Table", "Figure"):
        if own := [part["label"].split()[1] for part in parts if part["label"].startswith(kind)]:
            joint = " and " if len(own) == 2 else " to "
            found.append(f"{kind}s {own[0]}{joint}{own[-1]}" if own[1:] else f"{kind} {own[0]}")
    return " and ".join(found)


def _typeset(cell: str) -> str:
    """Text with true minus signs, and with each interval kept on one line."""
    cell = re.sub(r"(?<![^ (])-(?=\d)", "−", cell)
    return re.sub(r"(?<=\d) to (?=[−+\d.]+\))", "\xa0to\xa0", cell)


def _set_up(document: Any, title: str) -> None:
    paper = document.sections[0]
    paper.page_width, paper.page_height = Cm(21), Cm(29.7)
    paper.left_margin = paper.right_margin = Cm((21 - WIDTH_CM) / 2)
    for name, size in {
        "Normal": 10,
        "Caption": 9.5,
        "Title": 20,
        "Heading 1": 14,
        "Heading 2": 12,
    }.items():
        font = document.styles[name].font
        # A heading's theme would otherwise overrule the font.
        font.element.get_or_add_rPr().get_or_add_rFonts().attrib.clear()
        font.name, font.size, font.color.rgb = "Arial", Pt(size), RGBColor(0, 0, 0)
    document.styles["Caption"].font.bold = False
    document.core_properties.author = document.core_properties.comments = ""
    number = OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"})
    paper.footer.paragraphs[0]._p.append(number)
    _write(document.add_heading(level=0), title)


def _write(paragraph: Any, text: str, size: float | None = None) -> None:
    """Text with its bold type, and with names in italics. XML cannot hold control characters."""
    for place, stretch in enumerate(re.sub(r"[\x00-\x08\x0b-\x1f]", "", text).split("**")):
        for inner, words in enumerate(stretch.split("`")):
            run = paragraph.add_run(words)
            run.bold, run.italic = bool(place % 2) or None, bool(inner % 2) or None
            run.font.size = size and Pt(size)


def _caption(document: Any, part: Mapping[str, Any]) -> Any:
    paragraph = document.add_paragraph(style="Caption")
    _write(paragraph, f"**{part['label']}.** {part['caption']}")
    return paragraph


def _figure(document: Any, part: Mapping[str, Any]) -> None:
    picture = document.add_picture(io.BytesIO(part["png"]), width=Cm(WIDTH_CM - 2.5))
    picture._inline.docPr.set("descr", part["alt"])
    document.paragraphs[-1].paragraph_format.keep_with_next = True
    _caption(document, part)


def _table(document: Any, part: Mapping[str, Any]) -> None:
    cells: pd.DataFrame = part["cells"].map(_typeset)
    _caption(document, part).paragraph_format.keep_with_next = True
    if cells.columns[0] in ("cohort", "variable"):
        cells.iloc[:, 0] = cells.iloc[:, 0].mask(cells.iloc[:, 0] == cells.iloc[:, 0].shift(), "")
    rows = [[f"**{name}**" for name in cells], *cells.to_numpy().tolist()]
    # A column has room for its longest word, and shares what is left by the length of its cells.
    words = [[max(map(len, re.split("[ -]", text))) for text in row] for row in rows]
    least = np.max([1.2 * np.array(words[0]) - 1, *words[1:]], axis=0) + 4
    more = (cells.map(len).max().to_numpy() + 3 - least).clip(1, 40)
    widths = least + more * max(WIDTH_IN_LETTERS - least.sum(), 0) / more.sum()
    table = document.add_table(len(rows), cells.shape[1], style="Light Shading")
    table.autofit = False
    table._tbl.tblPr.replace(table._tbl.tblPr[-1], OxmlElement("w:tblLook", {qn("w:val"): "0620"}))
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Cm(WIDTH_CM * width / widths.sum())
    for number, (row, texts) in enumerate(zip(table.rows, rows, strict=True)):
        row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit" if number else "w:tblHeader"))
        for cell, text, column in zip(row.cells, texts, table.columns, strict=True):
            cell.width, paragraph = column.width, cell.paragraphs[0]
            _write(paragraph, text, 8)
            style = paragraph.paragraph_format
            style.space_before = style.space_after = Pt(1.5)
            style.keep_with_next = number < len(rows) - 1 and (len(rows) < 25 or number < 2)
    document.add_paragraph()
