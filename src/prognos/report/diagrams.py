"""Boxes and arrows, from top to bottom."""

import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prognos.errors import printable
from prognos.tasks.charts import Box, Diagram

WIDTH, LINE, GAP, LETTERS = 4.4, 0.135, 0.2, 16
"""In inches; and how many letters fit in one."""
ARROW = {"arrowstyle": "->", "color": "#66707a", "shrinkA": 0, "shrinkB": 0}
FRAME = {"boxstyle": "round,pad=0.3", "facecolor": "#eaf3f9", "edgecolor": "#0072b2"}
Place = tuple[float, float]


def diagram(drawn: Diagram) -> Figure:
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    height = max(y for _, y in _chain(axes, drawn.boxes, 0, WIDTH, 0, [])) + GAP / 2
    figure.set_size_inches(WIDTH, height)
    axes.set(xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    return figure


def _chain(
    axes: Axes, boxes: Sequence[Box], left: float, width: float, top: float, ends: list[Place]
) -> list[Place]:
    """Draw these below `top`, fed from `ends`, and give their own ends."""
    for box in boxes:
        if box.branches:
            each = width / len(box.branches)
            parts = enumerate(box.branches)
            ends = [e for k, b in parts for e in _chain(axes, b, left + k * each, each, top, ends)]
        else:
            lines = [box.name, *textwrap.wrap(printable(box.note), int(LETTERS * width) + 1)]
            middle, top = left + width / 2, top + GAP
            for end in ends:
                axes.annotate("", (middle, top - 0.04), end, arrowprops=ARROW)
            axes.text(middle, top, "\n".join(lines), ha="center", va="top", fontsize=8, bbox=FRAME)
            ends = [(middle, top + LINE * len(lines) + 0.02)]
        top = max(y for _, y in ends)
    return ends
