"""A block's features: which are real, which genes they measure, and on what scale."""

import calendar
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bclit.cohorts.genes import GENE_TABLE, NO_TABLE_NOTE, known_symbols
from bclit.cohorts.own.leaks import copies_of_outcome, named_like_outcome
from bclit.cohorts.own.settings import Block
from bclit.cohorts.own.tables import Table
from bclit.cohorts.own.values import bare, examples, snake, squeeze
from bclit.cohorts.pins import can_fetch
from bclit.errors import BclitError

_SYMBOL_NAMES = ["(hugo|hgnc|gene|approved)?symbols?", "(external|ilmn)?gene(name|assignment)?"]
_SYMBOL_NAMES += ["description"]  # As in a GCT file.
_NO_SYMBOL = r"ENS[A-Z]*\d+(\.\d+)?|\d+|.*_at"
_VERSION = re.compile(r"(?<=\d{11})\.\d+$")  # Of an Ensembl identifier.
_SUMMARY = r"X?__.*|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_.*"
_SUMMARY += "|_?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
# Logarithms of expression stay below the first, and never come near the second.
USUAL_LOG, LARGEST_LOG = 30, 100
# With fewer genes than this, a sample's total says little about how deeply it was sequenced.
FEWEST_FOR_DEPTH = 5000


def names_in(table: Table, column: str) -> pd.Series:
    """The names of features. "UNK" is a gene here, and no spelling of "missing"."""
    cells = table.cells[[column]].iloc[:, 0]
    text = cells.map(squeeze, na_action="ignore").astype("string").str.removesuffix(".0")
    text = text.str.replace(r"^\S+ // (\S+) //.*", r"\1", regex=True)  # Affymetrix's assignments.
    return text.mask(text.isin(["", "NA", "na", "?", "-", "--", "---", "."]))


def symbol_column(table: Table, columns: Iterable[str]) -> str:
    """The column that holds gene symbols, by its heading and by their being single words."""
    headings = {column: bare(column) for column in columns}
    for form in _SYMBOL_NAMES:
        for column in (column for column in headings if re.fullmatch(form, headings[column])):
            names = names_in(table, column).dropna()
            if names.str.fullmatch(rf"(?!(?:{_NO_SYMBOL})$)\S+").sum() > len(names) / 2:
                return column
    return ""


def symbols_of(genes: dict[str, str]) -> dict[str, str]:
    """Feature -> current symbol. A name may join a symbol and a number, as "ESR1|2099" does."""
    parts = {key: re.split(r"\||(?<=\d{11})[_ ]", gene) for key, gene in genes.items()}
    words = {key: [w for w in parts[key] if not re.fullmatch(_NO_SYMBOL, w)] for key in parts}
    return known_symbols({key: names[0] for key, names in words.items() if names})


def gene_symbols(genes: dict[str, str], platform: Table | None, notes: list[str]) -> dict[str, str]:
    """The symbols of the expression block, through a platform's table if there is one."""
    if platform:
        column = symbol_column(platform, platform.cells) or platform.find("Gene Symbol")
        probes = names_in(platform, platform.cells.columns.drop(column)[0])
        pairs = zip(probes, names_in(platform, column), strict=True)
        mapped = {_VERSION.sub("", str(p)): gene for p, gene in pairs if isinstance(gene, str)}
        genes = {k: mapped.get(_VERSION.sub("", k), mapped.get(g, g)) for k, g in genes.items()}
    symbols = symbols_of(genes)
    note = f"expression: {len(symbols):,} of {len(genes):,} features have a known gene symbol."
    if len(symbols) < len(genes) / 2:
        note += (
            " Chapters find genes by symbol. For probes, or Ensembl or Entrez identifiers, give "
            "the block `probes: map.tsv`, a table of those with a column headed symbol."
        )
    notes += [note] if can_fetch(GENE_TABLE) else [note, NO_TABLE_NOTE]
    return symbols


def tidy_features(
    name: str,
    frame: pd.DataFrame,
    genes: list[str],
    outcomes: pd.DataFrame,
    reserved: set[str],
    notes: list[str],
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Drop outcomes, constants and copies, and make names unique. Also gives column -> gene."""
    taken = set(map(snake, reserved))
    named = np.array([named_like_outcome(c) or snake(c) in taken for c in frame], dtype=bool)
    leaking = named | copies_of_outcome(frame, outcomes)
    summary = frame.columns.str.fullmatch(_SUMMARY)
    for reason, unfit in (("they are outcomes", leaking), ("totals of reads", summary)):
        if unfit.any():
            notes.append(f"Left out of {name}, as {reason}: {examples(frame.columns[unfit], 20)}.")
    values = frame.to_numpy()
    varies = np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf)
    if not varies.all():
        notes.append(f"Empty or constant features left out of {name}: {(~varies).sum()}.")
    features = pd.DataFrame({"name": frame.columns, "gene": genes})[varies & ~leaking & ~summary]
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
            "share a name are numbered, as in 'ESR1 (2)'. The most complete keeps the plain name."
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
    if not transform and name == "expression":
        transform = _evident_transform(values[~np.isnan(values)], frame.shape[1])
    if transform in ("", "none"):
        return frame
    if np.nanmin(values) <= -1:
        raise BclitError(f"The block {name} has negative values, so set its transform to none.")
    if transform == "log2_cpm":
        frame = frame.div(frame.sum(axis=1).clip(lower=1) / 1e6, axis=0)
    scale = "counts per million" if transform == "log2_cpm" else "value"
    notes.append(f"{name} is taken as log2(1 + {scale}); the block's transform can change that.")
    return np.log2(1 + frame)


def _evident_transform(values: np.ndarray, genes: int) -> str:
    """What the bulk of the values call for. A few that would overturn it are questioned."""
    high, low = values[values > LARGEST_LOG], values[values <= -1]
    above, few = (values > USUAL_LOG).sum(), len(values) / 1000
    countable = len(high) and genes >= FEWEST_FOR_DEPTH
    fractions = values[values % 1 != 0] if countable else values[:0]
    for strays, decide in (
        (high, above < few or above == len(high) < len(values) / 2),
        (low, len(pd.unique(low)) <= 3 and (len(high) or low.min(initial=0) <= -99)),
        (fractions, len(fractions) < few / 100),
    ):
        if len(strays) and decide:
            found = ", ".join(f"{value:g}" for value in pd.unique(strays)[:5])
            raise BclitError(
                f"The block expression has {found}, unlike the rest, so its scale is unclear. If "
                f"that means 'missing', add the line missing_values: {{expression: [{found}]}}. "
                "Otherwise give the block a transform: none, log2 or log2_cpm."
            )
    if len(low) or not len(high):
        return "none"
    return "log2_cpm" if countable and not len(fractions) else "log2"
