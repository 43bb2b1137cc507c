"""Decision trees as plain arrays, whichever library grew them."""

from dataclasses import replace

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.model.forms import Form


class Trees(Form):
    """`bias` plus the leaves that a row reaches.

    A root or child that is not negative is a split; any other, `c`, is the leaf `~c`. A row goes
    to a split's second child if its `column` is above the `threshold`, or is missing where
    `gaps_high` says so. Each tree adds its leaf to the scores from its `output` onward.
    """

    width: int
    roots: Ints
    output: Ints
    column: Ints
    threshold: Floats
    gaps_high: Mask
    children: Ints
    leaves: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        from prognos.model.descent import descend  # Loading a model does not wait for Numba.

        if x.shape[1] != self.width:
            raise ValueError(f"these trees read {self.width} columns, not {x.shape[1]}")
        scores = np.tile(self.bias.astype(float), (len(x), 1))
        splits = self.column, self.threshold, self.gaps_high, self.children
        rows = np.require(x, np.float32, ["C", "W"])
        descend(rows, self.roots, self.output, *splits, self.leaves, scores)
        return scores.astype(x.dtype, copy=False)

    def reliance(self, outputs: Floats) -> Floats:
        splits = np.bincount(self.column, minlength=self.width)
        share: Floats = splits / max(len(self.column), 1) * outputs.sum()
        return share

    def check(self) -> None:
        """Raise `ValueError` unless every walk ends, within the arrays: the kernel trusts them."""
        splits, links = len(self.column), np.append(self.roots, self.children)
        sound = (
            self.threshold.shape == self.gaps_high.shape == self.column.shape == (splits,)
            and self.children.shape == (splits, 2)
            and self.output.shape == self.roots.shape == (len(self.roots),)
            and _within(self.column, 0, self.width)
            and _within(links, -len(self.leaves), splits)
            and _within(self.output, 0, len(self.bias) - self.leaves.shape[1] + 1)
            and ((self.children < 0) | (self.children > np.arange(splits)[:, None])).all()
        )
        if not sound:
            raise ValueError("these arrays are not trees")

    def between(self, start: int, stop: int) -> Trees:
        """Only these trees, with no bias."""
        roots, output = self.roots[start:stop], self.output[start:stop]
        return replace(self, roots=roots, output=output, bias=np.zeros_like(self.bias))

    def first(self, count: int) -> Trees:
        """The first trees, without the nodes of the rest."""
        later = self.roots[count:]
        splits = int(later[later >= 0].min(initial=len(self.column)))
        return replace(
            self,
            roots=self.roots[:count],
            output=self.output[:count],
            column=self.column[:splits],
            threshold=self.threshold[:splits],
            gaps_high=self.gaps_high[:splits],
            children=self.children[:splits],
            leaves=self.leaves[: splits + count],
        )

    @classmethod
    def gather(
        cls,
        *,
        width: int,
        sizes: Ints,
        output: Ints,
        column: Ints,
        threshold: Floats,
        gaps_high: Mask,
        children: Ints,
        leaves: Floats,
        bias: Floats,
    ) -> Trees:
        """Join trees of `sizes` splits, whose children are numbered within their own tree."""
        first_split = np.cumsum(sizes) - sizes
        first_leaf = first_split + np.arange(len(sizes))
        tree = np.repeat(np.arange(len(sizes)), sizes)[:, None]
        children = children + np.where(children >= 0, first_split[tree], -first_leaf[tree])
        # Rounding down keeps every single-precision value on its side of the threshold.
        largest = np.finfo(np.float32).max
        single = np.clip(threshold, -largest, largest).astype(np.float32)
        np.nextafter(single, np.float32(-np.inf), out=single, where=single > threshold)
        return cls(
            width,
            np.where(sizes > 0, first_split, ~first_leaf).astype(np.int32),
            output.astype(np.int32),
            column.astype(np.int32),
            single,
            gaps_high,
            np.ascontiguousarray(children, np.int32),
            np.ascontiguousarray(leaves, np.float32),
            bias,
        )


def _within(values: Ints, low: int, high: int) -> bool:
    return not values.size or bool(low <= values.min() and values.max() < high)
