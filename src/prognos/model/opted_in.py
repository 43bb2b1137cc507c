"""Forms that may hold patients' rows. A model has one only if the user asked for it by name."""

from typing import Any

import numpy as np

from prognos.arrays import Floats
from prognos.model.forms import Form

CELLS_AT_ONCE = 1 << 22


class Nearest(Form):
    """The mean of the `values` of the `count` nearest `rows` and any ties, by their `weights`."""

    rows: Floats
    values: Floats
    weights: Floats
    count: int

    def __call__(self, x: Floats) -> Floats:
        means, lengths = [], np.square(self.rows).sum(axis=1)
        for some in np.array_split(x, 1 + len(x) * len(self.rows) // CELLS_AT_ONCE):
            distances = lengths - 2 * some @ self.rows.T
            farthest = np.partition(distances, self.count - 1)[:, self.count - 1, None]
            shares = self.weights * (distances <= farthest)
            means.append(shares @ self.values / shares.sum(axis=1, keepdims=True))
        return np.concatenate(means).astype(x.dtype)

    def reliance(self, outputs: Floats) -> Floats:
        return np.full(self.rows.shape[1], outputs.sum() / self.rows.shape[1])


class Borrowed(Form):
    """What one `method` of a fitted scikit-learn estimator gives."""

    estimator: Any
    method: str
    width: int

    def __call__(self, x: Floats) -> Floats:
        out = getattr(self.estimator, self.method)(x.astype(float))
        return np.asarray(out.toarray() if hasattr(out, "toarray") else out, x.dtype).reshape(
            len(x), -1
        )

    def reliance(self, outputs: Floats) -> Floats:
        return np.full(self.width, outputs.sum() / self.width)
