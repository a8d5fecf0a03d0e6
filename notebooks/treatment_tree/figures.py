"""The drawings that only this chapter needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bclit import evaluation as ev
from bclit import plots

SIDES = ("the node's class", "the rest")
_ARROW = {"arrowstyle": "->"}


def patient_flow(boxes: Mapping[str, str], exits: Mapping[str, Sequence[str]]) -> Figure:
    """Boxes ``all``, ``both`` and the two protocols, with who leaves on the way to each."""
    figure, (ax,) = plots.panels(height=4.0)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.axis("off")
    places = {"all": (0.5, 0.95), "both": (0.5, 0.52)}
    places |= {ev.AS_PUBLISHED: (0.3, 0.06), ev.CORRECTED: (0.7, 0.06)}
    colours = plots.colours([ev.AS_PUBLISHED, ev.CORRECTED])
    for name, (x, y) in places.items():
        frame = {"boxstyle": "round,pad=0.5", "fc": "white", "ec": colours.get(name, "#555555")}
        ax.text(x, y, boxes[name], ha="center", va="center", bbox=frame)
        if name != "all":
            x0, y0 = places["all" if name == "both" else "both"]
            ax.annotate("", (x, y + 0.05), (x0, y0 - 0.05), arrowprops=_ARROW)
            side, align = (-0.04, "right") if x < 0.5 else (0.04, "left")
            lines = "\n".join(f"− {line}" for line in exits[name])
            ax.text((x + x0) / 2 + side, (y + y0) / 2 + 0.02, lines, ha=align, va="center", size=9)
    return figure


def class_sizes(sizes: pd.DataFrame) -> Figure:
    """Bars with their counts written beside them."""
    figure = plots.bars(sizes, "class", "Patients (count)", hue="protocol")
    ax: Any = figure.axes[0]
    for bars in ax.containers:
        ax.bar_label(bars, padding=3, size=9)
    for text, protocol in zip(figure.legends[0].get_texts(), sizes.protocol.unique(), strict=True):
        text.set_text(f"{protocol.replace(' ', '-')} classes")
    return figure


def tree(scores: pd.DataFrame, order: Sequence[str]) -> Figure:
    """A chain of boxes, each with a line of ``scores`` for each protocol."""
    nodes = len(order) - 1
    figure, (ax,) = plots.panels(height=0.5 + 1.15 * nodes)
    ax.set(xlim=(0, 1), ylim=(nodes + 0.05, -0.4))
    ax.axis("off")
    places = [0.225, 0.32, 0.42, 0.53, 0.615, 0.7]
    headings = ["Accuracy", "Baseline", "Sensitivity", "Specificity", "F1", "Right/wrong"]
    leaf: dict[str, Any] = {"ha": "center", "va": "center", "size": 9}
    leaf["bbox"] = {"boxstyle": "round,pad=0.4", "facecolor": "#f0f0f0"}
    for i, (_, part) in enumerate(scores.groupby("node", sort=False)):
        corners = np.array([-1, -1, 1, 1]) * 0.34 + i
        ax.fill([0, 0.77, 0.77, 0], corners, fc="white", ec="#555555", clip_on=False)
        ax.text(0.012, i - 0.2, f"Node {i + 1}", weight="bold", va="center")
        for x, heading in zip(places, headings, strict=True):
            ax.text(x, i - 0.2, heading, ha="center", va="center", size=8)
        for y, (_, protocol, *row) in zip((i + 0.01, i + 0.21), part.to_numpy(), strict=True):
            colour = plots.colours([protocol])[protocol]
            style: dict[str, Any] = {"color": colour, "va": "center", "size": 9}
            ax.text(0.012, y, protocol, **style)
            for x, cell in zip(places, _cells(*row), strict=True):
                ax.text(x, y, cell, ha="center", **style)
        ax.annotate("", (0.83, i), (0.77, i), arrowprops=_ARROW)
        ax.text(0.8, i - 0.07, "yes", ha="center", size=8)
        ax.text(0.915, i, order[i].replace(": ", ":\n"), **leaf)
        ax.annotate("", (0.385, i + 0.66), (0.385, i + 0.34), arrowprops=_ARROW)
        ax.text(0.4, i + 0.53, "no", size=8)
    ax.text(0.385, nodes - 0.2, order[-1], **leaf)
    return figure


def _cells(*scores: float) -> list[str]:
    *shares, f1, right, wrong = scores
    cells = [*(f"{share:.1%}" for share in shares), f"{f1:.2f}", f"{right:.0f}/{wrong:.0f}"]
    return ["–" if "nan" in cell else cell for cell in cells]


def comparison(table: pd.DataFrame) -> Figure:
    """Each ``method`` at each node, with a panel for each protocol."""
    titles = {
        ev.AS_PUBLISHED: "As published: accuracy",
        ev.CORRECTED: "Corrected: balanced accuracy",
    }
    titled = table.replace({"protocol": titles}).assign(node="node " + table.node)
    axis = "Value in test patients (0 to 1)"
    return plots.intervals(titled, "node", axis, "method", "protocol", 0.5)


def confusion(cells: pd.DataFrame) -> Figure:
    """A matrix of counts for each ``protocol``, with the ``true class`` in rows."""
    figure, axes = plots.panels(2, 2, 3.4)
    for ax, (title, part) in zip(axes, cells.groupby("protocol", sort=False), strict=True):
        matrix = part.drop(columns="protocol").set_index("true class").astype(float)
        labels = {"title": title, "xlabel": "Predicted class", "ylabel": "True class"}
        plots.heatmap(matrix, ax, 0, None, "Patients (count)", **labels)
    return figure


def box_plots(nodes: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each node, from its patients' ``side``, ``gene`` and ``value``."""
    import seaborn as sns

    figure, axes = plots.panels(len(nodes), 1, 1.9)
    look = {"hue_order": SIDES, "palette": plots.colours(SIDES), "fliersize": 1.5, "linewidth": 0.7}
    look["medianprops"] = {"color": "white", "linewidth": 1}
    for ax, (name, long) in zip(axes, nodes.items(), strict=True):
        genes = long.gene.unique()
        width = min(0.8, 0.1 * len(genes) + 0.1)
        sns.boxplot(long, x="gene", y="value", hue="side", width=width, ax=ax, **look)
        ax.legend().remove()
        ax.set(title=f"Node {name}", xlabel="", ylabel="")
        ax.tick_params(axis="x", labelsize=8)
        if len(genes) > 6:
            ax.set_xticks(range(len(genes)), genes, rotation=35, ha="right", rotation_mode="anchor")
    figure.supylabel("Expression (the cohort's units)", size=10)
    plots.legend_below(figure)
    return figure


