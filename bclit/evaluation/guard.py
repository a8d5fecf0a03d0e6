"""The one guard against censoring weights that cannot work.

The weights let patients who were followed to the horizon stand in for those who were not. That
fails if there are almost none, or if a model can tell the two apart, as by the year of diagnosis:
among recent patients only those who died have a known status, so "recent" looks like "at risk".
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit.core.checks import as_causes
from bclit.evaluation.follow_up import FollowUp
from bclit.evaluation.metrics import weighted_auc
from bclit.survival.censoring import censoring_survival, censoring_weights
from bclit.survival.concordance import ranks
from bclit.survival.risk_sets import RiskSets

WEIGHTED = ("auc", "brier", "scaled_brier", "ibs", "sensitivity", "specificity")
AT_HORIZON = (*WEIGHTED, "observed_to_expected", "excess", "ici", "e50", "e90", "net_benefit")
# Under this many patients at the horizon, each standing for several, intervals miss too often.
FEWEST_FREE, LARGEST_WEIGHT = 10, 2

GROUPS = 5
# Old patients are often lost sooner, to little effect. So follow-up must fall by a third from one
# group to another, and weights from within each group must move the AUC by this much.
LEAST_RATIO, LEAST_SHIFT = 2 / 3, 0.02
FEWEST_FOLLOWED = 0.1  # With a smaller share, a group's own weights are no check.
# The z of the trend. Chance reaches the first once in 2,000 models. A classifier is fitted with the
# weights and seeks their flaw out; a survival model can only meet it by accident.
LEAST_Z_CLASSIFIER, LEAST_Z_SURVIVAL = 3.5, 5.0


def follow_up_table(y: np.ndarray, score: ArrayLike, horizon: float) -> pd.DataFrame:
    """Give the chance of being followed to the horizon, in fifths of the patients by their score.

    Censoring weights assume that this chance is the same in every row.

    Parameters
    ----------
    y : structured array
        The event (or its cause) and the time.
    score : array-like
        A prediction for each patient. Equal scores share a row.
    horizon : float
        The time, in the unit of ``y``.

    Returns
    -------
    DataFrame
        The mean ``score``, the chance of being ``followed``, and the number of ``patients``.
    """
    y, score = as_causes(y), np.asarray(score, dtype=float)
    parts = _groups(ranks(score))
    rows = [(score[p].mean(), float(censoring_survival(y[p], horizon)), p.sum()) for p in parts]
    return pd.DataFrame(rows, columns=["score", "followed", "patients"])


def unsupported(
    follow_up: FollowUp,
    risk: np.ndarray,
    tested: FollowUp | None = None,
    z: float = LEAST_Z_SURVIVAL,
) -> tuple[tuple[str, ...], str]:
    """The measures that these patients cannot support for these risks, and a clause on why.

    If only some of the patients have a risk, ``tested`` gives their outcomes.
    """
    weights = follow_up.weight[follow_up.free]
    if len(weights) < FEWEST_FREE and (weights > LARGEST_WEIGHT).all():
        return AT_HORIZON, (
            f"fewer than {FEWEST_FREE} patients were followed to the horizon of "
            f"{follow_up.horizon:.3g} without an event, which is too few to tell the risk by then"
        )
    reason = _uneven_follow_up(tested or follow_up, ranks(risk), z)
    return WEIGHTED if reason else (), reason


def withheld(measures: tuple[str, ...], reason: str) -> str:
    """What :func:`unsupported` found, as a sentence for a table that lacks those measures."""
    if measures == WEIGHTED:
        return f"The AUC and the Brier score are withheld, because {reason}."
    return (
        f"{reason.capitalize()}. The measures that need it are withheld; choose a shorter horizon."
    )


def could_be_uneven(y: np.ndarray, horizon: float) -> bool:
    """Whether enough patients were lost before ``horizon`` for one group to fall that short."""
    return bool(1 - censoring_survival(y, horizon) > (1 - LEAST_RATIO) / GROUPS)


def _uneven_follow_up(follow_up: FollowUp, rank: np.ndarray, z: float) -> str:
    """How follow-up differs with held-out ``rank``, if by too much for weights, beyond chance."""
    order, losses = RiskSets.sort(follow_up.lost, follow_up.y["time"])
    if abs(losses.z_scores(_midranks(rank)[order, None])[0]) < z:
        return ""
    y, horizon = follow_up.causes.copy(), follow_up.horizon
    y["time"][follow_up.free] = np.inf
    own, followed = np.zeros(len(y)), []
    for group in _groups(rank):
        own[group] = censoring_weights(y[group], horizon)
        followed.append(float(censoring_survival(y[group], horizon)))
    shift = (follow_up.auc(rank) - weighted_auc(follow_up.event, rank, own)).value
    least, most = min(followed), max(followed)
    if least >= LEAST_RATIO * most or (least > FEWEST_FOLLOWED and abs(shift) < LEAST_SHIFT):
        return ""
    return (
        f"the chance of being followed for {horizon:.3g} years runs from {least:.0%} to "
        f"{most:.0%} with the prediction, so censoring weights would mistake short follow-up "
        "for risk"
    )


def _midranks(rank: np.ndarray) -> np.ndarray:
    tied = np.bincount(rank)
    return (tied.cumsum() - (tied - 1) / 2)[rank]


def _groups(rank: np.ndarray) -> list[np.ndarray]:
    group = (_midranks(rank) - 1) * GROUPS // len(rank)
    return [group == each for each in np.unique(group)]
