"""A cache of folds' rows after some first steps, for the pipelines that share them."""

import math
import threading
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from prognos.arrays import Floats
from prognos.learners import Path
from prognos.model.forms import Chain, Form
from prognos.sample import Sample
from prognos.search.pipeline import Prefix
from prognos.steps import Step

Steps = tuple[Step, ...]
MANY, AT_ONCE = 30_000, 2048


@dataclass(frozen=True)
class Stage:
    prefix: Prefix
    train: Sample
    test: Floats
    pending: tuple[Form, ...] = ()
    """Very many test rows go through the steps only as they are scored, a part at a time."""

    def then(self, step: Step, form: Form, train: Sample) -> Stage:
        prefix = *self.prefix, (step, form)
        if len(self.test) > MANY:
            return Stage(prefix, train, self.test, (*self.pending, form))
        return Stage(prefix, train, form(self.test))

    def scores(self, path: Path) -> Floats:
        if not self.pending:
            return path.scores(self.test).astype(np.float32)
        parts = (self.test[start : start + AT_ONCE] for start in range(0, len(self.test), AT_ONCE))
        found = [path.scores(Chain(self.pending)(part)) for part in parts]
        return np.concatenate(found, axis=-1, dtype=np.float32)

    @property
    def size(self) -> int:
        """In bytes, at single precision."""
        return 4 * (math.prod(self.train.x.shape) + math.prod(self.test.shape))


@dataclass
class Shelf:
    """What was used longest ago makes way, once `room` bytes are taken."""

    room: float
    wanted: Collection[Steps] | None = None
    """If given, no others are kept."""
    stages: OrderedDict[tuple[int, Steps], Stage] = field(default_factory=OrderedDict)
    taken: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def furthest(self, fold: int, steps: Steps) -> Stage | None:
        with self.lock:
            for key in ((fold, steps[:depth]) for depth in range(len(steps), -1, -1)):
                if key in self.stages:
                    self.stages.move_to_end(key)
                    return self.stages[key]
        return None

    def put(self, fold: int, stage: Stage) -> None:
        steps = tuple(step for step, _ in stage.prefix)
        with self.lock:
            if (self.wanted is None or steps in self.wanted) and (fold, steps) not in self.stages:
                self.stages[fold, steps] = stage
                self.taken += stage.size
            while self.taken > self.room:
                self.taken -= self.stages.popitem(last=False)[1].size
