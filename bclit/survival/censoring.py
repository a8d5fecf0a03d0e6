"""Inverse probability of censoring weights, which let known outcomes stand in for unknown ones."""

import numpy as np
from numpy.typing import ArrayLike

from bclit.core.checks import as_causes, cause_of, check_choice, check_times
from bclit.errors import UnsuitableCohortError

# Five years are often written as 1,825 days, which is a little short of five times 365.25.
_NEARLY = 0.998


def censoring_survival(y: np.ndarray, times: ArrayLike) -> np.ndarray:
    """The Kaplan-Meier chance of not being censored before each of ``times``.

    Events leave before the censorings that they are tied with, as in R.
    """
    return _uncensored(cause_of(y) == 0, y["time"], times)


def censoring_weights(causes: np.ndarray, horizon: float) -> np.ndarray:
    """One over the chance of being followed until the status at ``horizon`` was known, or else 0.

    R counts those censored exactly at the horizon as lost. Where they are most of those left,
    follow-up was cut there, so they count as free of the event.
    """
    time = causes["time"]
    free = time > horizon
    lost = (causes["cause"] == 0) & ~free
    if (stopped := lost & (time >= _NEARLY * horizon)).sum() > free.sum():
        free, lost = free | stopped, lost & ~stopped
    time = np.where(free, np.inf, time)
    return ~lost / _uncensored(lost, time, time)


def _uncensored(censored: np.ndarray, time: np.ndarray, times: ArrayLike) -> np.ndarray:
    order = np.lexsort((censored, time))
    kept = 1 - censored[order] / np.arange(len(time), 0, -1)
    return np.append(1, kept.cumprod())[time[order].searchsorted(times)]


def status_at(y: np.ndarray, horizon: float, cause: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Tell whether each patient had the event by the horizon, and give her censoring weight.

    Parameters
    ----------
    y : structured array
        The event (or its cause: 0 if censored, else 1, 2, ...) and the time.
    horizon : float
        The time at which the status is wanted, in the unit of ``y``.
    cause : int, default=1
        The event of interest. A patient with a competing event is known not to have it.

    Returns
    -------
    had_event : ndarray of bool
        Whether the event came by the horizon.
    weight : ndarray
        Zero for a patient who was censored earlier. Every other patient has the inverse of the
        chance of being followed for as long as it took to learn her status, so the weighted
        share of events equals the Kaplan-Meier or Aalen-Johansen estimate.

    Examples
    --------
    >>> from sksurv.util import Surv
    >>> status_at(Surv.from_arrays([True, False, True, False], [1, 2, 3, 9]), horizon=5)
    (array([ True, False,  True, False]), array([1. , 0. , 1.5, 1.5]))
    """
    y, horizon = as_causes(y, cause), check_times("The horizon", horizon).item()
    weight, ended = censoring_weights(y, horizon), (y["cause"] > 0) & (y["time"] <= horizon)
    if not weight[~ended].any():
        raise UnsuitableCohortError(
            f"No patient was followed to the horizon of {horizon:g} without an event; the longest "
            f"follow-up is {np.floor(100 * y['time'].max()) / 100:g}. Choose a shorter horizon."
        )
    return ended & (y["cause"] == 1), weight


def early_status(y: np.ndarray, horizon: float, censored: str) -> tuple[np.ndarray, np.ndarray]:
    """Whether each patient counts as having had the event by ``horizon``, and her weight.

    ``censored="weight"`` is :func:`status_at`. With ``"short"``, patients censored
    earlier count as short survivors, and all weigh the same.
    """
    check_choice("censored", censored, ["weight", "short"])
    early, weight = status_at(y := as_causes(y), horizon)
    if censored == "short":
        early, weight = early | ((weight == 0) & (y["time"] < horizon)), np.ones(len(weight))
    if not early.any():
        raise UnsuitableCohortError(
            f"No training patient had an event by the horizon of {horizon:g}. Move it."
        )
    return early, weight
