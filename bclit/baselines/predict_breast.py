"""PREDICT Breast, the prognostic model that many clinics use, in versions 2.2 and 3.2.

The constants are those of the University of Cambridge's R package, under the MIT licence.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from bclit.core.checks import check_choice
from bclit.errors import BclitError

YEARS = tuple(range(1, 16))


class PredictInput(NamedTuple):
    """One of the variables that PREDICT takes.

    Parameters
    ----------
    role : {"required", "marker", "treatment"}
        A marker may be unknown. A treatment that is not recorded counts as not given.
    values : tuple of float
        The codes that are allowed or, if there is a ``unit``, the lowest and the highest value.
    unit : str
        The unit of a measurement. It is empty for a coded variable.
    """

    role: str
    values: tuple[float, ...] = (0, 1)
    unit: str = ""

    def allows(self, values: ArrayLike) -> np.ndarray:
        """Say which values PREDICT can take.

        Parameters
        ----------
        values : array-like
            Numbers, with NaN where one is missing.

        Returns
        -------
        ndarray of bool
            A missing value is allowed unless the variable is required.
        """
        x = np.asarray(values, float)
        low, high = self.values[0], self.values[-1]
        valid = (x >= low) & (x <= high) if self.unit else np.isin(x, self.values)
        return valid | (np.isnan(x) & (self.role != "required"))


_INPUTS_2 = {
    "age": PredictInput("required", (25, 85), "years"),
    "size_mm": PredictInput("required", (0.1, 500), "mm"),
    "grade": PredictInput("required", (1, 2, 3)),
    "nodes": PredictInput("required", (0, 100), "nodes"),
    "er": PredictInput("required"),
    "her2": PredictInput("marker"),
    "ki67": PredictInput("marker"),
    "screen_detected": PredictInput("marker"),
    "chemotherapy": PredictInput("treatment", (0, 2, 3)),
    "hormone_therapy": PredictInput("treatment"),
    "trastuzumab": PredictInput("treatment"),
}
_INPUTS_3 = _INPUTS_2 | {
    "pr": PredictInput("marker"),
    "smoker": PredictInput("marker"),
    "radiotherapy": PredictInput("treatment"),
    "heart_gray": PredictInput("treatment", (0, 50), "gray"),
}


@dataclass(repr=False, eq=False)
class PredictBreast(BaseEstimator):
    """PREDICT Breast: the chance of death from 1 to 15 years after surgery. It needs no fit.

    Parameters
    ----------
    horizon : float, default=10.0
        The time in years at which ``predict`` gives the risk of death.
    version : {"2.2", "3.2"}, default="2.2"
        Version 3.2 was refitted to more recent patients, and takes four more variables.

    Notes
    -----
    The table of patients needs ``age`` (25 to 85 years), ``size_mm`` (or ``size``, also in mm),
    ``grade`` (1 to 3), ``nodes`` (the number of positive lymph nodes) and ``er`` (0 or 1).

    The markers ``her2``, ``ki67`` and ``screen_detected`` are 0 or 1, and unknown if blank or
    absent. The treatments ``hormone_therapy`` and ``trastuzumab`` are 0 or 1, and
    ``chemotherapy`` is its generation (2 or 3) or 0. A blank or absent treatment was not given.

    Version 3.2 also reads ``pr``, ``smoker`` and ``radiotherapy`` (0 or 1), and ``heart_gray``,
    the dose that radiotherapy gives the heart. A woman is a non-smoker unless ``smoker`` is 1.

    References
    ----------
    Candido dos Reis, F. J. and others (2017). Breast Cancer Research 19, 58.

    The University of Cambridge's R package, ``WintonCentre/predict-v30-r``.

    Examples
    --------
    >>> woman = pd.DataFrame([{"age": 55, "size": 20, "grade": 2, "nodes": 1, "er": 1}])
    >>> PredictBreast().predict_survival_function(woman, times=[5, 10]).round(2)
    array([[0.92, 0.79]])
    >>> PredictBreast(version="3.2").predict_cumulative_incidence(woman, times=[10]).shape
    (1, 2, 1)
    """

    horizon: float = 10.0
    version: str = "2.2"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    @property
    def inputs(self) -> dict[str, PredictInput]:
        """Each variable that this version takes, by name, with its role and allowed values."""
        version = check_choice("version", str(self.version), ["2.2", "3.2"])
        return dict(_INPUTS_2 if version == "2.2" else _INPUTS_3)

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learn nothing, since the coefficients are the published ones.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features), optional
            The features, with a row for each patient.
        y : array-like of shape (n_patients,), optional
            Each patient's class.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Predict the chance of death from any cause by ``horizon``.

        Parameters
        ----------
        X : DataFrame
            A row for each patient.

        Returns
        -------
        ndarray of shape (n_patients,)
            The chances, from 0 to 1.
        """
        return 1 - self.predict_survival_function(X, times=[self.horizon])[:, 0]

    def predict_survival_function(self, X: pd.DataFrame, times: ArrayLike = YEARS) -> np.ndarray:
        """Predict the chance of being alive.

        Parameters
        ----------
        X : DataFrame
            A row for each patient.
        times : array-like, default=1, 2, ..., 15
            Years after surgery, from 1 to 15.

        Returns
        -------
        ndarray of shape (n_patients, n_times)
            The chances, from 0 to 1.
        """
        return 1 - self.predict_cumulative_incidence(X, times).sum(axis=1)

    def predict_cumulative_incidence(self, X: pd.DataFrame, times: ArrayLike = YEARS) -> np.ndarray:
        """Predict the chance of having died of breast cancer, and of another cause.

        Parameters
        ----------
        X : DataFrame
            A row for each patient.
        times : array-like, default=1, 2, ..., 15
            Years after surgery, from 1 to 15.

        Returns
        -------
        ndarray of shape (n_patients, 2, n_times)
            Breast cancer comes first. The two add up to the chance of death from any cause.
        """
        times = np.ravel(times).astype(float)
        if not ((times >= 1) & (times <= 15)).all():
            raise BclitError("PREDICT is defined from 1 to 15 years after surgery.")
        x = _columns(X, self.inputs)
        hazards = _hazards_2 if str(self.version) == "2.2" else _hazards_3
        incidence = np.empty((len(X), 2, len(times)))
        for k, time in enumerate(times):
            year_ends = np.minimum(np.arange(1, np.ceil(time) + 1), time)
            spared = np.exp(-np.stack(hazards(x, year_ends)))  # by each cause, were it alone
            falls = -np.diff(spared, prepend=1)
            deaths = -np.diff(spared.prod(axis=0), prepend=1)
            # Each year's deaths are shared between the causes in the ratio of their own falls.
            incidence[:, :, k] = (deaths * falls / falls.sum(axis=0)).sum(axis=-1).T
        return incidence


