"""A selector that needs classes, as a step of a survival pipeline."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from bclit.errors import BclitError
from bclit.survival.base import read_patients
from bclit.survival.censoring import early_status


@dataclass(repr=False, eq=False)
class AtHorizon(SelectorMixin, BaseEstimator):
    """Let a selector that needs classes work on survival outcomes.

    The two classes are the patients who did and did not have the event by the horizon.

    Parameters
    ----------
    selector : estimator
        A selector for classes whose ``fit`` takes ``sample_weight``.
    horizon : float, default=5
        The time at which each patient's status is read, in the unit of the training times.
    censored : {"weight", "short"}, default="weight"
        How patients who were censored before the horizon are treated. "weight" leaves them
        out and weights the others by the inverse probability of censoring. "short" counts
        them as early events, which is biased.

    Attributes
    ----------
    selector_ : estimator
        The fitted copy of ``selector``.
    """

    selector: BaseEstimator
    horizon: float = 5
    censored: str = "weight"

    def fit(self, X: ArrayLike, y: np.ndarray) -> Self:
        """Fit the selector to each patient's status at the horizon.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : structured array of shape (n_patients,)
            Each patient's event and time.

        Returns
        -------
        self
            The fitted estimator.
        """
        values, sets = read_patients(self, X, y)
        early, weight = early_status(sets.y, self.horizon, self.censored)
        known = weight > 0
        if not has_fit_parameter(self.selector, "sample_weight"):
            raise BclitError(
                f"{type(self.selector).__name__} takes no sample_weight, so it cannot allow for "
                "censoring. Choose a selector of bclit.selection."
            )
        self.selector_ = clone(self.selector).fit(values[known], early[known], weight[known])
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.selector_.get_support()
