"""Compiled loops from packed codes to numbers.

A variant's row of `stride` bytes holds person `i` in byte `i % stride`, at the `i // stride`th
place in it. So each place is a run of people, which the compiler turns into vector operations.
"""

from typing import Any

import numpy as np
from numba import njit

from prognos.arrays import Array, Floats, Ints


@njit(inline="always")
def _value(code: Any, gap: Any, unit: Any, level: Any, slope: Any, bend: Any) -> Any:
    dosage = np.float32(code) * unit
    value = level + slope * dosage + bend * (np.float32(1) - abs(dosage - np.float32(1)))
    return np.float32(0) if code == gap else value


@njit(cache=True, nogil=True, fastmath=True)
def unpack(packed: Array, bits: int, variants: Ints, codings: Floats, out: Floats) -> None:
    """Everyone's values for each variant, under its level, slope and bend. A gap is zero."""
    stride, gap = packed.shape[1], np.uint8((1 << bits) - 1)
    unit = np.float32(2 / (gap - 1))
    for k in range(len(variants)):
        row, level, slope, bend = packed[variants[k]], codings[k, 0], codings[k, 1], codings[k, 2]
        for place in range(8 // bits):
            run, shift = out[k, place * stride : (place + 1) * stride], np.uint8(place * bits)
            for i in range(stride):
                run[i] = _value(np.uint8(row[i] >> shift & gap), gap, unit, level, slope, bend)


@njit(cache=True, nogil=True)
def pick(packed: Array, bits: int, variants: Ints, people: Ints, out: Floats) -> None:
    """Some people's dosages. A gap is NaN."""
    stride, gap = packed.shape[1], (1 << bits) - 1
    dosages = (np.arange(gap + 1) * 2 / (gap - 1)).astype(np.float32)
    dosages[gap] = np.nan
    bytes_, shifts = (people % stride).astype(np.uint32), (people // stride * bits).astype(np.uint8)
    for k in range(len(variants)):
        row = packed[variants[k]]
        for i in range(len(people)):
            out[k, i] = dosages[np.uint8(row[bytes_[i]] >> shifts[i] & gap)]
