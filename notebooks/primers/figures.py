"""The lessons' drawings. Nothing here fits or scores a model."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bclit import plots

_GREY = "#777777"


def follow_up_lines(patients: pd.DataFrame, horizon: float) -> Figure:
    """A line for each of a few patients, which ends in her event or her censoring."""
    figure, (ax,) = plots.panels(height=3.0)
    colour = plots.colours(["censored", "event"])
    had, lost = patients[patients.event], patients[~patients.event]
    ax.hlines(patients.index, 0, patients.time, color=_GREY)
    ax.plot(had.time, had.index, "X", color=colour["event"], markersize=10, label="event")
    ax.plot(lost.time, lost.index, "o", mfc="white", markersize=8, label="censored")
    ax.axvline(horizon, color="black", linestyle="--", linewidth=1)
    ax.set(xlabel="Time since diagnosis (years)", ylabel="Patient")
    ax.set(xlim=(0, patients.time.max() + 0.5), ylim=(len(patients) - 0.4, -0.6))
    plots.legend_below(figure)
    return figure


def likelihood_hill(profile: pd.DataFrame) -> Figure:
    """The log partial likelihood by ``ratio``, with the line that cuts off a 95% interval."""
    figure = plots.curves(
        profile,
        "ratio",
        "Hazard ratio (x = 1 against x = 0)",
        "Log partial likelihood, relative to its peak",
    )
    figure.axes[0].axhline(-1.92, color=_GREY, linestyle="--", linewidth=1)
    return figure


def cox_over_kaplan_meier(curves: pd.DataFrame) -> Figure:
    """Each ``group``'s survival by each ``method``: Kaplan-Meier solid, and Cox dashed."""
    figure, (ax,) = plots.panels()
    colour = plots.colours(curves.group)
    for (group, method), own in curves.groupby(["group", "method"], sort=False):
        dash, steps = ("--", "default") if method == "Cox" else ("-", "steps-post")
        ax.plot(own.time, own.value, dash, ds=steps, c=colour[group], label=f"{group}, {method}")
    ax.set(xlabel="Follow-up (years)", ylabel="Free of the event (probability)", ylim=(0, 1.02))
    plots.legend_below(figure)
    return figure


def hazard_ratios(ratios: pd.DataFrame) -> Figure:
    """Each ``variable``'s ratio in each ``fit``, on a log scale."""
    figure = plots.intervals(ratios, "variable", "Hazard ratio (log scale)", hue="fit", reference=1)
    ax = figure.axes[0]
    ax.set(xscale="log", xticks=[0.1, 0.2, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10])
    lowest, highest = min(1, ratios.low.min()), max(1, ratios.high.max())
    ax.set_xlim(max(0.05, 0.9 * lowest), min(20, 1.1 * highest))
    return figure


def stacked_states(shares: pd.DataFrame) -> Figure:
    """A band for each column over the index of times; the last is those with no event yet."""
    shares = shares.drop(columns="so_far", errors="ignore")  # A private page has dropped it.
    figure, (ax,) = plots.panels()
    colours = [*plots.colours(shares.columns[:-1]).values(), "#dddddd"]
    ax.stackplot(shares.index, shares.T, labels=list(shares), colors=colours, step="post")
    ax.set(xlabel="Follow-up (years)", ylabel="Share of patients (0 to 1)", ylim=(0, 1))
    ax.margins(x=0)
    plots.legend_below(figure)
    return figure


def scores_of_cuts(questions: pd.DataFrame) -> Figure:
    """The ``score`` of every ``cut`` in the three best variables, with a star on the winner."""
    leaders = questions.groupby("variable").score.max().nlargest(3).index
    colour, best = plots.colours(["cuts", "best"]), questions.loc[questions.score.idxmax()]
    figure, axes = plots.panels(len(leaders), height=2.8, sharey=True)
    for ax, name in zip(axes, leaders, strict=True):
        own = questions[questions.variable == name].sort_values("cut")
        ax.plot(own.cut, own.score, marker="o", markersize=3, color=colour["cuts"])
        ax.set(xlabel=f"Cut in {name}")
    axes[0].plot(best.cut, best.score, "*", markersize=14, color=colour["best"])
    axes[0].set(ylabel="Log-rank statistic", ylim=(0, 1.1 * best.score))
    return figure


def p_value_counts(p: np.ndarray, shuffled: np.ndarray) -> pd.DataFrame:
    """How many p-values lie in each twentieth, for real outcomes and for the mean shuffle."""
    edges = np.linspace(0, 1, 21)
    counts = {
        "Real outcomes": np.histogram(p, edges)[0],
        f"Shuffled outcomes (mean of {len(shuffled)})": np.histogram(shuffled, edges)[0]
        / len(shuffled),
    }
    return pd.DataFrame(counts, index=pd.Index(edges[:-1], name="from p"))


def p_value_histograms(counts: pd.DataFrame) -> Figure:
    """A panel for each column of ``p_value_counts``, with the level that chance would give."""
    figure, axes = plots.panels(2, height=3.0, sharey=True)
    for ax, (title, colour) in zip(axes, plots.colours(counts).items(), strict=True):
        ax.bar(counts.index, counts[title], 0.05, align="edge", color=colour, edgecolor="white")
        ax.axhline(counts[title].mean(), color="black", linestyle="--", linewidth=1)
        ax.set(title=title, xlabel="p-value (0 to 1)")
    axes[0].set_ylabel("Genes (count)")
    return figure
