"""The C-index in n log n time, as R's ``survival::concordance`` has it."""

import numpy as np
from numpy.typing import ArrayLike

from bclit.core.checks import as_causes
from bclit.core.compiling import helper, kernel
from bclit.errors import BclitError
from bclit.survival.censoring import censoring_survival
from bclit.survival.influence import Score


def concordance(
    y: np.ndarray,
    risk: ArrayLike,
    horizon: float = np.inf,
    weight: ArrayLike | None = None,
    cause: int = 1,
) -> Score:
    """Harrell's C-index: how often, of two patients, the first to fail had the higher risk.

    Tied risks count for half. Two events at one time are no pair, and a patient censored then
    outlived both. A patient with a competing event never has the event of interest, so she is
    paired with every patient who does.

    Parameters
    ----------
    y : structured array
        The event (or its cause: 0 if censored, else 1, 2, ...) and the time.
    risk : array-like
        Any score for which higher means an earlier event.
    horizon : float, default=inf
        Only events up to and at this time count.
    weight : array-like, optional
        The weight of the pairs in which each patient fails first.
    cause : int, default=1
        The event of interest.

    Returns
    -------
    Score
        With ``value``, ``error``, ``low`` and ``high``; NaN if there is no pair. Subtract two
        scores of the same patients for their paired difference.

    References
    ----------
    ``concordance`` in R's survival package, against which the tests check it.

    Examples
    --------
    >>> from sksurv.util import Surv
    >>> y = Surv.from_arrays([True, True, False, True], [1, 2, 3, 4])
    >>> concordance(y, [9, 5, 7, 1]).value
    0.8
    >>> gain = concordance(y, [9, 8, 7, 1]) - concordance(y, [9, 5, 7, 1])
    >>> round(gain.value, 2), round(gain.error, 2)
    (0.2, 0.2)
    """
    y, risk = as_causes(y, cause), np.asarray(risk, dtype=float)
    if risk.shape != y.shape or np.isnan(risk).any():
        raise BclitError(f"Give one risk for each of the {len(y)} patients, with none missing.")
    return ranked_concordance(y, ranks(risk), horizon, weight)


def ranked_concordance(
    y: np.ndarray, rank: np.ndarray, horizon: float = np.inf, weight: ArrayLike | None = None
) -> Score:
    """:func:`concordance` of checked outcomes, for risks that are already :func:`ranks`."""
    time, ones = y["time"], np.ones(len(y))
    event, competing = (y["cause"] == 1) & (time <= horizon), y["cause"] == 2
    weight = ones if weight is None else np.asarray(weight, dtype=float)
    order = np.lexsort((~event, time))
    sums = np.empty((2, len(y)))
    sums[:, order] = _pairs_of_each(time[order], event[order], rank[order], weight[order], ones)
    if competing.any():
        # With time reversed, the patients still followed are those whose competing event is past.
        order, root = order[(event | competing)[order]][::-1], np.sqrt(weight)
        untied = np.arange(len(order), dtype=float)
        sums[:, order] += _pairs_of_each(
            untied, event[order], rank[order], root[order], (root * competing)[order]
        )
    agreeing, pairs = sums
    if (total := pairs.sum() / 2) < 1e-9:
        return Score(np.nan, np.full(len(y), np.nan))
    value = float(agreeing.sum() / 2 / total)
    return Score(value, (agreeing - value * pairs) / total)


def uno_concordance(
    y: np.ndarray,
    risk: ArrayLike,
    horizon: float,
    cohort_y: np.ndarray | None = None,
    cause: int = 1,
) -> Score:
    """Uno's C-index: Harrell's, with the pairs weighted to make up for censoring.

    Parameters
    ----------
    y : structured array
        The event (or its cause: 0 if censored, else 1, 2, ...) and the time.
    risk : array-like
        Any score for which higher means an earlier event.
    horizon : float
        Only events up to and at this time count.
    cohort_y : structured array, optional
        The outcomes from which censoring is estimated; by default ``y``.
    cause : int, default=1
        The event of interest.

    Returns
    -------
    Score
        As :func:`concordance` returns it.

    References
    ----------
    Uno, Cai, Pencina, D'Agostino and Wei (2011). On the C-statistics for evaluating overall
    adequacy of risk prediction procedures with censored survival data. Statistics in Medicine.
    """
    y = as_causes(y, cause)
    followed = censoring_survival(y if cohort_y is None else as_causes(cohort_y), y["time"])
    weight = np.divide(1, followed**2, out=np.zeros(len(y)), where=followed > 0)
    return concordance(y, risk, horizon, weight)


def ranks(risk: np.ndarray) -> np.ndarray:
    """Ranks from 0, in which risks that differ only by rounding are tied."""
    values, place = np.unique(risk, return_inverse=True)
    if not np.isfinite(values).all():
        return place
    size = np.maximum(abs(values[1:]), abs(values[len(values) // 2 :][:1]))
    return np.append(0, np.diff(values) > 1e-12 * size).cumsum()[place]


@kernel
def _pairs_of_each(
    time: np.ndarray, event: np.ndarray, rank: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """The weight of each patient's concordant pairs, and of all her pairs.

    Patients come in order of time, events first. A pair weighs ``first`` of the patient who fails
    times ``second`` of the other. Two Fenwick trees over the ranks of risk hold the weights of
    those still followed and of those who have failed.
    """
    n = len(time)
    both = np.zeros((2, n))
    agreeing, pairs = both[0], both[1]
    nodes = rank.max() + 2 if n else 0
    followed, failed = np.zeros(nodes), np.zeros(nodes)
    start, followed_weight, failed_weight = 0, 0.0, 0.0
    for i in range(n):
        followed[rank[i] + 1] += second[i]
        followed_weight += second[i]
    for node in range(1, nodes):  # This fills the tree in linear time.
        parent = node + (node & -node)
        if parent < nodes:
            followed[parent] += followed[node]
    while start < n:
        end = start + 1
        while end < n and event[end] and time[end] == time[start]:
            end += 1
        for i in range(start, end):
            _add(followed, rank[i], -second[i])
            followed_weight -= second[i]
            agreeing[i] = second[i] * (failed_weight - _below(failed, rank[i]))
            pairs[i] = second[i] * failed_weight
        for i in range(start, end):
            if event[i]:
                agreeing[i] += first[i] * _below(followed, rank[i])
                pairs[i] += first[i] * followed_weight
                _add(failed, rank[i], first[i])
                failed_weight += first[i]
        start = end
    return both


@helper
def _add(tree: np.ndarray, rank: int, amount: float) -> None:
    node = rank + 1
    while node < len(tree):
        tree[node] += amount
        node += node & -node


@helper
def _below(tree: np.ndarray, rank: int) -> float:
    """What the tree holds under ``rank``, and half of what it holds at it."""
    total = 0.0
    for node in (rank, rank + 1):
        while node > 0:
            total += tree[node]
            node -= node & -node
    return total / 2
