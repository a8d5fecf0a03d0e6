"""A reader's gene signature: read from what she typed, found in a cohort, and made a score."""

import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bclit.cohorts import Cohort
from bclit.cohorts.genes import current_symbols, known_symbols
from bclit.cohorts.own.files import decode, read_bytes, reading
from bclit.cohorts.own.values import snake
from bclit.core.yaml_files import read_yaml
from bclit.errors import BclitError
from bclit.survival.base import read_outcomes

_GENE_HEADING = re.compile(r"((hugo|hgnc|gene)_?)?(genes?|symbols?|names?)|probe(_id)?|signature")
_WEIGHT_HEADING = re.compile(r"weights?|coef\w*|betas?|log_?hr|direction|sign")
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d([eE][-+]?\d+)?")
_HEAD_THEM = (
    "Head the column of genes 'gene' and that of weights 'weight'. "
    "For a plain list, remove the other columns."
)
# A direction in words is no gene either, though it must be given as a number.
_WEIGHT = re.compile(rf"{_NUMBER.pattern}|(?i:up|down|high|low|positive|negative|[-+−])")


@dataclass(frozen=True)
class Signature:
    """Genes as the reader named them, with her weights if she gave any."""

    genes: tuple[str, ...]
    weights: tuple[float, ...] | None = None

    def measured_in(self, *cohorts: Cohort) -> "Signature":
        """The part that all of these cohorts measure, with each gene once. It may be empty."""
        found = [_columns(cohort, self.genes) for cohort in cohorts]
        first: dict[str, int] = {}
        for place, gene in enumerate(self.genes):
            if all(gene in columns for columns in found):
                kept = first.setdefault(found[0][gene], place)
                if kept != place and self.weights:
                    raise BclitError(
                        f"In the signature, {self.genes[kept]} and {gene} are one gene. "
                        "Give it one weight."
                    )
        weights = self.weights and tuple(self.weights[place] for place in first.values())
        return Signature(tuple(self.genes[place] for place in first.values()), weights)

    def columns(self, cohort: Cohort) -> list[str]:
        """The expression column of each gene, all of which the cohort must measure."""
        found = _columns(cohort, self.genes)
        return [found[gene] for gene in self.genes]

    def coverage(self, *cohorts: Cohort) -> pd.DataFrame:
        """``gene, symbol, status``: used, not measured in a cohort, or an unknown name."""
        found = [(cohort.name, _columns(cohort, self.genes)) for cohort in cohorts]
        known, rows = known_symbols({gene: gene for gene in self.genes}), []
        for gene, symbol in current_symbols(self.genes).items():
            lacking = [name for name, columns in found if gene not in columns]
            status = f"not measured in {' or '.join(lacking)}" if lacking else "used"
            unknown = gene not in known and len(lacking) == len(found)
            rows.append((gene, known.get(gene) and symbol, "unknown name" if unknown else status))
        return pd.DataFrame(rows, columns=["gene", "symbol", "status"])


def _columns(cohort: Cohort, genes: Iterable[str]) -> dict[str, str]:
    return cohort.find_genes(genes) if "expression" in cohort.blocks else {}


def read_signature(given: Iterable[str] | Mapping[str, float] | str | Path) -> Signature | None:
    """A signature from a list, a mapping of weights, or a file; None if nothing is given.

    A file is a list of genes, a table of genes and weights, or YAML or JSON of either kind.

    Examples
    --------
    >>> read_signature({"AURKA": 1, "ESR1": -0.5})
    Signature(genes=('AURKA', 'ESR1'), weights=(1.0, -0.5))
    """
    if isinstance(given, Path) or (isinstance(given, str) and given):
        if not (signature := _from_entries(_entries(Path(given).expanduser()))):
            raise BclitError(f"{Path(given).name} names no genes.")
        return signature
    return _from_entries(given.items() if isinstance(given, Mapping) else given)


def _from_entries(entries: Iterable[Any]) -> Signature | None:
    entries = list(entries)
    if not entries:
        return None
    if not isinstance(entries[0], tuple):
        return Signature(tuple(dict.fromkeys(str(gene).strip() for gene in entries)))
    weights: dict[str, float] = {}
    for gene, given in entries:
        weight = pd.to_numeric(str(given).replace("−", "-"), errors="coerce")
        if not np.isfinite(weight):
            raise BclitError(f"In the signature, the weight of {gene} is not a number: {given!r}.")
        if weights.setdefault(str(gene).strip(), float(weight)) != weight:
            raise BclitError(f"The signature gives {gene} two weights. Keep one.")
    return Signature(tuple(weights), tuple(weights.values()))


