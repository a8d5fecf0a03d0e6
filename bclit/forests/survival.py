"""Forests for the time to one kind of event."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bclit.core.checks import check_choice
from bclit.errors import BclitError
from bclit.forests._compiled import APPROXIMATE, CONDITIONAL, HAZARD, LOGRANK, RISK, SURVIVAL
from bclit.forests._predicting import pool_leaves
from bclit.forests.censored import CensoredForest


class _OneEventForest(CensoredForest):
    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False, *, times: ArrayLike | None = None
    ) -> np.ndarray:
        """The Nelson-Aalen cumulative hazard, in the forms of ``predict_survival_function``.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        return_array : bool, default=False
            Give an array over ``unique_times_``, in place of scikit-survival's step functions.
        times : array-like, optional
            The times, in the unit of the training times. By default they are ``unique_times_``.

        Returns
        -------
        ndarray
            A step function for each patient or, with ``times`` or ``return_array``, an array of
            patients by times.
        """
        return self._as_curves(X, self._hazard, return_array, times)


@dataclass(eq=False, repr=False, kw_only=True)
class RandomSurvivalForest(_OneEventForest):
    """The random survival forest of Ishwaran et al. (2008).

    Curves are the mean of the leaves' Kaplan-Meier or Nelson-Aalen estimates. Risk is the
    cumulative hazard summed over the distinct event times.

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
    split_rule : {"logrank", "approximate"}, default="logrank"
        The log-rank statistic, or its usual approximation, the sum over the two sides of
        (observed - expected events)**2 / expected. Both consider every cut.

    Attributes
    ----------
    unique_times_ : ndarray
        The distinct follow-up times of the training patients.
    event_times_ : ndarray
        Those among them with an event.

    References
    ----------
    Ishwaran H, Kogalur UB, Blackstone EH and Lauer MS (2008). Random survival forests. *The
    Annals of Applied Statistics* 2(3):841-860.

    Examples
    --------
    >>> from sksurv.datasets import load_gbsg2
    >>> X, y = load_gbsg2()
    >>> forest = RandomSurvivalForest(min_samples_leaf=15, random_state=0).fit(X, y)
    >>> forest.permutation_importance()["importance"].idxmax()
    'pnodes'
    >>> forest.predict_survival_function(X[:3], times=[365, 1825]).shape
    (3, 2)
    """

    split_rule: str = "logrank"

    def _rule(self) -> dict[str, Any]:
        rules = {"logrank": LOGRANK, "approximate": APPROXIMATE}
        rule = rules[check_choice("split_rule", self.split_rule, rules)]
        return {"rule": rule, "cause_weights": np.ones(1)}


@dataclass(eq=False, repr=False, kw_only=True)
class ConditionalInferenceForest(_OneEventForest):
    """A forest of the conditional inference trees of Hothorn, Hornik and Zeileis (2006).

    A node first picks the feature most associated with the log-rank scores, by an asymptotic
    permutation test, and only then its cut, so features with many values are not favoured.
    A row's curve is one Kaplan-Meier estimate from the pooled members of all its leaves.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_depth : int, optional
        The greatest depth of a leaf.
    min_samples_split : int or float, default=20
        The fewest distinct rows in a node that is split, or their fraction of all rows.
    min_samples_leaf : int or float, default=7
        The fewest distinct rows in a leaf, or their fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the weight of a tree's rows that a leaf must hold.
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many features are drawn at each node; None means all.
    max_leaf_nodes : int, optional
        The most leaves in a tree, which then always makes its strongest split next.
    bootstrap : bool, default=False
        Whether each tree's rows are drawn with replacement.
    max_samples : int or float, default=0.632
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
    alpha : float, default=1.0
        A node is split only if its best p-value is at most this. The default, 1, grows full
        trees, as is usual in a forest; a single tree would use 0.05.
    test_type : {"univariate", "bonferroni"}, default="univariate"
        "bonferroni" adjusts for the ``m`` features tested as R's party does: ``1 - (1 -
        p)**m``.

    Attributes
    ----------
    unique_times_ : ndarray
        The distinct follow-up times of the training patients.
    event_times_ : ndarray
        Those among them with an event.

    Notes
    -----
    By default each tree gets 63.2% of the rows without replacement, since the bootstrap biases
    the test.

    References
    ----------
    Hothorn T, Hornik K and Zeileis A (2006). Unbiased recursive partitioning: a conditional
    inference framework. *Journal of Computational and Graphical Statistics* 15(3):651-674.
    """

    min_samples_split: int | float = 20
    min_samples_leaf: int | float = 7
    bootstrap: bool = False
    max_samples: int | float | None = 0.632
    alpha: float = 1.0
    test_type: str = "univariate"

    def _rule(self) -> dict[str, Any]:
        if not isinstance(self.alpha, Real) or not 0 < self.alpha <= 1:
            raise BclitError(f"alpha must lie in (0, 1]; got {self.alpha!r}.")
        test = check_choice("test_type", self.test_type, ["univariate", "bonferroni"])
        return {
            "rule": CONDITIONAL,
            "cause_weights": np.ones(1),
            "alpha": float(self.alpha),
            "bonferroni": test == "bonferroni",
        }

    def _pooled(self, leaves: np.ndarray, kind: int, steps: np.ndarray) -> np.ndarray:
        """What each row's pooled members do between one of the rising ``steps`` and the next."""
        n_steps = self._n_steps
        bins = steps.searchsorted(np.arange(n_steps)).astype(np.uint32)
        pooled = np.full((len(leaves), len(steps) + 1), 1.0 if kind == SURVIVAL else 0.0)
        tally, marks = np.zeros((n_steps, 2)), np.zeros(n_steps // 64 + 1, np.uint64)
        pool_leaves(self._trees, leaves, kind, bins, tally, marks, pooled)
        return pooled

    def _survival(self, leaves: np.ndarray, steps: np.ndarray) -> np.ndarray:
        distinct, picks = np.unique(steps, return_inverse=True)
        return self._pooled(leaves, SURVIVAL, distinct).cumprod(axis=1)[:, picks]

    def _hazard(self, leaves: np.ndarray, steps: np.ndarray) -> np.ndarray:
        distinct, picks = np.unique(steps, return_inverse=True)
        return self._pooled(leaves, HAZARD, distinct).cumsum(axis=1)[:, picks]

    def _mean_values(self, leaves: np.ndarray) -> np.ndarray:
        return self._pooled(leaves, RISK, np.empty(0))
