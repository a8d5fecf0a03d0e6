"""Backward elimination of features with a forest, judged by its out-of-bag error."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from bclit.core.checks import check_count
from bclit.errors import BclitError
from bclit.forests import ClassificationForest, RandomSurvivalForest
from bclit.forests._views import make_views
from bclit.forests.base import Forest
from bclit.forests.depth import mean_minimal_depth
from bclit.selection.labelled import RankingSelector


@dataclass(repr=False, eq=False)
class _Elimination(RankingSelector):
    estimator: Forest | None = None
    n_features_to_select: int | None = None
    step: int | float = 1
    record_errors: bool = field(default=True, kw_only=True)

    rerank = True

    def _merit(self, forest: Forest) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Drop the worst features step by step, recording the error at each size.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : array of shape (n_patients,)
            Classes, or a structured array of event and time.
        sample_weight : array-like of shape (n_patients,), optional
            Each patient's weight. By default all weigh the same.

        Returns
        -------
        self
            The fitted estimator.
        """
        estimator = self.estimator
        if estimator is None:
            censored = isinstance(y, np.ndarray) and y.dtype.names
            estimator = (RandomSurvivalForest if censored else ClassificationForest)(random_state=0)
        if not isinstance(estimator, Forest):
            raise BclitError(f"estimator must be a forest of bclit.forests; got {estimator!r}.")
        # The columns are read and ranked once. So rows keep one order, and each fit the same bags.
        forest = clone(estimator)
        forest._prepare(X, y, sample_weight)
        views = make_views(forest._data().columns)
        validate_data(self, X, skip_check_array=True)
        wanted = self.n_features_to_select
        fewest = 1 if wanted is None else check_count("n_features_to_select", wanted)

        # Best first. The shuffle keeps a column's position from deciding ties.
        standing = np.random.default_rng(0).permutation(self.n_features_in_)
        size, errors = self.n_features_in_, dict[int, float]()
        scores = self.record_errors or wanted is None
        while True:
            ranks = self.rerank or size == self.n_features_in_
            if ranks or scores:
                # Were a node to try one feature, chance alone would decide the minimal depths.
                forest._grow(views, forest._settings(np.sort(standing[:size]), fewest_tried=2))
            if scores:
                errors[size] = forest._oob_error()
            if ranks:
                merit = self._merit(forest)[standing[:size]]
                standing[:size] = standing[:size][np.argsort(-merit, kind="stable")]
            if size <= fewest:
                break
            size = max(fewest, size - check_count("step", self.step, 1, size))

        self.oob_errors_ = pd.Series(errors, dtype=float, name="oob_error").sort_index()
        self.oob_errors_.index.name = "features"
        self.n_features_ = int(self.oob_errors_.round(12).idxmin()) if wanted is None else size
        self.ranking_ = standing.argsort() + 1
        self.support_ = self.ranking_ <= self.n_features_
        self.selected_ = standing[: self.n_features_]
        return self


@dataclass(repr=False, eq=False)
class ImportanceElimination(_Elimination):
    """Drop the features of least permutation importance, a fraction at a time.

    Parameters
    ----------
    estimator : a forest of :mod:`bclit.forests`, optional
        By default a classification or survival forest, as ``y`` requires, with seed 0.
    n_features_to_select : int, optional
        Stop at this many features. By default go down to one, then keep the size with the
        least out-of-bag error (the smallest such size).
    step : float or int, default=0.1
        The fraction of the remaining features, or their number, to drop at each step.
    rerank : bool, default=False
        Measure importance again at each step, and not only in the first forest.
    record_errors : bool, default=True
        With ``n_features_to_select``, False leaves ``oob_errors_`` empty, and saves growing
        the forests that serve nothing else. The selection is the same.

    Attributes
    ----------
    ranking_ : ndarray
        Each feature's place, from 1 for the best; the ``k`` features left at a step are 1 to ``k``.
    support_ : ndarray
        Whether each feature is kept.
    n_features_ : int
        How many are kept.
    oob_errors_ : Series
        Out-of-bag error by number of features. The same patients chose the features, so it is
        optimistic: judge the selector inside a cross-validated pipeline.

    References
    ----------
    Díaz-Uriarte R and Alvarez de Andrés S (2006). Gene selection and classification of microarray
    data using random forest. *BMC Bioinformatics* 7:3.
    """

    step: int | float = 0.1
    rerank: bool = False

    def _merit(self, forest: Forest) -> np.ndarray:
        return forest._rises().mean(axis=0)


class MinimalDepthElimination(_Elimination):
    """Drop the feature of greatest minimal depth, refit, and repeat.

    A feature's minimal depth is how near to the root of a tree it first splits the patients.

    Parameters
    ----------
    estimator : a forest of :mod:`bclit.forests`, optional
        By default a classification or survival forest, as ``y`` requires, with seed 0.
    n_features_to_select : int, optional
        Stop at this many features. By default go down to one, then keep the size with the
        least out-of-bag error (the smallest such size).
    step : float or int, default=1
        The fraction of the remaining features, or their number, to drop at each step.
    record_errors : bool, default=True
        With ``n_features_to_select``, False leaves ``oob_errors_`` empty, and saves growing
        the forests that serve nothing else. The selection is the same.

    Attributes
    ----------
    ranking_ : ndarray
        Each feature's place, from 1 for the best; the ``k`` features left at a step are 1 to ``k``.
    support_ : ndarray
        Whether each feature is kept.
    n_features_ : int
        How many are kept.
    oob_errors_ : Series
        Out-of-bag error by number of features. The same patients chose the features, so it is
        optimistic: judge the selector inside a cross-validated pipeline.

    References
    ----------
    Ishwaran H, Kogalur UB, Gorodeski EZ, Minn AJ and Lauer MS (2010). High-dimensional variable
    selection for survival data. *Journal of the American Statistical Association* 105:205-217.
    """

    def _merit(self, forest: Forest) -> np.ndarray:
        return -mean_minimal_depth(forest._trees, self.n_features_in_)
