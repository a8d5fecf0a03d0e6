"""The rule of five: nothing published of a private cohort stands for one to four patients.

Statistics are computed exactly. A table says in its columns how many patients stand behind its
rows, and :func:`gate` is the one place that acts on them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bclit.cohorts import Cohort
from bclit.evaluation.intervals import Estimate
from bclit.plots.charts import flat

FEWEST = 5
COUNTS = ("patients", "events", "deaths", "censored")
UNSHOWN = ["support", "so_far"]
NOTE = (
    f"To protect privacy, whatever stands for fewer than {FEWEST} patients is left out, and "
    "counts that could give it away are approximate."
)
# Each value of these columns has its own total, of which the counts are parts.
_TOTALS = ("cohort", "variable", "protocol", "model", "metric", "measure", "horizon")
_PLACES = ("time", "threshold", "group", *_TOTALS)


class Gate:
    """What a page may tell of the ``cohorts`` that it has loaded."""

    cohorts: list[Cohort]
    rounds = False

    @property
    def private(self) -> bool:
        """Whether any cohort that the page has loaded is private."""
        return not all(cohort.public for cohort in self.cohorts)

    @property
    def least(self) -> int:
        """The fewest patients for whom a cell, step or point on this page may stand."""
        return FEWEST if self.private else 1

    def shows(self, *counts: float) -> bool:
        """Whether a percentage, mean or verdict that rests on these counts may be published.

        Parameters
        ----------
        *counts : float
            Numbers of patients.

        Returns
        -------
        bool
            False if the page is private and any of them is above zero and under five.
        """
        return not (self.private and any(map(is_small, counts)))

    def counts(self, *parts: float) -> list[str]:
        """The parts of one total, in words from which no small count can be worked out.

        Parameters
        ----------
        *parts : float
            Numbers of patients.

        Returns
        -------
        list of str
            Such as ``"315"`` or, on a private page, ``"fewer than 5"`` and ``"899 to 902"``.
        """
        exact = np.array(parts, float)[:, None]
        low, high = bounds(exact) if self.private else (exact, exact)
        return list(map(in_words, low.ravel(), high.ravel()))

    def count(self, patients: float, of: float | None = None) -> str:
        """A number of patients, in words that are safe to publish.

        Parameters
        ----------
        patients : float
            The number.
        of : float, optional
            The total that it is part of, if a reader knows it. The rest is then protected too.

        Returns
        -------
        str
            The number, or a range as from :meth:`counts`.
        """
        return self.counts(patients, 0 if of is None else of - patients)[0]

    def masked(self, data: pd.DataFrame, counts: Iterable[Any] = ()) -> pd.DataFrame:
        """A table as it may be drawn. :meth:`figure` does this for you.

        Parameters
        ----------
        data : DataFrame
            The exact table.
        counts : iterable, optional
            Further columns that count patients, as in :meth:`table`.

        Returns
        -------
        DataFrame
            On a private page, a small count is NaN and a range is its middle.
        """
        return self._rounded(gate(data, counts, False, self._sizes)) if self.private else data

    def _gated(self, data: pd.DataFrame, counts: Iterable[Any]) -> tuple[pd.DataFrame, str]:
        """The table as it may be published, and a note for its caption if that changed it."""
        exact = data.drop(columns=UNSHOWN, errors="ignore")
        safe = gate(data, counts, True, self._sizes) if self.private else exact
        return self._rounded(safe), "" if safe.equals(exact) else f" {NOTE}"

    def _rounded(self, data: pd.DataFrame) -> pd.DataFrame:
        return coarse(data, np.ones(len(data), bool)) if self.private and self.rounds else data

    @property
    def _sizes(self) -> list[int]:
        return list(map(len, self.cohorts))

    def _has_private_rows(self, data: pd.DataFrame, patient_rows: bool) -> bool:
        private = [cohort for cohort in self.cohorts if not cohort.public]
        names = {cohort.clinical.index.name for cohort in private} - {None}
        return bool(private) and (patient_rows or bool(names & set(data.index.names)))


def is_small(counts: Any) -> Any:
    """Whether each count is above zero and under five."""
    return (counts > 0) & (counts < FEWEST)


def in_words(low: float, high: float) -> str:
    """A count that is known to lie between two bounds."""
    if low == high:
        return f"{low:,.0f}"
    return f"fewer than {FEWEST}" if high < FEWEST else f"{max(low, 1):,.0f} to {high:,.0f}"


def bounds(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that may be told of each count, where rows and columns add up.

    A small count is known to be 1 to 4. Where a total would then give it away, the largest count
    beside it gets just the range that subtraction leaves, which loses the least of the table.

    Examples
    --------
    >>> [end.ravel().tolist() for end in bounds(np.array([[902], [315], [1]]))]
    [[899, 315, 1], [902, 315, 4]]
    """
    small = is_small(counts)
    low, high = np.where(small, 1, counts), np.where(small, FEWEST - 1, counts)
    for turn in (np.transpose, np.asarray, np.transpose):
        for true, least, most in zip(*map(turn, (counts, low, high)), strict=True):
            vague, exact = least < most, np.where(least == most, true, 0)
            down, up = (true - least)[vague].sum(), (most - true)[vague].sum()
            at_risk = vague.sum() == 1 or min(down, up) == 0 or true[vague].sum() < FEWEST
            if vague.any() and at_risk and exact.any():
                largest = exact.argmax()
                least[largest], most[largest] = true[largest] - up, true[largest] + down
    return low, high


