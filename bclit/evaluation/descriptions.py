"""Descriptive tables: who the patients are, and what happened to them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sksurv.util import Surv

from bclit.core.checks import as_causes
from bclit.evaluation.intervals import proportion
from bclit.survival.causes import incidence_at
from bclit.survival.censoring import censoring_weights
from bclit.survival.kaplan_meier import survival_at

_MOST_LEVELS = 8
_STATUSES = {1: "had the event", 2: "had a competing event", 0: "free of the event", 3: "censored"}


def kaplan_meier_table(
    y: np.ndarray,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    least: int = 1,
    cause: int | None = None,
) -> pd.DataFrame:
    """Kaplan-Meier survival, or a cumulative incidence, for each group of patients.

    Parameters
    ----------
    y : structured array
        The event and the time in years. With competing events, the first field holds 0 for a
        censored patient, and 1, 2, ... for the kind of event.
    groups : array-like, optional
        Each patient's group. Patients without one are left out.
    times : array-like, optional
        The times to report. The default is every month.
    least : int, default=1
        A group's rows end when fewer patients than this are still at risk.
    cause : int, optional
        Report the cumulative incidence of this kind of event (the Aalen-Johansen estimate). By
        default, report the probability of being free of every kind.

    Returns
    -------
    DataFrame
        ``group``, ``time``, ``value`` with its 95% interval from ``low`` to ``high``, the
        patients ``at_risk``, and the number of events ``so_far``. The interval is by the delta
        method on the log-log scale, which is Greenwood's where there is one kind of event.

    Examples
    --------
    >>> y = np.array([(2, 1), (1, 2), (0, 3), (0, 4)], [("cause", int), ("time", float)])
    >>> kaplan_meier_table(y, times=[2], cause=1)[["time", "value", "at_risk"]]
       time  value  at_risk
    0   2.0   0.25        3
    """
    y = as_causes(y, cause or 1)
    y["cause"] = y["cause"].clip(max=2 if cause else 1)
    monthly = np.arange(np.floor(y["time"].max() * 12) + 1) / 12
    grid = monthly if times is None else np.asarray(times, dtype=float)
    labels = pd.Series(np.full(len(y), "all patients") if groups is None else groups)
    tables = []
    for group, rows in pd.Series(range(len(y))).groupby(
        labels.reset_index(drop=True), observed=True
    ):
        table = _incidence(y[rows], grid)
        if cause is None:
            table[["value", "low", "high"]] = 1 - table[["value", "high", "low"]].to_numpy()
        table.insert(0, "group", group)
        tables.append(table[table["at_risk"] >= least])
    return pd.concat(tables, ignore_index=True)


def calibration_table(
    y: np.ndarray, risk: ArrayLike, horizon: float, groups: int = 5, cause: int = 1
) -> pd.DataFrame:
    """Predicted and observed risk, in equal groups of patients from low risk to high.

    Parameters
    ----------
    y : structured array
        The event and the time, with or without competing events.
    risk : array-like
        Each patient's predicted risk by the horizon. Give each patient once: if the splits were
        repeated, average her predictions first.
    horizon : float
        The time by which the event is counted.
    groups : int, default=5
        The number of groups. There are fewer if one would have under ten patients, and patients
        with the same risk stay in one group.
    cause : int, default=1
        The kind of event that was predicted.

    Returns
    -------
    DataFrame
        The mean ``predicted`` risk, the cumulative incidence ``value`` with its 95% interval from
        ``low`` to ``high``, and the number of ``patients``.
    """
    y, risk, rows = as_causes(y, cause), np.asarray(risk), []
    lowest = [part[0] for part in np.array_split(np.sort(risk), max(1, min(groups, len(y) // 10)))]
    group = np.searchsorted(lowest, risk, side="right")
    for own in (np.flatnonzero(group == each) for each in np.unique(group)):
        seen = _incidence(y[own], np.array([horizon]))
        rows.append((risk[own].mean(), *seen.loc[0, ["value", "low", "high"]], len(own)))
    return pd.DataFrame(rows, columns=["predicted", "value", "low", "high", "patients"])


def patient_table(
    clinical: pd.DataFrame,
    y: np.ndarray | None = None,
    horizon: float = np.inf,
    least: int = 1,
) -> pd.DataFrame:
    """The usual first table of a paper: a median and quartiles, or counts, for each variable.

    Parameters
    ----------
    clinical : DataFrame
        A row for each patient. A number with up to five values is counted like a category.
    y : structured array, optional
        The event and the time in years, with or without competing events. If it is given, the
        table opens with the number of patients, what happened to them, and their follow-up.
    horizon : float, optional
        The time by which events are counted. The default is the end of follow-up.
    least : int, default=1
        Categories with fewer patients than this, and all after the commonest eight, are counted
        together as "other".

    Returns
    -------
    DataFrame
        ``variable``, ``level``, the number of ``patients``, and a ``summary`` in words. The
        ``support`` of a row is the number of patients whose own values it could tell.

    Examples
    --------
    >>> patient_table(pd.DataFrame({"grade": [1, 3, 3, None]}))[["level", "summary"]]
         level  summary
    0        1  1 (25%)
    1        3  2 (50%)
    2  missing  1 (25%)
    """
    total, rows = len(clinical), []

    def count(variable: object, level: str, n: int, is_a_value: bool = False) -> None:
        share = f"{n / total:.{int(not 0.01 <= n / total <= 0.99)}%}"
        rows.append((variable, level, n, f"{n:,} ({share})", n if is_a_value else np.nan))

    if y is not None:
        y, title = as_causes(y), f"status at {horizon:g} years" if horizon < np.inf else "outcome"
        rows.append(("patients", "", total, f"{total:,}", np.nan))
        status = np.where(y["time"] <= horizon, y["cause"].clip(max=2), 0)
        status[censoring_weights(y, horizon) == 0] = 3
        for code, level in _STATUSES.items():
            if n := (status == code).sum():
                count(title, level, n)
        if np.isfinite(median := median_follow_up(y)):
            rows.append(("follow-up, years", "median", total, f"{median:.1f}", total // 2))
    for name, values in clinical.items():
        known = values.dropna()
        if pd.api.types.is_numeric_dtype(known) and known.nunique() > 5:
            quartiles = (_level(float(f"{x:.4g}")) for x in known.quantile([0.5, 0.25, 0.75]))
            summary = "{} ({} to {})".format(*quartiles)
            rows.append((name, "median (quartiles)", len(known), summary, -(-len(known) // 4)))
        else:
            counts = known.value_counts()
            named = counts[counts >= least].head(_MOST_LEVELS).sort_index()
            for level, n in named.items():
                count(name, _level(level), n, is_a_value=True)
            if other := len(known) - named.sum():
                count(name, "other", other)
        if missing := total - len(known):
            count(name, "missing", missing)
    return pd.DataFrame(rows, columns=["variable", "level", "patients", "summary", "support"])


def median_follow_up(y: np.ndarray) -> float:
    """The time at which half of the patients would still be followed, had none had an event.

    Parameters
    ----------
    y : structured array
        The event and the time, with or without competing events.

    Returns
    -------
    float
        The median of the reverse Kaplan-Meier curve, or infinity if it stays above a half.
    """
    y = as_causes(y)
    times = np.unique(y["time"])
    followed = survival_at(Surv.from_arrays(y["cause"] == 0, y["time"]), times)
    return float(times[followed <= 0.5].min(initial=np.inf))


def support(values: ArrayLike, points: ArrayLike) -> np.ndarray:
    """Count the patients at or below each point, or those at or above it if they are fewer.

    Parameters
    ----------
    values : array-like
        Each patient's value. Missing values are not counted.
    points : array-like
        Points on the same scale, such as quantiles or the grid of a partial-dependence plot.

    Returns
    -------
    ndarray
        A count for each point. It is at least 1, since a point beyond the data can still tell
        where they end.

    Examples
    --------
    >>> support([1, 2, 3, 4, 90, np.nan], [3, 90]).tolist()
    [3, 1]
    """
    known = np.sort(pd.Series(values).dropna().to_numpy(float))
    below, above = known.searchsorted(points, "right"), len(known) - known.searchsorted(points)
    return np.minimum(below, above).clip(1)


def _level(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)


def _incidence(y: np.ndarray, times: np.ndarray) -> pd.DataFrame:
    """The cumulative incidence of the first cause, with its interval, at ``times``."""
    steps, step = np.unique(y["time"], return_inverse=True)
    n = np.bincount(step)[::-1].cumsum()[::-1].astype(float)
    left, events = np.bincount(step, y["cause"] > 0), np.bincount(step, y["cause"] == 1)
    free, curve = np.r_[1, np.cumprod(1 - left / n)[:-1]], incidence_at(y, steps)[0]
    greenwood, joint = left / (n * np.maximum(n - left, 1)), free * events / n**2

    def by_then(terms: np.ndarray) -> np.ndarray:
        return np.r_[0, terms.cumsum()][steps.searchsorted(times, side="right")]

    value = incidence_at(y, times)[0].round(14)
    # The sum over earlier steps of greenwood * rise² - 2 * joint * rise, multiplied out.
    variance = value**2 * by_then(greenwood) - 2 * value * by_then(greenwood * curve + joint)
    variance += by_then(greenwood * curve**2 + 2 * joint * curve + joint * free * (1 - events / n))
    with np.errstate(all="ignore"):
        spread = np.exp(ndtri(0.975) * np.sqrt(variance.clip(0)) / ((value - 1) * np.log1p(-value)))
        low, high = 1 - (1 - value) ** (1 / spread), 1 - (1 - value) ** spread
    at_risk = np.r_[n, 0][steps.searchsorted(times)].astype(int)
    # Before the first event and after the last patient's, that variance is zero.
    for row in np.flatnonzero((value == 0) & (times > 0)):
        high[row] = proportion(0, max(at_risk[row], 1)).high
    low[value == 1] = proportion(*[int(events.sum()) or 1] * 2).low
    columns = {"time": times, "value": value, "low": low, "high": high, "at_risk": at_risk}
    return pd.DataFrame(columns | {"so_far": by_then(events).astype(int)})
