"""The largest input that is read. Each limit is checked before the work that it guards."""

from prognos.errors import InputError

GB = 10**9
FILE_BYTES = 8 * GB
"""For a file, and for what it decompresses to."""
EXPANSION = 200
"""How many times its own size a file may decompress to, once that is past `ANY_EXPANSION`."""
ANY_EXPANSION = GB // 4
COLUMNS = 1_000_000
CELLS = 1_000_000_000
SHEET_CELLS = 50_000_000
CELL_LENGTH = 100_000
CLASSES = 100
CAUSES = 10
ARMS = 10
VARIANTS = 2_000_000
PACKED_BYTES = 100 * GB
VARIABLES = 500_000
PLAN_STEPS = 12
STEPS = 2_000_000
"""Of running predictions, for all patients together."""


def check_size(source: str, size: int) -> None:
    if size > FILE_BYTES:
        raise InputError(
            f"{source} is larger than the limit of {FILE_BYTES / GB:g} GB. Keep only the rows and "
            "columns that the study needs."
        )


def check_expansion(source: str, size: int, expanded: int) -> None:
    check_size(source, expanded)
    check_ratio(source, size, expanded)


def check_ratio(source: str, size: int, expanded: int) -> None:
    if expanded > max(ANY_EXPANSION, EXPANSION * size):
        raise InputError(
            f"{source} decompresses to over {EXPANSION} times its size, which is the limit. If it "
            "is sound, save it uncompressed, as CSV."
        )


def check_shape(source: str, rows: int, columns: int, cells: int | None = None) -> None:
    if columns > COLUMNS:
        raise InputError(f"{source} has {columns:,} columns, and the limit is {COLUMNS:,}.")
    if rows * columns > (cells or CELLS):
        raise InputError(
            f"{source} has {rows:,} rows of {columns:,} columns, and the limit is "
            f"{cells or CELLS:,} cells. Keep only those that the study needs."
        )


def check_calls(source: str, variants: int, people: int, bits: int) -> None:
    if variants > VARIANTS or variants * people * bits // 8 > PACKED_BYTES:
        raise InputError(
            f"{source} passes the limit of {VARIANTS:,} variants, or of {PACKED_BYTES // GB} GB "
            "once packed. Keep the genotyped or the common variants."
        )


def check_variables(source: str, count: int) -> None:
    if count > VARIABLES:
        raise InputError(
            f"{source} passes the limit of {VARIABLES:,} different variables and coded values. "
            "Remove any free text, and check --event-variable."
        )


def check_steps(count: float) -> None:
    if count > STEPS:
        raise InputError(
            f"That makes {count:,.0f} predictions, and the limit is {STEPS:,}. Give a longer "
            "--every, or fewer patients."
        )
