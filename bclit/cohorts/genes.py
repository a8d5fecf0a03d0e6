"""Gene names: old symbols, and those that a spreadsheet made into dates, to current ones."""

import functools
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bclit.cohorts.pins import PINS, can_fetch, fetch
from bclit.cohorts.store import parsed

GENE_TABLE = "genes/hgnc.table.rda"
NO_TABLE_NOTE = (
    "The table of gene symbols is not available, so names are taken as they stand and old "
    "symbols are not recognised. `bclit download` fetches it."
)


def current_symbols(names: Iterable[str]) -> dict[str, str]:
    """Translate gene names to their current HGNC symbols.

    Parameters
    ----------
    names : iterable of str
        Current or old symbols, in any letter case.

    Returns
    -------
    dict
        The symbol of each name. A name that is unknown, or was used for two genes, passes through
        in upper case. So does every name when the table of symbols cannot be had.

    Examples
    --------
    >>> current_symbols(["esr1"])
    {'esr1': 'ESR1'}
    """
    table = _table() if can_fetch(GENE_TABLE) else {}
    return {name: table.get(name.strip().upper(), name.strip().upper()) for name in names}


def known_symbols(names: Mapping[str, str]) -> dict[str, str]:
    """Column -> current symbol, for the columns whose gene name is one that HGNC knows."""
    if not can_fetch(GENE_TABLE):
        return {column: name.strip().upper() for column, name in names.items()}
    table = _table()
    found = {column: table.get(name.strip().upper()) for column, name in names.items()}
    return {column: symbol for column, symbol in found.items() if symbol}


def read_r(path: Path, encoding: str | None = None) -> Any:
    """The contents of an R data file, whose unmarked text is in ``encoding``."""
    import rdata

    with warnings.catch_warnings():
        # R classes without a Python twin are read as their parent class, which is all we need.
        warnings.filterwarnings("ignore", "Missing constructor")
        read = rdata.read_rds if path.suffix == ".rds" else rdata.read_rda
        return read(path, default_encoding=encoding)


@functools.cache
def _table() -> dict[str, str]:
    return parsed("genes", {GENE_TABLE: PINS[GENE_TABLE]["sha256"]}, _read_table)


def _read_table() -> dict[str, str]:
    table = read_r(fetch(GENE_TABLE))["hgnc.table"].astype(object)
    pairs = table.assign(old=table["Symbol"].str.upper())[["old", "Approved.Symbol"]]
    unambiguous = pairs.drop_duplicates().drop_duplicates("old", keep=False)
    approved = {symbol.upper(): symbol for symbol in table["Approved.Symbol"]}
    return dict(unambiguous.to_numpy()) | approved
