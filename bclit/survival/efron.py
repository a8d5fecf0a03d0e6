"""Cox regression as a report needs it: no penalty, Efron's ties, and standard errors."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bclit.core.compiling import kernel
from bclit.core.kernels import inverse_root
from bclit.survival.base import LinearRisk, ProportionalHazards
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


class EfronSets(NamedTuple):
    """Who is at risk of each event. Efron lets d tied events enter in d equal instalments."""

    rows: np.ndarray  # of the events
    starts: np.ndarray  # the first row of the events tied with each, and the row after the last
    ends: np.ndarray
    entered: np.ndarray  # the share of those that is in its risk set
    followed: np.ndarray  # the chance of being followed until it
    staying: np.ndarray  # each patient's censoring weight if she had a competing event, else 0


def efron_sets(
    sets: RiskSets, weight: np.ndarray | None = None, competing: np.ndarray | bool = False
) -> EfronSets:
    """Efron's risk sets, or Fine and Gray's, in which patients with a ``competing`` event stay."""
    rows = np.flatnonzero(sets.event)
    ends = sets.last_tied[rows] + 1
    first, last = np.searchsorted(ends, ends), np.searchsorted(ends, ends, side="right")
    entered = (np.arange(len(rows)) - first + 1) / (last - first)
    weight = np.ones(len(sets.event)) if weight is None else weight
    return EfronSets(rows, rows[first], ends, entered, 1 / weight[rows], competing * weight)


def efron_fit(X: np.ndarray, sets: EfronSets, offset: np.ndarray | float = 0.0) -> EfronFit:
    """Fit centred columns by Newton's method. Each step is linear in the patients.

    Where events compete, this is Fine and Gray's model, with a robust covariance.
    """
    columns = np.ascontiguousarray(np.vstack([np.ones(len(X)), X.T]))
    X, event = columns[1:].T, np.bincount(sets.rows, minlength=len(X))

    def at(coef: np.ndarray) -> tuple[EfronFit, np.ndarray]:
        """The fit, with the information in place of the covariance, and the relative hazards."""
        risk = np.clip(np.dot(X, coef) + offset, -300, 300)
        hazard = np.exp(risk)
        sums = _totals(columns, hazard, sets)
        jumps = 1 / (sums[0] + TINY)
        means, expected = (sums[1:] * jumps).T, hazard * while_at_risk(jumps, sets)
        information = (X.T * expected) @ X - means.T @ means
        likelihood = float(risk[sets.rows].sum() + np.log(jumps).sum())
        gradient = X.T @ (event - expected)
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
    if sets.staying.any() and X.size:
        expected = hazard * [while_at_risk(fit.jumps * each, sets) for each in [1, *fit.means.T]]
        residuals = X.T * (event - expected[0]) + expected[1:]
        # Tied events share their instalments' means, or the patients' order would matter.
        tied = sets.ends - sets.starts
        residuals[:, sets.rows] -= [
            np.bincount(sets.ends, each / tied)[sets.ends] for each in fit.means.T
        ]
        root = root @ root.T @ residuals
    return fit._replace(covariance=root @ root.T)


@kernel
def _totals(columns: np.ndarray, hazard: np.ndarray, sets: EfronSets) -> np.ndarray:
    """The sum of each row of ``columns`` times ``hazard``, over each event's risk set."""
    n, sums = len(hazard), np.empty((len(columns), len(sets.rows)))
    leading, trailing = np.zeros(n + 1), np.zeros(n + 1)
    for j, column in enumerate(columns):
        for i in range(n):
            back = n - 1 - i
            leading[i + 1] = leading[i] + column[i] * hazard[i]
            trailing[back] = trailing[back + 1] + column[back] * hazard[back] * sets.staying[back]
        for k, end in enumerate(sets.ends):
            tied = (1 - sets.entered[k]) * leading[sets.starts[k]] + sets.entered[k] * leading[end]
            sums[j, k] = tied + sets.followed[k] * trailing[end]
    return sums


@kernel
def while_at_risk(amounts: np.ndarray, sets: EfronSets) -> np.ndarray:
    """Each patient's sum of the amounts of the events for which she was at risk."""
    n = len(sets.staying)
    own, later = np.zeros(n + 1), np.zeros(n + 1)
    for k, end in enumerate(sets.ends):
        own[sets.starts[k]] += (1 - sets.entered[k]) * amounts[k]
        own[end] += sets.entered[k] * amounts[k]
        later[end] += sets.followed[k] * amounts[k]
    for i in range(n):
        own[n - 1 - i] += own[n - i]
        later[i + 1] += later[i]
    return own[1:] + sets.staying * later[:n]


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
        fit, nothing = (efron_fit(columns, efron_sets(sets)) for columns in (X, X[:, :0]))
        self.weights_, self.covariance_, self.offset_ = fit.coef, fit.covariance, 0.0
        self.likelihood_ratio_ = 2 * (fit.log_likelihood - nothing.log_likelihood)
        self.unique_times_, place = np.unique(sets.time, return_inverse=True)
        jumps = np.bincount(place[sets.event], fit.jumps, len(self.unique_times_))
        self.baseline_ = np.append(0, jumps.cumsum())

    def _finish(self, X: np.ndarray, sets: RiskSets) -> None:
        """The baseline is Efron's, which the fit has already given."""
