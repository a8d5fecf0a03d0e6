"""Maximum relevance, maximum distance (MRMD; Zou and others, 2016)."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import pairwise_distances_chunked

from bclit.selection.forward import ForwardSelector
from bclit.selection.labelled import Labelled


@dataclass(repr=False, eq=False, kw_only=True)
class MRMD(ForwardSelector):
    """Rank features by Pearson relevance plus mean Euclidean distance from all the features.

    Relevance is the absolute correlation with the class; with several classes, the largest over
    each class against the rest. Time grows with the square of the number of features, so filter
    first.

    Parameters
    ----------
    standardise
        Measure distance between standardised features, on a scale from 0 to 1 like relevance.
        False adds the raw distance, as the ranking in the MRMD 2.0 program does; the result
        then depends on the units, and distance usually outweighs relevance.
    """

    standardise: bool = True

    def _rank(self, data: Labelled, count: int) -> tuple[np.ndarray, np.ndarray]:
        values = data.X.astype(float)
        features = _unit_columns(values, data.weight)
        classes = _unit_columns(np.eye(data.y.max() + 1)[data.y], data.weight)
        relevance = np.abs(classes.T @ features).max(axis=0)
        scale = np.sqrt(data.weight / data.weight.mean())[:, None]
        points = features / 2 if self.standardise else values * scale
        means = pairwise_distances_chunked(
            points.T, reduce_func=lambda chunk, _: chunk.mean(axis=1), working_memory=64
        )
        scores = relevance + np.concatenate(list(means))
        scores[np.ptp(values, axis=0) == 0] = -np.inf  # a constant is distant but useless
        order = np.argsort(-scores, kind="stable")[:count]
        return order, scores[order]


def _unit_columns(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Columns whose dot products are their weighted correlations."""
    centred = (values - np.average(values, axis=0, weights=weight)) * np.sqrt(weight)[:, None]
    length = np.linalg.norm(centred, axis=0)
    return centred / np.where(np.ptp(values, axis=0) > 0, length, np.inf)
