"""What a signature adds to the clinical model, and what random lists of as many genes add."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit.core.cache import cached
from bclit.study import matching
from bclit.study.design import MODEL, Study
from bclit.study.signatures import SignatureScore
from bclit.study.testing import splits_of
from bclit.survival.base import read_outcomes
from bclit.survival.causes import cut_at
from bclit.survival.efron import efron_fit
from bclit.survival.influence import Score


class Standing(NamedTuple):
    """The signature's gain in Harrell's C, each random list's, and the genes drawn from."""

    gain: ev.Estimate
    random: np.ndarray
    pool: int

    @property
    def p_value(self) -> float:
        """The share of lists, the signature among them, that gain at least as much."""
        return float((1 + (self.random >= self.gain.value).sum()) / (1 + len(self.random)))


class _Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    clinical: np.ndarray  # the score of every patient, by a model of the training ones


def standing(study: Study, lists: int = 200, folds: int = 5, seed: int = 0) -> Standing | None:
    """Add each list's score to the clinical model's, and judge the sum on unseen patients.

    A random list gets the signature's weights or, if it has none, learns its own as it does.
    There are no random lists where the cohorts measure under twice as many genes as it has.
    """
    if not study.measured:
        return None
    own = list(study.entries[MODEL].model.genes)
    X, y, size = pd.concat([study.X, study.away_X]), study.home.y, len(own)
    pools = matching.shared_features(study.cohorts, "expression")
    if study.away is None:
        pairs = [(split.train, split.test) for split in splits_of(study, folds, 1, seed)]
    else:
        pairs = [(np.arange(len(y)), len(y) + np.arange(len(study.away)))]
        y = np.append(y, study.away.y)
        pools[1] = matching.rescaled(*pools) if study.rescales_genes else pools[1]
    y, parts = cut_at(y, study.horizon), []
    for train, test in pairs:
        score = np.zeros(len(y))
        if entry := study.entries.get(ev.CLINICAL_ONLY):
            score = entry.fit(X.iloc[train], y[train]).model.predict(X[entry.columns])
        parts.append(_Fold(train, test, score - score[train].mean()))
    pool, rng = np.vstack(pools), np.random.default_rng(seed)
    count = lists if pool.shape[1] >= 2 * size else 0
    drawn = [rng.choice(pool.shape[1], size, replace=False) for _ in range(count)]
    gain = _gain(X[own].to_numpy(), study.measured.weights, y, parts)
    random = _random_gains(pool, drawn, study.measured.weights, y, parts)
    return Standing(ev.Estimate(gain.value, gain.low, gain.high), random, pool.shape[1])


@cached
def _random_gains(
    pool: np.ndarray, drawn: list, weights: tuple | None, y: np.ndarray, parts: list[_Fold]
) -> np.ndarray:
    return np.array([_gain(pool[:, genes], weights, y, parts).value for genes in drawn])


def _gain(genes: np.ndarray, weights: tuple | None, y: np.ndarray, parts: list[_Fold]) -> Score:
    with_genes, without = [], []
    for train, test, clinical in parts:
        scorer = SignatureScore(weights)
        design = np.column_stack([clinical[train], scorer.fit_transform(genes[train], y[train])])
        order, sets = read_outcomes(y[train], len(train))
        coef = efron_fit(design[order], sets).coef
        with_genes.append(np.column_stack([clinical[test], scorer.transform(genes[test])]) @ coef)
        without.append(clinical[test])
    tested = y[np.concatenate([part.test for part in parts])]
    more, less = (ev.concordance(tested, np.concatenate(each)) for each in (with_genes, without))
    return more - less
