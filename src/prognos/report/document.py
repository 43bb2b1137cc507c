"""What a report is made of. A paragraph is a plain string."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from prognos.assess.evidence import Evidence
from prognos.clock import Deadline
from prognos.discovery.loci import Loci
from prognos.executor import Executor
from prognos.model.model import Model
from prognos.tasks import Task
from prognos.tasks.charts import Drawing


@dataclass(frozen=True)
class Noted:
    """A cell with a line of small print under it."""

    text: str
    note: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Grid:
    title: str
    caption: str
    header: Sequence[str | Noted]
    rows: Sequence[Sequence[Any]]
    worded: int = 1
    """How many of the first columns hold words. The rest are set flush right."""
    bars: Sequence[float] = ()
    """A length from 0 to 1 for each row, to draw after its first cell."""


@dataclass(frozen=True)
class Listing:
    title: str
    items: Sequence[str | Noted]
    style: str = "plain"
    """Or `flow`, for steps in boxes; or `columns`."""


Block = str | Grid | Drawing | Listing
Blocks = Iterable[Block]


@dataclass(frozen=True)
class Material:
    """All that a section may draw on."""

    summary: dict[str, Any]
    model: Model
    evidence: Evidence
    executor: Executor
    deadline: Deadline
    loci: Loci | None = None

    @property
    def task(self) -> Task:
        return self.evidence.task

    @property
    def external(self) -> bool:
        return bool(self.summary["validation"]["external"])

    @property
    def headline(self) -> str:
        return next(iter(self.task.metrics))

    @property
    def loss_name(self) -> str:
        return self.task.metrics[self.task.loss_metric].in_words

    def leading(self, most: int) -> list[str]:
        """The predictors that matter most, with one for each cluster."""
        return [cluster[0] for cluster in self.clusters(most)]

    def clusters(self, most: int, media: bool = False) -> list[list[str]]:
        found: dict[frozenset[str], list[str]] = {}
        for each in self.summary["features"]:
            if each["importance"] > 0 and (
                media or each["name"] not in self.evidence.cohort.about.media
            ):
                members = [each["name"], *each["shuffled_with"]]
                found.setdefault(frozenset(members), members)
        return list(found.values())[:most]
