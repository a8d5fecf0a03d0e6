"""What the survival estimators share: checked input, tuning along a path, survival curves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from bclit.core.checks import check_survival, row_order
from bclit.errors import BclitError
from bclit.survival.concordance import concordance
from bclit.survival.risk_sets import RiskSets


def read_outcomes(y: np.ndarray, patients: int) -> tuple[np.ndarray, RiskSets]:
    """Check scikit-survival's structured array; return the sorting order and the risk sets."""
    status, time = check_survival(y, patients)
    if not time.any():
        raise BclitError("Every time is zero. Check that y holds the lengths of follow-up.")
    return RiskSets.sort(status > 0, time)


def read_patients(model: BaseEstimator, X: ArrayLike, y: np.ndarray) -> tuple[np.ndarray, RiskSets]:
    """Check what ``model`` is to be fitted to; return the sorted features and the risk sets."""
    values = _numbers(model, X, reset=True)
    order, sets = read_outcomes(y, len(values))
    listed = order.argsort()
    return values[row_order(values, -sets.time[listed], sets.event[listed])], sets


def _numbers(model: BaseEstimator, X: Any, reset: bool) -> np.ndarray:
    # scikit-learn checks a DataFrame column by column, which can take longer than the fit.
    plain = isinstance(X, pd.DataFrame) and (values := X.to_numpy()).dtype.kind == "f"
    checks = {"dtype": float, "ensure_min_samples": 1 + reset}
    if not plain:
        return validate_data(model, X, reset=reset, **checks)
    validate_data(model, X, reset=reset, skip_check_array=True)
    return check_array(values, estimator=model, input_name="X", **checks)


@dataclass(repr=False, eq=False, kw_only=True)
class SurvivalModel(BaseEstimator):
    """An estimator of risk. Features are centred and, if ``standardise``, given unit variance."""

    standardise: bool = True

    def fit(self, X: ArrayLike, y: np.ndarray) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features.
        y : structured array
            scikit-survival's array of the event and the time.

        Returns
        -------
        estimator
            The fitted model.
        """
        values, sets = read_patients(self, X, y)
        design = self._fit_design(values)
        self._fit(design, sets)
        self._finish(design, sets)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each patient's risk score.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features.

        Returns
        -------
        ndarray
            The risk scores: higher means an earlier event.
        """
        check_is_fitted(self)
        return self._risk(self._design(_numbers(self, X, reset=False)))

    def score(self, X: ArrayLike, y: np.ndarray) -> float:
        """Measure how well the model ranks patients.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features.
        y : structured array
            The event and the time.

        Returns
        -------
        float
            Harrell's C-index over the whole follow-up.
        """
        return concordance(y, self.predict(X)).value

    def _fit_design(self, X: np.ndarray) -> np.ndarray:
        constant = np.ptp(X, axis=0) == 0
        self.mean_ = np.where(constant, X[0], X.mean(axis=0))
        self.scale_ = np.where(constant | (not self.standardise), 1, X.std(axis=0))
        return SurvivalModel._design(self, X)

    def _design(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) / self.scale_

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        raise NotImplementedError

    def _finish(self, X: np.ndarray, sets: RiskSets) -> None:
        """Learn whatever else needs the final coefficients."""

    def _risk(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _merit(self, risks: np.ndarray, sets: RiskSets, held_out: np.ndarray) -> np.ndarray:
        """How well each row of ``risks`` suits the held-out patients, whatever its scale."""
        return sets[held_out].z_scores(risks[:, held_out].T)


class LinearRisk(SurvivalModel):
    """A model whose risk is a weighted sum of its design's columns."""

    weights_: np.ndarray

    @property
    def coef_(self) -> np.ndarray:
        """The change in risk for one unit of each feature."""
        return self.weights_ / self.scale_

    def _risk(self, X: np.ndarray) -> np.ndarray:
        return X @ self.weights_


def step_functions(times: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Curves in the form that scikit-survival's scorers expect."""
    from sksurv.functions import StepFunction

    return np.array([StepFunction(times, curve) for curve in curves])


def in_row_space(solve: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
    """Solve for ridge coefficients on no more columns than there are patients.

    One penalty for all columns is blind to their rotation, so the result is exact.
    """
    if X.shape[1] <= len(X):
        return solve(X)
    basis, rotated = np.linalg.qr(X.T)
    return solve(rotated.T) @ basis.T


def folds(event: np.ndarray, count: int | None) -> list[np.ndarray]:
    """Masks of held-out patients, dealt in turn by event and time so that the folds are alike."""
    count = min(count or 0, event.sum())
    turn = np.argsort(np.argsort(event, kind="stable"))
    return [turn % count == fold for fold in range(count)] if count > 1 else []


@dataclass(repr=False, eq=False, kw_only=True)
class Tuned(LinearRisk):
    """A model that fits a path of candidates, simplest first, and picks one by ``cv`` folds.

    With ``cv=None``, or a single event, it keeps the last. ``chosen_`` is the place on the path.
    """

    cv: int | None = 3

    def _candidates(self, X: np.ndarray) -> np.ndarray:
        """The values of what is tuned, from the simplest model on."""
        raise NotImplementedError

    def _path(self, X: np.ndarray, sets: RiskSets, candidates: np.ndarray) -> np.ndarray:
        """One row of coefficients for each candidate."""
        raise NotImplementedError

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        tried = self._candidates(X)
        merits = [
            self._merit(self._path(X[~held_out], sets[~held_out], tried) @ X.T, sets, held_out)
            for held_out in (folds(sets.event, self.cv) if len(tried) > 1 else [])
        ]
        self.chosen_ = int(np.sum(merits, axis=0).argmax()) if merits else len(tried) - 1
        self.weights_ = self._path(X, sets, tried[: self.chosen_ + 1])[-1]


class ProportionalHazards(SurvivalModel):
    """A model whose risk is a log hazard ratio, so that Breslow's estimator gives it curves."""

    def predict_survival_function(
        self, X: ArrayLike, return_array: bool = False, *, times: ArrayLike | None = None
    ) -> np.ndarray:
        """Predict each patient's chance of being free of the event.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features.
        return_array : bool, default=False
            Whether to give the values at ``unique_times_`` in place of step functions.
        times : array-like, optional
            The times wanted.

        Returns
        -------
        ndarray
            Patients by ``times`` or, without them, scikit-survival's step function for each
            patient.
        """
        hazard = np.exp(np.minimum(self.predict(X) - self.offset_, 300))
        grid = self.unique_times_ if times is None else np.atleast_1d(times)
        survival = np.exp(-np.outer(hazard, self._baseline(grid)))
        return survival if return_array or times is not None else step_functions(grid, survival)

    def _baseline(self, times: np.ndarray) -> np.ndarray:
        return self.baseline_[np.searchsorted(self.unique_times_, times, side="right")]

    def _finish(self, X: np.ndarray, sets: RiskSets) -> None:
        risk = self._risk(X)
        self.offset_ = risk.max()
        self.unique_times_, place = np.unique(sets.time, return_inverse=True)
        self.baseline_ = np.append(
            0, np.bincount(place, sets.event / sets.breslow(risk)[1]).cumsum()
        )

    def _merit(self, risks: np.ndarray, sets: RiskSets, held_out: np.ndarray) -> np.ndarray:
        """What the held-out patients add to the log partial likelihood of the others."""
        return sets.log_likelihood(risks) - sets.log_likelihood(risks, 1.0 * ~held_out)
