"""Training networks of cells: from scratch, from a parent's weights, or all at once as DARTS."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from prognos.adamw import AdamW
from prognos.arrays import Floats, Ints
from prognos.model.networks import EDGES, OPERATIONS, Architecture, Layers, Pair, Wired
from prognos.neural.training import Tensors, array, augmented, descend, tensor
from prognos.sample import Sample

Weights = dict[str, Floats]
MIXED, MEASURED_ROWS, EPSILON = "mixed", 256, 1e-5


class TensorLayers(Layers):
    """Values are shaped `(rows, channels, height, length)`, and normalised within each batch."""

    shares: Tensor
    """Of each operation on each `MIXED` edge."""

    def weight(self, name: str, *shape: int) -> Tensor:
        return self.weights[name]

    def edge(self, name: str, operation: str, x: Tensor, width: int) -> Tensor:
        if operation != MIXED:
            return super().edge(name, operation, x, width)
        shares = self.shares[EDGES.index((int(name[-2]), int(name[-1])))]
        each = zip(OPERATIONS[1:], shares[1:], strict=True)
        return reduce(
            torch.add, (share * self.edge(f"{name} {op}", op, x, width) for op, share in each)
        )

    def convolved(
        self, name: str, x: Tensor, width: int, taps: Pair, stride: int, gap: int
    ) -> Tensor:
        kernel, beyond = (
            self.weight(f"{name} kernel", width, x.shape[1], *taps),
            [n // 2 * gap for n in taps],
        )
        return self.normalised(name, functional.conv2d(x, kernel, None, stride, beyond, gap))

    def normalised(self, name: str, x: Tensor) -> Tensor:
        gain, bias = (self.weight(f"{name} {part}", x.shape[1]) for part in ("gain", "bias"))
        return functional.batch_norm(x, None, None, gain, bias, True, eps=EPSILON)

    def gained(self, name: str, x: Tensor) -> Tensor:
        return x * self.weight(f"{name} gain", x.shape[1])[:, None, None]

    def pooled(self, x: Tensor, taps: Pair) -> Tensor:
        return functional.max_pool2d(x, taps, 1, [count // 2 for count in taps])

    def rectified(self, x: Tensor) -> Tensor:
        return x.relu()

    def read_out(self, x: Tensor) -> Tensor:
        means, peaks = (self.weight(name, 0, x.shape[1]) for name in ("means", "peaks"))
        return x.mean((2, 3)) @ means.T + x.amax((2, 3)) @ peaks.T + self.weight("level", 0)


class Starting(TensorLayers):
    """It draws each weight when the wiring first asks for it. A size of 0 is that of the scores."""

    def __init__(self, architecture: Architecture, width: int, rng: Generator) -> None:
        super().__init__(architecture, {})
        self.width, self.rng, self.drawn = width, rng, Weights()
        self.shares = tensor(np.ones((len(EDGES), len(OPERATIONS))))

    def weight(self, name: str, *shape: int) -> Tensor:
        shape = tuple(size or self.width for size in shape)
        values: Floats = np.full(shape, float(name.endswith("gain")))
        if name.endswith("kernel"):
            values = self.rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        self.drawn[name] = values.astype(np.float32)
        return tensor(values)


class Folding(TensorLayers):
    """It makes one batch's normalising a part of the kernels."""

    def __init__(self, architecture: Architecture, weights: Tensors) -> None:
        super().__init__(architecture, weights)
        self.folded = {name: array(values) for name, values in weights.items()}

    def normalised(self, name: str, x: Tensor) -> Tensor:
        variance, mean = map(array, torch.var_mean(x, (0, 2, 3), correction=0))
        gain = self.folded.pop(f"{name} gain") / np.sqrt(variance + EPSILON)
        self.folded[f"{name} kernel"] *= gain[:, None, None, None]
        self.folded[f"{name} bias"] -= gain * mean
        return super().normalised(name, x)


def morphed(parent: Weights, child: Weights) -> Weights:
    """The child's weights, such that whatever it adds to its parent changes nothing at first.

    A new cell or edge has no gain, a kernel grows by a rim of zeros, and no old channel reads a new
    one (Net2Net, Chen and others 2016; Wei and others 2016). What the child lacks is simply lost.
    """
    found = {name: values.copy() for name, values in child.items()}
    for name, values in found.items():
        cell = name.partition("/")[0].removesuffix(" gain")
        if name in parent:
            old = parent[name]
            values[: len(old)] = 0
            values[_common(values.shape, old.shape)] = old[_common(old.shape, values.shape)]
        elif (
            name.endswith("gain") and "." in cell and ("/" not in name or f"{cell} gain" in parent)
        ):
            values[:] = 0
    return found


