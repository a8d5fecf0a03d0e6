"""Fit a pipeline step by step, so that pipelines which begin alike share the work."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from time import process_time
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from bclit.core.fitting import Steps, fit_transform_weighted, fit_weighted, resample, steps_of
from bclit.errors import BclitError
from bclit.evaluation.encoding import with_declared_categories
from bclit.evaluation.splits import reseeded
from bclit.evaluation.tasks import Sample, Task


def subset(sample: Sample, copies: np.ndarray) -> Sample:
    """Each patient as many times as ``copies`` says: a mask, or the counts of a bootstrap."""
    if (copies == 1).all():
        return sample
    rows = np.repeat(np.arange(len(copies)), copies)
    return Sample(_safe_indexing(sample.X, rows), *(part[rows] for part in sample[1:]))


@dataclass
class Stage:
    """Training and test patients after some fitted steps.

    A stage remembers its successors, so pipelines that begin with the same step objects
    fit them once.
    """

    train: Sample
    test: Sample | None = None
    fitted: Steps = field(default_factory=list)
    seconds: float = 0.0
    _next: dict[int, Stage] = field(default_factory=dict)

    def through(self, steps: Steps, draw: int = 0) -> Stage:
        stage = self
        for name, step in steps:
            if id(step) not in stage._next:
                stage._next[id(step)] = stage._apply(name, reseeded(step, draw))
            stage = stage._next[id(step)]
        return stage

    def copy(self) -> Stage:
        """The same patients and fitted steps, with no successors."""
        return replace(self, _next={})

    def forget(self) -> None:
        """Release the intermediate matrices, which may be as wide as the genome."""
        for stage in self._next.values():
            stage.forget()
        self._next.clear()

    def finish(self, name: str, estimator: Any, task: Task) -> tuple[Pipeline, float]:
        """Fit the last step. Returns the fitted pipeline and the processor seconds of its steps."""
        start, (X, _, weight, _) = process_time(), self.train
        y = task.target_for(estimator, self.train)
        final = fit_weighted(clone(estimator), X, y, weight / weight.mean())
        return Pipeline([*self.fitted, (name, final)]), self.seconds + process_time() - start

    def _apply(self, name: str, step: Any) -> Stage:
        start, train, test, fitted = process_time(), self.train, self.test, self.fitted
        if hasattr(step, "fit_resample"):
            X, y, weight, source = resample(step, train.X, train.y, train.weight)
            train = Sample(X, y, weight, np.where(source < 0, -1, train.row[source]))
        else:
            weight = train.weight / train.weight.mean()
            train = train._replace(X=fit_transform_weighted(step, train.X, train.y, weight))
            if test is not None and len(test.y):
                test = test._replace(X=step.transform(test.X))
            fitted = [*fitted, (name, step)]
        return Stage(train, test, fitted, self.seconds + process_time() - start)


def checked_predictors(X: Any, task: Task) -> Any:
    """``X`` as the steps will get it, if it has a row for each patient."""
    rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if rows != len(task.target):
        raise BclitError(f"There are {rows} rows of predictors but {len(task.target)} outcomes.")
    return with_declared_categories(X)


def fit(model: Any, X: Any, task: Task) -> Pipeline:
    """Fit a copy of a model on every patient, with the task's weights.

    Parameters
    ----------
    model : estimator
        A model or pipeline.
    X : DataFrame or array-like
        The predictors, with a row for each patient of the task.
    task : Task
        What is predicted.

    Returns
    -------
    Pipeline
        The fitted steps. Where a survival task has competing events or the model is a classifier,
        its one step is a :class:`RiskModel`.
    """
    task.check_model(model)
    rows = np.arange(len(task.target))
    weight = task.weights(rows)
    train = subset(Sample(checked_predictors(X, task), task.target, weight, rows), weight > 0)
    task.check_training(train.y)
    *steps, last = task.adapted(steps_of(model), scored=False)
    return Stage(train).through(steps).finish(*last, task)[0]
