"""Trees as an estimator: the parameters, fitting, finding leaves, and what a pickle holds."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from bclit.core.checks import check_choice, check_count
from bclit.errors import BclitError
from bclit.forests import _predicting as predicting
from bclit.forests import inputs
from bclit.forests._compiled import (
    FEATURE,
    LEAF,
    TO_LEFT,
    TO_RIGHT,
    Columns,
    Outcome,
    Settings,
    Trees,
    Views,
    tree_seeds,
)
from bclit.forests._growing import grow, joined
from bclit.forests._views import make_views
from bclit.forests.batches import Batches
from bclit.forests.upgrading import upgraded

# Turns leaves (row by tree) into predictions (row by anything).
Combine = Callable[[np.ndarray], np.ndarray]
BATCH_BYTES = 8_000_000  # of leaves, or of curves, that are worked on at a time
MOST_DRAWS = 50  # of the average row into one bag, since a byte counts them


class OutOfBagError(BclitError, AttributeError):
    """There is no out-of-bag result. As an AttributeError, it makes ``hasattr`` answer no."""


class Training(NamedTuple):
    """What a pickle leaves out."""

    columns: Columns
    order: np.ndarray  # of the rows as they were given
    outcome: Any = None  # an Outcome; format 2 pickled only the first two fields
    weight: Any = None  # as it was given, before any class weights


@dataclass(eq=False, repr=False, kw_only=True)
class Ensemble(BaseEstimator):
    """Grows trees for an outcome and a split rule that subclasses supply.

    Compiled code trusts its arrays, so it is only ever given private attributes.
    """

    n_estimators: int = field(default=100, kw_only=False)
    max_depth: int | None = None
    min_samples_split: int | float = 6
    min_samples_leaf: int | float = 3
    min_weight_fraction_leaf: float = 0.0
    max_features: str | int | float | None = "sqrt"
    max_leaf_nodes: int | None = None
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False
    pickle_data: bool = False

    def _read_outcome(self, y: Any, weight: np.ndarray) -> tuple[Outcome, np.ndarray]:
        """The outcome of the rows as they were given, and their times."""
        raise NotImplementedError

    def _rule(self) -> dict[str, Any]:
        """The fields of ``Settings`` that make up the split rule."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the forest.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            Text and categorical columns of a DataFrame are split as categories. Values may be
            missing.
        y : array of shape (n_samples,)
            Classes, or for a survival forest a structured array of event and time.
        sample_weight : array of shape (n_samples,), optional
            How many patients each row stands for. A row of weight 0 is never drawn. In the
            survival forests, weights multiply a row's part in splits and leaves, whereas
            scikit-survival's set its chance of being drawn.

        Returns
        -------
        self
            The fitted estimator.
        """
        earlier = vars(self).copy() if self.warm_start and self.__sklearn_is_fitted__() else None
        try:
            digest = earlier and self._digest()
            self._prepare(X, y, sample_weight)
            views = make_views(self._data().columns)
            settings = self._settings(np.arange(len(views.second)))
            if earlier:
                self._check_warm_start(earlier["_trees"], settings, digest)
            self._grow(views, settings, earlier and earlier["_trees"])
        except BaseException:
            self.__dict__.update(earlier or {})  # a failed warm start loses no trees
            raise
        if self.oob_score:
            self._require_out_of_bag()
        return self

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> None:
        """Read the training data."""
        self.__dict__.pop("_trees", None)  # a failed refit must not leave the old trees in use
        X = inputs.as_table(X)
        if isinstance(X, pd.DataFrame) or y is None:
            validate_data(self, X, y, skip_check_array=True)
        else:  # the same, in far less time than a small forest takes to grow
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        self._categories, self._width = inputs.find_categories(X), X.shape[1]
        self._labels = X.columns if isinstance(X, pd.DataFrame) else None
        values, n_categories = inputs.encode(X, self._categories)
        weight = inputs.read_weights(sample_weight, len(X))
        outcome, time = self._read_outcome(y, weight)
        outcome, order = inputs.in_order(outcome, time, values)
        columns = Columns(values.take(order, axis=1), n_categories)
        self._training: Training | None = Training(columns, order, outcome, weight[order])

    def _settings(self, features: np.ndarray, fewest_tried: int = 1) -> Settings:
        n, p = int(np.count_nonzero(self._outcome.weight)), len(features)
        tried = p if self.max_features is None else self.max_features
        if isinstance(tried, str):
            shrink = {"sqrt": np.sqrt, "log2": np.log2}
            tried = max(1, int(shrink[check_choice("max_features", tried, shrink)](p)))
        bag = n if self.max_samples is None else self.max_samples
        bag = round(bag * n) if isinstance(bag, float) and 1 < bag < np.inf else bag
        bag, most = check_count("max_samples", bag, 1, n), n * (MOST_DRAWS if self.bootstrap else 1)
        if bag > most:
            raise BclitError(f"max_samples draws {bag} rows, but {n} rows allow at most {most}.")
        share = self.min_weight_fraction_leaf
        if not isinstance(share, Real) or not 0 <= float(share) <= 0.5:
            raise BclitError(f"min_weight_fraction_leaf must lie in [0, 0.5]; got {share!r}.")

        def at_most_n(name: str, least: int, out_of: int | None = None) -> int:
            return min(check_count(name, getattr(self, name), least, out_of), n + 1)

        min_leaf = at_most_n("min_samples_leaf", 1, n)
        return Settings(
            features=features,
            max_features=min(p, max(fewest_tried, check_count("max_features", tried, 1, p))),
            min_split=max(2 * min_leaf, at_most_n("min_samples_split", 2, n)),
            min_leaf=min_leaf,
            min_share=float(share),
            max_depth=n if self.max_depth is None else at_most_n("max_depth", 1),
            max_leaves=0 if self.max_leaf_nodes is None else at_most_n("max_leaf_nodes", 2),
            bag_size=bag,
            replace=bool(self.bootstrap),
            **self._rule(),
        )

    def _check_warm_start(self, trees: Trees, settings: Settings, digest: Any) -> None:
        if digest != self._digest() or settings.bag_size != trees.draws[0].sum():
            raise BclitError(
                "warm_start adds trees for the same patients, weights and max_samples. "
                "For others, set warm_start=False."
            )
        if check_count("n_estimators", self.n_estimators, len(trees.draws)) == len(trees.draws):
            warnings.warn("warm_start grows no trees unless n_estimators is raised.", stacklevel=3)

    def _grow(self, views: Views, settings: Settings, earlier: Any = None) -> None:
        if earlier is None:
            self._seed = as_seed(self.random_state)
        seeds = tree_seeds(self._seed, check_count("n_estimators", self.n_estimators))
        seeds = seeds[0 if earlier is None else len(earlier.draws) :]
        held = self._tickets()
        tickets = np.repeat(np.arange(len(held), dtype=np.uint32), held)
        # What a row gains by being drawn more often, it gives up within the tree.
        outcome = self._outcome._replace(weight=self._outcome.weight / np.maximum(held, 1))
        trees = earlier
        if len(seeds):
            trees = grow(views, outcome, tickets, settings, seeds, self.n_jobs, self.verbose)
            trees = trees if earlier is None else joined(earlier, trees)
        self._trees: Trees = trees

    def _tickets(self) -> np.ndarray:
        """Each row's chance of being drawn into a bag, as a whole number."""
        return (self._outcome.weight > 0).astype(np.int64)

    def __sklearn_is_fitted__(self) -> bool:
        return "_trees" in vars(self)

    def __len__(self) -> int:
        self._require_fit()
        return len(self._trees.draws)

    def __bool__(self) -> bool:
        return True  # or Python would ask an unfitted forest for its length

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _data(self) -> Training:
        if self._training is None:
            raise OutOfBagError(
                "This needs the training data, which a pickled forest leaves out. Call "
                "attach(X, y) with them, or set pickle_data=True before pickling."
            )
        return self._training

    @property
    def _outcome(self) -> Outcome:
        return self._data().outcome

    def _require_out_of_bag(self) -> None:
        self._require_fit()
        if self._trees.draws.all(where=self._outcome.weight > 0):
            raise OutOfBagError(
                "No row is out of bag. Set bootstrap=True, or max_samples below the number of rows."
            )

    def _read(self, X: Any) -> Columns:
        self._require_fit()
        X = inputs.as_table(X)
        named = isinstance(X, pd.DataFrame)
        as_trained = X.columns.equals(self._labels) if named else self._labels is None
        if not as_trained or X.shape[1] != self._width:
            validate_data(self, X, reset=False, skip_check_array=True)
        if X.shape[1] != self._width:
            raise BclitError(f"X has {X.shape[1]} features, but the trees had {self._width}.")
        return inputs.encode(X, self._categories)

    def _predict(self, columns: Columns | None, combine: Combine) -> np.ndarray:
        """Predict in batches of rows; without ``columns``, the sorted training rows out of bag."""
        source = self._data().columns if columns is None else columns
        trees, n = self._trees, source.values.shape[1]

        def predict_rows(start: int, stop: int) -> np.ndarray:
            rows = np.arange(start, stop, dtype=np.uint32)
            leaves = np.empty((len(rows), len(trees.draws)), np.int64)
            scratch = np.empty((2, len(rows)), np.uint32)
            predicting.find_leaves(trees, source, rows, columns is None, leaves, scratch)
            return combine(leaves)

        if n * max(trees.draws.shape) * 8 < BATCH_BYTES:
            return predict_rows(0, n)
        first = predict_rows(0, 1)
        result = np.empty((n, *first.shape[1:]), first.dtype)

        def fill(batch: slice) -> None:
            result[batch] = predict_rows(batch.start, batch.stop)

        cost = max(8 * len(trees.draws), first.nbytes) * Batches.COST // BATCH_BYTES
        Batches(n, cost, self.n_jobs, "Predicting").run(fill)
        return result

    @property
    def trees_(self) -> Trees:
        """A read-only copy of the arrays that hold the trees."""
        self._require_fit()
        trees = copy.deepcopy(self._trees)
        for part in trees:
            part.flags.writeable = False
        return trees

    def apply(self, X: Any) -> np.ndarray:
        """The number of each row's leaf within each tree, as an array of rows by trees.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients, n_estimators)
            The leaves' positions among their trees' nodes.
        """
        return self._predict(self._read(X), lambda leaves: leaves - self._trees.roots[:-1])

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Which nodes each row passes through, and the column at which each tree's nodes start.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        indicator : sparse matrix of shape (n_patients, n_nodes)
            1 where the row passes through the node.
        starts : ndarray of shape (n_estimators + 1,)
            The first column of each tree, and the number of columns.
        """
        at = self.apply(X) + self._trees.roots[:-1]
        nodes, (n, n_trees) = self._trees.nodes, at.shape
        splits, parents = np.flatnonzero(nodes[:, FEATURE] != LEAF), np.full(len(nodes), -1)
        for side in (TO_LEFT, TO_RIGHT):
            parents[splits + nodes[splits, side]] = splits
        steps = [np.stack([np.arange(n).repeat(n_trees), at.ravel()])]
        while steps[-1].size:
            rows, above = steps[-1][0], parents[steps[-1][1]]
            steps.append(np.stack([rows, above])[:, above >= 0])
        places = np.hstack(steps)
        ones = np.ones(places.shape[1], np.int64)
        return sparse.csr_matrix((ones, tuple(places)), (n, len(nodes))), self._trees.roots.copy()

    def attach(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Give a loaded forest its training data again, as they were given to ``fit``.

        Parameters
        ----------
        X : DataFrame or array of shape (n_patients, n_features)
            The training features.
        y : array of shape (n_patients,)
            The training outcomes.
        sample_weight : array of shape (n_patients,), optional
            The training weights, if there were any.

        Returns
        -------
        self
            The forest, with its data.
        """
        self._require_fit()
        other = clone(self)
        other._prepare(X, y, sample_weight)
        if other._digest() != self._digest():
            raise BclitError("These are not the X, y and weights that the forest was fitted to.")
        self._training = other._training
        return self

    def _digest(self) -> str:
        if self._training is None:
            return vars(self)["_data_digest"]
        parts = *self._training.columns, *self._outcome
        return joblib.hash([np.asarray(part).tobytes() for part in parts], "sha1")

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if state.get("_training") is not None and not self.pickle_data:
            state.update(_training=None, _data_digest=self._digest())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_outcome" in state:
            state = upgraded(state, pools_members=hasattr(self, "_pooled"))
            state["_training"] = state["_training"] and Training(*state["_training"])
        super().__setstate__(state)

    def __deepcopy__(self, memo: dict) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin


def as_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return check_count("random_state", random_state, 0)
    return int(check_random_state(random_state).randint(2**31 - 1))
