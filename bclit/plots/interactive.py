"""A chart that a reader steps through with a slider, over results computed at build time."""

from __future__ import annotations

import json
from html import escape, unescape
from typing import Any

import pandas as pd

from bclit.plots.charts import flat
from bclit.plots.style import DASHES, series_styles

_DASHES = {"-": "solid", "--": "dash", "-.": "dashdot", ":": "dot"}


def explorer(
    table: pd.DataFrame,
    x: str,
    slider: str,
    xlabel: str,
    ylabel: str,
    hue: str | None = None,
    lines: bool = False,
    start: Any = None,
) -> Any:
    """Draw ``value`` against ``x``, with a slider that steps through another column.

    Parameters
    ----------
    table : DataFrame
        ``value`` and, optionally, ``low`` and ``high``.
    x, slider : str
        The columns along the horizontal axis and on the slider, which shows its column's name.
    xlabel, ylabel : str
        The axis labels.
    hue : str, optional
        The column that gives the colour.
    lines : bool, default=False
        Whether to draw lines in place of dots.
    start : object, optional
        The value at which the slider rests. The default is the first.

    Returns
    -------
    plotly.graph_objects.Figure
        A chart for ``Page.figure``.
    """
    import plotly.graph_objects as go

    def text(value: Any) -> Any:
        # Plotly reads some HTML in labels.
        return escape(value, quote=False) if isinstance(value, str) else value

    table = flat(table)
    levels = list(dict.fromkeys(table[slider]))
    active = levels.index(start) if start in levels else 0
    figure, shown_at = go.Figure(), []
    for level in levels:
        part = table[table[slider] == level]
        for name, (colour, number) in series_styles(table[hue] if hue else [""]).items():
            rows = part[part[hue] == name] if hue else part
            figure.add_scatter(
                x=[text(value) for value in rows[x]],
                y=rows["value"].round(4).tolist(),
                error_y=_whiskers(rows),
                name=text(str(name)),
                mode="lines" if lines else "markers",
                marker={"color": colour, "symbol": number, "size": 10},
                line={"color": colour, "dash": _DASHES[DASHES[number]]},
                visible=level == levels[active],
                offsetgroup=str(name),
            )
            shown_at.append(level)
    steps = [
        {
            "label": text(f"{level:g}" if isinstance(level, float) else str(level)),
            "method": "restyle",
            "args": [{"visible": [at == level for at in shown_at]}],
        }
        for level in levels
    ]
    values = table.filter(["value", "low", "high"]).stack()
    values = values[values.abs() < float("inf")]
    room = 0.05 * (values.max() - values.min()) or 0.05
    return figure.update_layout(
        template="simple_white",
        height=470,
        margin={"l": 55, "r": 25, "t": 20, "b": 20},
        scattermode="overlay" if lines else "group",
        scattergap=0.5,
        showlegend=hue is not None,
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.02},
        xaxis={"title": text(xlabel), "fixedrange": True},
        yaxis={
            "title": text(ylabel),
            "range": [values.min() - room, values.max() + room],
            "fixedrange": True,
            "showgrid": True,
        },
        sliders=[
            {
                "active": active,
                "steps": steps,
                "pad": {"t": 70},
                "currentvalue": {"prefix": f"{text(slider)}: "},
            }
        ],
    )


def explorer_html(figure: Any, name: str, alt: str) -> str:
    """An explorer for the site. Plotly's slider takes no keys, so the browser's own replaces it.

    Parameters
    ----------
    figure : plotly.graph_objects.Figure
        As from :func:`explorer`.
    name : str
        A name that no other chart on the page has.
    alt : str
        A description for a reader who cannot see the chart.

    Returns
    -------
    str
        The HTML.
    """
    import plotly.io

    plain = figure.to_plotly_json()
    (slider,) = plain["layout"].pop("sliders")
    plain["layout"]["height"] = 400
    chart = plotly.io.to_html(
        plain,
        full_html=False,
        include_plotlyjs=False,
        validate=False,
        div_id=f"explorer-{name}",
        config={"displayModeBar": False},
    )
    steps = [
        {"label": unescape(step["label"]), "visible": step["args"][0]["visible"]}
        for step in slider["steps"]
    ]
    title, active = unescape(slider["currentvalue"]["prefix"]), slider["active"]
    control = (
        f"<label>{escape(title)}<output>{escape(steps[active]['label'])}</output>"
        f'<input type="range" min="0" max="{len(steps) - 1}" value="{active}" autocomplete="off" '
        f'data-steps="{escape(json.dumps(steps))}"></label>'
    )
    opening = f'<div class="bclit-explorer" role="figure" aria-label="{escape(alt)}">'
    return f"{opening}{chart}{control}</div>"


def _whiskers(rows: pd.DataFrame) -> dict[str, Any] | None:
    if "low" not in rows:
        return None
    above, below = rows["high"] - rows["value"], rows["value"] - rows["low"]
    return {"array": above.round(4).tolist(), "arrayminus": below.round(4).tolist(), "width": 0}
