"""How this paper enters the comparison across papers."""

from typing import Any

from bclit.cohorts import Cohort
from bclit.selection import AtHorizon

from . import genes, paper
from .stages import TwoStages
from .survival_models import survival_forest
from .variables import imputer, node_size

PUBLISHED_GENES = paper.GENES


def entrant(trees: int, seed: int) -> tuple[Any, Any]:
    """A random forest ranks the genes, and a survival forest predicts from the top-ranked ones.

    We omit the paper's slow second round of selection. Our trees have larger leaves, to suit
    larger cohorts than the paper's.
    """
    screen = genes.first_stage(ranking_trees=trees, drop=0.99, seed=seed)
    screen.set_params(estimator__min_samples_leaf=5, record_errors=False)
    return AtHorizon(screen), survival_forest(trees, 20, seed).set_params(min_samples_leaf=10)


def our_genes(patients: Cohort, seed: int = 0) -> list[str]:
    """The named genes that both stages choose on all patients, as published, best first."""
    expression = patients.blocks["expression"]
    narrow = genes.second_stage(min_split=node_size(genes.min_split, patients), seed=seed)
    found = TwoStages(genes.first_stage(seed=seed), narrow, None)
    found.fit(imputer().fit_transform(expression), patients.y)
    symbols, chosen = patients.symbols, expression.columns[found.chosen_]
    return list(dict.fromkeys(symbols[column] for column in chosen if column in symbols))
