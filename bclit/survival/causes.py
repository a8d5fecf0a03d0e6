"""Competing events: their outcome array, and the cumulative incidence of each cause.

A model here answers ``predict_cumulative_incidence(X, times)`` with an array of patients by
causes by times, as ``CompetingRiskForest`` does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from bclit.core.checks import cause_of
from bclit.survival.cox import Cox

STEPS = 40  # to the horizon, within each of which the causes' hazards are taken as proportional


def one_event(y: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """An ordinary survival outcome, in which all but the ``counted`` patients are censored."""
    plain = np.empty(len(y), dtype=[("event", bool), ("time", float)])
    plain["event"], plain["time"] = counted, y["time"]
    return plain


def cut_at(y: np.ndarray, horizon: float) -> np.ndarray:
    """Outcomes, with or without competing events, whose follow-up is stopped at ``horizon``."""
    cut = y.copy()
    cause_of(cut)[y["time"] > horizon] = 0
    cut["time"] = np.minimum(y["time"], horizon)
    return cut


def incidence_at(y: np.ndarray, times: ArrayLike) -> np.ndarray:
    """The Aalen-Johansen estimate of cumulative incidence, as causes by times."""
    y = y[np.lexsort((cause_of(y) == 0, y["time"]))]
    cause, at_risk = cause_of(y).astype(int), np.arange(len(y), 0, -1)
    leaving = -np.diff(np.cumprod(1 - (cause > 0) / at_risk), prepend=1)
    incidence = (leaving * (cause == np.arange(1, cause.max(initial=1) + 1)[:, None])).cumsum(1)
    return np.pad(incidence, ((0, 0), (1, 0)))[:, np.searchsorted(y["time"], times, side="right")]


def joined_incidence(
    survival: Callable[[np.ndarray], list[np.ndarray]], times: ArrayLike, grid: np.ndarray
) -> np.ndarray:
    """Cumulative incidences, as patients by causes by times, from a model of each cause's hazard.

    ``survival(times)`` gives each cause's curves with the other causes censored. Those who fail
    between two times of ``grid`` are shared among the causes by their hazards in that step.
    """
    times = np.atleast_1d(np.asarray(times, dtype=float))
    grid = grid[grid < times.max()]
    curves = np.stack(survival(np.r_[grid, times]), axis=1)
    hazards = np.pad(-np.log(curves.clip(1e-12)), ((0, 0), (0, 0), (1, 0)))
    # The steps of the grid come first, and then one from the grid to each of the times.
    before = np.r_[np.arange(len(grid)), grid.searchsorted(times)]
    rates = (hazards[..., 1:] - hazards[..., before]).clip(0)
    free, total = np.exp(-hazards.sum(1, keepdims=True)), rates.sum(1, keepdims=True)
    steps = free[..., before] * -np.expm1(-total) * rates / total.clip(1e-300)
    earlier = np.pad(steps[..., : len(grid)].cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
    return earlier[..., before[len(grid) :]] + steps[..., len(grid) :]


class AalenJohansen(BaseEstimator):
    """The trivial model: the same incidence for everyone."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.y_ = y
        return self

    def predict_cumulative_incidence(self, X: Any, times: ArrayLike) -> np.ndarray:
        return np.tile(incidence_at(self.y_, times), (len(X), 1, 1))


class CauseSpecificCox(BaseEstimator):
    """A Cox model of each cause's hazard, from which the cumulative incidences follow."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        causes = range(1, y["cause"].max() + 1)
        self.models_ = [Cox().fit(X, one_event(y, y["cause"] == cause)) for cause in causes]
        return self

    def predict_cumulative_incidence(self, X: Any, times: ArrayLike) -> np.ndarray:
        return joined_incidence(
            lambda at: [model.predict_survival_function(X, times=at) for model in self.models_],
            times,
            np.linspace(0, np.max(np.asarray(times)), 101),
        )


@dataclass(repr=False, eq=False)
class RivalsCensored(BaseEstimator):
    """The usual mistake: one minus the survival of a ``model`` that censors all causes but 1."""

    model: BaseEstimator

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.model_ = clone(self.model).fit(X, one_event(y, y["cause"] == 1))
        return self

    def predict_cumulative_incidence(self, X: Any, times: ArrayLike) -> np.ndarray:
        return 1 - self.model_.predict_survival_function(X, times=times)[:, None]
