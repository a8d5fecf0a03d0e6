"""A user's files -> which are clinical tables, which are blocks, and which maps probes to genes."""

import contextlib
import itertools
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bclit.cohorts.genes import GENE_TABLE
from bclit.cohorts.own.baseline import ALSO_GENES, named_like_risk, variable_of
from bclit.cohorts.own.building import patient_table
from bclit.cohorts.own.features import symbol_column, symbols_of
from bclit.cohorts.own.files import ARCHIVES
from bclit.cohorts.own.headings import ENDPOINTS, endpoint_of
from bclit.cohorts.own.identifiers import counts_rows, identifiers, match, named_like_id
from bclit.cohorts.own.leaks import named_like_outcome
from bclit.cohorts.own.pairs import find_endpoints
from bclit.cohorts.own.settings import Block, Settings
from bclit.cohorts.own.tables import EmptyTableError, Table, read_table
from bclit.cohorts.own.values import bare
from bclit.cohorts.pins import can_fetch
from bclit.errors import BclitError

BLOCK_NAMES = {
    "copy_number": "cna|cnv|copy|gistic",
    "methylation": "methyl",
    "protein": "rppa|prote",
    "images": "imag|slide|histo(?!ry)",
    "expression": "gene(?!ral)|expr|rna|count(?!r?y)",
}
# A run of this many measured columns is a block.
SHORTEST_BLOCK = 30


def sort_files(files: list[str]) -> tuple[Settings, Table]:
    """The settings that name the files, and the patients' table without its blocks' columns."""
    clinical, matrices, runs = {}, {}, {}
    for file in itertools.chain(*map(_parts, files)):
        with contextlib.suppress(EmptyTableError):  # A GEO series may have no matrix.
            matrices[file] = read_table(file, block=True)
        if file not in matrices or len(files) == 1 or _is_clinical(matrices[file]):
            table = clinical[file] = read_table(file)
            if not table.is_geo and (run := _measured_run(matrices[file].cells)):
                runs[file] = Block(file, first=run[0], last=run[-1])
                clinical[file] = replace(table, cells=table.cells.drop(columns=run))
            elif not table.is_geo:
                del matrices[file]
    if not clinical:
        raise BclitError(
            "No file has a usual heading for an outcome, such as os_status. Run `bclit draft` on "
            "the table of patients alone, and add the others under blocks."
        )
    # The table with the outcome comes first, since it says who the patients are.
    order = sorted(clinical, key=lambda f: (not find_endpoints(clinical[f]), clinical[f].is_geo))
    ids = [c for c in identifiers(clinical[order[0]]) if not (variable_of(c) or endpoint_of(c))]
    settings = Settings(clinical=tuple(order), id=next(iter(ids), ""))
    table = patient_table(settings, [clinical[file] for file in order], {}, {}, [])[0]
    blocks, probes = settings.blocks, ""
    for file, matrix in matrices.items():
        column = "" if file in clinical else _column_that_matches(table, matrix)
        if column is None and symbol_column(matrix, matrix.cells):
            probes = file
            continue
        if column and column != settings.id:
            settings = replace(settings, sample=column)
        kind = _kind_by_name(matrix) or "expression"
        name = f"{kind}_{len(blocks) + 1}" if kind in blocks else kind
        blocks[name] = runs.get(file, Block(file))
    if probes and "expression" in blocks:
        blocks["expression"] = replace(blocks["expression"], probes=probes)
    return settings, table


def _parts(file: str) -> list[str]:
    """The file or, of a GDC archive that dates the last contact in a table of visits, both."""
    with contextlib.suppress(BclitError):
        if file.lower().endswith(ARCHIVES):
            visits = read_table(f"{file}#follow_up.tsv")
            if any(visits.rows(c).count() for c in visits.cells if bare(c) == "daystofollowup"):
                return [f"{file}#clinical.tsv", f"{file}#follow_up.tsv"]
    return [file]


def _column_that_matches(table: Table, matrix: Table) -> str | None:
    """The column that names the most of a matrix's samples; the patients' own, of equals."""
    rows = (name for column in identifiers(matrix)[:3] for name in matrix.rows(column).dropna())
    names, columns = [*matrix.cells, *rows], [str(table.cells.index.name), *identifiers(table)]
    found = {c: len(set(match(names, table.rows(c).dropna()).values())) for c in columns}
    best = max(found, key=found.__getitem__)
    # A map's numbered probes may match numbered patients by accident.
    if symbol_column(matrix, matrix.cells):
        return best if match([*matrix.cells], table.rows(best).dropna()) else None
    return best if found[best] else None


def _kind_by_name(table: Table) -> str:
    return next((k for k, words in BLOCK_NAMES.items() if re.search(words, table.name.lower())), "")


def _has_meaning(column: str) -> bool:
    return column not in ALSO_GENES and bool(variable_of(column) or named_like_outcome(column))


def _is_clinical(table: Table) -> bool:
    first, *others = table.cells.columns[int(counts_rows(table.cells, table.cells.columns[0])) :]
    headings = pd.Index(others)
    if table.is_geo or any(endpoint_of(column) in ENDPOINTS for column in headings[:200]):
        return True
    if len(headings) < SHORTEST_BLOCK and any(named_like_risk(c) == "risk" for c in headings):
        return True
    if symbol_column(table, table.cells.filter(regex="(?i)gene|symbol")):
        return False
    if (meaning := any(map(_has_meaning, table.cells))) or _kind_by_name(table):
        return meaning
    few = len(headings) < SHORTEST_BLOCK and not _are_genes(headings)
    of_patients = re.search("(?i)patient|case|subject|sample|^p?id$", first)
    return bool(few and of_patients) or table.cells.dtypes[1:].eq(object).mean() > 0.5


def _are_genes(headings: pd.Index) -> bool:
    # Without the table any word passes for a symbol, and a block's columns all become predictors.
    return can_fetch(GENE_TABLE) and len(symbols_of({c: c for c in headings})) > len(headings) / 2


def _measured_run(cells: pd.DataFrame) -> list[str]:
    """The longest run of numeric columns that mean nothing to us, judged by all of their rows."""

    def is_measured(column: pd.Series) -> bool:
        numeric = column.dtype != object or np.isfinite(_floats(column)).sum() >= column.count() / 2
        return numeric and not (_has_meaning(str(column.name)) or named_like_id(str(column.name)))

    groups = itertools.groupby((column for _, column in cells.items()), is_measured)
    run = max((list(group) for measured, group in groups if measured), key=len, default=[])
    # Clinical codes and whole numbers at either end are not of a kind with the rest.
    fractional = [(np.floor(values) < values).any() for values in map(_floats, run)]
    counts = sum(fractional) < len(run) / 2
    alike = [
        n for n, values in enumerate(run) if fractional[n] or (counts and values.nunique() > 6)
    ]
    return [c.name for c in run[alike[0] : alike[-1] + 1]] if len(alike) >= SHORTEST_BLOCK else []


def _floats(column: pd.Series) -> np.ndarray:
    return pd.to_numeric(column.to_numpy(), errors="coerce").astype(float)