def _hazards_2(x: dict[str, np.ndarray], t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Version 2.2's cumulative hazards of death from breast cancer and from other causes."""
    decades, size, nodes = x["age"] / 10, x["size_mm"] / 100, np.log((x["nodes"] + 1) / 10)
    positive = (
        34.53642 * (decades**-2 - 0.0287449295)
        - 34.20342 * (decades**-2 * np.log(decades) - 0.0510121013)
        + 0.7530729 * (np.log(size) + 1.545233938)
        + 0.7060723 * (nodes + 1.387566896)
        + 0.746655 * x["grade"]
        - 0.22763366 * _screened(x)
        + (0.7424402 - (7.527762 + 1.812513 * np.log(t)) / np.sqrt(t))
    )
    negative = (
        0.0089827 * (x["age"] - 56.3254902)
        + 2.093446 * (np.sqrt(size) - 0.5090456276)
        + 0.6260541 * (nodes + 1.086916249)
        + 1.129091 * (x["grade"] > 1)
        + (-1.156036 + 0.4707332 / t**2 - 3.51355 / t)
    )
    cancer = np.where(x["er"] == 1, positive, negative) + _marker(x["her2"], 0.2413, -0.0762)
    ageing = 0.0698252 * (decades**2 - 34.23391957)
    other = -6.052919 + 1.079863 * np.log(t) + 0.3255321 * np.sqrt(t) + ageing
    return np.exp(cancer + _common_terms(x)), np.exp(other)


# In ER-positive disease, version 3.2 lets the effect of HER2 fade year by year.
_HER2_POSITIVE = np.pad([0.608, 0.532, 0.457, 0.382, 0.307, 0.231, 0.156, 0.081, 0.006], (0, 6))
_HER2_NEGATIVE = -np.pad([0.053, 0.046, 0.040, 0.033, 0.027, 0.020, 0.014, 0.007], (0, 7))


def _hazards_3(x: dict[str, np.ndarray], t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Version 3.2's cumulative hazards, for a diagnosis in 2017, at the ends of years ``t``."""
    age, u, irradiated = (x["age"] - 24) / 100, t / 10, x["radiotherapy"] == 1
    positive = (
        (0.7 - 17 * 0.0482513707)
        + (0.1958986204 / np.sqrt(age) + 2.9291250519 * age**2)
        + 2.2741742067 * (1 - np.exp(-x["size_mm"] / 20))
        + 0.6724828209 * np.log1p(x["nodes"])
        + 0.7050339630 * x["grade"]
        - 0.3203936335 * _screened(x)
        + _marker(x["pr"], -0.0619, 0.2624)
        + _marker(x["her2"], _HER2_POSITIVE[: len(t)], _HER2_NEGATIVE[: len(t)])
    )
    negative = (
        (0.55 - 17 * 0.0455046104)
        + age * (1.7560679384 + 4.5552746349 * np.log(age))
        + 0.7443277265 * np.log(x["size_mm"])
        + 0.6308590364 * np.log1p(x["nodes"])
        + 0.3462287839 * x["grade"]
        - 0.2110969327 * _screened(x)
        + _marker(x["pr"], -0.2231, 0.0296)
        + _marker(x["her2"], 0.2316, -0.08589)
    )
    index = np.where(x["er"] == 1, positive, negative) + _common_terms(x)
    baseline = np.where(
        x["er"] == 1,
        -2.3193510039 - (3.6225383326 + 0.5422409445 * np.log(u)) / np.sqrt(u),
        -3.0153139765 - (0.5755380524 + 0.1028439317 * np.log(u)) / u,
    )
    steps = np.diff(np.exp(baseline), prepend=0) * np.exp(index) * 0.82**irradiated
    other = (
        age**3 * (4.2114435077 - 31.4120281537 * np.log(age))
        - (17 * 0.0211864621 + 0.062 + np.log(1.025))
        + np.log(1.25) * (x["smoker"] == 1)
        + np.log(1.2) * (x["chemotherapy"] > 0)
        + np.log(1.02) * np.nan_to_num(x["heart_gray"]) * irradiated
        + (-4.8456547583 + 1.3413483100 * np.log(u) + 0.4953939435 * u)
    )
    return steps.cumsum(axis=1), np.exp(other)


def _common_terms(x: dict[str, np.ndarray]) -> np.ndarray:
    """The log hazard ratios of Ki-67 and of drugs, on which the versions agree."""
    if_er_positive = _marker(x["ki67"], 0.14904, -0.11333) - 0.3857 * (x["hormone_therapy"] == 1)
    return (
        if_er_positive * x["er"]
        - 0.248 * (x["chemotherapy"] == 2)
        - 0.446 * (x["chemotherapy"] == 3)
        - 0.3567 * (x["trastuzumab"] == 1) * (x["her2"] == 1)
    )


def _marker(status: np.ndarray, positive: Any, negative: Any) -> np.ndarray:
    return (status == 1) * positive + (status == 0) * negative


def _screened(x: dict[str, np.ndarray]) -> np.ndarray:
    return np.nan_to_num(x["screen_detected"], nan=0.204)


def _columns(table: pd.DataFrame, inputs: dict[str, PredictInput]) -> dict[str, np.ndarray]:
    """Each of the model's variables as a column of checked numbers, NaN where unknown."""
    required = [name for name, variable in inputs.items() if variable.role == "required"]
    if not isinstance(table, pd.DataFrame):
        raise BclitError(f"PREDICT takes a DataFrame with the columns {', '.join(required)}.")
    if "size_mm" not in table:  # Beside that, a column named size may be in another unit.
        table = table.rename(columns={"size": "size_mm"})
    if absent := [name for name in required if name not in table]:
        raise BclitError(f"PREDICT needs a column for {' and for '.join(absent)}.")
    columns = {}
    for name, given in table.reindex(columns=list(inputs)).items():
        values = pd.to_numeric(given.astype(object), errors="coerce").to_numpy(float)
        if name in required and given.isna().any():
            raise BclitError(
                f"PREDICT needs {name} for every patient. Fill the gaps, or leave those out."
            )
        _, limits, unit = inputs[name]
        if not (inputs[name].allows(values) & (np.isnan(values) == given.isna())).all():
            allowed = f"from {limits[0]} to {limits[1]} {unit}"
            generation = ", its generation" if name == "chemotherapy" else ""
            raise BclitError(
                f"For PREDICT, {name} must be "
                f"{allowed if unit else ' or '.join(map(str, limits))}{generation}. "
                "Correct the other values, or leave those patients out."
            )
        columns[name] = values[:, None]
    return columns
