"""A small neural network for any task's loss, trained by AdamW and read at checkpoints."""

from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from prognos.adamw import AdamW
from prognos.arrays import Floats, Ints
from prognos.knobs import Range, Size, knob
from prognos.learners.base import FormPath, Learner, Path, checkpoints
from prognos.model.forms import Apply, Chain, Form, Linear
from prognos.sample import Sample

CHECKPOINTS = (0.06, 0.12, 0.22, 0.35, 0.5, 0.7, 1.0)
Layer = tuple[Floats, Floats]


class Network(Learner):
    """Layers of rectified units. Each checkpoint is a running mean of recent weights."""

    units: int = knob(64, [16, 32, 64, 128, 256])
    depth: int = knob(2, Range(1, 3))
    updates: int = knob(400, Range(150, 3000, log=True))
    batch: int = knob(128, [32, 64, 128, 256])
    rate: float = knob(0.004, Range(0.0005, 0.02, log=True))
    decay: float = knob(1.0, Range(0.03, 5.0, log=True))

    refits: ClassVar = False
    lasting: ClassVar = "updates"

    def cost(self, size: Size) -> float:
        weights = self.units * (size.columns + (self.depth - 1) * self.units + size.scores)
        return self.updates * (3e-5 + 1.5e-5 * self.depth + weights * (3e-9 + 6e-11 * self.batch))

    def checkpoints(self) -> list[int]:
        return checkpoints(CHECKPOINTS, self.updates)

    def points(self) -> list[str]:
        return [f"{updates} updates" for updates in self.checkpoints()]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        sizes = [sample.x.shape[1], *[self.units] * self.depth, len(sample.null)]
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        flat, slopes = np.zeros((2, count), np.float32)
        layers, layer_slopes = unpack(flat, sizes), unpack(slopes, sizes)
        for weights, _ in layers[:-1]:
            weights[:] = rng.standard_normal(weights.shape) * (0.5 / np.sqrt(len(weights)))
        null, stops, forms = sample.null, self.checkpoints(), []
        optimiser = AdamW(flat, self.rate, self.decay)
        batches = rng.integers(len(sample.y), size=(self.updates, self.batch))
        for step, rows in enumerate(batches, start=1):
            sample.deadline.check()
            backpropagate(layers, layer_slopes, sample, rows, null)
            optimiser.step(slopes)
            if step in stops:
                forms.append(as_form(unpack(optimiser.averaged.copy(), sizes), null))
        return FormPath(forms)


def unpack(flat: Floats, sizes: list[int]) -> list[Layer]:
    """Each layer's weights and bias, as views of one vector that the optimiser steps whole."""
    layers = []
    for inputs, outputs in pairwise(sizes):
        block, flat = np.split(flat, [(inputs + 1) * outputs])
        layers.append((block[outputs:].reshape(inputs, outputs), block[:outputs]))
    return layers


def backpropagate(
    layers: list[Layer], slopes: list[Layer], sample: Sample, rows: Ints, null: Floats
) -> None:
    """Write the gradient of the loss on `rows` into `slopes`."""
    inputs = [sample.x.take(rows, axis=0)]
    for weights, bias in layers[:-1]:
        hidden = inputs[-1] @ weights
        hidden += bias
        inputs.append(np.maximum(hidden, 0, out=hidden))
    scores = inputs[-1] @ layers[-1][0] + (layers[-1][1] + null)
    error = sample.loss.gradient(scores.T, rows).T
    for depth in reversed(range(len(layers))):
        np.dot(inputs[depth].T, error, out=slopes[depth][0])
        error.sum(axis=0, out=slopes[depth][1])
        if depth:
            error = np.dot(error, layers[depth][0].T)
            error *= inputs[depth] > 0


def as_form(layers: list[Layer], null: Floats) -> Form:
    hidden = [form for layer in layers[:-1] for form in (Linear(*layer), Apply("relu"))]
    weights, bias = layers[-1]
    return Chain((*hidden, Linear(weights, bias + null)))
