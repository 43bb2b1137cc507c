"""How much an arm changes an outcome, against the control."""

from dataclasses import dataclass, field
from typing import ClassVar

from prognos.arrays import Floats
from prognos.tasks.regression import Regression


@dataclass(frozen=True)
class Effect(Regression):
    """Scores are effects in the endpoints' own units: by endpoint, and then by arm."""

    treatment: str = ""
    labels: tuple[str, ...] = ()
    """Of the arms, with the control first."""
    measured: dict[str, str] = field(default_factory=dict)
    """Each endpoint's key and label."""

    name: ClassVar[str] = "effect"

    @property
    def width(self) -> int:
        return len(self.measured) * (len(self.labels) - 1)

    def suffix(self, endpoint: str, arm: int) -> str:
        """What tells one comparison from the others, in a column's name or a key."""
        return f"_{endpoint}" * bool(endpoint) + f"_{self.labels[arm]}" * (len(self.labels) > 2)

    @property
    def labels_of_outputs(self) -> dict[str, str]:
        return {
            f"effect{self.suffix(key, arm)}": f"Change in {label}, with {self.against(arm)}"
            for key, label in self.measured.items()
            for arm in range(1, len(self.labels))
        }

    def against(self, arm: int) -> str:
        return f"{self.treatment} = {self.labels[arm]} against {self.labels[0]}"

    def numbers(self, predicted: Floats) -> dict[str, Floats]:
        return dict(zip(self.labels_of_outputs, predicted, strict=True))
