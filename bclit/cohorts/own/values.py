"""Cells as people type them -> numbers, categories and dates."""

import functools
import json
import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from bclit.errors import BclitError

MISSING = (
    *("", "NA", "N/A", "n.a.", "NaN", "NaT", "<NA>", "null", "ND", "n.d.", "?", ".", "--", "'--"),
    *("missing", "unknown", "unk", "not available", "not applicable", "not reported", "–", "—"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Not Reported]", "[Unknown]"),
    *("[Discrepancy]", "[Pending]", "[Completed]", "_missing", "blank(s)"),
    *("#N/A", "#VALUE!", "#DIV/0!", "#NUM!", "#REF!"),
)
YES_NO = dict.fromkeys(["yes", "y", "true", "positive", "positve", "pos", "+"], 1.0)
YES_NO |= dict.fromkeys(["no", "n", "false", "negative", "neg", "-"], 0.0)
# A value that shows which mark is the decimal one: "1,234" and "1.234" do not.
_SHOWS_DECIMAL = (
    r"[-+]?(0?{0}\d+|[\d{1}]+{0}(\d\d?|\d{{4,}})|\d{{4,}}{0}\d+|\d+({1}\d{{3}})+{0}\d+)"
)
_SIGN = r"[<>!]=|[<>+]|(?<=[\w(])-(?=$|[\s/)])|(?<= )-$"
_PLAIN_SIGNS = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!=", "·": "."} | dict.fromkeys("−–‐", "-")
)
_UNIT = r"\s*(%|mm|cm|years?|yrs?|months?|days?)$"
_WHOLE = re.compile(r"^(-?\d+)[.,](0|00|0{4,})$")
UNKNOWN_CODES = (-9999, -999, -99, 888, *range(988, 1000), 8888, *range(9990, 10000), 99999)
_DATE_FORMATS = ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m/%d"]
_DATE_FORMATS += ["%d/%b/%Y", "%d/%b/%y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y"]


class CodesError(BclitError):
    """A column holds what may be codes for "unknown"."""


def examples(values: Iterable[object], count: int = 4) -> str:
    """The first few distinct values, quoted for a message."""
    distinct = list(dict.fromkeys(str(value)[:60] for value in values))
    return ", ".join(map(repr, distinct[:count])) + (", ..." if len(distinct) > count else "")


def squeeze(text: object) -> str:
    """Text in one Unicode form, without stray, repeated or invisible spaces."""
    plain = unicodedata.normalize("NFKC", str(text))
    return " ".join(plain.replace("\u200b", "").replace("\ufeff", "").split())


@functools.lru_cache(100_000)
def snake(name: str) -> str:
    """A name in lower case, with its words joined by underscores."""
    return re.sub(r"[\W_]+", "_", squeeze(name).casefold()).strip("_") or name


def heading_key(name: str) -> str:
    """What two headings must share to be one variable: their words, signs and comparisons."""
    signs = re.findall(_SIGN, name.replace("+/-", "").translate(_PLAIN_SIGNS))
    return " ".join([snake(name), *signs])


def bare(heading: str) -> str:
    """A heading's letters and digits, without a legend or the section that an export adds."""
    section = "cases|demographic|diagnoses|samples|follow_ups"
    legend = r"\([^(]*([=;]|\d{4}|yy|yes\W+no)[^(]*\)"  # Codes, years, or a date's form.
    heading = re.sub(rf"(?i)^({section})\.|\.({section})$|:ch1$|{legend}", "", heading[:200])
    # "ER+" is the variable ER, but "ER-" and "age > 50" are not the variables that they name.
    return re.sub("[_ +]", "", heading_key(heading))