def gate(
    data: pd.DataFrame, counts: Iterable[Any] = (), words: bool = True, sizes: Iterable[int] = ()
) -> pd.DataFrame:
    """What may be published of a table. :meth:`Page.table` describes the columns that it reads.

    A count that cannot be exact is given in ``words``, or else as NaN if it is small and as the
    middle of its range if it is not. ``sizes`` are those of the cohorts, which a reader knows.
    """
    rows, safe = flat(data).reset_index(drop=True), data.copy()
    rows = rows.loc[:, ~rows.columns.duplicated(keep="last")]
    behind = rows.filter(["support" if "support" in rows else "patients", "at_risk"])
    kept = ~is_small(behind.apply(pd.to_numeric, errors="coerce")).any(axis=1).to_numpy()
    names = [name for name in dict.fromkeys([*COUNTS, *counts]) if name in data]
    estimates = [
        name
        for name, values in data.items()
        if name not in (*names, *_PLACES, "at_risk")
        and all(isinstance(x, float | Estimate) for x in values)
    ]
    true = rows[names].apply(pd.to_numeric, errors="coerce").astype(float)
    low, high, totals = true.copy(), true.copy(), true.copy()
    for part in _parts(rows, _TOTALS):
        totals.iloc[part] = true.iloc[part].sum().to_numpy()
        # Only the other columns are parts of a row's total.
        for block in (true.columns == "patients", true.columns != "patients"):
            low.iloc[part, block], high.iloc[part, block] = bounds(true.iloc[part, block].values)
    for name in names:
        whole = true.get("patients", totals[name])
        nearly_all = is_small(whole - true[name]) & ~is_small(true[name]) & ("patients" in true)
        low.loc[nearly_all, name], high.loc[nearly_all, name] = whole - FEWEST + 1, whole - 1
        if not (vague := (low[name] < high[name]).to_numpy()).any():
            continue
        small = is_small(true[name]).to_numpy()
        said = list(map(in_words, low[name], high[name]))
        middle = np.where(small, np.nan, (low[name] + high[name]) / 2)
        safe[name] = data[name].astype(object).mask(vague, said) if words else middle
        if "summary" in safe:
            safe["summary"] = safe["summary"].mask(vague & safe["summary"].str.endswith("%)"), said)
        shares = np.array([true[name] / n for n in (whole, totals[name], true.sum(axis=1))])
        forms = np.vstack([shares, 1 - shares, 100 * shares, 100 - 100 * shares])
        for column in estimates:
            values = np.array([getattr(x, "value", x) for x in data[column]], float)
            tells = vague & np.isclose(values, forms, rtol=0.01).any(axis=0)
            safe[column] = safe[column].mask(small | tells)
    telling = (low < high).any(axis=1).to_numpy()
    if "at_risk" in rows:
        telling |= _reveals_a_few(rows, sizes)
    if "so_far" in rows:
        close = np.zeros(len(rows), bool)
        close[kept] = _too_close(rows[kept])
        if "at_risk" in rows:  # The numbers at risk beneath a curve stay, at whole years.
            safe.loc[close, estimates] = np.nan
            close &= rows["time"].to_numpy().round(9) % 1 != 0
        kept &= ~close
    if "at_risk" in safe:
        safe["at_risk"] = safe["at_risk"] // FEWEST * FEWEST
    return coarse(safe, telling, names)[kept].drop(columns=UNSHOWN, errors="ignore")


def coarse(data: pd.DataFrame, rows: np.ndarray, counts: Iterable[Any] = ()) -> pd.DataFrame:
    """A table with some rows' results to two decimals: a share in full reveals its denominator."""

    def rounded(cell: Any) -> Any:
        if isinstance(cell, Estimate):
            return Estimate(*map(rounded, (cell.value, cell.low, cell.high)))
        return (round(cell, 2) or float(f"{cell:.1g}")) if isinstance(cell, float) else cell

    exact = (*counts, *_PLACES, "level", "p", "adjusted p", "p-value")
    data = data.copy()
    for name in (name for name in data if name not in exact and rows.any()):
        if data[name].dtype in (float, object):
            data[name] = data[name].mask(rows, data[name].map(rounded))
    return data


def _reveals_a_few(curves: pd.DataFrame, sizes: Iterable[int]) -> bool:
    """Whether the groups' sizes, which exact steps give away, leave out a few of a cohort."""
    parts = sorted(_parts(curves, ["group", *_TOTALS]), key=min)
    ends = np.cumsum([0, *(curves["at_risk"].iloc[part].max() for part in parts)])
    together = np.subtract.outer(ends, ends)  # of each run of neighbouring groups
    return any(is_small(size - together).any() for size in sizes)


def _too_close(rows: pd.DataFrame) -> np.ndarray:
    """Which points of each curve lie under five patients from the last one that is shown."""
    series = [
        n for n, x in rows.items() if pd.api.types.infer_dtype(x) in ("string", "categorical")
    ]
    totals, close = rows["so_far"].to_numpy(float), np.zeros(len(rows), bool)
    for part in _parts(rows, [*series, "group", *_TOTALS]):
        shown, end = 0.0, totals[part[-1]]
        for row in part if end else []:
            # The last step takes in the remainder, so that a curve reaches its end. To show how
            # long a level lasts would date the next patient's event.
            gap = min(
                abs(totals[row] - shown), abs(end - totals[row]) if row != part[-1] else FEWEST
            )
            close[row] = gap < FEWEST and (row != part[0] or totals[row] > 0)
            shown = shown if close[row] else totals[row]
    return close


def _parts(rows: pd.DataFrame, keys: Iterable[Any]) -> list[np.ndarray]:
    """The positions of the rows that agree in whichever of ``keys`` the table has."""
    by = [rows[key].astype(str) for key in dict.fromkeys(keys) if key in rows]
    return list(rows.groupby(by or np.zeros(len(rows))).indices.values())
