"""How images, signals and notes were read; and the cells of any networks in the model."""

from collections.abc import Iterator
from typing import Any

from prognos.errors import counted
from prognos.learners.convolutional import CellNetwork
from prognos.media.base import Medium
from prognos.media.images import Images
from prognos.media.notes import Notes
from prognos.media.signals import Signals
from prognos.model.forms import Form
from prognos.model.networks import NODES, REACHES, Architecture, Wired
from prognos.report.document import Blocks, Material
from prognos.tasks.charts import Box, Diagram

MOST_DRAWN = 3


def in_a_sentence(medium: Medium[Any]) -> str:
    backbone, ways = getattr(medium, "backbone", None), []
    if backbone:
        ways.append(f"the embedding of the pretrained network {backbone.name}")
    match medium:
        case Images():
            ways.append(f"a copy of {medium.side} by {medium.side} pixels")
        case Signals():
            ways.append(f"{medium.length:,} values of {counted(medium.channels, 'lead')}")
        case Notes() if medium.terms:
            ways.append(f"the counts of {len(medium.terms):,} common words and pairs of words")
    return f"Each {medium.name!r} entered as {' and as '.join(ways)}."


def architectures(material: Material) -> Blocks:
    """Those that a search found come first, and among them those with convolutions."""
    every, usual = dict.fromkeys(_within(material.model.form)), CellNetwork().edges
    found = sorted(every, key=lambda plan: (plan.edges == usual, plan.grid[1] == 1))
    several = f" The model has {len(found)} different ones, from its folds." * (len(found) > 1)
    for number, plan in enumerate(found[:MOST_DRAWN], start=1):
        channels = ", ".join(str(plan.width << stage) for stage in range(plan.stages))
        caption = (
            f"The cell of a network with {counted(plan.stages, 'stage')} of {channels} channels, "
            f"and {counted(plan.repeats, 'cell')} in each. Arrows that meet are summed.{several}"
        )
        yield Diagram(f"Architecture{f' {number}' * (len(found) > 1)}", caption, _boxes(plan))


def _within(value: Any) -> Iterator[Architecture]:
    if isinstance(value, Wired):
        yield value.architecture
    elif isinstance(value, Form | tuple):
        for part in value if isinstance(value, tuple) else vars(value).values():
            yield from _within(part)


def _boxes(plan: Architecture) -> list[Box]:
    """The cell as a tree, in which a node that feeds two others is drawn for each."""

    def into(node: int) -> list[list[Box]]:
        paths = []
        for source, _, operation in (edge for edge in plan.live if edge[1] == node):
            before = into(source)
            joined = [Box("", branches=before)] if len(before) > 1 else next(iter(before), [])
            paths.append([*joined, _box(plan, operation)])
        return paths

    return [Box("input"), Box("", branches=[[Box("skip")], *into(NODES - 1)]), Box("sum")]


def _box(plan: Architecture, operation: str) -> Box:
    down, across = plan.taps(REACHES.get(operation, (1, 1))[0])
    if operation == "skip" or across == 1:
        return Box("dense" if operation in REACHES else "skip")
    size = f"{down} \u00d7 {across}" if down > 1 else f"{across} taps"
    return Box({"pool": "pool", "dilated": "dilated"}.get(operation, "conv"), size)
