"""A random forest for classes, quick enough to fit many thousands of times."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from bclit.core.checks import check_choice
from bclit.errors import BclitError
from bclit.forests._compiled import FEATURE, GINI, LEAF, Outcome
from bclit.forests._importance import MISCLASSIFICATION
from bclit.forests.base import Forest, out_of_bag_attribute
from bclit.forests.ensemble import Combine
from bclit.forests.inputs import read_weights

# A row that is drawn twice on average is still out of one bag in seven.
_MOST_DRAWS = 2
_TICKETS_A_DRAW = 20


@dataclass(eq=False, repr=False, kw_only=True)
class ClassificationForest(ClassifierMixin, Forest):
    """A random forest for classes, which splits by the weighted Gini impurity.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_depth : int, optional
        The greatest depth of a leaf.
    min_samples_split : int or float, default=2
        The fewest distinct rows in a node that is split, or their fraction of all rows.
    min_samples_leaf : int or float, default=1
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
    class_weight : "balanced" or dict, optional
        Multiplies the sample weights. "balanced" gives every class the same total weight.
        Importance and ``oob_error_by_trees`` weigh errors in the same way.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in rising order.

    Notes
    -----
    As in scikit-learn, ``sample_weight`` sets a row's chance of entering a bootstrap sample. But
    no row is drawn more than twice a tree on average. The rest of a very large weight multiplies
    the row's part in the splits and leaves, as ``class_weight`` does.

    References
    ----------
    Breiman L (2001). Random forests. *Machine Learning* 45:5-32.

    Examples
    --------
    >>> X = np.arange(40.0).reshape(-1, 1)
    >>> ClassificationForest(random_state=0).fit(X, X[:, 0] >= 20).predict([[3], [35]])
    array([False,  True])
    """

    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    class_weight: str | dict | None = None

    _cause = MISCLASSIFICATION

    def _read_outcome(self, y: Any, weight: np.ndarray) -> tuple[Outcome, np.ndarray]:
        y = np.asarray(y)
        if y.dtype.names:
            raise BclitError("y is a survival outcome. Give classes, or use RandomSurvivalForest.")
        if y.ndim != 1:
            y = column_or_1d(y, warn=True)
        if len(y) != len(weight):
            raise BclitError(f"X has {len(weight)} patients but y has {len(y)}.")
        if y.dtype.kind not in "biuU":
            if pd.isna(y).any():
                raise BclitError("y holds missing (NaN) classes. Drop those rows.")
            check_classification_targets(y)
        self.classes_, label = np.unique(y, return_inverse=True)
        if isinstance(self.class_weight, dict):
            classes = self.classes_.tolist()
            unknown = self.class_weight.keys() - classes
            if unknown and classes - self.class_weight.keys():
                raise BclitError(f"class_weight names {unknown}, but the classes are {classes}.")
            factors = np.array([self.class_weight.get(name, 1.0) for name in classes])
            weight = read_weights(weight * factors[label], len(y))
        elif self.class_weight is not None:
            check_choice("class_weight", self.class_weight, ["balanced"])
            weight = weight / np.maximum(np.bincount(label, weight), 1e-300)[label]
        unused = np.zeros(len(y), np.uint32)
        return Outcome(label.astype(np.uint32), unused, weight, weight), unused

    def _tickets(self) -> np.ndarray:
        # Weights cannot act in a leaf of one class, so they must act on who is drawn.
        weight = self._data().weight * (self._outcome.weight > 0)
        counted = weight[weight > 0]
        if not (self.bootstrap and np.ptp(counted)):
            return super()._tickets()
        # Scale the weights to one draw a patient, given that the k heaviest are held at the limit.
        lighter = np.sort(counted).cumsum()[::-1]
        scale = ((len(counted) - _MOST_DRAWS * np.arange(len(counted))) / lighter).max()
        draws = np.minimum(scale * weight, _MOST_DRAWS) * (1 - 1e-9)
        return np.ceil(_TICKETS_A_DRAW * draws).astype(np.int64)

    def _rule(self) -> dict[str, Any]:
        return {"rule": GINI, "cause_weights": np.ones(len(self.classes_))}

    def _profile(self, times: ArrayLike | None) -> tuple[Combine, pd.Index]:
        if times is not None:
            raise BclitError("A classification forest has no times. Leave that argument out.")
        return self._mean_values, pd.Index(self.classes_, name="class")

    def predict_proba(self, X: Any) -> np.ndarray:
        """The share of each of ``classes_`` in a row's leaves, averaged over trees.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return self._predict(self._read(X), self._mean_values)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients,)
            Each patient's class.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @out_of_bag_attribute
    def oob_decision_function_(self) -> np.ndarray:
        """Each training row's class probabilities, from the trees that did not see it."""
        return self._out_of_bag(self._mean_values)

    @out_of_bag_attribute
    def oob_score_(self) -> float:
        """Out-of-bag accuracy under the sample weights."""
        self._require_fit()
        return 1 - self._oob_error(self._outcome._replace(weight=self._data().weight))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the fall in Gini impurity over all splits."""
        self._require_fit()
        features = self._trees.nodes[:, FEATURE]
        splits = features != LEAF
        falls = np.bincount(features[splits], self._trees.statistics[splits], self._width)
        return falls / (falls.sum() or 1.0)
