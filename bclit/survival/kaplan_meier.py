"""Kaplan-Meier, on a grid and as the trivial model."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from bclit.core.checks import as_outcomes
from bclit.survival.causes import incidence_at


def survival_at(y: np.ndarray, times: ArrayLike) -> np.ndarray:
    """Estimate by Kaplan-Meier the share of patients who are free of the event at each time.

    Parameters
    ----------
    y : structured array
        The event and the time.
    times : array-like
        The times wanted, in the unit of ``y``.

    Returns
    -------
    ndarray
        The estimates, in the shape of ``times``.
    """
    return (1 - incidence_at(as_outcomes(y), times)[0]).clip(0)


class KaplanMeier(BaseEstimator):
    """The trivial survival model: one curve for everyone."""

    def fit(self, X: Any, y: np.ndarray) -> KaplanMeier:
        self.y_ = as_outcomes(y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.zeros(len(X))

    def predict_survival_function(self, X: Any, times: np.ndarray) -> np.ndarray:
        return np.tile(survival_at(self.y_, times), (len(X), 1))
