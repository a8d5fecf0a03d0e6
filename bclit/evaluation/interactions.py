"""Whether a feature's link to outcome differs between groups, such as treatments."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bclit.core.checks import check_weights
from bclit.errors import BclitError


def interaction_p_values(
    X: ArrayLike, group: ArrayLike, outcome: ArrayLike, sample_weight: ArrayLike | None = None
) -> np.ndarray:
    """Test, for each column, that its logistic slope is the same in every group.

    This is a robust score test. Columns enter as normal scores of their ranks, with gaps in the
    middle. A group with few events gives large p-values.

    Parameters
    ----------
    X : array-like
        The features, such as genes.
    group : array-like
        Each patient's group, such as her treatment.
    outcome : array-like
        Each patient's outcome, 0 or 1.
    sample_weight : array-like, optional
        Weights, such as those for censoring.

    Returns
    -------
    ndarray
        A p-value for each column.
    """
    genes, group, poor = np.asarray(X, dtype=float), np.asarray(group), np.asarray(outcome)
    if genes.ndim != 2 or not len(genes) == len(group) == len(poor):
        raise BclitError("X must be a table with a row for each value of group and of outcome.")
    if not np.isin(poor, [0, 1]).all() or len(np.unique(group)) < 2:
        raise BclitError("An interaction needs an outcome of 0 or 1, and at least two groups.")
    weight = check_weights(sample_weight, len(poor))
    arms = (group[:, None] == np.unique(group)).astype(float)
    ranks = stats.rankdata(genes, axis=0, nan_policy="omit") / (np.isfinite(genes).sum(axis=0) + 1)
    scores = np.nan_to_num(special.ndtri(ranks)).T[:, :, None]
    steady = 1e-6 * np.eye(arms.shape[1] + 1)  # keeps constant and separating genes solvable
    statistics = []
    for block in np.array_split(scores, 1 + len(scores) // 500):
        null = np.concatenate([np.broadcast_to(arms, (len(block), *arms.shape)), block], axis=2)
        log_odds = np.zeros_like(block)
        for _ in range(8):  # Newton's method, for all the genes at once
            risk = special.expit(log_odds)
            residual = weight[:, None] * (poor[:, None] - risk)
            weighted = (null * weight[:, None] * risk * (1 - risk)).mT
            inverse = np.linalg.inv(weighted @ null + steady)
            log_odds += null @ (inverse @ (null.mT @ residual))
        products = block * arms[:, 1:]
        terms = residual * (products - null @ (inverse @ (weighted @ products)))
        total = terms.sum(axis=1, keepdims=True)
        statistics.append(total @ np.linalg.inv(terms.mT @ terms + steady[2:, 2:]) @ total.mT)
    return stats.chi2.sf(np.concatenate(statistics).ravel(), arms.shape[1] - 1)
