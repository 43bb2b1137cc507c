"""Forms that read genotypes."""

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.blocks.genome import Genotyped
from prognos.model.forms import Affine, Chain, Fill, Form, Linear, Select


class Polygenic(Form):
    """A weighted sum of very many `columns`, each less its `centre`. A gap adds nothing."""

    columns: Ints
    centre: Floats
    weights: Floats
    width: int

    def __call__(self, x: Floats) -> Floats:
        if isinstance(x, Genotyped):
            return x.weighted(self.columns, self.centre, self.weights)
        return self.spelled_out(x)

    @property
    def spelled_out(self) -> Form:
        """The same in simpler forms, which need the columns unpacked."""
        return Chain(
            (
                Select(self.columns, self.width),
                Fill(self.centre, self.columns[:0]),
                Affine(self.centre, np.ones(1, np.float32), 1e30),
                Linear(self.weights, np.zeros(self.weights.shape[1], np.float32)),
            )
        )

    def reliance(self, outputs: Floats) -> Floats:
        return self.spelled_out.reliance(outputs) * np.bincount(
            self.columns, np.sqrt(np.abs(self.centre * (1 - self.centre / 2))), self.width
        )


class Modes(Form):
    """Dosages as additive, and then as dominant, as recessive and as heterozygous."""

    def __call__(self, x: Floats) -> Floats:
        dominant, recessive = np.minimum(x, 1), np.maximum(x - 1, 0)
        return np.hstack([x, dominant, recessive, dominant - recessive])

    def reliance(self, outputs: Floats) -> Floats:
        return np.asarray(outputs.reshape(4, -1).sum(axis=0))
