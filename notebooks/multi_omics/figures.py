"""The drawings that only this chapter needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bclit import evaluation as ev
from bclit import plots
from bclit.histology.slides import Tile

from .published import BASELINES, MACHINES

TITLES = plots.METRIC_NAMES | {"hazard_ratio": "Hazard ratio", "aupr": "AUPR", "mcc": "MCC"}
_IN_FULL = {
    "auc": "AUC",
    "aupr": "area under the precision-recall curve",
    "mcc": "Matthews correlation",
    "harrell_c": "C-index",
}
_GUIDE: dict[str, Any] = {"color": "#777777", "linestyle": "--", "linewidth": 1}


def listed(names: Sequence[str]) -> str:
    """Measures as a sentence lists them."""
    *first, last = (_IN_FULL.get(name, name.replace("_", " ")) for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    """The rows by model: the ELM models, the older methods, then the controls."""
    order = [*MACHINES, *BASELINES, ev.CLINICAL_ONLY, ev.TRIVIAL]
    return table.sort_values("model", key=lambda names: names.map(order.index), kind="stable")


def follow_up(counts: pd.DataFrame, horizon: float) -> Figure:
    """Patients by year of follow-up, in two stacked columns: the censored, then the events."""
    figure, (ax,) = plots.panels()
    below = np.zeros(len(counts))
    for (name, colour), hatch in zip(plots.colours(counts).items(), (None, "///"), strict=True):
        look: dict[str, Any] = {"color": colour, "hatch": hatch, "edgecolor": "white"}
        ax.bar(counts.index, counts[name], 1, below, align="edge", label=name, **look)
        below = below + counts[name].fillna(0)
    ax.axvline(horizon, color="black", linestyle="--")
    ax.set(xlabel="Recorded time to the event or the last visit (years)", ylabel="Patients (count)")
    plots.legend_below(figure)
    return figure


def measures(scores: pd.DataFrame) -> Figure:
    """A panel for each ``metric``, with the hazard ratio on a logarithmic scale."""
    figure = plots.intervals(
        scores, "model", "Value in test patients", "protocol", "metric", sharex=False
    )
    for ax in figure.axes:
        if ax.get_title("left") == TITLES["hazard_ratio"]:
            ax.set(xscale="log", xlabel="Low against high risk", xlim=(0.02, 5))
            ax.axvline(1, **_GUIDE)
    return figure


def roc(curves: pd.DataFrame) -> Figure:
    """Each ELM model's mean ROC curve."""
    figure, axes = plots.panels(6, 3, 2.5, sharex=True, sharey=True)
    for ax, model in zip(axes, MACHINES, strict=True):
        plots.draw_curves(ax, curves[curves.model == model], "false_rate", "protocol")
        ax.axline((0, 0), slope=1, **_GUIDE)
        ax.set(title=model, xticks=[0, 0.5, 1])
    axes[4].set_xlabel("Short-term survivors wrongly called long-term (share)")
    figure.supylabel("Long-term survivors found (share)", size=10)
    plots.legend_below(figure)
    return figure


def pictures(panels: Mapping[str, np.ndarray], height: float = 2.6) -> Figure:
    """Images side by side, by title; those of one channel are grey, darker for more."""
    figure, axes = plots.panels(len(panels), 3, height)
    for ax, (title, image) in zip(axes, panels.items(), strict=True):
        ax.imshow(image, cmap="gray_r")
        ax.set_title(title)
        ax.set_axis_off()
    return figure


def framed_tiles(rgb: np.ndarray, tiles: Sequence[Tile]) -> Figure:
    """A faded picture, in which the tiles keep their colour and are numbered."""
    figure, (ax,) = plots.panels(height=5)
    faded = 170 + rgb // 3
    for rank, tile in enumerate(tiles, 1):
        height, width = tile.rgb.shape[:2]
        faded[tile.top : tile.top + height, tile.left : tile.left + width] = tile.rgb
        ax.add_patch(Rectangle((tile.left, tile.top), width, height, fill=False, linewidth=1.5))
        plate = {"color": "white", "pad": 2}
        ax.text(tile.left + 10, tile.top + 10, str(rank), va="top", bbox=plate)
    ax.imshow(faded)
    ax.set(xlabel="Position (pixels)", ylabel="Position (pixels)")
    ax.grid(False)
    return figure


def histograms(nuclei: pd.DataFrame, titles: Mapping[str, str]) -> Figure:
    """The distribution of each of these measures over the nuclei."""
    figure, axes = plots.panels(len(titles), height=2.6, sharey=True)
    for ax, (measure, title) in zip(axes, titles.items(), strict=True):
        ax.hist(nuclei[measure], bins=25, color="#777777")
        ax.set_xlabel(title)
    axes[0].set_ylabel("Nuclei (count)")
    return figure
