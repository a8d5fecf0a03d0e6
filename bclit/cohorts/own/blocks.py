"""A table of features, either way up -> numbers by patient."""

import numpy as np
import pandas as pd

from bclit.cohorts.own.features import names_in, symbol_column
from bclit.cohorts.own.identifiers import counts_rows, match, named_like_id, patient_of
from bclit.cohorts.own.settings import Block
from bclit.cohorts.own.tables import Table
from bclit.cohorts.own.values import as_text, examples, snake, try_numbers
from bclit.errors import BclitError

_FEATURE_NAMES = ("name", "probe", "feature", "gene")


def read_block(
    name: str, table: Table, block: Block, known: pd.Series, notes: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The features of the patients in ``known``, and the gene name that goes with each."""
    cells = table.cells
    in_columns, id_position, samples, found = _locate(table, block, known)
    chosen = list(found)
    if in_columns:
        features, genes = _row_names(table, set(chosen))
        values = _numbers(table, cells.iloc[:, chosen], table.missing_in(name)).T
    else:
        positions = np.arange(cells.shape[1])
        if block.first or block.last:
            ends = [block.first or cells.columns[0], block.last or cells.columns[-1]]
            first, last = (list(cells).index(table.find(end)) for end in ends)
            positions = positions[first : last + 1]
        kept = [p for p in positions if p != id_position and not named_like_id(cells.columns[p])]
        features = genes = list(cells.columns[kept])
        values = _numbers(table, cells.iloc[chosen, kept], table.missing_in(name))
    if infinite := np.isinf(values).sum():
        notes.append(f"In {name}, {infinite} infinite values are taken as missing.")
        values[np.isinf(values)] = np.nan
    frame = pd.DataFrame(values, list(found.values()), features, copy=False)
    frame = _one_sample_each(frame, [samples[position] for position in chosen], table, notes)
    measured = frame.index[frame.notna().to_numpy().any(axis=1)]
    axis = "columns" if in_columns else "rows"
    unused = len(samples) - len(chosen) - in_columns
    notes.append(
        f"{name}: {len(measured)} of {len(known)} patients matched, in the {axis} of {table.name}."
        + (f" Other {axis}, which match no patient: {unused}." if unused > 0 else "")
    )
    return frame.loc[known.index.intersection(measured, sort=False)], genes


def _locate(
    table: Table, block: Block, known: pd.Series
) -> tuple[bool, int, list[str], dict[int, str]]:
    """Whether patients are in columns, else in which column; the names there; their matches."""
    cells, places = table.cells, {}
    if block.patients_in != "rows":
        places[-1] = list(cells)
    if block.patients_in != "columns":
        id_name = snake(str(known.name))
        for position, column in enumerate(map(snake, cells)):
            is_id = named_like_id(column) or column == id_name
            if is_id or position == 0 or (position < 5 and cells.iloc[:, position].dtype == object):
                places[position] = list(as_text(cells.iloc[:, position]).fillna(""))
    matches = {place: match(names, known) for place, names in places.items()}
    count = {place: len(set(found.values())) for place, found in matches.items()}
    if not any(count.values()):
        raise BclitError(
            f"No patient is found in {table.name}, which has {examples(cells.columns[1:])} in its "
            f"header and {examples(cells.iloc[:, 0])} in its first column, while the "
            f"clinical table has {examples(known)}. Use the same identifiers in both. If "
            "another clinical column holds these, add the line sample: COLUMN"
        )
    rivals = [place for place in count if count[place] > max(count.values()) / 2]
    # Row numbers match numbered patients by accident, so they come last.
    if len(rivals) > 1 and counts_rows(cells, cells.columns[0]):
        rivals = [place for place in rivals if place]
    if -1 in rivals and len(rivals) > 1:
        raise BclitError(
            f"Both the rows and the columns of {table.name} are named like the patients. "
            "Add patients_in: rows (or columns) to its block in the cohort file."
        )
    best = max(rivals, key=lambda p: (p >= 0 and cells.columns[p] == known.name, count[p]))
    return best == -1, best, places[best], matches[best]


def _row_names(table: Table, patients: set[int]) -> tuple[list[str], list[str]]:
    """The name of the feature in each row, and its gene, from the columns that are no sample."""
    others = [column for position, column in enumerate(table.cells) if position not in patients]
    symbol = symbol_column(table, others)
    usual = (table.cells.columns[0], symbol)
    named = [c for c in others if c in usual or named_like_id(c) or snake(c) in _FEATURE_NAMES]
    if len(named) > 1 and counts_rows(table.cells, named[0]):
        del named[0]
    names = pd.Series(pd.NA, table.cells.index, "string")
    for column in named[:5]:
        names = names.fillna(names_in(table, column))
    if not names.count():
        raise BclitError(f"{table.name} has no column that names its rows. Put gene names first.")
    names = names.fillna("unnamed")
    genes = names_in(table, symbol).fillna(names) if symbol else names
    return list(names), list(genes)


def _numbers(table: Table, cells: pd.DataFrame, missing: list[str]) -> np.ndarray:
    is_number = np.array([dtype.kind in "fiub" for dtype in cells.dtypes], dtype=bool)
    if is_number.all():
        values = cells.to_numpy(float, copy=True, na_value=np.nan)
    else:
        values = np.empty(cells.shape)
        values[:, is_number] = cells.loc[:, is_number].to_numpy(float, na_value=np.nan)
        values[:, ~is_number] = _from_text(table, cells.loc[:, ~is_number], missing)
    codes = pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce").dropna()
    values[np.isin(values, codes)] = np.nan
    return values


def _from_text(table: Table, cells: pd.DataFrame, missing: list[str]) -> np.ndarray:
    """Numbers from columns that hold some text. Each odd spelling is worked out once."""
    flat = pd.Series(cells.to_numpy(object).ravel())
    values = pd.to_numeric(flat, errors="coerce").astype(float)
    odd = flat.notna() & (values.isna() | (table.decimal == ","))
    which, spellings = pd.factorize(flat[odd])
    text = as_text(pd.Series(spellings), missing)
    read = try_numbers(text, table.name, table.decimal)
    stray = (text.notna() & read.isna()).to_numpy()
    if stray.any():
        column = cells.columns[flat.index[odd][stray[which]][0] % cells.shape[1]]
        raise BclitError(
            f"{table.where(column)} should hold numbers, but the block has "
            f"{examples(text[stray])}. Correct these, list those that mean 'missing' under "
            "missing_values, or name the columns to read with the block's keys first and last."
        )
    values[odd] = read.to_numpy(float)[which]
    return values.to_numpy().reshape(cells.shape)


def _one_sample_each(
    frame: pd.DataFrame, samples: list[str], table: Table, notes: list[str]
) -> pd.DataFrame:
    if frame.index.is_unique:
        return frame
    order = np.argsort(samples, kind="stable")
    frame, names = frame.iloc[order], pd.Series(np.array(samples)[order], frame.index[order])
    repeated = frame.index.duplicated()
    first, later = frame[~repeated], frame[repeated]
    same = np.isclose(later, first.loc[later.index], rtol=0, atol=0, equal_nan=True).all(axis=1)
    for _, own in names[names.index.isin(later.index[~same])].groupby(level=0, sort=False):
        # TCGA's barcodes rank a tumour's aliquots; elsewhere nothing says which to trust.
        if not own.is_unique or patient_of(own.iloc[-1]) == own.iloc[-1]:
            raise BclitError(
                f"{table.name} has different values for one patient, under {examples(own)}. "
                "Keep one sample a patient."
            )
    notes.append(f"{repeated.sum()} samples of {table.name} repeat a patient; the first is used.")
    return first
