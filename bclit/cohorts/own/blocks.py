"""A table of features, either way up -> numbers by patient."""

import calendar
import functools
import re

import numpy as np
import pandas as pd

from bclit.cohorts.genes import known_symbols
from bclit.cohorts.own.identifiers import ID_NAME, match, named_like_id, patient_of
from bclit.cohorts.own.leaks import copies_of_outcome, named_like_outcome
from bclit.cohorts.own.settings import Block
from bclit.cohorts.own.tables import Table, snake
from bclit.cohorts.own.values import as_text, examples, try_numbers
from bclit.errors import BclitError

SYMBOL_NAME = r"((hugo|hgnc|gene)_?)?symbol|gene_?name|gene"
# No logarithm of an expression level comes near this.
LARGEST_LOG = 100
# With fewer genes than this, a sample's total says little about how deeply it was sequenced.
FEWEST_FOR_DEPTH = 5000


def read_block(
    name: str, table: Table, block: Block, known: pd.Series, notes: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The features of the patients in ``known``, and the gene name that goes with each."""
    cells = table.cells
    in_columns, id_position, samples, found = _locate(table, block, known)
    chosen = list(found)
    if in_columns:
        features, genes = _row_names(table, set(chosen))
        values = _numbers(table, cells.iloc[:, chosen]).T
    else:
        positions = np.arange(cells.shape[1])
        if block.first or block.last:
            ends = [block.first or cells.columns[0], block.last or cells.columns[-1]]
            first, last = (list(cells).index(table.find(end)) for end in ends)
            positions = positions[first : last + 1]
        kept = [p for p in positions if p != id_position and not named_like_id(cells.columns[p])]
        part = cells.iloc[chosen, kept]
        features = genes = list(part)
        values = _numbers(table, part)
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
        + (f" Other {axis}, which are not used: {unused}." if unused > 0 else "")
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
            is_id = re.search(ID_NAME, column) or column == id_name
            if is_id or position == 0 or (position < 5 and cells.iloc[:, position].dtype == object):
                places[position] = list(as_text(cells.iloc[:, position]).fillna(""))
    matches = {place: match(names, known) for place, names in places.items()}
    count = {place: len(set(found.values())) for place, found in matches.items()}
    if not any(count.values()):
        seen = (
            f"{examples(places[p][p < 0 :])} in {w}"
            for p, w in ((-1, "its header"), (0, "its first column"))
            if p in places
        )
        raise BclitError(
            f"No patient is found in {table.name}, which has {' and '.join(seen)}, while the "
            f"clinical table has {examples(known)}. Use the same identifiers in both, or name "
            "the clinical column that holds these under sample."
        )
    rivals = [place for place in count if count[place] > max(count.values()) / 2]
    # Row numbers match numbered patients by accident, so they come last.
    rivals = [place for place in rivals if place != 0 or not _counts_rows(cells)] or rivals
    if -1 in rivals and len(rivals) > 1:
        raise BclitError(
            f"Both the rows and the columns of {table.name} are named like the patients. "
            "Set the block's patients_in to rows or columns."
        )
    best = max(rivals, key=lambda p: (p >= 0 and cells.columns[p] == known.name, count[p]))
    return best == -1, best, places[best], matches[best]


def _counts_rows(cells: pd.DataFrame) -> bool:
    first = pd.to_numeric(cells.iloc[:, 0], errors="coerce")
    return cells.columns[0] in ("", "X", "index") and bool(first.diff()[1:].eq(1).all())


def _row_names(table: Table, patients: set[int]) -> tuple[list[str], list[str]]:
    """The name of the feature in each row, and its gene, from the columns that are no sample."""
    cells = table.cells
    named = [
        position
        for position, column in enumerate(cells)
        if position not in patients
        and (
            position == 0
            or re.search(f"{ID_NAME}|^({SYMBOL_NAME}|name|probe|feature)$", snake(column))
        )
    ]
    if len(named) > 1 and named[0] == 0 and _counts_rows(cells):
        del named[0]
    texts = {position: as_text(cells.iloc[:, position]) for position in named[:5]}
    names = functools.reduce(
        pd.Series.fillna, texts.values(), pd.Series(pd.NA, cells.index, "string")
    )
    if not names.count():
        raise BclitError(f"{table.name} has no column that names its rows. Put the names first.")
    names = names.fillna("unnamed")
    symbols = [texts[p] for p in texts if re.fullmatch(SYMBOL_NAME, snake(cells.columns[p]))]
    return list(names), list(symbols[-1].fillna(names) if symbols else names)


def probe_genes(table: Table) -> dict[str, str]:
    """Probe -> gene, from a platform's table whose first column names the probes."""
    named = [column for column in table.cells if re.fullmatch(SYMBOL_NAME, snake(column))]
    genes = table.text(named[-1] if named else "Gene Symbol")
    pairs = zip(table.text(table.cells.columns[0]), genes, strict=True)
    return {probe: gene for probe, gene in pairs if isinstance(gene, str)}


def _numbers(table: Table, cells: pd.DataFrame) -> np.ndarray:
    is_number = np.array([dtype.kind in "fiub" for dtype in cells.dtypes], dtype=bool)
    if is_number.all():
        values = cells.to_numpy(float, copy=True, na_value=np.nan)
    else:
        values = np.empty(cells.shape)
        values[:, is_number] = cells.loc[:, is_number].to_numpy(float, na_value=np.nan)
        values[:, ~is_number] = _from_text(table, cells.loc[:, ~is_number])
    codes = pd.to_numeric(pd.Series(table.missing, dtype=object), errors="coerce").dropna()
    values[np.isin(values, codes)] = np.nan
    return values


def _from_text(table: Table, cells: pd.DataFrame) -> np.ndarray:
    """Numbers from columns that hold some text. Each odd spelling is worked out once."""
    flat = pd.Series(cells.to_numpy(object).ravel())
    values = pd.to_numeric(flat, errors="coerce").astype(float)
    odd = flat.notna() & (values.isna() | (table.decimal == ","))
    which, spellings = pd.factorize(flat[odd])
    text = as_text(pd.Series(spellings), table.missing)
    read = try_numbers(text, table.name, table.decimal)
    stray = (text.notna() & read.isna()).to_numpy()
    if stray.any():
        column = cells.columns[flat.index[odd][stray[which]][0] % cells.shape[1]]
        raise BclitError(
            f"{table.where(column)} should hold numbers, but the block has "
            f"{examples(text[stray])}. Correct these, list those that mean 'missing' under "
            "missing_values, or give the block's first and last columns."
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


def tidy_features(
    name: str,
    frame: pd.DataFrame,
    genes: list[str],
    outcomes: pd.DataFrame,
    reserved: list[str],
    notes: list[str],
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Drop outcomes, constants and copies, and make names unique. Also gives column -> gene."""
    taken = set(map(snake, reserved))
    leaking = copies_of_outcome(frame, outcomes)
    leaking |= np.array([named_like_outcome(c) or snake(c) in taken for c in frame], dtype=bool)
    if leaking.any():
        notes.append(f"Left out of {name}, as outcomes: {examples(frame.columns[leaking], 20)}.")
    values = frame.to_numpy()
    varies = np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf)
    if not varies.all():
        notes.append(f"Empty or constant features left out of {name}: {(~varies).sum()}.")
    features = pd.DataFrame({"name": frame.columns, "gene": genes})[varies & ~leaking]
    if features.empty:
        raise BclitError(f"The block {name} has no feature that varies between its patients.")
    if name == "expression":
        features = _undated(features, notes)
    twins = features[features["name"].duplicated(keep=False)]
    if len(twins):
        rows = frame.iloc[:, twins.index].T.set_axis(twins.index)
        twins = twins.assign(count=rows.count(axis=1), spread=rows.var(axis=1))
        copied = rows.assign(name=twins["name"]).duplicated()
        twins = twins[~copied].sort_values(["count", "spread"], ascending=False)
        rank = twins.groupby("name").cumcount().loc[lambda rank: rank > 0]
        features.loc[rank.index, "name"] += " (" + (rank + 1).astype(str) + ")"
        features = features.drop(copied.index[copied])
        notes.append(
            f"In {name}, {copied.sum()} exact repeats are left out, and {len(rank)} features that "
            "share a name are numbered, the most complete and variable keeping the plain name."
        )
    kept = pd.DataFrame(values[:, features.index], frame.index, list(features["name"]), copy=False)
    return kept, dict(zip(features["name"], features["gene"], strict=True))


def _undated(features: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Give back their names to the genes that a spreadsheet took for dates."""
    dated = {}
    for gene in features["gene"][features["gene"].str.contains(r"^\d.*-|-\d\d?$")]:
        if found := re.fullmatch(r"\d{4}-(03|09|12)-(\d\d)( 00:00:00)?", gene):
            dated[gene] = f"{int(found[2])}-{calendar.month_abbr[int(found[1])]}"
        elif found := re.fullmatch(r"(?i)(\d\d?)-(mar|sep|dec)|(mar|sep|dec)-(\d\d?)", gene):
            dated[gene] = f"{int(found[1] or found[4])}-{found[2] or found[3]}"
    if not dated:
        return features
    restored = {k: gene for k, gene in known_symbols(dated).items() if not gene[0].isdigit()}
    unclear = [gene for gene in dated if gene not in restored]
    notes.append(
        f"{len(restored)} gene names that had become dates are restored"
        + (f"; {examples(unclear)} could not be told apart or looked up." if unclear else ".")
    )
    return features.replace(restored)


def on_log_scale(name: str, frame: pd.DataFrame, block: Block, notes: list[str]) -> pd.DataFrame:
    """Take logarithms of expression that is plainly without them, or as ``transform`` says."""
    transform, values = block.transform, frame.to_numpy()
    lowest = np.nanmin(values)
    if not transform and name == "expression" and lowest > -1 and np.nanmax(values) > LARGEST_LOG:
        counts = frame.shape[1] >= FEWEST_FOR_DEPTH and not np.nansum(values % 1)
        transform = "log2_cpm" if counts else "log2"
    if transform in ("", "none"):
        return frame
    if lowest <= -1:
        raise BclitError(f"The block {name} has negative values, so set its transform to none.")
    if transform == "log2_cpm":
        frame = frame.div(frame.sum(axis=1).clip(lower=1) / 1e6, axis=0)
    scale = "counts per million" if transform == "log2_cpm" else "value"
    notes.append(f"{name} is taken as log2(1 + {scale}); the block's transform can change that.")
    return np.log2(1 + frame)
