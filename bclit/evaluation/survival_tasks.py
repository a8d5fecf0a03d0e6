"""The task of predicting the time to an event, whether or not other events compete with it."""

import importlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from bclit.core.checks import as_causes, check_times
from bclit.core.fitting import Steps
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.evaluation.curves import kind_of, predictor_of, risk_of
from bclit.evaluation.follow_up import MEASURES, FollowUp
from bclit.evaluation.guard import FEWEST_FREE
from bclit.evaluation.risk_model import RiskModel
from bclit.evaluation.shrinkage import ShrunkenCox
from bclit.evaluation.tasks import Sample, Task
from bclit.survival.causes import incidence_at, one_event
from bclit.survival.censoring import censoring_weights, status_at
from bclit.survival.influence import Score
from bclit.survival.kaplan_meier import KaplanMeier


def time_grid(y: np.ndarray, horizon: float, points: int = 20) -> np.ndarray:
    """Give evenly spaced times at which a cohort's follow-up can judge a model.

    Parameters
    ----------
    y : structured array
        The event (or its cause) and the time.
    horizon : float
        The last time, which is brought forward until a twentieth of the patients, and ten where
        there are forty, are followed beyond it.
    points : int, default=20
        The number of times.

    Returns
    -------
    ndarray
        The times, not including zero.
    """
    time = as_causes(y)["time"]
    beyond = np.clip((FEWEST_FREE + 0.5) / len(time), 0.05, 0.25)
    end = check_times("The horizon", min(horizon, np.quantile(time, 1 - beyond))).item()
    return np.linspace(0, end if end < time.max() else 0.99 * end, points + 1)[1:]


