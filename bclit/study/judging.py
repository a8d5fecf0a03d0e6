"""Closer looks at a study's risks: for decisions, within subgroups, and after recalibration."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit.cohorts import Cohort
from bclit.errors import BclitError, suggest
from bclit.evaluation.encoding import round_number
from bclit.evaluation.follow_up import FollowUp
from bclit.study import matching
from bclit.study.design import MODEL, WITHOUT_GENES, WITHOUT_MARKERS
from bclit.study.performance import CALIBRATION, Case
from bclit.study.written import ENDS

TREAT_ALL = "treat everyone"
FEWEST_EVENTS = 10  # in a subgroup that is scored, and as many without one
FEWEST_ON_A_SIDE = 20  # of a threshold; fewer give an interval that is too narrow to trust


def decision_curves(case: Case) -> pd.DataFrame:
    """The net benefit of each ``strategy`` by ``threshold``, for patients with every prediction."""
    skipped = {*case.ranks_only, ev.TRIVIAL, WITHOUT_MARKERS, WITHOUT_GENES}
    risks = pd.DataFrame({name: r for name, r in case.risks.items() if name not in skipped})
    risks, thresholds, curves = risks.dropna(), np.arange(1, 96) / 100, {}
    y = case.cohort.y_competing[risks.index]
    thresholds = thresholds[thresholds <= max(0.1, risks[MODEL].quantile(0.95))]
    for name, risk in risks.items():
        below = np.sort(risk).searchsorted(thresholds, "right")
        counts = {"so_far": below, "support": len(y) - below}
        curves[name] = ev.net_benefit(y, risk, case.horizon, thresholds).assign(**counts)
    curves[TREAT_ALL] = ev.net_benefit(y, np.ones(len(y)), case.horizon, thresholds)
    return pd.concat(curves, names=["strategy"]).reset_index()


def useful_thresholds(case: Case) -> list[int]:
    """The percentages, in steps of 5, at which the model clearly beats treating all and none."""
    follow_up, risk, clear = FollowUp(case.cohort.y_competing, case.horizon), case.risks[MODEL], []
    for percent in range(5, 96, 5):
        ours, everyone = (follow_up.net_benefit(r, percent / 100) for r in (risk, 1 + 0 * risk))
        treated = (risk > percent / 100).sum()
        if min(treated, len(risk) - treated) >= FEWEST_ON_A_SIDE and ours.low > 0:
            clear += [percent] * bool((ours - everyone).low > 0)
    return clear


def usual_subgroups(cohort: Cohort) -> list[str]:
    """Age, nodes, ER status and treatment, as far as the cohort has them."""
    standard = [name for name in ("age", "node_positive", "er") if name in cohort.standard]
    return [*standard, *cohort.treatments]


def groups_of(cohort: Cohort, name: str) -> pd.Series:
    """Each patient's subgroup. A number with many values is split at its median, and age at 50."""
    values = matching.counterpart(cohort, name)
    if values is None:
        known = suggest(name, [*cohort.clinical, *cohort.standard])
        raise BclitError(f"{cohort.name} has no variable {name!r} to make subgroups by. {known}")
    if values.dtype.kind not in "iuf":
        return values.astype(object).map(lambda level: f"{name}: {level}", na_action="ignore")
    if values.nunique() <= 5:
        words = {0: "no", 1: "yes"} if values.dropna().isin([0, 1]).all() else {}
        return values.map(lambda x: f"{name}: {words.get(x, f'{x:g}')}", na_action="ignore")
    cut = round_number(values.median(), values.std() / 3)
    cut = 50 if name.casefold() == "age" and values.min() < 50 else cut
    labels = np.where(values <= cut, f"{name}: up to {cut:g}", f"{name}: over {cut:g}")
    return pd.Series(labels, values.index).mask(values.isna())


def by_subgroup(case: Case, names: Sequence[str]) -> pd.DataFrame:
    """``variable, subgroup, patients, measure, value, low, high``; NaN where patients are too few.

    A variable is left out unless it divides the patients, and some subgroup can be judged.
    """
    rows, events = [], FollowUp(case.cohort.y_competing, case.horizon).event
    measures = ["harrell_c", *CALIBRATION[:2] * (MODEL not in case.ranks_only)]
    for name in names:
        groups, own = groups_of(case.cohort, name).fillna(f"{name}: missing"), []
        for label in sorted(groups.unique(), key=lambda text: (": over " in text, text)):
            members, table = (groups == label).to_numpy(), pd.DataFrame(np.nan, measures, ENDS)
            if min(events[members].sum(), (~events[members]).sum()) >= FEWEST_EVENTS:
                with contextlib.suppress(BclitError):  # Nobody of it may reach the horizon.
                    table = case.validate(among=members)
            own += [(name, label, members.sum(), each, *table.loc[each]) for each in measures]
        rows += own * bool(groups.nunique() > 1 and np.isfinite([row[4] for row in own]).any())
    return pd.DataFrame(rows, columns=["variable", "subgroup", "patients", "measure", *ENDS])


def recalibrations(
    y: np.ndarray, risk: np.ndarray, horizon: float, seed: int = 0
) -> tuple[pd.DataFrame, list[str]]:
    """Each update's ``shift`` and ``slope`` with its measures on patients whom it did not see,
    and the updates whose paired interval shows a lower Brier score.
    """
    rows = {"none": (ev.Recalibration(0.0, 1.0), risk)}
    follow_up = FollowUp(y, horizon)
    if min(follow_up.event.sum(), follow_up.free.sum()) >= FEWEST_EVENTS:
        for name, slope in {"new baseline": False, "new baseline and slope": True}.items():
            held_out = np.empty(len(y))
            for split in ev.kfold(follow_up.event + 2 * follow_up.free, 10, seed=seed):
                update = ev.recalibrate(y[split.train], risk[split.train], horizon, slope)
                held_out[split.test] = update(risk[split.test])
            rows[name] = (ev.recalibrate(y, risk, horizon, slope), held_out)
    table = {
        name: {"shift": update.shift, "multiplier": update.slope}
        | ev.validate(y, unseen, horizon).value[["observed_to_expected", "ici", "brier"]].to_dict()
        for name, (update, unseen) in rows.items()
    }
    gains = {name: ev.compare_risks(y, new, risk, horizon) for name, (_, new) in rows.items()}
    helpful = [name for name, gain in gains.items() if gain.high["brier"] < 0]
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("update"), helpful
