"""A forest for several kinds of event, of which only the first is seen."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit.core.checks import check_choice, check_survival
from bclit.errors import BclitError
from bclit.forests._compiled import GRAY, HAZARD, INCIDENCE, LOGRANK, Outcome
from bclit.forests.censored import CensoredForest
from bclit.forests.ensemble import Combine

MAX_CAUSES = 50


@dataclass(eq=False, repr=False, kw_only=True)
class CompetingRiskForest(CensoredForest):
    """The competing-risk forest of Ishwaran et al. (2014).

    The event field of ``y`` holds 0 for censoring and a positive whole number for each cause.
    Risk is the area under the cumulative incidence of ``cause`` up to the last event time: the
    time lost to that cause. In concordance, a patient with another event never has this one.

    Parameters
    ----------
    split_rule : {"logrank", "gray"}
        "logrank" compares cause-specific hazards. "gray" compares cumulative incidences, by
        keeping patients at risk after another event, as randomForestSRC's ``logrankCR`` does.
    cause : int
        The cause that risk, error, importance and partial dependence refer to.
    cause_weights : array, optional
        The weight of each of ``causes_`` in the split rule; equal by default. Opposite effects on
        two causes cancel, so weigh one cause alone, as in ``[1, 0]``, to study what drives it.

    Attributes
    ----------
    causes_ : ndarray
        The event codes seen in training, in rising order.
    """

    split_rule: str = "logrank"
    cause: int = 1
    cause_weights: ArrayLike | None = None

    def _read_status(self, y: Any, patients: int) -> tuple[np.ndarray, np.ndarray]:
        status, time = check_survival(y, patients, competing=True)
        # A cause that training lacked still competes when new patients are scored.
        known = np.isin(status, self.causes_)
        label = np.where(known, self.causes_.searchsorted(status), len(self.causes_)) + 1
        return label * (status > 0), time

    def _read_outcome(self, y: Any, weight: np.ndarray) -> tuple[Outcome, np.ndarray]:
        self.causes_ = np.setdiff1d(check_survival(y, len(weight), competing=True)[0], [0])
        if len(self.causes_) > MAX_CAUSES:
            raise BclitError(
                f"y has {len(self.causes_)} causes and the limit is {MAX_CAUSES}. "
                "Check that its first field is the event and its second the time."
            )
        outcome, time = super()._read_outcome(y, weight)
        causes = self.causes_.tolist()
        if self.cause not in causes:
            raise BclitError(f"No patient has cause {self.cause!r}. Set cause to one of {causes}.")
        self._cause = causes.index(self.cause) + 1
        time_left = self.event_times_[-1] - self.event_times_[outcome.step.astype(int) - 1]
        return outcome._replace(worth=time_left), time

    def _rule(self) -> dict[str, Any]:
        rules = {"logrank": LOGRANK, "gray": GRAY}
        weights = np.ones(len(self.causes_))
        if self.cause_weights is not None:
            weights = np.array(self.cause_weights, np.float64)
        if (
            weights.shape != self.causes_.shape
            or not 0 <= weights.min() < weights.sum() * 2 < np.inf
        ):
            raise BclitError(
                f"cause_weights needs a weight for each of the causes {self.causes_.tolist()}, "
                "none negative and not all zero."
            )
        rule = rules[check_choice("split_rule", self.split_rule, rules)]
        return {"rule": rule, "cause_weights": weights / weights.max(), "risk_curve": INCIDENCE}

    def _by_cause(self, kind: int, times: ArrayLike | None, n_rows: int | None = None) -> Combine:
        return partial(self._curves, kind=kind, steps=self._steps(times, n_rows))

    def _predict_by_cause(self, X: Any, kind: int, times: ArrayLike | None) -> np.ndarray:
        columns = self._read(X)
        return self._predict(columns, self._by_cause(kind, times, columns.values.shape[1]))

    def _profile(self, times: ArrayLike | None) -> tuple[Combine, pd.Index]:
        risk, labels = super()._profile(times)
        if times is None:
            return risk, labels
        incidence = self._by_cause(INCIDENCE, times)
        return lambda leaves: incidence(leaves)[:, self._cause - 1], labels

    def predict_cumulative_incidence(self, X: Any, times: ArrayLike | None = None) -> np.ndarray:
        """The Aalen-Johansen probability of having had each kind of event.

        Returns
        -------
        ndarray of shape (n_samples, n_causes, n_times)
            Over ``causes_``, and over ``times`` or else ``unique_times_``.
        """
        return self._predict_by_cause(X, INCIDENCE, times)

    def predict_cumulative_hazard_function(
        self, X: Any, *, times: ArrayLike | None = None
    ) -> np.ndarray:
        """The cause-specific cumulative hazards, shaped like the cumulative incidence."""
        return self._predict_by_cause(X, HAZARD, times)

    def oob_cumulative_incidence(self, times: ArrayLike | None = None) -> np.ndarray:
        """Each training row's cumulative incidence, from the trees that did not see it."""
        return self._out_of_bag(self._by_cause(INCIDENCE, times))
