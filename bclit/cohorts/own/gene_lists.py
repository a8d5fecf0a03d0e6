"""The rows of a signature's file -> its genes, and their weights if it has any."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from bclit.cohorts.genes import known_symbols
from bclit.cohorts.own.tables import TOTAL, read_rows
from bclit.cohorts.own.values import as_text, decimal_mark, examples, snake, try_numbers
from bclit.errors import BclitError

# The first form that a heading fits gives its role.
_ROLES = {
    "ratio": r"(?!.*(log|ln))(\w+_)?(hr|haz(ard)?|ratio|e(xp)?_(coef|beta|b|β))(_\w+)?",
    "other": r"(?!(coef\w*|beta|β)_se$)(\w+_)?(se|exp|err\w*|p|pval\w*|ci|lower|upper|molecular"
    r"|correlation|variation)(_\w+)?",
    "weight": r"\w*(weight|coef|beta|β|(log|ln)_?(hr|hazard))\w*|b|parameter_estimate|direction"
    r"|sign|s\d|lambda_\w+|koeff\w+|gewicht|poids|peso",
    "symbol": r"(\w+_)?(symbols?|hugo|hgnc)",
    "gene": r"(gene_?)?(gene?s?|names?)|gene_list|features?|variables?|terms?|markers?",
    "probe": r"probe\w*|(\w+_)?id|entrez\w*|accession\w*",
    "set": r"(gene_?)?(sets?|signatures?)(_name)?|gs_name|pathway|module|model",
}
_NAMES = ("symbol", "gene", "probe")
# A direction in words is no gene either, though it must be given as a number.
_NUMBER = r"(?i)[-+−–<]?[\d.,·]*\d(e[-+]?\d+)?[.)]?( ?[(\[*†].*)?|high|low|[-+−↑↓]"
_NUMBER += "|(up|down)([- ]?regulated)?|pos(itive)?|neg(ative)?"
# A gene may be named by a whole number, and a probe may have two genes.
_GENE = r"\d+|(?![-\d.,]+$)\w([\w.|@/:+-]| /// )*"
_SYMBOL = r"[A-Z\d-]+(orf\d+)?"
_TITLE = r"[A-Z][a-z]{6,}|[A-Z]{4,}(_[A-Z]\w*){2,}"  # Such as HALLMARK_E2F_TARGETS.
# What follows a name or a number; but a decimal in brackets after a name may be its weight.
_REMARK = r"^(?![A-Za-z].*\(\W?\d*[.,]\d+\)$)(.*?\S) ?(\(.*\)|[*†‡§]+|[,;:])$"
_HEAD_THEM = "Keep one column headed 'gene' and, for any coefficients, one headed 'weight'."


def read_gene_list(path: Path, left_out: list[str]) -> list[str] | dict[str, float]:
    """A file's genes, or their weights. Rows that are neither go into ``left_out``."""
    rows, name = read_rows(path), path.name
    if ".gmx" in path.suffixes:
        rows = pd.DataFrame(rows).fillna("").T.to_numpy().tolist()
    # A set's name comes first, and then a description, which is often "na" or an address.
    described = rows and all(re.match("na$|http", "".join(row[1:2])) and row[2:] for row in rows)
    if described or {".gmt", ".gmx"} & {*path.suffixes}:
        _check_one_set(name, [row[0] for row in rows])
        return [gene for row in rows for gene in row[2:] if gene]
    header, table, sections = _header_and_body(rows, left_out)
    roles = _roles(header, table)
    _check_one_set(name, [] if "weight" in roles else sections)
    named = [column for role in (*_NAMES, "text") for column in roles.get(role, [])]
    _check_roles(name, header, roles, named)
    if table.empty or not (roles.keys() & {*_NAMES, "weight"}):
        return _plain_list(name, table[named])
    for column in roles.get("set", []):
        _check_one_set(name, list(table[column].dropna().unique()))
    # A probe stands in where there is no symbol.
    names = table[[c for c in named if c == named[0] or c not in roles.get("text", [])]]
    genes = names.T.bfill().iloc[0].fillna("")
    if "weight" not in roles:
        return _plain_list(name, genes[genes != ""].to_frame())
    weights = table[roles["weight"][0]]
    weights = weights.where(as_text(weights).notna() | weights.str.startswith("#"))
    # Reference genes have no weight, and a lasso gives most genes a weight of zero.
    kept = ~weights.fillna("0").str.fullmatch(r"-?0([.,]0*)?(e\+00)?")
    kept &= ~genes.str.fullmatch(r"(?i)\(?intercept\)?|constant|_cons")
    left_out += filter(None, genes[~kept])
    _plain_list(name, genes[kept].to_frame())
    # Two probes of one gene add their weights, since a cohort has one column for the gene.
    probes = names.fillna("").agg(" ".join, axis=1).str.strip()[kept]
    found = pd.Series(weights_of(list(zip(probes, weights[kept], strict=True)), name), dtype=float)
    return found.groupby(dict(zip(probes, genes[kept], strict=True)), sort=False).sum().to_dict()


