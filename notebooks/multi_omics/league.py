"""How this paper enters the comparison across papers."""

from typing import Any

from sklearn.pipeline import Pipeline

from bclit.cohorts import Cohort

from .preparation import block_steps
from .published import FEATURES
from .twelve_models import make_machines


def _gene_steps() -> Pipeline:
    return block_steps("expression", FEATURES["expression"], "weight")


def entrant(trees: int, seed: int) -> tuple[Pipeline, Any]:
    """The paper's ranking of genes, then its best model, ELMBoost.

    That model is built of small neural networks. We standardise its inputs.
    """
    return _gene_steps()[-2:], make_machines(standardise=True, seed=seed)["ELMBoost"]


def our_genes(patients: Cohort, seed: int) -> list[str]:
    """The symbols of the genes that the paper's steps keep, on all patients. Nothing is random."""
    genes = patients.blocks["expression"]
    kept = _gene_steps().fit(genes.to_numpy(), patients.y).get_feature_names_out(genes.columns)
    return list(dict.fromkeys(patients.symbols[c] for c in kept if c in patients.symbols))
