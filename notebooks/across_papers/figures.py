"""This part's own figures, and what its pages say about their cohorts."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bclit import evaluation as ev
from bclit import markup, plots
from bclit.page import Page

from .inclusion import Analysis, Sources
from .pooling import MEAN, ByCohort

PAPERS_SIZES = (97, 578)
FEWEST_FOR_AN_ANSWER, PATIENTS_FOR_AN_ANSWER = 3, 1000
GAIN = "Gain in Uno's C-index over the clinical model"
NONE_CAN_SERVE = "None of these cohorts has the patients and variables that this needs."


def too_few(analysis: Analysis) -> bool:
    return len(analysis.pooled) < FEWEST_FOR_AN_ANSWER or analysis.patients < PATIENTS_FOR_AN_ANSWER


def listed(parts: Sequence[str], last: str = "and") -> str:
    """Such as ``a, b and c``."""
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def over(analysis: Analysis) -> str:
    """Such as ``3,129 patients in 7 cohorts``."""
    return f"{analysis.patients:,} patients in {markup.counted(len(analysis.pooled), 'cohort')}"


def announce(page: Page, sources: Sources, analysis: Analysis) -> None:
    """Say which cohorts a page lacks, and what becomes of the reader's own."""
    if sources.own in analysis.left_out:
        reason = analysis.left_out[sources.own]
        page.warn("Your cohort is left out", f"The reason, for `{sources.own}`: {reason}.")
    elif sources.own and (reason := analysis.members[sources.own].not_pooled):
        page.warn("Your cohort is shown but not pooled", f"The reason: {reason}.")
    if sources.missing:
        page.warn(
            "Stand-in cohorts",
            f"The files of {listed(sources.missing)} were not available, so the other cohorts "
            "stand in for them here. `bclit download` fetches them when online.",
        )
    if too_few(analysis):
        page.warn("Too few for an answer", "These cohorts show the method, and can settle nothing.")


def describe(page: Page, name: str, analysis: Analysis, caption: str) -> None:
    """Show the cohorts of an analysis, and say why the others are left out."""
    show_table(page, name, analysis.facts(), caption, digits=1)
    by_reason: dict[str, list[str]] = {}
    for cohort, reason in analysis.left_out.items():
        by_reason.setdefault(reason, []).append(f"`{cohort}`")
    if by_reason:
        parts = (f"{listed(names)} ({reason})" for reason, names in by_reason.items())
        page.say(f"We leave out {'; '.join(parts)}.")


def show_table(page: Page, name: str, table: pd.DataFrame, caption: str, **options: Any) -> None:
    if table.empty:
        page.say(NONE_CAN_SERVE)
    else:
        page.table(name, table, caption, **options)


def show_forest(
    page: Page, name: str, results: ByCohort, measure: str, caption: str, reference: float = 0
) -> None:
    """Show a forest plot with a panel for each model."""
    if results.table.empty:
        page.say(NONE_CAN_SERVE)
        return
    drawn, models = results.with_means(), listed(list(results.table.model.unique()))
    caption += " Lines are 95% intervals."
    if MEAN in set(drawn.cohort):
        caption += " A diamond spans the interval of the mean over cohorts."
    if not drawn.pooled.all():
        caption += " Hollow points are left out of the mean."
    alt = f"A forest plot with a row for each cohort. {measure}, for {models}."
    page.figure(name, forest(drawn, measure, reference), drawn, caption, alt)


