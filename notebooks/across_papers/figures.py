"""This part's own figures, and what its pages say about their cohorts."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bclit import evaluation as ev
from bclit import markup, plots
from bclit.page import Page

from .hospitals import Panel, Sources
from .pooling import NEW, POOLED, with_means

PAPERS_SIZES = (97, 578)
FEWEST_FOR_AN_ANSWER, PATIENTS_FOR_AN_ANSWER = 3, 1000


def too_few(panel: Panel) -> bool:
    patients = sum(len(panel.hospitals[name].patients) for name in panel.counted)
    return len(panel.counted) < FEWEST_FOR_AN_ANSWER or patients < PATIENTS_FOR_AN_ANSWER


def announce(page: Page, sources: Sources, panel: Panel, named: bool = True) -> None:
    """Say which cohorts a page lacks and, unless it picks others later, which it counts."""
    names = ", ".join(f"`{name}`" for name in panel.counted) or "none"
    if named:
        page.say(f"Cohorts counted for relapse on this page: {names}.")
    if sources.own in panel.left_out:
        page.warn("Your cohort is left out", f"`{sources.own}`: {panel.left_out[sources.own]}.")
    if sources.missing:
        page.warn(
            "Stand-in cohorts",
            f"The files of {', '.join(sources.missing)} were not available, so the other cohorts "
            "stand in for them here. `bclit download` fetches them when online.",
        )
    if too_few(panel):
        page.warn("Too few for an answer", "These cohorts show the method, and can settle nothing.")


def describe(page: Page, name: str, panel: Panel, caption: str) -> None:
    """Show a panel's hospitals, and say why the other cohorts are left out."""
    show_table(page, name, panel.facts(), caption, digits=1)
    by_reason: dict[str, list[str]] = {}
    for cohort, reason in panel.left_out.items():
        by_reason.setdefault(reason, []).append(f"`{cohort}`")
    if by_reason:
        parts = (f"{', '.join(names)} ({reason})" for reason, names in by_reason.items())
        page.say(f"Left out: {'; '.join(parts)}.")


def over(panel: Panel) -> str:
    """Such as ``3,129 patients in 7 cohorts``."""
    patients = sum(len(panel.hospitals[name].patients) for name in panel.counted)
    return f"{patients:,} patients in {markup.counted(len(panel.counted), 'cohort')}"


def show_table(page: Page, name: str, table: pd.DataFrame, caption: str, **options: Any) -> None:
    if table.empty:
        page.say("None of these cohorts can serve here.")
    else:
        page.table(name, table, caption, **options)


def show_forest(
    page: Page,
    name: str,
    table: pd.DataFrame,
    measure: str,
    caption: str,
    reference: float = 0,
    within: tuple[float, float] = (-1, 1),
) -> None:
    """Show a forest plot of a ``score_table``, with a panel for each model."""
    if table.empty:
        page.say("None of these cohorts can serve here.")
        return
    drawn = with_means(table)
    drawn[["low", "high"]] = drawn[["low", "high"]].clip(*within)
    page.figure(
        name,
        forest(drawn, measure, reference),
        drawn,
        caption,
        f"A forest plot with a row for each cohort. {measure}, for {', '.join(table.model.unique())}.",
    )


def show_calibration(
    page: Page, name: str, groups: list[pd.DataFrame], horizon: float, caption: str
) -> None:
    """Show each cohort's ``calibration_table`` in a panel of its own."""
    if groups:
        table = pd.concat(groups, ignore_index=True)
        alt = "Observed against predicted risk, with a panel for each cohort."
        page.figure(name, plots.calibration(table, "cohort", horizon), table, caption, alt)


def forest(table: pd.DataFrame, measure: str, reference: float) -> Figure:
    """Cohorts as dots, their mean as a diamond, and the range for a new one as a bar."""
    rows, models = list(dict.fromkeys(table.cohort)), table.model.unique()
    columns = 2 if len(models) == 4 else 3
    height = 1.15 + 0.21 * len(rows)
    figure, axes = plots.panels(len(models), columns, height, sharex=True, sharey=True)
    colours = plots.colours([ev.CORRECTED, ev.TRIVIAL, ev.CLINICAL_ONLY])
    for ax, model in zip(axes, models, strict=True):
        colour = colours.get(model, colours[ev.CORRECTED])
        for row in table[table.model == model].itertuples():
            place = rows.index(row.cohort)
            if row.cohort == POOLED:
                corners = place + np.array([0, 0.38, 0, -0.38])
                ax.fill([row.low, row.value, row.high, row.value], corners, color=colour)
            elif row.cohort == NEW:
                ax.barh(place, row.high - row.low, 0.4, row.low, color=colour, alpha=0.3)
            else:
                ink = colour if row.counted else colours[ev.TRIVIAL]
                ax.hlines(place, row.low, row.high, color=ink, linewidth=1.2)
                ax.plot(row.value, place, "o", ms=4.5, color=ink, mfc=ink if row.counted else "w")
        ax.axvline(reference, color=colours[ev.TRIVIAL], linestyle="--", linewidth=1)
        ax.set_title(textwrap.fill(model, 22 if len(models) > 2 else 50), size=9.5)
        ax.tick_params(labelbottom=True, labelsize=9)
        ax.locator_params(axis="x", nbins=4 if len(models) > 2 else 7)
        ax.grid(False, axis="y")
    axes[0].set_yticks(range(len(rows)), rows)
    # A wide range for a new hospital runs off the edge, and does not squeeze the cohorts.
    ends = table[~table.cohort.isin([POOLED, NEW])][["value", "low", "high"]].to_numpy()
    ends = np.append(ends[np.isfinite(ends)], reference)
    pad = 0.05 * np.ptp(ends) or 0.05
    axes[0].set(ylim=(len(rows) - 0.4, -0.6), xlim=(ends.min() - pad, ends.max() + pad))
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
    figure.supylabel("Gain in Uno's C", size=10)
    return figure


def overtaking(table: pd.DataFrame) -> list[str]:
    """For each model, the size from which it stays ahead of the clinic, and clearly so."""
    sentences = []
    for model, rows in table.groupby("model", sort=False):
        sizes = rows["training patients"]
        ahead, clear = (sizes[(rows[end] > 0)[::-1].cummin()[::-1]] for end in ("value", "low"))
        opening = f"**{str(model)[0].upper()}{str(model)[1:]}:**"
        if ahead.empty:
            sentences.append(f"{opening} not ahead even with {sizes.max():,} patients.")
        else:
            clearly = f"clearly from {clear.min():,}" if len(clear) else "but never clearly"
            sentences.append(f"{opening} ahead from {ahead.min():,} patients, {clearly}.")
    return sentences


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
        ax.set_title(f"Adjusted for\n{adjustment}", size=9)
        ax.grid(False)
    return figure
