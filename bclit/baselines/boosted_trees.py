"""Gradient boosting of regression trees on Cox's partial likelihood."""

from dataclasses import dataclass, field

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state

from bclit.core.checks import check_count, require_positive
from bclit.survival.base import ProportionalHazards
from bclit.survival.risk_sets import RiskSets


@dataclass(repr=False, eq=False, kw_only=True)
class BoostedTrees(ProportionalHazards):
    """A Cox model whose log hazard ratio is a sum of small trees, found by gradient boosting.

    It is the model of scikit-survival's ``GradientBoostingSurvivalAnalysis``, with the same
    defaults. Its time grows about in step with the number of patients, not with its square.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. Each is fitted to the martingale residuals of those before it.
    learning_rate : float, default=0.1
        The fraction of each tree's prediction that is kept.
    max_depth : int, default=3
        The greatest depth of a tree.
    min_samples_leaf : int or float, default=1
        The fewest patients in a leaf, or their fraction of all patients.
    max_features : {"sqrt", "log2"}, int, float, optional
        How many features are drawn at each node. None means all.
    subsample : float, default=1.0
        The fraction of the patients that each tree sees.
    random_state : int, RandomState or None, default=0
        The seed for drawing patients and features.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The trees.

    References
    ----------
    Friedman JH (2001). Greedy function approximation: a gradient boosting machine. *The Annals of
    Statistics* 29(5):1189-1232.

    Examples
    --------
    >>> from sksurv.datasets import load_whas500
    >>> X, y = load_whas500()
    >>> X = X.astype(float)
    >>> bool(BoostedTrees().fit(X[:350], y[:350]).score(X[350:], y[350:]) > 0.7)
    True
    """

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int = 3
    min_samples_leaf: int | float = 1
    max_features: str | int | float | None = None
    subsample: float = 1.0
    random_state: int | np.random.RandomState | None = 0
    standardise: bool = field(default=False, init=False)  # trees are blind to scale

    def _design(self, X: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(X, np.float32)

    _fit_design = _design

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        require_positive(self, "learning_rate")
        drawn = check_count("subsample", float(self.subsample), out_of=len(X))
        rng, risk = check_random_state(self.random_state), np.zeros(len(X))
        self.estimators_: list[DecisionTreeRegressor] = []
        for done in range(check_count("n_estimators", self.n_estimators)):
            tree = DecisionTreeRegressor(
                max_depth=self.max_depth,
                min_samples_leaf=self.min_samples_leaf,
                max_features=self.max_features,
                random_state=rng,
            )
            residual, seen = sets.event - sets.breslow(risk)[2], rng.permutation(len(X)) < drawn
            # The checks cost as much as the fit, so only the first tree makes them.
            with config_context(skip_parameter_validation=done > 0):
                self.estimators_.append(tree.fit(X, residual, 1.0 * seen, check_input=done == 0))
            risk += self.learning_rate * tree.tree_.predict(X)[:, 0]

    def _risk(self, X: np.ndarray) -> np.ndarray:
        steps = (tree.tree_.predict(X)[:, 0] for tree in self.estimators_)
        return self.learning_rate * sum(steps, np.zeros(len(X)))
