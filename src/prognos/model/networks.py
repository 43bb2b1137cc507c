"""Networks of cells, as in NAS-Bench-201 (Dong and Yang 2020), for pictures, signals and tables.

A signal is a picture of one row, and a table's row is one pixel with many channels. The wiring is
written once, for any `Layers`: NumPy's predict, and PyTorch's learn.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from prognos.arrays import Floats, Grid
from prognos.model.forms import Opaque

NODES = 4
EDGES = tuple(sorted(combinations(range(NODES), 2), key=lambda edge: edge[::-1]))
REACHES = {"dense": (0, 1), "small": (1, 1), "large": (2, 1), "dilated": (1, 2)}
"""How far each convolution reaches on either side, and the gap between its taps."""
OPERATIONS = ("none", "skip", "pool", *REACHES)
CELLS_AT_ONCE = 1 << 16
Pair = tuple[int, int]


@dataclass(frozen=True)
class Architecture:
    grid: Grid
    edges: tuple[str, ...]
    """The operation on each of `EDGES`. A cell adds its last node to its first."""
    width: int
    stages: int
    """Each has half the resolution of the one before, and twice the channels."""
    repeats: int

    def taps(self, reach: int) -> Pair:
        """A signal's kernels reach twice as far as a picture's."""
        height, length, _ = self.grid
        return (2 * reach + 1,) * 2 if height > 1 else (1, 4 * reach + 1 if length > 1 else 1)

    @property
    def stride(self) -> int:
        """Of the first convolution."""
        height, length, _ = self.grid
        return max(2, -(-length // 16)) if height > 1 else -(-length // 64)

    @property
    def live(self) -> list[tuple[int, int, str]]:
        """The edges that lie on a path through the cell."""
        edges = [(*e, op) for e, op in zip(EDGES, self.edges, strict=True) if op != "none"]
        reached, leading = {0}, {NODES - 1}
        for forward, backward in zip(edges, reversed(edges), strict=True):
            reached |= {forward[1]} if forward[0] in reached else set()
            leading |= {backward[0]} if backward[1] in leading else set()
        return [edge for edge in edges if edge[0] in reached and edge[1] in leading]

    def products(self) -> float:
        """Roughly how many multiplications one row takes."""
        height, length, channels = self.grid
        places, axes = (
            -(-height // self.stride) * -(-length // self.stride),
            sum(n > 1 for n in self.grid[:2]),
        )
        taps = sum(math.prod(self.taps(REACHES[op][0])) for *_, op in self.live if op in REACHES)
        total: float = places * math.prod(self.taps(self.stride)) * channels * self.width
        for stage in range(self.stages):
            own = self.repeats * taps + bool(stage) * math.prod(self.taps(1)) / 2
            total += max(places >> stage * axes, 1) * (self.width << stage) ** 2 * own
        return float(total)


class Layers(ABC):
    def __init__(self, architecture: Architecture, weights: Mapping[str, Any]) -> None:
        self.architecture, self.weights = architecture, weights

    def scores(self, x: Any) -> Any:
        plan = self.architecture
        for stage in range(plan.stages):
            width, stride = plan.width << stage, 2 if stage else plan.stride
            taps = plan.taps(1 if stage else plan.stride)
            x = self.rectified(self.convolved(f"{stage}", x, width, taps, stride, 1))
            for cell in (f"{stage}.{repeat}" for repeat in range(plan.repeats) if plan.live):
                nodes = {0: x}
                for source, target, operation in plan.live:
                    name = f"{cell}/{source}{target}"
                    nodes[target] = nodes.get(target, 0) + self.edge(
                        name, operation, nodes[source], width
                    )
                x = self.rectified(x + self.gained(cell, nodes[NODES - 1]))
        return self.read_out(x)

    def edge(self, name: str, operation: str, x: Any, width: int) -> Any:
        if operation not in REACHES:
            return self.gained(
                name, x if operation == "skip" else self.pooled(x, self.architecture.taps(1))
            )
        reach, gap = REACHES[operation]
        return self.convolved(name, self.rectified(x), width, self.architecture.taps(reach), 1, gap)

    @abstractmethod
    def convolved(self, name: str, x: Any, width: int, taps: Pair, stride: int, gap: int) -> Any:
        """With zeros beyond the edges, and then normalised."""

    @abstractmethod
    def gained(self, name: str, x: Any) -> Any: ...

    @abstractmethod
    def pooled(self, x: Any, taps: Pair) -> Any:
        """The greatest value nearby."""

    @abstractmethod
    def rectified(self, x: Any) -> Any: ...

    @abstractmethod
    def read_out(self, x: Any) -> Any:
        """A linear form of each channel's mean and greatest value."""


class ArrayLayers(Layers):
    """Values are shaped `(rows, height, length, channels)`. Normalising is part of each kernel."""

    def convolved(
        self, name: str, x: Floats, width: int, taps: Pair, stride: int, gap: int
    ) -> Floats:
        near = windows(x, taps, gap, 0)[:, ::stride, ::stride].transpose(0, 1, 2, 4, 5, 3)
        kernel = self.weights[f"{name} kernel"].transpose(2, 3, 1, 0).reshape(-1, width)
        out = near.reshape(-1, len(kernel)) @ kernel + self.weights[f"{name} bias"]
        return out.reshape(*near.shape[:3], width)

    def gained(self, name: str, x: Floats) -> Floats:
        return x * self.weights[f"{name} gain"]

    def pooled(self, x: Floats, taps: Pair) -> Floats:
        near = windows(x, taps, 1, -np.inf)
        return np.maximum.reduce([near[..., i, j] for i, j in np.ndindex(taps)])

    def rectified(self, x: Floats) -> Floats:
        return np.maximum(x, 0)

    def read_out(self, x: Floats) -> Floats:
        means, peaks = x.mean(axis=(1, 2)), x.max(axis=(1, 2))
        return (
            means @ self.weights["means"].T
            + peaks @ self.weights["peaks"].T
            + self.weights["level"]
        )


def windows(x: Floats, taps: Pair, gap: int, beyond: float) -> Floats:
    """The values around each place, shaped `(rows, height, length, channels, *taps)`."""
    down, across = (count // 2 * gap for count in taps)
    padded = np.pad(x, [(0, 0), (down, down), (across, across), (0, 0)], constant_values=beyond)
    return sliding_window_view(padded, (2 * down + 1, 2 * across + 1), (1, 2))[..., ::gap, ::gap]


class Wired(Opaque):
    architecture: Architecture
    weights: dict[str, Floats]

    @property
    def inputs(self) -> int:
        return math.prod(self.architecture.grid)

    def __call__(self, x: Floats) -> Floats:
        layers, grid = ArrayLayers(self.architecture, self.weights), self.architecture.grid
        lots = np.array_split(x, min(len(x), 1 + x.size // CELLS_AT_ONCE))
        return np.concatenate([layers.scores(lot.reshape(-1, *grid)) for lot in lots])
