"""Cox regression."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from bclit.errors import BclitError
from bclit.survival.base import LinearRisk, ProportionalHazards, in_row_space
from bclit.survival.risk_sets import RiskSets, ridge_cox

# Ranges of log hazard.
_SETTLED_RISK, _ENDLESS_RISK = 0.1, 100


@dataclass(repr=False, eq=False)
class Cox(ProportionalHazards, LinearRisk):
    """Cox regression with a ridge penalty and Breslow's handling of ties.

    Parameters
    ----------
    alpha : float or array-like, default=1.0
        The log partial likelihood loses ``alpha / 2`` times each squared coefficient. Give one
        value, or one for each column; zero leaves a column unpenalised. With one for each, time
        grows as the cube of the features.
    standardise : bool, default=True
        Whether the penalty acts on features of unit variance, so that their units do not
        matter.

    Attributes
    ----------
    coef_ : ndarray
        The log hazard ratio for one unit of each feature, in its original units.

    References
    ----------
    R's glmnet and survival packages, against which the tests check it.

    Examples
    --------
    >>> from sksurv.util import Surv
    >>> y = Surv.from_arrays([True, True, False, True], [1, 2, 3, 4])
    >>> model = Cox().fit([[70], [50], [60], [40]], y)
    >>> model.predict([[45], [65]]) > 0
    array([False,  True])
    """

    alpha: ArrayLike = 1.0

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        alpha = np.asarray(self.alpha, dtype=float)
        if alpha.shape not in [(), X.shape[1:]] or not (alpha >= 0).all():
            raise BclitError(
                f"alpha must be zero or more: one value, or one for each of {X.shape[1]} columns."
            )
        solve = partial(ridge_cox, sets=sets, alpha=alpha)
        self.weights_ = solve(X) if alpha.ndim else in_row_space(solve, X)
        if not alpha.all():
            _check_maximum(X, sets, alpha, self.weights_)


def _check_maximum(X: np.ndarray, sets: RiskSets, alpha: np.ndarray, coef: np.ndarray) -> None:
    """At a maximum, one more Newton step moves no risk; on an endless slope it moves on."""
    risk = X @ coef
    if np.ptp(risk) < _ENDLESS_RISK:
        free = np.broadcast_to(alpha == 0, coef.shape)
        gradient, information = sets.derivatives(X[:, free], risk)
        step = np.linalg.lstsq(information, gradient, rcond=1e-13)[0]
        if np.ptp(X[:, free] @ step) < _SETTLED_RISK:
            return
    raise BclitError(
        "The likelihood has no maximum: some columns put the events in perfect order, as when a "
        "group has no events, so a hazard ratio is infinite. Give alpha above zero, or drop them."
    )
