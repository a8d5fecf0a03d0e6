"""Filters that score each feature alone, on its MDL intervals, as Weka and FSelector do."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from bclit.core.checks import check_choice, check_count
from bclit.selection._mdl import Intervals, mdl_intervals
from bclit.selection.labelled import RankingSelector, labelled

CRITERIA = ("information_gain", "gain_ratio", "chi_squared")


def information_gain(
    X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> np.ndarray:
    """Score each feature by how much its MDL intervals tell about the class, in bits.

    Parameters
    ----------
    X : array-like of shape (n_patients, n_features)
        The features, with a row for each patient.
    y : array-like of shape (n_patients,)
        Each patient's class.
    sample_weight : array-like of shape (n_patients,), optional
        Each patient's weight. By default all weigh the same.

    Returns
    -------
    ndarray of shape (n_features,)
        Each feature's information gain, in bits.

    References
    ----------
    Fayyad UM and Irani KB (1993). Multi-interval discretization of continuous-valued attributes
    for classification learning. *Proceedings of the 13th International Joint Conference on
    Artificial Intelligence*.

    Examples
    --------
    >>> X = [[1, 5], [2, 7], [3, 5], [4, 7], [5, 5], [6, 7], [7, 5], [8, 7]]
    >>> information_gain(X, [0, 0, 0, 0, 1, 1, 1, 1])
    array([1., 0.])
    """
    return mdl_intervals(labelled(X, y, sample_weight)).information_gain


def gain_ratio(X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> np.ndarray:
    """Score each feature by its information gain, divided by the entropy of its MDL intervals.

    Parameters
    ----------
    X : array-like of shape (n_patients, n_features)
        The features, with a row for each patient.
    y : array-like of shape (n_patients,)
        Each patient's class.
    sample_weight : array-like of shape (n_patients,), optional
        Each patient's weight. By default all weigh the same.

    Returns
    -------
    ndarray of shape (n_features,)
        Each feature's gain ratio, from 0 to 1.

    References
    ----------
    Fayyad UM and Irani KB (1993). Multi-interval discretization of continuous-valued attributes
    for classification learning. *Proceedings of the 13th International Joint Conference on
    Artificial Intelligence*.
    """
    return _score(mdl_intervals(labelled(X, y, sample_weight)), "gain_ratio")


def chi_squared(X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> np.ndarray:
    """Score each feature by the chi-squared statistic of its MDL intervals against the classes.

    The intervals were chosen to fit the classes, so the usual p-value does not apply.

    Parameters
    ----------
    X : array-like of shape (n_patients, n_features)
        The features, with a row for each patient.
    y : array-like of shape (n_patients,)
        Each patient's class.
    sample_weight : array-like of shape (n_patients,), optional
        Each patient's weight. By default all weigh the same.

    Returns
    -------
    ndarray of shape (n_features,)
        Each feature's chi-squared statistic.

    References
    ----------
    Fayyad UM and Irani KB (1993). Multi-interval discretization of continuous-valued attributes
    for classification learning. *Proceedings of the 13th International Joint Conference on
    Artificial Intelligence*.
    """
    return mdl_intervals(labelled(X, y, sample_weight)).chi_squared


def _score(intervals: Intervals, criterion: str) -> np.ndarray:
    if criterion == "gain_ratio":
        return intervals.information_gain / np.where(intervals.entropy > 0, intervals.entropy, 1)
    return getattr(intervals, criterion)


@dataclass(repr=False, eq=False)
class MDLFilter(RankingSelector):
    """Keep the features whose MDL intervals say most about the class.

    A feature that the MDL rule does not cut scores zero under every criterion, so the criteria
    pass the same features and differ only in their order. Features with equal scores are ranked
    by the information gain of their best single cut, and only then by position.

    Parameters
    ----------
    criterion : str, default="information_gain"
        ``"information_gain"``, ``"gain_ratio"`` or ``"chi_squared"``.
    k : int, optional
        Keep the best ``k`` (all, if there are fewer). None keeps those that score above
        zero.
    min_features : int, default=1
        With ``k=None``, make the number up to this with the nearest misses, so that the
        next step has something to fit even when no feature passes. ``n_passed_`` tells if
        it did.

    Attributes
    ----------
    scores_ : ndarray
        Each feature's score.
    n_passed_ : int
        The number of features that score above zero.
    selected_ : ndarray
        The positions of the kept features, best first.

    References
    ----------
    Fayyad UM and Irani KB (1993). Multi-interval discretization of continuous-valued attributes
    for classification learning. *Proceedings of the 13th International Joint Conference on
    Artificial Intelligence*.
    """

    criterion: str = "information_gain"
    k: int | None = None
    min_features: int = 1

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Score the features. Only the ratios of the weights matter.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : array-like of shape (n_patients,)
            Each patient's class.
        sample_weight : array-like of shape (n_patients,), optional
            Each patient's weight. By default all weigh the same.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_choice("criterion", self.criterion, CRITERIA)
        check_count("min_features", self.min_features)
        if self.k is not None:
            check_count("k", self.k)
        validate_data(self, X, y, skip_check_array=True)
        intervals = mdl_intervals(labelled(X, y, sample_weight))
        self.scores_ = _score(intervals, self.criterion)
        self.n_passed_ = int(np.count_nonzero(self.scores_))
        ranked = np.lexsort((-intervals.first_gain, -self.scores_))
        self.selected_ = ranked[: self.k or max(self.n_passed_, self.min_features)]
        return self
