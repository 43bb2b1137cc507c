"""Forms for models that are built on other models' predictions."""

import numpy as np

from prognos.arrays import Floats
from prognos.model.branching import Beside
from prognos.model.forms import Chain, Form, Linear, Select
from prognos.tasks import Task


class Respond(Form):
    """From a task's scores to its predictions."""

    task: Task

    def __call__(self, x: Floats) -> Floats:
        return self.task.respond(x.T).T.astype(x.dtype)

    def reliance(self, outputs: Floats) -> Floats:
        return np.full(self.task.width, outputs.sum())


def mixed(weights: dict[int, float], width: int, bias: float = 0.0) -> Form:
    """A weighted sum of a few of `width` columns. The others may have gaps."""
    linear = Linear(np.array(list(weights.values()))[:, None], np.array([bias]))
    return Chain((Select(np.array(list(weights)), width), linear))


def extended(width: int, more: Form, added: int) -> Form:
    """The columns as they are, and then those that `more` makes of them."""
    return Beside((Chain(()), more), (width, added))
