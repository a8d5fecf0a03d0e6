"""The one way to fit any scikit-learn model to weighted patients.

Weights reach every step that takes ``sample_weight``, through any wrapper that scikit-learn can
route them through. No patient is ever copied, so none can lie on both sides of a fold that a
model makes for itself.
"""

import contextlib
import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from bclit.errors import BclitError

Steps = list[tuple[str, Any]]


def steps_of(model: Any) -> Steps:
    """The named steps of a pipeline, or a lone estimator as one step."""
    steps = model.steps if isinstance(model, Pipeline) else [("model", model)]
    return [(name, step) for name, step in steps if step not in (None, "passthrough")]


def final_step(model: Any) -> Any:
    """The estimator that predicts, inside any pipelines and searches."""
    if isinstance(model, BaseSearchCV):
        return final_step(getattr(model, "best_estimator_", model.estimator))
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def parts_of(model: Any) -> list[Any]:
    """The model and every estimator that it holds, with those that a search will try.

    A frozen estimator counts as one part.
    """
    if isinstance(model, dict | list | tuple):
        held = model.values() if isinstance(model, dict) else model
        return [part for each in held for part in parts_of(each)]
    if isinstance(model, type) or not hasattr(model, "fit"):
        return []
    closed = isinstance(model, FrozenEstimator) or not hasattr(model, "get_params")
    return [model] if closed else [model, *parts_of(model.get_params(deep=False))]


def fit_weighted(model: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> Any:
    """Fit ``model`` in place, and return it.

    A final estimator that takes no weights sees each patient once or not at all, with a chance in
    proportion to her weight; :func:`sample_note` tells of it. An earlier step that takes none sees
    everyone, unweighted.
    """
    if not np.ptp(weight):
        return model.fit(X, y)
    if isinstance(model, Pipeline):
        *steps, (_, last) = steps_of(model)
        fit_weighted(last, *_through(steps, X, y, weight))
    elif _with_weights(model, model.fit, X, y, weight) is NotImplemented:
        rows = _thinned(labels := np.asarray(y), weight)
        model.fit(_safe_indexing(X, rows), _safe_indexing(y, rows))
        seen = f"{len(rows):,} of {len(y):,} patients with a known outcome"
        if np.isin(labels, [0, 1]).all():
            seen += f", and {labels[rows].sum():,.0f} of their {labels.sum():,.0f} events"
        model.sample_note_ = (
            f"The model takes no weights, so it was fitted to a sample drawn by weight: {seen}."
        )
    return model


def sample_note(model: Any) -> str:
    """How many patients and events a fitted model saw, if that was only a sample."""
    last = sample_note(model[-1]) if isinstance(model, Pipeline) else ""
    return getattr(model, "sample_note_", last)


def fit_transform_weighted(step: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> Any:
    """Fit a transformer in place, and return the patients transformed."""

    def fit_transform(X: Any, y: np.ndarray, **weights: np.ndarray) -> Any:
        if hasattr(step, "fit_transform"):  # scikit-learn's pipelines do not insist on it either.
            return step.fit_transform(X, y, **weights)
        return step.fit(X, y, **weights).transform(X)

    if isinstance(step, Pipeline) and np.ptp(weight):
        return _through(steps_of(step), X, y, weight)[0]
    done = _with_weights(step, fit_transform, X, y, weight) if np.ptp(weight) else NotImplemented
    return fit_transform(X, y) if done is NotImplemented else done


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


def _with_weights(model: Any, fit: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> Any:
    """What ``fit`` returns given the weights, or NotImplemented if they cannot reach the model."""
    parts = parts_of(model)
    # The weighted variance of a constant column can round to below zero, which scalers allow for.
    with np.errstate(invalid="ignore"):
        if isinstance(model, FrozenEstimator):
            return fit(X, y)
        unroutable = contextlib.suppress(NotImplementedError, UnsetMetadataPassedError)
        if len(parts) > 1:
            with unroutable, config_context(enable_metadata_routing=True):
                if _routes(model) and all(_request_weights(part, model) for part in parts):
                    asked = get_routing_for_object(model).consumes("fit", ["sample_weight"])
                    return fit(X, y, sample_weight=weight) if asked else NotImplemented
                if _routes(model):
                    return NotImplemented
        # Without routing, a search still hands the weights to a model that takes them itself.
        inner = model.estimator if isinstance(model, BaseSearchCV) else model
        takes = has_fit_parameter(inner, "sample_weight")
        return fit(X, y, sample_weight=weight) if takes else NotImplemented


def _routes(model: Any) -> bool:
    return isinstance(get_routing_for_object(model), MetadataRouter)


def _request_weights(part: Any, whole: Any) -> bool:
    """Have one part and its scorer ask for the weights. False if it would spoil a weighted fit."""
    for method in ("fit", "score"):
        with contextlib.suppress(AttributeError, TypeError):  # That method takes no weights.
            getattr(part, f"set_{method}_request")(sample_weight=True)
    if _routes(part) and hasattr(part, "scoring"):
        # "warn" is how scikit-learn marks a default that is about to change.
        if part.scoring in (None, "warn") and not isinstance(part, BaseSearchCV):
            part.scoring = "accuracy" if is_classifier(getattr(part, "estimator", part)) else "r2"
        part.scoring = _weighted_scorer(part.scoring)
    if hasattr(part, "fit_resample") and not isinstance(part, Pipeline):
        return False  # The weights would no longer match the rows.
    predicts = is_classifier if is_classifier(whole) else is_regressor
    decides = hasattr(whole, "predict") and hasattr(part, "predict") and predicts(part)
    able = isinstance(part, FrozenEstimator) or has_fit_parameter(part, "sample_weight")
    return able or _routes(part) or not decides


def _weighted_scorer(scoring: Any) -> Any:
    if isinstance(scoring, list | tuple | dict):
        named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        return {name: _weighted_scorer(each) for name, each in named.items()}
    with contextlib.suppress(AttributeError, ValueError):  # None, or a plain function.
        return copy.copy(get_scorer(scoring)).set_score_request(sample_weight=True)
    return scoring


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
