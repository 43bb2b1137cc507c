"""Plots as numbers. Points stand for groups of patients, never for one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prognos.arrays import Array, Floats, Ints

SMALLEST_BIN = 10


@dataclass(frozen=True)
class Series:
    label: str
    x: Floats
    y: Floats
    low: Floats | None = None
    high: Floats | None = None
    style: Literal["line", "points", "dots", "joined", "steps", "faint", "guide"] = "line"
    """Between `low` and `high`, points have bars, joined or not, and the others a band."""
    colour: int | None = None
    """Its place in the palette, if not its own place in the chart."""
    at_risk: Sequence[str] = ()
    """The counts that go under the chart's `ticks`."""


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x_label: str
    y_label: str
    series: list[Series]
    reference: Literal["diagonal"] | float | None = "diagonal"
    """A guiding line: the diagonal, or a level."""
    ticks: Floats | None = None
    tick_labels: Sequence[str] = ()
    y_limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Heat:
    title: str
    caption: str
    rows: Sequence[str]
    values: Floats
    """From about -2 to 2."""
    columns: dict[str, int]
    """Each run of columns: its name, and its length."""


@dataclass(frozen=True)
class Network:
    title: str
    caption: str
    edges: dict[tuple[str, str], float]
    """With their strengths."""


@dataclass(frozen=True)
class Box:
    name: str
    note: str = ""
    branches: Sequence[Sequence[Box]] = ()
    """If there are any, they stand side by side in its place."""


@dataclass(frozen=True)
class Diagram:
    title: str
    caption: str
    boxes: Sequence[Box]


@dataclass(frozen=True)
class Overlay:
    """It shows one patient's own data, so no report has one."""

    title: str
    caption: str
    values: Array
    """A picture's pixels, or a recording's samples by leads."""
    weights: Floats


Drawing = Chart | Heat | Network | Diagram | Overlay


def bins(predicted: Floats, most: int = 10) -> list[Ints]:
    """Equal groups of rows, by rising prediction."""
    count = int(np.clip(len(predicted) // (2 * SMALLEST_BIN), 1, most))
    return np.array_split(np.argsort(predicted, kind="stable"), count)


def binned(values: Floats, weights: Floats, groups: list[Ints]) -> Floats:
    return np.array([np.average(values[rows], weights=weights[rows]) for rows in groups])


def wilson(share: Floats, size: Floats, z: float = 1.96) -> tuple[Floats, Floats]:
    """Wilson's score interval for a proportion."""
    centre = share + z**2 / (2 * size)
    reach = z * np.sqrt(share * (1 - share) / size + (z / (2 * size)) ** 2)
    return (centre - reach) / (1 + z**2 / size), (centre + reach) / (1 + z**2 / size)
