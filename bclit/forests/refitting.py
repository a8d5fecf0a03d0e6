"""Refit one forest on many subsets of the columns, which are read and ranked only once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from bclit.forests.base import Forest
from bclit.forests.depth import mean_minimal_depth
from bclit.forests.inputs import Columns


class Refitter:
    """Gives the errors and rankings that a fresh fit on ``X[:, kept]`` would give.

    There are two differences. Rows with equal outcomes stay in the order that all the columns gave
    them, so every fit has the same bags. And a node always tries two features or more: with one,
    chance alone would pick each split's feature, and minimal depth would rank at random.
    """

    def __init__(self, forest: Forest, X: Any, y: Any, sample_weight: ArrayLike | None) -> None:
        self._forest = clone(forest)
        self._columns, self._ranks = self._forest._prepare(X, y, sample_weight)
        self.n_features = len(self._ranks)

    def fit(self, kept: np.ndarray) -> float:
        """Grow the forest on the columns at ``kept``, and return its out-of-bag error."""
        columns = Columns(*(part[kept] for part in self._columns))
        self._forest._grow(columns, self._ranks[kept], fewest_tried=2)
        return self._forest._oob_error()

    def importance(self) -> np.ndarray:
        """The permutation importance of each column of the latest fit."""
        return self._forest._rises().mean(axis=0)

    def minimal_depth(self) -> np.ndarray:
        """The minimal depth of each column of the latest fit."""
        return mean_minimal_depth(self._forest.trees_, len(self._forest._columns.values))
