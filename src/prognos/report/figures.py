"""Charts as SVG."""

import io
import warnings
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import blended_transform_factory

from prognos.arrays import Floats
from prognos.errors import printable
from prognos.tasks.charts import Chart, Series

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
LINE = 0.04
"""The height of a line of small text, as a share of the figure's."""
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


def svg(chart: Chart) -> str:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # The browser sets the text, in fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        below = LINE * (1.4 + len(chart.series)) * (chart.ticks is not None)
        figure = Figure(figsize=(4.4, 4.1))
        place = 0.17, 0.13 + below, 0.8, 0.84 - below
        axes = figure.add_axes(place, xlabel=chart.x_label, ylabel=chart.y_label)
        drawn = [
            _draw(axes, each, colour) for each, colour in zip(chart.series, COLOURS, strict=False)
        ]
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
        if len(drawn) > 1:
            labels = [printable(each.label)[:30] for each in chart.series]
            corner: Any = "lower right" if chart.reference == "diagonal" else "best"
            axes.legend(drawn, labels, frameon=False, fontsize=8, loc=corner)
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return "<svg" + text.getvalue().partition("<svg")[2]


def _draw(axes: Axes, series: Series, colour: str) -> Line2D:
    if series.low is None or series.high is None:
        style = "steps-post" if series.at_risk else "default"
        return axes.plot(series.x, series.y, color=colour, linewidth=1.8, drawstyle=style)[0]
    axes.vlines(series.x, series.low, series.high, color=colour, linewidth=1, alpha=0.55)
    return axes.plot(series.x, series.y, "o-", color=colour, linewidth=1, markersize=4)[0]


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
