"""Run models over splits, as published or corrected, with real or shuffled outcomes."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from bclit.core.fitting import Steps, steps_of
from bclit.errors import BclitError, UnsuitableCohortError, suggest
from bclit.evaluation import guard
from bclit.evaluation.fitting import Stage, checked_predictors, subset
from bclit.evaluation.parallel import run_parallel
from bclit.evaluation.results import CORRECTED, Results
from bclit.evaluation.splits import Split, check_splits, held_out_ratio, seeds_of
from bclit.evaluation.tasks import Sample, Survival, Task

AS_PUBLISHED = "as published"
CORRECTED_SHUFFLED = "corrected, shuffled"
AS_PUBLISHED_SHUFFLED = "as published, shuffled"
PROTOCOLS = (AS_PUBLISHED, CORRECTED, AS_PUBLISHED_SHUFFLED, CORRECTED_SHUFFLED)

# Ten random splits have held out nearly every patient, which is all that the guard needs.
_GUARDED_SPLITS = 10


def evaluate(
    models: Mapping[str, Any],
    X: Any,
    task: Task,
    splits: list[Split],
    protocol: str = CORRECTED,
    *,
    before_split: str | None = None,
    keep: Callable[[Pipeline], Any] | None = None,
    seed: int = 0,
    check_censoring: bool = True,
) -> Results:
    """Fit and score each model on each split.

    Parameters
    ----------
    models
        Estimators or pipelines by name. Pipelines that begin with the same step objects
        share those fits.
    X
        The predictors, a row for each patient of the task. Predictors that you made from each
        split's training patients come as a function of the split's number.
    protocol
        Corrected, every step is fitted on the training part. As published, the leading steps
        are fitted on all patients, and synthetic patients that they add are dealt into the
        folds; random ones get a new seed for each split, so that the interval covers their
        luck. The shuffled protocols first give each patient another's predictors, afresh in
        each repeat.
    before_split
        As published, the name of the last step that sees all patients. By default that is
        every step but the final one.
    keep
        A function of each fitted pipeline, whose values are in ``Results.kept``.
    seed
        Seeds the shuffles, and the folds of synthetic patients.
    check_censoring
        Whether to test that a model's held-out predictions say little about who is followed to
        the horizon, as censoring weights assume. If they say much, a classification is refused,
        and a survival model keeps only its concordances. Turn it off only to show that trap.
    """
    if protocol not in PROTOCOLS:
        raise BclitError(f"There is no protocol {protocol!r}. {suggest(protocol, PROTOCOLS)}")
    if not isinstance(models, Mapping) or not models:
        raise BclitError('Give the models by name, as in {"my model": model}.')
    X = X if callable(X) else checked_predictors(X, task)
    check_splits(splits, len(task.target))
    for model in models.values():
        task.check_model(model)
    plans = {name: _plan(model, protocol, before_split) for name, model in models.items()}
    shuffled = protocol.endswith("shuffled")
    run = _Run(plans, X, task, splits, shuffled, keep, seed, check_censoring and not shuffled)
    if any(plan.once for plan in plans.values()):
        first = {run.start(number): number for number in reversed(range(len(splits)))}
        stages = run_parallel(_early, first.values(), run)
        run = replace(run, early=dict(zip(first, stages, strict=True)))
    done = run_parallel(_one_split, range(len(splits)), run)
    if not any(each.scores for each in done):
        raise UnsuitableCohortError("No test patient has a known outcome, so none can be scored.")
    # Scores may be paired only if they share patients, folds, labels and horizon.
    patients = np.concatenate([np.r_[s.train, -1, s.test, -1] for s in splits]).astype(np.int64)
    design = joblib.hash((patients, task.question(), run.weights(splits[0])))
    scores = pd.DataFrame(
        [row for each in done for row in each.scores],
        columns=["model", "split", "metric", "value", "repeat"],
    ).assign(protocol=protocol, ratio=held_out_ratio(splits), design=design)
    for name in models:
        if reason := _uneven(run, [each.rankings.get(name) for each in done]):
            scores = _without_weighted_scores(scores, name, reason, task)
    tables = [table for each in done for table in each.predictions]
    return Results(
        scores,
        pd.concat(tables, ignore_index=True).assign(protocol=protocol),
        {(name, protocol): [each.kept[name] for each in done] for name in models if keep},
    )


class _Plan(NamedTuple):
    """The steps fitted before the split, once and then for each split, and those after it."""

    once: Steps
    redrawn: Steps
    after: Steps


def _plan(model: Any, protocol: str, before_split: str | None) -> _Plan:
    steps = steps_of(model)
    names = [name for name, _ in steps[:-1]]
    if not protocol.startswith(AS_PUBLISHED):
        return _Plan([], [], steps)
    if before_split is not None and before_split not in names:
        raise BclitError(
            f"No leading step is named {before_split!r}. {suggest(before_split, names)}"
        )
    cut = len(names) if before_split is None else names.index(before_split) + 1
    fixed = next((i for i, (_, step) in enumerate(steps[:cut]) if seeds_of(step)), cut)
    return _Plan(steps[:fixed], steps[fixed:cut], steps[cut:])


@dataclass(frozen=True)
class _Run:
    plans: dict[str, _Plan]
    X: Any
    task: Task
    splits: list[Split]
    shuffled: bool
    keep: Callable[[Pipeline], Any] | None
    seed: int
    guarded: bool
    early: dict[tuple, dict[str, Stage]] | None = None

    def predictors(self, number: int) -> Any:
        return checked_predictors(self.X(number), self.task) if callable(self.X) else self.X

    def start(self, number: int) -> tuple:
        """What splits have in common if they begin with the same patients, shuffle and columns."""
        split = self.splits[number]
        return self.shuffled * split.repeat, split.everyone.tobytes(), callable(self.X) * number

    def weights(self, split: Split) -> np.ndarray:
        """Each patient's weight: for a test patient, the one with which she is scored."""
        weight = np.zeros(len(self.task.target))
        for rows in [split.everyone] if split.is_random else [split.train, split.test]:
            weight[rows] = self.task.weights(np.asarray(rows))
        return weight

    def everyone(self, split: Split, X: Any) -> Stage:
        rows = source = split.everyone
        if self.shuffled:
            source = np.random.default_rng([self.seed, split.repeat, 1]).permutation(rows)
        whole = not self.shuffled and len(rows) == len(self.task.target)
        X = X if whole else _safe_indexing(X, source)
        sample = Sample(X, self.task.target[rows], self.weights(split)[rows], rows)
        sample = subset(sample, sample.weight > 0)
        self.task.check_training(sample.y)
        return Stage(sample)

    def divide(self, stage: Stage, split: Split) -> Stage:
        sample, synthetic = stage.train, stage.train.row < 0
        place = np.random.default_rng([self.seed, split.repeat, 2]).random(len(synthetic))
        dealt = (split.share[0] <= place) & (place < split.share[1])
        tested = np.where(synthetic, dealt, np.isin(sample.row, split.test))
        # Training weights come from the training patients' follow-up alone.
        weight = np.zeros(len(self.task.target))
        weight[split.train] = self.task.weights(split.train)
        train = sample._replace(weight=np.where(synthetic, sample.weight, weight[sample.row]))
        train = subset(train, ~tested & (train.weight > 0))
        test = sample._replace(
            weight=np.where(synthetic, sample.weight, self.weights(split)[sample.row])
        )
        self.task.check_training(train.y)
        return Stage(train, subset(test, tested), stage.fitted, stage.seconds)


