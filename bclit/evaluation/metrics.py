"""Measures of predicted classes. One that is undefined on these patients is NaN."""

import numpy as np

from bclit.survival.concordance import ranks
from bclit.survival.influence import Score


def confusion(truth: np.ndarray, called: np.ndarray, weight: np.ndarray, size: int) -> np.ndarray:
    """Weighted counts of class codes, with the truth in rows."""
    return np.bincount(truth * size + called, weight, size * size).reshape(size, size)


def confusion_scores(counts: np.ndarray) -> dict[str, float]:
    """Scores of a confusion matrix; with two classes, the second is the positive one."""
    with np.errstate(invalid="ignore", divide="ignore"):
        actual, called, right = counts.sum(axis=1), counts.sum(axis=0), np.diag(counts)
        recall = right / actual
        scores = {
            "accuracy": right.sum() / counts.sum(),
            "balanced_accuracy": recall[actual > 0].mean() if (actual > 0).sum() > 1 else np.nan,
        }
        if len(counts) == 2:
            spread = np.sqrt(actual.prod() * called.prod())
            scores |= {
                "sensitivity": recall[1],
                "specificity": recall[0],
                "precision": right[1] / called[1],
                "f1": 2 * right[1] / (actual[1] + called[1]),
                "mcc": (right.prod() - counts[0, 1] * counts[1, 0]) / spread if spread else 0.0,
            }
    return scores


def weighted_auc(positive: np.ndarray, rank: np.ndarray, weight: np.ndarray) -> Score:
    """The chance that a positive patient outranks a negative one, with ties counting for half."""
    cases, controls = (weight * each / (weight @ each or np.nan) for each in (positive, ~positive))
    tied_cases, tied_controls = np.bincount(rank, cases), np.bincount(rank, controls)
    outranks = (tied_controls.cumsum() - tied_controls / 2)[rank]
    outranked = 1 - (tied_cases.cumsum() - tied_cases / 2)[rank]
    value = round(float(cases @ outranks), 14)
    return Score(value, cases * (outranks - value) + controls * (outranked - value))


def ranking_scores(positive: np.ndarray, score: np.ndarray, weight: np.ndarray) -> dict[str, float]:
    """Areas under the ROC and precision-recall curves, as scikit-learn has them."""
    positive, weight = np.asarray(positive, dtype=bool), np.asarray(weight, dtype=float)
    score = np.asarray(score, dtype=float)
    auc = np.nan if np.isnan(score).any() else weighted_auc(positive, ranks(score), weight).value
    if np.isnan(auc):
        return {"auc": np.nan, "aupr": np.nan}
    place = ranks(-score)
    true, called = np.bincount(place, weight * positive), np.bincount(place, weight).cumsum()
    found, hit = true.cumsum(), true > 0
    return {"auc": auc, "aupr": float(true[hit] @ (found[hit] / called[hit]) / found[-1])}
