"""How numbers, estimates and lists are written, whatever the study."""

import math
from typing import Any

import numpy as np

from prognos.tasks.charts import Series

BOUNDS = ("value", "low", "high")


def figure(value: float | None, like: float | None = None) -> str:
    """Three decimals, or three digits for a value that is large or tiny; `like` sets the size."""
    if value is None:
        return "n/a"
    size = abs(value if like is None else like)
    digits = 2 - math.floor(math.log10(size)) if size else 3
    decimals = 3 if 0.005 <= size < 1 or not size else max(digits, 0)
    return f"{value:z,.{decimals}f}"


def with_interval(
    estimate: dict[str, float | None], joint: str = "", like: float | None = None
) -> str:
    if estimate["value"] is None:
        return "cannot be estimated"
    size = max(abs(bound or 0) for bound in (*map(estimate.get, BOUNDS), like))
    value, low, high = (figure(estimate[key], size) for key in BOUNDS)
    return f"{value} ({joint}{low} to {high})"


def ratio(estimate: dict[str, Any]) -> str:
    """Two decimals, as journals print them, and the interval if there is one."""
    value, low, high = (estimate[key] for key in BOUNDS)
    return f"{value:,.2f}" + ("" if low is None else f" ({low:,.2f} to {high:,.2f})")


def percent(share: float) -> str:
    """Whole percents, or two digits at either end of the scale."""
    if math.isnan(share):
        return "\u2013"
    if 0 < share < 0.0001 or 0.999 < share < 1 - 1e-9:
        return "<0.01%" if share < 0.5 else ">99.9%"
    return f"{float(f'{100 * share:.2g}'):g}%" if share < 0.99 else f"{round(100 * share, 1):g}%"


def series_of(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def estimates_as_series(
    estimates: dict[float, dict[str, Any]] | dict[int, dict[str, Any]],
) -> Series:
    values = np.array(
        [[each[key] for key in ("value", "low", "high")] for each in estimates.values()], float
    )
    return Series(
        "", np.array(list(estimates), float), values[:, 0], values[:, 1], values[:, 2], "joined"
    )


def aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  " + "   ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in table]
