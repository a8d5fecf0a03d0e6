"""A chain of one-against-the-rest classifiers, in an order found greedily (Tabl and others)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from bclit.core.checks import check_choice, check_classes, check_weights
from bclit.core.fitting import fit_weighted
from bclit.errors import BclitError
from bclit.selection.held_out import held_out_score

RULES = ("probability", "descent")
Scorer = Callable[[BaseEstimator, Any, np.ndarray, np.ndarray], float]


@dataclass(frozen=True, eq=False)
class Node:
    """One class against those that remain.

    Parameters
    ----------
    label : object
        The class that leaves the hierarchy here.
    rest : list
        The classes that go on.
    estimator : estimator
        The fitted pipeline, for which 1 means ``label``.
    genes : list of str or None
        The names of the features that reach its last step; None if a step does not name them.
    scores : dict
        The score of each class that was tried here; empty if the order was given.
    """

    label: Any
    rest: list[Any]
    estimator: BaseEstimator
    genes: list[str] | None
    scores: dict[Any, float]


@dataclass(repr=False, eq=False)
class GreedyHierarchy(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Try each class against the rest, keep the best, remove that class, and go on.

    Parameters
    ----------
    estimator : estimator
        Any two-class classifier or pipeline. Each node fits its own copy.
    scoring : str or callable, default="balanced_accuracy"
        ``"balanced_accuracy"``; ``"accuracy"``, which favours the smallest class; or a
        function of an unfitted copy, ``X``, a 0/1 ``y`` and weights. The smaller class wins
        a tie.
    cv : int, splitter or "oob", default=5
        For a named scoring: a number of folds, lowered to suit a small class; a splitter;
        or ``"oob"`` to fit once and read the out-of-bag predictions of the final forest.
    scout : estimator, optional
        A cheaper pipeline that stands in for ``estimator`` while the classes are compared.
    rule : str, default="probability"
        ``"probability"`` predicts the most probable class. ``"descent"`` sends a patient
        down the tree to the first node that says yes, as is always done without
        probabilities.
    order : sequence, optional
        The classes from first to last, to skip the search. Absent classes are passed over.

    Attributes
    ----------
    nodes_ : list of Node
        One :class:`Node` for each class but the last. Their scores chose the order, and so are
        optimistic: cross-validate the whole hierarchy to measure it.
    order_ : list
        Every class, from the root down.

    References
    ----------
    Tabl AA, Alkhateeb A, ElMaraghy W, Rueda L and Ngom A (2019). A machine learning approach for
    identifying gene biomarkers guiding the treatment of breast cancer. *Frontiers in Genetics*,
    doi:10.3389/fgene.2019.00256.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> GreedyHierarchy(GaussianNB()).fit(*load_iris(return_X_y=True)).order_
    [0, 1, 2]
    """

    estimator: BaseEstimator
    _: KW_ONLY
    scoring: str | Scorer = "balanced_accuracy"
    cv: Any = 5
    scout: BaseEstimator | None = None
    rule: str = "probability"
    order: Sequence[Any] | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the order and fit the nodes. Weights go to every step that takes them.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : array-like of shape (n_patients,)
            Each patient's class.
        sample_weight : array-like of shape (n_patients,), optional
            Each patient's weight. By default all weigh the same.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_choice("rule", self.rule, RULES)
        values, labels = validate_data(self, X, y, dtype=None, ensure_all_finite=False)
        table = X if isinstance(X, pd.DataFrame) else values
        weight = check_weights(sample_weight, len(labels))
        self.classes_, _ = check_classes(labels[weight > 0])
        remaining = self._starting_order(labels[weight > 0])
        self.nodes_: list[Node] = []
        while len(remaining) > 1:
            rows = np.flatnonzero(np.isin(labels, remaining) & (weight > 0))
            node = self._fit_node(
                _safe_indexing(table, rows), labels[rows], weight[rows], remaining
            )
            self.nodes_.append(node)
            remaining = node.rest
        self.order_ = [node.label for node in self.nodes_] + remaining
        return self

    def _starting_order(self, labels: np.ndarray) -> list[Any]:
        classes, sizes = np.unique(labels, return_counts=True)
        present = classes[np.argsort(sizes, kind="stable")].tolist()
        if self.order is None:
            return present
        if missing := [label for label in present if label not in list(self.order)]:
            raise BclitError(f"order leaves out {missing}. List every class, or give no order.")
        return sorted(present, key=list(self.order).index)

    def _fit_node(self, X: Any, labels: np.ndarray, weight: np.ndarray, classes: list[Any]) -> Node:
        # The last two classes pose one problem, whichever of them is called the rest.
        tried = [] if self.order is not None else classes if len(classes) > 2 else classes[:1]
        scores = {label: self._score(X, (labels == label).astype(int), weight) for label in tried}
        best = max(scores, key=scores.__getitem__, default=classes[0])
        model = fit_weighted(clone(self.estimator), X, (labels == best).astype(int), weight)
        rest = [label for label in classes if label != best]
        return Node(best, rest, model, self._genes(model), scores)

    def _score(self, X: Any, y: np.ndarray, weight: np.ndarray) -> float:
        model = self.estimator if self.scout is None else self.scout
        if callable(self.scoring):
            return float(self.scoring(clone(model), X, y, weight))
        return held_out_score(model, X, y, weight, self.scoring, self.cv)

    def _genes(self, model: BaseEstimator) -> list[str] | None:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        for _, step in model.steps[:-1] if isinstance(model, Pipeline) else []:
            if hasattr(step, "get_feature_names_out"):
                names = step.get_feature_names_out(names)
            elif hasattr(step, "transform"):
                return None
        return list(names)

    def _checked(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        return X if isinstance(X, pd.DataFrame) else values

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each patient's class, by the ``rule``.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients,)
            Each patient's class.
        """
        if self.rule == "probability" and hasattr(self, "predict_proba"):
            most_probable = self.predict_proba(X).argmax(axis=1)
            return self.classes_[most_probable]
        table = self._checked(X)
        claims = [node.estimator.predict(table) == 1 for node in self.nodes_]
        first = np.argmax([*claims, np.ones(len(table), dtype=bool)], axis=0)
        return np.array(self.order_, dtype=self.classes_.dtype)[first]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """For each of ``classes_``, the chance of passing earlier nodes and stopping at its own.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        table = self._checked(X)
        stops = [node.estimator.predict_proba(table)[:, 1] for node in self.nodes_]
        stop = np.column_stack([*stops, np.ones(len(table))])
        reach = np.cumprod(np.column_stack([stop[:, -1], 1 - stop[:, :-1]]), axis=1)
        return (reach * stop)[:, [self.order_.index(label) for label in self.classes_]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags
