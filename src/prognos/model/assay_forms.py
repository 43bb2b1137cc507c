"""Forms that normalise the many measurements of one assay."""

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.model.forms import Form


class Shares(Form):
    """These `columns` as parts per million of their row's total."""

    columns: Ints

    def __call__(self, x: Floats) -> Floats:
        own, shares = x.take(self.columns, axis=1), x.copy()
        shares[:, self.columns] = own * (
            1e6 / np.maximum(np.nansum(own, axis=1, keepdims=True), 1e-9)
        )
        return shares

    def reliance(self, outputs: Floats) -> Floats:
        through = np.zeros(len(outputs))
        through[self.columns] = outputs[self.columns].mean() / len(self.columns)
        return outputs + through


class Ranks(Form):
    """From 0 at a column's first knot to 1 at its last, in equal parts between the knots."""

    knots: Floats

    def __call__(self, x: Floats) -> Floats:
        total = np.zeros_like(x)
        for start, span in zip(self.knots, self.spans, strict=False):
            total += np.clip((x - start) / span, 0, 1)
        return total / len(self.spans)

    @property
    def spans(self) -> Floats:
        return np.maximum(np.diff(self.knots, axis=0), 1e-6 * np.abs(self.knots[1:]) + 1e-20)

    def reliance(self, outputs: Floats) -> Floats:
        return outputs

    def narrowed(self, columns: Ints) -> Form:
        return Ranks(self.knots[:, columns])


class RowScores(Form):
    """Each cell less its own row's mean; if `scaled`, in that row's deviations."""

    scaled: bool = True

    def __call__(self, x: Floats) -> Floats:
        z = x - x.mean(axis=1, keepdims=True)
        if self.scaled:
            z /= np.sqrt(np.einsum("ij,ij->i", z, z) / x.shape[1] + 1e-6)[:, None]
        return z

    def reliance(self, outputs: Floats) -> Floats:
        return outputs + outputs.mean() / len(outputs)  # Every column moves the row's mean.
