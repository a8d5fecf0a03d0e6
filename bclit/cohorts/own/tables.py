"""CSV, TSV, Excel, Parquet and DataFrames -> one kind of table, with its header found."""

import csv
import io
import itertools
import re
import zipfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from bclit.cohorts.own import files, geo
from bclit.cohorts.own.files import LIMITS, check_limit, reading
from bclit.cohorts.own.settings import ByColumn
from bclit.cohorts.own.values import (
    MISSING,
    as_text,
    bare,
    code,
    decimal_mark,
    examples,
    heading_key,
    snake,
    squeeze,
)
from bclit.errors import BclitError, suggest

ROW_ID = "row id"
# The GDC has a row for each visit and each recurrence: the last visit counts, and the first event.
_GDC_REPEATS = {"daystofollowup": -1, "daystorecurrence": 1, "daystoprogression": 1}
TOTAL = r"(?i)(grand )?totals?:?|sum|mean|average|summe|gesamt"
# The coefficients of coxph and glmnet, among whatever else R prints.
_PRINTED_BY_R = r"(?m)^ +(?:coef +exp\(coef\).*|s\d+|s=\S+|lambda\S*|1)((?:\n[\w(`].*)+)"
# The parsers raise many kinds of error for a damaged file.
_COMPLAINTS = (ValueError, KeyError, SyntaxError, RuntimeError, csv.Error)
_PREAMBLE = 1000
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


class EmptyTableError(BclitError):
    """A file has no rows under a header."""


@dataclass(frozen=True)
class Table:
    """A table's cells, the name that messages call it, and how it writes its values."""

    name: str
    cells: pd.DataFrame
    decimal: str | None = "."
    missing: ByColumn = ()
    is_geo: bool = False
    _texts: dict[str, pd.Series] = field(default_factory=dict, init=False)

    def has(self, column: str) -> bool:
        """Whether a column has this name, but for case, spaces and punctuation."""
        return snake(column) in map(snake, self.cells)

    def find(self, column: str) -> str:
        """The table's own spelling of a column's name."""
        if column in self.cells:
            return column
        alike = [name for name in self.cells if snake(name) == snake(column)]
        # A sign may be left out of a name, unless another heading differs only in its sign.
        lone = heading_key(column) == snake(column) and len(set(map(heading_key, alike))) == 1
        for name in alike:
            if lone or heading_key(name) == heading_key(column):
                return name
        raise BclitError(f"{self.name} has no column {column!r}. {suggest(column, self.cells)}")

    def where(self, column: str) -> str:
        """The column, for the start of a message."""
        return f"In {self.name}, the column {self.find(column)!r}"

    def missing_in(self, column: str) -> list[str]:
        """The user's spellings of "missing" for a column or a block."""
        keys = ("*", snake(column))
        return [word for key, words in self.missing if snake(key) in keys for word in words]

    def rows(self, column: str) -> pd.Series:
        """A column as tidy text, row by row. Of two columns with one heading, the first."""
        if (column := self.find(column)) not in self._texts:
            self._texts[column] = as_text(self.cells[[column]].iloc[:, 0], self.missing_in(column))
        return self._texts[column]

    def text(self, column: str) -> pd.Series:
        """A column with one value for each label of the index. A blank disagrees with nothing."""
        text, copies = self.rows(column), self.cells[[self.find(column)]]
        if copies.shape[1] > 1 and len(copies.T.drop_duplicates()) > 1:
            raise BclitError(f"{self.where(column)} occurs twice, and they differ. Rename one.")
        if text.index.is_unique:
            return text
        if order := _GDC_REPEATS.get(bare(column)):
            text = text.sort_values(key=lambda days: order * pd.to_numeric(days, errors="coerce"))
            return text.groupby(level=0).first().reindex(self.cells.index.unique())
        if (differs := text.map(code, na_action="ignore").groupby(level=0).nunique() > 1).any():
            raise BclitError(
                f"{self.where(column)} differs between rows of the same patient: "
                f"{examples(differs.index[differs])}. Keep one value for each patient, or "
                "check that `id` names the column that identifies patients."
            )
        return text.groupby(level=0, sort=False).first()


