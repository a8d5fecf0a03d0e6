"""Cox regression as a report needs it: no penalty, Efron's ties, and standard errors."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bclit.core.kernels import inverse_root
from bclit.survival.base import LinearRisk, ProportionalHazards
from bclit.survival.censoring import censoring_survival
from bclit.survival.influence import Z
from bclit.survival.risk_sets import TINY, RiskSets

# The standard error of a standardised coefficient that is on its way to infinity passes this.
_UNBOUNDED = 100


class EfronFit(NamedTuple):
    """The partial likelihood at ``coef``. The last two fields have a row for each event."""

    coef: np.ndarray
    log_likelihood: float
    gradient: np.ndarray
    covariance: np.ndarray
    jumps: np.ndarray  # of the cumulative hazard of a patient whose columns are all zero
    means: np.ndarray  # of the columns among those at risk, weighted by hazard


def efron_fit(
    X: np.ndarray,
    sets: RiskSets,
    offset: np.ndarray | float = 0.0,
    causes: np.ndarray | None = None,
) -> EfronFit:
    """Fit centred columns by Newton's method. Each step is linear in the patients.

    If ``causes``, in the order of ``sets``, holds competing events, this is Fine and Gray's model
    with a robust covariance: those patients stay at risk, weighted by the chance of being followed.
    """
    n, rows = len(X), np.flatnonzero(sets.event)
    ends = sets.last_tied[rows] + 1
    first, last = np.searchsorted(ends, ends), np.searchsorted(ends, ends, side="right")
    starts = rows[first]
    # Efron lets d tied events enter the risk set together, in d equal instalments.
    entered = (np.arange(len(rows)) - first + 1) / (last - first)
    columns = np.vstack([np.ones(n), X.T])
    running = np.zeros((len(columns), n + 1))
    if competes := causes is not None and (causes["cause"] == 2).any():
        followed = censoring_survival(causes, sets.time)
        staying, followed = (causes["cause"] == 2) / followed, followed[rows]

    def while_at_risk(amounts: np.ndarray) -> np.ndarray:
        """Each patient's sum of the amounts of the events for which she was at risk."""
        shares = np.bincount(starts, (1 - entered) * amounts, n + 1)
        shares += np.bincount(ends, entered * amounts, n + 1)
        later = staying * np.bincount(ends, followed * amounts, n).cumsum()[:n] if competes else 0
        return shares[:0:-1].cumsum()[::-1] + later

    def at(coef: np.ndarray) -> tuple[EfronFit, np.ndarray]:
        """The fit, with the information in place of the covariance, and the relative hazards."""
        risk = np.clip(X @ coef + offset, -300, 300)
        hazard = np.exp(risk)
        np.cumsum(columns * hazard, axis=1, out=running[:, 1:])
        sums = (1 - entered) * running[:, starts] + entered * running[:, ends]
        if competes:
            np.cumsum((columns * (hazard * staying))[:, ::-1], axis=1, out=running[:, 1:])
            sums += followed * running[:, n - ends]
        jumps = 1 / (sums[0] + TINY)
        means, expected = (sums[1:] * jumps).T, hazard * while_at_risk(jumps)
        information = (columns[1:] * expected) @ X - means.T @ means
        likelihood = float(risk[rows].sum() + np.log(jumps).sum())
        gradient = columns[1:] @ (sets.event - expected)
        return EfronFit(coef, likelihood, gradient, information, jumps, means), hazard

    fit, hazard = at(np.zeros(X.shape[1]))
    # Only directions that say nothing from the start are dropped. One whose information fades, as
    # when a group has no events, must keep its huge variance.
    basis = inverse_root(fit.covariance) if X.size and fit.covariance.any() else fit.covariance
    for _ in range(30):
        values, vectors = np.linalg.eigh(basis.T @ fit.covariance @ basis)
        root = basis @ vectors / np.sqrt(values.clip(1e-12))
        step = root @ (root.T @ fit.gradient)
        if step @ fit.gradient < 1e-12:
            break
        for _ in range(20):
            if (trial := at(fit.coef + step))[0].log_likelihood > fit.log_likelihood - 1e-7:
                break
            step = step / 2
        fit, hazard = trial
    if competes and X.size:
        expected = hazard * [while_at_risk(fit.jumps * each) for each in [1, *fit.means.T]]
        residuals = X.T * (sets.event - expected[0]) + expected[1:]
        residuals[:, rows] -= fit.means.T
        root = root @ root.T @ residuals
    return fit._replace(covariance=root @ root.T)


@dataclass(repr=False, eq=False)
class PlainCox(ProportionalHazards, LinearRisk):
    """Cox regression with no penalty and Efron's ties, as R's ``coxph`` and ``survfit`` have it.

    Parameters
    ----------
    standardise : bool, default=True
        Whether the fit works on features of unit variance. The results are the same either way.

    Attributes
    ----------
    coef_ : ndarray
        The log hazard ratio for one unit of each feature.
    likelihood_ratio_ : float
        The chi-squared statistic against a model with no predictors.

    References
    ----------
    ``coxph`` in R's survival package, against which the tests check it.

    Examples
    --------
    >>> from sksurv.util import Surv
    >>> y = Surv.from_arrays([True, True, False, True], [1, 2, 3, 4])
    >>> PlainCox().fit(pd.DataFrame({"grade": [3, 1, 2, 2]}), y).hazard_ratios().round(2).value
    grade    1.62
    Name: value, dtype: float64
    """

    def hazard_ratios(self) -> pd.DataFrame:
        """Give the hazard ratio for one unit of each feature, with Wald's 95% interval.

        Returns
        -------
        DataFrame
            ``value, low, high`` by feature. A ratio that the data cannot give, as for a constant
            or a group with no events, is NaN with an interval of 0 to infinity, and a warning.
        """
        error = np.sqrt(np.diag(self.covariance_))
        unknown = (error > _UNBOUNDED) | (error < 1e-9)
        with np.errstate(over="ignore"):
            ratios = np.exp(self.coef_[:, None] + np.outer(error / self.scale_, [0, -Z, Z]))
        ratios[unknown] = np.nan, 0, np.inf
        table = pd.DataFrame(
            ratios, getattr(self, "feature_names_in_", None), ["value", "low", "high"]
        )
        if unknown.any():
            warnings.warn(
                f"A hazard ratio cannot be estimated for {table.index[unknown].tolist()}: one "
                "group has no events, or has them all first, or the feature is constant.",
                stacklevel=2,
            )
        return table

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        fit = efron_fit(X, sets)
        self.weights_, self.covariance_, self.offset_ = fit.coef, fit.covariance, 0.0
        nothing = efron_fit(X[:, :0], sets)
        self.likelihood_ratio_ = 2 * (fit.log_likelihood - nothing.log_likelihood)
        self.unique_times_, place = np.unique(sets.time, return_inverse=True)
        jumps = np.bincount(place[sets.event], fit.jumps, len(self.unique_times_))
        self.baseline_ = np.append(0, jumps.cumsum())

    def _finish(self, X: np.ndarray, sets: RiskSets) -> None:
        """The baseline is Efron's, which the fit has already given."""
