"""The kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Array = NDArray[Any]
Grid = tuple[int, int, int]
"""The height, the length and the channels that a row's columns are laid out in."""


def how_many(values: Array) -> int:
    """Distinct values. Asked for counts, NumPy sorts; its hashing of ids is ten times as slow."""
    return len(np.unique(values, return_counts=True)[1])