class Survival(Task):
    """Predict the risk of an event, and measure it with follow-up cut at the last of ``times``.

    Any estimator can be judged: a :class:`RiskModel` turns it into risks. The measures are those
    of :func:`validate`: ``harrell_c``, ``uno_c``, ``auc``, ``brier`` and ``scaled_brier`` at the
    last time. ``ibs`` is the mean Brier score from time 0, as a trapezoid over ``times``, so it
    needs several. Predictions hold the ``risk`` by the last time, and one minus the risk by each
    time in ``survival@T``.

    Parameters
    ----------
    y : structured array
        The event and the time. With competing events, the first field is 0 for a censored patient
        and otherwise the cause, and risks are cumulative incidences.
    times : array-like
        One or more times, as from :func:`time_grid`.
    by_time : bool, default=False
        Whether to add each measure at each time, under names like ``brier@5``.
    curves : bool, default=True
        If False, ``risk`` is a survival model's own score and the only measures are the two
        C-indices. That spares a model that only ranks three more fits.
    cause : int, default=1
        The event of interest.
    """

    ADAPTER = "risks from "

    def __init__(
        self,
        y: np.ndarray,
        times: ArrayLike,
        by_time: bool = False,
        curves: bool = True,
        cause: int = 1,
    ) -> None:
        self.causes, self.times = as_causes(y, cause), check_times("times", times)
        self.target = one_event(self.causes, self.causes["cause"] == 1)
        self.by_time, self.curves = by_time, curves
        self.curve_columns = [f"survival@{time:g}" for time in self.times]
        if len(set(self.curve_columns)) < len(self.times):
            raise BclitError("Some of the times agree to six digits. Give fewer.")
        if curves:
            status_at(self.causes, self.times[-1])  # refuses a time that nobody reached

    @property
    def strata(self) -> np.ndarray:
        return self.causes["cause"]

    def check_training(self, y: np.ndarray) -> None:
        if not y["event"].any():
            raise UnsuitableCohortError("No training patient had an event, so no model can learn.")

    def adapted(self, steps: Steps, scored: bool = True) -> Steps:
        name, last = steps[-1]
        risks_needed = self.curves and (scored or (self.strata == 2).any())
        if hasattr(last, "predict_risk") or not (risks_needed or kind_of(last) not in ("", "risk")):
            return steps
        model = Pipeline(steps) if len(steps) > 1 else last
        if any(hasattr(step, "fit_resample") for _, step in steps):
            model = importlib.import_module("imblearn.pipeline").Pipeline(steps)
        return [(self.ADAPTER + name, RiskModel(model, self.times[-1], prepare=False))]

    def target_for(self, estimator: Any, train: Sample) -> np.ndarray:
        incidence = hasattr(predictor_of(estimator), "predict_cumulative_incidence")
        return (
            self.causes[train.row] if incidence or hasattr(estimator, "predict_risk") else train.y
        )

    def scoring_columns(self, rows: np.ndarray, among: np.ndarray) -> dict[str, np.ndarray]:
        cohort, place = self.causes[among], np.searchsorted(among, rows)
        columns = {f"weight@{t:g}": censoring_weights(cohort, t)[place] for t in self.times}
        overall = zip(self.times, incidence_at(cohort, self.times)[0], strict=True)
        return columns | {f"overall@{t:g}": np.full(len(rows), risk) for t, risk in overall}

    def weighted_follow_up(self) -> tuple[np.ndarray, float] | None:
        return (self.causes, self.times[-1]) if self.curves else None

    def predict(self, model: Any, train: Sample, test: Sample) -> pd.DataFrame:
        columns = {"event": test.y["event"], "time": test.y["time"]}
        if not self.curves:
            return pd.DataFrame(columns | {"risk": risk_of(model, test.X)})
        risks = model.predict_risk(test.X, self.times)
        curves = dict(zip(self.curve_columns, 1 - risks.T, strict=True))
        return pd.DataFrame(columns | {"risk": risks[:, -1]} | curves)

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        return {name: score.value for name, score in self._measures(predictions).items()}

    def measured(self, predictions: pd.DataFrame, metric: str) -> Score:
        return self._measures(predictions).get(metric) or super().measured(predictions, metric)

    def control_models(self) -> tuple[BaseEstimator, BaseEstimator]:
        return KaplanMeier(), ShrunkenCox()

    def _measures(self, predictions: pd.DataFrame) -> dict[str, Score]:
        rows, end = predictions.row.to_numpy(), self.times[-1]
        if f"weight@{end:g}" not in predictions:
            everyone = np.arange(len(self.target))
            predictions = predictions.assign(**self.scoring_columns(rows, everyone))
        found: dict[str, Score] = {}
        errors = []
        for time in self.times if self.curves or self.by_time else [end]:
            weight = predictions[f"weight@{time:g}"].to_numpy()
            overall, risk = predictions[f"overall@{time:g}"].mean(), predictions.risk
            follow_up = FollowUp(self.causes[rows], time, 1, weight, overall)
            if self.curves and time < end:
                risk = 1 - predictions[f"survival@{time:g}"]
            names = (MEASURES if self.curves else MEASURES[:2]) * bool(self.by_time or time == end)
            scores = follow_up.scores(risk.to_numpy(), names or ("brier",))
            found |= {f"{name}@{time:g}": scores[name] for name in names if self.by_time}
            errors.append(scores.get("brier"))
        if self.curves:
            edges = np.r_[0, self.times, end]
            shares = (edges[2:] - edges[:-2]) / (2 * end if len(errors) > 1 else np.nan)
            parts = zip(*((each.value, each.influence) for each in errors if each), strict=True)
            scores["ibs"] = Score(*(shares @ np.array(part) for part in parts))
        return scores | found


class FirstCause(Survival):
    """Predict the cumulative incidence of cause 1 by one time.

    This is :class:`Survival` with one more measure: ``excess``, the mean predicted risk minus
    the observed one.

    Parameters
    ----------
    y : structured array
        The cause (0 if censored) and the time.
    horizon : float
        The time.
    """

    def __init__(self, y: np.ndarray, horizon: float) -> None:
        super().__init__(y, [horizon])
        self.horizon = horizon

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        rows = predictions.row.to_numpy()
        happened, weight = status_at(self.causes, self.horizon)
        excess = predictions.risk.mean() - np.mean((weight * happened)[rows])
        return super().score(predictions) | {"excess": excess}
