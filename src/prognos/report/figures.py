"""Charts as SVG."""

import io
import warnings
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from prognos.errors import printable
from prognos.tasks.charts import Chart, Series

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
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
        figure = Figure(figsize=(4.4, 4.1))
        axes = figure.add_axes((0.17, 0.13, 0.8, 0.84), xlabel=chart.x_label, ylabel=chart.y_label)
        drawn = [
            _draw(axes, each, colour) for each, colour in zip(chart.series, COLOURS, strict=False)
        ]
        guide: dict[str, Any] = {"color": "#9aa3ab", "linewidth": 1, "linestyle": "--", "zorder": 0}
        if chart.reference == "zero":
            axes.axhline(0, **guide)
        else:
            limits = (*axes.get_xlim(), *axes.get_ylim())
            ends = min(limits), max(limits)
            axes.plot(ends, ends, **guide)
            axes.set(xlim=ends, ylim=ends)
        if len(drawn) > 1:
            labels = [printable(each.label)[:30] for each in chart.series]
            axes.legend(drawn, labels, frameon=False, fontsize=8, loc="lower right")
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return "<svg" + text.getvalue().partition("<svg")[2]


def _draw(axes: Axes, series: Series, colour: str) -> Line2D:
    if series.low is None or series.high is None:
        return axes.plot(series.x, series.y, color=colour, linewidth=1.8)[0]
    axes.vlines(series.x, series.low, series.high, color=colour, linewidth=1, alpha=0.55)
    return axes.plot(series.x, series.y, "o-", color=colour, linewidth=1, markersize=4)[0]