def _entries(path: Path) -> Iterable[Any]:
    """A file's genes, or its pairs of gene and weight."""
    suffix = path.suffix.lower()
    if suffix in (".yml", ".yaml", ".json"):
        content = read_yaml(path, as_text=True)
        if not isinstance(content, list | dict):
            raise BclitError(f"{path.name} should hold a list of genes, or 'GENE: weight' lines.")
        return content.items() if isinstance(content, dict) else content
    if suffix in (".xlsx", ".xls"):
        with reading(path.name, ValueError):
            sheet = pd.read_excel(io.BytesIO(read_bytes(path)), header=None, dtype=str)
        text = sheet.to_csv(sep="\t", header=False, index=False)
    else:
        text = decode(read_bytes(path))
    lines = [line for line in text.splitlines() if _cells(line) and line[0] != "#"]
    lines = _without_row_numbers(_from_heading(lines))
    rows = list(map(_cells, lines))
    if suffix == ".gmt" and len(rows) == 1:
        return lines[0].strip().split("\t")[2:]
    if not rows:
        return []
    if _GENE_HEADING.fullmatch(snake(" ".join(rows[0]))) and not re.match(r'"*[,;\t]', lines[0]):
        rows = rows[1:]
    elif len(rows) > 1 and any(_GENE_HEADING.fullmatch(snake(cell)) for cell in rows[0]):
        return _from_table(path.name, lines)
    if not any(_WEIGHT.fullmatch(cell) for row in rows for cell in row[1:]):
        genes = [cell for row in rows for cell in row]
        if len({bool(_NUMBER.fullmatch(gene)) for gene in genes}) > 1:
            raise BclitError(f"{path.name} mixes numbers with genes. {_HEAD_THEM}")
        return genes
    # Without headings, a line is a gene and its weight, which may have a decimal comma.
    pairs = (re.fullmatch(r"\W*([^\s,;:\"]+)[\s,;:\"]*(.*?)[\s\"]*", line) for line in lines)
    return [(pair[1], pair[2].replace(",", ".")) for pair in pairs if pair]


def _cells(line: str) -> list[str]:
    return re.findall(r"[^\s,;\"']+", line)


def _from_heading(lines: list[str]) -> list[str]:
    """The lines without any title above their heading."""
    for place, line in enumerate(lines[:-1][:10]):
        cells = [snake(cell) for cell in re.split(r"[,;\t]", line) if _cells(cell)]
        if cells == ["x"] or (cells == ["0"] and not place):  # R's and pandas' lone column
            return lines[place + 1 :]
        if any(map(_GENE_HEADING.fullmatch, cells)):
            return lines[place:]
    return lines


def _without_row_numbers(lines: list[str]) -> list[str]:
    """The lines without the count that R, pandas or a numbered list puts ahead of each."""
    found = [re.fullmatch(r'[" ]*(\d+)[".)]?[\s,;"]+([A-Za-z].*)', line) for line in lines]
    counts = [int(each[1]) for each in found if each]
    if counts in (list(range(len(lines))), list(range(1, len(lines) + 1))):
        return [each[2] for each in found if each]
    return lines


def _from_table(name: str, lines: list[str]) -> Iterable[Any]:
    separator = next((mark for mark in "\t;," if mark in lines[0]), r"\s+")
    with reading(name, ValueError):
        table = pd.read_csv(io.StringIO("\n".join(lines)), sep=separator, dtype=str)
    table = table.dropna(how="all").filter(regex="^(?!Unnamed: )")
    genes, weights = (
        [column for column in table if heading.fullmatch(snake(column))]
        for heading in (_GENE_HEADING, _WEIGHT_HEADING)
    )
    numeric = any(
        cells.str.fullmatch(_NUMBER.pattern, na=False).all() for _, cells in table.items()
    )
    if not genes or len(weights) > 1 or (numeric and not weights):
        raise BclitError(f"The columns of {name} are unclear. {_HEAD_THEM}")
    table = table.dropna(subset=genes[0])
    if not weights:
        return table[genes[0]]
    return zip(table[genes[0]], table[weights[0]].str.replace(",", "."), strict=True)


@dataclass(repr=False, eq=False)
class SignatureScore(TransformerMixin, BaseEstimator):
    """Genes as one column of unit variance, with gaps filled by the training mean.

    ``weights`` apply to the values as they are given. Without them, the weights are learnt by
    ridge regression of Cox's null residuals on the standardised genes. ``fit_transform`` then
    scores each patient as if she had been left out, so that a model fitted to the score does
    not trust it for having seen her outcome.
    """

    weights: ArrayLike | None = None

    def fit(self, X: ArrayLike, y: np.ndarray) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None, **_: Any) -> np.ndarray:
        genes = np.asarray(X, dtype=float)
        known = ~np.isnan(genes)
        self.mean_ = genes.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        centred = np.nan_to_num(genes - self.mean_)
        if self.weights is None:
            spread = np.where(np.ptp(centred, axis=0) > 0, centred.std(axis=0), np.inf)
            coef, score = _ridge_left_out(centred / spread, _null_residuals(y))
            coef = coef / spread
        else:
            coef = np.asarray(self.weights, dtype=float)
            score = centred @ coef
        scale = score.std() or 1.0
        self.coef_ = coef / scale
        return score[:, None] / scale

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return np.nan_to_num(np.asarray(X, dtype=float) - self.mean_) @ self.coef_[:, None]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(["signature"], object)


def _null_residuals(y: np.ndarray) -> np.ndarray:
    """Each patient's event less the events expected of her by the cohort's own hazard."""
    order, sets = read_outcomes(y, len(y))
    return (sets.event - sets.breslow(np.zeros(len(y)))[2])[order.argsort()]


def _ridge_left_out(X: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ridge coefficients and leave-one-out predictions, at the penalty where those err least."""
    left, values, right = np.linalg.svd(X, full_matrices=False)
    penalties = len(X) * np.geomspace(0.01, 100, 9)[:, None]
    kept, along = values**2 / (values**2 + penalties), target @ left
    own = kept @ (left**2).T
    left_out = ((kept * along) @ left.T - own * target) / (1 - own)
    best = ((left_out - target) ** 2).sum(axis=1).argmin()
    return (values / (values**2 + penalties[best]) * along) @ right, left_out[best]
