"""Changes of columns, learnt inside the fold. Importing a step's module registers it."""

from prognos.steps import bases, categories, completion, numbers, screening
from prognos.steps.base import STEPS, Step

__all__ = ["STEPS", "Step", "bases", "categories", "completion", "numbers", "screening"]
