"""Minimum redundancy, maximum relevance (Peng, Long and Ding, 2005)."""

from dataclasses import dataclass

import numpy as np

from bclit.core.compiling import kernel
from bclit.errors import BclitError
from bclit.selection.forward import ForwardSelector
from bclit.selection.labelled import Labelled

MOST_CATEGORIES = 16
TIE = 1e-12  # scores this close are equal, and the more relevant feature wins


@dataclass(repr=False, eq=False, kw_only=True)
class MRMR(ForwardSelector):
    """Choose features by minimum redundancy and maximum relevance (mRMR).

    Each step adds the feature whose relevance most exceeds its mean redundancy with those chosen.
    Relevance is mutual information with the class, and redundancy is mutual information with a
    chosen feature, both in nats. A column of whole numbers that span at most 16 values is read
    as categories. Any other is cut into low, middle and high. Every feature stays a candidate
    at every step.

    Parameters
    ----------
    n_features_to_select : int or sequence of int, default=1, 2, ..., 20
        A number, or a sequence of numbers to try; each is capped at the number of features.
    estimator : estimator, optional
        The classifier that scores each size; by default Gaussian naive Bayes.
    scoring : str, default="balanced_accuracy"
        ``"balanced_accuracy"`` or ``"accuracy"``. The smallest size wins a tie.
    cv : int, splitter or "oob", default=5
        A number of folds, a splitter, or ``"oob"`` for a forest's out-of-bag predictions.
    threshold : float, default=1.0
        How many standard deviations from the mean low and high begin.

    Attributes
    ----------
    selected_ : ndarray
        The positions of the kept features, in the order of choice.
    order_ : ndarray
        The positions of all the ranked features.
    scores_ : ndarray
        The score of each of those.
    size_scores_ : dict
        The score of each size tried. The ranking saw the same patients, so these scores are
        optimistic: they serve to choose a size, not to report.

    References
    ----------
    Peng H, Long F and Ding C (2005). Feature selection based on mutual information: criteria of
    max-dependency, max-relevance, and min-redundancy. *IEEE Transactions on Pattern Analysis and
    Machine Intelligence* 27:1226-1238.

    Examples
    --------
    The second column copies the first, so it loses to the third, which is less relevant.

    >>> X = np.array([[0, 0, 0, 0, 1, 1, 1, 0]] * 2 + [[0, 0, 0, 1, 0, 1, 1, 1]]).T
    >>> MRMR(2).fit(X, [0, 0, 0, 0, 1, 1, 1, 1]).selected_
    array([0, 2])
    """

    threshold: float = 1.0

    def _rank(self, data: Labelled, count: int) -> tuple[np.ndarray, np.ndarray]:
        if not self.threshold >= 0:
            raise BclitError(f"threshold must be 0 or more, not {self.threshold!r}.")
        share = data.weight / data.weight.sum()
        values = np.require(data.X, float, ["C", "W"])
        states = np.ascontiguousarray(_states(values, share, float(self.threshold)).T)
        levels = states.max(axis=1).astype(np.int64) + 1
        relevance = _relevance(states, levels, data.y, share)
        # A constant is redundant with nothing, and would beat useful features that overlap.
        relevance[states.min(axis=1) == levels - 1] = -np.inf
        by_relevance = np.argsort(-relevance.round(12), kind="stable")
        scores = np.full(count, -np.inf)
        return _choose(states, levels, share, relevance, by_relevance, scores), scores


@kernel
def _states(X: np.ndarray, share: np.ndarray, threshold: float) -> np.ndarray:
    """Each value's category, or 0, 1 or 2 for low, middle or high."""
    patients, features = X.shape
    mean, spread = np.zeros(features), np.zeros(features)
    for row in range(patients):
        for column in range(features):
            # Sums about the first patient stay accurate however far the values are from zero.
            shifted = X[row, column] - X[0, column]
            mean[column] += share[row] * shifted
            spread[column] += share[row] * shifted**2
    for column in range(features):
        spread[column] = threshold * np.sqrt(max(spread[column] - mean[column] ** 2, 0.0))
        mean[column] += X[0, column]
    states = np.empty((patients, features), dtype=np.uint8)
    for row in range(patients):
        for column in range(features):
            centred = X[row, column] - mean[column]
            states[row, column] = 1 + (centred > spread[column]) - (centred < -spread[column])
    for column in range(features):
        low = high = X[0, column]
        for value in X[:, column]:
            low, high = min(low, value), max(high, value)
            if value != np.floor(value) or high - low >= MOST_CATEGORIES:
                break
        else:
            for row in range(patients):
                states[row, column] = X[row, column] - low
    return states


@kernel
def _information(
    first: np.ndarray, rows: int, second: np.ndarray, columns: int, share: np.ndarray
) -> float:
    """The mutual information of two coded variables, in nats."""
    joint = np.zeros((rows + 1, columns + 1))  # the last row and column hold the margins
    for patient in range(len(share)):
        joint[first[patient], np.uint32(second[patient])] += share[patient]
    for row in range(rows):
        for column in range(columns):
            joint[row, columns] += joint[row, column]
            joint[rows, column] += joint[row, column]
    total = 0.0
    for row in range(rows):
        for column in range(columns):
            cell = joint[row, column]
            if cell > 0:
                total += cell * np.log(cell / (joint[row, columns] * joint[rows, column]))
    return total


@kernel
def _relevance(
    states: np.ndarray, levels: np.ndarray, y: np.ndarray, share: np.ndarray
) -> np.ndarray:
    relevance, classes = np.empty(len(states)), y.max() + 1
    for feature in range(len(states)):
        relevance[feature] = _information(states[feature], levels[feature], y, classes, share)
    return relevance


@kernel
def _choose(
    states: np.ndarray,
    levels: np.ndarray,
    share: np.ndarray,
    relevance: np.ndarray,
    by_relevance: np.ndarray,
    scores: np.ndarray,
) -> np.ndarray:
    """The exact greedy order, and its ``scores``, without computing most of the redundancies.

    Redundancy is never negative, so a partial sum bounds a feature's score from above. Its sum
    is brought up to date only while that bound beats the best score of the step.
    """
    order, count = np.full(len(scores), -1), len(scores)
    redundancy, counted = np.zeros(len(states)), np.zeros(len(states), dtype=np.int64)
    taken = np.zeros(len(states), dtype=np.bool_)
    for step in range(count):
        for feature in by_relevance:
            if taken[feature]:
                continue
            bound = relevance[feature] - redundancy[feature] / max(step, 1)
            while counted[feature] < step and bound > scores[step] + TIE:
                chosen = order[counted[feature]]
                redundancy[feature] += _information(
                    states[feature], levels[feature], states[chosen], levels[chosen], share
                )
                counted[feature] += 1
                bound = relevance[feature] - redundancy[feature] / step
            if bound > scores[step] + TIE or order[step] < 0:
                order[step], scores[step] = feature, bound
        taken[order[step]] = True
    return order
