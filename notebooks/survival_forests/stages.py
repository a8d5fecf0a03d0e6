"""The paper's two stages of gene selection, joined into one step of a pipeline."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from bclit import evaluation as ev


def status(y: np.ndarray, horizon: float | None) -> ev.Classification:
    """Status at the horizon; or with ``None`` the paper's label, status when last seen."""
    if horizon is None:
        return ev.Classification(y["event"].astype(int))
    return ev.Classification.at_horizon(y, horizon)


def screened_order(screen: BaseEstimator, X: np.ndarray, task: ev.Classification) -> np.ndarray:
    """Every column's position, best first, by the first stage."""
    screen = clone(screen).set_params(record_errors=False)
    weight = task.weights(np.arange(len(X)))
    task.check_training(task.target[weight > 0])
    return screen.fit(X, task.target, weight).ranking_.argsort()


@dataclass(repr=False, eq=False)
class TwoStages(BaseEstimator):
    """Screen genes by who died, then narrow them by survival; pass on the screened, best first.

    Attributes
    ----------
    order_, top_
        The positions of all genes by the first stage, and of the screened ones by the second.
    n_chosen_, oob_errors_
        How many genes gave the least out-of-bag error, and that error for each number.
    ten_out_of_bag_
        Harrell's C-index, out of bag, of a forest on the best ten.
    """

    screen: BaseEstimator
    narrow: BaseEstimator
    horizon: float | None

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.order_ = screened_order(self.screen, X, status(y, self.horizon))
        top = self.order_[: self.screen.n_features_to_select]
        narrow = clone(self.narrow).fit(X[:, top], y)
        self.top_ = top[narrow.ranking_.argsort()]
        self.n_chosen_, self.oob_errors_ = narrow.n_features_, narrow.oob_errors_
        ten = clone(self.narrow.estimator).fit(X[:, self.top_[:10]], y)
        self.ten_out_of_bag_ = ten.oob_score_
        return self

    @property
    def chosen_(self) -> np.ndarray:
        return self.top_[: self.n_chosen_]

    def transform(self, X: np.ndarray) -> pd.DataFrame:
        kinds = np.where(np.arange(len(self.top_)) < self.n_chosen_, "chosen", "spare")
        return pd.DataFrame(X[:, self.top_], columns=[f"{k} {i}" for i, k in enumerate(kinds)])

    def fit_transform(self, X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
        return self.fit(X, y).transform(X)


def best(size: int | None = None) -> FunctionTransformer:
    """The step after ``TwoStages``: its first ``size`` genes, or as many as it chose."""
    return FunctionTransformer(_first, kw_args={"size": size})


def _first(genes: pd.DataFrame, size: int | None) -> np.ndarray:
    return (genes.iloc[:, :size] if size else genes.filter(like="chosen")).to_numpy()


def selection_in(fitted: Pipeline) -> Any:
    """The fitted ``TwoStages`` of a pipeline, if it has one."""
    return fitted.named_steps.get("select")