def _early(run: _Run, number: int) -> dict[str, Stage]:
    everyone = run.everyone(run.splits[number], run.predictors(number))
    stages = {name: everyone.through(plan.once) for name, plan in run.plans.items()}
    everyone.forget()
    return stages


class _Done(NamedTuple):
    """What one split gave. ``rankings`` cover all its test patients, the censored too."""

    scores: list[tuple[str, int, str, float, int]]
    predictions: list[pd.DataFrame]
    kept: dict[str, Any]
    rankings: dict[str, pd.DataFrame]


def _one_split(run: _Run, number: int) -> _Done:
    split, task, done = run.splits[number], run.task, _Done([], [], {}, {})
    X = run.predictors(number)
    if run.early:
        starts = run.early[run.start(number)]
    else:
        starts = dict.fromkeys(run.plans, run.everyone(split, X))
    own = {id(start): start.copy() for start in starts.values()}
    whole = {
        name: own[id(starts[name])].through(plan.redrawn, draw=number)
        for name, plan in run.plans.items()
    }
    divided = {key: run.divide(s, split) for key, s in {id(s): s for s in whole.values()}.items()}
    guarded = _is_guarded(run, number)
    for name, plan in run.plans.items():
        start = divided[id(whole[name])]
        stage = start.through(plan.after[:-1])
        pipeline, seconds = stage.finish(*plan.after[-1])
        done.kept[name] = run.keep(pipeline) if run.keep else None
        if (test := stage.test) is None or not len(test.y):
            continue  # Nobody in this fold has a known outcome.
        model = task.completed(pipeline[-1], stage.train, partial(start.refits, plan.after, task))
        predicted = task.predict(model, stage.train, test).reset_index(drop=True)
        known: dict[str, Any] = {"model": name, "row": test.row, "weight": test.weight}
        known |= task.scoring_columns(test.row, split.scored_among)
        known |= {"split": number, "repeat": split.repeat}
        predicted = pd.concat([predicted, pd.DataFrame(known)], axis=1)
        values = task.score(predicted) | {"seconds": seconds}
        done.scores.extend((name, number, *pair, split.repeat) for pair in values.items())
        done.predictions.append(predicted)
        if guarded and isinstance(task, Survival) and "risk" in predicted:
            done.rankings[name] = pd.DataFrame(predicted.risk.to_numpy(), test.row)
        elif guarded:
            ranking = task.ranking(pipeline, _safe_indexing(X, split.test))
            done.rankings[name] = pd.DataFrame(ranking, split.test)
    return done


