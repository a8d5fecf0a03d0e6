"""Least squares for censored times: impute the censored log times, refit, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bclit.core.checks import require_positive
from bclit.core.compiling import kernel
from bclit.selection._mdl import argsort
from bclit.survival.base import SurvivalModel, Tuned, in_row_space
from bclit.survival.risk_sets import RiskSets


def buckley_james(
    X: np.ndarray, sets: RiskSets, alphas: np.ndarray, n_iter: int, weight: np.ndarray
) -> np.ndarray:
    """Ridge coefficients of risk, which is minus log time: one row for each of ``alphas``.

    ``X`` may be a stack of tables, with a row of ``weight`` for each.
    """
    weight = weight[..., None, :]
    X = X - weight @ X / weight.sum(axis=-1, keepdims=True)
    # One rotation makes the fit a scaling, for every penalty and every iteration.
    values, vectors = np.linalg.eigh(np.swapaxes(X, -1, -2) * weight @ X)
    shrink = 1 / (np.maximum(values, 0)[..., None, :] + alphas[:, None])
    rotated = X @ vectors
    coef = (sets.log_time * weight) @ rotated * shrink
    for _ in range(n_iter):
        fitted = coef @ np.swapaxes(rotated, -1, -2)
        coef = ((fitted + completed_residuals(fitted, sets, weight)) * weight) @ rotated * shrink
    return -coef @ np.swapaxes(vectors, -1, -2)


def completed_residuals(fitted: np.ndarray, sets: RiskSets, weight: ArrayLike = 1.0) -> np.ndarray:
    """Log time less ``fitted``; where censored, the Kaplan-Meier mean of the larger residuals."""
    # Among equal residuals the censored patient outlives the event.
    residual = sets.log_time + 1e-10 * ~sets.event - fitted
    rows = residual.reshape(-1, len(sets.time))
    weights = np.full(residual.shape, weight, dtype=float).reshape(rows.shape)
    _impute(rows, argsort(rows), sets.event, weights)
    return rows.reshape(residual.shape)


@kernel
def _impute(residual: np.ndarray, order: np.ndarray, event: np.ndarray, weight: np.ndarray) -> None:
    """Working down from the largest, Kaplan-Meier's mean is that of the residuals already done."""
    for row in range(len(residual)):
        mean, count, empty = 0.0, 0.0, True
        for place in range(len(event) - 1, -1, -1):
            i = np.uint32(order[row, place])
            count += weight[row, i]
            if event[i] or empty:
                mean += (residual[row, i] - mean) * (weight[row, i] / max(count, 1e-300))
                empty = count == 0
            else:  # to add the mean leaves it as it is
                residual[row, i] = mean


class PredictsTime(SurvivalModel):
    """A model whose risk is the shortfall in log time, from ``intercept_``."""

    def predict_time(self, X: ArrayLike) -> np.ndarray:
        """The geometric mean time to the event, in the units of the training times.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients,)
            The predicted times.
        """
        risk = self.predict(X)
        return np.exp(self.intercept_ - risk)

    def _finish(self, X: np.ndarray, sets: RiskSets) -> None:
        self.intercept_ = completed_residuals(-self._risk(X), sets).mean()


@dataclass(repr=False, eq=False, kw_only=True)
class BuckleyJames(PredictsTime, Tuned):
    """Ridge regression of log time, with censored times imputed by Buckley and James's method.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    alpha : float or sequence of float, default=(1000, 100, 10, 1, 0.1)
        The penalty, as in scikit-learn's ``Ridge``, or candidates to cross-validate.
    n_iter : int, default=20
        Rounds of imputation. The number is fixed, because the rounds may cycle for ever.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change in risk for one unit of each feature.

    References
    ----------
    Buckley J and James I (1979). Linear regression with censored data. *Biometrika*
    66(3):429-436.
    """

    alpha: float | Sequence[float] = (1000, 100, 10, 1, 0.1)
    n_iter: int = 20

    def _candidates(self, X: np.ndarray) -> np.ndarray:
        require_positive(self, "alpha", "n_iter")
        return np.sort(self.alpha, axis=None)[::-1]

    def _path(self, X: np.ndarray, sets: RiskSets, candidates: np.ndarray) -> np.ndarray:
        weight = np.ones(len(X))
        return in_row_space(lambda Z: buckley_james(Z, sets, candidates, self.n_iter, weight), X)
