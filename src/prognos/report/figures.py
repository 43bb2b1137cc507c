"""Charts as SVG."""

import io
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import blended_transform_factory

from prognos.arrays import Floats
from prognos.errors import printable
from prognos.report.diagrams import diagram
from prognos.report.overlays import overlay
from prognos.tasks.charts import Chart, Diagram, Drawing, Heat, Network, Overlay, Series

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
LINE = 0.04
"""The height of a line of small text, as a share of the figure's."""
LINES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.8},
    "steps": {"linewidth": 1.8, "drawstyle": "steps-post"},
    "faint": {"linewidth": 0.7, "alpha": 0.35},
    "guide": {"linewidth": 1, "linestyle": "--", "alpha": 0.6},
    "points": {"linewidth": 0, "marker": "o", "markersize": 4},
    "dots": {"linewidth": 0, "marker": "o", "markersize": 3, "alpha": 0.7, "markeredgewidth": 0},
    "joined": {"linewidth": 1, "marker": "o", "markersize": 4},
}
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "prognos",
    "font.family": "sans-serif",
    "font.size": 10,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#66707a",
}


def svg(chart: Drawing) -> str:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # The browser sets the text, in fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw: Any = {
            Chart: _plot,
            Heat: _map,
            Network: _network,
            Diagram: diagram,
            Overlay: overlay,
        }[type(chart)]
        figure, text = draw(chart), io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return "<svg" + text.getvalue().partition("<svg")[2]


def _map(heat: Heat) -> Figure:
    height = max(2.4, 0.7 + 0.16 * len(heat.rows))
    figure = Figure(figsize=(4.4, height))
    axes = figure.add_axes((0.27, 0.5 / height, 0.71, 1 - 0.55 / height))
    axes.pcolormesh(heat.values[::-1], cmap="RdBu_r", vmin=-1.8, vmax=1.8)
    ends = np.cumsum(list(heat.columns.values()))
    axes.vlines(ends[:-1], 0, len(heat.rows), color="white", linewidth=3)
    names = [printable(name).rpartition(" = ")[2][: 50 // len(ends)] for name in heat.columns]
    axes.set_xticks(ends - np.diff(ends, prepend=0) / 2, names, fontsize=8)
    axes.set_yticks(
        np.arange(len(heat.rows))[::-1] + 0.5,
        [printable(name)[-18:] for name in heat.rows],
        fontsize=8,
    )
    axes.tick_params(length=0)
    return figure


def _network(network: Network) -> Figure:
    """On a circle, in the order in which the edges name them."""
    names = list(dict.fromkeys(name for pair in network.edges for name in pair))
    places = dict(
        zip(names, -np.exp(-2j * np.pi * np.arange(len(names)) / len(names)), strict=True)
    )
    figure = Figure(figsize=(4.4, 3.4))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-2.2, 2.2), ylim=(-1.5, 1.5))
    axes.set_axis_off()
    for pair, strength in network.edges.items():
        ends, width = (
            np.array([places[name] for name in pair]),
            1 + 4 * strength / max(network.edges.values()),
        )
        axes.plot(ends.real, ends.imag, color=COLOURS[5], linewidth=width)
    for name, place in places.items():
        axes.plot(place.real, place.imag, "o", color=COLOURS[0], markersize=9)
        side = "center" if abs(place.real) < 0.1 else "left" if place.real > 0 else "right"
        at = 1.13 * place
        axes.text(at.real, at.imag, printable(name)[:24], ha=side, va="center", fontsize=8)
    return figure


def _plot(chart: Chart) -> Figure:
    below = LINE * (1.4 + len(chart.series)) * (chart.ticks is not None)
    figure = Figure(figsize=(4.4, 4.1 if below or chart.reference == "diagonal" else 3.4))
    place = 0.17, 0.15 + below, 0.8, 0.82 - below
    axes = figure.add_axes(
        place, xlabel=printable(chart.x_label)[:55], ylabel=printable(chart.y_label)[:45]
    )
    drawn = [(_draw(axes, each, place), each.label) for place, each in enumerate(chart.series)]
    if chart.tick_labels:
        labels = [printable(label)[:16] for label in chart.tick_labels]
        slanted = sum(map(len, labels)) > 36
        axes.set_xticks(
            range(len(labels)),
            labels,
            rotation=25 * slanted,
            ha="right" if slanted else "center",
            fontsize=8,
        )
        axes.set(xlim=(-0.5, len(labels) - 0.5), xlabel="")
    if chart.y_limits:
        axes.set_ylim(chart.y_limits)
    guide: dict[str, Any] = {"color": "#9aa3ab", "linewidth": 1, "linestyle": "--", "zorder": 0}
    if chart.ticks is not None:
        _numbers_at_risk(figure, axes, chart.ticks, chart.series)
    if isinstance(chart.reference, int | float):
        axes.axhline(chart.reference, **guide)
    elif chart.reference:
        limits = (*axes.get_xlim(), *axes.get_ylim())
        ends = min(limits), max(limits)
        axes.plot(ends, ends, **guide)
        axes.set(xlim=ends, ylim=ends)
    ticks = axes.yaxis.get_major_formatter().format_ticks(axes.get_yticks().tolist())
    more = 0.02 * max(max(map(len, ticks), default=0) - 4, 0)  # Long ones would push the label out.
    axes.set_position((place[0] + more, place[1], place[2] - more, place[3]))
    if len(named := [(line, printable(label)[:30]) for line, label in drawn if label]) > 1:
        corner: Any = "lower right" if chart.reference == "diagonal" else "best"
        axes.legend(*zip(*named, strict=True), frameon=False, fontsize=8, loc=corner)
    return figure


def _draw(axes: Axes, series: Series, place: int) -> Line2D:
    colour = COLOURS[(place if series.colour is None else series.colour) % len(COLOURS)]
    if series.low is not None and series.high is not None:
        if series.style in ("points", "joined"):
            axes.vlines(series.x, series.low, series.high, color=colour, linewidth=1, alpha=0.55)
        else:
            axes.fill_between(
                series.x, series.low, series.high, color=colour, linewidth=0, alpha=0.18
            )
    return axes.plot(series.x, series.y, color=colour, **LINES[series.style])[0]


def _numbers_at_risk(figure: Figure, axes: Axes, ticks: Floats, series: list[Series]) -> None:
    axes.set_xticks(ticks)
    axes.set_ylim(bottom=0)
    under_ticks = blended_transform_factory(axes.transData, figure.transFigure)
    figure.text(0, LINE * (len(series) + 0.3), "At risk", fontsize=8, fontweight="bold")
    for row, (each, colour) in enumerate(zip(series, COLOURS, strict=False)):
        height = LINE * (len(series) - row - 0.7)
        figure.text(0, height, each.label, fontsize=8, color=colour)
        for tick, count in zip(ticks, each.at_risk, strict=True):
            figure.text(tick, height, count, fontsize=8, ha="center", transform=under_ticks)
