"""TabM (Gorishniy and others 2025): many networks that share all but their first and last weights.

Each column also enters by waves of learnt frequencies, as in RealMLP (Holzmüller and others 2024).
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.knobs import Range, Size, knob
from prognos.learners.base import FormPath, HeadedPath, Learner, Path, checkpoints
from prognos.losses import Loss
from prognos.losses.hitting import Hitting
from prognos.model.branching import Beside
from prognos.model.forms import Apply, Chain, Form, Linear, Scale, Sum, Waves
from prognos.sample import Sample

CHECKPOINTS = (0.08, 0.15, 0.28, 0.45, 0.7, 1.0)


class TabM(Learner):
    members: int = 8
    units: int = knob(64, [32, 64, 128, 256])
    depth: int = knob(2, Range(1, 3))
    waves: int = knob(2, [0, 2, 4])
    pitch: float = knob(0.7, Range(0.1, 3.0, log=True))
    """The spread of the first frequencies."""
    updates: int = knob(500, Range(200, 3000, log=True))
    batch: int = knob(128, [64, 128, 256])
    rate: float = knob(0.004, Range(0.001, 0.01, log=True))
    decay: float = knob(0.5, Range(0.03, 5.0, log=True))

    refits: ClassVar = False
    lasting: ClassVar = "updates"
    together: ClassVar = True
    deep: ClassVar = True

    def points(self) -> list[str]:
        return [f"{updates} updates" for updates in checkpoints(CHECKPOINTS, self.updates)]

    def cost(self, size: Size) -> float:
        weights = self.units * (size.columns * (1 + 2 * self.waves) + (self.depth - 1) * self.units)
        return self.updates * (8e-4 + 1.5e-10 * weights * self.members * self.batch)

    def fit(self, sample: Sample, rng: Generator) -> Path:
        return self.fit_together([sample], [rng])[0]

    def fit_together(self, samples: Sequence[Sample], rngs: Sequence[Generator]) -> list[Path]:
        return self._paths(samples, [sample.loss for sample in samples], rngs)

    def _paths(
        self, samples: Sequence[Sample], losses: Sequence[Loss], rngs: Sequence[Generator]
    ) -> list[Path]:
        from prognos.neural import tables, training

        folds = [
            tables.Fold(sample.x, loss, self._start(sample.x.shape[1], len(loss.null), rng), rng)
            for sample, loss, rng in zip(samples, losses, rngs, strict=True)
        ]
        stops, deadline = checkpoints(CHECKPOINTS, self.updates), samples[0].deadline
        with training.one_thread():
            found = list(tables.trained(folds, self.batch, self.rate, self.decay, stops, deadline))
        return [
            FormPath([self._form(weights, loss.null) for weights in path])
            for loss, *path in zip(losses, *found, strict=True)
        ]

    def _start(self, columns: int, width: int, rng: Generator) -> dict[str, Floats]:
        embedded = columns, 1 + 2 * self.waves
        found: dict[str, Floats] = {
            "frequencies": rng.normal(0, self.pitch, (columns, self.waves)),
            "scales": rng.normal(size=(self.members, *embedded)),
            "heads": np.zeros((self.members, self.units, width)),
            "levels": np.zeros((self.members, width)),
        }
        for k, inputs in enumerate([embedded, *[(self.units,)] * (self.depth - 1)]):
            found[f"layer {k}"] = rng.normal(0, 0.5 / np.prod(inputs) ** 0.5, (*inputs, self.units))
            found[f"bias {k}"] = np.zeros((self.members, self.units))
        return found

    def _form(self, weights: dict[str, Floats], null: Floats) -> Form:
        columns, waves = weights["frequencies"].shape
        spread = np.eye(columns, dtype=np.float32)[..., None] * weights["frequencies"]
        embedding = Beside(
            (Chain(()), Waves(spread.reshape(columns, -1))), (columns, 2 * columns * waves)
        )
        # The form gives all the values, then all the cosines, then all the sines.
        places = np.split(
            np.arange(columns * (1 + 2 * waves)).reshape(columns, -1), [1, 1 + waves], axis=1
        )
        order = np.concatenate([each.ravel() for each in places])
        layers = [weights[f"layer {k}"].reshape(-1, self.units) for k in range(self.depth)]
        layers[0], members = layers[0][order], []
        for m in range(self.members):
            forms: list[Form] = [Scale(weights["scales"][m].ravel()[order])]
            for k, layer in enumerate(layers):
                forms += Linear(layer, weights[f"bias {k}"][m]), Apply("relu")
            members.append(
                Chain((*forms, Linear(weights["heads"][m], weights["levels"][m] + null)))
            )
        mean = Sum(tuple(members), np.full(self.members, 1 / self.members, np.float32))
        return Chain((embedding, mean)) if waves else mean


class DeepHit(TabM):
    """The same network, for the chance of each cause in each period (Lee and others 2018)."""

    ranking: float = knob(0.1, [0.0, 0.1, 0.5])

    loss: ClassVar = "Direct"

    def fit_together(self, samples: Sequence[Sample], rngs: Sequence[Generator]) -> list[Path]:
        losses = [Hitting(each.task, each.y, each.weights, self.ranking) for each in samples]
        paths = self._paths(samples, losses, rngs)
        return [HeadedPath(path, [loss.head]) for path, loss in zip(paths, losses, strict=True)]
