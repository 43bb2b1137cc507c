"""One past search: what kind of table it had, and how each pipeline did."""

import hashlib
import zlib
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from prognos.arrays import Ints
from prognos.blocks.table import TABLE
from prognos.cohort import Cohort
from prognos.search.conditions import shape_of

SKETCH_BITS = 256
KIN = 0.35
"""Tables that share so much of their column names are taken for one cohort's."""
Setting = str | bool | int | float | None


class Traits(BaseModel):
    """Meta-features, scaled so that a difference of 1 in any matters about as much."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    rows: float
    columns: float
    wide: float
    timed: float
    quantity: float
    classes: float
    categories: float
    missing: float
    skew: float
    correlation: float
    signal: float

    @classmethod
    def of(cls, cohort: Cohort, among: Ints) -> Traits:
        rows, block = np.arange(len(cohort)), cohort.blocks[TABLE]
        shape, some = shape_of(cohort, among, rows), rows[:: 1 + len(rows) // 1000]
        x = block.x[np.ix_(some, among[:: 1 + len(among) // 200])].astype(float)
        known = ~np.isnan(x)
        z = np.where(known, x - np.nansum(x, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
        z /= z.std(axis=0) + 1e-12
        targets = cohort.task.targets(cohort.y[some])
        links = (targets / (targets.std(axis=1, keepdims=True) + 1e-12)) @ z / len(z)
        found = {
            "rows": 2 * np.log10(shape["rows"]),
            "columns": np.log10(shape["columns"]),
            "wide": 3 * shape["wide"],
            "timed": 3 * bool(shape["causes"]),
            "quantity": not cohort.task.risky,
            "classes": np.log2(shape["scores"]) / 2,
            "categories": 1 - shape["numbers"] / len(among),
            "missing": 2 * shape["missing"] ** 0.5,
            "skew": np.log1p(np.median(np.abs((z**3).mean(axis=0)))),
            "correlation": 3 * np.abs(z.T @ z / len(z) - np.eye(z.shape[1])).mean(),
            "signal": 3 * np.abs(links).max(),
        }
        return cls(**{name: round(float(value), 2) for name, value in found.items()})

    def distance(self, other: Traits) -> float:
        return float(np.linalg.norm([value - getattr(other, name) for name, value in self]))


def sketch_of(names: Sequence[str]) -> str:
    """The last bit of each of many min-hashes (Li and König 2010)."""
    codes = np.array([zlib.crc32(name.casefold().encode()) for name in names], np.uint64)
    salts = np.frombuffer(hashlib.shake_128(b"prognos").digest(16 * SKETCH_BITS), "<u8")
    chosen = [((codes ^ a) * (b | np.uint64(1))).min() for a, b in salts.reshape(-1, 2)]
    return np.packbits(np.bitwise_count(np.array(chosen)) & 1).tobytes().hex()


class Identity(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    sketch: Annotated[str, Field(pattern=f"^[0-9a-f]{{{SKETCH_BITS // 4}}}$")]
    outcomes: int
    """A checksum of 16 bits, in which the rows' order has no part."""
    traits: Traits

    @classmethod
    def of(cls, cohort: Cohort, part: str, header: Sequence[str]) -> Identity:
        """The `header` is the table's own, whichever of its columns this study reads."""
        facets = cohort.task.facets(cohort.y)
        ordered = np.sort(np.array([each.values for each in facets], np.float32))
        return cls(
            sketch=sketch_of(header),
            outcomes=zlib.crc32(ordered.tobytes()) >> 16,
            traits=Traits.of(cohort, cohort.about.parts[part].columns),
        )

    def resembles(self, other: Identity) -> bool:
        """Whether they may be one cohort: by their columns' names, outcomes or looks."""
        differing = (int(self.sketch, 16) ^ int(other.sketch, 16)).bit_count() / SKETCH_BITS
        alike = 1 - 2 * differing > KIN or self.traits.distance(other.traits) < 0.05
        return alike or self.outcomes == other.outcomes


class Record(Identity):
    losses: Annotated[list[tuple[dict[str, Setting], float]], Field(min_length=1)]
    """Each pipeline's choices, and its loss less the constant model's."""
