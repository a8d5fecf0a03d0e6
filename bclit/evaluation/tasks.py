"""What is predicted: a task supplies the targets and weights, and scores the predictions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import BayesianRidge

from bclit.core.checks import as_causes, check_labels, check_numbers, check_times
from bclit.core.fitting import Steps, final_step
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.evaluation import metrics
from bclit.evaluation.curves import kind_of
from bclit.evaluation.shrinkage import ShrunkenLogistic
from bclit.survival.censoring import status_at
from bclit.survival.influence import Score

RESAMPLES = 400  # of the test patients, where one test set must give an interval
_ADVICE = {
    "class": "Judge a classifier with Classification.at_horizon(y, horizon).",
    "number": "Judge it with Regression(values).",
    "risk": "Judge it with Survival(y, times).",
    "time": "Judge it with Survival(y, times).",
}


class Sample(NamedTuple):
    """Patients on their way through a pipeline. ``row`` is -1 for a synthetic patient."""

    X: Any
    y: np.ndarray
    weight: np.ndarray
    row: np.ndarray


class Task(ABC):
    """A target with its scores. Subclass it for a kind of prediction that is not here."""

    target: np.ndarray
    # What a model must predict, as kind_of words it; empty for anything.
    predicts: ClassVar[str] = ""
    # Attributes that add or remove scores, but change none.
    options: ClassVar[tuple[str, ...]] = ("by_time", "curves", "predictors")

    def question(self) -> dict[str, Any]:
        """The labels, horizons and settings that two runs must share if they are to be paired."""
        plain = np.ndarray | pd.Series | np.generic | int | float | str
        return {
            name: np.asarray(value, dtype=float if isinstance(value, int) else None)
            for name, value in sorted(vars(self).items())
            if isinstance(value, plain) and name not in self.options
        }

    @property
    def strata(self) -> np.ndarray:
        """The groups that splits should keep in proportion."""
        return np.zeros(len(self.target))

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """The weight of each of these patients, estimated from them alone."""
        return np.ones(len(rows))

    def scoring_columns(self, rows: np.ndarray, among: np.ndarray) -> dict[str, np.ndarray]:
        """What :meth:`score` must know of the censoring of ``rows``, estimated from ``among``."""
        return {}

    def weighted_follow_up(self) -> tuple[np.ndarray, float] | None:
        """The outcomes and the horizon, if any score rests on censoring weights to that horizon."""
        return None

    def ranking(self, model: Any, X: Any) -> np.ndarray:
        """The one or more columns by which a fitted pipeline orders patients."""
        return np.asarray(model.predict(X), dtype=float)

    def check_model(self, model: Any) -> None:
        """Raise a plain error if ``model`` predicts something else than the task asks for."""
        name = type(final_step(model)).__name__
        if not (hasattr(model, "fit") and hasattr(model, "get_params")) or isinstance(model, type):
            raise BclitError(f"{model!r} is not a scikit-learn estimator, such as Cox().")
        if self.predicts and (kind := kind_of(model)) not in ("", self.predicts):
            raise BclitError(
                f"{name} predicts a {kind}, but this task needs a {self.predicts}. {_ADVICE[kind]}"
            )

    def adapted(self, steps: Steps, scored: bool = True) -> Steps:
        """The steps that are to be fitted in place of a model's own."""
        return steps

    def target_for(self, estimator: Any, train: Sample) -> np.ndarray:
        """What a model's last step is fitted to."""
        return train.y

    def measured(self, predictions: pd.DataFrame, metric: str) -> Score:
        """One measure of one test set, with the error that the sampling of its patients leaves."""
        draws = np.random.default_rng(0).integers(n := len(predictions), size=(RESAMPLES, n))
        again = np.array([self.score(predictions.iloc[rows])[metric] for rows in draws])
        value = self.score(predictions)[metric]
        return Score(value, np.nan_to_num(again - value) / np.sqrt(np.isfinite(again).sum() or 1))

    def check_training(self, y: np.ndarray) -> None:
        """Raise a plain error if nothing can be learnt from these targets."""
        return

    @abstractmethod
    def predict(self, model: Any, train: Sample, test: Sample) -> pd.DataFrame:
        """A row for each test patient, with all that :meth:`score` needs."""

    @abstractmethod
    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        """Every score of these predictions, by name."""

    @abstractmethod
    def control_models(self) -> tuple[BaseEstimator, BaseEstimator]:
        """The trivial model, and the one to fit on encoded clinical variables."""


