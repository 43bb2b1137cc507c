"""Training TabM on every fold at once. Each weight has a first axis for the folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from prognos.arrays import Floats
from prognos.clock import Deadline
from prognos.losses import Loss
from prognos.neural.training import Tensors, array, descend, tensor

Weights = dict[str, Floats]


@dataclass(frozen=True)
class Fold:
    x: Floats
    loss: Loss
    start: Weights
    rng: Generator


def trained(
    folds: Sequence[Fold],
    batch: int,
    rate: float,
    decay: float,
    stops: Sequence[int],
    deadline: Deadline,
) -> Iterator[list[Weights]]:
    """Each fold's weights at each stop. No fold's depend on the others'."""
    x = tensor(_stacked([fold.x for fold in folds]))
    start = {name: _stacked([fold.start[name] for fold in folds]) for name in folds[0].start}
    real = tensor(_stacked([np.ones((1, fold.x.shape[1], 1)) for fold in folds]))
    depth, which = (
        sum(name.startswith("layer") for name in start),
        torch.arange(len(folds))[:, None],
    )

    def forward(weights: Tensors) -> tuple[Tensor, Callable[[Floats], Floats]]:
        rows = np.array([fold.rng.integers(len(fold.x), size=batch) for fold in folds])
        values = x[which, torch.as_tensor(rows)][..., None]
        phases = values * weights["frequencies"][:, None]
        embedded = torch.cat([values, phases.cos() * real, phases.sin()], dim=-1).flatten(2)
        # Shaped (folds, members, rows, units). Each member sees the embeddings by its own scales.
        hidden = embedded[:, None] * weights["scales"].flatten(2)[:, :, None]
        for k in range(depth):
            layer = weights[f"layer {k}"].flatten(1, -2)
            product = (hidden.flatten(1, 2) @ layer).view(*hidden.shape[:3], -1)
            hidden = (product + weights[f"bias {k}"][:, :, None]).relu()
        scores = (hidden @ weights["heads"] + weights["levels"][:, :, None]).transpose(2, 3)

        def gradient(found: Floats) -> Floats:
            each = zip(folds, found, rows, strict=True)
            return np.array([f.loss.gradient(own + f.loss.null[:, None], r) for f, own, r in each])

        return scores, gradient

    for weights in descend(start, forward, rate, decay, stops, deadline):
        found = {name: array(values) for name, values in weights.items()}
        yield [
            {name: found[name][k][tuple(map(slice, own.shape))] for name, own in fold.start.items()}
            for k, fold in enumerate(folds)
        ]


def _stacked(arrays: Sequence[Floats]) -> Floats:
    """Folds differ in their rows, and in the categories that they have. Zeros make up for it."""
    stack = np.zeros((len(arrays), *np.max([each.shape for each in arrays], axis=0)), np.float32)
    for place, each in zip(stack, arrays, strict=True):
        place[tuple(map(slice, each.shape))] = each
    return stack
