"""The values of a column of classes or of events: their spelling, their order and their sense."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from prognos.arrays import Ints
from prognos.data.cells import category_key
from prognos.data.identifiers import words
from prognos.data.table import Cells
from prognos.errors import InputError, listing

Label = str | int | float | bool
EVENTS = re.compile(
    r"(y|yes|t|\+|pos|positive|present|case|cases|event|dead|died|death|deceased|expired|disease"
    r"|diseased|sick|ill|affected|abnormal|malignant|cancer|tumou?r|relapse|relapsed|recurrence"
    r"|progression|progressed|poor|bad|high|responder|response|readmitted|failure|.*[ _]positive"
    r"|.*\+)"
)
NON_EVENTS = re.compile(
    r"(n|no|f|-|neg|negative|absent|none|controls?|ctrl?|alive|living|surviv.*|censored|healthy"
    r"|normal|benign|unaffected|good|low|.*[ _]negative|.*[-_ ]free|.*-)"
)
GAINED = re.compile(
    r"\b(respon(se|der|ded)|remission|recover\w*|cured?|heal(ed|ing)?|success\w*|improv\w*|quit)\b"
)
KEPT = re.compile(r"\b(alive|surviv\w*|free|good|favou?rable|abstinen\w+|independent)\b")
"""As the name of a time to an event, these are what the event ends."""
SPOILT = re.compile(r"\b(non?|not|never|poor|bad|loss|lost|lack|fail\w*|status|duration|end)\b")
NEGATED = re.compile(r"(?:non[-_ ]?|(?:no|not|never|did not)[-_ ])(..+)")


def spellings(cells: Cells) -> dict[str, Any]:
    """The commonest spelling of each value that is present, by its key."""
    counts, found = cells.counts(), dict[str, Any]()
    for position in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        found.setdefault(category_key(cells.values[position]), cells.values[position])
    return found


def uncoded(key: str) -> str:
    """A word without the code that leads it, as in cBioPortal's 1:DECEASED."""
    return re.sub(r"^\d+ ?[:=] ?", "", key)


def eventfulness(key: str) -> int:
    """1 for a word that names an event, -1 for one that names its absence, and else 0."""
    key = uncoded(key)
    if negated := NEGATED.fullmatch(key):
        return 1 if eventfulness(negated[1]) < 0 else -1
    return -1 if NON_EVENTS.fullmatch(key) else bool(EVENTS.fullmatch(key))


def welcome(column: str, positive: Label, timed: bool = False) -> bool:
    """Whether the class is named like a thing to wish for; or, if it is a plain yes, its column."""
    key = uncoded(category_key(positive))
    said = words(column) if key in ("1", "y", "yes", "t") else words(key)
    return bool(GAINED.search(said) or (KEPT.search(said) and not timed)) and not SPOILT.search(
        said
    )


def label(value: Any) -> Label:
    """A class as the user spelled it. Whole numbers are numbers, however they arrived."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int | float):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    text = str(value).strip()
    return int(text) if re.fullmatch(r"0|-?[1-9]\d{0,15}", text) else text


def rank(key: str) -> tuple[int, float, str]:
    """Numbers by size, then words by the alphabet."""
    return (0, float(key), "") if re.fullmatch(r"-?\d+(\.\d+)?", key) else (1, 0, key)


def matched(found: Sequence[Label], known: Sequence[Label], noun: str) -> Ints:
    """The position of each of another cohort's labels among a model's."""
    positions = {category_key(each): position for position, each in enumerate(known)}
    for each in found:
        if category_key(each) not in positions:
            raise InputError(
                f"The model knows no {noun} {str(each)!r}, but only {listing(map(str, known))}. "
                "Recode the outcome as it was in training."
            )
    return np.array([positions[category_key(each)] for each in found], int)
