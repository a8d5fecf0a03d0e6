"""General charts of tables with ``value`` and, optionally, ``low`` and ``high`` columns."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bclit.evaluation import AS_PUBLISHED, CLINICAL_ONLY, TRIVIAL
from bclit.plots.style import DASHES, MARKERS, legend_below, panels, readable, series_styles


def flat(data: pd.DataFrame) -> pd.DataFrame:
    """The table with a named or textual index as ordinary columns."""
    index = data.index
    if any(index.names) or not pd.api.types.is_integer_dtype(index):
        named = data.rename_axis([name or "name" for name in index.names])
        return named.reset_index(allow_duplicates=True)
    return data


def intervals(
    table: pd.DataFrame,
    y: str | None = None,
    xlabel: str = "Estimate, with its 95% interval",
    hue: str | None = None,
    panel: str | None = None,
    reference: float | None = None,
    sharex: bool = True,
) -> Figure:
    """Draw a dot and its interval for each row, as in a forest plot.

    Parameters
    ----------
    table : DataFrame
        ``value`` and, optionally, ``low`` and ``high``, as from ``validate`` or
        ``Results.summary``. Here and in the other plots, a named index counts as a column.
    y : str, optional
        The column that labels the rows. The default is the first.
    xlabel : str, optional
        The axis label.
    hue, panel : str, optional
        The columns that give a colour and a panel. If rows would otherwise share a label, they
        are ``protocol`` and ``metric``.
    reference : float, optional
        Where to draw a dashed line.
    sharex : bool, default=True
        Whether the panels share one scale.

    Returns
    -------
    Figure
        A matplotlib figure.
    """
    table = flat(table)
    y = y or table.columns[0]
    panel, hue = (
        panel or _dividing(table, "metric", y, hue),
        hue or _dividing(table, "protocol", y, panel),
    )
    names = list(dict.fromkeys(table[y]))
    series = int(table.groupby(y, observed=True)[hue].nunique().max()) if hue else 1
    height = 1.3 + len(names) * (0.16 + 0.11 * series)
    figure, parts = _panels(table, panel, height, sharey=True, sharex=sharex)
    for ax, part in parts:
        groups = part.groupby(y, observed=True, sort=False)
        offset = (groups.cumcount() - (groups[y].transform("size") - 1) / 2) * 0.72 / series
        part = part.assign(_place=np.array([names.index(name) for name in part[y]]) + offset)
        _dots(ax, _series(table, part, hue), 5, reference)
        ax.set_yticks(range(len(names)), map(readable, names))
        ax.set(xlabel=xlabel, ylim=(len(names) - 0.5, -0.5))
    legend_below(figure)
    return figure


def ladder(steps: pd.DataFrame, xlabel: str, reference: float | None = None) -> Figure:
    """Draw the steps that lead from a published number to the corrected estimate.

    Parameters
    ----------
    steps : DataFrame
        A row for each ``step``, with its ``protocol``, ``value``, ``low`` and ``high``, and
        ``shuffled``, its value on shuffled outcomes. A line joins the steps, but for controls,
        the value "in the paper" and those that begin "For comparison".
    xlabel : str
        The axis label.
    reference : float, optional
        Where to draw a dashed line.

    Returns
    -------
    Figure
        A matplotlib figure.
    """
    labels = [textwrap.fill(step, 42) for step in steps["step"]]
    lines = max(label.count("\n") + 1 for label in labels)
    figure, (ax,) = panels(height=1.25 + max(0.42, 0.18 * lines) * len(steps))
    rows = steps.reindex(columns=["protocol", "value", "low", "high", "shuffled"])
    rows = rows.astype(dict.fromkeys(rows.columns[1:], float)).assign(_place=range(len(steps)))
    aside = steps["step"].str.startswith("For comparison")
    walked = rows[~(aside | rows["protocol"].isin([CLINICAL_ONLY, TRIVIAL, "in the paper"]))]
    ax.plot(walked["value"], walked["_place"], color="#cccccc", linewidth=1, zorder=1)
    _dots(ax, _series(rows, rows, "protocol"), 8, reference)
    for line in ax.lines:
        line.set_label(str(line.get_label()).replace(AS_PUBLISHED, "not yet fully corrected"))
    if rows["shuffled"].notna().any():
        cross: dict[str, Any] = {"color": "#444444", "markersize": 7, "label": "after shuffling"}
        ax.plot(rows["shuffled"], rows["_place"] + 0.14, "x", **cross)
    above: dict[str, Any] = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
    for value, place in rows[["value", "_place"]].dropna().to_numpy():
        ax.annotate(f"{value:z.2f}", (value, place), size=9, **above)
    ax.set_yticks(rows["_place"], labels, size=9.5)
    ax.set(xlabel=xlabel, ylim=(len(rows) - 0.5, -0.7))
    legend_below(figure)
    return figure


def curves(
    table: pd.DataFrame,
    x: str | None = None,
    xlabel: str = "",
    ylabel: str = "Estimate, with its 95% band",
    hue: str | None = None,
    panel: str | None = None,
    log_x: bool = False,
    steps: bool = False,
) -> Figure:
    """Draw ``value`` against ``x`` as a line, with its band.

    Parameters
    ----------
    table : DataFrame
        ``value`` and, optionally, ``low`` and ``high``, as from ``net_benefit``.
    x : str, optional
        The column along the horizontal axis. The default is the first that holds numbers.
    xlabel, ylabel : str, optional
        The axis labels.
    hue, panel : str, optional
        The columns that give a line and a panel. A ``group`` column gives a line by default.
    log_x : bool, default=False
        Whether the horizontal axis is logarithmic.
    steps : bool, default=False
        Whether each value holds until the next, as in a survival curve.

    Returns
    -------
    Figure
        A matplotlib figure.

    Examples
    --------
    >>> from bclit.evaluation import net_benefit
    >>> y = np.rec.fromarrays([np.arange(40) < 10, np.arange(1.0, 41)], names="event,time")
    >>> table = net_benefit(y, np.linspace(0.9, 0.1, 40), 12, [0.1, 0.2, 0.3])
    >>> figure = curves(table, "threshold", "Risk threshold", "Net benefit")
    """
    table = flat(table)
    x = x or table.select_dtypes("number").columns.drop("group", errors="ignore")[0]
    hue = hue or _dividing(table, "group", x, panel)
    figure, parts = _panels(table, panel, 3.8, sharey=False)
    for ax, part in parts:
        draw_curves(ax, part, x, hue, steps, whole=table)
        ax.set(xlabel=xlabel or x, ylabel=ylabel, xscale="log" if log_x else "linear")
    legend_below(figure)
    return figure


def draw_curves(
    ax: Axes,
    table: pd.DataFrame,
    x: str,
    hue: str | None = None,
    steps: bool | str = False,
    whole: pd.DataFrame | None = None,
) -> None:
    """Draw the lines of :func:`curves` on axes of your own.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    table : DataFrame
        As for :func:`curves`.
    x, hue : str
        The columns that give the horizontal position and, optionally, the line.
    steps : bool or "mid", default=False
        Whether each value holds until the next, or until halfway to it.
    whole : DataFrame, optional
        A table that this one is part of. The lines take the colours that they have in it.
    """
    table = flat(table)
    whole = table if whole is None else flat(whole)
    for number, rows, style in _series(whole, table.sort_values(x, kind="stable"), hue):
        where = ("post" if steps is True else steps) or None
        shape = f"steps-{where}" if steps else "default"
        ax.plot(rows[x], rows["value"], linestyle=DASHES[number], drawstyle=shape, **style)
        if "low" in rows:
            band: dict[str, Any] = {"step": where, "alpha": 0.12, "lw": 0}
            ax.fill_between(rows[x], rows["low"], rows["high"], color=style["color"], **band)


def bars(table: pd.DataFrame, y: str, xlabel: str, hue: str | None = None) -> Figure:
    """Draw a horizontal bar for each row's ``value``.

    Parameters
    ----------
    table : DataFrame
        The rows, from top to bottom.
    y : str
        The column that labels them.
    xlabel : str
        The axis label.
    hue : str, optional
        The column that gives the colour.

    Returns
    -------
    Figure
        A matplotlib figure.
    """
    figure, (ax,) = panels(height=1.2 + 0.22 * len(table))
    placed = flat(table).assign(_place=np.arange(len(table)))
    for number, rows, style in _series(placed, placed, hue):
        hatch = [None, "///", "..", "xx"][number % 4]
        ax.barh(rows["_place"], rows["value"], hatch=hatch, edgecolor="white", **style)
    ax.set_yticks(placed["_place"], map(readable, placed[y]))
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
    """Draw a matrix in colour, with its numbers written in and a colour bar beside it.

    Parameters
    ----------
    matrix : DataFrame
        The numbers.
    ax : Axes
        Where to draw.
    digits : int, default=2
        The number of decimals.
    limit : float, optional
        Run from blue at minus this value to red at plus it. By default, white is zero and the
        largest value is purple.
    scale : str, optional
        The label of the colour bar.
    **labels : str
        ``title``, ``xlabel`` and ``ylabel``.
    """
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


def _dots(ax: Axes, series: Iterator, size: float, reference: float | None) -> None:
    """Each row's ``value`` and interval, at the height of its ``_place``."""
    for number, rows, style in series:
        ax.plot(rows["value"], rows["_place"], MARKERS[number], markersize=size, **style)
        if "low" in rows:
            ax.hlines(rows["_place"], rows["low"], rows["high"], color=style["color"])
    if reference is not None:
        ax.axvline(reference, color="#777777", linestyle="--", linewidth=1)
    ax.grid(False, axis="y")


def _dividing(table: pd.DataFrame, column: str, *used: str | None) -> str | None:
    """``column``, if it tells apart rows that agree in the columns already ``used``."""
    keys = [key for key in used if key]
    divides = column in table and table.groupby(keys, observed=True)[column].nunique().max() > 1
    return column if divides else None


def _panels(
    table: pd.DataFrame, panel: str | None, height: float, **options: Any
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    table = table.reset_index(drop=True)
    parts = list(table.groupby(panel, observed=True, sort=False)) if panel else [("", table)]
    figure, axes = panels(len(parts), 2 if len(parts) == 4 else 3, height, **options)
    for ax, (title, _) in zip(axes, parts, strict=True):
        ax.set_title(readable(title))
    return figure, [(ax, part) for ax, (_, part) in zip(axes, parts, strict=True)]


def _series(
    table: pd.DataFrame, part: pd.DataFrame, hue: str | None
) -> Iterator[tuple[int, pd.DataFrame, dict[str, Any]]]:
    """Each series of one panel, styled as it is in the whole table."""
    for level, (colour, number) in series_styles(table[hue] if hue else [""]).items():
        rows = part[part[hue] == level] if hue else part
        if len(rows):
            yield number, rows, {"color": colour, "label": readable(level)}
