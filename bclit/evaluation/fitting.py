"""Fit a pipeline step by step, carrying weights through samplers and sharing common steps."""

from dataclasses import dataclass, field, replace
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from bclit.errors import BclitError
from bclit.evaluation.seeds import reseeded
from bclit.evaluation.tasks import Sample, Task

Steps = list[tuple[str, Any]]


def steps_of(model: Any) -> Steps:
    """The named steps of a pipeline, or a lone estimator as one step."""
    steps = model.steps if isinstance(model, Pipeline) else [("model", model)]
    return [(name, step) for name, step in steps if step not in (None, "passthrough")]


def subset(sample: Sample, mask: np.ndarray) -> Sample:
    rows = np.flatnonzero(mask)
    return sample if mask.all() else Sample(*(_safe_indexing(part, rows) for part in sample))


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
    _next: dict[int, "Stage"] = field(default_factory=dict)

    def through(self, steps: Steps, draw: int = 0) -> "Stage":
        stage = self
        for name, step in steps:
            if id(step) not in stage._next:
                stage._next[id(step)] = stage._apply(name, reseeded(step, draw))
            stage = stage._next[id(step)]
        return stage

    def copy(self) -> "Stage":
        """The same patients and fitted steps, with no successors."""
        return replace(self, _next={})

    def forget(self) -> None:
        """Release the intermediate matrices, which may be as wide as the genome."""
        for stage in self._next.values():
            stage.forget()
        self._next.clear()

    def finish(self, name: str, estimator: Any) -> tuple[Pipeline, float]:
        """Fit the last step. Returns the fitted pipeline and the processor seconds of its steps."""
        start, train = process_time(), self.train
        weights = _weight_argument(estimator, train.weight)
        if not weights and np.ptp(train.weight):
            # An estimator that takes no weights sees each patient as often as her weight says.
            edges = np.cumsum(train.weight / train.weight.mean())
            rows = np.searchsorted(edges, np.arange(len(edges)) + 0.5)
            train = Sample(*(_safe_indexing(part, rows) for part in train))
        final = clone(estimator).fit(train.X, train.y, **weights)
        return Pipeline([*self.fitted, (name, final)]), self.seconds + process_time() - start

    def _apply(self, name: str, step: Any) -> "Stage":
        start, train, test, fitted = process_time(), self.train, self.test, self.fitted
        if hasattr(step, "fit_resample"):
            train = _resampled(step, train)
        else:
            weights = _weight_argument(step, train.weight)
            train = train._replace(X=step.fit_transform(train.X, train.y, **weights))
            test = test and test._replace(X=step.transform(test.X))
            fitted = [*fitted, (name, step)]
        return Stage(train, test, fitted, self.seconds + process_time() - start)


def fit(model: Any, X: Any, task: Task) -> Pipeline:
    """Fit a copy of ``model`` on every patient, with the task's weights."""
    rows = np.arange(len(task.target))
    weight = task.weights(rows)
    train = subset(Sample(X, task.target, weight, rows), weight > 0)
    task.check_training(train.y)
    *steps, last = steps_of(model)
    return Stage(train).through(steps).finish(*last)[0]


def _weight_argument(step: Any, weight: np.ndarray) -> dict[str, np.ndarray]:
    # A search passes weights on to the estimator that it tunes.
    receiver = step.estimator if hasattr(step, "refit") and hasattr(step, "estimator") else step
    if np.ptp(weight) and has_fit_parameter(receiver, "sample_weight"):
        return {"sample_weight": weight / weight.mean()}
    return {}


def _resampled(sampler: Any, sample: Sample) -> Sample:
    X, y = sampler.fit_resample(sample.X, sample.y)
    n = len(sample.y)
    if not np.array_equal(y[:n], sample.y):
        raise BclitError("Only samplers that add patients after the real ones are supported.")
    class_weight = pd.Series(sample.weight).groupby(sample.y).mean()
    weight = np.r_[sample.weight, class_weight.reindex(y[n:]).to_numpy()]
    return Sample(X, y, weight, np.r_[sample.row, np.full(len(y) - n, -1)])
