"""The one guard against censoring weights that cannot work.

The weights let patients who were followed to the horizon stand in for those who were not. That
fails if there are almost none, or if a model can tell the two apart, as by the year of diagnosis:
among recent patients only those who died have a known status, so "recent" looks like "at risk".
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from bclit.core.checks import as_causes
from bclit.evaluation.follow_up import FollowUp
from bclit.evaluation.metrics import weighted_auc
from bclit.survival.censoring import censoring_survival, censoring_weights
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
    parts = _groups(rankdata(score))
    rows = [(score[p].mean(), float(censoring_survival(y[p], horizon)), p.sum()) for p in parts]
    return pd.DataFrame(rows, columns=["score", "followed", "patients"])


def unsupported(
    follow_up: FollowUp, risk: np.ndarray, tested: np.ndarray | None = None
) -> tuple[tuple[str, ...], str]:
    """The measures that these patients cannot support for these risks, and a sentence on why.

    If only some of the patients have a risk, ``tested`` gives their outcomes.
    """
    weights = follow_up.weight[follow_up.free]
    if len(weights) < FEWEST_FREE and (weights > LARGEST_WEIGHT).all():
        return AT_HORIZON, (
            f"Fewer than {FEWEST_FREE} patients were followed to the horizon of "
            f"{follow_up.horizon:.3g} without an event, which is too few to tell the risk by "
            "then. The measures that need it are withheld; choose a shorter horizon."
        )
    y = follow_up.causes if tested is None else tested
    if reason := uneven_follow_up(y, risk, follow_up.horizon, LEAST_Z_SURVIVAL):
        return WEIGHTED, f"The AUC and the Brier score are withheld, because {reason}."
    return (), ""


def could_be_uneven(y: np.ndarray, horizon: float) -> bool:
    """Whether enough patients were lost before ``horizon`` for one group to fall that short."""
    return bool(1 - censoring_survival(y, horizon) > (1 - LEAST_RATIO) / GROUPS)


def uneven_follow_up(y: np.ndarray, score: np.ndarray, horizon: float, z: float) -> str | None:
    """How follow-up differs with held-out ``score``, if by too much for weights, beyond chance."""
    weight, rank = censoring_weights(y := as_causes(y), horizon), rankdata(score)
    lost = weight == 0
    order = np.lexsort((~lost, y["time"]))[::-1]
    if abs(RiskSets(lost[order], y["time"][order]).z_scores(rank[order, None])[0]) < z:
        return None
    y["time"][~lost & (y["cause"] == 0)] = np.inf
    own, followed = np.zeros(len(y)), []
    for group in _groups(rank):
        own[group] = censoring_weights(y[group], horizon)
        followed.append(float(censoring_survival(y[group], horizon)))
    had_event = (y["cause"] == 1) & (y["time"] <= horizon)
    shift = (weighted_auc(had_event, rank, weight) - weighted_auc(had_event, rank, own)).value
    least, most = min(followed), max(followed)
    if least >= LEAST_RATIO * most or (least > FEWEST_FOLLOWED and abs(shift) < LEAST_SHIFT):
        return None
    return (
        f"the chance of being followed for {horizon:.3g} years runs from {least:.0%} to "
        f"{most:.0%} with the prediction, so censoring weights would mistake short follow-up "
        "for risk"
    )


def _groups(rank: np.ndarray) -> list[np.ndarray]:
    group = (rank - 1) * GROUPS // len(rank)
    return [group == each for each in np.unique(group)]
