"""The rows of a study, ready for the engine."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prognos.annotations import Annotations
from prognos.arrays import Array, Floats, Ints
from prognos.blocks.base import Block
from prognos.blocks.genome import Genome
from prognos.blocks.table import TABLE, TableBlock
from prognos.clock import Deadline
from prognos.executor import Bulky
from prognos.sample import Sample
from prognos.tasks import Task


@dataclass(frozen=True)
class Cohort(Bulky):
    task: Task
    y: Array
    weights: Floats
    """Positive, with a mean of one."""
    groups: Ints
    """Rows with the same number, such as one patient's, are never split."""
    blocks: Mapping[str, Block]
    about: Annotations
    times: Floats | None = None
    """If given, validation runs forward in them."""
    sites: Ints | None = None
    """If given, validation leaves each out in turn."""
    population: Floats | None = None
    """In a case-control sample, how many each row stands for."""
    batches: Ints | None = None
    """If given, nothing is learnt from their differences."""
    genome: Genome | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def table(self) -> TableBlock:
        block = self.blocks[TABLE]
        assert isinstance(block, TableBlock)
        return block

    @property
    def exchangeable(self) -> bool:
        """Whether new patients are like these, and not from other sites or later times."""
        return self.times is None and self.sites is None

    @property
    def genome_wide(self) -> bool:
        return self.genome is not None and self.genome.wide

    @property
    def standing(self) -> Floats:
        """The weights with which the rows stand for the population."""
        return self.weights if self.population is None else self.weights * self.population

    def sample(self, block: str, rows: Ints, deadline: Deadline, read: bool = True) -> Sample:
        """Unless they are to be `read`, it has no rows of the block's values."""
        return Sample(
            self.blocks[block].read(rows[: None if read else 0]),
            self.blocks[block].levels,
            self.task,
            self.y[rows],
            self.weights[rows].astype(np.float32),
            self.groups[rows],
            deadline,
            self.about,
            np.arange(len(self.blocks[block].levels)),
            None if self.batches is None else self.batches[rows],
        )


def effective_size(groups: Ints, weights: Floats) -> float:
    """How many equal, independent patients these rows are worth (Kish)."""
    totals = np.bincount(groups, weights)
    return float(totals.sum() ** 2 / (totals @ totals)) if len(groups) else 0.0
