"""The one training loop. Losses stay in NumPy, so that a network can take any task's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from threading import Lock

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from prognos.adamw import AdamW
from prognos.arrays import Array, Floats
from prognos.clock import Deadline

Tensors = dict[str, Tensor]
_LOCK, _BEFORE = Lock(), list[int]()


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device())


def array(values: Tensor) -> Floats:
    return values.detach().cpu().numpy().copy()


@contextmanager
def one_thread() -> Iterator[None]:
    """As for every fit. The last of those that overlap gives the caller's setting back."""
    with _LOCK:
        _BEFORE.append(_BEFORE[0] if _BEFORE else torch.get_num_threads())
        torch.get_num_threads()  # A thread's first call to PyTorch would undo what follows.
        torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        with _LOCK:
            before = _BEFORE.pop()
            if not _BEFORE:
                torch.set_num_threads(before)


def descend(
    start: Mapping[str, Floats],
    forward: Callable[[Tensors], tuple[Tensor, Callable[[Floats], Floats]]],
    rate: float,
    decay: float,
    stops: Sequence[int],
    deadline: Deadline,
) -> Iterator[Tensors]:
    """The mean of the recent weights, after each of so many updates.

    `forward` gives the scores of a new batch, and the function that gives their loss's gradient.
    """
    sizes = [each.size for each in start.values()]

    def named(flat: Tensor) -> Tensors:
        each = zip(start.items(), flat.split(sizes), strict=True)  # type: ignore[no-untyped-call]
        return {name: part.view(values.shape) for (name, values), part in each}

    optimiser = AdamW(
        tensor(np.concatenate([each.ravel() for each in start.values()])), rate, decay
    )
    for stop in stops:
        while optimiser.steps < stop:
            deadline.check()
            flat = optimiser.flat.detach().requires_grad_()
            scores, gradient = forward(named(flat))
            optimiser.step(*torch.autograd.grad(scores, flat, tensor(gradient(array(scores)))))
        yield named(optimiser.averaged.clone())


def augmented(x: Tensor, strength: float, rng: Generator) -> Tensor:
    """Each row moved, zoomed and rescaled a little. Pictures are turned and mirrored too."""
    rows, _, height, length = x.shape
    if not strength or length == 1:
        return x
    turn, zoom, across, down, gain, level = strength * rng.uniform(-1, 1, (6, rows))
    flat, size = height == 1, np.exp((0.05 if height == 1 else 0.18) * zoom)
    cos, sin = size * np.cos(0.2 * turn * (not flat)), size * np.sin(0.2 * turn * (not flat))
    side = 1 if flat else rng.choice([-1, 1], rows)
    maps = np.array(
        [[side * cos, -sin, (0.06 if flat else 0.15) * across], [side * sin, cos, 0.15 * down]]
    )
    places = functional.affine_grid(tensor(maps.transpose(2, 0, 1)), list(x.shape), False)
    moved = functional.grid_sample(x, places, padding_mode="border", align_corners=False)
    centre, spread = moved.mean((2, 3), keepdim=True), moved.std((2, 3), keepdim=True)
    gains, levels = (
        tensor(each[:, None, None, None]) for each in (np.exp(0.25 * gain), 0.4 * level)
    )
    return centre + (moved - centre) * gains + spread * levels * (not flat)
