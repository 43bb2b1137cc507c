"""What learners minimise. Importing a loss's module registers it."""

from prognos.losses import accelerated, basis, cox, margins
from prognos.losses.base import LOSSES, Loss

__all__ = ["LOSSES", "Loss", "accelerated", "basis", "cox", "margins"]
