"""From the outcome's column to a task and its values."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Mask
from prognos.data import limits
from prognos.data.cells import NO_VALUE, UNKNOWN, category_key
from prognos.data.columns import Number
from prognos.data.table import Cells, Table
from prognos.errors import InputError, did_you_mean, listing
from prognos.study import Study
from prognos.tasks import Binary, Multiclass, Regression, Task
from prognos.tasks.classes import Label

MOST_NUMBERED_CLASSES = 10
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
NEGATED = re.compile(r"(?:non[-_ ]?|(?:no|not|never|did not)[-_ ])(..+)")


@dataclass(frozen=True)
class Outcome:
    """The outcome as read. Its task is settled later, on the rows that are really used."""

    cells: Cells
    place: str
    numbers: Floats | None
    """Each row's value, if the column holds numbers."""

    @classmethod
    def read(cls, table: Table, column: int, study: Study) -> "Outcome":
        cells = table.cells(column)
        kind = Number.recognise(table, column)
        if study.task == "regression" or (kind and study.task is None):
            numbers = Number(unit=kind.unit if kind else "").read(table, column, [])
            # A word such as "None" is a class of its own, unless the rest is plainly a quantity.
            worded = {category_key(value) for value in cells.values[:1000]} & (NO_VALUE - UNKNOWN)
            if study.task or not worded or len(cells.values) > MOST_NUMBERED_CLASSES:
                return cls(cells, table.place(column), numbers)
        return cls(cells, table.place(column), None)

    def known(self) -> Mask:
        if self.numbers is not None:
            return np.isfinite(self.numbers)
        return self.cells.spread([category_key(v) not in UNKNOWN for v in self.cells.values], False)

    def settle(self, rows: Array, study: Study) -> tuple[Task, Array]:
        """The task, and these rows' outcomes: values, or positions in the task's labels."""
        if self.numbers is not None and _is_quantity(values := self.numbers[rows], study):
            if study.positive is not None:
                raise InputError(f"{self.place} is a quantity, so --positive does not apply.")
            if values.min() == values.max():
                raise InputError(
                    f"{self.place} has only one value, so there is nothing to predict."
                )
            return Regression(), values
        labels, y = self._classes(rows)
        if len(labels) == 2 and study.task != "multiclass":
            if self._positive(labels, y, study.positive) == 0:
                labels, y = labels[::-1], 1 - y
            return Binary(tuple(labels)), y
        if study.task == "binary" or study.positive is not None:
            option = "--task binary" if study.task == "binary" else "--positive"
            raise InputError(
                f"{self.place} has {len(labels)} classes ({listing(map(str, labels))}), and "
                f"{option} needs two. Recode the column, or drop {option}."
            )
        return Multiclass(tuple(labels)), y

    def _classes(self, rows: Array) -> tuple[list[Label], Array]:
        """Labels in order, each in its commonest spelling, and each row's position in them."""
        cells = Cells(self.cells.codes[rows], self.cells.values)
        counts, keys = cells.counts(), [category_key(value) for value in cells.values]
        spelling: dict[str, Any] = {}
        for position in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
            spelling.setdefault(keys[position], cells.values[position])
        if len(spelling) == 1:
            raise InputError(f"{self.place} has only one class, so there is nothing to predict.")
        if len(spelling) > limits.CLASSES or len(spelling) > max(len(rows) / 2, 5):
            raise InputError(
                f"{self.place} has {len(spelling):,} different values in {len(rows):,} rows: too "
                f"many for classes (the limit is {limits.CLASSES}, with two rows each). If it "
                "is a quantity, add --task regression; otherwise merge rare classes."
            )
        labels = {key: _label(value) for key, value in spelling.items()}
        if len(set(map(type, labels.values()))) > 1:
            labels = {key: str(label) for key, label in labels.items()}
        ordered = sorted(labels, key=_rank)
        y = cells.spread([ordered.index(key) if key in labels else -1 for key in keys], -1)
        return [labels[key] for key in ordered], y

    def _positive(self, labels: list[Label], y: Array, asked: str | None) -> int:
        """The class that was asked for, that is named like an event, or else the rarer."""
        keys = [category_key(label) for label in labels]
        if asked is not None:
            if category_key(asked) not in keys:
                advice = did_you_mean(asked, map(str, labels))
                raise InputError(f"{self.place} has no class {asked!r} (--positive). {advice}")
            return keys.index(category_key(asked))
        if all(_rank(key)[0] == 0 for key in keys):
            return 1
        first, second = map(_eventfulness, keys)
        return int(second > first) if first != second else int(y.mean() <= 0.5)


def _eventfulness(key: str) -> int:
    """1 for a word that names an event, -1 for one that names its absence, and else 0."""
    key = re.sub(r"^\d+ ?[:=] ?", "", key)  # As in cBioPortal's 1:DECEASED.
    if negated := NEGATED.fullmatch(key):
        return 1 if _eventfulness(negated[1]) < 0 else -1
    return -1 if NON_EVENTS.fullmatch(key) else bool(EVENTS.fullmatch(key))


def _is_quantity(values: Floats, study: Study) -> bool:
    if study.task:
        return study.task == "regression"
    distinct = np.unique(values)
    coded = (distinct % 1 == 0).all() and len(distinct) <= min(
        MOST_NUMBERED_CLASSES, len(values) / 4
    )
    return len(distinct) > 2 and not coded


def _label(value: Any) -> Label:
    """A class as the user spelled it. Whole numbers are numbers, however they arrived."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int | float):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    text = str(value).strip()
    return int(text) if re.fullmatch(r"0|-?[1-9]\d{0,15}", text) else text


def _rank(key: str) -> tuple[int, float, str]:
    """Numbers by size, then words by the alphabet."""
    return (0, float(key), "") if re.fullmatch(r"-?\d+(\.\d+)?", key) else (1, 0, key)
