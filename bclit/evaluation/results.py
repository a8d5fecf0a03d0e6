"""Scores and predictions of a set of runs, and the comparisons drawn from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bclit.errors import BclitError, suggest
from bclit.evaluation.intervals import Estimate, least, resampled_interval

CORRECTED = "corrected"

# A model's name, or its name and protocol.
Run = str | tuple[str, str]

_LOWER_IS_BETTER = {"rmse", "brier", "ibs", "seconds"}
_PROPORTIONS = {
    *("accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "f1"),
    *("auc", "aupr", "uno_c", "harrell_c", "brier", "ibs"),
}


@dataclass(frozen=True, repr=False)
class Results:
    """What :func:`evaluate` returns. Join several with ``+`` or ``Results.join``.

    Attributes
    ----------
    scores
        A row for each ``model``, ``protocol``, ``split`` and ``metric``, with its ``value``.
    predictions
        A row for each model, protocol, split and test patient, whose position is ``row``.
    kept
        For each model and protocol, what ``keep`` returned on each split.
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame
    kept: dict[tuple[str, str], list[Any]]

    @classmethod
    def join(cls, parts: Iterable["Results"]) -> "Results":
        parts = list(parts)
        scores = pd.concat([part.scores for part in parts], ignore_index=True)
        if scores.duplicated(["model", "protocol", "split", "metric"]).any():
            raise BclitError("Two runs have the same model name and protocol; rename one.")
        predictions = pd.concat([part.predictions for part in parts], ignore_index=True)
        return cls(scores, predictions, {k: v for part in parts for k, v in part.kept.items()})

    def __add__(self, other: "Results") -> "Results":
        return Results.join([self, other])

    def summary(self, *metrics: str) -> pd.DataFrame:
        """``model, protocol, metric, value, low, high, splits`` for the metrics named, or all."""
        scores = self.scores[self.scores.metric.isin(metrics)] if metrics else self.scores
        rows = []
        for (model, protocol, metric), part in scores.groupby(
            ["model", "protocol", "metric"], sort=False
        ):
            run = {"model": model, "protocol": protocol, "metric": metric}
            rows.append(run | vars(_interval(part, metric)) | {"splits": part.value.count()})
        return pd.DataFrame(rows)

    def estimate(self, run: Run, metric: str) -> Estimate:
        """One run's mean score, with its interval."""
        return _interval(self._scores(run, metric), metric)

    def by_split(self, run: Run, metric: str) -> pd.Series:
        """One run's score on each split."""
        return self._scores(run, metric).value

    def difference(self, first: Run, second: Run, metric: str, comparisons: int = 1) -> Estimate:
        """The first run's score minus the second's, paired by split."""
        a, b = self._scores(first, metric), self._scores(second, metric)
        if a.design.iloc[0] != b.design.iloc[0]:
            raise BclitError(f"{first} and {second} differ in patients, folds or target.")
        return resampled_interval(a.value - b.value, a.ratio.iloc[0], comparisons)

    def lead(self, run: Run, rivals: Iterable[Run], metric: str) -> Estimate:
        """How far a run is ahead of its best rival, for a "best of" claim.

        Positive means better, whichever way the metric points. The interval is simultaneous:
        it lies above 0 only if the run beats every rival, and below only if one beats it.
        """
        rivals = list(rivals)
        gaps = [self.difference(run, rival, metric, len(rivals)) for rival in rivals]
        if metric.partition("@")[0] in _LOWER_IS_BETTER:
            gaps = [-gap for gap in gaps]
        return least(gaps)

    def pooled(self, run: Run) -> pd.DataFrame:
        """One run's test predictions from every split, ready for ``task.score``."""
        return _rows_of(self.predictions, run).dropna(axis=1, how="all")

    def _scores(self, run: Run, metric: str) -> pd.DataFrame:
        scores = _rows_of(self.scores, run)
        if metric not in set(scores.metric):
            raise BclitError(f"There is no metric {metric!r}. {suggest(metric, scores.metric)}")
        return scores[scores.metric == metric].set_index("split")


def _rows_of(table: pd.DataFrame, run: Run) -> pd.DataFrame:
    model, protocol = run if isinstance(run, tuple) else (run, CORRECTED)
    rows = table[(table.model == model) & (table.protocol == protocol)]
    if rows.empty:
        raise BclitError(f"No model {model!r} was run under the protocol {protocol!r}.")
    return rows


def _interval(scores: pd.DataFrame, metric: str) -> Estimate:
    estimate = resampled_interval(scores.value, scores.ratio.iloc[0])
    return estimate.clipped(0, 1) if metric.partition("@")[0] in _PROPORTIONS else estimate
