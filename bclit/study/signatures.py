"""A reader's gene signature: read from what she typed, found in a cohort, and made a score."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bclit.cohorts import Cohort
from bclit.cohorts.genes import current_symbols, known_symbols
from bclit.cohorts.own.gene_lists import read_gene_list, weights_of
from bclit.cohorts.own.values import examples
from bclit.core.yaml_files import read_yaml
from bclit.errors import BclitError
from bclit.survival.base import read_outcomes

MOST_PRINTED = 100


@dataclass(frozen=True)
class Signature:
    """A list of genes, with their weights if they have any. ``str()`` describes it in full.

    Parameters
    ----------
    genes : tuple of str
        The genes, as the user named them.
    weights : tuple of float, optional
        A coefficient for each gene. Without them, weights are learnt from the training patients.
    left_out : tuple of str, default=()
        The rows of a file that were passed over, such as footnotes and genes with no weight.
    """

    genes: tuple[str, ...]
    weights: tuple[float, ...] | None = None
    left_out: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def __str__(self) -> str:
        weights = [f" {weight:g}" for weight in self.weights or ()] or [""] * len(self.genes)
        listed = [gene + weight for gene, weight in zip(self.genes, weights, strict=True)]
        kind = "these weights" if self.weights else "no weights, which will be learnt"
        passed = f" These rows name no gene or give no weight: {examples(self.left_out, 10)}."
        return (
            f"The signature has {len(listed)} gene{'s' * (len(listed) != 1)}, with {kind}: "
            f"{', '.join(listed[:MOST_PRINTED])}{', ...' * (len(listed) > MOST_PRINTED)}."
            f"{passed if self.left_out else ''}"
        )

    def measured_in(self, *cohorts: Cohort) -> Signature:
        """Keep the genes that every cohort measures, each once.

        Parameters
        ----------
        *cohorts : Cohort
            The cohorts in which the signature will be used.

        Returns
        -------
        Signature
            It may be empty.
        """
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
        """Find each gene among a cohort's features.

        Parameters
        ----------
        cohort : Cohort
            A cohort that measures all of the genes.

        Returns
        -------
        list of str
            A column of its expression block for each gene.
        """
        found = _columns(cohort, self.genes)
        return [found[gene] for gene in self.genes]

    def coverage(self, *cohorts: Cohort) -> pd.DataFrame:
        """Say which genes can be used, and why the others cannot.

        Parameters
        ----------
        *cohorts : Cohort
            The cohorts in which the signature will be used.

        Returns
        -------
        DataFrame
            ``gene``, its current ``symbol``, its ``status`` (used, not measured in a cohort, or
            an unknown name) and, if the signature has them, its ``weight``.
        """
        found = [(cohort.name, _columns(cohort, self.genes)) for cohort in cohorts]
        known, rows = known_symbols({gene: gene for gene in self.genes}), []
        for gene, symbol in current_symbols(self.genes).items():
            lacking = [name for name, columns in found if gene not in columns]
            status = f"not measured in {' or '.join(lacking)}" if lacking else "used"
            unknown = gene not in known and len(lacking) == len(found)
            rows.append((gene, known.get(gene) and symbol, "unknown name" if unknown else status))
        table = pd.DataFrame(rows, columns=["gene", "symbol", "status"])
        return table.assign(weight=self.weights) if self.weights else table


def _columns(cohort: Cohort, genes: Iterable[str]) -> dict[str, str]:
    return cohort.find_genes(genes) if "expression" in cohort.blocks else {}


def read_signature(given: Iterable[str] | Mapping[str, float] | str | Path) -> Signature | None:
    """Read a gene signature, and log its genes and weights.

    Parameters
    ----------
    given : list of str, mapping or path
        Genes, a mapping of genes to weights, or a file. The file may list genes, or be a table of
        genes and coefficients in any form that a cohort's tables may have, or YAML or JSON.

    Returns
    -------
    Signature or None
        None if nothing is given.

    Examples
    --------
    >>> read_signature({"AURKA": 1, "ESR1": -0.5})
    Signature(genes=('AURKA', 'ESR1'), weights=(1.0, -0.5))
    """
    name, left_out = "the signature", list[str]()
    if isinstance(given, Path) or (isinstance(given, str) and given):
        path = Path(given).expanduser()
        name, is_yaml = path.name, path.suffix.lower() in (".yml", ".yaml", ".json")
        given = read_yaml(path, as_text=True) if is_yaml else read_gene_list(path, left_out)
        items = given.values() if isinstance(given, dict) else given
        if not given:
            raise BclitError(f"{name} names no genes.")
        if isinstance(given, str) or any(isinstance(item, list | dict) for item in items):
            raise BclitError(f"{name} should hold one list of genes, or 'GENE: weight' lines.")
    weights = None
    if isinstance(given, Mapping):
        given = weights_of([(str(gene), str(given[gene])) for gene in given], name)
        weights = tuple(given.values())
    if not (genes := tuple(dict.fromkeys(str(gene).strip() for gene in given))):
        return None
    signature = Signature(genes, weights, tuple(left_out))
    logging.getLogger("bclit").info("%s", signature)
    return signature


@dataclass(repr=False, eq=False)
class SignatureScore(TransformerMixin, BaseEstimator):
    """Combine genes into one score of unit variance, with gaps filled by the training mean.

    Parameters
    ----------
    weights : array-like of shape (n_genes,), optional
        They apply to the values as they are given. Without them, the weights are learnt by ridge
        regression of Cox's null residuals on the standardised genes.

    Attributes
    ----------
    mean_ : ndarray of shape (n_genes,)
        The value at which each gene is centred.
    coef_ : ndarray of shape (n_genes,)
        Each gene's weight. The score is ``(X - mean_) @ coef_``.
    """

    weights: ArrayLike | None = None

    def fit(self, X: ArrayLike, y: np.ndarray) -> Self:
        """Learn the genes' means, the score's scale and any weights that were not given.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_genes)
            Expression.
        y : structured array
            Each patient's event and time, which are needed only to learn weights.

        Returns
        -------
        self
        """
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None, **_: Any) -> np.ndarray:
        """Fit, and score the training patients.

        With learnt weights, each patient is scored as if she had been left out, so that a model
        fitted to the score does not trust it for having seen her outcome.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_genes)
            Expression.
        y : structured array
            Each patient's event and time, which are needed only to learn weights.
        **_ : dict
            Ignored.

        Returns
        -------
        ndarray of shape (n_patients, 1)
        """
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
        """Score patients.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_genes)
            Expression.

        Returns
        -------
        ndarray of shape (n_patients, 1)
        """
        check_is_fitted(self)
        return np.nan_to_num(np.asarray(X, dtype=float) - self.mean_) @ self.coef_[:, None]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the one column of the result.

        Parameters
        ----------
        input_features : array-like, optional
            Ignored.

        Returns
        -------
        ndarray of str
        """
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