def _is_guarded(run: _Run, number: int) -> bool:
    split, follow_up = run.splits[number], run.task.weighted_follow_up()
    late = split.is_random and number >= _GUARDED_SPLITS and split.repeat > run.splits[0].repeat
    if not run.guarded or follow_up is None or late:
        return False
    return guard.could_be_uneven(follow_up[0][split.scored_among], follow_up[1])


def _uneven(run: _Run, rankings: list[pd.DataFrame | None]) -> str | None:
    """Why one model's weighted scores cannot be trusted, if they cannot."""
    pools: dict[bytes, list[pd.DataFrame]] = {}
    for split, ranking in zip(run.splits, rankings, strict=True):
        if ranking is not None:
            pools.setdefault(split.scored_among.tobytes(), []).append(ranking)
    if not pools or (follow_up := run.task.weighted_follow_up()) is None:
        return None
    y, horizon = follow_up
    z = guard.LEAST_Z_SURVIVAL if isinstance(run.task, Survival) else guard.LEAST_Z_CLASSIFIER
    for pool in pools.values():
        # A class that some training sets lack leaves their columns unmatched.
        same = [each for each in pool if each.shape[1] == pool[0].shape[1]]
        for _, score in pd.concat(same).groupby(level=0).mean().items():
            if reason := guard.uneven_follow_up(y[score.index], score.to_numpy(), horizon, z):
                return reason
    return None


def _without_weighted_scores(
    scores: pd.DataFrame, name: str, reason: str, task: Task
) -> pd.DataFrame:
    if not isinstance(task, Survival):
        raise UnsuitableCohortError(
            f"{name!r} cannot be judged at this horizon: {reason}. Choose a horizon that nearly "
            "all patients could have reached, or judge by concordance, with a Survival task."
        )
    note = f"{name!r} has no AUC or Brier score, only its concordance: {reason}."
    warnings.warn(note, stacklevel=3)
    weighted = scores.metric.str.partition("@")[0].isin(["auc", "brier", "ibs"])
    scores.loc[weighted & (scores.model == name), "value"] = np.nan
    scores.loc[weighted & (scores.model == name), "withheld"] = note
    return scores
