"""The weights that make up for censoring."""

import numpy as np
from numpy.typing import ArrayLike

from bclit.core.checks import as_outcomes, check_choice, check_times
from bclit.errors import UnsuitableCohortError


def chance_followed(y: np.ndarray, times: ArrayLike) -> np.ndarray:
    """The Kaplan-Meier chance of not being censored before each of ``times``.

    This is scikit-survival's reverse estimator, which would take longer than many of the fits.
    """
    censored = y["event"] == 0
    order = np.lexsort((censored, y["time"]))
    kept = 1 - censored[order] / np.arange(len(y), 0, -1)
    return np.append(1, kept.cumprod())[y["time"][order].searchsorted(times)]


def status_at(y: np.ndarray, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether each patient had the event by ``horizon``, and her weight.

    A patient censored earlier has weight 0. Every other patient has the inverse of the chance
    of being followed for as long as it took to learn her status, so the weighted share of
    events equals the Kaplan-Meier estimate.

    Examples
    --------
    >>> from sksurv.util import Surv
    >>> status_at(Surv.from_arrays([True, False, True, False], [1, 2, 3, 9]), horizon=5)
    (array([ True, False,  True, False]), array([1. , 0. , 1.5, 1.5]))
    """
    y, horizon = as_outcomes(y), check_times("The horizon", horizon).item()
    had_event = y["event"] & (y["time"] <= horizon)
    known = had_event | (y["time"] >= horizon)
    if not (known & ~had_event).any():
        raise UnsuitableCohortError(
            f"No patient was followed to {horizon:g} years without an event; the longest "
            f"follow-up is {y['time'].max():.1f} years. Choose a shorter horizon."
        )
    return had_event, known / chance_followed(y, np.minimum(y["time"], horizon))


def early_status(y: np.ndarray, horizon: float, censored: str) -> tuple[np.ndarray, np.ndarray]:
    """Whether each patient counts as having had the event by ``horizon``, and her weight.

    ``censored="weight"`` is :func:`status_at`. With ``"short"``, patients censored
    earlier count as short survivors, and all weigh the same.
    """
    check_choice("censored", censored, ["weight", "short"])
    early, weight = status_at(y, horizon)
    if censored == "short":
        early, weight = early | (weight == 0), np.ones(len(weight))
    if not early.any():
        raise UnsuitableCohortError(
            f"No training patient had an event by the horizon of {horizon:g}. Move it."
        )
    return early, weight
