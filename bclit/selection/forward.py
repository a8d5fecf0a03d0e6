"""Forward search: add features in ranked order, and keep the subset that scores best."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.validation import validate_data

from bclit.core.checks import check_count
from bclit.errors import BclitError
from bclit.selection.held_out import held_out_score
from bclit.selection.labelled import Labelled, RankingSelector, labelled


@dataclass(repr=False, eq=False)
class ForwardSelector(RankingSelector):
    """A selector that ranks features and keeps a given number, or the best of several numbers.

    Parameters
    ----------
    n_features_to_select
        A number, or a sequence of numbers to try; each is capped at the number of features.
    estimator
        The classifier that scores each size; by default Gaussian naive Bayes.
    scoring
        ``"balanced_accuracy"`` or ``"accuracy"``. The smallest size wins a tie.
    cv
        A number of folds, a splitter, or ``"oob"`` for a forest's out-of-bag predictions.

    Attributes
    ----------
    selected_
        The positions of the kept features, in the order of choice.
    order_, scores_
        The positions of all the ranked features, and the criterion's value for each.
    size_scores_
        The score of each size tried. The ranking saw the same patients, so these scores are
        optimistic: they serve to choose a size, not to report.
    """

    n_features_to_select: int | Sequence[int] = tuple(range(1, 21))
    _: KW_ONLY
    estimator: BaseEstimator | None = None
    scoring: str = "balanced_accuracy"
    cv: Any = 5

    @abstractmethod
    def _rank(self, data: Labelled, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the best ``count`` features, best first, and their scores."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Rank the features and choose how many to keep.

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
        asked = np.ravel(self.n_features_to_select).tolist()
        if not asked:
            raise BclitError("n_features_to_select is empty. Give at least one size to try.")
        for size in asked:
            check_count("n_features_to_select", size)
        validate_data(self, X, y, skip_check_array=True)
        data = labelled(X, y, sample_weight)
        sizes = sorted({min(size, data.X.shape[1]) for size in asked})
        self.order_, self.scores_ = self._rank(data, sizes[-1])
        search = len(asked) > 1 and (data.X[0] != data.X).any()
        self.size_scores_ = {size: self._score(data, size) for size in sizes if search}
        best = max(sizes, key=lambda size: self.size_scores_.get(size, 0))
        self.selected_ = self.order_[:best]
        return self

    def _score(self, data: Labelled, size: int) -> float:
        judge = GaussianNB() if self.estimator is None else self.estimator
        subset = data.X[:, self.order_[:size]]
        return held_out_score(judge, subset, data.y, data.weight, self.scoring, self.cv)
