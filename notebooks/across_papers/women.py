"""What predicted risks mean for groups of women: who crosses a threshold, and who relapses."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit import evaluation as ev
from bclit.evaluation.follow_up import FollowUp

from .inclusion import Analysis
from .pooling import UNKNOWN

DOWN, UP, RELAPSED = "moved below", "moved above", "relapsed (%)"
THRESHOLDS = np.arange(5, 55, 5)


class Group(NamedTuple):
    """Some women, their relapses, and the cumulative incidence of relapse as a percentage."""

    patients: int
    events: int
    percent: ev.Estimate


def relapsed(follow_up: FollowUp, among: ArrayLike) -> Group:
    """The interval is Wilson's, for as many women as would be this precise without censoring."""
    among = np.asarray(among)
    patients, events = int(among.sum()), int(follow_up.event[among].sum())
    if not follow_up.free[among].any():
        return Group(patients, events, UNKNOWN)
    share = follow_up.observed(among)
    size = (
        share.value * (1 - share.value) / share.error**2 if events else follow_up.free[among].sum()
    )
    found = ev.proportion(share.value * size, size)
    return Group(
        patients, events, ev.Estimate(100 * found.value, 100 * found.low, 100 * found.high)
    )


def reclassified(
    analysis: Analysis, risks: Mapping[str, pd.DataFrame], old: str, new: str, threshold: float
) -> pd.DataFrame:
    """A :class:`Group` for each way in which the ``new`` model may move a woman's ``old`` risk."""
    rows = {}
    if analysis.pooled:
        table, follow_up = analysis.together(risks)
        before, after = table[old] > threshold, table[new] > threshold
        groups = {"stayed below": ~before & ~after, DOWN: before & ~after}
        groups |= {UP: ~before & after, "stayed above": before & after}
        rows = {label: relapsed(follow_up, among) for label, among in groups.items()}
    index = pd.Index(list(rows), name=f"predicted risk (threshold {100 * threshold:g}%)")
    return pd.DataFrame(list(map(tuple, rows.values())), index, ["patients", "events", RELAPSED])


def decision_curves(
    analysis: Analysis, risks: Mapping[str, pd.DataFrame], models: list[str]
) -> pd.DataFrame:
    """The net benefit of each model and of treating everyone, per 100 of the pooled patients."""
    table, follow_up = analysis.together(risks)
    rows = []
    for policy, risk in table[models].assign(**{"treat everyone": 1.0}).items():
        for percent in THRESHOLDS:
            value = follow_up.net_benefit(risk.to_numpy(), percent / 100).value
            treated = (risk > percent / 100).sum() if policy in models else np.nan
            rows.append((policy, percent, 100 * value, len(risk) - treated, treated))
    return pd.DataFrame(rows, columns=["policy", "threshold", "value", "so_far", "support"])
