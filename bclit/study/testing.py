"""A study's models on patients whom they were not fitted to: held out, or in another cohort."""

import contextlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit.core.cache import cached
from bclit.errors import BclitError
from bclit.evaluation.follow_up import FollowUp
from bclit.study.design import MODEL, Entry, Study

CALIBRATION = ["observed_to_expected", "slope", "ici"]
ENDS = ["value", "low", "high"]
MOST_FAILURES = 20


def _held_out(shared: tuple[Entry, pd.DataFrame, np.ndarray], split: ev.Split) -> np.ndarray:
    entry, X, y = shared
    return entry.fit(X.iloc[split.train], y[split.train]).risk(X.iloc[split.test])


@cached
def _out_of_fold(
    entry: Entry, X: pd.DataFrame, y: np.ndarray, splits: list[ev.Split]
) -> np.ndarray:
    risks = np.empty((splits[-1].repeat + 1, len(y)))
    for split, risk in zip(splits, ev.run_parallel(_held_out, splits, (entry, X, y)), strict=True):
        risks[split.repeat, split.test] = risk
    return risks


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each model's held-out ``risks``, as repeats by patients, and the scores of each fold."""

    study: Study
    splits: list[ev.Split]
    risks: dict[str, np.ndarray]
    scores: dict[str, pd.DataFrame]

    def summary(self, name: str = MODEL) -> pd.DataFrame:
        """``value, low, high`` of each measure.

        Ranking and error are means over folds, with Nadeau and Bengio's interval. A fold is too
        small to show calibration, so that is judged on all of a repeat's held-out risks at once.
        """
        table = self._over_folds(self.scores[name]).clip(upper=1)
        table = table.clip(lower=np.where(table.index == "scaled_brier", -np.inf, 0), axis=0)
        if name == ev.TRIVIAL:
            return table
        y, horizon = self.study.home.y, self.study.horizon
        repeats = [ev.validate(y, risk, horizon).loc[CALIBRATION] for risk in self.risks[name]]
        return pd.concat([table, sum(repeats) / len(repeats)])

    def gain(self, other: str) -> pd.DataFrame:
        """The model's measures less those of ``other``, paired by fold."""
        return self._over_folds(self.scores[MODEL] - self.scores[other])

    def _over_folds(self, scores: pd.DataFrame) -> pd.DataFrame:
        ratio = ev.held_out_ratio(self.splits)
        rows = {name: vars(ev.resampled_interval(each, ratio)) for name, each in scores.items()}
        return pd.DataFrame(rows).T[ENDS].rename_axis("measure")


def splits_of(study: Study, folds: int, repeats: int, seed: int) -> list[ev.Split]:
    """Folds that share out the events, and those followed to the horizon, evenly."""
    follow_up = FollowUp(study.home.y, study.horizon)
    folds = max(2, min(folds, follow_up.event.sum(), follow_up.free.sum()))
    return ev.kfold(follow_up.event + 2 * follow_up.free, int(folds), repeats, seed)


def cross_validate(
    study: Study, folds: int = 5, repeats: int = 10, seed: int = 0
) -> CrossValidation:
    """Repeat every step of every model in each training part of the development cohort."""
    y, splits = study.home.y, splits_of(study, folds, repeats, seed)
    risks = {
        name: _out_of_fold(entry, study.X[entry.columns], y, splits)
        for name, entry in study.entries.items()
    }
    rows: dict[str, dict[int, dict[str, float]]] = {name: {} for name in risks}
    for number, split in enumerate(splits):
        with contextlib.suppress(BclitError):  # A fold may have nobody left at the horizon.
            follow_up = FollowUp(y[split.test], study.horizon)
            for name, risk in risks.items():
                scores = follow_up.scores(risk[split.repeat, split.test])
                rows[name][number] = {measure: score.value for measure, score in scores.items()}
    return CrossValidation(study, splits, risks, {k: pd.DataFrame(v).T for k, v in rows.items()})


@cached
def _travelled(entry: Entry, X: pd.DataFrame, y: np.ndarray, away_X: pd.DataFrame) -> np.ndarray:
    return entry.fit(X, y).risk(away_X)


def judged_risks(study: Study, folds: int = 5, seed: int = 0) -> dict[str, np.ndarray]:
    """Each model's risks for ``study.judged``, none of them from a fit to that patient.

    Without a second cohort, they are those of one round of cross-validation.
    """
    y = study.home.y
    risks = {} if study.given_risk is None else {MODEL: study.given_risk}
    for name, entry in study.entries.items():
        X = study.X[entry.columns]
        if study.away_X is not None:
            risks[name] = _travelled(entry, X, y, study.away_X[entry.columns])
        elif name == ev.TRIVIAL:  # Held-out constants would differ by fold, and so seem to rank.
            risks[name] = entry.fit(X, y).risk(X)
        else:
            risks[name] = _out_of_fold(entry, X, y, splits_of(study, folds, 1, seed))[0]
    return risks


def _refitted(shared: tuple, seed: list[int]) -> np.ndarray:
    entry, X, y, follow_up, patients = shared
    rng = np.random.default_rng(seed)
    failures = 0
    while True:
        rows = rng.integers(len(y), size=len(y))
        try:
            if follow_up.event[rows].any() and follow_up.free[rows].any():
                return entry.fit(X.iloc[rows].reset_index(drop=True), y[rows]).risk(patients)
        except BclitError as error:
            if (failures := failures + 1) == MOST_FAILURES:
                raise BclitError(
                    f"{failures} bootstrap samples in a row failed. {error}"
                ) from error


@cached
def bootstrap_risks(
    entry: Entry,
    X: pd.DataFrame,
    y: np.ndarray,
    horizon: float,
    patients: pd.DataFrame,
    seeds: list[list[int]],
) -> np.ndarray:
    """The risks of ``patients`` by the model built anew in each seed's bootstrap sample, as rows.

    A sample that has no event by the horizon, or nobody left then, is drawn again. So is one in
    which the model fails, as an unpenalised one does if a rare category is absent.
    """
    return np.array(
        ev.run_parallel(_refitted, seeds, (entry, X, y, FollowUp(y, horizon), patients))
    )
