"""The guard against censoring weights that cannot work.

The weights let patients who were followed to the horizon stand in for those who were not. That
fails if a model can tell the two apart, as by the year of diagnosis: among recent patients only
those who died have a known status, so "recent" looks like "at risk".
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit.core.checks import as_outcomes
from bclit.core.weights import chance_followed, status_at
from bclit.evaluation.metrics import ranking_scores
from bclit.survival.risk_sets import RiskSets

GROUPS = 5
# Old patients are often lost sooner, to little effect. So follow-up must fall by a third from one
# group to another, and weights from within each group must move the AUC by this much.
LEAST_RATIO, LEAST_SHIFT = 2 / 3, 0.02
FEWEST_FOLLOWED = 0.1  # With a smaller share, a group's own weights are no check.
# The z of the trend. Chance reaches the first once in 2,000 models. A classifier is fitted with the
# weights and seeks their flaw out; a survival model can only meet it by accident.
LEAST_Z_CLASSIFIER, LEAST_Z_SURVIVAL = 3.5, 5.0


def follow_up_table(y: np.ndarray, score: ArrayLike, horizon: float) -> pd.DataFrame:
    """``score, followed, patients``: the chance of being followed to ``horizon``, by fifths.

    Censoring weights assume that it is the same in every row. Equal scores share a row.
    """
    y, score = as_outcomes(y), np.asarray(score, dtype=float)
    parts = _groups(score)
    rows = [(score[p].mean(), float(chance_followed(y[p], horizon)), p.sum()) for p in parts]
    return pd.DataFrame(rows, columns=["score", "followed", "patients"])


def could_be_uneven(y: np.ndarray, horizon: float) -> bool:
    """Whether enough patients were lost before ``horizon`` for one group to fall that short."""
    return bool(1 - chance_followed(y, horizon) > (1 - LEAST_RATIO) / GROUPS)


def uneven_follow_up(y: np.ndarray, score: np.ndarray, horizon: float, z: float) -> str | None:
    """How follow-up differs with held-out ``score``, if by too much for weights, beyond chance."""
    followed = follow_up_table(y, score, horizon).followed
    if followed.min() >= LEAST_RATIO * followed.max():
        return None
    if followed.min() > FEWEST_FOLLOWED and _shift_in_auc(y, score, horizon) < LEAST_SHIFT:
        return None
    lost = ~y["event"] & (y["time"] < horizon)
    order = np.lexsort((lost, -y["time"]))
    ranks = pd.Series(score).rank().to_numpy()[order, None]
    if abs(RiskSets(lost[order], y["time"][order]).z_scores(ranks)[0]) < z:
        return None
    return (
        f"the chance of being followed for {horizon:.3g} years runs from {followed.min():.0%} to "
        f"{followed.max():.0%} with its prediction, so censoring weights would mistake short "
        "follow-up for risk"
    )


def _groups(score: np.ndarray) -> list[np.ndarray]:
    group = (pd.Series(score).rank().to_numpy() - 1) * GROUPS // len(score)
    return [group == each for each in np.unique(group)]


def _shift_in_auc(y: np.ndarray, score: np.ndarray, horizon: float) -> float:
    had_event, pooled = status_at(y, horizon)
    own = np.zeros(len(y))
    for group in _groups(score):
        known = group & (pooled > 0)
        own[known] = 1 / chance_followed(y[group], np.minimum(y["time"][known], horizon))
    first, second = (ranking_scores(had_event, score, weight)["auc"] for weight in (pooled, own))
    return abs(first - second)
