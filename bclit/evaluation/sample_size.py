"""How many patients a survival model needs, by the criteria of Riley and others (2019)."""

import math

import pandas as pd

from bclit.errors import BclitError
from bclit.survival.influence import Z

SHRINKAGE, OPTIMISM, MARGIN = 0.9, 0.05, 0.05


def greatest_r2(events_per_patient: float) -> float:
    """The Cox-Snell R² of a perfect model."""
    return 1 - math.exp(2 * events_per_patient * (math.log(events_per_patient) - 1))


def patients_needed(
    parameters: int, r2: float, rate: float, follow_up: float, horizon: float
) -> pd.Series:
    """Give the number of patients needed to develop a survival model.

    The third criterion is solved here, where R's pmsampsize only reports whether it is met.

    Parameters
    ----------
    parameters : int
        The number of candidate coefficients.
    r2 : float
        The Cox-Snell R² that the model is expected to reach.
    rate : float
        Events for each year of follow-up.
    follow_up : float
        The mean follow-up, in years.
    horizon : float
        The years by which the risk is predicted.

    Returns
    -------
    Series
        The fewest patients for ``shrinkage`` (coefficients at most 10% too large), ``optimism``
        (Nagelkerke's R² at most 0.05 too high) and ``overall_risk`` (the risk by the horizon
        known to within 0.05). A study needs the largest.

    References
    ----------
    Riley RD, Snell KIE, Ensor J and others (2019). Minimum sample size for developing a
    multivariable prediction model: part II. Statistics in Medicine.

    Examples
    --------
    >>> int(patients_needed(25, r2=0.051, rate=0.065, follow_up=2.07, horizon=2).max())
    4286
    """
    if not all(0 < number < math.inf for number in (parameters, rate, follow_up, horizon)):
        raise BclitError("The parameters, the rate, the follow-up and the horizon must be above 0.")
    greatest = greatest_r2(rate * follow_up)
    if not 0 < r2 < greatest:
        raise BclitError(f"With so many events, r2 must lie between 0 and {greatest:.2f}.")

    def for_shrinkage(factor: float) -> float:
        return parameters / ((factor - 1) * math.log(1 - r2 / factor))

    # The margin of the rate at which half the width of the interval of the risk is MARGIN.
    slack = math.asinh(MARGIN * math.exp(rate * horizon)) / horizon
    needed = {
        "shrinkage": for_shrinkage(SHRINKAGE),
        "optimism": for_shrinkage(r2 / (r2 + OPTIMISM * greatest)),
        "overall_risk": rate / follow_up * (Z / slack) ** 2,
    }
    return pd.Series({name: math.ceil(n) for name, n in needed.items()}, name="patients")
