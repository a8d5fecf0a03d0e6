"""What a forest can tell from its training data: out-of-bag estimates and importance."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit.core.checks import check_count
from bclit.errors import BclitError, suggest
from bclit.forests import _importance as importance
from bclit.forests import _predicting as predicting
from bclit.forests import depth, inputs
from bclit.forests._compiled import Outcome, tree_seeds
from bclit.forests.ensemble import Combine, Ensemble, OutOfBagError, as_seed

# Computed when they are read. With oob_score=True, a pickle keeps their values.
_LAZY = "oob_score_", "oob_prediction_", "oob_decision_function_"


def out_of_bag_attribute(method: Any) -> Any:
    """A property that a pickle may have stored."""

    def read(self: Forest) -> Any:
        stored = vars(self).get("_stored", {})
        known = method.__name__ in stored and self._training is None
        return stored[method.__name__] if known else method(self)

    return property(read, doc=method.__doc__)


class Forest(Ensemble):
    """The base of the four forests."""

    _cause = 1  # whose concordance is the error, or importance.MISCLASSIFICATION

    def _profile(self, times: ArrayLike | None) -> tuple[Combine, pd.Index]:
        """What partial dependence averages, and the names of its columns."""
        raise NotImplementedError

    def __dir__(self) -> list[str]:
        # Showing a forest in a notebook reads all that is listed.
        return [name for name in object.__dir__(self) if name not in (*_LAZY, "trees_")]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self.__sklearn_is_fitted__() and self._training is not None:
            found = {name: getattr(self, name, None) for name in _LAZY if self.oob_score}
            state["_stored"] = {name: x for name, x in found.items() if x is not None}
        return state

    def _mean_values(self, leaves: np.ndarray) -> np.ndarray:
        """Class shares, or the risk of each cause."""
        means = np.empty((len(leaves), self._trees.values.shape[1]))
        predicting.average_values(self._trees.values, leaves, means)
        return means

    def _out_of_bag(self, combine: Combine) -> np.ndarray:
        """Out-of-bag predictions, in the order of the rows as they were given."""
        self._require_out_of_bag()
        predicted = self._predict(None, combine)[self._data().order.argsort()]
        if unscored := self._trees.draws.all(axis=0).sum():
            warnings.warn(
                f"{unscored} rows are in every tree's bag, so their out-of-bag prediction is NaN. "
                "Grow more trees.",
                stacklevel=3,
            )
        return predicted

    def _oob_error(self, outcome: Outcome | None = None) -> float:
        self._require_out_of_bag()
        predicted = self._predict(None, self._mean_values)
        error = importance.prediction_error(outcome or self._outcome, self._cause, predicted)
        if np.isnan(error):
            raise OutOfBagError(_NOTHING_TO_SCORE)
        return error

    def _names(self) -> pd.Index:
        self._require_fit()
        return pd.Index(
            range(self._width) if self._labels is None else self._labels, name="feature"
        )

    def oob_error_by_trees(self, counts: Iterable[int] | None = None) -> pd.Series:
        """The out-of-bag error of the forest's first trees: misclassification, or 1 - C.

        Parameters
        ----------
        counts : iterable of int, optional
            Numbers of trees; by default up to 50, evenly spaced. A number too small to leave
            anything to score is left out of the result.

        Returns
        -------
        Series
            The error, by the number of trees.
        """
        self._require_out_of_bag()
        n_trees = len(self._trees.draws)
        if counts is None:
            counts = np.unique(np.ceil(np.arange(1, 51) * n_trees / 50).astype(int))
        sizes = [check_count("Each count", count) for count in counts]
        if not sizes or max(sizes) > n_trees:
            raise BclitError(f"Give counts between 1 and the forest's {n_trees} trees.")
        predicted = self._predict(
            None,
            lambda leaves: np.stack([self._mean_values(leaves[:, :k].copy()) for k in sizes], 2),
        )
        errors = [
            importance.prediction_error(self._outcome, self._cause, predicted[..., i])
            for i in range(len(sizes))
        ]
        return pd.Series(errors, pd.Index(sizes, name="trees"), name="oob_error").dropna()

    def _rises(self, threshold: float | None = None, random_state: Any = None) -> np.ndarray:
        self._require_out_of_bag()
        n_trees = len(self._trees.draws)
        # The second half of the stream, so that shuffles are independent of the bags.
        seed = self._seed if random_state is None else as_seed(random_state)
        seeds = tree_seeds(seed, 2 * n_trees)[n_trees:]
        columns = self._data().columns
        rises = importance.permutation_rises(
            self._trees, columns, self._outcome, self._cause, seeds, threshold, self.n_jobs
        )
        if len(rises) < 2:
            raise OutOfBagError(_NOTHING_TO_SCORE)
        return rises

    def permutation_importance(
        self, *, conditional: bool = False, threshold: float = 0.2, random_state: Any = None
    ) -> pd.DataFrame:
        """The rise in a tree's out-of-bag error when a feature is shuffled, averaged over trees.

        Parameters
        ----------
        conditional : bool, default=False
            Shuffle only among rows that the tree's cuts on correlated features do not separate,
            so that a feature gets less credit for what its correlates know.
        threshold : float, default=0.2
            The absolute rank correlation above which features count as correlated.
        random_state : int, optional
            Seeds the shuffles; by default the forest's own seed does.

        Returns
        -------
        DataFrame
            A row for each feature, in the order of the columns: ``importance``, its ``std``
            over trees, and ``se``, the error that comes from growing finitely many trees.

        References
        ----------
        Breiman L (2001). Random forests. *Machine Learning* 45:5-32.
        """
        if not 0 <= threshold <= 1:
            raise BclitError(f"threshold is a correlation between 0 and 1; got {threshold!r}.")
        rises = self._rises(threshold if conditional else None, random_state)
        std = rises.std(axis=0, ddof=1)
        table = {"importance": rises.mean(axis=0), "std": std, "se": std / np.sqrt(len(rises))}
        return pd.DataFrame(table, self._names())

    def minimal_depth(self, *, conservative: bool = False) -> pd.DataFrame:
        """How near the root (depth 0) each feature first splits, averaged over trees.

        A tree that never uses a feature gives it the depth of its deepest leaf.

        Parameters
        ----------
        conservative : bool, default=False
            Take the threshold from the average tree, not from each tree in turn.

        Returns
        -------
        DataFrame
            A row for each feature, in the order of the columns: its ``depth``, the ``threshold``
            that an uninformative feature would average, and whether it is ``selected``.

        References
        ----------
        Ishwaran H, Kogalur UB, Gorodeski EZ, Minn AJ and Lauer MS (2010). High-dimensional
        variable selection for survival data. *Journal of the American Statistical Association*
        105:205-217.
        """
        names = self._names()
        depths = depth.mean_minimal_depth(self._trees, len(names))
        threshold = depth.null_threshold(self._trees, len(names), conservative)
        selected = (depths <= threshold) & (len(self._trees.nodes) > len(self._trees.draws))
        return pd.DataFrame({"depth": depths, "threshold": threshold, "selected": selected}, names)

    def partial_dependence(
        self, feature: str | int, grid: ArrayLike | None = None, *, times: ArrayLike | None = None
    ) -> pd.DataFrame:
        """The mean prediction for the training rows when one feature is set to each of some values.

        Parameters
        ----------
        feature : str or int
            A column's name, or its position if the forest was fitted on an array.
        grid : array, optional
            The values; by default every category, or up to 25 observed quantiles. NaN is
            allowed.
        times : array, optional
            Give survival (for competing risks, the incidence of ``cause``) at these times, in
            place of risk.

        Returns
        -------
        DataFrame
            A row for each value, and a column for risk, for each time or for each class.
        """
        names = self._names()
        if feature not in names:
            raise BclitError(f"No feature {feature!r}. {suggest(str(feature), map(str, names))}")
        position = names.get_loc(feature)
        columns = self._data().columns
        columns = columns._replace(values=columns.values.copy())
        if position in self._categories:
            grid = self._categories[position].categories if grid is None else np.atleast_1d(grid)
            codes = inputs.category_codes(grid, self._categories[position], feature)
        else:
            if grid is None:
                observed = columns.values[position][~np.isnan(columns.values[position])]
                grid = np.unique(observed)
                if len(grid) > 25:
                    grid = np.unique(np.quantile(observed, np.linspace(0, 1, 25), method="nearest"))
            codes = grid = np.array(grid, np.float64, ndmin=1)
        combine, labels = self._profile(times)
        means = []
        for code in codes:
            columns.values[position] = code
            means.append(np.average(self._predict(columns, combine), 0, self._data().weight))
        return pd.DataFrame(means, pd.Index(grid, name=feature), labels)


_NOTHING_TO_SCORE = (
    "Too few out-of-bag rows can be scored: concordance needs an event that another row outlives. "
    "Grow more trees, or use more patients."
)
