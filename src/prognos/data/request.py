"""What a caller says about how a table is to be read."""

from dataclasses import dataclass
from pathlib import Path

from prognos.data.cells import Mark


@dataclass(frozen=True)
class Request:
    verbatim: tuple[str, ...] = ()
    """Columns, such as ids and labels, that keep their spelling even if they hold numbers."""
    expected: tuple[str, ...] = ()
    """Columns that the table should have, which tell its sheet from a workbook's others."""
    sheet: str | None = None
    dictionary: Path | None = None
    decimal: Mark | None = None
    """The decimal mark to assume if the table shows none."""
