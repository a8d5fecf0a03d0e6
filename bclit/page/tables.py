"""A result table as a page shows it, and as a download holds it."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from bclit import markup
from bclit.evaluation.intervals import Estimate
from bclit.plots.charts import flat
from bclit.plots.style import readable


def as_csv(data: pd.DataFrame) -> str:
    """Every value at full precision. A column of estimates gets ``low`` and ``high`` beside it."""
    columns: list[tuple[Any, list[Any]]] = []
    for name, values in flat(data).items():
        cells = values.astype(object).where(values.notna(), None).tolist()
        columns.append((name, [x.value if isinstance(x, Estimate) else x for x in cells]))
        if any(isinstance(x, Estimate) for x in cells):
            for end in ("low", "high"):
                columns.append((f"{name} {end}", [getattr(x, end, None) for x in cells]))
    rows = zip(*(cells for _, cells in columns), strict=True)
    return markup.to_csv([name for name, _ in columns], rows)


def as_text(data: pd.DataFrame, across: str | None, digits: int) -> pd.DataFrame:
    """Each cell in words, with ``value, low, high`` as one and ``across`` spread over columns."""
    data, spread = flat(data), "summary" if "summary" in data else "value"
    if {"value", "low", "high"} <= set(data):
        rows = data[["value", "low", "high"]].to_numpy(float)
        merged = [row[0] if np.isnan(row[1:]).all() else Estimate(*row) for row in rows]
        data = data.drop(columns=["low", "high", "splits"], errors="ignore").assign(value=merged)
    if {"level", "patients", "summary"} <= set(data):  # The summary holds the count.
        first_seen = pd.factorize(data["variable"])[0]
        data = data.drop(columns="patients").iloc[first_seen.argsort(kind="stable")]
    shown = data.astype(object).apply(_column_text, digits=digits)
    if across and len(shown):
        shown = shown if shown.shape[1] > 2 else shown.assign(**{"": ""})
        keys = [column for column in shown if column not in (across, spread)]
        wide = shown.drop_duplicates([*keys, across]).pivot(index=keys, columns=across)[spread]
        order = shown[keys].drop_duplicates()
        shown = order.join(wide[shown[across].unique()], on=keys).fillna("–")
    for column in {"metric", "measure"} & set(shown):
        shown[column] = shown[column].map(readable)
    return shown.rename(columns=readable)


def as_html(shown: pd.DataFrame) -> str:
    """The table that :func:`as_text` made, as HTML."""
    return markup.grid(list(map(escape, shown)), shown.map(escape).to_numpy().tolist())


def _column_text(column: pd.Series, digits: int) -> pd.Series:
    floats = [float(x) for x in column if isinstance(x, float | np.floating) and np.isfinite(x)]
    # Counts become floats wherever one is missing, or shares a column with a measurement.
    counts = all(x == round(x) for x in floats) and any(abs(x) > 1 for x in floats)

    def text(value: Any) -> str:
        if isinstance(value, Estimate):
            return f"{value:.{digits}f}"
        if pd.isna(value):
            return "–"
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if not isinstance(value, float | np.floating):
            return str(value)
        if counts or abs(float(value)) >= (100 if float(value).is_integer() else 1000):
            return f"{value:z.0f}"
        size = abs(float(value))
        if not 0 < size < 10**-digits / 2:
            return f"{value:z.{digits}f}"
        # Too small for the column's digits, but not zero. Few readers know the form 4e-05.
        return f"{value:.1g}" if size >= 1e-4 else "< 0.0001" if value > 0 else "> -0.0001"

    return column.map(text)
