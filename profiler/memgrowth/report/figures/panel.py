"""One chart of a run, and the stack of them that shares a horizontal axis."""

import html
from dataclasses import dataclass, field
from typing import Any

from memgrowth.report.figures import style
from memgrowth.report.figures.axis import Axis

TITLE_PIXELS = 30
AXIS_PIXELS = 44
LEGEND_KEY_PIXELS = 64  # a legend's sample of the line, and the gaps around it
CHARACTER_PIXELS = 7
MIN_LEGEND_CHARACTERS = 15  # the longest of our own names, so that most charts line up


@dataclass(frozen=True)
class Panel:
    title: str
    meaning: str
    traces: list[style.Trace]
    y_axis: dict[str, Any]
    height: int = 150
    notes: list[dict[str, Any]] = field(default_factory=list)
    bands: list[style.Trace] = field(default_factory=list)  # y is a share of the panel's height


def stack(panels: list[Panel], axis: Axis) -> style.Figure:
    height = sum(TITLE_PIXELS + panel.height + AXIS_PIXELS for panel in panels)
    plotted = height - TITLE_PIXELS - AXIS_PIXELS
    traces: list[style.Trace] = []
    layout: dict[str, Any] = {"annotations": []}
    top = plotted
    for index, panel in enumerate(panels):
        n, overlay = (str(index + 1) if index else ""), len(panels) + index + 1
        place = {"xaxis": f"x{n}", "yaxis": f"y{n}", "legend": f"legend{n}"}
        traces += [trace | place for trace in panel.traces]
        traces += [band | place | {"yaxis": f"y{overlay}"} for band in panel.bands]
        domain = [(top - panel.height) / plotted, top / plotted]
        title = {"text": axis.title, "standoff": 4, "font": {"size": 11}}
        link = {"matches": "x"} if index else {}
        layout[f"xaxis{n}"] = axis.layout(anchor=f"y{n}", title=title, **link)
        layout[f"yaxis{n}"] = style.axis(domain=domain, anchor=f"x{n}", fixedrange=True, nticks=7)
        layout[f"yaxis{n}"] |= panel.y_axis
        if panel.bands:
            hidden = {"range": [0, 1], "visible": False, "fixedrange": True}
            layout[f"yaxis{overlay}"] = hidden | {"overlaying": f"y{n}", "anchor": f"x{n}"}
        layout[f"legend{n}"] = _legend(domain[1], panel.height + AXIS_PIXELS)
        frame = {"xref": f"x{n} domain", "yref": f"y{n} domain"}
        layout["annotations"] += [frame | each for each in (_title(panel), *panel.notes)]
        top -= TITLE_PIXELS + panel.height + AXIS_PIXELS
    right = LEGEND_KEY_PIXELS + CHARACTER_PIXELS * _legend_characters(traces)
    margin = {"l": 76, "r": right, "t": TITLE_PIXELS, "b": AXIS_PIXELS, "autoexpand": False}
    meta = {"x_scale": axis.scale, "tips": {panel.title: panel.meaning for panel in panels}}
    return style.figure(
        traces, height, margin=margin, hovermode="x unified", showlegend=True, meta=meta, **layout
    )


def _legend_characters(traces: list[style.Trace]) -> int:
    names = [html.unescape(trace["name"]) for trace in traces if trace.get("showlegend", True)]
    return max([MIN_LEGEND_CHARACTERS, *map(len, names)])


def _title(panel: Panel) -> dict[str, Any]:
    corner = {"x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom", "xshift": -72, "yshift": 8}
    return style.note(panel.title, font={"size": 14, "weight": 600}, captureevents=True, **corner)


def _legend(top: float, pixels: int) -> dict[str, Any]:
    corner = {"x": 1.01, "xanchor": "left", "y": top, "yanchor": "top"}
    return corner | {"maxheight": pixels, "traceorder": "normal", "font": {"size": 11.5}}