def weights_of(pairs: list[tuple[str, str]], source: str) -> dict[str, float]:
    """Each gene's weight as a number, however it was typeset."""
    text = pd.Series([weight for _, weight in pairs], dtype="string")
    values = try_numbers(text, f"A column of {source}", decimal_mark(text) or ".")
    weights: dict[str, float] = {}
    for (gene, given), weight in zip(pairs, values, strict=True):
        if not np.isfinite(weight) or given.startswith(("<", ">")):
            raise BclitError(f"In {source}, the weight of {gene} is not a number: {given!r}.")
        if weights.setdefault(gene.strip(), float(weight)) != weight:
            raise BclitError(f"In {source}, {gene} has two weights. Keep one.")
    return weights


def _role(heading: str) -> str:
    return next((role for role, form in _ROLES.items() if re.fullmatch(form, snake(heading))), "")


def _has_number(row: list[str]) -> bool:
    return any(re.fullmatch(_NUMBER, cell) for cell in row)


def _header_and_body(
    rows: list[list[str]], left_out: list[str]
) -> tuple[list[str], pd.DataFrame, list[str]]:
    """The header if there is one, the rows of genes, and the remarks that head some of those."""

    def is_header(place: int, row: list[str]) -> bool:
        # R and pandas head a lone column x, V1, 0 or 1.
        if not place and re.fullmatch("x|V1|[01]", "".join(row)) and len(rows) > 1:
            return True
        over_numbers = sum(map(bool, row)) > 1 or not row[0]
        over_numbers &= any(map(_has_number, rows[place + 1 : place + 3]))
        names = any(_role(cell) in (*_NAMES, "set") and cell != "SET" for cell in row)
        return not _has_number(row) and (names or over_numbers)

    # Titles above the header have few cells, and the table proper begins at its first numbers.
    first = next((n for n, row in enumerate(rows) if n and _has_number(row[1:])), 30)
    found = [n for n, row in enumerate(rows[: min(first, 30)]) if is_header(n, row)]
    start = max(found, key=lambda n: (sum(map(bool, map(_role, rows[n]))), -n), default=-1)
    header, body, above = rows[start] if found else [], list[list[str | None]](), {}
    width = np.median([len(row) for row in rows[start + 1 :]] or [0])
    left_out += [" ".join(filter(None, row)) for row in rows[: max(start, 0)]]
    for row in ([re.sub(_REMARK, r"\1", cell) for cell in row] for row in rows[start + 1 :]):
        cells = list(filter(None, row))
        if re.fullmatch(TOTAL, cells[0]) or _is_remark(cells, len(row) == width):
            above[len(body)] = " ".join(cells)
            left_out.append(above[len(body)])
        else:
            body.append([None if cell in ("", "NA", "---") else cell for cell in row])
    table = pd.DataFrame(body, dtype="string")
    # R writes no heading over row names.
    short = int(width == len(header) + 1)
    header = [] if len(header) == 1 and _role(header[0]) in (*_NAMES, "set") else header
    header = [*[""] * short, *header, *[""] * table.shape[1]]
    return header, table.dropna(axis=1, how="all"), [above[n] for n in above if n < len(body)]


