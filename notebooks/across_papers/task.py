"""The league's common task: one cohort's clinical variables and genes, prepared alike for all."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from bclit import evaluation as ev
from bclit.core.cache import cached

from .inclusion import Member

# A step that chooses or summarises genes, and a model that sees those and the clinical variables.
Entrant = tuple[Any, Any]


@dataclass(repr=False, eq=False)
class Prepare(TransformerMixin, BaseEstimator):
    """Fill gaps with the mean, keep the most variable genes, and put those on one scale.

    Quartiles set the scale and values are capped, since one cohort has outliers in the thousands.
    """

    n_clinical: int = 0
    most_genes: int = 2000

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        known = ~np.isnan(X)
        self.mean_ = X.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        filled = np.where(known, X, self.mean_)[:, self.n_clinical :]
        spread = filled.std(axis=0)
        self.genes_ = np.sort(np.argsort(-spread, kind="stable")[: self.most_genes])
        ordered = np.sort(filled.T[self.genes_])
        low, self.centre_, high = ordered[:, (len(X) * np.array([0.25, 0.5, 0.75])).astype(int)].T
        self.scale_ = np.where(high > low, (high - low) / 1.349, spread[self.genes_] + 1e-9)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        k = self.n_clinical
        kept = np.r_[:k, k + self.genes_]
        filled = X.take(kept, axis=1)
        np.copyto(filled, self.mean_[kept], where=np.isnan(filled))
        filled[:, k:] = ((filled[:, k:] - self.centre_) / self.scale_).clip(-3, 3)
        return filled


@dataclass(frozen=True)
class Study:
    """A cohort set the common task. ``X`` holds ``n_clinical`` clinical columns, then genes."""

    clinical: pd.DataFrame
    X: np.ndarray
    n_clinical: int
    y: np.ndarray
    end: float
    most_genes: int
    splits: list[ev.Split]

    @property
    def relapsed(self) -> np.ndarray:
        return self.y["cause"] == 1

    @property
    def task(self) -> ev.Survival:
        return ev.Survival(self.y, [self.end], curves=False)


def make_study(member: Member, most_genes: int, folds: int, repeats: int, seed: int) -> Study:
    patients = member.patients
    numbers = pd.get_dummies(patients.clinical).astype(float)
    # Each fold takes rows, which is several times faster when they are contiguous.
    X = np.ascontiguousarray(np.hstack([numbers, patients.blocks["expression"]]))
    splits = ev.kfold(member.y["event"], folds, repeats, seed)
    return Study(
        patients.clinical, X, numbers.shape[1], member.y_competing, member.end, most_genes, splits
    )


def pipelines(entrants: dict[str, Entrant], study: Study) -> dict[str, Pipeline]:
    """Each pair of gene step and model behind one preparation, told the study's particulars."""
    k, built = study.n_clinical, {}
    prepare = Prepare(k, study.most_genes)
    particulars = {"horizon": study.end, "n_clinical": k}
    for name, (gene_step, model) in entrants.items():
        # Only the classifier gets the status at the horizon: its gene step needs the follow-up.
        model = ev.RiskModel(model, prepare=False) if is_classifier(model) else model
        parts = [("clinical", "passthrough", slice(k)), ("genes", gene_step, slice(k, None))]
        rest = clone(Pipeline([("select", ColumnTransformer(parts)), ("model", model)]))
        keys = {key: key.rpartition("__")[2] for key in rest.get_params()}
        rest.set_params(**{key: particulars[p] for key, p in keys.items() if p in particulars})
        built[name] = Pipeline([("prepare", prepare), *rest.steps])
    return built


@cached
def compete(entrants: dict[str, Entrant], study: Study) -> ev.Results:
    """``ev.evaluate`` under the corrected protocol, kept on disk for the next run."""
    return ev.evaluate(pipelines(entrants, study), study.X, study.task, study.splits)


@cached
def control(study: Study) -> ev.Results:
    """The book's clinical model, of every clinical variable that the cohort has."""
    model = {ev.CLINICAL_ONLY: ev.clinical_model(study.task)}
    return ev.evaluate(model, study.clinical, study.task, study.splits)


def chosen(fitted: Pipeline) -> set[int] | None:
    """The positions, among the study's genes, of those that the gene step keeps.

    A step that makes new columns of them, or leaves them all to the model, chooses nothing.
    """
    genes, step = (
        fitted["prepare"].genes_.astype(str),
        fitted["select"].named_transformers_["genes"],
    )
    if not hasattr(step, "get_feature_names_out"):
        return None
    kept = step.get_feature_names_out(genes)
    return set(map(int, kept)) if set(kept) <= set(genes) else None


def lists_by_split(entrants: dict[str, Entrant], study: Study) -> dict[str, list[set[int]]]:
    """The genes that each method chooses in the training part of each of the study's splits."""
    trivial = study.task.control_models()[0]
    choosers = {
        name: (step, trivial) for name, (step, _) in entrants.items() if step != "passthrough"
    }
    results = ev.evaluate(
        pipelines(choosers, study), study.X, study.task, study.splits, keep=chosen
    )
    found = {name: results.kept[name, ev.CORRECTED] for name in choosers}
    return {name: lists for name, lists in found.items() if all(lists)}
