"""A forest for several kinds of event, of which only the first is seen."""

from __future__ import annotations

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
    n_estimators : int, default=100
        The number of trees.
    max_depth : int, optional
        The greatest depth of a leaf.
    min_samples_split : int or float, default=6
        The fewest distinct rows in a node that is split, or their fraction of all rows.
    min_samples_leaf : int or float, default=3
        The fewest distinct rows in a leaf, or their fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the weight of a tree's rows that a leaf must hold.
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many features are drawn at each node; None means all.
    max_leaf_nodes : int, optional
        The most leaves in a tree, which then always makes its strongest split next.
    bootstrap : bool, default=True
        Whether each tree's rows are drawn with replacement.
    max_samples : int or float, optional
        How many rows each tree draws; a float is a fraction of all rows, and may exceed 1
        with the bootstrap. None draws as many as there are.
    oob_score : bool, default=False
        Make ``fit`` fail if no row is out of bag. Out-of-bag results are computed when
        asked for, whatever this says.
    n_jobs : int, optional
        The number of threads; -1 means all. It never changes a result.
    random_state : int, RandomState, optional
        The seed.
    verbose : int, default=0
        Above 0, always show progress. Otherwise it appears in a terminal or notebook after
        3 s.
    warm_start : bool, default=False
        Let ``fit`` on the same data keep its trees, and add those that ``n_estimators``
        lacks.
    pickle_data : bool, default=False
        Let a pickle hold the training data. Without them, a loaded forest predicts the
        same, but needs ``attach(X, y)`` for out-of-bag results, importance and partial
        dependence.
    low_memory : bool, default=False
        Has no effect: leaves never hold whole curves, and curves can always be predicted.
    split_rule : {"logrank", "gray"}, default="logrank"
        "logrank" compares cause-specific hazards. "gray" compares cumulative incidences, by
        keeping patients at risk after another event, as randomForestSRC's ``logrankCR``
        does.
    cause : int, default=1
        The cause that risk, error, importance and partial dependence refer to.
    cause_weights : array, optional
        The weight of each of ``causes_`` in the split rule; equal by default. Opposite
        effects on two causes cancel, so weigh one cause alone, as in ``[1, 0]``, to study
        what drives it.

    Attributes
    ----------
    causes_ : ndarray
        The event codes seen in training, in rising order.

    References
    ----------
    Ishwaran H, Gerds TA, Kogalur UB, Moore RD, Gange SJ and Lau BM (2014). Random survival
    forests for competing risks. *Biostatistics* 15(4):757-773.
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

    def _incidence(self, leaves: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self._curves(leaves, INCIDENCE, steps)

    def _profile(self, times: ArrayLike | None) -> tuple[Combine, pd.Index]:
        risk, labels = super()._profile(times)
        if times is None:
            return risk, labels
        steps = self._steps(times)
        return lambda leaves: self._incidence(leaves, steps)[:, self._cause - 1], labels

    def predict_cumulative_incidence(self, X: Any, times: ArrayLike | None = None) -> np.ndarray:
        """The Aalen-Johansen probability of having had each kind of event.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        times : array-like, optional
            The times, in the unit of the training times. By default they are ``unique_times_``.

        Returns
        -------
        ndarray of shape (n_samples, n_causes, n_times)
            Over ``causes_``, and over ``times`` or else ``unique_times_``.
        """
        return self._as_curves(X, self._incidence, True, times)

    def predict_cumulative_hazard_function(
        self, X: Any, *, times: ArrayLike | None = None
    ) -> np.ndarray:
        """The cause-specific cumulative hazards, shaped like the cumulative incidence.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        times : array-like, optional
            The times, in the unit of the training times. By default they are ``unique_times_``.

        Returns
        -------
        ndarray of shape (n_patients, n_causes, n_times)
            The cumulative hazards, in the order of ``causes_``.
        """
        return self._as_curves(X, partial(self._curves, kind=HAZARD), True, times)

    def oob_cumulative_incidence(self, times: ArrayLike | None = None) -> np.ndarray:
        """Each training row's cumulative incidence, from the trees that did not see it.

        Parameters
        ----------
        times : array-like, optional
            The times, in the unit of the training times. By default they are ``unique_times_``.

        Returns
        -------
        ndarray of shape (n_patients, n_causes, n_times)
            The probabilities, in the order of ``causes_``.
        """
        return self._out_of_bag(partial(self._incidence, steps=self._steps(times)))