def split_sheet(path: Path) -> tuple[Path, str]:
    """The file and the part of a path such as ``study.xlsx#Patients`` or ``all.zip#genes.csv``."""
    found = re.fullmatch(r"(?i)(.+\.(?:xls[xm]?|zip|tar|tgz)(?:\.gz)?)#(.+)", path.name)
    return (path.with_name(found[1]), found[2]) if found else (path, "")


def read_table(path: Path | str, *, block: bool = False, rows: str = "patients") -> Table:
    """Read a table as text or, for a block, as numbers. ``rows`` names the limit on its rows."""
    name, rows = Path(path).name, "rows or columns" if block else rows
    with reading(name, *_COMPLAINTS):
        text = _content(Path(path), rows)
        if isinstance(text, pd.DataFrame):
            return from_frame(name, text)
        is_geo = geo.is_series_matrix(text)
        if is_geo and not block:
            return Table(name, geo.characteristics(text, name), is_geo=True)
        text = geo.table(text, name, "series_matrix" if is_geo else "platform")
        return replace(_parse(name, text, block, rows), is_geo=is_geo)


def read_rows(path: Path) -> list[list[str]]:
    """Every row of a small table or a list, as cells. It may have one column, or no header."""
    with reading(path.name, *_COMPLAINTS):
        text = _content(path, "patients", lists=True)
        text = text if isinstance(text, str) else text.to_csv(index=False)
        if printed := re.search(_PRINTED_BY_R, text):
            text = "gene\tcoef" + re.sub(r"(?m)^`?(\S+?)`? +(\S+).*", r"\1\t\2", printed[1])
        lines = [line for line in text.splitlines() if not line.startswith("#")]
        check_limit(path.name, "patients", len(lines))
        return [list(map(squeeze, row)) for _, row in _split(lines, _separator(lines))]


def _content(path: Path, rows: str, lists: bool = False) -> str | pd.DataFrame:
    """A file's text, whatever it is packed in or called; or a Parquet file's table."""
    (file, sheet), name = split_sheet(path), path.name
    packed = file.name.lower().endswith(files.ARCHIVES)
    content = _member(file, sheet) if packed else files.read_bytes(file)
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_limit(name, "bytes unpacked", sum(item.file_size for item in archive.infolist()))
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            content = _member(file, sheet)
    if content.startswith(b"PAR1"):
        return _parquet(name, content, rows)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _sheet_text(name, content, sheet, rows, lists)
    if "\0" in (text := files.decode(content))[:10_000]:
        raise BclitError(f"{name} is not a table. Save it as CSV, TSV, Excel or Parquet.")
    return text


def from_frame(name: str, frame: pd.DataFrame) -> Table:
    """A DataFrame as a table, whose first column is the index unless that only counts rows."""
    if not isinstance(frame, pd.DataFrame):
        raise BclitError(f"{name} must be a DataFrame, not {type(frame).__name__}.")
    check_limit(name, "rows or columns", max(frame.shape))
    check_limit(name, "cells", frame.size)
    cells = frame.set_axis([squeeze(column) for column in frame.columns], axis=1)
    counts_rows = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    if not counts_rows and (heading := str(frame.index.names[0] or ROW_ID)) not in cells:
        cells.insert(0, heading, frame.index.get_level_values(0))
    return Table(name, cells.reset_index(drop=True))


def _member(path: Path, wanted: str) -> bytes:
    """The named file of an archive, or else its only one or the GDC's clinical.tsv."""
    names = [member.name for member, _ in files.members(path)]
    wanted = wanted or (names[0] if len(names) == 1 else "clinical.tsv")
    if names.count(wanted) != 1:
        raise BclitError(f"{path.name} holds {examples(names)}. Name one, as in {path.name}#FILE.")
    most = LIMITS["bytes unpacked"] + 1
    (content,) = (opener().read(most) for m, opener in files.members(path) if m.name == wanted)
    check_limit(path.name, "bytes unpacked", len(content))
    return content


