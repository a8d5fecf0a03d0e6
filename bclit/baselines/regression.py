"""Proportional-hazards regressions: elastic-net Cox, Weibull, supervised components."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize

from bclit.core.checks import require_positive
from bclit.errors import BclitError
from bclit.survival.base import ProportionalHazards, Tuned
from bclit.survival.risk_sets import RiskSets, ridge_cox


@dataclass(repr=False, eq=False, kw_only=True)
class ElasticNetCox(ProportionalHazards, Tuned):
    """scikit-survival's elastic-net Cox regression, with its penalty cross-validated.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    l1_ratio : float, default=0.5
        The lasso's share of the penalty, above 0 and at most 1; glmnet calls it alpha.
    alpha : float or sequence of float, optional
        The penalty (glmnet's lambda), or candidates. By default there are eight, from just
        under the least that empties the model to a tenth of that.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change in risk for one unit of each feature.
    alphas_ : ndarray
        The penalties that were tried, of which ``alphas_[chosen_]`` was kept.

    References
    ----------
    Simon N, Friedman J, Hastie T and Tibshirani R (2011). Regularization paths for Cox's
    proportional hazards model via coordinate descent. *Journal of Statistical Software* 39(5).
    """

    l1_ratio: float = 0.5
    alpha: float | Sequence[float] | None = None

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        require_positive(self, "alpha", "l1_ratio")
        score = (sets.event - sets.breslow(np.zeros(len(X)))[2]) @ X / len(X)
        default = max(abs(score).max(), 1e-9) / self.l1_ratio * np.geomspace(0.9, 0.1, 8)
        self.alphas_ = default if self.alpha is None else np.sort(self.alpha, axis=None)[::-1]
        super()._fit(X, sets)

    def _candidates(self, X: np.ndarray) -> np.ndarray:
        return self.alphas_

    def _path(self, X: np.ndarray, sets: RiskSets, candidates: np.ndarray) -> np.ndarray:
        from sksurv.linear_model import CoxnetSurvivalAnalysis

        for count in range(len(candidates), 0, -1):
            model = CoxnetSurvivalAnalysis(l1_ratio=self.l1_ratio, alphas=candidates[:count])
            # The library reports divergence by either error.
            with warnings.catch_warnings(), suppress(ArithmeticError, AssertionError):
                warnings.filterwarnings("ignore", "all coefficients are zero")
                path = model.fit(X, sets.y).coef_.T
                break
        else:
            if len(self.alphas_) == 1:
                raise BclitError("The coefficients grow without limit. Raise alpha.")
            path = np.zeros((1, X.shape[1]))
        # The path ends early where a weaker penalty would change nothing, or would diverge.
        return path[np.minimum(np.arange(len(candidates)), len(path) - 1)]


@dataclass(repr=False, eq=False, kw_only=True)
class Weibull(ProportionalHazards, Tuned):
    """Weibull regression, with a ridge penalty so that features may outnumber events.

    ``coef_`` holds log hazard ratios; ``-coef_ / shape_`` are the effects on log time.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    alpha : float or sequence of float, default=(10000, 1000, 100, 10)
        The penalty, as in :class:`Cox`, or candidates to cross-validate.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change in risk for one unit of each feature.
    shape_ : float
        The Weibull shape. Above 1, the hazard rises with time.
    """

    alpha: float | Sequence[float] = (10_000, 1000, 100, 10)

    def _candidates(self, X: np.ndarray) -> np.ndarray:
        if np.min(self.alpha) < 0:
            raise BclitError(f"alpha must be zero or more, not {self.alpha!r}.")
        return np.sort(self.alpha, axis=None)[::-1]

    def _path(self, X: np.ndarray, sets: RiskSets, candidates: np.ndarray) -> np.ndarray:
        path = [np.zeros(X.shape[1] + 1)]
        for alpha in candidates:
            path.append(_weibull(X, sets, alpha, path[-1]))
        return np.array(path)[1:, 1:]

    def _finish(self, X: np.ndarray, sets: RiskSets) -> None:
        risk = self._risk(X)
        self.shape_ = np.exp(_weibull(X[:, :0], sets, 0, np.zeros(1), risk)[0])
        total = np.logaddexp.reduce(risk + self.shape_ * sets.log_time)
        self.offset_ = total - np.log(sets.event.sum())
        self.unique_times_ = np.unique(sets.time)

    def _baseline(self, times: np.ndarray) -> np.ndarray:
        return np.maximum(times, 0) ** self.shape_


def _weibull(
    X: np.ndarray, sets: RiskSets, alpha: float, start: np.ndarray, offset: np.ndarray | int = 0
) -> np.ndarray:
    """The log shape, then the coefficients. The intercept has a closed form and is left out."""
    log_time, events = sets.log_time, sets.event.sum()
    # Measuring each parameter against its rough curvature saves most of the iterations.
    unit = np.append(events, events * X.var(axis=0) + alpha + 1e-12) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        log_shape, coef = scaled[0] * unit[0], scaled[1:] * unit[1:]
        # No cohort has a shape of 20, but tied event times would drive it to infinity.
        shape, excess = np.exp(min(log_shape, 3)), max(log_shape - 3, 0)
        z = X @ coef + offset + shape * log_time
        z -= z.max()
        hazard = np.exp(z)
        residual = sets.event - events * hazard / hazard.sum()
        fit = z[sets.event].sum() + events * (log_shape - np.log(hazard.sum()) - excess**2)
        by_shape = events * (1 - 2 * excess) + (0 if excess else shape * residual @ log_time)
        gradient = np.append(-by_shape, alpha * coef - residual @ X)
        return alpha * coef @ coef / 2 - fit, gradient * unit

    options = {"gtol": 1e-4, "ftol": 1e-12, "maxiter": 500}
    return minimize(loss, start / unit, jac=True, method="L-BFGS-B", options=options).x * unit


@dataclass(repr=False, eq=False, kw_only=True)
class SuperPC(ProportionalHazards, Tuned):
    """Supervised principal components (Bair and Tibshirani, 2004).

    Features are ranked by Cox's score test, and a Cox model is fitted to the leading principal
    components of the best.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    n_features : int or sequence of int, default=(1, 2, 5, 10, 25, 50, 100)
        How many features to keep, or candidates to cross-validate.
    n_components : int, default=1
        How many components enter the Cox model.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change in risk for one unit of each feature.

    References
    ----------
    Bair E and Tibshirani R (2004). Semi-supervised methods to predict patient survival from gene
    expression data. *PLoS Biology* 2(4):e108.
    """

    n_features: int | Sequence[int] = (1, 2, 5, 10, 25, 50, 100)
    n_components: int = 1

    def _candidates(self, X: np.ndarray) -> np.ndarray:
        require_positive(self, "n_features", "n_components")
        return np.unique(np.minimum(self.n_features, X.shape[1]))

    def _path(self, X: np.ndarray, sets: RiskSets, candidates: np.ndarray) -> np.ndarray:
        ranking = np.argsort(-abs(sets.z_scores(X)), kind="stable")
        path = np.zeros((len(candidates), X.shape[1]))
        for coef, count in zip(path, candidates, strict=True):
            kept = X[:, ranking[:count]]
            kept = kept - kept.mean(axis=0)
            leading = (max(count - self.n_components, 0), count - 1)
            loadings = eigh(kept.T @ kept, subset_by_index=leading)[1]
            coef[ranking[:count]] = loadings @ ridge_cox(kept @ loadings, sets, 1e-3)
        return path
