"""Forms for signals, pictures and words."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from prognos.arrays import Array, Floats, Grid, Ints, Mask
from prognos.media.backbone import Backbone
from prognos.media.base import ROWS_AT_ONCE, digest
from prognos.media.images import in_colours
from prognos.media.pictures import resized
from prognos.model.forms import Form, Opaque
from prognos.model.networks import windows

CELLS_AT_ONCE, MOST_REMEMBERED = 1 << 18, 50_000


class IfPresent(Form):
    """What `form` gives; or `absent`, for a row that has none of a medium's `columns`."""

    form: Form
    columns: Ints
    absent: Floats

    def present(self, x: Floats) -> Mask:
        return ~np.asarray(np.isnan(x[:, self.columns]).all(axis=1))

    def __call__(self, x: Floats) -> Floats:
        out, rows = (
            np.tile(self.absent.astype(x.dtype), (len(x), 1)),
            np.flatnonzero(self.present(x)),
        )
        if len(rows):
            out[rows] = self.form(x if len(rows) == len(x) else x[rows])
        return out

    def reliance(self, outputs: Floats) -> Floats:
        return self.form.reliance(outputs)


class Convolutions(Opaque):
    """How often each kernel's response passes each of its thresholds, and its greatest response."""

    grid: Grid
    gaps: tuple[int, ...]
    kernels: Floats
    """Shaped `(gaps, kernels, channels * 9)`."""
    thresholds: Floats
    """Shaped `(gaps, thresholds, kernels)`."""

    @property
    def inputs(self) -> int:
        return math.prod(self.grid)

    def __call__(self, x: Floats) -> Floats:
        lots = min(len(x), 1 + x.size // self.grid[2] * self.kernels.shape[1] // CELLS_AT_ONCE)
        return np.concatenate(list(map(self._features, np.array_split(x, lots))))

    def _features(self, x: Floats) -> Floats:
        found = []
        for gap, kernels, thresholds in zip(self.gaps, self.kernels, self.thresholds, strict=True):
            own = responses(x, self.grid, kernels, gap)
            found += [
                (own > each[:, None]).sum(axis=2, dtype=np.int32) / own.shape[2]
                for each in thresholds
            ]
            found.append(own.max(axis=2))
        return np.hstack(found, dtype=x.dtype)


def responses(x: Floats, grid: Grid, kernels: Floats, gap: int) -> Floats:
    """Shaped `(rows, kernels, places)`."""
    near = windows(x.reshape(-1, *grid), (3, 3) if grid[0] > 1 else (1, 9), gap, 0)
    return kernels @ near.reshape(len(x), grid[0] * grid[1], -1).swapaxes(1, 2)


class Tuned(Opaque):
    """From a picture's pixels to a backbone's embedding, once some of its weights have changed."""

    grid: Grid
    backbone: Backbone
    changed: dict[str, Floats]

    @property
    def inputs(self) -> int:
        return math.prod(self.grid)

    def __call__(self, x: Floats) -> Floats:
        """Importance and explanations ask about the same pictures again and again."""
        x, known = x.astype(np.float32), self._known
        keys = [digest(row.tobytes()) for row in x]
        found = {key: known[key] for key in keys if key in known}
        new = [
            row
            for key, row in dict(zip(keys, range(len(x)), strict=True)).items()
            if key not in found
        ]
        for start in range(0, len(new), ROWS_AT_ONCE):
            rows = new[start : start + ROWS_AT_ONCE]
            planes = x[rows].reshape(-1, *self.grid).transpose(0, 3, 1, 2)
            embeddings = self._run(in_colours(resized(planes, self.backbone.side), 3))
            found |= zip((keys[row] for row in rows), embeddings, strict=True)
        if len(known) < MOST_REMEMBERED:
            known |= found
        return np.array([found[key] for key in keys])

    __getstate__ = Backbone.__getstate__

    @cached_property
    def _known(self) -> dict[bytes, Floats]:
        return {}

    @cached_property
    def _run(self) -> Callable[[Array], Floats]:
        return self.backbone.runner(self.changed)


class UnitRows(Form):
    """Each row at a length of one."""

    def __call__(self, x: Floats) -> Floats:
        return x / np.sqrt(np.einsum("ij,ij->i", x, x) + 1e-12)[:, None]

    def reliance(self, outputs: Floats) -> Floats:
        return outputs