def is_reversed(heading: str) -> bool:
    """Whether a legend in the heading, such as "(0=yes, 1=no)", turns 0 and 1 round."""
    yes = r"yes|pos|present|n?\+|dead|died|dece|event|relap|recur|metas|progr"
    no = r"no\b|not\b|none|neg|absent|n0|alive|living|cens"
    code_first = rf"\b0 ?[=:-] ?({yes})(?![^,;=]*\bfree)|\b1 ?[=:-] ?({no})"
    code_last = rf"[(\[,;/] ?(({yes})\w* ?= ?0|({no})[\w ]*= ?1)\b"
    return bool(re.search(f"{code_first}|{code_last}", heading.casefold()))


def recogniser(meanings: dict[str, str], padding: str) -> Callable[[str], str]:
    """A function that says which of the meanings a heading has, but for padding; or else ""."""
    cores = "|".join(f"(?P<_{n}>{form})" for n, form in enumerate(meanings.values()))
    pattern = re.compile(f"(?:{padding}){{0,9}}?(?:{cores})(?:{padding}){{0,9}}")

    def meaning(heading: str) -> str:
        found = pattern.fullmatch(bare(heading))
        return list(meanings)[int(str(found.lastgroup)[1:])] if found else ""

    return meaning


def as_text(cells: pd.Series, also_missing: Iterable[str] = ()) -> pd.Series:
    """Cells as tidy text, with every spelling of "missing" made missing."""
    if pd.api.types.infer_dtype(cells) != "string":
        cells = cells.astype(object).map(_cell_text, na_action="ignore")
    which, distinct = pd.factorize(cells)
    words = list(map(_cell_text, distinct))
    missing = set(map(code, [*MISSING, *also_missing, *([] if "+" in words else ["-"])]))
    tidy = pd.array([*(None if code(word) in missing else word for word in words), None], "string")
    return pd.Series(tidy[which], cells.index, name=cells.name)


def code(text: str) -> str:
    """Text in which "Dead" and "dead" are the same, as are "1" and "1.0"."""
    return _WHOLE.sub(r"\1", text.casefold()) if text.endswith("0") else text.casefold()


