"""What a signature adds to the clinical model, and what random lists of as many genes add."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit.baselines import PlainCox
from bclit.core.cache import cached
from bclit.evaluation.added_value import LikelihoodRatio
from bclit.evaluation.calibration import log_hazard
from bclit.study import matching
from bclit.study.design import MODEL, WITHOUT_GENES, Study
from bclit.study.models import of_one_cause
from bclit.study.performance import cases, cross_validate
from bclit.study.signatures import SignatureScore


class Standing(NamedTuple):
    """See :func:`standing`."""

    comparator: str
    gain: ev.Estimate
    hazard_ratio: ev.Estimate
    test: LikelihoodRatio
    p_value: float
    pool: int


def standing(
    study: Study, lists: int = 200, folds: int = 5, seed: int = 0, repeats: int = 10
) -> Standing | None:
    """Judge what a signature adds to the model without it, in ``study.judged``.

    A random list gets the signature's weights or, if it has none, learns its own as it does.

    Parameters
    ----------
    study : Study
        From :func:`plan`.
    lists : int, default=200
        How many random lists :func:`bclit.evaluation.against_random` draws.
    folds : int, default=5
        The folds of cross-validation, which is used if there is no validation cohort.
    seed : int, default=0
        Seeds the lists and the folds.
    repeats : int, default=10
        The rounds of that cross-validation.

    Returns
    -------
    Standing or None
        The ``gain`` in Harrell's C-index over the ``comparator``. The ``hazard_ratio`` for one
        standard deviation of the score and its likelihood-ratio ``test``, both adjusted for the
        comparator's prediction. The ``p_value`` among random lists from a ``pool`` of genes, which
        is NaN if the pool is under twice the signature's size. None if there is no signature.
    """
    if not study.measured:
        return None
    other = next(n for n in (WITHOUT_GENES, ev.CLINICAL_ONLY, ev.TRIVIAL) if n in study.entries)
    case, place = next(cases(study, folds, repeats, seed)), int(bool(study.validation))
    gains = case.gain(other) if place else cross_validate(study, folds, repeats, seed).gain(other)
    own = list(study.entries[MODEL].model.genes)
    pools = matching.shared_features(study.cohorts, "expression")[: place + 1]
    if place and study.rescales_genes:
        pools[1] = matching.rescaled(*pools)
    genes = [np.c_[X[own], pool] for X, pool in zip(study.tables, pools, strict=False)]
    learnt_from = of_one_cause(study.development.y, max(study.horizons))
    y = of_one_cause(case.cohort.y, study.horizon)
    known, count = log_hazard(case.risks[other]), lists * (pools[0].shape[1] >= 2 * len(own))
    found = _tested(genes, len(own), study.measured.weights, learnt_from, y, known, count, seed)
    return Standing(other, ev.Estimate(*gains.loc["harrell_c"]), *found, pools[0].shape[1])


@cached
def _tested(
    genes: list[np.ndarray],
    size: int,
    weights: tuple | None,
    learnt_from: np.ndarray,
    y: np.ndarray,
    known: np.ndarray,
    lists: int,
    seed: int,
) -> tuple[ev.Estimate, LikelihoodRatio, float]:
    """The signature is the first ``size`` columns of each cohort's ``genes``."""

    def score(columns: np.ndarray) -> np.ndarray:
        scorer = SignatureScore(weights)
        left_out = scorer.fit_transform(genes[0][:, columns], learnt_from)
        return (scorer.transform(genes[1][:, columns]) if genes[1:] else left_out)[:, 0]

    own, p_value = score(np.arange(size)), np.nan
    design = np.c_[own / (own.std() or 1), known][:, : 1 + (np.ptp(known) > 0)]
    ratio = ev.Estimate(*PlainCox().fit(design, y).hazard_ratios().iloc[0])
    if lists:
        table = ev.against_random(
            y, pd.DataFrame(genes[-1]), [*range(size)], {"": known}, lists, seed, score
        )
        p_value = table["p_value"].item()
    return ratio, ev.likelihood_ratio(y, known, own), p_value