class Classification(Task):
    """Predict a label. With two classes, the one that sorts last is the positive one.

    The measures are ``accuracy`` and ``balanced_accuracy`` and, for two classes, ``sensitivity``,
    ``specificity``, ``precision``, ``f1``, ``mcc``, ``auc`` and ``aupr``.

    Parameters
    ----------
    labels : array-like
        Each patient's class.
    follow_up : structured array, optional
        The event (or its cause) and the time. With it, patients are weighted by the inverse
        probability of censoring, in fitting and in scoring, and the label of one who was
        censored before the horizon is never used.
    horizon : float, default=5.0
        The time at which the labels were read.
    """

    predicts = "class"

    def __init__(
        self, labels: ArrayLike, follow_up: np.ndarray | None = None, horizon: float = 5.0
    ) -> None:
        self.target = check_labels(labels)
        self.follow_up = None if follow_up is None else as_causes(follow_up)
        if follow_up is not None and len(follow_up) != len(self.target):
            raise BclitError(f"There are {len(self.target)} labels but {len(follow_up)} times.")
        self.horizon = check_times("The horizon", horizon).item()
        self.classes = np.unique(self.target)

    @classmethod
    def at_horizon(cls, y: np.ndarray, horizon: float, cause: int = 1) -> Classification:
        """Predict 1 for an event by the horizon and 0 for none.

        Parameters
        ----------
        y : structured array
            The event (or its cause) and the time.
        horizon : float
            The time, in the unit of ``y``.
        cause : int, default=1
            The event of interest. A patient with a competing event gets 0.

        Returns
        -------
        Classification
            The task, with censoring weights.
        """
        return cls(status_at(y, horizon, cause)[0].astype(int), as_causes(y, cause), horizon)

    @property
    def strata(self) -> np.ndarray:
        known = self.weights(np.arange(len(self.target))) > 0
        return np.where(known, np.searchsorted(self.classes, self.target), -1)

    def weights(self, rows: np.ndarray) -> np.ndarray:
        if self.follow_up is None:
            return super().weights(rows)
        return status_at(self.follow_up[rows], self.horizon)[1]

    def weighted_follow_up(self) -> tuple[np.ndarray, float] | None:
        return None if self.follow_up is None else (self.follow_up, self.horizon)

    def ranking(self, model: Any, X: Any) -> np.ndarray:
        if hasattr(model, "predict_proba"):
            chances = np.asarray(model.predict_proba(X))
            return chances[:, 1] if chances.shape[1] == 2 else chances
        if hasattr(model, "decision_function"):
            return np.asarray(model.decision_function(X))
        return np.searchsorted(self.classes, model.predict(X)).astype(float)

    def check_training(self, y: np.ndarray) -> None:
        if len(np.unique(y)) < 2:
            raise UnsuitableCohortError(
                "The training patients all have the same outcome, so there is nothing to "
                "classify. Use a cohort with more events, or another horizon."
            )

    def predict(self, model: Any, train: Sample, test: Sample) -> pd.DataFrame:
        columns = {"truth": test.y, "predicted": np.ravel(model.predict(test.X))}
        if not np.isin(columns["predicted"], self.classes).all():
            raise BclitError(
                f"{type(final_step(model)).__name__}.predict must give one of the task's classes."
            )
        if len(self.classes) == 2:
            columns["score"] = self.ranking(model, test.X)
        return pd.DataFrame(columns)

    def confusion(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """The weighted confusion matrix, with the truth in rows."""
        truth, called = (
            np.searchsorted(self.classes, predictions[column].to_numpy(self.classes.dtype))
            for column in ("truth", "predicted")
        )
        counts = metrics.confusion(truth, called, predictions.weight.to_numpy(), len(self.classes))
        return pd.DataFrame(counts, index=self.classes, columns=self.classes)

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        scores = metrics.confusion_scores(self.confusion(predictions).to_numpy())
        if len(self.classes) == 2:
            positive = (predictions.truth == self.classes[1]).to_numpy()
            score, weight = predictions.score.to_numpy(), predictions.weight.to_numpy()
            scores |= metrics.ranking_scores(positive, score, weight)
        return scores

    def control_models(self) -> tuple[BaseEstimator, BaseEstimator]:
        return DummyClassifier(), ShrunkenLogistic()


class Regression(Task):
    """Predict a number, measured by ``rmse`` and ``r2``.

    Parameters
    ----------
    values : array-like
        Each patient's number.
    predictors : int, optional
        The number of predictors, which adds ``adjusted_r2``. Held-out patients need no such
        allowance, so give it only to follow a paper that made one.
    """

    predicts = "number"

    def __init__(self, values: ArrayLike, predictors: int | None = None) -> None:
        self.target, self.predictors = check_numbers(values), predictors

    def predict(self, model: Any, train: Sample, test: Sample) -> pd.DataFrame:
        return pd.DataFrame({"truth": test.y, "predicted": np.ravel(model.predict(test.X))})

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        truth, n = predictions.truth.to_numpy(), len(predictions)
        error = np.mean((truth - predictions.predicted.to_numpy()) ** 2)
        unexplained = error / truth.var() if truth.var() else np.nan
        scores = {"rmse": np.sqrt(error), "r2": 1 - unexplained}
        if self.predictors is not None:
            spare = n - self.predictors - 1
            scores["adjusted_r2"] = 1 - unexplained * (n - 1) / spare if spare > 0 else np.nan
        return scores

    def control_models(self) -> tuple[BaseEstimator, BaseEstimator]:
        return DummyRegressor(), BayesianRidge()
