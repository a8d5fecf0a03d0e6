"""Figures of survival tables, as ``bclit.evaluation.descriptions`` makes them."""

from __future__ import annotations

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bclit.plots.charts import draw_curves, flat
from bclit.plots.style import MARKERS, colours, legend_below, panels


def kaplan_meier(table: pd.DataFrame, ylabel: str = "Probability") -> Figure:
    """Draw survival or cumulative incidence as steps, with the numbers at risk beneath.

    Parameters
    ----------
    table : DataFrame
        As from ``kaplan_meier_table``, with times in years.
    ylabel : str, optional
        The axis label.

    Returns
    -------
    Figure
        A matplotlib figure, with a curve and its 95% band for each group.
    """
    groups = colours(table["group"])
    ratios = [3.0, 0.22 * len(groups) + 0.1]
    figure, (ax, counts) = panels(2, 1, (sum(ratios) + 1.1) / 2, sharex=True, height_ratios=ratios)
    curve = table.dropna(subset="value")
    moves = curve.groupby("group", observed=True)[["time", "value"]].diff().max()
    # Between points more than a month apart, a step at the later one would lag behind the curve.
    draw_curves(ax, curve, "time", "group", "mid" if moves["time"] > 0.084 else True, table)
    top = min(1.0, 1.1 * curve["high"].max()) if moves["value"] > 0 else 1
    ax.set(ylabel=ylabel, ylim=(0, 1.02 * top))
    end = table["time"].to_numpy().max(initial=0) or 1
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10], integer=True).tick_values(0, end)
    ticks = [tick for tick in ticks if 0 <= tick <= end]
    for line, (group, colour) in enumerate(groups.items()):
        rows = table[table["group"] == group]
        nearest = {abs(rows["time"] - t).argmin() for t in ticks if t <= rows["time"].max()}
        shown = -end
        for row in rows.iloc[sorted(nearest)].itertuples():
            if row.time - shown > end / 14:
                shown = row.time
                counts.text(shown, line, row.at_risk, color=colour, ha="center", va="center")
    counts.set_yticks(range(len(groups)), map(str, groups))
    counts.set(xticks=ticks, ylim=(max(len(groups), 1) - 0.4, -0.6), xlabel="Follow-up (years)")
    counts.set_title("Patients at risk", size=9)
    counts.set_xlim(-0.04 * end, 1.04 * end)
    counts.grid(False)
    counts.spines["left"].set_visible(False)
    counts.tick_params(axis="y", length=0)
    legend_below(figure)
    return figure


def calibration(
    table: pd.DataFrame, hue: str | None = None, horizon: float | None = None
) -> Figure:
    """Draw observed against predicted risk, beside the diagonal of perfect calibration.

    Parameters
    ----------
    table : DataFrame
        As from ``calibration_table``, whose groups are drawn as dots, or from
        ``calibration_curve``, which is drawn as a line with its band.
    hue : str, optional
        A column that gives each panel its title and colour.
    horizon : float, optional
        The years that the risks cover, for the axis label.

    Returns
    -------
    Figure
        A matplotlib figure.
    """
    table = flat(table)
    table = table.assign(_panel=table[hue] if hue else "")
    styles = colours(table["_panel"])
    height = 4.0 if len(styles) == 1 else 2.7
    figure, axes = panels(
        len(styles), 2 if len(styles) == 4 else 3, height, sharex=True, sharey=True
    )
    top = min(1.0, 1.05 * table[["predicted", "high", "value"]].max().max())
    for number, (ax, (level, colour)) in enumerate(zip(axes, styles.items(), strict=True)):
        rows = table[table["_panel"] == level]
        ax.axline((0, 0), slope=1, color="#777777", linestyle="--", linewidth=1)
        if "patients" in rows:
            ax.plot(rows["predicted"], rows["value"], marker=MARKERS[number % 8], color=colour)
            ax.vlines(rows["predicted"], rows["low"], rows["high"], color=colour)
        else:
            draw_curves(ax, rows, "predicted", "_panel", whole=table)
        ax.set(title=str(level), xlim=(0, top), ylim=(0, top))
    when = f" by {horizon:.3g} years" if horizon else ""
    figure.supxlabel(f"Predicted risk{when} (probability)", size=10)
    figure.supylabel("Observed risk (probability)", size=10)
    return figure