def _parquet(name: str, content: bytes, rows: str) -> pd.DataFrame:
    try:
        import pyarrow.parquet
    except ImportError:
        raise BclitError(f'{name} needs an extra: run pip install ".[parquet]".') from None
    file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
    check_limit(name, rows, file.metadata.num_rows)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
    check_limit(name, "cells", sum(chunk.num_values for chunk in chunks))
    # A text is stored once however often it recurs, so only unpacking it, in parts, tells its size.
    texts = [chunk for chunk in chunks if "BYTE_ARRAY" in chunk.physical_type]
    stored, size = sum(chunk.total_uncompressed_size for chunk in texts), 0
    check_limit(name, "bytes unpacked", stored)
    for part in file.iter_batches(
        10**8 // (stored + 1) + 1, columns={c.path_in_schema for c in texts}
    ):
        check_limit(name, "bytes unpacked", size := size + part.nbytes)
    return file.read().to_pandas()


def _sheet_text(name: str, content: bytes, sheet: str, rows: str, lists: bool) -> str:
    from xlrd import XLRDError, compdoc

    with reading(name, XLRDError, compdoc.CompDocError, ImportError):
        workbook = pd.ExcelFile(io.BytesIO(content))
        for page in getattr(workbook.book, "worksheets", []):
            check_limit(name, "cells", (page.max_row or 0) * (page.max_column or 0))
        titles = [str(title) for title in workbook.sheet_names]
        if sheet and sheet not in titles:
            raise BclitError(f"{name}: there is no such sheet. {suggest(sheet, titles)}")
        tops = {t: workbook.parse(t, header=None, nrows=50, dtype=str) for t in titles}
        tables = [t for t, top in tops.items() if (_is_list(top) if lists else min(top.shape) > 1)]
        if not sheet and len(tables) > 1:
            raise BclitError(
                f"{name} has tables on the sheets {', '.join(tables)}. "
                f"Name one, as in {name}#{tables[0]}."
            )
        chosen = sheet or (tables or titles)[0]
        most = LIMITS[rows] + _PREAMBLE
        cells = workbook.parse(chosen, header=None, dtype=object, na_filter=False, nrows=most + 1)
    check_limit(name, rows, len(cells) - _PREAMBLE)
    return cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n")


def _is_list(cells: pd.DataFrame) -> bool:
    """Whether a sheet has a column of names such as genes', as a cover sheet has not."""
    filled, name = cells.dropna(how="all").fillna(""), r"[A-Z][A-Z\d-]+|[A-Za-z]\w*\d|\w+_at"
    return any(filled[column].str.fullmatch(name).mean() >= 0.5 for column in filled)


