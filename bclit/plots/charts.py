"""General charts of tables with ``value`` and, optionally, ``low`` and ``high`` columns."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bclit.evaluation import CLINICAL_ONLY, TRIVIAL
from bclit.plots.style import DASHES, MARKERS, METRIC_NAMES, legend_below, panels, series_styles


def intervals(
    table: pd.DataFrame,
    y: str,
    xlabel: str,
    hue: str | None = None,
    panel: str | None = None,
    reference: float | None = None,
    sharex: bool = True,
) -> Figure:
    """A dot and its interval for each level of ``y``, beside an optional reference line."""
    names = list(dict.fromkeys(table[y]))
    series = int(table.groupby(y, observed=True)[hue].nunique().max()) if hue else 1
    height = 1.3 + len(names) * (0.16 + 0.11 * series)
    figure, parts = _panels(table, panel, height, sharey=True, sharex=sharex)
    for ax, part in parts:
        groups = part.groupby(y, observed=True, sort=False)
        offset = (groups.cumcount() - (groups[y].transform("size") - 1) / 2) * 0.72 / series
        part = part.assign(_place=np.array([names.index(name) for name in part[y]]) + offset)
        for number, rows, style in _series(table, part, hue):
            ax.plot(rows["value"], rows["_place"], MARKERS[number], markersize=5, **style)
            if "low" in rows:
                ax.hlines(rows["_place"], rows["low"], rows["high"], color=style["color"])
        if reference is not None:
            ax.axvline(reference, color="#777777", linestyle="--", linewidth=1)
        ax.set_yticks(range(len(names)), map(str, names))
        ax.set(xlabel=xlabel, ylim=(len(names) - 0.5, -0.5))
        ax.grid(False, axis="y")
    legend_below(figure)
    return figure


def ladder(steps: pd.DataFrame, xlabel: str, reference: float | None = None) -> Figure:
    """A score after each ``step``, coloured by ``protocol``, beside its ``shuffled`` score."""
    labels = [textwrap.fill(step, 42) for step in steps["step"]]
    figure, (ax,) = panels(height=1.25 + 0.42 * len(steps))
    rows = steps.reindex(columns=["protocol", "value", "low", "high", "shuffled"])
    rows = rows.astype(dict.fromkeys(rows.columns[1:], float)).assign(place=range(len(steps)))
    walked = rows[~rows["protocol"].isin([CLINICAL_ONLY, TRIVIAL])]
    ax.plot(walked["value"], walked["place"], color="#cccccc", linewidth=1, zorder=1)
    for number, own, style in _series(rows, rows, "protocol"):
        ax.plot(own["value"], own["place"], MARKERS[number], markersize=8, **style)
        ax.hlines(own["place"], own["low"], own["high"], color=style["color"])
    if rows["shuffled"].notna().any():
        cross: dict[str, Any] = {"color": "#444444", "markersize": 7, "label": "shuffled outcomes"}
        ax.plot(rows["shuffled"], rows["place"] + 0.14, "x", **cross)
    above: dict[str, Any] = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
    for row in rows.dropna(subset="value").itertuples():
        ax.annotate(f"{row.value:z.2f}", (row.value, row.place), size=9, **above)
    if reference is not None:
        ax.axvline(reference, color="#777777", linestyle="--", linewidth=1)
    ax.set_yticks(rows["place"], labels, size=9.5)
    ax.set(xlabel=xlabel, ylim=(len(rows) - 0.5, -0.7))
    ax.grid(False, axis="y")
    legend_below(figure)
    return figure


def curves(
    table: pd.DataFrame,
    x: str,
    xlabel: str,
    ylabel: str,
    hue: str | None = None,
    panel: str | None = None,
    log_x: bool = False,
    steps: bool = False,
) -> Figure:
    """A line of ``value`` against ``x`` for each level of ``hue``, with its band."""
    figure, parts = _panels(table, panel, 3.8, sharey=False)
    for ax, part in parts:
        draw_curves(ax, part, x, hue, steps, whole=table)
        ax.set(xlabel=xlabel, ylabel=ylabel, xscale="log" if log_x else "linear")
    legend_below(figure)
    return figure


def draw_curves(
    ax: Axes,
    table: pd.DataFrame,
    x: str,
    hue: str | None = None,
    steps: bool = False,
    whole: pd.DataFrame | None = None,
) -> None:
    """Draw :func:`curves` on one axes, in the colours that the ``whole`` table would get."""
    for number, rows, style in _series(
        table if whole is None else whole, table.sort_values(x, kind="stable"), hue
    ):
        shape = "steps-post" if steps else "default"
        ax.plot(rows[x], rows["value"], linestyle=DASHES[number], drawstyle=shape, **style)
        if "low" in rows:
            band: dict[str, Any] = {"step": "post" if steps else None, "alpha": 0.12, "lw": 0}
            ax.fill_between(rows[x], rows["low"], rows["high"], color=style["color"], **band)


def bars(table: pd.DataFrame, y: str, xlabel: str, hue: str | None = None) -> Figure:
    """A horizontal bar for each row, coloured by ``hue``."""
    figure, (ax,) = panels(height=1.2 + 0.22 * len(table))
    placed = table.assign(_place=np.arange(len(table)))
    for number, rows, style in _series(placed, placed, hue):
        hatch = [None, "///", "..", "xx"][number % 4]
        ax.barh(rows["_place"], rows["value"], hatch=hatch, edgecolor="white", **style)
    ax.set_yticks(placed["_place"], map(str, table[y]))
    ax.set(xlabel=xlabel, ylim=(len(table) - 0.4, -0.6))
    ax.grid(False, axis="y")
    legend_below(figure)
    return figure


def heatmap(
    matrix: pd.DataFrame,
    ax: Axes,
    digits: int = 2,
    limit: float | None = None,
    scale: str = "",
    **labels: str,
) -> None:
    """Draw a matrix with its numbers written in. ``limit`` makes the colours diverge from 0."""
    import seaborn as sns

    ax.grid(False)
    sns.heatmap(
        matrix,
        ax=ax,
        annot=True,
        fmt=f"z.{digits}f",
        cmap="RdBu_r" if limit else "Purples",
        vmin=-(limit or 0),
        vmax=limit,
        cbar_kws={"label": scale, "shrink": 0.8},
        linewidths=0.5,
        annot_kws={"size": 8.5},
    )
    ax.tick_params(axis="y", rotation=0)
    ax.set(**{"xlabel": "", "ylabel": ""} | labels)


def _panels(
    table: pd.DataFrame, panel: str | None, height: float, **options: Any
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    table = table.reset_index(drop=True)
    parts = list(table.groupby(panel, observed=True, sort=False)) if panel else [("", table)]
    figure, axes = panels(len(parts), 2 if len(parts) == 4 else 3, height, **options)
    for ax, (title, _) in zip(axes, parts, strict=True):
        ax.set_title(METRIC_NAMES.get(title, str(title)))
    return figure, [(ax, part) for ax, (_, part) in zip(axes, parts, strict=True)]


def _series(
    table: pd.DataFrame, part: pd.DataFrame, hue: str | None
) -> Iterator[tuple[int, pd.DataFrame, dict[str, Any]]]:
    """Each series of one panel, styled as it is in the whole table."""
    for level, (colour, number) in series_styles(table[hue] if hue else [""]).items():
        rows = part[part[hue] == level] if hue else part
        if len(rows):
            yield number, rows, {"color": colour, "label": str(level)}