def forest(table: pd.DataFrame, measure: str, reference: float) -> Figure:
    """Cohorts as dots, and their mean as a diamond."""
    rows, models = list(dict.fromkeys(table.cohort)), table.model.unique()
    columns = 2 if len(models) == 4 else 3
    height = 1.15 + 0.21 * len(rows)
    figure, axes = plots.panels(len(models), columns, height, sharex=True, sharey=True)
    colours = plots.colours([ev.CORRECTED, ev.TRIVIAL, ev.CLINICAL_ONLY])
    for ax, model in zip(axes, models, strict=True):
        colour = colours.get(model, colours[ev.CORRECTED])
        for row in table[table.model == model].itertuples():
            place = rows.index(row.cohort)
            if row.cohort == MEAN:
                corners = place + np.array([0, 0.38, 0, -0.38])
                ax.fill([row.low, row.value, row.high, row.value], corners, color=colour)
            else:
                ink = colour if row.pooled else colours[ev.TRIVIAL]
                ax.hlines(place, row.low, row.high, color=ink, linewidth=1.2)
                ax.plot(row.value, place, "o", ms=4.5, color=ink, mfc=ink if row.pooled else "w")
        ax.axvline(reference, color=colours[ev.TRIVIAL], linestyle="--", linewidth=1)
        ax.set_title(textwrap.fill(model, 22 if len(models) > 2 else 50), size=9.5)
        ax.tick_params(labelbottom=True, labelsize=9)
        ax.locator_params(axis="x", nbins=4 if len(models) > 2 else 7)
        ax.grid(False, axis="y")
    axes[0].set_yticks(range(len(rows)), rows)
    axes[0].set(ylim=(len(rows) - 0.4, -0.6))
    figure.supxlabel(measure, size=10)
    return figure


def learning_curve(table: pd.DataFrame) -> Figure:
    """A panel for each model, with its gain against the number of training patients."""
    parts = table.groupby("model", sort=False)
    figure, axes = plots.panels(len(parts), 2, 2.3, sharex=True, sharey=True)
    grey, sizes = plots.colours([ev.TRIVIAL])[ev.TRIVIAL], table["training patients"].unique()
    for ax, (model, rows) in zip(axes, parts, strict=True):
        plots.draw_curves(ax, rows, "training patients")
        ax.plot(rows["training patients"], rows.value, "o", ms=4, color=ax.lines[0].get_color())
        ax.axhline(0, color=grey, linestyle="--", linewidth=1)
        ax.axvspan(*PAPERS_SIZES, color=grey, alpha=0.08, linewidth=0)
        ax.set(title=model, xscale="log")
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.minorticks_off()
    figure.supxlabel("Training patients", size=10)
    figure.supylabel("Gain in Uno's C-index", size=10)
    return figure


def overtaking(table: pd.DataFrame) -> list[str]:
    """The number of patients from which each model's band stays above zero, in sentences."""
    needs, never = [], []
    for model, rows in table.groupby("model", sort=False):
        clear = rows["training patients"][(rows.low > 0)[::-1].cummin()[::-1]]
        if len(clear):
            needs.append(f"{clear.min():,} for {model}")
        else:
            never.append(str(model))
    most = table["training patients"].max()
    return [
        "The number of training patients needed for the 95% band to rise above zero, and stay "
        f"there, is {listed(needs)}."
        if needs
        else "",
        f"Even with {most:,} patients, no gain is shown for {listed(never, 'or')}."
        if never
        else "",
    ]


def beaten_chart(tests: pd.DataFrame) -> Figure:
    """The percentage of random lists beaten: lists by cohorts, a panel for each adjustment."""
    parts = tests.groupby("adjusted for", sort=False)
    lists, names = tests.list.unique(), tests.cohort.unique()
    figure, axes = plots.panels(len(parts), height=2 + 0.42 * len(lists), sharey=True)
    for ax, (adjustment, part) in zip(axes, parts, strict=True):
        grid = 100 * part.pivot(index="list", columns="cohort", values="beaten")
        grid = grid.reindex(lists, columns=names)
        ax.imshow(grid, cmap="Greys", vmin=40, vmax=115, aspect="auto")
        for (row, column), value in np.ndenumerate(np.floor(grid.to_numpy(float) + 1e-9)):
            if not np.isnan(value):
                label = ax.text(column, row, f"{value:.0f}", ha="center", va="center", size=8)
                label.set(color="w" if value > 82 else "k", weight=700 if value >= 95 else 400)
        ax.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(len(lists)), [textwrap.fill(name, 26) for name in lists], size=8.5)
        ax.set_title(textwrap.fill(f"Adjusted for {adjustment}", 24), size=9)
        ax.grid(False)
    return figure