def _parse(name: str, text: str, block: bool, rows: str) -> Table:
    if gct := re.match(r"#1\.3\s+(?:\d+\t){3}(\d+).*\n(.*\n)", text):  # It describes samples too.
        text = gct[2] + text[gct.end() :].split("\n", int(gct[1]))[-1]
    # Enough lines to pass a long preamble, but few of a very wide table.
    found = itertools.islice(re.finditer(r".*\n|.+", text), _PREAMBLE)
    lines = [line[0] for count, line in enumerate(found) if count < 12 or line.start() < 300_000]
    separator = _separator(lines)
    check_limit(name, "rows or columns", max((line.count(separator) for line in lines), default=0))
    numbered = _split(lines, separator)
    position = _header_position([row for _, row in numbered])
    (header_end, header), body = (numbered or [(0, [])])[position], numbered[position + 1 :]
    if not body or len(body[0][1]) < 2 > len(header):
        raise EmptyTableError(
            f"{name} holds no table: it needs a header, rows and two or more columns."
        )
    if all(len(row) == len(header) + 1 for _, row in body) and any(row[-1] for _, row in body):
        header = ["", *header]  # R writes no heading over row names.
    for number, row in body:
        if any(row[len(header) :]):
            raise BclitError(
                f"Line {number} of {name} has {len(row)} values under {len(header)} headings. "
                f"Put quotes around any value that holds a {separator!r}."
            )
    last = text[text.rfind("\n") + 1 :]
    if 0 < last.count(separator) < len(header) - 1 <= min(len(r) for _, r in body[:-1] or body) - 1:
        raise BclitError(f"The last line of {name} is cut short. Save or download it again.")
    mark = decimal_mark(cell for _, row in body[:200] for cell in row[:200])
    below = text[sum(map(len, lines[:header_end])) :].encode()
    if below.count(b"\n") >= LIMITS[rows]:
        check_limit(name, rows, sum(1 for _ in re.finditer(rb"\w.*", below)))
    cells = pd.read_csv(
        io.BytesIO(below),
        sep=separator,
        names=range(max(len(header), *(len(row) for _, row in body))),
        dtype={0: str} if block else str,
        decimal="," if mark == "," != separator else ".",
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[*MISSING, "nan"] if block else [""],
        low_memory=False,
    ).iloc[:, : len(header)]
    cells.columns = [squeeze(heading) for heading in [header[0].lstrip("#"), *header[1:]]]
    cells = _without_blanks(cells)
    cells.columns = [cells.columns[0] or ROW_ID, *cells.columns[1:]]
    return Table(name, cells, mark)


def _split(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    numbered = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(number, row) for number, row in numbered if any(row)]


def _without_blanks(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop empty margins and rows, comments, a closing total and further rows of headings."""
    filled = cells.notna().to_numpy()
    columns = filled.any(axis=0) | (cells.columns != "")
    cells = cells if columns.all() else cells.loc[:, columns]
    first, second = (cells.iloc[:, min(i, cells.shape[1] - 1)].astype(str) for i in (0, 1))
    comment = first.str.startswith(("#", "```")) & (filled.sum(axis=1) < max(2, cells.shape[1] / 2))
    repeated = (first == first.name) & (second == second.name)
    repeated[:3] |= first[:3].str.startswith("CDE_ID")[::-1].cummax()  # TCGA's biotab
    total = first.str.fullmatch(TOTAL)
    total &= total.index >= len(total) - 3
    rows = filled.any(axis=1) & ~comment & ~repeated & ~total
    return cells if rows.all() else cells[rows].reset_index(drop=True)


def _separator(lines: list[str]) -> str:
    """The mark that splits the most lines into one number of fields; the first, of equals."""
    sample = [line for line in lines if line.strip() and not line.startswith("#")]
    sample = [re.sub(r'"[^"]*"', "", line) for line in sample]

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in sample)
        return max((n for fields, n in counts.items() if fields), default=0)

    best = max("\t;|,", key=agreement)
    return best if agreement(best) > len(sample) / 10 else " "


def _header_position(rows: list[list[str]]) -> int:
    """The first row that is about as full as the table, and is not a comment or a title."""
    # pandas leaves the first heading blank.
    filled = [len(row) if all(row[1:]) else sum(map(bool, row)) for row in rows]
    has_number = [any(map(_NUMBER.fullmatch, row)) for row in rows]
    plain = [position for position, row in enumerate(rows) if not row[0].startswith("#")]
    widest = max((filled[position] for position in plain), default=0)
    position = next((position for position in plain if filled[position] > widest / 2), 0)
    while position + 1 < len(rows) and rows[position][0] and not has_number[position + 1]:
        if filled[position + 1] <= filled[position]:
            break
        position += 1
    # A header may itself be written as a comment.
    above = position and has_number[position] and filled[position - 1] >= widest
    return position - 1 if above else position
