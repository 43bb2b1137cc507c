"""A picture or a recording, with a map over it."""

import numpy as np
from matplotlib.figure import Figure

from prognos.tasks.charts import Overlay


def overlay(drawn: Overlay) -> Figure:
    top = np.abs(drawn.weights).max() or 1
    tint = {
        "cmap": "RdBu_r",
        "vmin": -top,
        "vmax": top,
        "interpolation": "bicubic",
        "aspect": "auto",
    }
    if drawn.weights.ndim == 2:
        figure = Figure(figsize=(4.4, 2.2))
        for left in 0, 0.505:
            axes = figure.add_axes((left, 0, 0.495, 1))
            axes.imshow(drawn.values.repeat(3 // drawn.values.shape[2], axis=2), aspect="auto")
            axes.set_axis_off()
        axes.imshow(drawn.weights, alpha=0.7 * np.abs(drawn.weights) / top, **tint)  # type: ignore[arg-type]
        return figure
    count, leads = drawn.values.shape
    figure = Figure(figsize=(4.4, 1.8 + 0.3 * leads), layout="constrained")
    axes, centred = figure.add_subplot(), drawn.values - np.nanmean(drawn.values, axis=0)
    axes.imshow(drawn.weights[None], alpha=0.6, extent=(0, count, 0.6 - leads - 0.2, 0.6), **tint)  # type: ignore[arg-type]
    axes.plot(
        centred / (2 * np.nanmax(np.abs(centred)) or 1) - np.arange(leads), "k", linewidth=0.8
    )
    axes.set(xlabel="Sample", yticks=[])
    return figure
