"""Scores and predictions of a set of runs, and the comparisons drawn from them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bclit.errors import BclitError, suggest
from bclit.evaluation.intervals import ANYTHING, Estimate, least, proportion, resampled_interval
from bclit.evaluation.pooling import pool
from bclit.evaluation.tasks import Task
from bclit.survival.influence import Score

CORRECTED = "corrected"

# A model's name, or its name and protocol.
Run = str | tuple[str, str]

_LOWER_IS_BETTER = {"rmse", "brier", "ibs", "seconds"}
_SHARES_OF_PATIENTS = ("accuracy", "balanced_accuracy", "sensitivity", "specificity")
_RANKINGS = ("auc", "aupr", "uno_c", "harrell_c")
_POSSIBLE = {
    **dict.fromkeys((*_SHARES_OF_PATIENTS, *_RANKINGS, "precision", "f1", "brier", "ibs"), (0, 1)),
    **dict.fromkeys(("rmse", "seconds"), (0, np.inf)),
    **dict.fromkeys(("r2", "adjusted_r2", "scaled_brier"), (-np.inf, 1)),
    "mcc": (-1, 1),
}
# With fewer shuffles than this, their spread is known too poorly to stand alone.
_ENOUGH_SHUFFLES = 5


@dataclass(frozen=True, repr=False)
class Results:
    """What :func:`evaluate` returns. Join several with ``+`` or :meth:`join`.

    A *run* is a model's name, for its corrected protocol, or a pair of its name and a protocol.
    Intervals over random splits are Nadeau and Bengio's. One test set gets its interval from its
    patients, and cohorts that are left out in turn are pooled by random effects.

    Parameters
    ----------
    scores : DataFrame
        A row for each ``model``, ``protocol``, ``split`` and ``metric``, with its ``value``.
    predictions : DataFrame
        A row for each model, protocol, split and test patient, whose position is ``row``.
    kept : dict
        For each model and protocol, what ``keep`` returned on each split.
    tasks : dict, optional
        The task of each model and protocol.
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame
    kept: dict[tuple[str, str], list[Any]]
    tasks: dict[tuple[str, str], Task] = field(default_factory=dict)

    @classmethod
    def join(cls, parts: Iterable[Results]) -> Results:
        """Gather several results into one.

        Parameters
        ----------
        parts : iterable of Results
            Runs with different names or protocols.

        Returns
        -------
        Results
            All of the runs.
        """
        parts = list(parts)
        scores = pd.concat([part.scores for part in parts], ignore_index=True)
        if scores.duplicated(["model", "protocol", "split", "metric"]).any():
            raise BclitError("Two runs have the same model name and protocol; rename one.")
        predictions = pd.concat([part.predictions for part in parts], ignore_index=True)
        kept = {run: values for part in parts for run, values in part.kept.items()}
        return cls(scores, predictions, kept, {k: v for p in parts for k, v in p.tasks.items()})

    def __repr__(self) -> str:
        models = ", ".join(self.scores.model.unique())
        return " ".join([f"<Results of {models}>", *self.withheld, *self.notes])

    def __add__(self, other: Results) -> Results:
        return Results.join([self, other])

    def summary(self, *metrics: str) -> pd.DataFrame:
        """Give the mean of each measure for each run, with its 95% interval.

        Parameters
        ----------
        *metrics : str
            The measures; by default all.

        Returns
        -------
        DataFrame
            ``model, protocol, metric, value, low, high, splits``.
        """
        scores = self.scores[self.scores.metric.isin(metrics)] if metrics else self.scores
        rows = []
        for (model, protocol, metric), part in scores.groupby(
            ["model", "protocol", "metric"], sort=False
        ):
            run = {"model": model, "protocol": protocol, "metric": metric}
            rows.append(run | vars(self._interval(part, metric)) | {"splits": part.value.count()})
        table = pd.DataFrame(rows)
        table.attrs = {"withheld": self.withheld, "notes": self.notes}
        return table

    def estimate(self, run: Run, metric: str) -> Estimate:
        """Give one run's mean of one measure, with its 95% interval.

        Parameters
        ----------
        run : str or tuple
            The model's name, or its name and protocol.
        metric : str
            The measure, such as ``"auc"``.

        Returns
        -------
        Estimate
            The mean over splits.
        """
        return self._interval(self._scores(run, metric), metric)

    def by_split(self, run: Run, metric: str) -> pd.Series:
        """Give one run's measure on each split.

        Parameters
        ----------
        run : str or tuple
            The model's name, or its name and protocol.
        metric : str
            The measure, such as ``"auc"``.

        Returns
        -------
        Series
            The values, by the number of the split.
        """
        return self._scores(run, metric).value

    def runs(self, run: Run, metric: str) -> pd.Series:
        """One score for each repeat, as a paper would report it: a hold-out, or a mean of folds."""
        return self._scores(run, metric).groupby("repeat").value.mean()

    def interval(
        self, run: Run, values: pd.Series, within: tuple[float, float] = ANYTHING
    ) -> Estimate:
        """The interval of your own score on each split of a run, indexed as :meth:`by_split` is."""
        splits = _rows_of(self.scores, run).drop_duplicates("split").set_index("split")
        return _mean(splits.assign(value=values)).clipped(*within)

    @property
    def withheld(self) -> list[str]:
        """Why scores that rest on censoring weights are missing: a sentence for each model."""
        return list(self.scores.get("withheld", pd.Series()).dropna().unique())

    @property
    def notes(self) -> list[str]:
        """How many patients and events each model saw, if it takes no weights."""
        return list(self.scores.get("note", pd.Series()).dropna().unique())

    def difference(self, first: Run, second: Run, metric: str, comparisons: int = 1) -> Estimate:
        """Give the first run's measure minus the second's, paired by split.

        Parameters
        ----------
        first, second : str or tuple
            Two runs on the same patients, folds and target.
        metric : str
            The measure, such as ``"auc"``.
        comparisons : int, default=1
            The number of intervals that must hold at once.

        Returns
        -------
        Estimate
            The mean difference.
        """
        a, b = self._scores(first, metric), self._scores(second, metric)
        if a.design.iloc[0] != b.design.iloc[0]:
            raise BclitError(f"{first} and {second} differ in patients, folds, labels or horizon.")
        gap = _mean(a.assign(value=a.value - b.value), comparisons)
        if (ours := self._measured(a)) and (theirs := self._measured(b)):
            gap = _pooled([ours[n] - theirs[n] for n in ours if n in theirs], comparisons) or gap
        if _shuffled(a) != _shuffled(b):
            # A shuffled score owes nothing to its split, so the two errors are independent.
            one, other = _mean(a, comparisons), _mean(b, comparisons)
            reach = np.hypot(one.high - one.value, other.high - other.value)
            gap = Estimate(gap.value, gap.value - reach, gap.value + reach)
        span = np.ptp(_possible(metric))
        return gap.clipped(-span, span)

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

    def risks(self, run: Run, time: float | None = None) -> pd.DataFrame:
        """Give a survival model's held-out risks.

        Parameters
        ----------
        run : str or tuple
            The model's name, or its name and protocol.
        time : float, optional
            One of the task's times; by default the last.

        Returns
        -------
        DataFrame
            A row for each patient who was tested, by position, and a column for each repeat.
        """
        rows = self.pooled(run)
        risk = rows.risk if time is None else 1 - rows[f"survival@{time:g}"]
        return risk.groupby([rows.row, rows["repeat"]]).mean().unstack()

    def _measured(self, scores: pd.DataFrame) -> dict[int, Score]:
        """Each test set's score with its error, where splits are too few or are whole cohorts."""
        run, metric = (scores.model.iloc[0], scores.protocol.iloc[0]), scores.metric.iloc[0]
        cohorts = "cohort" in scores and scores.cohort.notna().all()
        if run not in self.tasks or metric == "seconds" or not (cohorts or len(scores) == 1):
            return {}
        splits = np.asarray(scores.get("split", scores.index))[scores.value.notna()]
        rows = self.pooled(run)
        return {n: self.tasks[run].measured(rows[rows["split"] == n], metric) for n in splits}

    def _scores(self, run: Run, metric: str) -> pd.DataFrame:
        scores = _rows_of(self.scores, run)
        if metric not in set(scores.metric):
            raise BclitError(f"There is no metric {metric!r}. {suggest(metric, scores.metric)}")
        return scores[scores.metric == metric].set_index("split")

    def _interval(self, scores: pd.DataFrame, metric: str) -> Estimate:
        measured = list(self._measured(scores).values())
        estimate = _pooled(measured, logit=metric.partition("@")[0] in _RANKINGS) or _mean(scores)
        perfect = metric in _RANKINGS and estimate.value in (0, 1)
        if (metric in _SHARES_OF_PATIENTS or perfect) and not _shuffled(scores):
            # Splits that all miss the same few patients agree, yet other patients may differ.
            run = (self.predictions.model == scores.model.iloc[0]) & (
                self.predictions.protocol == scores.protocol.iloc[0]
            )
            if floor := _binomial(self.predictions[run], metric, estimate.value):
                estimate = estimate.covering(floor)
        return estimate.clipped(*_possible(metric))


