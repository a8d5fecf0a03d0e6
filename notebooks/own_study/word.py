"""The layout of the Word report, which holds what the pages' own passages would have shown."""

import io
import re
from collections.abc import Callable, Mapping
from typing import Any

import docx
import pandas as pd
from docx.oxml import OxmlElement
from docx.shared import Cm, Pt, RGBColor

from bclit.page import Page

WIDTH_CM = 17


def report(page: Page, title: str, sections: Mapping[str, Callable[[], None] | None]) -> bytes:
    """A document with a heading for each section. One with no passage heads those after it."""
    document, numbers, level = docx.Document(), {"table": 0, "figure": 0}, 1
    _set_up(document, title)
    for heading, passage in sections.items():
        with page.collect() as parts:
            passage and passage()
        if passage and not parts:
            continue
        level = 1 if passage is None or heading.startswith("Appendix") else level
        document.add_heading(heading, level)
        level = 2 if passage is None else level
        shown = [part for part in parts if part["kind"] != "text"]
        for part in shown:
            numbers[part["kind"]] += 1
            part["label"] = f"{part['kind'].title()} {numbers[part['kind']]}"
        for part in parts:
            if part["kind"] == "text" and part["text"]:
                _write(
                    document.add_paragraph(),
                    re.sub(r"(?<=.)\*\*(?! )(.+?)\*\*", r"\1", part["text"]),
                )
        if shown:
            _write(document.add_paragraph(), f"See {', '.join(part['label'] for part in shown)}.")
        for part in shown:
            (_table if part["kind"] == "table" else _figure)(document, part)
    document.save(content := io.BytesIO())
    return content.getvalue()


def _set_up(document: Any, title: str) -> None:
    paper = document.sections[0]
    paper.page_width, paper.page_height = Cm(21), Cm(29.7)
    paper.left_margin = paper.right_margin = Cm((21 - WIDTH_CM) / 2)
    for name, size in {
        "Normal": 11,
        "Caption": 9.5,
        "Title": 20,
        "Heading 1": 14,
        "Heading 2": 12,
    }.items():
        font = document.styles[name].font
        font.name, font.size, font.color.rgb = "Calibri", Pt(size), RGBColor(0, 0, 0)
    document.styles["Caption"].font.bold = False
    document.core_properties.author = document.core_properties.comments = ""
    number = OxmlElement("w:fldSimple", {docx.oxml.ns.qn("w:instr"): "PAGE"})
    paper.footer.paragraphs[0]._p.append(number)
    _write(document.add_heading(level=0), title)


def _write(paragraph: Any, text: str, size: float | None = None) -> None:
    """Text with its ``**bold**``. XML cannot hold control characters."""
    plain = re.sub(r"[`\x00-\x08\x0b-\x1f]", "", text)
    for place, words in enumerate(plain.split("**")):
        run = paragraph.add_run(words)
        run.bold, run.font.size = bool(place % 2) or None, size and Pt(size)


def _caption(document: Any, part: Mapping[str, Any]) -> Any:
    paragraph = document.add_paragraph(style="Caption")
    _write(paragraph, f"**{part['label']}.** {part['caption']}")
    return paragraph


def _figure(document: Any, part: Mapping[str, Any]) -> None:
    picture = document.add_picture(io.BytesIO(part["png"]), width=Cm(WIDTH_CM - 1))
    picture._inline.docPr.set("descr", part["alt"])
    document.paragraphs[-1].paragraph_format.keep_with_next = True
    _caption(document, part)


def _table(document: Any, part: Mapping[str, Any]) -> None:
    cells: pd.DataFrame = part["cells"]
    _caption(document, part).paragraph_format.keep_with_next = True
    rows = [[f"**{name[:1].upper()}{name[1:]}**" for name in cells], *cells.to_numpy().tolist()]
    longest = [
        max(max(map(len, name.split()), default=0), *column.str.len().clip(upper=26)) + 3
        for name, column in cells.items()
    ]
    widths = [Cm(WIDTH_CM * each / max(sum(longest), 70)) for each in longest]
    table = document.add_table(len(rows), cells.shape[1], style="Table Grid")
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    for number, (row, texts) in enumerate(zip(table.rows, rows, strict=True)):
        row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit" if number else "w:tblHeader"))
        for cell, text, width in zip(row.cells, texts, widths, strict=True):
            cell.width, paragraph = width, cell.paragraphs[0]
            _write(paragraph, text, 8.5)
            paragraph.paragraph_format.keep_with_next = number < len(rows) - 1 and (
                len(rows) < 25 or number < 2
            )
    document.add_paragraph()
