"""Kaplan-Meier on a grid."""

import numpy as np
from numpy.typing import ArrayLike
from sksurv.nonparametric import kaplan_meier_estimator


def survival_at(y: np.ndarray, times: ArrayLike) -> np.ndarray:
    """The Kaplan-Meier estimate at each of ``times``."""
    steps, survival = kaplan_meier_estimator(y["event"], y["time"])
    return np.r_[1.0, survival][np.searchsorted(steps, times, side="right")]
