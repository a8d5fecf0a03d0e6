"""Steps that prepare one block of features, each learnt from the training patients alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bclit.core.checks import check_weights, row_order
from bclit.errors import BclitError

# Enough to place a patient in a cluster; more would only slow a block of 25,000 features.
CLUSTERING_FEATURES = 500


class _AcceptsMissing(BaseEstimator):
    def _read(self, X: ArrayLike, reset: bool) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        return validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=reset)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(repr=False, eq=False)
class DropMissing(SelectorMixin, _AcceptsMissing):
    """Drop the features that are missing for more than the fraction ``max_missing`` of patients.

    Parameters
    ----------
    max_missing : float, default=0.1
        The largest fraction of patients for whom a kept feature may be missing.

    Attributes
    ----------
    missing_ : ndarray
        The fraction of patients for whom each feature is missing.

    Examples
    --------
    >>> DropMissing(max_missing=0.4).fit([[1, np.nan], [2, 5]]).get_support()
    array([ True, False])
    """

    max_missing: float = 0.1

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the fraction of patients for whom each feature is missing.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : None, optional
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not 0 <= self.max_missing <= 1:
            raise BclitError(f"max_missing is a fraction from 0 to 1, not {self.max_missing}.")
        self.missing_ = np.isnan(self._read(X, reset=True)).mean(axis=0)
        if not self._get_support_mask().any():
            raise BclitError(
                f"Every feature is missing for more than {self.max_missing:.0%} of patients. "
                "Raise max_missing, or leave out the patients who lack this block."
            )
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return (self.missing_ <= self.max_missing) & (self.missing_ < 1)


@dataclass(repr=False, eq=False)
class KMeansImputer(OneToOneFeatureMixin, TransformerMixin, _AcceptsMissing):
    """Fill a missing value with the feature's mean in the patient's k-means cluster.

    The ``n_clusters`` clusters are found on the 500 most variable features, and a patient joins
    the nearest by those that she has. A cluster that never saw a feature lends the overall mean.

    Parameters
    ----------
    n_clusters : int, default=5
        The number of clusters of patients.
    random_state : int or None, default=0
        The seed.

    Attributes
    ----------
    centres_ : ndarray of shape (n_clusters, n_features)
        Each cluster's means.

    References
    ----------
    Dhillon A and Singh A (2020). eBreCaP: extreme learning-based model for breast cancer survival
    prediction. *IET Systems Biology* 14(3):160-169.
    """

    n_clusters: int = 5
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the patients, and learn each cluster's means.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : None, optional
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        values = self._read(X, reset=True)
        seen = ~np.isnan(values)
        if not (count := seen.sum(axis=0)).all():
            raise BclitError("A feature has no values to impute from. Put DropMissing first.")
        zeroed = values if seen.all() else np.where(seen, values, 0)
        mean = zeroed.sum(axis=0) / count
        spread = np.einsum("ij,ij->j", zeroed, zeroed) - count * mean**2
        self.features_ = np.argsort(-spread, kind="stable")[:CLUSTERING_FEATURES]
        points = np.nan_to_num(values[:, self.features_] - mean[self.features_])
        clusters = min(self.n_clusters, len({row.tobytes() for row in points}))
        order = row_order(points)
        means = KMeans(clusters, random_state=self.random_state).fit(points[order])
        labels = means.labels_[order.argsort()]
        members = labels == np.arange(clusters)[:, None]
        counts = np.array([seen[member].sum(axis=0) for member in members])
        self.centres_ = np.where(
            counts, members.astype(float) @ zeroed / np.maximum(counts, 1), mean
        )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Fill each patient's gaps from her nearest cluster.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients, n_features)
            The features, with no gaps.
        """
        filled = self._read(X, reset=False).copy()
        rows = np.flatnonzero(np.isnan(filled).any(axis=1))
        gaps, points = filled[rows], filled[np.ix_(rows, self.features_)]
        distances = [np.nansum((points - c) ** 2, axis=1) for c in self.centres_[:, self.features_]]
        filled[rows] = np.where(np.isnan(gaps), self.centres_[np.argmin(distances, axis=0)], gaps)
        return filled


