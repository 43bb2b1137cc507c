"""The columns from which the delivered effects are worked out, so that each model runs once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognos.model.branching import Beside, Combine
from prognos.model.effect_forms import mixed
from prognos.model.forms import Chain, Form, Select


@dataclass(frozen=True)
class View:
    """The baseline columns; each arm's chance; then each outcome model's endpoints."""

    columns: int
    arms: int
    endpoints: int
    endpoint: int = 0
    """The one that its forms are about."""

    @property
    def width(self) -> int:
        return self.columns + self.arms * (1 + 2 * self.endpoints)

    def form(self, chances: Form, outcomes: Sequence[Form]) -> Form:
        widths = (self.columns, self.arms, *[self.endpoints] * len(outcomes))
        return Beside((Chain(()), chances, *outcomes), widths)

    def place(self, arm: int, separate: bool) -> int:
        model = arm + self.arms * separate
        return self.columns + self.arms + model * self.endpoints + self.endpoint

    def difference(self, arm: int, separate: bool) -> Form:
        return mixed({self.place(arm, separate): 1.0, self.place(0, separate): -1.0}, self.width)

    def with_prognosis(self, own: float) -> Form:
        prognosis = mixed({self.place(0, False): 1 - own, self.place(0, True): own}, self.width)
        return Beside((Select(np.arange(self.columns), self.width), prognosis), (self.columns, 1))

    def between(self, arm: int) -> Form:
        own, control = {self.columns + arm: 1.0}, {self.columns: 1.0}
        return Combine("/", mixed(own, self.width), mixed(own | control, self.width))
