"""The inner scores by which a model chooses among its own candidates."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing

from bclit.core.checks import check_choice, row_order
from bclit.core.fitting import final_step, fit_weighted
from bclit.errors import BclitError

SCORINGS = ("balanced_accuracy", "accuracy")


def held_out_score(
    estimator: BaseEstimator, X: Any, y: np.ndarray, weight: np.ndarray, scoring: str, cv: Any
) -> float:
    """Score a classifier on pooled predictions for patients that it was not fitted to.

    ``y`` is coded from 0. ``cv`` is ``"oob"`` for a forest's out-of-bag predictions, a splitter,
    or a number of stratified folds, which is lowered to the size of the smallest class. A class
    of one cannot be both learnt and tested, so its patient counts as missed. For balanced
    accuracy, out-of-bag votes are read relative to each class's mean vote.
    """
    check_choice("scoring", scoring, SCORINGS)
    if cv == "oob":
        predicted = _out_of_bag(fit_weighted(clone(estimator), X, y, weight), scoring)
    else:
        predicted = np.full(len(y), -1)
        for train, test in _folds(cv, X, y, weight):
            model = fit_weighted(
                clone(estimator), _safe_indexing(X, train), y[train], weight[train]
            )
            predicted[test] = model.predict(_safe_indexing(X, test))
    right, total = np.bincount(y, weight * (predicted == y)), np.bincount(y, weight)
    return float(right.sum() / total.sum() if scoring == "accuracy" else np.mean(right / total))


def _folds(
    cv: Any, X: Any, y: np.ndarray, weight: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    if not isinstance(cv, int | np.integer):
        return list(check_cv(cv).split(y, y))
    numbers = np.asarray(X)
    if numbers.dtype.kind not in "biuf":  # a pipeline may be given text
        numbers = (
            pd.DataFrame(X).infer_objects().select_dtypes("number").to_numpy(float, na_value=0)
        )
    order = row_order(np.nan_to_num(numbers), y, weight)
    size = np.bincount(y)[y]
    testable, alone = order[size[order] > 1], order[size[order] == 1]
    if not len(testable):
        return []
    splitter = StratifiedKFold(min(cv, size[testable].min()), shuffle=True, random_state=0)
    folds = splitter.split(testable, y[testable])
    return [(np.append(testable[train], alone), testable[test]) for train, test in folds]


def _out_of_bag(model: BaseEstimator, scoring: str) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* in every tree's bag")
        votes = getattr(final_step(model), "oob_decision_function_", None)
    if votes is None:
        raise BclitError(
            "cv='oob' needs a forest with oob_score=True, and no over-sampling, which would let "
            "trees see copies of their test patients. Balance by cost, or set cv to a number."
        )
    if scoring == "balanced_accuracy":
        # A rare class seldom wins a majority, and ever less so as features are added, even
        # useful ones. Balanced accuracy is served by the class that most exceeds its usual vote.
        votes = votes / np.maximum(np.nanmean(votes, axis=0), np.finfo(float).eps)
    # A patient who was in every bag has no votes, and counts as missed.
    return np.where(votes.sum(axis=1) > 0, votes.argmax(axis=1), -1)
