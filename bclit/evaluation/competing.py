"""The task of predicting one cause when others compete with it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from bclit.core.weights import status_at
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.evaluation.metrics import ranking_scores
from bclit.evaluation.tasks import Sample, Task
from bclit.survival.causes import AalenJohansen, CauseSpecificCox, one_event


class FirstCause(Task):
    """Predict the chance of cause 1 by ``horizon``. A patient with another cause never has it.

    ``y`` has the fields ``cause`` (0 if censored) and ``time``. The scores are ``brier``, ``auc``
    and ``excess``, the mean predicted risk minus the observed one.
    """

    def __init__(self, y: np.ndarray, horizon: float) -> None:
        if getattr(getattr(y, "dtype", None), "names", None) != ("cause", "time"):
            raise BclitError("y must have the fields cause and time, as `by_cause` makes them.")
        self.target, self.horizon = y, horizon
        ended, self.scoring_weight = status_at(one_event(y, y["cause"] > 0), horizon)
        self.happened = ended & (y["cause"] == 1)

    @property
    def strata(self) -> np.ndarray:
        return self.target["cause"]

    def check_training(self, y: np.ndarray) -> None:
        if not (y["cause"] == 1).any():
            raise UnsuitableCohortError("No training patient had cause 1, so no model can learn.")

    def predict(self, model: Any, train: Sample, test: Sample) -> pd.DataFrame:
        if not hasattr(model, "predict_cumulative_incidence"):
            raise BclitError(
                f"{type(model).__name__} has no predict_cumulative_incidence, so it cannot "
                "predict one of several causes. Use CompetingRiskForest or CauseSpecificCox."
            )
        incidence = model.predict_cumulative_incidence(test.X, times=[self.horizon])
        return pd.DataFrame({"risk": incidence[:, 0, 0]})

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        rows, risk = predictions.row.to_numpy(), predictions.risk.to_numpy()
        happened, weight = self.happened[rows], self.scoring_weight[rows]
        return {
            "brier": np.mean(weight * (happened - risk) ** 2),
            "auc": ranking_scores(happened, risk, weight)["auc"],
            "excess": risk.mean() - np.mean(weight * happened),
        }

    def control_models(self) -> tuple[BaseEstimator, BaseEstimator]:
        return AalenJohansen(), CauseSpecificCox()
