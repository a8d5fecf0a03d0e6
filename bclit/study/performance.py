"""A study's models on patients whom they were not fitted to: held out, or in another cohort."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit.cohorts import Cohort
from bclit.core.cache import cached
from bclit.evaluation.follow_up import MEASURES, FollowUp
from bclit.study.design import MODEL, Entry, Study
from bclit.study.models import written_cox
from bclit.study.written import ENDS, WrittenCox
from bclit.survival.influence import Z

CALIBRATION = ["observed_to_expected", "slope", "ici"]
KEYS = ["cohort", "horizon", "model", "measure"]
POOLED, COHORTS_TO_POOL = "pooled", 3

_fitted = cached(Entry.fit)
_evaluated = cached(ev.evaluate)
_written = cached(WrittenCox)


def fit(study: Study, name: str = MODEL) -> Entry:
    """Fit one of a study's models to the whole development cohort.

    A Cox model that can be written down takes its coefficients from multiple imputation.

    Parameters
    ----------
    study : Study
        From :func:`plan`.
    name : str, default=MODEL
        A key of ``study.entries``.

    Returns
    -------
    Entry
        The fitted model, with ``risk(X)`` at the longest horizon and ``predict_risk(X, times)``.
    """
    entry = study.entries[name]
    X, cohort = study.X[entry.columns], study.development
    if written_cox(entry.model):
        return entry._replace(model=_written(entry.model, X, cohort, study.horizons, study.seed))
    return _fitted(entry, X, cohort.y_competing)


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The ``results`` of :func:`bclit.evaluation.evaluate` for a study's models."""

    study: Study
    splits: list[ev.Split]
    results: ev.Results

    def summary(self, name: str = MODEL, horizon: float | None = None) -> pd.DataFrame:
        """``value, low, high`` of each measure.

        Ranking and error are means over folds, with Nadeau and Bengio's interval. A fold is too
        small to show calibration, so that is judged on all of a repeat's held-out risks at once.
        """
        horizon = horizon or self.study.horizon
        table = self._table(lambda metric: self.results.estimate(name, metric), horizon)
        if name != ev.TRIVIAL:
            y = self.study.development.y_competing
            risks = np.array(self.results.risks(name, horizon))
            repeats = [ev.validate(y, risk, horizon) for risk in risks.T]
            mean = sum(each.loc[CALIBRATION] for each in repeats) / len(repeats)
            table = pd.concat([table, mean])
            table.attrs["withheld"] = repeats[0].attrs["withheld"]
        return table

    def gain(self, other: str, horizon: float | None = None) -> pd.DataFrame:
        """The model's measures less those of ``other``, paired by fold."""
        horizon = horizon or self.study.horizon
        return self._table(lambda metric: self.results.difference(MODEL, other, metric), horizon)

    def _table(self, estimate: Callable[[str], ev.Estimate], horizon: float) -> pd.DataFrame:
        rows = {name: vars(estimate(f"{name}@{horizon:g}")) for name in MEASURES}
        return pd.DataFrame(rows).T[ENDS].rename_axis("measure")


def cross_validate(
    study: Study, folds: int = 5, repeats: int = 10, seed: int = 0
) -> CrossValidation:
    """Repeat every step of every model in each training part of the development cohort.

    Parameters
    ----------
    study : Study
        From :func:`plan`. A frozen model is left out, since it cannot be refitted.
    folds, repeats : int, default=5 and 10
        The folds, which share out the events evenly, and the rounds of them.
    seed : int, default=0
        Seeds the folds.

    Returns
    -------
    CrossValidation
        Its ``summary(name)`` is a model's measures, and ``gain(other)`` the paired differences.
    """
    y = study.development.y_competing
    follow_up = FollowUp(y, study.horizon)
    folds = max(2, min(folds, follow_up.event.sum(), follow_up.free.sum()))
    splits = ev.kfold(follow_up.event + 2 * follow_up.free, int(folds), repeats, seed)
    task = ev.Survival(y, sorted(study.horizons), by_time=True)
    results = ev.Results.join(
        _evaluated({name: entry.model}, study.X[entry.columns], task, splits)
        for name, entry in study.entries.items()
        if name != MODEL or study.develops
    )
    return CrossValidation(study, splits, results)


