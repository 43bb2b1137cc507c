"""Where in an image, a signal or a note a prediction comes from, by hiding each part in turn.

This is occlusion (Zeiler and Fergus 2014). It goes through the whole model, as delivered.
"""

from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np

from prognos.arrays import Floats
from prognos.executor import Executor
from prognos.media.base import Medium
from prognos.model.model import Model


@dataclass(frozen=True)
class Saliency:
    name: str
    """Of the medium."""
    output: str
    predicted: float
    item: Any
    """A picture, a recording or a note."""
    weights: Floats
    """For each pixel, sample or word: how much the link falls when it is hidden."""

    @classmethod
    def of(
        cls, model: Model, medium: Medium[Any], item: Any, row: Floats, executor: Executor
    ) -> Saliency:
        """Among several outputs, it is of the one that is highest for this `row` of the model."""
        explainer, columns = (
            model.explainer(model.task, model.task.leading),
            model.derived[medium.name],
        )
        scores = explainer.score(row[None].astype(float))
        predicted = explainer.outputs(scores, linked=False)[:, 0]
        chosen = int(predicted.argmax())

        def links(items: tuple[Any, ...]) -> Floats:
            x = np.tile(row.astype(float), (len(items), 1))
            x[:, columns] = medium.encode(items)
            return explainer.outputs(explainer.score(x))[chosen]

        parts = list(medium.occlusions(item))
        lots = batched((rest for _, rest in parts), 8, strict=False)
        falls = explainer.outputs(scores)[chosen, 0] - np.concatenate(
            [[], *executor.map(links, lots)]
        )
        hidden = np.array([mask for mask, _ in parts])
        weights = np.tensordot(falls, hidden, 1) / np.maximum(hidden.sum(axis=0), 1)
        return cls(medium.name, explainer.names[chosen], float(predicted[chosen]), item, weights)
