"""The book's one figure style."""

from __future__ import annotations

import io
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from bclit import evaluation as ev

# For series with no meaning of their own, from Paul Tol's muted scheme; none is a reserved colour.
# Series also differ in marker or dash, so colour is never the only cue.
PALETTE = ["#332288", "#CC6677", "#999933", "#AA4499", "#44AA99", "#882255", "#C9B458", "#6B4F2A"]
MARKERS = "osD^vP*X"
DASHES = ["-", "--", "-.", ":", "-.", ":", "--", ":"]

# These mean the same on every page. The protocols' and controls' are Okabe and Ito's colours.
_RESERVED = {
    ev.CORRECTED: "#0072B2",
    ev.AS_PUBLISHED: "#D55E00",
    ev.CORRECTED_SHUFFLED: "#56B4E9",
    ev.AS_PUBLISHED_SHUFFLED: "#E69F00",
    ev.CLINICAL_ONLY: "#009E73",
    ev.TRIVIAL: "#777777",
    "in the paper": "#000000",
    "treat everyone": "#999999",
    "low risk": "#117733",
    "intermediate risk": "#B8860B",
    "high risk": "#BB2233",
}

METRIC_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1 score",
    "mcc": "Matthews correlation",
    "auc": "AUC",
    "aupr": "Area under precision-recall",
    "uno_c": "Uno's C-index",
    "harrell_c": "Harrell's C-index",
    "brier": "Brier score",
    "ibs": "Integrated Brier score",
    "rmse": "RMSE",
    "r2": "R²",
    "adjusted_r2": "Adjusted R²",
    "scaled_brier": "Scaled Brier score",
    "observed_to_expected": "Observed-to-expected ratio",
    "slope": "Calibration slope",
    "ici": "Mean calibration error (ICI)",
    "e50": "Median calibration error (E50)",
    "e90": "90th centile of calibration error (E90)",
    "seconds": "Seconds to fit",
}

_WIDTH_INCHES = 7.2


def readable(key: Any) -> str:
    """The name under which a reader sees a measure or a column."""
    return (METRIC_NAMES | {"value": "estimate", "metric": "measure"}).get(key, str(key))


def use_style() -> None:
    """Make the book's style matplotlib's default, and so seaborn's."""
    mpl.rcParams.update(
        {
            "axes.axisbelow": True,
            "axes.edgecolor": "#555555",
            "axes.grid": True,
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 10.5,
            "figure.constrained_layout.use": True,
            "figure.figsize": (_WIDTH_INCHES, 3.8),
            "font.size": 10,
            "grid.color": "#e8e8e8",
            "image.cmap": "cividis",
            "legend.fontsize": 9,
            "legend.frameon": False,
            # A dollar sign in a user's column name is not the start of a formula.
            "text.parse_math": False,
        }
    )


def colours(levels: Iterable[Any]) -> dict[Any, str]:
    """Choose a colour for each label.

    Parameters
    ----------
    levels : iterable
        The labels. Protocols, controls and risk groups have the same colour throughout the book.
        Others are coloured in order of appearance or, for a categorical, of its categories.

    Returns
    -------
    dict
        Each label's colour.
    """
    free, order = cycle(PALETTE), getattr(getattr(levels, "dtype", None), "categories", [])
    present = dict.fromkeys(levels)
    known = {level: _RESERVED.get(level) or next(free) for level in dict.fromkeys(order) | present}
    return {level: colour for level, colour in known.items() if level in present}


def series_styles(levels: Iterable[Any]) -> dict[Any, tuple[str, int]]:
    """The colour of each level, and the place of its marker and dash, which no other has."""
    chosen = colours(levels)
    places = {level: list(_RESERVED).index(level) % 8 for level in chosen if level in _RESERVED}
    free = cycle(sorted(range(len(MARKERS)), key=lambda place: place in places.values()))
    return {
        level: (colour, places[level] if level in places else next(free))
        for level, colour in chosen.items()
    }


def panels(
    count: int = 1, columns: int = 3, height: float = 3.4, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Make an empty figure that is as wide as the page.

    Parameters
    ----------
    count : int, default=1
        The number of panels.
    columns : int, default=3
        The most panels in a row.
    height : float, default=3.4
        The height of a row, in inches.
    **options
        Passed to matplotlib's ``Figure.subplots``.

    Returns
    -------
    figure : Figure
        The figure.
    axes : list of Axes
        Its panels, row by row.
    """
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(_WIDTH_INCHES, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel().tolist()
    for spare in axes[count:]:
        spare.set_visible(False)
    return figure, axes[:count]


def legend_below(figure: Figure) -> None:
    """Give a figure one legend for all its panels, beneath them, where it covers no data.

    Parameters
    ----------
    figure : Figure
        The figure. It gets no legend if it has only one labelled series.
    """
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        for label, handle in zip(labels, handles, strict=True):
            # "As published" would pass for a number that the authors printed.
            plain = label.replace(ev.AS_PUBLISHED, "our run of the paper's steps")
            entries["trivial model" if label == ev.TRIVIAL else plain] = handle
    if len(entries) > 1:
        columns = max(1, min(len(entries), 110 // (max(map(len, entries)) + 5)))
        figure.legend(
            list(entries.values()), list(entries), loc="outside lower center", ncols=columns
        )


def to_images(figure: Figure, dpi: int = 150) -> tuple[bytes, str, int]:
    """Render a figure, and close it.

    Parameters
    ----------
    figure : Figure
        The figure.
    dpi : int, default=150
        The dots an inch of the PNG. Print needs 300.

    Returns
    -------
    png : bytes
        The picture.
    svg : str
        The same as a vector drawing.
    width : int
        Its width on a page, in pixels.
    """
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            if axis.get_scale() == "log":  # The default labels are formulas.
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(NullFormatter())
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi, facecolor="white")
    figure.set_layout_engine("none")  # It has been laid out, which is most of the work.
    drawing = io.StringIO()
    with mpl.rc_context({"svg.hashsalt": "bclit"}):  # The same figure gives the same file.
        figure.savefig(drawing, format="svg", facecolor="white", metadata={"Date": None})
    if figure.canvas.manager:
        import matplotlib.pyplot as plt

        plt.close(figure)
    return image.getvalue(), drawing.getvalue(), round(figure.get_figwidth() * 100)
