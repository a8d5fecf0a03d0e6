"""Whether predictors add to what is known, and whether a gene list adds more than any would."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from bclit.errors import BclitError
from bclit.survival.base import read_outcomes
from bclit.survival.efron import efron_fit, efron_sets
from bclit.survival.risk_sets import RiskSets, ridge_cox

SIGNIFICANT = stats.chi2.isf(0.05, 1)
_VALUES_AT_ONCE = 2_000_000


class LikelihoodRatio(NamedTuple):
    """A chi-squared statistic with its degrees of freedom."""

    statistic: float
    degrees: int

    @property
    def p_value(self) -> float:
        return float(stats.chi2.sf(self.statistic, self.degrees)) if self.degrees else 1.0


def likelihood_ratio(y: np.ndarray, known: ArrayLike, added: ArrayLike) -> LikelihoodRatio:
    """Test the columns ``added`` in a Cox model that already has the columns ``known``.

    Neither model is penalised, and ties are Efron's. A column that repeats others counts for no
    degree of freedom. The test finds gains that are too small to show in a C-index.

    Parameters
    ----------
    y : structured array
        Each patient's event and time.
    known, added : array-like of shape (n_patients,) or (n_patients, n_columns)
        The predictors that the model has already, and those to be tested.

    Returns
    -------
    LikelihoodRatio
        The ``statistic``, its ``degrees`` of freedom and its ``p_value``.

    Examples
    --------
    >>> from bclit import cohorts
    >>> patients = cohorts.load("gbsg2")
    >>> test = likelihood_ratio(patients.y, patients.clinical["nodes"], patients.clinical["grade"])
    >>> test.degrees, test.p_value < 0.01
    (1, True)
    """
    order, sets = read_outcomes(y, len(y))
    small = _standardised(known, len(y))[order]
    large = np.hstack([small, _standardised(added, len(y))[order]])
    before, after = (efron_fit(X, efron_sets(sets)).log_likelihood for X in (small, large))
    ranks = [np.linalg.matrix_rank(np.c_[X, np.ones(len(y))]) for X in (small, large)]
    return LikelihoodRatio(max(2 * (after - before), 0.0), int(ranks[1] - ranks[0]))


def against_random(
    y: np.ndarray,
    genes: pd.DataFrame,
    chosen: list[str],
    known: Mapping[str, ArrayLike],
    lists: int = 1000,
    seed: int = 0,
    score: Callable[[np.ndarray], np.ndarray] | None = None,
) -> pd.DataFrame:
    """Set a list of genes against random lists of the same length.

    Each list becomes one score, and its evidence is the likelihood-ratio statistic for adding
    that score to a Cox model.

    Parameters
    ----------
    y : structured array
        Each patient's event and time.
    genes : DataFrame of shape (n_patients, n_genes)
        All the genes that lists are drawn from.
    chosen : list of str
        The columns of ``genes`` that make the list in question.
    known : mapping of str to array-like
        For each row of the result, the columns that the Cox model has already.
    lists : int, default=1000
        How many random lists are drawn.
    seed : int, default=0
        Seeds the draws.
    score : callable, optional
        Turns a list's column positions into a score for each patient, without using her own
        outcome. By default the score is the list's first principal component.

    Returns
    -------
    DataFrame
        The list's ``evidence``, and the random lists' ``random_median`` and ``random_95``.
        ``beaten`` is the share of random lists with less evidence, ``significant`` the share that
        pass the usual test at 5%, and ``p_value`` the share of all lists, this one included,
        with at least as much.
    """
    own = genes.columns.get_indexer(list(dict.fromkeys(chosen)))
    if not len(own) or (own < 0).any():
        raise BclitError("The list must name at least one gene, and only columns of the table.")
    order, sets = read_outcomes(y, len(y))
    rng = np.random.default_rng(seed)
    drawn = np.array([own, *(rng.choice(genes.shape[1], len(own), False) for _ in range(lists))])
    size = max(1, _VALUES_AT_ONCE // (len(own) * max(len(y), len(own))))
    parts = np.split(drawn, range(size, len(drawn), size))
    if score:
        batches = [
            _standardised(np.array([*map(score, part)]).T, len(y))[order].T for part in parts
        ]
    else:
        values = _standardised(genes, len(y))[order].T
        batches = [_first_components(values[part]) for part in parts]
    rows = {}
    for name, columns in known.items():
        others = _standardised(columns, len(y))[order]
        evidence = np.concatenate([_evidence(scores, others, sets) for scores in batches])
        beaten = evidence[1:] < evidence[0] - 1e-6
        rows[name] = {
            "evidence": evidence[0],
            "random_median": np.median(evidence[1:]),
            "random_95": np.quantile(evidence[1:], 0.95),
            "beaten": beaten.mean(),
            "significant": (evidence[1:] > SIGNIFICANT).mean(),
            "p_value": 1 - beaten.sum() / (lists + 1),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("adjusted for")


def _standardised(columns: ArrayLike, patients: int) -> np.ndarray:
    values = np.asarray(columns, dtype=float)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or len(values) != patients or not np.isfinite(values).all():
        raise BclitError(
            f"Give a row of numbers for each of the {patients} patients, with no gaps."
        )
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    return (values - values.mean(axis=0)) / spread


def _first_components(values: np.ndarray) -> np.ndarray:
    """Lists by genes by patients, to lists by patients, with unit variance."""
    leading = np.linalg.eigh(values @ values.mT)[1][:, None, :, -1]
    scores = (leading @ values)[:, 0]
    return scores / (scores.std(axis=1, keepdims=True) + 1e-12)


def _evidence(scores: np.ndarray, known: np.ndarray, sets: RiskSets) -> np.ndarray:
    """The likelihood ratio of each row of ``scores``, with all the models fitted at once."""
    # A score of zeros comes first, and gives the likelihood of the model without a list.
    added = np.vstack([np.zeros(len(known)), scores])[..., None]
    X = np.concatenate([added, np.broadcast_to(known, (len(added), *known.shape))], axis=-1)
    fit = sets.log_likelihood((X @ ridge_cox(X, sets, 1e-3)[..., None])[..., 0])
    return np.maximum(2 * (fit[1:] - fit[0]), 0)
