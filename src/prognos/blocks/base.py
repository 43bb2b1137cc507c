"""What the engine needs of a kind of data."""

from typing import Protocol

from prognos.arrays import Floats, Ints


class Block(Protocol):
    """A handle on features, one row for each of the cohort's."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def levels(self) -> Ints:
        """How many codes each column has, or 0 for a number."""

    @property
    def x(self) -> Floats:
        """All the values, to be read where they lie and never changed."""

    @property
    def shortlists(self) -> dict[int, Ints]:
        """The columns that a vast part was thinned to, for each set of rows that has asked."""

    def read(self, rows: Ints) -> Floats:
        """A single-precision copy of these rows."""
