"""CSV, TSV and their kin, as software and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from statistics import median

import polars as pl
from bs4.dammit import UnicodeDammit

from prognos.data.grid import from_grid
from prognos.data.layout import HEAD_ROWS, find_layout
from prognos.data.table import Table
from prognos.errors import InputError

SEPARATORS = "\t;|,"
"""In order of preference: a comma that is as regular as another of these is a decimal mark."""
ENCODINGS = ["utf-8", "windows-1252"]
"""Tried in this order, after any that a byte-order mark names."""
HEAD_SIZE = 1 << 18


def read_delimited(source: str, content: bytes, verbatim: Collection[str]) -> Table:
    text = decode(source, content)
    del content
    head = _head(text)
    if not re.search(rf"[^\s\"{SEPARATORS}]", head):
        raise InputError(f"{source} is empty.")
    separator = _separator(source, head)
    rows, ends = zip(*islice(_records(source, head, separator), HEAD_ROWS), strict=True)
    layout = find_layout(list(rows))
    header, start = rows[layout.header], ends[layout.body - 1]
    lengths = {len(row) for row in rows[layout.body :] if len(row) > 1}
    if lengths == {len(header) + 1}:
        # R names no column for its row names; other programs end each row with a separator.
        has_names = any(row[-1].strip() for row in rows[layout.body :] if len(row) > 1)
        header = ["", *header] if has_names else [*header, ""]
    body = text[sum(len(line) + 1 for line in head.split("\n")[:start]) :]
    del text
    grid = _grid(source, body, separator, len(header), start)
    del body
    return from_grid(source, header, grid, layout.body + 1, verbatim)


def decode(source: str, content: bytes) -> str:
    """The text, with every kind of line end as a newline."""
    text = UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup
    if text is None or "\0" in text[:HEAD_SIZE]:
        raise InputError(f"{source} is not text in a known encoding. Save it as CSV in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _head(text: str) -> str:
    """The first lines: a few if they are very long, and never ending inside quotes."""
    end = lines = 0
    while end < len(text) and (lines < 8 or (lines < 4 * HEAD_ROWS and end < HEAD_SIZE)):
        end, lines = text.find("\n", end) + 1 or len(text), lines + 1
    return text[:end]


def _separator(source: str, head: str) -> str:
    """Sniffed from the unquoted text of the lines that are too full to be titles or notes."""
    lines = re.sub(r'"[^"]*"|["\']', "", head).split("\n")
    counts = [sum(map(line.count, SEPARATORS)) for line in lines]
    if not any(counts):
        return ","
    least = median(filter(None, counts)) / 3
    sample = [line for line, count in zip(lines, counts, strict=True) if count > least]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff("\n".join(sample), SEPARATORS).delimiter
    except csv.Error:
        raise InputError(
            f"The rows of {source} differ in their number of cells, whether commas, semicolons or "
            "tabs separate them. Save it again as CSV, with one table and one header row."
        ) from None


def _records(source: str, text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of the line on which it ends."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield cells, reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {reader.line_num}: {error}. A quotation mark may be left open."
        ) from None


def _grid(source: str, body: str, separator: str, width: int, lines_above: int) -> pl.DataFrame:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    regular = body.count(separator) == (width - 1) * (body.count("\n") + (body[-1:] != "\n"))
    if regular and '"' not in body:
        try:
            return pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
        except pl.exceptions.PolarsError:
            pass
    rows = []
    for cells, line in _records(source, body, separator):
        if len(cells) != width and (any(cells[width:]) or (1 < len(cells) < width and any(cells))):
            raise InputError(
                f"{source}, line {lines_above + line} has {len(cells)} cells, but the header has "
                f"{width}. Give every row a cell for each column, and quote text that holds "
                f"{separator!r}."
            )
        rows.append((cells + [""] * width)[:width])
    return pl.DataFrame(rows, schema, orient="row")