def scatter_matrix(values: pd.DataFrame, own: np.ndarray) -> Figure:
    """Each gene against each other, with the patients of the node's class as crosses."""
    count, colours = values.shape[1], plots.colours(SIDES)
    figure, axes = plots.panels(count**2, count, 6.6 / count, sharex="col")
    for place, ax in enumerate(axes):
        y, x = (values.iloc[:, k] for k in divmod(place, count))
        for side, members, marker in zip(SIDES[::-1], (~own, own), ".x", strict=True):
            colour = colours[side]
            if x.name == y.name:
                ax.hist(x[members].dropna(), bins=12, density=True, histtype="step", color=colour)
            else:
                ax.plot(x[members], y[members], marker, color=colour, markersize=2.5, label=side)
        ax.set(xticks=[], yticks=[])
        ax.set_xlabel(x.name, size=8)
        ax.set_ylabel(y.name, size=8)
        ax.label_outer()
    plots.legend_below(figure)
    return figure


def circos(panels: Mapping[str, pd.DataFrame], alpha: float) -> Figure:
    """A circle of genes for each table of correlations, joining the pairs with p below alpha."""
    with mpl.rc_context():  # Importing it would change the style of every figure.
        from pycirclize import Circos

    colours = plots.colours(["negative", "positive"])
    lines: dict[bool, dict[str, Any]] = {True: {"lw": 1.8}, False: {"lw": 0.9, "ls": ":"}}
    figure, axes = plots.panels(len(panels), 2, 3.9, subplot_kw={"polar": True})
    for ax, (title, pairs) in zip(axes, panels.items(), strict=True):
        circle = Circos(dict.fromkeys([*pairs["first"], *pairs["second"]], 1), space=4)
        for sector in circle.sectors:
            sector.add_track((93, 100)).axis(fc="#bbbbbb", ec="none")
            sector.text(sector.name, r=104, size=7.5, orientation="vertical")
        for pair in pairs[pairs.p < alpha].itertuples():
            colour = colours["positive" if pair.r > 0 else "negative"]
            ends = (pair.first, 0.5), (pair.second, 0.5)
            circle.link_line(*ends, color=colour, **lines[pair.adjusted < alpha])
        circle.plotfig(ax=ax)
        ax.set_ylim(0, 150)
        ax.set_title(title, loc="center")
    keys = {f"{sign} correlation": Line2D([], [], color=colour) for sign, colour in colours.items()}
    keys["significant after adjustment"] = Line2D([], [], color="black", **lines[True])
    keys["significant only before adjustment"] = Line2D([], [], color="black", **lines[False])
    figure.legend(list(keys.values()), list(keys), loc="outside lower center", ncols=2)
    return figure


def p_values(p: np.ndarray) -> Figure:
    """A histogram of p-values, with the level that chance would give."""
    figure, (ax,) = plots.panels(height=3.0)
    ax.hist(p, bins=20, range=(0, 1), color="#999999", edgecolor="white")
    ax.axhline(len(p) / 20, color="black", linestyle="--", linewidth=1)
    ax.set(xlabel="p-value for gene-by-treatment interaction (0 to 1)", ylabel="Genes (count)")
    return figure
