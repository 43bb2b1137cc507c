"""CSV, TSV and their kin, as software and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median

import polars as pl
from bs4.dammit import UnicodeDammit

from prognos.data import limits
from prognos.data.formats.files import content
from prognos.data.formats.grid import from_grid
from prognos.data.formats.layout import HEAD_ROWS, find_layout
from prognos.data.request import Request
from prognos.data.table import Table
from prognos.errors import InputError

SEPARATORS = "\t;|,"
"""In order of preference: a comma that is as regular as another of these is a decimal mark."""
ENCODINGS = ["utf-8", "windows-1252"]
"""Tried in this order, after any that a byte-order mark names."""
THOUSANDS = re.compile(r"(?<![^;\n\"])[1-9]\d{0,2}\.\d{3}(?![^;\n\"])")
HEAD_SIZE = 1 << 18
PART_SIZE, PART_LINES = 1 << 23, 500


def read(path: Path, request: Request) -> Table:
    return parse(str(path), decode(str(path), content(path)), request)


def parse(source: str, text: str, request: Request) -> Table:
    if text.startswith(("!Series_", "!Sample_")):
        from prognos.data.formats.geo import read_series_matrix

        return read_series_matrix(source, text, request.verbatim)
    first_line = text[: _after_lines(text, 0, 1)]
    limits.check_shape(source, 0, max(map(first_line.count, SEPARATORS)) + 1)
    if not re.search(f"[{SEPARATORS}]", top := text[: _after_lines(text, 0, HEAD_ROWS)]):
        widths = {len(line.split()) for line in top.split("\n")} - {0}
        if len(widths) == 1 and widths != {1}:  # Spaces separate the cells, as in PLINK's tables.
            text = re.sub(" +", "\t", re.sub(r"(?m)^ +| +$", "", text))
    few, many = _after_lines(text, 0, 8), _after_lines(text, 0, 4 * HEAD_ROWS)
    head = text[: min(many, max(few, _after_lines(text, HEAD_SIZE, 1)))]
    if not re.search(rf"[^\s\"{SEPARATORS}]", head):
        raise InputError(f"{source} is empty.")
    separator = sniff_separator(source, head)
    rows, ends = zip(*islice(_records(source, head, separator, 0), HEAD_ROWS), strict=True)
    layout = find_layout(list(rows))
    header, below = rows[layout.header], [row for row in rows[layout.body :] if len(row) > 1]
    if {len(row) for row in below} == {len(header) + 1}:
        # R names no column for its row names; other programs end each row with a separator.
        if not any(row[-1].strip() for row in below):
            header = [*header, ""]
        elif separator != "," or head.startswith('"'):  # Else a decimal comma may be the cause.
            header = ["", *header]
    room = range(layout.body + 1, text.count("\n") + 2)
    limits.check_shape(source, len(room), len(header))
    grids = _grids(source, text, ends[layout.body - 1], separator, len(header))
    del text  # So that it is freed once the last rows are parsed.
    # Training's decimal mark says nothing of a file that was saved in the other convention.
    foreign = (request.decimal, separator) in ((".", ";"), (",", ","))
    assumed = None if foreign else request.decimal
    table = from_grid(source, header, grids, room, request.verbatim, assumed=assumed)
    if separator == ";" and not table.decimal and (doubtful := THOUSANDS.search(head)):
        raise InputError(
            f"{source}: the point in {doubtful[0]!r} could mark decimals or thousands. Save the "
            "file without thousands separators, or with commas between its cells."
        )
    return replace(table, notes=layout.notes() + table.notes)


def decode(source: str, data: bytes) -> str:
    """The text, with every kind of line end as a newline."""
    text = UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup
    if text is None or "\0" in text[:HEAD_SIZE]:
        raise InputError(f"{source} is not text in a known encoding. Save it as CSV in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def sniff_separator(source: str, head: str) -> str:
    """Sniffed from the unquoted text of the lines that are too full to be titles or notes."""
    if declared := re.match(rf"sep=([{SEPARATORS}])\n", head):  # As Excel reads a first line.
        return declared[1]
    lines = re.sub(r'(?<![^\n\t;|, ])"(?:[^"]|"")*+"|["\']', "", head).split("\n")
    counts = [sum(map(line.count, SEPARATORS)) for line in lines]
    if not any(counts):
        return ","
    least = median(filter(None, counts)) / 3
    sample = [line for line, count in zip(lines, counts, strict=True) if count > least]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        # It needs only the separators, and counts every other character too if it is given them.
        marks = "\n".join(
            "".join(mark * line.count(mark) for mark in SEPARATORS) for line in sample
        )
        return sniffer.sniff(marks, SEPARATORS).delimiter
    except csv.Error:
        raise InputError(
            f"The rows of {source} differ in their number of cells, whether commas, semicolons or "
            "tabs separate them. Save it again as CSV, with one table and one header row."
        ) from None


def _after_lines(text: str, start: int, lines: int) -> int:
    for _ in range(lines):
        start = text.find("\n", start) + 1 or len(text)
    return start


def _records(source: str, text: str, separator: str, above: int) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the line on which it ends, given the number of lines `above`."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield cells, above + reader.line_num
    except csv.Error:
        raise InputError(
            f"{source}, line {above + reader.line_num}: a cell is longer than the limit of "
            f"{limits.CELL_LENGTH:,} characters. A quotation mark may have been left open."
        ) from None


def _grids(
    source: str, text: str, above: int, separator: str, width: int
) -> Iterator[pl.DataFrame]:
    """The rows after the lines `above`, in parts that never end inside quotes."""
    schema = pl.Schema(dict.fromkeys(map(str, range(width)), pl.String()))
    start = _after_lines(text, 0, above)
    while start < len(text):
        end = max(_after_lines(text, start + PART_SIZE, 1), _after_lines(text, start, PART_LINES))
        if text.count('"', start, end) % 2:
            end = _after_lines(text, closing, 1) if (closing := _closing(text, end)) else end
        part = text[start:end]
        grid = _regular(part, separator, schema)
        yield _irregular(source, part, above, separator, schema) if grid is None else grid
        start, above = end, above + part.count("\n")


def _closing(text: str, start: int) -> int:
    """The start of the next line with an odd number of quotes, if a cell could reach it."""
    for line in re.compile(".*\n?").finditer(text, start, start + limits.CELL_LENGTH):
        if line[0].count('"') % 2:
            return line.start()
    return 0


def _regular(part: str, separator: str, schema: pl.Schema) -> pl.DataFrame | None:
    """Polars' reading, if it accounts for every separator and line: it pads short rows silently."""
    quoted = '"' in part
    if quoted and f'{separator} "' in part:
        return None
    try:
        grid = pl.read_csv(part.encode(), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    lines = part.count("\n") + (not part.endswith("\n"))
    spare = {
        separator: part.count(separator) - grid.height * (grid.width - 1),
        "\n": lines - grid.height,
    }
    if quoted:
        cells = pl.concat(grid.get_columns())
        spare = {
            m: n - int(cells.str.count_matches(m, literal=True).sum())
            for m, n in spare.items()
            if n
        }
    return None if any(spare.values()) else grid


def _irregular(
    source: str, part: str, above: int, separator: str, schema: pl.Schema
) -> pl.DataFrame:
    """Row by row, which allows empty lines, notes and stray quotes, and names a faulty line."""
    rows, width = [], len(schema)
    for cells, line in _records(source, part, separator, above):
        short = len(cells) < width and any(cells[1:])
        unclosed = len(cells) < width and "".join(cells).count("\n") > 1
        if short or unclosed or any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{source}, line {line} has {len(cells)} cells, but the header has {width}. Give "
                f"every row a cell for each column, quote text that holds {separator!r}, and "
                "close every quotation mark."
            )
        rows.append((cells + [""] * width)[:width])
    return pl.DataFrame(rows, schema, orient="row")
