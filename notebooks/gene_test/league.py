"""How this paper enters the comparison across papers."""

from typing import Any

from sklearn.pipeline import make_pipeline

from bclit.baselines import Cox
from bclit.cohorts import Cohort
from bclit.selection import AtHorizon

from . import paper, selection, study
from .runs import chosen_on_all

PUBLISHED_GENES = paper.GENES


def entrant(trees: int, seed: int) -> tuple[Any, Any]:
    """A support vector machine discards genes in rounds, and mutual information ranks the rest.

    For these larger cohorts, we give that classifier a stronger penalty, and discard a fifth of the
    genes in each round. A penalised Cox model then predicts risk.
    """
    steps = dict(selection.selection_steps(step=0.2, svm_c=0.01))
    svm_rfe = steps["svm_rfe"].selector.set_params(tol=1e-3)
    return make_pipeline(AtHorizon(svm_rfe), AtHorizon(steps["information"])), Cox(alpha=30)


def our_genes(patients: Cohort, seed: int = 0) -> list[str]:
    """The named genes that the method selects on all patients. Nothing in it is random."""
    task = study.outcome_task(patients, selection.horizon)
    probes = chosen_on_all(selection.selection_steps(), patients.blocks["expression"], task)
    return list(dict.fromkeys(patients.symbols[p] for p in probes if p in patients.symbols))
