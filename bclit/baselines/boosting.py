"""Component-wise boosting: each step nudges the one coefficient that helps most."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bclit.core.checks import require_positive
from bclit.core.compiling import kernel
from bclit.survival.base import ProportionalHazards, Tuned
from bclit.survival.censoring import censoring_survival
from bclit.survival.risk_sets import TINY, RiskSets

# Pairs grow with the square of the cohort; this many events, spread over time, anchor them.
MAX_PAIRED_EVENTS = 500

# From the current risk to each column's score and curvature; their ratio is the column's step.
Slopes = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(repr=False, eq=False, kw_only=True)
class _Boosted(Tuned):
    n_steps: int = 100

    def _slopes(self, X: np.ndarray, sets: RiskSets) -> Slopes:
        raise NotImplementedError

    def _candidates(self, X: np.ndarray) -> np.ndarray:
        require_positive(self, "n_steps")
        # Neighbouring steps differ too little to be worth comparing: keep every tenth.
        return np.arange(self.n_steps, 0, -10)[::-1]

    def _path(self, X: np.ndarray, sets: RiskSets, candidates: np.ndarray) -> np.ndarray:
        X = X - X.mean(axis=0)
        slopes, risk = self._slopes(X, sets), np.zeros(len(X))
        moves = np.zeros((candidates[-1], X.shape[1]))
        for move in moves:
            score, curvature = slopes(risk)
            best = (score**2 / curvature).argmax()
            move[best] = score[best] / curvature[best]
            risk += move[best] * X[:, best]
        return moves.cumsum(axis=0)[candidates - 1]


@dataclass(repr=False, eq=False, kw_only=True)
class _GradientBoosted(_Boosted):
    learning_rate: float = 0.1

    def _gradient(self, sets: RiskSets) -> Callable[[np.ndarray], np.ndarray]:
        raise NotImplementedError

    def _slopes(self, X: np.ndarray, sets: RiskSets) -> Slopes:
        require_positive(self, "learning_rate")
        gradient = self._gradient(sets)
        curvature = (np.einsum("ij,ij->j", X, X) + 1e-12) / self.learning_rate
        return lambda risk: (gradient(risk) @ X, curvature)


class GradientBoost(ProportionalHazards, _GradientBoosted):
    """Gradient boosting of Cox's partial likelihood, as R's ``glmboost``.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    n_steps : int, default=100
        The most steps; cross-validation may stop sooner.
    learning_rate : float, default=0.1
        The fraction of each least-squares fit to the martingale residuals that is kept.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change in risk for one unit of each feature.

    References
    ----------
    Friedman JH (2001). Greedy function approximation: a gradient boosting machine. *The Annals of
    Statistics* 29(5):1189-1232.
    """

    def _gradient(self, sets: RiskSets) -> Callable[[np.ndarray], np.ndarray]:
        return lambda risk: sets.event - sets.breslow(risk)[2]


@dataclass(repr=False, eq=False, kw_only=True)
class CoxBoost(ProportionalHazards, _Boosted):
    """Likelihood-based boosting, as R's ``CoxBoost``: each step is one penalised Newton step.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    n_steps : int, default=100
        The most steps; cross-validation may stop sooner.
    penalty : float, default=9
        The penalty on a step, for each event. With 9, a step goes about a tenth of the way.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change in risk for one unit of each feature.

    References
    ----------
    Binder H and Schumacher M (2008). Allowing for mandatory covariates in boosting estimation of
    sparse high-dimensional survival models. *BMC Bioinformatics* 9:14.
    """

    penalty: float = 9

    def _slopes(self, X: np.ndarray, sets: RiskSets) -> Slopes:
        require_positive(self, "penalty")
        # R scales by the sample standard deviation, and we by the population's.
        penalty = self.penalty * sets.event.sum() * len(X) / max(len(X) - 1, 1)

        def slopes(risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            score, information = sets.scores(X, risk)
            return score, information + penalty

        return slopes


class BoostCI(_GradientBoosted):
    """Gradient boosting of Uno's concordance, smoothed by a sigmoid (Mayr and Schmid, 2014).

    Risk is measured in widths of the sigmoid, which leaves ``learning_rate`` and ``n_steps``
    to set how sharp the smoothing becomes.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    n_steps : int, default=100
        The most boosting steps. Cross-validation may stop sooner.
    learning_rate : float, default=0.1
        The fraction of each boosting step that is kept.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change in risk for one unit of each feature.

    References
    ----------
    Mayr A and Schmid M (2014). Boosting the concordance index for survival data: a unified
    framework to derive and evaluate biomarker combinations. *PLoS One* 9(1):e84483.
    """

    def _gradient(self, sets: RiskSets) -> Callable[[np.ndarray], np.ndarray]:
        events = np.flatnonzero(sets.event)
        events = events[:: -(-len(events) // MAX_PAIRED_EVENTS)]
        outlived_by = sets.first_tied[events]
        weight = censoring_survival(sets.y, sets.time[events]) ** -2
        # The 4 undoes the sigmoid's slope of a quarter, so that steps compare with least squares.
        weight *= 4 * len(sets.event) / max(weight @ outlived_by, 1)
        return lambda risk: _pair_gradient(np.exp(risk - risk.max()), events, outlived_by, weight)


@kernel(fastmath=True)
def _pair_gradient(
    hazard: np.ndarray, events: np.ndarray, outlived_by: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The sigmoid of a difference of risks is a ratio of hazards, so no pair needs an ``exp``."""
    gradient = np.zeros(len(hazard))
    for k in range(len(events)):
        own, total = hazard[events[k]] + TINY, 0.0
        scaled = weight[k] * own
        for j in range(outlived_by[k]):
            slope = scaled * hazard[j] / (own + hazard[j]) ** 2
            gradient[j] -= slope
            total += slope
        gradient[events[k]] += total
    return gradient
