"""What is predicted: a task supplies the targets and weights, and scores the predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import BayesianRidge

from bclit.core.checks import as_outcomes, check_labels, check_numbers, check_times
from bclit.core.fitting import final_step
from bclit.core.weights import status_at
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.evaluation import metrics
from bclit.evaluation.curves import WithCurves, kind_of, risk_of
from bclit.evaluation.shrinkage import ShrunkenCox, ShrunkenLogistic
from bclit.survival.kaplan_meier import KaplanMeier

_ADVICE = {
    "class": "Judge a classifier with Classification.at_horizon(y, horizon).",
    "number": "Judge it with Regression(values).",
    "risk": "Judge it with Survival(y, times).",
    "time": "Wrap it in an estimator whose predict gives minus that time.",
}


class Sample(NamedTuple):
    """Patients on their way through a pipeline. ``row`` is -1 for a synthetic patient."""

    X: Any
    y: np.ndarray
    weight: np.ndarray
    row: np.ndarray


# A model's last step fitted again, the patients it was fitted to, and others that it did not see.
Refit = tuple[Any, Sample, Sample]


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

    def completed(self, model: Any, train: Sample, refits: Callable[[], Iterable[Refit]]) -> Any:
        """A fitted last step as :meth:`predict` will get it."""
        return model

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

    Given ``follow_up`` and ``horizon``, patients are weighted by the inverse probability of
    censoring, in fitting and in scoring, and the label of one censored earlier is never used.
    """

    predicts = "class"

    def __init__(
        self, labels: ArrayLike, follow_up: np.ndarray | None = None, horizon: float = 5.0
    ) -> None:
        self.target = check_labels(labels)
        self.follow_up = None if follow_up is None else as_outcomes(follow_up)
        if follow_up is not None and len(follow_up) != len(self.target):
            raise BclitError(f"There are {len(self.target)} labels but {len(follow_up)} times.")
        self.horizon = check_times("The horizon", horizon).item()
        self.classes = np.unique(self.target)

    @classmethod
    def at_horizon(cls, y: np.ndarray, horizon: float) -> "Classification":
        """Predict 1 for an event by ``horizon`` years and 0 for none."""
        return cls(status_at(y, horizon)[0].astype(int), y, horizon)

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
    """Predict a number, scored by ``rmse`` and ``r2``.

    Held-out patients need no allowance for the number of predictors. Give ``predictors`` only to
    follow a paper that made one all the same: it adds ``adjusted_r2``.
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


def time_grid(y: np.ndarray, horizon: float, points: int = 20) -> np.ndarray:
    """Evenly spaced times up to ``horizon``, or up to where a twentieth are still followed."""
    y = as_outcomes(y)
    end = check_times("The horizon", min(horizon, np.quantile(y["time"], 0.95))).item()
    if end >= y["time"].max():
        end = 0.99 * y["time"].max()
    return np.linspace(0, end, points + 1)[1:]


class Survival(Task):
    """Predict time to an event, scored up to the last of ``times``.

    The scores are ``uno_c``, ``harrell_c``, ``auc`` and ``brier`` at the last time, and ``ibs``,
    the mean Brier score from time 0. That is a trapezoid over ``times``, so it needs several, as
    from :func:`time_grid`. ``by_time`` adds ``brier@T`` and ``uno_c@T`` for each time.
    Predictions hold ``risk``, and the chance of being free of the event in ``survival@T``.

    A model that only ranks is fitted three more times, to calibrate its curves. With
    ``curves=False`` it is not, and the only scores are the concordances.
    """

    predicts = "risk"

    def __init__(
        self, y: np.ndarray, times: ArrayLike, by_time: bool = False, curves: bool = True
    ) -> None:
        self.target, self.times = as_outcomes(y), check_times("times", times)
        self.by_time, self.curves = by_time, curves
        self.curve_columns = [f"survival@{time:g}" for time in self.times]
        self._weight_columns = [f"weight@{time:g}" for time in self.times]
        if len(set(self.curve_columns)) < len(self.times):
            raise BclitError("Some of the times agree to six digits. Give fewer.")

    @property
    def strata(self) -> np.ndarray:
        return self.target["event"]

    def check_training(self, y: np.ndarray) -> None:
        if not y["event"].any():
            raise UnsuitableCohortError("No training patient had an event, so no model can learn.")

    def scoring_columns(self, rows: np.ndarray, among: np.ndarray) -> dict[str, np.ndarray]:
        cohort, y = self.target[among], self.target[rows]
        columns = {"event_weight": metrics.event_weights(cohort, y["time"])}
        if self.curves:
            status_weight = status_at(cohort, self.times[-1])[1]
            columns["status_weight"] = status_weight[np.searchsorted(among, rows)]
            weights = metrics.brier_weights(cohort, y, self.times)
            columns |= dict(zip(self._weight_columns, weights.T, strict=True))
        return columns

    def weighted_follow_up(self) -> tuple[np.ndarray, float] | None:
        return (self.target, self.times[-1]) if self.curves else None

    def completed(self, model: Any, train: Sample, refits: Callable[[], Iterable[Refit]]) -> Any:
        self.check_model(model)  # A search may have chosen one that predicts time.
        return WithCurves(model, train, refits)

    def predict(self, model: Any, train: Sample, test: Sample) -> pd.DataFrame:
        risk = risk_of(model, test.X)
        columns = {"event": test.y["event"], "time": test.y["time"], "risk": risk}
        if self.curves:
            survival = model.predict_survival_function(test.X, times=self.times)
            columns |= dict(zip(self.curve_columns, survival.T, strict=True))
        return pd.DataFrame(columns)

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        rows, risk, end = predictions.row.to_numpy(), predictions.risk.to_numpy(), self.times[-1]
        if "event_weight" not in predictions:
            columns = self.scoring_columns(rows, np.arange(len(self.target)))
            predictions = predictions.assign(**columns)
        y, event_weight = self.target[rows], predictions.event_weight.to_numpy()
        scores = {
            "uno_c": metrics.weighted_c(y, risk, end, event_weight),
            "harrell_c": metrics.harrell_c(y, risk),
        }
        for time in self.times if self.by_time else []:
            scores[f"uno_c@{time:g}"] = metrics.weighted_c(y, risk, time, event_weight)
        if not self.curves:
            return scores
        both = predictions[self.curve_columns + self._weight_columns].to_numpy()
        survival, weights = np.hsplit(both, 2)
        brier = metrics.weighted_brier(y, survival, self.times, weights)
        had_event, status_weight = y["event"] & (y["time"] <= end), predictions.status_weight
        area = np.trapezoid(np.append(0, brier), np.append(0, self.times))
        scores |= {
            "auc": metrics.ranking_scores(had_event, risk, status_weight.to_numpy())["auc"],
            "brier": brier[-1],
            "ibs": area / end if len(brier) > 1 else np.nan,
        }
        if self.by_time:
            scores |= {f"brier@{t:g}": error for t, error in zip(self.times, brier, strict=True)}
        return scores

    def control_models(self) -> tuple[BaseEstimator, BaseEstimator]:
        return KaplanMeier(), ShrunkenCox()
