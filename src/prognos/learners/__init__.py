"""What can be fitted. Importing a learner's module registers it."""

from prognos.learners import (
    balanced,
    boosting,
    cells,
    constant,
    elastic_net,
    forest,
    hazards,
    nested,
    network,
    polygenic,
    printable,
    ridge,
)
from prognos.learners.base import LEARNERS, Learner, Path

__all__ = [
    "LEARNERS",
    "Learner",
    "Path",
    "balanced",
    "boosting",
    "cells",
    "constant",
    "elastic_net",
    "forest",
    "hazards",
    "nested",
    "network",
    "polygenic",
    "printable",
    "ridge",
]
