"""A study's patients: who was left out, what they are like, and whether they are enough."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bclit.baselines import PlainCox
from bclit.cohorts import Cohort
from bclit.core.checks import as_outcomes
from bclit.evaluation.descriptions import FEWEST_SHOWN
from bclit.evaluation.sample_size import greatest_r2, patients_needed
from bclit.study import matching
from bclit.study.design import Study
from bclit.study.terms import Terms
from bclit.survival.causes import cut_at
from bclit.survival.kaplan_meier import survival_at

ROLES = ("development", "validation")
PLANNED_SHARE = 0.15  # of the greatest R², a modest guess for want of an earlier model
WITHHELD = "withheld"


def side_by_side(study: Study, also: Sequence[str] = (), least: int = FEWEST_SHOWN) -> pd.DataFrame:
    """The outcome, the predictors and ``also`` these variables, with a column for each cohort.

    No count under ``least`` is shown, named, or left to be found by subtraction.
    """
    tables = [table[study.predictors] for table in (study.X, study.away_X) if table is not None]
    for name in also:
        found = [x for c in study.cohorts if (x := matching.variable(c, name)) is not None]
        if len(found) == len(tables) and found[0].name not in tables[0]:
            tables = [t.assign(**{name: v}) for t, v in zip(tables, found, strict=True)]
    continuous = [n for n, x in tables[0].items() if x.dtype.kind in "iuf" and x.nunique() > 5]
    columns = {}
    for role, cohort, table in zip(ROLES, study.cohorts, tables, strict=False):
        cells = {("patients", ""): f"{len(cohort):,}"}
        cells |= _outcome(cohort, study.horizon, least)
        for name, values in table.items():
            rows = _spread(values, least) if name in continuous else _counts(values, least)
            cells |= {(str(name), level): text for level, text in rows.items()}
        columns[cohort.name if study.away is None else f"{role}: {cohort.name}"] = cells
    keys = list(dict.fromkeys(key for cells in columns.values() for key in cells))
    order = [name for name, _ in keys]
    keys.sort(key=lambda key: order.index(key[0]))
    absent = "none" if least == 1 else "–"
    table = {name: [cells.get(key, absent) for key in keys] for name, cells in columns.items()}
    return pd.DataFrame(keys, columns=["variable", "level"]).assign(**table)


def median_follow_up(y: np.ndarray) -> float:
    """The time at which half would still be followed if nobody had the event."""
    reverse = as_outcomes(y)
    reverse["event"] = ~reverse["event"]
    if not reverse["event"].any():
        return np.nan
    times = np.unique(reverse["time"])
    return float(times[survival_at(reverse, times) <= 0.5].min(initial=np.inf))


def _outcome(cohort: Cohort, horizon: float, least: int) -> dict[tuple[str, str], str]:
    y = cut_at(cohort.y, horizon)
    lost = np.where(y["time"] < horizon, "lost before then", "free of it")
    status = pd.Series(np.where(y["event"], "had the event", lost))
    if status[~y["event"]].value_counts().min() < least:
        # The report gives the events, so to withhold them here would hide nothing.
        status = status.where(y["event"], "free of it or lost")
    cells = {(f"at {horizon:g} years", k): text for k, text in _counts(status, least).items()}
    if np.isfinite(median := median_follow_up(cohort.y)):
        cells["follow-up, years", "median"] = f"{median:.1f}"
    return cells


def _spread(values: pd.Series, least: int) -> dict[str, str]:
    cells = {"median (quartiles)": WITHHELD}
    if values.count() >= 4 * least - 3:
        quartiles = values.quantile([0.5, 0.25, 0.75])
        cells["median (quartiles)"] = "{:.4g} ({:.4g} to {:.4g})".format(*quartiles)
    if gaps := int(values.isna().sum()):
        few = f"fewer than {least}" if gaps < least else WITHHELD
        cells["missing"] = few if min(gaps, values.count()) < least else _share(gaps, len(values))
    return cells


def _counts(values: pd.Series, least: int) -> dict[str, str]:
    counts = values.value_counts(dropna=False, sort=False).sort_index()
    labels = (
        "missing" if pd.isna(x) else f"{x:g}" if isinstance(x, float) else x for x in counts.index
    )
    counts = counts.set_axis(list(map(str, labels)))[lambda count: count > 0]
    cells = {level: _share(n, len(values)) for level, n in counts[counts >= least].items()}
    rest = int(counts[counts < least].sum())
    if 0 < rest < least and cells:
        cells[counts[counts >= least].idxmin()] = WITHHELD
    if rest:
        cells["rarer"] = f"fewer than {least}" if rest < least else _share(rest, len(values))
    return cells


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.0%})"


def parameter_count(study: Study) -> int:
    """The coefficients that a Cox model of the study's predictors, genes and blocks would have."""
    terms = Terms(splines=study.model_name != "linear_cox").fit(study.X[study.predictors])
    count = len(terms.means_) + study.X.shape[1] - len(study.predictors)
    if study.measured and study.measured.weights:
        count -= len(study.measured.genes) - 1
    if study.measured and study.model_name == "cox":
        count += 1  # The score's bend.
    return max(count, 1)


def sample_size(study: Study) -> pd.DataFrame:
    """The patients that each of Riley's criteria asks for, under a planned and the fitted R².

    The fitted one is a Cox model's of the clinical predictors, less its expected optimism. It is
    left out where that model shows no signal.
    """
    y, parameters = cut_at(study.home.y, study.horizon), parameter_count(study)
    fits = {"planned": PLANNED_SHARE * greatest_r2(y["event"].mean())}
    terms = Terms().fit_transform(study.X[study.predictors])
    if 0 < terms.shape[1] < y["event"].sum():
        statistic = PlainCox().fit(terms, y).likelihood_ratio_
        if statistic > terms.shape[1]:
            fits["fitted"] = -np.expm1(-statistic / len(y)) * (1 - terms.shape[1] / statistic)
    rate, follow_up = y["event"].sum() / y["time"].sum(), y["time"].mean()
    rows = {
        name: {"r2": r2, **patients_needed(parameters, r2, rate, follow_up, study.horizon)}
        for name, r2 in fits.items()
        if r2 < min(0.85, greatest_r2(y["event"].mean()))
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("signal")
    return table.assign(needed=table.drop(columns="r2").max(axis=1))