@dataclass(repr=False, eq=False)
class DifferentialExpression(SelectorMixin, BaseEstimator):
    """Keep the genes whose means differ between two classes at ``p < max_p`` by Student's t-test.

    With ``sample_weight``, a class counts as its effective number of patients. When no gene
    passes, the one that comes nearest is kept, so that later steps have something to work on.

    Parameters
    ----------
    max_p : float, default=0.5
        A gene is kept if its p-value is below this.

    Attributes
    ----------
    pvalues_ : ndarray
        Each gene's p-value.

    References
    ----------
    Dhillon A and Singh A (2020). eBreCaP: extreme learning-based model for breast cancer survival
    prediction. *IET Systems Biology* 14(3):160-169.
    """

    max_p: float = 0.5

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Test each gene for a difference between the classes.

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
        values, labels = validate_data(self, X, y, dtype=float)
        weight = check_weights(sample_weight, len(labels))
        classes = np.unique(labels[weight > 0])
        if len(classes) != 2:
            raise BclitError(f"Differential expression compares 2 classes, not {len(classes)}.")
        share = weight * (labels == classes[:, None])
        share = share / share.sum(axis=1, keepdims=True)
        size = 1 / (share**2).sum(axis=1)
        values = values - values[0]  # makes a constant gene exactly zero
        mean = share @ values
        freedom = max(size.sum() - 2, 1)
        pooled = size @ (share @ np.square(values, out=values) - mean**2) / freedom
        error = np.sqrt(np.maximum(pooled * (1 / size).sum(), 1e-300))
        self.pvalues_ = 2 * stats.t.sf(abs(mean[0] - mean[1]) / error, freedom)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        keep = self.pvalues_ < self.max_p
        keep[self.pvalues_.argmin()] = True
        return keep


@dataclass(repr=False, eq=False)
class ThreeLevels(OneToOneFeatureMixin, TransformerMixin, _AcceptsMissing):
    """Code expression as under-expressed (-1), baseline (0) or over-expressed (1).

    The baseline reaches ``threshold`` standard deviations either side of the median. The
    deviation is estimated from the quartiles, so one extreme tumour cannot flatten a gene.

    Parameters
    ----------
    threshold : float, default=1.0
        How many standard deviations the baseline reaches on each side of the median.

    Attributes
    ----------
    low_ : ndarray
        The lower limit of each gene's baseline.
    high_ : ndarray
        The upper limit.

    References
    ----------
    Dhillon A and Singh A (2020). eBreCaP: extreme learning-based model for breast cancer survival
    prediction. *IET Systems Biology* 14(3):160-169.

    Examples
    --------
    >>> ThreeLevels().fit_transform([[-9], [0], [1], [2], [900]]).ravel()
    array([-1.,  0.,  0.,  0.,  1.])
    """

    threshold: float = 1.0

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn where each gene's baseline begins and ends.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : None, optional
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        values = self._read(X, reset=True)
        quantile = np.nanquantile if np.isnan(values).any() else np.quantile
        by_gene = np.array(values.T, order="C")
        by_gene.sort()  # NumPy's sort and quantiles together take half as long as the latter alone.
        low, median, high = quantile(by_gene, [0.25, 0.5, 0.75], axis=1, overwrite_input=True)
        reach = self.threshold * (high - low) / (2 * stats.norm.ppf(0.75))
        self.low_, self.high_ = median - reach, median + reach
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Code each value as -1, 0 or 1.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients, n_features)
            The levels. A missing value stays missing.
        """
        values = self._read(X, reset=False)
        levels = np.clip(values, self.low_, self.high_)  # reused, since a block may take gigabytes
        return np.sign(np.subtract(values, levels, out=levels), out=levels)