def _is_remark(cells: list[str], usual_width: bool) -> bool:
    """Whether a row is a title, a footnote, a group's heading or the header again."""
    words = {word: word for word in re.findall(r"\b[A-Za-z][a-z]+\b", " ".join(cells))}
    sentence = len(words) > len(cells) / 2 and len(known_symbols(words)) < len(words)
    phrase = bool(words and " " in cells[0]) or bool(re.fullmatch(_TITLE, cells[0]))
    prose = phrase if len(cells) == 1 else sentence and not usual_width
    marked = cells[0].startswith((*"*†‡§", "Abbrev", "Note")) or _role(cells[0]) in _NAMES
    return not _has_number(cells) and (prose or marked)


def _roles(header: list[str], table: pd.DataFrame) -> dict[str, list[int]]:
    """The columns that have each role, by their headings and what they hold."""
    roles: dict[str, list[int]] = {}
    for place, column in enumerate(table):
        cells, role = table[column].dropna(), _role(header[column])
        numeric = cells.str.fullmatch(_NUMBER).mean() >= 0.5 and table.shape[1] > 1
        counts = [str(n) for n in range(int(cells.iloc[0] != "0"), len(cells) + 1)][: len(cells)]
        if numeric and not place and list(cells.str.rstrip(".)")) == counts:
            continue
        if numeric and role not in (*_NAMES, "weight", "ratio"):
            unheaded = not role and header[column] in ("", "x", "V1", "0", "1")
            # Positive numbers that pass 1 may as well be hazard ratios, ranks or identifiers.
            values = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
            doubtful = values.min() > 0 and values.max() > 1 and values.nunique() > 2
            doubtful |= len(cells) < len(table) / 2
            role = "weight" if unheaded and roles and not doubtful else "numbers"
        elif snake(header[column]) == "term" and {"gene", "symbol"} & {*map(_role, header[1:])}:
            role = "set"
        elif role in _NAMES and cells.str.contains(" [^(]").mean() > 0.5:
            role = "description"
        elif not role:
            role = "text"
        roles.setdefault(role, []).append(column)
    return roles


def _check_roles(
    name: str, header: list[str], roles: dict[str, list[int]], named: list[int]
) -> None:
    if "ratio" in roles and "weight" not in roles:
        raise BclitError(
            f"{name} gives hazard ratios, which are not coefficients. Add a column headed "
            "'weight' with their natural logarithms, or remove them, and bclit fits weights."
        )
    doubtful = roles.get("weight", roles.get("numbers", []))
    if len(doubtful) > ("weight" in roles) or (roles and not named):
        under = examples(header[column] or f"column {column + 1}" for column in doubtful or [0])
        raise BclitError(f"In {name}, it is not clear what is meant by {under}. {_HEAD_THEM}")
    repeated = [header[c] for c in roles.get("gene", []) + roles.get("symbol", [])]
    _check_one_set(name, repeated if len(set(repeated)) < len(repeated) else [])


def _plain_list(name: str, table: pd.DataFrame) -> list[str]:
    """The cells as genes. Over several rows and columns, none may be the name of a set."""
    if min(table.shape) > 1:
        edges = {cell: cell for cell in (*table.iloc[0].dropna(), *table.iloc[:, 0].dropna())}
        known = known_symbols(edges)
        if odd := [cell for cell in edges if cell not in known or not re.fullmatch(_SYMBOL, cell)]:
            raise BclitError(
                f"{name} has several rows and columns, which begin with {examples(odd)}. If it "
                f"holds several gene sets, remove all but one. {_HEAD_THEM}"
            )
    genes = [cell for cell in table.to_numpy().ravel() if isinstance(cell, str)]
    if odd := [gene for gene in genes if not re.fullmatch(_GENE, gene)]:
        raise BclitError(f"{name} has {examples(odd)} among its genes. {_HEAD_THEM}")
    return genes


def _check_one_set(name: str, sets: list[str]) -> None:
    if len(sets) > 1:
        raise BclitError(f"{name} holds several gene sets: {examples(sets)}. Keep one in the file.")
