"""What one cell's spelling means: a gap, a number or a category."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

Mark = Literal[".", ","]

GAPS = frozenset(
    {"", "na", "n/a", "nan", "null", ".", "<na>", "nat", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#null!", "#num!", "#ref!", "#name?"}
)
"""What software writes for a missing value."""
UNKNOWN = GAPS | {"?", "n.a.", "nk", "unknown", "unk", "missing"}
UNKNOWN |= {"not done", "not available", "not recorded"}
"""What people write for one."""
NO_VALUE = UNKNOWN | {"-", "--", "---", "\u2013", "\u2014", "none", "nd", "n.d.", "inf", "-inf"}
"""What also stands for one among numbers or dates, though it could be a category elsewhere."""
TRUTH = {"true": "1", "false": "0"}
_PLAIN = str.maketrans({"\u2212": "-", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'})


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|\d+"
    return re.compile(
        rf"(?:[<>]=?|[≤≥~])? ?[$€£]?(?P<sign>[-+]?)(?=[{decimal}]?\d)(?P<whole>{whole})?"
        rf"(?:[{decimal}](?P<part>\d*))?(?P<power>e[-+]?\d+)?(?:(?<=\d\d)\+)?",
        re.ASCII,
    )


_NUMBER: dict[Mark, re.Pattern[str]] = {
    ".": _number_pattern(".", ","),
    ",": _number_pattern(",", "."),
}
_WITH_UNIT = re.compile(r"(.*\d) ?((?:[^\W\d_]|[°%*])[\w/%°.^ ]*)")


def fold_case(value: object) -> str:
    """Text without what typists and systems vary: case, spacing and Unicode's look-alikes."""
    text = str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    return " ".join(text.casefold().split())


def category_key(value: object) -> str:
    """One spelling for `Male` and `male `, and for `1`, `1.0` and `True`."""
    text = fold_case(value)
    whole, point, zeros = text.partition(".")
    if whole.isascii() and whole.removeprefix("-").isdigit() and not zeros.strip("0"):
        return str(int(whole)) if len(whole) < 100 else text
    if point and _NUMBER["."].fullmatch(text) and text.lstrip("+-").replace(".", "").isdigit():
        return repr(float(text))
    text = text.removesuffix(".") or text
    return TRUTH.get(text, text)


def number(text: str, decimal: Mark) -> float | None:
    """The value of case-folded text, NaN if it says there is none, and None if it is no number.

    A bound such as `<0.5` counts as the bound itself.
    """
    if text in NO_VALUE:
        return math.nan
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-") and "." in text.replace(decimal, "."):  # Not a grade such as 4-.
        text = "-" + text[:-1]
    text = TRUTH.get(text, text)
    # Where several people typed, a cell may use the other mark: 4,5 can be read only one way.
    parts = _NUMBER[decimal].fullmatch(text) or _NUMBER["," if decimal == "." else "."].fullmatch(
        text
    )
    if not parts:
        return None
    whole = "".join(filter(str.isdigit, parts["whole"] or "0"))
    value = float(f"{parts['sign']}{whole}.{parts['part'] or ''}{parts['power'] or ''}")
    return value if math.isfinite(value) else math.nan


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def decimal_mark(texts: Iterable[str]) -> Mark | None:
    """The mark that these cells show, if any can be read only one way: 1,5 can, 1,500 cannot."""
    votes: Counter[Mark] = Counter()
    for text in texts:
        if "," in text or "." in text:
            text = split_unit(text)[0]
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
            if len(marks) == 1:
                votes[marks[0]] += 1
    return votes.most_common(1)[0][0] if votes else None


def split_unit(text: str) -> tuple[str, str]:
    """`72 kg` as `72` and `kg`. Anything else has an empty unit."""
    parts = _WITH_UNIT.fullmatch(text) if len(text) < 50 and not is_number(text) else None
    return (parts[1], parts[2]) if parts and is_number(parts[1]) else (text, "")
