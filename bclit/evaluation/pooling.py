"""One estimate from several cohorts that may truly differ."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special, stats

from bclit.errors import BclitError
from bclit.evaluation.intervals import Estimate


@dataclass(frozen=True)
class Pooled(Estimate):
    """The mean of several cohorts' results.

    Parameters
    ----------
    value, low, high : float
        The mean and its 95% interval.
    new_low, new_high : float
        The 95% prediction interval for another cohort's true value. It treats ``tau2`` as known,
        so with few cohorts it may be too narrow.
    tau2 : float
        The estimated variance between cohorts, on the scale on which they were pooled.
    """

    new_low: float
    new_high: float
    tau2: float


def pool(values: ArrayLike, errors: ArrayLike, logit: bool = False, comparisons: int = 1) -> Pooled:
    """Pool cohorts' results by random effects, as R's metafor does.

    The variance between cohorts is by restricted maximum likelihood. The interval is Knapp and
    Hartung's, but never narrower than the fixed-effect one. One cohort keeps its own interval, and
    sets no bound on another's value.

    Parameters
    ----------
    values, errors : array-like
        Each cohort's estimate and its standard error.
    logit : bool, default=False
        Pool on the logit scale, which keeps the intervals between 0 and 1. Use it for C-indices
        and AUCs. The input and the result stay on their usual scale.
    comparisons : int, default=1
        The number of pooled intervals that must hold at once.

    Returns
    -------
    Pooled
        The mean with its interval, and the range for another cohort.

    References
    ----------
    ``rma`` in R's metafor package, against which the tests check it.

    Examples
    --------
    >>> f"{pool([0.01, 0.05, 0.03, 0.02], [0.01, 0.01, 0.02, 0.01]):.2f}"
    '0.03 (0.00 to 0.06)'
    """
    try:
        value, error = np.array([np.ravel(values), np.ravel(errors)], dtype=float)
    except (TypeError, ValueError):
        raise BclitError("Give a number and its standard error for each cohort.") from None
    if logit:
        with np.errstate(all="ignore"):
            value, error = special.logit(value), error / (value * (1 - value))
    if not (len(value) and np.isfinite([value, error]).all() and (error > 0).all()):
        raise BclitError(
            "Pooling needs at least one cohort, each with a finite value (for logits, between 0 "
            "and 1) and a standard error above zero. Leave out those where it is undefined."
        )
    tail, degrees = 0.025 / comparisons, len(value) - 1
    mean, near, far, tau2 = value[0], stats.norm.isf(tail) * error[0], np.inf, np.nan
    if degrees:
        tau2 = _variance_between(value, error**2)
        weight = 1 / (error**2 + tau2)
        mean = np.average(value, weights=weight)
        scatter = np.sqrt(np.average((value - mean) ** 2, weights=weight) / degrees)
        # Cohorts that agree by chance must not seem to know more than their own errors allow.
        fixed = (stats.norm.isf(tail) + 1e-4) / np.sqrt((error**-2).sum())
        near = max(stats.t.isf(tail, degrees) * scatter, fixed)
        far = np.hypot(near, stats.t.isf(0.025, degrees) * np.sqrt(tau2))
    ends = mean + np.array([0, -near, near, -far, far])
    return Pooled(*(special.expit(ends) if logit else ends).tolist(), tau2=tau2)  # type: ignore[misc]


def _variance_between(value: np.ndarray, variance: np.ndarray) -> float:
    def deviance(tau: float) -> float:
        weight = 1 / (variance + tau**2)
        residual = value - weight @ value / weight.sum()
        return np.log(weight.sum()) - np.log(weight).sum() + weight @ residual**2

    # The likelihood can have two peaks, so a grid finds the higher before it is climbed.
    grid = (np.ptp(value) + np.sqrt(variance.max())) * np.linspace(0, 1, 60) ** 2
    best = int(np.argmin([deviance(tau) for tau in grid]))
    bounds = grid[np.clip([best - 1, best + 1], 0, len(grid) - 1)]
    found = optimize.minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-12 * grid[-1]})
    return float(found.x**2) if found.fun < deviance(0) - 1e-12 else 0.0
