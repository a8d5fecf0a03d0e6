"""Scores of one set of predictions. A score that is undefined on these patients is NaN.

The survival scores follow scikit-survival, ties included, in a small part of its time.
"""

import numpy as np

from bclit.core.weights import chance_followed
from bclit.survival.concordance import concordance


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


def ranking_scores(positive: np.ndarray, score: np.ndarray, weight: np.ndarray) -> dict[str, float]:
    """Areas under the ROC and precision-recall curves, as scikit-learn has them."""
    positive, weight = np.asarray(positive, dtype=bool), np.asarray(weight, dtype=float)
    place = np.unique(-np.asarray(score, dtype=float), return_inverse=True)[1]
    true, false = np.bincount(place, weight * positive), np.bincount(place, weight * ~positive)
    if not (true.any() and false.any()) or np.isnan(score).any():
        return {"auc": np.nan, "aupr": np.nan}
    found, called, hit = true.cumsum(), (true + false).cumsum(), true > 0
    return {
        "auc": float(false @ (found - true / 2) / (found[-1] * false.sum())),
        "aupr": float(true[hit] @ (found[hit] / called[hit]) / found[-1]),
    }


def harrell_c(y: np.ndarray, risk: np.ndarray) -> float:
    """Harrell's concordance."""
    return concordance(y, _ranks(risk)).value


def weighted_c(y: np.ndarray, risk: np.ndarray, horizon: float, weight: np.ndarray) -> float:
    """Uno's concordance before ``horizon``, given each patient's :func:`event_weights`."""
    return concordance(y, _ranks(risk), np.nextafter(horizon, 0), weight**2).value


def weighted_brier(
    y: np.ndarray, survival: np.ndarray, times: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The Brier score at each of ``times``, given the patients' :func:`brier_weights`."""
    return np.mean(weight * (~_failed(y, times) - survival) ** 2, axis=0)


def event_weights(cohort_y: np.ndarray, times: np.ndarray) -> np.ndarray:
    """One over the chance of being followed past each time, or up to it where follow-up ends."""
    past = chance_followed(cohort_y, np.nextafter(np.asarray(times, dtype=float), np.inf))
    chance = np.where(past > 0, past, chance_followed(cohort_y, times))
    return np.divide(1, chance, out=np.zeros(len(chance)), where=chance > 0)


def brier_weights(cohort_y: np.ndarray, y: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each patient's weight at each of ``times``: zero once she has been censored."""
    time = y["time"][:, None]
    # Where follow-up was cut at the horizon, those who reached it are its survivors.
    followed = (time > times) | ((time == times) & (times == cohort_y["time"].max()))
    at_event = event_weights(cohort_y, y["time"])[:, None]
    return np.where(_failed(y, times), at_event, followed * event_weights(cohort_y, times))


def _failed(y: np.ndarray, times: np.ndarray) -> np.ndarray:
    return y["event"][:, None] & (y["time"][:, None] <= times)


def _ranks(risk: np.ndarray) -> np.ndarray:
    """Ranks in which risks that differ only by rounding are tied."""
    values, place = np.unique(np.asarray(risk, dtype=float), return_inverse=True)
    if not np.isfinite(values).all():
        return values[place]
    size = np.maximum(abs(values[1:]), np.median(abs(values)))
    return np.append(0, np.diff(values) > 1e-12 * size).cumsum()[place]
