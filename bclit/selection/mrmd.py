"""Maximum relevance, maximum distance (MRMD; Zou and others, 2016)."""

import numpy as np
from sklearn.metrics import pairwise_distances_chunked

from bclit.selection.forward import ForwardSelector
from bclit.selection.labelled import Labelled


class MRMD(ForwardSelector):
    """Choose features by maximum relevance and maximum distance (MRMD).

    A feature's score is its relevance plus its mean Euclidean distance from all the features.
    Relevance is the absolute correlation with the class; with several classes, the largest over
    each class against the rest. Distance is between standardised features, where the MRMD 2.0
    program uses raw values. Time grows with the square of the number of features, so filter first.

    Parameters
    ----------
    n_features_to_select : int or sequence of int, default=1, 2, ..., 20
        A number, or a sequence of numbers to try; each is capped at the number of features.
    estimator : estimator, optional
        The classifier that scores each size; by default Gaussian naive Bayes.
    scoring : str, default="balanced_accuracy"
        ``"balanced_accuracy"`` or ``"accuracy"``. The smallest size wins a tie.
    cv : int, splitter or "oob", default=5
        A number of folds, a splitter, or ``"oob"`` for a forest's out-of-bag predictions.

    Attributes
    ----------
    selected_ : ndarray
        The positions of the kept features, in the order of choice.
    order_ : ndarray
        The positions of all the ranked features.
    scores_ : ndarray
        The score of each of those.
    size_scores_ : dict
        The score of each size tried. The ranking saw the same patients, so these scores are
        optimistic: they serve to choose a size, not to report.

    References
    ----------
    Zou Q, Zeng J, Cao L and Ji R (2016). A novel features ranking metric with application to
    scalable visual and bioinformatics data classification. *Neurocomputing* 173:346-354.
    """

    def _rank(self, data: Labelled, count: int) -> tuple[np.ndarray, np.ndarray]:
        values = data.X.astype(float)
        features = _unit_columns(values, data.weight)
        classes = _unit_columns(np.eye(data.y.max() + 1)[data.y], data.weight)
        relevance = np.abs(classes.T @ features).max(axis=0)
        points = features / 2  # so that distances run from 0 to 1, like relevance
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
