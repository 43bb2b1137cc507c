"""What is known of the table's columns beforehand. All are positions among those columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from prognos.arrays import Floats, Grid, Ints
from prognos.executor import Bulky

Assay = Literal[
    "plain", "counts", "abundances", "genotypes", "records", "images", "signals", "text"
]
View = Literal["words", "embedding", "raw"]
GENOTYPES = "genotypes"
"""The name of their part."""


@dataclass(frozen=True)
class Part:
    """Columns that came from one file, and get candidates of their own."""

    columns: Ints
    assay: Assay = "plain"
    filed: bool = False
    """Whether that is an omics file, and not the study's own table."""
    views: Mapping[View, Ints] = field(default_factory=dict)
    """If it is a medium, the runs of its columns that each describe the whole of it."""
    grid: Grid | None = None
    backbone: Any = None
    source: str = ""
    """Where that came from."""


@dataclass(frozen=True)
class Summarised:
    """The columns that are summaries of events, with each one's window and kind of summary."""

    columns: Ints
    variables: Ints
    windows: Ints
    kinds: Ints
    timing: Ints
    """Those that say when a prediction is made, or for when."""
    step: int | None
    """For running predictions, the column with the time since the start."""


def _none() -> Ints:
    return np.zeros(0, int)


@dataclass(frozen=True)
class Annotations(Bulky):
    parts: Mapping[str, Part]
    covariates: Ints = field(default_factory=_none)
    """To adjust for. They are in no part."""
    forced: Ints = field(default_factory=_none)
    """In every signature."""
    sets: Mapping[str, Ints] = field(default_factory=dict)
    merits: Floats | None = None
    """Each column's score on the user's objective."""
    summaries: Summarised | None = None

    @property
    def in_sets(self) -> Ints:
        return np.unique(np.concatenate([_none(), *self.sets.values()]))

    @property
    def media(self) -> dict[str, Part]:
        return {name: part for name, part in self.parts.items() if part.views}

    @property
    def derived(self) -> Ints:
        """The media's columns, none of which means anything alone."""
        return np.concatenate([_none(), *(part.columns for part in self.media.values())])

    def without(self, columns: Ints) -> Annotations:
        parts = {
            name: replace(part, columns=np.setdiff1d(part.columns, columns))
            for name, part in self.parts.items()
        }
        return replace(self, parts=parts, covariates=np.setdiff1d(self.covariates, columns))


def assay_of(x: Floats) -> Assay:
    """Counts are whole, and reach far higher than codes do. Abundances have a fixed sum, or few."""
    some = x[:: 1 + len(x) // 100]
    if x.shape[1] < 50 or np.nanmin(some, initial=np.inf) < 0:
        return "plain"
    totals = np.nansum(some, axis=1, dtype=float)
    if not len(totals := totals[totals > 0]):  # A library may have failed.
        return "plain"
    if not (np.floor(some) < some).any():
        return "counts" if np.nanmax(some) > 50 and totals.std() > 0 else "plain"
    # Many columns of any kind have a steady sum, but shares sum to 1, 100, a million or the like.
    fixed = np.allclose(totals, 10 ** np.rint(np.log10(totals.mean())), rtol=3e-3)
    return (
        "abundances"
        if fixed or ((some == 0).mean() > 0.3 and np.nanmax(some) <= 100.01)
        else "plain"
    )
