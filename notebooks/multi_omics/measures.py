"""How the models are scored: by the C-index, and as published by Table 5's nine measures."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from bclit import baselines
from bclit import evaluation as ev
from bclit.evaluation import metrics
from bclit.evaluation.tasks import Sample

from .published import MEASURES

# How near to the paper's value a measure must come to match it.
NEAR = 0.05

# How each protocol labels a patient who was censored before the horizon, where a step needs labels.
CENSORED = {p: "short" if p.startswith(ev.AS_PUBLISHED) else "weight" for p in ev.PROTOCOLS}


class Design(NamedTuple):
    """The choices in splitting and scoring."""

    horizon: float
    test_size: float
    repeats: int
    seed: int
    threshold: str = "youden"


class Ranking(ev.Survival):
    """Uno's C-index up to the horizon, and Harrell's over all follow-up, as the paper has it."""

    def __init__(self, y: np.ndarray, design: Design) -> None:
        super().__init__(y, ev.time_grid(y, design.horizon, points=1), curves=False)
        self.horizon, self.threshold = design.horizon, design.threshold

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        y = self.target[predictions.row.to_numpy()]
        whole = ev.concordance(y, predictions.risk.to_numpy()).value
        return super().score(predictions) | {"harrell_c": whole}


class LabelRanking(Ranking):
    """Those, and the two areas for the paper's label. "Positive" means followed to the horizon."""

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        long, equal = predictions.time.to_numpy() >= self.horizon, np.ones(len(predictions))
        areas = metrics.ranking_scores(long, -predictions.risk.to_numpy(), equal)
        return super().score(predictions) | areas


class RiskGroups(Ranking):
    """The C-indices, and the log hazard ratio of low risk against high."""

    def calls(self, risk: np.ndarray, fitted: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        """The groups that test patients fall into, by cuts in the training patients' risks."""
        return {"low_risk": risk <= np.median(fitted)}

    def predict(self, model: Any, train: Sample, test: Sample) -> pd.DataFrame:
        risk = model.predict(test.X)
        columns = {"event": test.y["event"], "time": test.y["time"], "risk": risk}
        if hasattr(model, "predict_time"):
            columns["predicted_time"] = model.predict_time(test.X)
        return pd.DataFrame(columns | self.calls(risk, model.predict(train.X), train.y))

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        y, low = self.target[predictions.row.to_numpy()], predictions.low_risk.to_numpy(float)
        log_ratio = np.nan
        if np.ptp(low) and y["event"].any():
            # A slight penalty keeps the ratio finite when one group has no events.
            log_ratio = baselines.Cox(alpha=0.1, standardise=False).fit(low[:, None], y).coef_[0]
        return super().score(predictions) | {"log_hazard_ratio": log_ratio}


class NineMeasures(LabelRanking, RiskGroups):
    """All the measures of Table 5."""

    def cut(self, risk: np.ndarray, long: np.ndarray) -> float:
        """The risk up to which a patient is called a long survivor."""
        if not np.ptp(risk) or long.mean() in (0, 1):
            return np.inf if long.mean() > 0.5 else -np.inf
        if self.threshold == "share":
            return np.quantile(risk, long.mean())
        false, true, scores = roc_curve(long, -risk)
        return -scores[np.argmax(true - false)]

    def calls(self, risk: np.ndarray, fitted: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        called_long = risk <= self.cut(fitted, y["time"] >= self.horizon)
        return super().calls(risk, fitted, y) | {"called_long": called_long}

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        long, equal = predictions.time.to_numpy() >= self.horizon, np.ones(len(predictions))
        counts = metrics.confusion(long, predictions.called_long.to_numpy(int), equal, 2)
        return super().score(predictions) | metrics.confusion_scores(counts)


def single_runs(
    results: ev.Results, model: str, reported: str = "mean", protocol: str = ev.AS_PUBLISHED
) -> pd.DataFrame:
    """The rows of nine measures that a paper might print: any split's, or the ``"best"`` by AUC."""
    scores = results.scores[(results.scores.model == model) & (results.scores.protocol == protocol)]
    wide = scores.pivot(index="split", columns="metric", values="value")
    rows = wide.assign(hazard_ratio=np.exp(wide.log_hazard_ratio))[MEASURES]
    return rows.nlargest(1, "auc") if reported == "best" else rows


def missed(ours: pd.Series, in_paper: pd.Series) -> list[str]:
    """The measures on which a row of ours is not near the paper's."""
    return [name for name in MEASURES if abs(ours[name] - in_paper[name]) > NEAR]


def hazard_ratio(results: ev.Results, run: Any) -> ev.Estimate:
    """The geometric mean over splits of the hazard ratio, low risk against high."""
    logs = results.estimate(run, "log_hazard_ratio")
    with np.errstate(over="ignore"):
        return ev.Estimate(*np.exp([logs.value, logs.low, logs.high]))


def mean_roc(predictions: pd.DataFrame, horizon: float, points: int) -> pd.DataFrame:
    """Sensitivity for the paper's label at each false-positive rate, averaged over the splits."""
    grid, curves = np.linspace(0, 1, points), []
    for _, part in predictions.groupby("split"):
        if (long := part.time >= horizon).nunique() == 2:
            false, true, _ = roc_curve(long, -part.risk)
            curves.append(np.interp(grid, false, true))
    value = np.mean(curves, axis=0) if curves else np.nan
    short = (predictions.time < horizon).sum() / predictions.split.nunique()
    return pd.DataFrame({"false_rate": grid, "value": value, "so_far": grid * short})


def risk_groups(predictions: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """Kaplan-Meier curves, each patient in the group that most of her test splits gave her."""
    low = predictions.astype({"low_risk": float}).groupby("row").low_risk.mean() >= 0.5
    return ev.kaplan_meier_table(y[low.index], np.where(low, "low risk", "high risk"))
