"""Where a table starts in a sheet that people also wrote titles and units in."""

import re
from dataclasses import dataclass

from prognos.data.cells import NO_VALUE, fold_case, is_number

HEAD_ROWS = 50
_COLUMNS_SEEN = 200
UNIT = re.compile(
    r"[/%°(\[$€£]|^(years?|yrs?|months?|weeks?|days?|hours?|min|[kmμnc]?[gmlsuh]|mmhg|bpm|kpa|lbs?"
    r"|[mμnp]?mol|iu|count|n|score|points|units?|usd|eur)$"
)


@dataclass(frozen=True)
class Layout:
    header: int
    body: int
    """The first row of data."""

    def notes(self) -> list[str]:
        has_units = self.body > self.header + 1
        return ["The row under the header holds units, and was passed over."] if has_units else []


def find_layout(head: list[list[str]]) -> Layout:
    """The header is the first well-filled row, unless the one below it names more columns.

    Titles fill few cells, and a row of group headings repeats itself or has holes.
    """
    rows = [[fold_case(cell) for cell in row[:_COLUMNS_SEEN]] for row in head]
    filled = [sum(map(bool, row)) for row in rows]
    full = max(filled)
    # A file with row names leaves the header's first cell empty.
    header = next(
        i
        for i, row in enumerate(rows)
        if filled[i] > 0.6 * full
        or (0 < filled[i] == full - 1 and not row[0] and not any(map(is_number, row)))
    )
    while header + 2 < len(rows) and _is_heading(rows[header], rows[header + 1 :]):
        header += 1
    return Layout(header, header + 1 + _has_units(rows[header + 1 :]))


def _is_heading(row: list[str], below: list[list[str]]) -> bool:
    names_more = len(set(below[0]) - {""}) > len(set(row) - {""}) + (not row[0])
    return names_more and bool(_above_numbers(below))


def _has_units(rows: list[list[str]]) -> bool:
    ruled = len(rows) > 1 and set("".join(rows[0])) == {"-"}
    words = _above_numbers(rows)
    return ruled or sum(bool(UNIT.search(word)) for word in words) > len(words) / 3


def _above_numbers(rows: list[list[str]]) -> list[str]:
    """The first row's words, if it has no number and they head most of the numeric columns."""
    if len(rows) < 2 or any(map(is_number, rows[0])):
        return []
    columns = zip(*(row for row in rows if len(row) == len(rows[0])), strict=True)
    numeric = [top for top, *rest in columns if sum(map(is_number, rest)) > len(rest) / 2]
    words = [top for top in numeric if top not in NO_VALUE]
    return words if len(words) >= len(numeric) / 3 else []