def _rows_of(table: pd.DataFrame, run: Run) -> pd.DataFrame:
    model, protocol = run if isinstance(run, tuple) else (run, CORRECTED)
    rows = table[(table.model == model) & (table.protocol == protocol)]
    if rows.empty:
        raise BclitError(f"No model {model!r} was run under the protocol {protocol!r}.")
    return rows


def _possible(metric: str) -> tuple[float, float]:
    return _POSSIBLE.get(metric.partition("@")[0], ANYTHING)


def _shuffled(scores: pd.DataFrame) -> bool:
    return scores.protocol.iloc[0].endswith("shuffled")


def _mean(scores: pd.DataFrame, comparisons: int = 1) -> Estimate:
    """Splits of real outcomes overlap; repeats of shuffled ones are independent."""
    ratio = scores.ratio.iloc[0]
    if not _shuffled(scores):
        return resampled_interval(scores.value, ratio, comparisons)
    repeats = scores.groupby("repeat").value.mean()
    if len(repeats) >= min(_ENOUGH_SHUFFLES, len(scores)):
        return resampled_interval(repeats, 0, comparisons)
    return resampled_interval(scores.value, ratio / len(repeats), comparisons)


def _pooled(scores: list[Score], comparisons: int = 1, logit: bool = False) -> Estimate | None:
    if len(scores) == 1:
        return Estimate.of(scores[0], comparisons)
    if not (usable := [(score.value, score.error) for score in scores if score.error > 1e-9]):
        return None
    values, errors = np.transpose(usable)
    mean = pool(values, errors, logit, comparisons)
    return Estimate(mean.value, mean.low, mean.high)


def _binomial(predictions: pd.DataFrame, metric: str, value: float) -> Estimate | None:
    """The interval that the score would have if each real patient had been tested once."""
    real = predictions[predictions.row >= 0].dropna(axis=1, how="all")
    if np.isnan(value) or (label := "truth" if "truth" in real else "event") not in real:
        return None
    sizes = real.groupby(label).row.nunique()
    if metric in _RANKINGS:
        pairs = sizes.min() if label == "truth" else sizes.get(True, 0)
        return proportion(value * pairs, pairs)
    if "predicted" not in real:
        return None
    if metric == "balanced_accuracy":
        right = (real.weight * (real.truth == real.predicted)).groupby(real.truth).sum()
        return proportion(right / real.groupby("truth").weight.sum() * sizes, sizes)
    total = {"accuracy": sizes.sum(), "sensitivity": sizes.iloc[-1], "specificity": sizes.iloc[0]}
    return proportion(value * total[metric], total[metric])
