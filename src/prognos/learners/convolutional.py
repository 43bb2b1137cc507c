"""Networks of cells, for pictures, signals and tables; and a pretrained backbone, fine-tuned."""

import zlib
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Grid
from prognos.knobs import Range, Size, knob
from prognos.learners.base import FormPath, Learner, Path, checkpoints
from prognos.media.backbone import Backbone
from prognos.model.forms import Chain, Linear
from prognos.model.media_forms import Tuned
from prognos.model.networks import EDGES, OPERATIONS, Architecture
from prognos.sample import Sample

if TYPE_CHECKING:
    from prognos.neural.cells import Trainer

CHECKPOINTS = (0.25, 0.55, 1.0)


class Outlined(Learner, listed=False):
    """All of a network but its cell."""

    width: int = knob(16, [8, 16, 24, 32])
    stages: int = knob(3, [1, 2, 3])
    repeats: int = knob(1, [1, 2])
    rate: float = knob(0.005, Range(0.001, 0.02, log=True))
    decay: float = knob(0.5, Range(0.05, 3.0, log=True))
    augment: float = knob(1.0, [0.0, 0.5, 1.0])
    updates: int = 300
    batch: int = 32

    refits: ClassVar = False
    lasting: ClassVar = "updates"
    deep: ClassVar = True

    @property
    def edges(self) -> tuple[str, ...]:
        return ("small",) * len(EDGES)

    def architecture(self, grid: Grid) -> Architecture:
        return Architecture(grid, self.edges, self.width, self.stages, self.repeats)

    def points(self) -> list[str]:
        return [f"{updates} updates" for updates in checkpoints(CHECKPOINTS, self.updates)]

    def cost(self, size: Size) -> float:
        plan = self.architecture(size.grid or (1, 1, size.columns))
        layers = self.stages * (1 + self.repeats * len(plan.live))
        return self.updates * (7e-4 + 3e-4 * layers + 2e-10 * self.batch * plan.products())

    def fit(self, sample: Sample, rng: Generator) -> Path:
        from prognos.neural.training import one_thread

        with one_thread():
            return self._path(sample)

    def _path(self, sample: Sample) -> Path:
        raise NotImplementedError

    def _trainer(self, sample: Sample) -> Trainer:
        """Its random numbers depend on the rows alone, so a parent is the same for each child."""
        from prognos.neural.cells import Trainer

        rng = np.random.default_rng([_mark(sample), zlib.crc32(repr(self).encode())])
        return Trainer(sample, rng, self.batch, self.rate, self.decay, self.augment)


class CellNetwork(Outlined):
    """`edge13` is the operation from node 1 to node 3. By default a cell is ResNet's block.

    With a `parent`, it starts from that one's trained weights, and needs half the updates.
    """

    edge01: str = knob("small", OPERATIONS)
    edge02: str = knob("none", OPERATIONS)
    edge12: str = knob("none", OPERATIONS)
    edge03: str = knob("none", OPERATIONS)
    edge13: str = knob("small", OPERATIONS)
    edge23: str = knob("none", OPERATIONS)
    parent: CellNetwork | None = None

    @property
    def edges(self) -> tuple[str, ...]:
        return tuple(getattr(self, f"edge{source}{target}") for source, target in EDGES)

    def born_of(self, parent: Learner) -> Learner:
        assert isinstance(parent, CellNetwork)
        return replace(self, parent=parent, updates=-(-self.updates // 2))

    def _path(self, sample: Sample) -> Path:
        return self._trained(sample)[1]

    def _trained(self, sample: Sample) -> tuple[dict[str, Floats], Path]:
        from prognos.neural.cells import morphed

        if (key := (self, sample.loss_name, _mark(sample))) not in sample.trained:
            trainer, plan = self._trainer(sample), self.architecture(sample.laid_out)
            start = trainer.fresh(plan)
            if self.parent:
                start = morphed(self.parent._trained(sample)[0], start)
            found = list(trainer.trained(plan, start, checkpoints(CHECKPOINTS, self.updates)))
            sample.trained[key] = found[-1][0], FormPath([form for _, form in found])
        return sample.trained[key]


class Darts(Outlined):
    """It finds its own cell by gradient descent, in half as many updates again."""

    def cost(self, size: Size) -> float:
        return 6 * super().cost(size)

    def _path(self, sample: Sample) -> Path:
        trainer, outline = self._trainer(sample), self.architecture(sample.laid_out)
        small = replace(outline, width=min(self.width, 8), stages=min(self.stages, 2), repeats=1)
        plan = replace(outline, edges=trainer.searched(small, -(-self.updates // 2)).edges)
        found = trainer.trained(plan, trainer.fresh(plan), checkpoints(CHECKPOINTS, self.updates))
        return FormPath([form for _, form in found])


class FineTuned(Learner):
    """The last layers of the backbone of the sample's pictures, on altered copies of them."""

    updates: int = 100
    batch: int = 16
    rate: float = 5e-5

    lasting: ClassVar = "updates"
    deep: ClassVar = True

    def points(self) -> list[str]:
        return [f"{self.updates} updates"]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        from prognos.neural.pretrained import tuned
        from prognos.neural.training import one_thread

        (part,) = (p for p in sample.about.parts.values() if sample.owners[-1] in p.columns)
        backbone, grid, settings = (
            part.backbone,
            sample.laid_out,
            (self.updates, self.batch, self.rate),
        )
        assert isinstance(backbone, Backbone)
        with one_thread():
            changed, *head = tuned(part.source, backbone.side, grid, sample, rng, settings)
        return FormPath([Chain((Tuned(grid, backbone, changed), Linear(*head)))])


def _mark(sample: Sample) -> int:
    return zlib.crc32(sample.x.tobytes() + sample.weights.tobytes())
