"""A selector that needs classes, as a step of a survival pipeline."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from bclit.core.weights import early_status
from bclit.errors import BclitError
from bclit.survival.base import read_patients


@dataclass(repr=False, eq=False)
class AtHorizon(SelectorMixin, BaseEstimator):
    """Let a selector that needs classes work on survival outcomes.

    The two classes are the patients who did and did not have the event by the horizon.
    """

    selector: BaseEstimator
    horizon: float = 5
    censored: str = "weight"

    def fit(self, X: ArrayLike, y: np.ndarray) -> Self:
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
