"""Drawing that only this chapter needs. Nothing here fits or scores a model."""

import pandas as pd
from matplotlib.figure import Figure

from bclit import evaluation as ev
from bclit import plots

ERROR = "cross-validated error"


def scree(table: pd.DataFrame) -> Figure:
    """Each component's share of the variance, and their running total."""
    titles = {"share": "Each component", "cumulative": "Running total"}
    drawn = table.rename(columns=titles).melt(["source", "component"], [*titles.values()], "panel")
    labels = "Principal component", "Share of variance (0 to 1)"
    return plots.curves(drawn, "component", *labels, hue="source", panel="panel")


def correlations(matrices: dict[str, pd.DataFrame]) -> Figure:
    """A heat map for each matrix."""
    figure, axes = plots.panels(len(matrices), columns=1, height=2.8)
    for ax, (title, matrix) in zip(axes, matrices.items(), strict=True):
        plots.heatmap(matrix, ax, limit=1, scale="Correlation", title=title)
        ax.tick_params(axis="x", rotation=20 * (matrix.columns.str.len().max() > 9), labelsize=8)
    return figure


def lasso_path(path: pd.DataFrame, chosen: float, published: float) -> Figure:
    """Each predictor's weight, and the column ``ERROR``, against the penalty in the index."""
    figure, (left, right) = plots.panels(2, height=4.2)
    weights = path.drop(columns=ERROR).reset_index().melt("penalty", var_name="predictor")
    plots.draw_curves(left, weights, "penalty", hue="predictor")
    right.plot(path.index, path[ERROR], color="black")
    left.set_ylabel("Coefficient of the predictor")
    right.set_ylabel("Cross-validated mean squared error")
    grey = plots.colours([ev.TRIVIAL])[ev.TRIVIAL]
    for ax in (left, right):
        ax.axvline(chosen, color=grey, linewidth=3, alpha=0.5, label="λ chosen here")
        ax.axvline(published, color="black", linestyle=":", label="λ in the paper")
        ax.set(xscale="log", xlabel="Penalty λ (log scale)")
    plots.legend_below(figure)
    return figure


def against_guessing(scores: pd.DataFrame) -> pd.DataFrame:
    """Both regressions' scores, with the trivial model's as one more ``series`` beside each."""
    guess = scores[(scores.model == ev.TRIVIAL) & (scores.protocol == ev.CORRECTED)]
    parts = [
        part
        for name in ("LASSO", "ridge")
        for part in (scores[scores.model == name], guess.assign(model=name, protocol=ev.TRIVIAL))
    ]
    return pd.concat(parts).rename(columns={"protocol": "series"})
