"""Figures of survival tables, as ``bclit.evaluation.descriptions`` makes them."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bclit.plots.charts import draw_curves
from bclit.plots.style import MARKERS, colours, legend_below, panels


def kaplan_meier(table: pd.DataFrame, ylabel: str) -> Figure:
    """Curves from ``kaplan_meier_table``, with the numbers at risk beneath."""
    groups = colours(table["group"])
    ratios = [3.0, 0.22 * len(groups) + 0.1]
    figure, (ax, counts) = panels(2, 1, (sum(ratios) + 1.1) / 2, sharex=True, height_ratios=ratios)
    curve = table.dropna(subset="value")
    draw_curves(ax, curve, "time", "group", steps=True, whole=table)
    rises = (curve.groupby("group", observed=True)["value"].diff() > 0).any()
    top = min(1.0, 1.1 * curve["high"].max()) if rises else 1
    ax.set(ylabel=ylabel, ylim=(0, 1.02 * top))
    end = table["time"].to_numpy().max(initial=0) or 1
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10], integer=True).tick_values(0, end)
    ticks = ticks[(ticks >= 0) & (ticks <= end)]
    for line, (group, colour) in enumerate(groups.items()):
        rows = table[table["group"] == group]
        nearest = {abs(rows["time"] - tick).argmin() for tick in ticks}
        shown = -end
        for row in rows.iloc[sorted(nearest)].itertuples():
            if row.time - shown > end / 14:
                shown = row.time
                counts.text(shown, line, row.at_risk, color=colour, ha="center", va="center")
    counts.set_yticks(range(len(groups)), map(str, groups))
    counts.set(xticks=ticks, ylim=(max(len(groups), 1) - 0.4, -0.6), xlabel="Follow-up (years)")
    counts.set_title("Patients at risk", size=9)
    counts.grid(False)
    counts.spines["left"].set_visible(False)
    counts.tick_params(axis="y", length=0)
    legend_below(figure)
    return figure


def calibration(table: pd.DataFrame, hue: str, horizon: float) -> Figure:
    """Observed against predicted risk from ``calibration_table``, a panel for each ``hue``."""
    styles = colours(table[hue])
    height = 4.0 if len(styles) == 1 else 2.7
    figure, axes = panels(
        len(styles), 2 if len(styles) == 4 else 3, height, sharex=True, sharey=True
    )
    top = min(1.0, 1.05 * table[["predicted", "high", "value"]].max().max())
    for number, (ax, (level, colour)) in enumerate(zip(axes, styles.items(), strict=True)):
        rows = table[table[hue] == level]
        ax.axline((0, 0), slope=1, color="#777777", linestyle="--", linewidth=1)
        ax.plot(rows["predicted"], rows["value"], marker=MARKERS[number % 8], color=colour)
        ax.vlines(rows["predicted"], rows["low"], rows["high"], color=colour)
        ax.set(title=str(level), xlim=(0, top), ylim=(0, top))
    figure.supxlabel(f"Predicted risk by {horizon:.3g} years (probability)", size=10)
    figure.supylabel("Observed risk (probability)", size=10)
    return figure
