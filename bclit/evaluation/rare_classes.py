"""Accuracy from cross-validation when a class is too small to appear in every fold."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bclit.evaluation.intervals import Estimate, proportion, resampled_interval
from bclit.evaluation.splits import Split, held_out_ratio


@dataclass(frozen=True, eq=False)
class PooledAccuracy:
    """The (balanced) accuracy of all folds' predictions together. Subtract two to pair them.

    The folds' own scores cannot be averaged where some lack a class. Each of ``terms`` is
    instead the pooled score plus what one fold's patients did better than their class as a whole.
    Folds that all miss a class agree with each other, so the interval is never narrower than the
    ``sizes`` of the classes allow.

    Parameters
    ----------
    terms : ndarray
        One value for each fold. Use :meth:`of` to make the object from predictions.
    test_ratio : float
        The test size over the training size.
    recalls : ndarray
        The share of each class that was classified correctly.
    sizes : ndarray
        The number of real patients in each class.
    is_difference : bool, default=False
        Whether this is one accuracy minus another.
    """

    terms: np.ndarray
    test_ratio: float
    recalls: np.ndarray
    sizes: np.ndarray
    is_difference: bool = False

    @classmethod
    def of(cls, predictions: pd.DataFrame, splits: list[Split], balanced: bool = True) -> Self:
        """From one run's rows of ``Results.predictions``."""
        right, weight = (predictions.truth == predictions.predicted).to_numpy(), predictions.weight
        classes = pd.factorize(predictions.truth)[0] * balanced
        share = weight.to_numpy() / np.bincount(classes, weight)[classes]
        recalls = np.bincount(classes, share * right)
        excess = np.bincount(predictions.split, share * (right - recalls[classes]), len(splits))
        terms = recalls.mean() + len(splits) * excess / len(recalls)
        sizes = predictions.row.where(predictions.row >= 0).groupby(classes).nunique().to_numpy()
        ratio = held_out_ratio(splits)
        if "protocol" in predictions and predictions.protocol.iloc[0].endswith("shuffled"):
            ratio /= predictions.repeat.nunique()  # Each round has a shuffle of its own.
        return cls(terms, ratio, recalls, sizes)

    @classmethod
    def mean(cls, parts: Iterable[Self]) -> Self:
        """The mean of several accuracies from the same folds."""
        parts = list(parts)
        return replace(
            parts[0],
            terms=np.mean([part.terms for part in parts], axis=0),
            recalls=np.concatenate([part.recalls for part in parts]),
            sizes=np.concatenate([part.sizes for part in parts]),
        )

    def __sub__(self, other: Self) -> Self:
        # Rounding keeps an exact tie from passing for a lead.
        terms, ratio = (self.terms - other.terms).round(12), max(self.test_ratio, other.test_ratio)
        return replace(self, terms=terms, test_ratio=ratio, is_difference=True)

    def estimate(self, comparisons: int = 1) -> Estimate:
        """The value, with an interval that holds for this many comparisons at once."""
        estimate = resampled_interval(self.terms, self.test_ratio, comparisons)
        if not self.is_difference:
            floor = proportion(self.recalls * self.sizes, self.sizes)
            return estimate.covering(floor).clipped(0, 1)
        # Two models that agree on every patient here may still differ on this share of others.
        unseen = proportion(0, self.sizes)
        return estimate.covering(unseen).covering(-unseen).clipped(-1, 1)