def _cell_text(cell: object) -> str:
    # A spreadsheet holds the identifier or code 7 as 7.0, and guards text as ="007".
    text = squeeze(cell).removesuffix(".0" if isinstance(cell, float) else "")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells show, if they show one and only one."""
    cells = [cell.strip("<>=≤≥ ").lower().partition("e")[0] for cell in cells]
    forms = {a: re.compile(_SHOWS_DECIMAL.format(f"\\{a}", f"\\{b}")) for a, b in (".,", ",.")}
    shown = [mark for mark, form in forms.items() if any(map(form.fullmatch, cells))]
    return shown[0] if len(shown) == 1 else None


def try_numbers(text: pd.Series, where: str, table_mark: str | None) -> pd.Series:
    """Numbers where the text is one, else NaN. A bound such as ``<0.5`` gives its limit."""
    if text.str.fullmatch(r"-?\d+(\.\d\d?)?").all():
        return text.astype("Float64").astype(float)
    plain = text.str.translate(_PLAIN_SIGNS).str.replace(r"^[<>]=?\s*|^'", "", regex=True)
    if plain.str.extract(_UNIT, expand=False).str.rstrip("s").nunique() == 1:
        plain = plain.str.replace(_UNIT, "", regex=True)
    plain = plain.str.replace(r"(?<=\d)[ '’](?=\d{3}\b)", "", regex=True)
    mark = decimal_mark(plain.dropna().unique()) or table_mark
    grouped = plain.str.fullmatch(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+([.,]\d+)?").fillna(False)
    # "1.234" is taken at its word unless it stands among whole numbers in the hundreds.
    doubtful = plain.str.contains(",").any() or plain.str.fullmatch(r"\d{3}").any()
    if mark is None and grouped.any() and doubtful:
        raise BclitError(
            f"{where} has values such as {examples(text[grouped])}, whose comma or point could "
            "mark decimals or thousands. Save the numbers as 1234.5, with no mark for thousands."
        )
    plain = plain.mask(grouped, plain.str.replace("." if mark == "," else ",", ""))
    return pd.to_numeric(plain.str.replace(",", ".").astype(object).fillna(""), errors="coerce")


def numbers(text: pd.Series, where: str, table_mark: str | None, remedy: str = "") -> pd.Series:
    """Text that must be numbers."""
    values = try_numbers(text, where, table_mark).astype(float)
    stray = text[text.notna() & values.isna()]
    if len(stray):
        raise BclitError(
            f"{where} should hold numbers, but has {examples(stray)}. Correct these, or list "
            f"those that mean 'missing' under missing_values{remedy}."
        )
    return values


def categories(text: pd.Series) -> pd.Series:
    """Categories, in which spellings that differ only in case become the commonest of them."""
    counts = text.value_counts().sort_index().sort_values(kind="stable")
    spelling = {level.casefold(): level for level in counts.index}
    return text.str.casefold().map(spelling).astype(object).astype("category")


def dates(columns: list[pd.Series], where: str, date_format: str | None) -> list[pd.Series]:
    """Columns of dates, in the one format that fits them all."""
    text = pd.concat(columns, ignore_index=True).drop_duplicates()
    if date_format:
        readings = [pd.to_datetime(text, format=date_format, errors="coerce", utc=True)]
    else:
        day = text.str.replace(r"[ T:]\d\d?:\d\d.*|\.0$", "", regex=True)
        # SAS and Stata print 31JAN2024.
        day = day.str.replace(r"^(\d\d?)([A-Za-z]{3})(\d+)$", r"\1/\2/\3", regex=True)
        day = day.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1/\2/\3", regex=True)
        day = day.str.replace(r"[-./, ]+", "/", regex=True)
        readings = [pd.to_datetime(day, format=form, errors="coerce") for form in _DATE_FORMATS]
        # A spreadsheet's count of days. With gaps, to_datetime's own `unit` can overflow.
        serial = day.where(day.str.fullmatch(r"[1-6]\d{4}")).astype(float)
        readings.append(pd.Timestamp("1899-12-30") + serial * pd.Timedelta(1, "D"))
    failures = [text[text.notna() & reading.isna()] for reading in readings]
    fitting = [reading for reading, bad in zip(readings, failures, strict=True) if bad.empty]
    remedy = 'Write dates as 2024-01-31, or give their form, such as date_format: "%d/%m/%Y".'
    if not fitting:
        bad = examples(min(failures, key=len))
        raise BclitError(f"{where} should hold dates in one form, but has {bad}. {remedy}")
    if not all(reading.equals(fitting[0]) for reading in fitting):
        unclear = examples(text.dropna())
        raise BclitError(f"{where} could have the day or the month first: {unclear}. {remedy}")
    return [fitting[0].set_axis(text).reindex(column).set_axis(column.index) for column in columns]


def measurements(
    values: pd.Series, where: str, if_far: Iterable[int] = (), if_beyond: Iterable[int] = ()
) -> pd.Series:
    """The values with infinities made missing. Codes for "unknown" among them are refused.

    Most codes are believed only far from the other values; a registry's own, just beyond them.
    """
    values = values.where(np.isfinite(values))
    odd = values.isin([*UNKNOWN_CODES, *if_far, *if_beyond])
    rest = values[~odd]
    likely = values.isin([9999, *if_beyond]) | (values.duplicated(keep=False) & (values >= 999))
    above = (values > 1.5 * rest.abs().max()) | (likely & (values > rest.max()))
    below = (values < 0) & (rest.min() >= 0) & ((values < -1) | (rest.max() > 1))
    if found := sorted({int(code) for code in values[odd & (above | below)]}):
        raise CodesError(
            f"{where} has {examples(found, 12)}, far from its other values. If that means "
            f"'unknown', add the line missing_values: {{{quoted(str(values.name))}: {found}}}"
        )
    return values


def quoted(text: str) -> str:
    """Text as a cohort file must write it."""
    plain = re.fullmatch(r"(?!null$)[\w/][\w./-]*", text)
    return text if plain else json.dumps(text, ensure_ascii=False)