class Case(NamedTuple):
    """Each model's predictions for one cohort and horizon; NaN for a patient who has none."""

    cohort: Cohort
    horizon: float
    risks: dict[str, np.ndarray]
    ranks_only: set[str]

    def validate(self, name: str = MODEL, among: np.ndarray | bool = True) -> pd.DataFrame:
        """One model's measures, on those of its patients who are ``among``."""
        known = ~np.isnan(self.risks[name]) & among
        y, risk = self.cohort.y_competing[known], self.risks[name][known]
        return ev.validate(y, risk, self.horizon, ranks_only=name in self.ranks_only)

    def gain(self, other: str) -> pd.DataFrame:
        """The model's measures less another's, on the patients who have both predictions."""
        known, ranks = ~np.isnan(self.risks[other]), bool(self.ranks_only & {MODEL, other})
        y, ours = self.cohort.y_competing[known], self.risks[MODEL][known]
        return ev.compare_risks(y, ours, self.risks[other][known], self.horizon, ranks_only=ranks)


def cases(study: Study, folds: int = 5, repeats: int = 1, seed: int = 0) -> Iterator[Case]:
    """Each judged cohort at each horizon, beginning with ``study.judged`` at the main one."""
    repeats = repeats if study.develops else 1  # The first of a run that is stored anyway.
    held_out = None if study.validation else cross_validate(study, folds, repeats, seed).results
    for place in range(bool(study.validation), len(study.cohorts)):
        cohort, X = study.cohorts[place], study.tables[place]
        risks: dict[str, list[np.ndarray]] = {MODEL: []}
        for name in study.entries:
            # Held-out constants would differ by fold, and so seem to rank.
            if held_out and name != ev.TRIVIAL and (name != MODEL or study.develops):
                risks[name] = [np.array(held_out.risks(name, h))[:, 0] for h in study.horizons]
            else:
                risks[name] = [*fit(study, name).predict_risk(X, study.horizons).T]
        given = {name: made for (name, at), made in study.given.items() if at == place}
        for name, made in given.items():
            risks[name] = [each.values.reindex(X.index).to_numpy() for each in made]
        for step, horizon in enumerate(study.horizons):
            ranked = {name for name, made in given.items() if made[step].ranks_only}
            yield Case(cohort, horizon, {name: each[step] for name, each in risks.items()}, ranked)


def judged_risks(study: Study, folds: int = 5, seed: int = 0) -> dict[str, np.ndarray]:
    """Give each model's risks for ``study.judged``, none of them from a fit to that patient.

    Parameters
    ----------
    study : Study
        From :func:`plan`.
    folds : int, default=5
        With no validation cohort, the risks come from one round of cross-validation.
    seed : int, default=0
        Seeds those folds.

    Returns
    -------
    dict of str to ndarray
        The risks at the main horizon. A comparator has NaN for a patient whom it cannot score.
    """
    return next(cases(study, folds, 1, seed)).risks


def pooled(table: pd.DataFrame, differences: bool = False) -> pd.DataFrame:
    """The long ``table`` with random-effects rows added, where three or more cohorts have one."""
    rows = []
    usable = table.query(f"low < high and measure in {[*MEASURES, *CALIBRATION[:2]]}")
    for (horizon, model, measure), part in usable.groupby(KEYS[1:], sort=False):
        if len(part) >= COHORTS_TO_POOL:
            is_ratio = measure == "observed_to_expected"
            value, low, high = (np.log(part[end]) if is_ratio else part[end] for end in ENDS)
            logit = measure in ("harrell_c", "uno_c", "auc") and not differences
            found = ev.pool(value, (high - low) / (2 * Z), logit=logit)
            ends = [found.value, found.low, found.high]
            rows.append([POOLED, horizon, model, measure, *(np.exp(ends) if is_ratio else ends)])
    more = pd.DataFrame(rows, columns=[*KEYS, *ENDS])
    return pd.concat([table, more], ignore_index=True) if rows else table