def _common(own: Sequence[int], other: Sequence[int]) -> tuple[slice, ...]:
    """The first channels, and the middle taps."""
    starts = [
        max(a - b, 0) // 2 * (axis > 1) for axis, (a, b) in enumerate(zip(own, other, strict=True))
    ]
    return tuple(slice(s, s + min(a, b)) for s, a, b in zip(starts, own, other, strict=True))


@dataclass(frozen=True)
class Trainer:
    sample: Sample
    rng: Generator
    batch: int
    rate: float
    decay: float
    augment: float

    @cached_property
    def x(self) -> Tensor:
        return tensor(self.sample.x).view(-1, *self.sample.laid_out).permute(0, 3, 1, 2)

    def fresh(self, architecture: Architecture) -> Weights:
        starting = Starting(architecture, len(self.sample.null), self.rng)
        starting.scores(self.x[[0, -1]])
        return starting.drawn

    def trained(
        self, architecture: Architecture, start: Weights, stops: Sequence[int]
    ) -> Iterator[tuple[Weights, Wired]]:
        every = np.arange(len(self.x))

        def forward(weights: Tensors) -> tuple[Tensor, Callable[[Floats], Floats]]:
            return self._scored(TensorLayers(architecture, weights), every)

        for weights in descend(start, forward, self.rate, self.decay, stops, self.sample.deadline):
            yield (
                {name: array(own) for name, own in weights.items()},
                self.form(architecture, weights),
            )

    def form(self, architecture: Architecture, weights: Tensors) -> Wired:
        folding = Folding(architecture, weights)
        folding.scores(self.x[:: 1 + len(self.x) // MEASURED_ROWS])
        folding.folded["level"] += self.sample.null
        return Wired(architecture, folding.folded)

    def searched(self, outline: Architecture, updates: int) -> Architecture:
        """First-order DARTS (Liu, Simonyan and Yang 2019).

        Every edge mixes all the operations. Half of the patients train the shared weights, and the
        other half the mixtures. Each edge then keeps its heaviest, and each node two edges.
        """
        mixed = replace(outline, edges=(MIXED,) * len(EDGES))
        patient = np.unique(self.sample.groups, return_inverse=True)[1]
        half = self.rng.permutation(patient.max() + 1)[patient] % 2
        mixtures = AdamW(tensor(np.zeros((len(EDGES), len(OPERATIONS)))), 0.03, 0.01)

        def scored(
            weights: Tensors, logits: Tensor, own: int
        ) -> tuple[Tensor, Callable[[Floats], Floats]]:
            layers = TensorLayers(mixed, weights)
            layers.shares = logits.softmax(dim=1)
            return self._scored(layers, np.flatnonzero(half == own))

        def forward(weights: Tensors) -> tuple[Tensor, Callable[[Floats], Floats]]:
            logits = mixtures.flat.detach().requires_grad_()
            scores, gradient = scored({name: w.detach() for name, w in weights.items()}, logits, 1)
            mixtures.step(*torch.autograd.grad(scores, logits, tensor(gradient(array(scores)))))
            return scored(weights, mixtures.flat, 0)

        next(
            descend(
                self.fresh(mixed), forward, self.rate, self.decay, [updates], self.sample.deadline
            )
        )
        shares, targets = array(mixtures.flat.softmax(dim=1))[:, 1:], np.array(EDGES)[:, 1]
        best = shares.max(axis=1)
        stronger = (np.equal.outer(targets, targets) & np.less.outer(best, best)).sum(axis=1)
        kept = np.where(stronger < 2, 1 + shares.argmax(axis=1), 0)
        return replace(outline, edges=tuple(OPERATIONS[each] for each in kept))

    def _scored(self, layers: Layers, among: Ints) -> tuple[Tensor, Callable[[Floats], Floats]]:
        rows, sample = self.rng.choice(among, self.batch), self.sample
        x = augmented(self.x[torch.as_tensor(rows)], self.augment, self.rng)
        scores = layers.scores(x.contiguous(memory_format=torch.channels_last))
        return scores, lambda own: sample.loss.gradient((own + sample.null).T, rows).T
