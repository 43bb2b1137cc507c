"""Plots as numbers. Points stand for groups of patients, never for one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.tasks.metrics import tallies

SMALLEST_BIN = 10


@dataclass(frozen=True)
class Series:
    label: str
    x: Floats
    y: Floats
    low: Floats | None = None
    high: Floats | None = None
    at_risk: Sequence[str] = ()
    """If given, it is a curve of steps, and these counts go under the chart's `ticks`."""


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


def roc(label: str, score: Floats, case: Mask, weights: Floats) -> Series:
    """The curve on a fixed grid of false-positive rates."""
    found, alarms = (np.append(0, np.cumsum(w[::-1])) for w in tallies(score, case, weights))
    grid = np.linspace(0, 1, 101)
    curve = np.interp(grid, alarms / alarms[-1], found / found[-1])
    return Series(label, np.append(0, grid), np.append(0, curve))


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


def reliability(label: str, risk: Floats, case: Mask, weights: Floats) -> Series:
    """Observed against predicted shares, with intervals for Kish's effective sample size."""
    groups = bins(risk)
    observed = binned(case.astype(float), weights, groups)
    size = np.array([weights[rows].sum() ** 2 / (weights[rows] ** 2).sum() for rows in groups])
    return Series(label, binned(risk, weights, groups), observed, *wilson(observed, size))
