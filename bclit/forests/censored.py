"""What the forests for censored outcomes share: times, curves, risk and concordance."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit.core.checks import check_survival
from bclit.errors import BclitError
from bclit.forests import inputs
from bclit.forests._compiled import HAZARD, INCIDENCE, Outcome
from bclit.forests._importance import prediction_error
from bclit.forests._predicting import average_curves
from bclit.forests.base import Forest, out_of_bag_attribute
from bclit.forests.ensemble import Combine
from bclit.survival.base import step_functions

MOST_BYTES = 2**31  # of curves on a grid that the user did not choose


def _as_outcome(label: np.ndarray, time: np.ndarray, weight: np.ndarray) -> Outcome:
    event_times = np.unique(time[label > 0])
    step = event_times.searchsorted(time, "right")
    worth = len(event_times) + 1.0 - step
    return Outcome(label.astype(np.uint32), step.astype(np.uint32), weight, worth)


@dataclass(eq=False, repr=False, kw_only=True)
class CensoredForest(Forest):
    """The base of the survival, conditional inference and competing-risk forests."""

    low_memory: bool = False

    def _read_status(self, y: Any, patients: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cause, numbered from 1 with 0 for censored, and its time."""
        return check_survival(y, patients)

    def _read_outcome(self, y: Any, weight: np.ndarray) -> tuple[Outcome, np.ndarray]:
        label, time = self._read_status(y, len(weight))
        if not (label * weight).any():
            raise BclitError("Every patient with an event has weight 0. At least one must count.")
        self.unique_times_, self.event_times_ = np.unique(time), np.unique(time[label > 0])
        self.n_outputs_, self._n_steps = len(self.unique_times_), len(self.event_times_) + 1
        return _as_outcome(label, time, weight), time

    @property
    def is_event_time_(self) -> np.ndarray:
        """Whether an event was seen at each of ``unique_times_``."""
        return np.isin(self.unique_times_, self.event_times_)

    def _steps(self, times: ArrayLike | None, n_rows: int | None = None) -> np.ndarray:
        """How many event times have passed at each of ``times``, for curves of ``n_rows``."""
        self._require_fit()
        n_rows = n_rows or self._trees.draws.shape[1]
        size = 8 * n_rows * self._trees.values.shape[1] * len(self.unique_times_)
        if times is None and size > MOST_BYTES:
            raise BclitError(
                f"Curves for {n_rows:,} patients at all {len(self.unique_times_):,} training times "
                f"would take {size / 1e9:.1f} GB. Give the times that you need, as in "
                "times=[5, 10], or fewer patients at once. times=forest.unique_times_ gives all."
            )
        times = self.unique_times_ if times is None else np.array(times, np.float64, ndmin=1)
        if times.ndim != 1 or np.isnan(times).any():
            raise BclitError("times must be a flat list of numbers, with none missing.")
        return self.event_times_.searchsorted(times, "right")

    def _curves(
        self, leaves: np.ndarray, kind: int, steps: np.ndarray, complement: bool = False
    ) -> np.ndarray:
        """Cumulative hazard or incidence (row by cause by time); or one minus the sum of causes."""
        distinct, picks = np.unique(steps, return_inverse=True)
        n_causes, n_bins = 1 if complement else self._trees.values.shape[1], len(distinct) + 1
        cause = np.arange(self._trees.values.shape[1] + 1).clip(1, n_causes) - 1
        bins = distinct.searchsorted(np.arange(self._n_steps))
        slots = np.add.outer(bins, cause * n_bins).ravel().astype(np.uint32)
        sums, curves = np.empty(n_causes * n_bins), np.empty((len(leaves), n_causes, len(steps)))
        picks = picks.astype(np.uint32)
        average_curves(self._trees, leaves, kind, complement, slots, picks, sums, curves)
        return curves

    def _survival(self, leaves: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self._curves(leaves, INCIDENCE, steps, complement=True)[:, 0]

    def _hazard(self, leaves: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self._curves(leaves, HAZARD, steps)[:, 0]

    def _risk(self, leaves: np.ndarray) -> np.ndarray:
        return self._mean_values(leaves)[:, self._cause - 1]

    def _profile(self, times: ArrayLike | None) -> tuple[Combine, pd.Index]:
        if times is None:
            return lambda leaves: self._risk(leaves)[:, None], pd.Index(["risk"])
        labels = pd.Index(np.atleast_1d(times), name="time")
        return partial(self._survival, steps=self._steps(times)), labels

    def _as_curves(
        self, X: Any, curve: Any, return_array: bool, times: ArrayLike | None
    ) -> np.ndarray:
        columns = self._read(X)
        steps = self._steps(times, columns.values.shape[1])
        values = self._predict(columns, partial(curve, steps=steps))
        as_array = return_array or times is not None
        return values if as_array else step_functions(self.unique_times_, values)

    def predict(self, X: Any) -> np.ndarray:
        """Predict each patient's risk: the higher it is, the earlier the event.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients,)
            The risk scores, which are not probabilities.
        """
        return self._predict(self._read(X), self._risk)

    def predict_survival_function(
        self, X: Any, return_array: bool = False, *, times: ArrayLike | None = None
    ) -> np.ndarray:
        """The probability of being free of any event. Curves stay flat after the last event.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        return_array : bool, default=False
            Give an array over ``unique_times_``, not scikit-survival's step functions.
        times : array, optional
            Give an array over these times.

        Returns
        -------
        ndarray
            A step function for each patient or, with ``times`` or ``return_array``, an array of
            patients by times.
        """
        return self._as_curves(X, self._survival, return_array, times)

    def oob_survival_function(self, times: ArrayLike | None = None) -> np.ndarray:
        """Each training row's survival at ``times``, from the trees that did not see it.

        Parameters
        ----------
        times : array-like, optional
            The times, in the unit of the training times. By default they are ``unique_times_``.

        Returns
        -------
        ndarray of shape (n_patients, n_times)
            The probabilities of being free of any event.
        """
        return self._out_of_bag(partial(self._survival, steps=self._steps(times)))

    def score(self, X: Any, y: Any) -> float:
        """Give Harrell's C-index, which measures how well the predicted risks rank the outcomes.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : structured array of shape (n_patients,)
            Each patient's event and time.

        Returns
        -------
        float
            0.5 is no better than chance, and 1 is a perfect ranking.
        """
        risks = self._predict(self._read(X), self._mean_values)
        label, time = self._read_status(y, len(risks))
        outcome, order = inputs.in_order(
            _as_outcome(label, time, np.ones(len(time))), time, risks.T
        )
        error = prediction_error(outcome, self._cause, risks[order])
        if np.isnan(error):
            raise BclitError("The C-index needs an event that another patient outlives.")
        return 1 - error

    @out_of_bag_attribute
    def oob_prediction_(self) -> np.ndarray:
        """Each training row's risk, from the trees that did not see it."""
        return self._out_of_bag(self._risk)

    @out_of_bag_attribute
    def oob_score_(self) -> float:
        """Harrell's concordance of the out-of-bag risks."""
        return 1 - self._oob_error()
