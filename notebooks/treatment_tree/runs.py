"""Cross-validation of the nodes and of the whole tree, kept on disk for the pages that share it."""

import numpy as np
import pandas as pd
from imblearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from bclit import evaluation as ev
from bclit.balancing import Balanced
from bclit.core.cache import cached
from bclit.hierarchy import GreedyHierarchy

from .published import WAYS
from .study import Study, View

TREE = "tree"


def chosen(fitted: Pipeline, at_least: int = 0) -> list[int]:
    """The columns that a fitted node uses, best first, made up with runners-up if asked."""
    passed, wrapper = fitted["filter"].get_support(indices=True), fitted["wrapper"]
    return passed[wrapper.order_[: max(len(wrapper.selected_), at_least)]].tolist()


def fit_nodes(node: Pipeline, view: View) -> list[Pipeline]:
    """Each node, fitted on all of its patients."""
    return [ev.fit(node, view.X, view.task(i)) for i in range(len(view.order) - 1)]


@cached
def run_nodes(
    models: dict, view: View, protocol: str, before_split: str | None = None
) -> list[ev.Results]:
    """Cross-validate the models at each node, keeping the genes of each fit."""
    return [
        ev.evaluate(
            models,
            view.X,
            view.task(node),
            view.splits,
            protocol,
            before_split=before_split,
            keep=chosen,
            seed=view.seed,
        )
        for node in range(len(view.order) - 1)
    ]


def on_same_genes(
    earlier: list[ev.Results],
    models: dict,
    view: View,
    protocol: str,
    before_split: str | None = None,
) -> list[ev.Results]:
    """What ``run_nodes`` would give, for models that select genes as an ``earlier`` run's did.

    The genes of each split are taken from that run, and not selected again.
    """
    genes = [list(map(sorted, next(iter(results.kept.values())))) for results in earlier]
    selected = ("wrapper", FunctionTransformer())
    rest = {
        name: Pipeline([model.steps[0], selected, *model.steps[3:]])
        for name, model in models.items()
    }
    return _run_on(genes, rest, view, protocol, before_split)


@cached
def _run_on(
    genes: list, models: dict, view: View, protocol: str, before_split: str | None
) -> list[ev.Results]:
    return [
        ev.evaluate(
            models,
            lambda split, own=own: view.X[:, own[split]],
            view.task(node),
            view.splits,
            protocol,
            before_split=before_split,
            seed=view.seed,
        )
        for node, own in enumerate(genes)
    ]


@cached
def run_tree(tree: GreedyHierarchy, view: View, protocol: str) -> ev.Results:
    """Cross-validate the whole hierarchy, keeping each training set's order."""
    task, splits = view.task(), view.splits
    return ev.evaluate({TREE: tree}, view.X, task, splits, protocol, keep=_order, seed=view.seed)


def _order(fitted: Pipeline) -> list[str]:
    return fitted[-1].order_


def controls(study: Study, task: ev.Classification) -> ev.Results:
    """The trivial model and, if any clinical column is left, the clinical model.

    That has its classes balanced, as the genes' models do.
    """
    clinical = study.clinical
    results = ev.controls(clinical[[]], task, study.splits)
    if clinical.columns.empty:
        return results
    model = ev.clinical_model(task)
    model.set_params(model=Balanced(model["model"], "cost"))
    return results + ev.evaluate({ev.CLINICAL_ONLY: model}, clinical, task, study.splits)


def score(predictions: pd.DataFrame, splits: list[ev.Split], balanced: bool = True) -> ev.Estimate:
    """The (balanced) accuracy of pooled predictions, with its interval."""
    estimate = ev.PooledAccuracy.of(predictions, splits, balanced).estimate()
    if balanced and set(predictions.get("model", ())) == {ev.TRIVIAL}:
        return ev.Estimate.exact(estimate.value)  # One fixed answer finds one class, in any cohort.
    return estimate


def by_round(predictions: pd.DataFrame, balanced: bool = False) -> np.ndarray:
    """The (balanced) accuracy of each whole cross-validation, as a paper would report it."""
    right = (predictions.truth == predictions.predicted).astype(float)
    keys = [predictions.repeat, *([predictions.truth] if balanced else [])]
    return right.groupby(keys).mean().groupby("repeat").mean().to_numpy()


def tested(nodes: list[ev.Results], model: str) -> list[pd.DataFrame]:
    """One model's test predictions at each node."""
    return [results.predictions[results.predictions.model == model] for results in nodes]


def reading(balancing: str, balance_first: bool) -> str:
    """The reading of the paper on which every claim about its models rests."""
    when = "before" if balance_first else "after"
    return f"the classes are balanced by {WAYS[balancing]}, {when} test patients are set aside"


def real(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """The predictions without those for the patients that balancing added."""
    return [table[table.row >= 0] for table in tables]


def mean_over_nodes(
    tables: list[pd.DataFrame], splits: list[ev.Split], balanced: bool = True
) -> ev.Estimate:
    """The (balanced) accuracy of each node's predictions, averaged."""
    scores = (ev.PooledAccuracy.of(table, splits, balanced) for table in tables)
    return ev.PooledAccuracy.mean(scores).estimate()


def end_to_end(tables: list[pd.DataFrame], view: View) -> pd.DataFrame:
    """Real patients' predictions by the whole tree: right if every node on her way is right."""
    steps = pd.concat(real(tables))
    steps = steps.assign(right=steps.truth == steps.predicted)
    patients = steps.groupby(["repeat", "split", "row"], as_index=False)
    ends = patients.agg({"right": "all", "weight": "first"})
    truth = view.labels[ends.row]
    return ends.assign(truth=truth, predicted=np.where(ends.right, truth, ""))
