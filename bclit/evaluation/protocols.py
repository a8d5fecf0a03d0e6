"""Run models over splits, as published or corrected, with real or shuffled outcomes."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from bclit.core.fitting import Steps, sample_note, steps_of
from bclit.errors import BclitError, UnsuitableCohortError, suggest
from bclit.evaluation import guard
from bclit.evaluation.curves import holds_frozen
from bclit.evaluation.fitting import Stage, checked_predictors, subset
from bclit.evaluation.follow_up import FollowUp
from bclit.evaluation.parallel import run_parallel
from bclit.evaluation.results import CORRECTED, Results
from bclit.evaluation.risk_model import RiskModel
from bclit.evaluation.splits import Split, as_splits, held_out_ratio, seeds_of
from bclit.evaluation.survival_tasks import Survival
from bclit.evaluation.tasks import Sample, Task
from bclit.survival.censoring import censoring_weights

AS_PUBLISHED = "as published"
CORRECTED_SHUFFLED = "corrected, shuffled"
AS_PUBLISHED_SHUFFLED = "as published, shuffled"
PROTOCOLS = (AS_PUBLISHED, CORRECTED, AS_PUBLISHED_SHUFFLED, CORRECTED_SHUFFLED)
APPARENT, APPARENT_SHUFFLED = "apparent", "apparent, shuffled"

# Ten random splits have held out nearly every patient, which is all that the guard needs.
_GUARDED_SPLITS = 10


def evaluate(
    models: Mapping[str, Any],
    X: Any,
    task: Task,
    splits: Any,
    protocol: str = CORRECTED,
    *,
    groups: ArrayLike | None = None,
    before_split: str | None = None,
    keep: Callable[[Pipeline], Any] | None = None,
    seed: int = 0,
    check_censoring: bool = True,
) -> Results:
    """Fit and score each model on each split of the patients.

    Parameters
    ----------
    models : mapping
        Estimators or pipelines by name. Pipelines that begin with the same step objects share
        those fits, unless they are asked for survival curves.
    X : DataFrame, array-like or callable
        The predictors, a row for each patient of the task. Predictors that you made from each
        split's training patients come as a function of the split's number.
    task : Task
        What is predicted, and how it is measured.
    splits : list of Split, splitter or int
        From :func:`kfold`, :func:`holdout` or :func:`leave_one_cohort_out`, or whatever
        scikit-learn takes as ``cv``. The apparent protocols also take None.
    protocol : str, default="corrected"
        ``"corrected"`` fits every step on the training part. ``"as published"`` fits the leading
        steps on all patients, and deals any synthetic patients that they add into the folds; random
        steps get a new seed for each split. ``"apparent"`` fits every step on all the patients of
        a repeat and scores on the same patients, as many papers do. Adding ``", shuffled"`` first
        gives each patient another's predictors, afresh in each repeat.
    groups : array-like, optional
        Each patient's group, for a scikit-learn splitter that needs it. A split that has one group
        on both sides is then refused.
    before_split : str, optional
        As published, the name of the last step that sees all patients. By default that is
        every step but the final one.
    keep : callable, optional
        A function of each fitted pipeline, whose values are in ``Results.kept``.
    seed : int, default=0
        Seeds the shuffles, and the folds of synthetic patients.
    check_censoring : bool, default=True
        Whether to test that the follow-up can support censoring weights. If it cannot, a
        classification is refused, and a survival model keeps only its C-indices. Turn it off only
        to show that trap.

    Returns
    -------
    Results
        The scores and predictions of every split.

    Examples
    --------
    >>> from bclit import baselines, cohorts, evaluation as ev
    >>> patients = cohorts.load("gbsg2")
    >>> task, X = ev.Survival(patients.y, [5]), patients.clinical[["age", "nodes"]]
    >>> results = ev.evaluate({"Cox": baselines.Cox()}, X, task, ev.kfold(task.strata, 5))
    >>> round(results.estimate("Cox", "harrell_c").value, 1)
    0.7
    """
    if protocol not in (known := (*PROTOCOLS, APPARENT, APPARENT_SHUFFLED)):
        raise BclitError(f"There is no protocol {protocol!r}. {suggest(protocol, known)}")
    if not isinstance(models, Mapping) or not models:
        raise BclitError('Give the models by name, as in {"my model": model}.')
    X = X if callable(X) else checked_predictors(X, task)
    shuffled, apparent = protocol.endswith("shuffled"), protocol.startswith(APPARENT)
    if apparent and splits is None:
        splits = [Split(np.arange(len(task.target)), np.arange(0))]
    splits = as_splits(splits, task.strata, groups)
    if apparent:
        whole = {(shuffled * s.repeat, s.everyone.tobytes()): s for s in splits}.values()
        splits = [Split(s.everyone, s.everyone, s.repeat) for s in whole]
    for name, model in models.items():
        task.check_model(model)
        if holds_frozen(model) and any(split.is_random for split in splits):
            raise BclitError(
                f"{name!r} was fitted beforehand, perhaps to these very patients, so it cannot be "
                "cross-validated. Give it unfitted, or judge it in a new cohort with validate."
            )
    plans = {name: _plan(model, task, protocol, before_split) for name, model in models.items()}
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
    if all(split.cohort for split in splits):
        scores["cohort"] = scores.split.map(lambda number: splits[number].cohort)
    for name in models:
        _guard(run, name, [each.rankings.get(name) for each in done], scores)
        if note := next(filter(None, (each.notes.get(name) for each in done)), ""):
            scores.loc[scores.model == name, "note"] = f"{name!r}, in its first split: {note}"
    tables = [table for each in done for table in each.predictions]
    return Results(
        scores,
        pd.concat(tables, ignore_index=True).assign(protocol=protocol),
        {(name, protocol): [each.kept[name] for each in done] for name in models if keep},
        {(name, protocol): task for name in models},
    )


class _Plan(NamedTuple):
    """The steps fitted before the split, once and then for each split, and those after it."""

    once: Steps
    redrawn: Steps
    after: Steps


def _plan(model: Any, task: Task, protocol: str, before_split: str | None) -> _Plan:
    steps = steps_of(model)
    names = [name for name, _ in steps[:-1]]
    if not protocol.startswith(AS_PUBLISHED):
        return _Plan([], [], task.adapted(steps))
    if before_split is not None and before_split not in names:
        raise BclitError(
            f"No leading step is named {before_split!r}. {suggest(before_split, names)}"
        )
    cut = len(names) if before_split is None else names.index(before_split) + 1
    fixed = next((i for i, (_, step) in enumerate(steps[:cut]) if seeds_of(step)), cut)
    return _Plan(steps[:fixed], steps[fixed:cut], task.adapted(steps[cut:]))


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
        copies = np.bincount(split.train, minlength=len(weight))[sample.row]
        train = subset(train, np.where(synthetic, ~dealt, copies) * (train.weight > 0))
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
    notes: dict[str, str]


def _one_split(run: _Run, number: int) -> _Done:
    split, task, done = run.splits[number], run.task, _Done([], [], {}, {}, {})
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
    guarded, censoring = _is_guarded(run, number), {}
    for name, plan in run.plans.items():
        stage = divided[id(whole[name])].through(plan.after[:-1])
        pipeline, seconds = stage.finish(*plan.after[-1], task)
        model = pipeline[-1]
        done.notes[name] = model.note_ if isinstance(model, RiskModel) else sample_note(model)
        done.kept[name] = run.keep(_as_given(pipeline)) if run.keep else None
        if (test := stage.test) is None or not len(test.y):
            continue  # Nobody in this fold has a known outcome.
        predicted = task.predict(model, stage.train, test).reset_index(drop=True)
        if (key := test.row.tobytes()) not in censoring:
            censoring[key] = task.scoring_columns(test.row, split.scored_among)
        known: dict[str, Any] = {"model": name, "row": test.row, "weight": test.weight}
        known |= censoring[key] | {"split": number, "repeat": split.repeat}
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


def _as_given(pipeline: Pipeline) -> Pipeline:
    """The fitted steps under their own names, without the adapter that a task put round them."""
    *steps, (name, last) = pipeline.steps
    if not name.startswith(Survival.ADAPTER):
        return pipeline
    *inner, (_, model) = steps_of(last.estimator_)
    return Pipeline([*steps, *inner, (name.removeprefix(Survival.ADAPTER), model)])


def _is_guarded(run: _Run, number: int) -> bool:
    split, follow_up = run.splits[number], run.task.weighted_follow_up()
    late = split.is_random and number >= _GUARDED_SPLITS and split.repeat > run.splits[0].repeat
    if not run.guarded or follow_up is None or late:
        return False
    return guard.could_be_uneven(follow_up[0][split.scored_among], follow_up[1])


def _guard(run: _Run, name: str, rankings: list[pd.DataFrame | None], scores: pd.DataFrame) -> None:
    """Blank the scores of one model that a cohort's follow-up cannot support, or refuse it."""
    if (weighted := run.task.weighted_follow_up()) is None:
        return
    (y, horizon), cohorts = weighted, pd.Series([s.scored_among.tobytes() for s in run.splits])
    for numbers in cohorts.groupby(cohorts, sort=False).indices.values():
        if not (pool := [each for number in numbers if (each := rankings[number]) is not None]):
            continue
        # A class that some training sets lack leaves their columns unmatched.
        same = pd.concat(each for each in pool if each.shape[1] == pool[0].shape[1])
        means, is_survival = same.groupby(level=0).mean(), isinstance(run.task, Survival)
        everyone, tested = (
            FollowUp(y[rows], horizon, weight=censoring_weights(y[rows], horizon))
            for rows in (run.splits[numbers[0]].scored_among, means.index)
        )
        z = guard.LEAST_Z_SURVIVAL if is_survival else guard.LEAST_Z_CLASSIFIER
        for risk in means.to_numpy(float).T:
            measures, reason = guard.unsupported(everyone, risk, tested, z)
            if not measures:
                continue
            if not is_survival:
                raise UnsuitableCohortError(
                    f"{name!r} cannot be judged at this horizon: {reason}. Choose a horizon that "
                    "nearly all patients could have reached, or judge by the C-index, with a "
                    "Survival task."
                )
            rows = (scores.model == name) & scores.split.isin(numbers)
            # A measure at an earlier time fails with it only if follow-up is uneven.
            at = scores.metric.str.removesuffix(f"@{horizon:g}")
            at = at.str.partition("@")[0] if measures == guard.WEIGHTED else at
            note = f"For {name!r}: {guard.withheld(measures, reason)}"
            scores.loc[rows & at.isin(measures), ["value", "withheld"]] = np.nan, note
            warnings.warn(note, stacklevel=3)
