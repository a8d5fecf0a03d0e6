"""Drawing that only this chapter needs. Nothing here fits or scores a model."""

import pandas as pd
from matplotlib.figure import Figure

from bclit import evaluation as ev
from bclit import plots

GREY = plots.colours([ev.TRIVIAL])[ev.TRIVIAL]


def gains_by_horizon(table: pd.DataFrame, horizon: float) -> Figure:
    """The survival forest's gain over each rival, against the years integrated."""
    labels = "Years averaged over", "Reduction in integrated Brier score"
    figure = plots.curves(table.assign(protocol=ev.CORRECTED), "years", *labels, "protocol", "over")
    bottoms, tops = zip(*(ax.get_ylim() for ax in figure.axes), strict=True)
    limits = min(bottoms), max(tops)
    for ax in figure.axes:
        ax.axhline(0, color=GREY, linestyle="--", linewidth=1)
        ax.axvline(horizon, color="black", linestyle=":", linewidth=1)
        ax.set_ylim(limits)
        ax.label_outer()
    return figure


def brier_curves(table: pd.DataFrame) -> Figure:
    """Each model's Brier score over time, with the trivial model as a thick line behind them."""
    figure, (ax,) = plots.panels(height=3.9)
    plots.draw_curves(ax, table.drop(columns=["low", "high"]), "years", "model")
    for line in ax.lines:
        if line.get_color() == GREY:
            line.set(linestyle="-", linewidth=4, alpha=0.5, zorder=1.9)
    ax.set(xlabel="Time (years)", ylabel="Brier score (0 to 1)")
    plots.legend_below(figure)
    return figure


def concordance(table: pd.DataFrame) -> Figure:
    """Each model's concordance over time, on test and on training patients, on one scale."""
    lines = table.drop(columns=["low", "high"])
    figure = plots.curves(lines, "years", "Time (years)", "Uno's C-index", "model", "tested on")
    for ax in figure.axes:
        ax.set_ylim(min(0.5, table.value.min()) - 0.02, 1.01)
    return figure


def partial_plots(table: pd.DataFrame, years: float) -> Figure:
    """A small panel of risk against each variable."""
    parts = table.groupby("variable", sort=False)
    figure, axes = plots.panels(len(parts), 3, 2.4, sharey=True)
    for ax, (name, part) in zip(axes, parts, strict=True):
        ax.plot(part["set to"], part["value"], marker="o", markersize=4, color="black")
        ax.set_xlabel(name)
        if len(part) <= 5:
            ax.set_xticks(part["set to"])
    figure.supylabel(f"Risk by {years:.3g} years (probability)", size=10)
    return figure


def simulated_treatment(table: pd.DataFrame, cut: float) -> Figure:
    """Importance against a treatment's true hazard ratio, above the paper's cut."""
    figure, (ax,) = plots.panels(height=3.8)
    ax.plot(table["hazard ratio"], table["value"], marker="o", color="black")
    ax.axhline(cut, color=GREY, linestyle="--", linewidth=1)
    ax.set(xscale="log", xticks=table["hazard ratio"], ylabel="Importance (rise in 1 − C-index)")
    ax.set_xlabel("True hazard ratio of the treatment (below 1 is a benefit)")
    return figure


def first_stage(path: pd.DataFrame, errors: pd.Series, genes: int) -> Figure:
    """The out-of-bag error on the way down, with the other estimates of it for ``genes`` genes."""
    figure, (ax,) = plots.panels()
    colour = plots.colours([ev.AS_PUBLISHED])[ev.AS_PUBLISHED]
    ax.plot(path.genes, path.value, marker="o", markersize=3, color=colour, label="out of bag")
    trivial = "always predicting the commoner outcome"
    ax.axhline(errors[trivial], color=GREY, linestyle="--", label=trivial)
    for name, marker in (("bootstrap, on patients not drawn", "s"), ("bootstrap, .632+", "D")):
        ax.plot(genes, errors[name], marker, color="black", label=name)
    ax.set(xscale="log", xlabel="Genes kept (count)", ylabel="Misclassified (share of patients)")
    plots.legend_below(figure)
    return figure


def genes_kept(table: pd.DataFrame, sizes: list[int], all_genes: float) -> Figure:
    """Error against the number of genes, beside the error of a forest on them all."""
    figure, (ax,) = plots.panels(height=3.9)
    plots.draw_curves(ax, table, "genes", "protocol")
    ax.axhline(all_genes, color=GREY, linestyle=":", label="all genes, on test patients")
    ax.set(xscale="log", xticks=sizes, xlabel="Genes kept (count)")
    ax.set_ylabel("Error (1 − Harrell's C-index)")
    plots.legend_below(figure)
    return figure


def stability(table: pd.DataFrame) -> Figure:
    """How often each of the twenty most chosen genes was chosen."""
    label = "Share of training sets that chose the gene (0 to 1)"
    figure = plots.bars(table.head(20), "gene", label, hue="list")
    figure.axes[0].set_xlim(0, 1)
    return figure


def error_by_trees(table: pd.DataFrame) -> Figure:
    """The out-of-bag error as trees are added."""
    drawn = table.assign(protocol=ev.AS_PUBLISHED)
    labels = "Trees (count)", "Out-of-bag error (1 − C-index)"
    figure = plots.curves(drawn, "trees", *labels, hue="protocol", log_x=True)
    figure.axes[0].set_xticks([10, 30, 100, 300, 1000])
    return figure
