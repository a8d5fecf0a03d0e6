"""The one way to fit any scikit-learn model to weighted patients.

Weights reach every step that takes ``sample_weight``, however deep in pipelines, column
transformers, unions, searches and ensembles. No patient is ever copied, so none can lie on both
sides of a fold that a model makes for itself.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import RFE, RFECV, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from bclit.errors import BclitError

Steps = list[tuple[str, Any]]
_ENSEMBLES = (VotingClassifier, VotingRegressor, StackingClassifier, StackingRegressor)


def steps_of(model: Any) -> Steps:
    """The named steps of a pipeline, or a lone estimator as one step."""
    steps = model.steps if isinstance(model, Pipeline) else [("model", model)]
    return [(name, step) for name, step in steps if step not in (None, "passthrough")]


def final_step(model: Any) -> Any:
    """The estimator that predicts, inside any pipelines and searches."""
    if isinstance(model, BaseSearchCV):
        return final_step(getattr(model, "best_estimator_", model.estimator))
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def fit_weighted(model: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> Any:
    """Fit ``model`` in place, and return it.

    A final estimator that takes no weights sees each patient once or not at all, with a chance in
    proportion to her weight. An earlier step that takes none sees everyone, unweighted.
    """
    if not np.ptp(weight):
        return model.fit(X, y)
    if isinstance(model, Pipeline):
        *steps, (_, last) = steps_of(model)
        fit_weighted(last, *_through(steps, X, y, weight))
    elif _hands_weights_on(model):
        _fit_wrapper(model, X, y, weight)
    elif has_fit_parameter(model, "sample_weight"):
        model.fit(X, y, sample_weight=weight)
    else:
        rows = _thinned(np.asarray(y), weight)
        model.fit(_safe_indexing(X, rows), _safe_indexing(y, rows))
    return model


def fit_transform_weighted(step: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> Any:
    """Fit a transformer in place, and return the patients transformed."""
    if not np.ptp(weight):
        return _fit_transform(step, X, y)
    if isinstance(step, Pipeline):
        return _through(steps_of(step), X, y, weight)[0]
    if isinstance(step, ColumnTransformer | FeatureUnion):
        return _fit_parts(step, X, y, weight)
    if _hands_weights_on(step):
        return fit_weighted(step, X, y, weight).transform(X)
    if not has_fit_parameter(step, "sample_weight"):
        return _fit_transform(step, X, y)
    # The weighted variance of a constant column can round to below zero, which scalers allow for.
    with np.errstate(invalid="ignore"):
        return _fit_transform(step, X, y, sample_weight=weight)


def _fit_transform(step: Any, X: Any, y: np.ndarray, **weights: np.ndarray) -> Any:
    if hasattr(step, "fit_transform"):  # scikit-learn's pipelines do not insist on it either.
        return step.fit_transform(X, y, **weights)
    return step.fit(X, y, **weights).transform(X)


def resample(
    sampler: Any, X: Any, y: np.ndarray, weight: np.ndarray
) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
    """A sampler's rows, labels and weights, and where each row came from: -1 if it was added.

    An added row has the mean weight of its class.
    """
    new_X, new_y = sampler.fit_resample(X, y)
    if np.array_equal(new_y[: len(y)], y):
        source = np.r_[np.arange(len(y)), np.full(len(new_y) - len(y), -1)]
    elif (source := getattr(sampler, "sample_indices_", None)) is None:
        raise BclitError(
            f"{type(sampler).__name__} does not say which patients it kept. Use a sampler that "
            "only adds patients, or one that has sample_indices_."
        )
    usual = pd.Series(weight).groupby(np.asarray(y)).mean().reindex(new_y).to_numpy()
    return new_X, new_y, np.where(source < 0, usual, weight[source]), source


def _through(
    steps: Steps, X: Any, y: np.ndarray, weight: np.ndarray
) -> tuple[Any, np.ndarray, np.ndarray]:
    for _, step in steps:
        if hasattr(step, "fit_resample"):
            X, y, weight, _ = resample(step, X, y, weight)
        else:
            X = fit_transform_weighted(step, X, y, weight)
    return X, y, weight


def _hands_weights_on(model: Any) -> bool:
    """Whether ``model`` passes ``sample_weight`` to the models inside it, able or not."""
    wrappers = (BaseSearchCV, CalibratedClassifierCV, RFE, SelectFromModel, *_ENSEMBLES)
    return isinstance(model, wrappers) and not isinstance(model, RFECV)


def _fit_wrapper(model: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> None:
    is_search = isinstance(model, BaseSearchCV)

    def able(part: Any) -> Any:
        if isinstance(part, list):
            return [(name, able(each)) for name, each in part]
        if part is None or isinstance(part, str | FrozenEstimator):
            return part
        # Other wrappers look at the class of their model, so it stays bare where it can.
        simple = has_fit_parameter(part, "sample_weight") and not _hands_weights_on(part)
        return part if simple and not is_search else _Weighted(part)

    names = ("estimator", "estimators", "final_estimator")
    own = {name: part for name, part in vars(model).items() if name in names}
    vars(model).update({name: able(part) for name, part in own.items()})
    try:
        model.fit(X, y, sample_weight=weight)
    finally:
        vars(model).update(own)
    if isinstance(best := getattr(model, "best_estimator_", None), _Weighted):
        model.best_estimator_ = best.inner


def _fit_parts(step: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> Any:
    """Fit side-by-side transformers, each of which sees all the rows."""
    union = isinstance(step, FeatureUnion)
    given, fitted = ("transformer_list",) * 2 if union else ("transformers", "transformers_")
    own = {name: getattr(step, name) for name in ([given] if union else [given, "remainder"])}

    def wrapped(part: Any) -> Any:
        return part if isinstance(part, str) else _Weighted(part, weight)

    setattr(step, given, [(name, wrapped(part), *rest) for name, part, *rest in own[given]])
    if not union:
        step.remainder = wrapped(step.remainder)
    try:
        transformed, parts = step.fit_transform(X, y), getattr(step, fitted)
    finally:
        vars(step).update(own)
    bare = [(name, x.inner if isinstance(x, _Weighted) else x, *rest) for name, x, *rest in parts]
    setattr(step, fitted, bare)
    return transformed


def _thinned(y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Rows drawn at even steps, the heaviest for certain, and at least one of each class."""
    classes = y if y.dtype.kind != "f" or (y == y.round()).all() else np.zeros(len(y))
    kept = []
    for label in np.unique(classes[weight > 0]):
        rows = np.flatnonzero((classes == label) & (weight > 0))
        rows = rows[np.argsort(weight[rows], kind="stable")]
        taken = np.diff(np.floor(np.cumsum(weight[rows] / weight.max()) + 0.5), prepend=0) > 0
        kept.append(rows[taken] if taken.any() else rows[-1:])
    return np.sort(np.concatenate(kept))


class _Weighted:
    """Stands in for a model inside a wrapper or a union, so that its fit comes back here."""

    def __init__(self, inner: Any, weight: np.ndarray | None = None) -> None:
        self.inner, self.weight = inner, weight

    def __getattr__(self, name: str) -> Any:
        if name == "inner":  # Not yet set, while unpickling.
            raise AttributeError(name)
        return getattr(self.inner, name)

    def __sklearn_clone__(self) -> "_Weighted":
        return _Weighted(clone(self.inner), self.weight)

    def set_params(self, **parameters: Any) -> "_Weighted":
        self.inner.set_params(**parameters)
        return self

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> "_Weighted":
        fit_weighted(self.inner, X, y, sample_weight)
        return self

    def fit_transform(self, X: Any, y: np.ndarray) -> Any:
        return fit_transform_weighted(self.inner, X, y, np.asarray(self.weight))
