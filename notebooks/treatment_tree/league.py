"""How this paper enters the comparison across papers."""

from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline

from bclit.baselines import AtHorizon
from bclit.cohorts import Cohort

from .classes import make_study
from .hierarchy import make_node
from .runs import chosen, fit_nodes


def entrant(trees: int, seed: int) -> tuple[Pipeline, Any]:
    """One of the paper's yes-or-no classifiers uses ten genes to predict relapse by the horizon.

    We give the rarer outcome more weight, instead of adding synthetic patients as the paper does.
    """
    node = make_node(pool=50, sizes=[10], trees=trees, seed=seed)
    gene_step = make_pipeline(AtHorizon(node["filter"]), AtHorizon(node["wrapper"]))
    return gene_step, node["model"].set_params(class_weight="balanced")


def our_genes(patients: Cohort, seed: int) -> list[str]:
    """The symbols of the genes that the paper's method selects at any node."""
    study = make_study(patients, seed=seed)
    nodes = fit_nodes(make_node(study.imputer, seed=seed), study.published)
    kept = patients.blocks["expression"].columns[[c for node in nodes for c in chosen(node)]]
    return list(dict.fromkeys(patients.symbols[c] for c in kept if c in patients.symbols))
