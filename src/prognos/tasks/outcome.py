"""From the outcome's column to a task and its values."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Array, Floats, Mask
from prognos.data import limits
from prognos.data.cells import NO_VALUE, UNKNOWN, category_key
from prognos.data.columns import Number
from prognos.data.table import Cells, Table
from prognos.errors import InputError, did_you_mean, listing
from prognos.study import Study
from prognos.tasks import Binary, Multiclass, Regression, Task
from prognos.tasks.labels import Label, eventfulness, label, rank, spellings

MOST_NUMBERED_CLASSES = 10


@dataclass(frozen=True)
class Outcome:
    """The outcome as read. Its task is settled later, on the rows that are really used."""

    cells: Cells
    name: str
    place: str
    numbers: Floats | None
    """Each row's value, if the column holds numbers."""

    @classmethod
    def read(cls, table: Table, column: int, study: Study) -> Outcome:
        cells = table.cells(column)
        kind = Number.recognise(table, column)
        if study.task == "regression" or (kind and study.task is None):
            numbers = Number(unit=kind.unit if kind else "").read(table, column, [])
            # A word such as "None" is a class of its own, unless the rest is plainly a quantity.
            worded = {category_key(value) for value in cells.values[:1000]} & (NO_VALUE - UNKNOWN)
            if study.task or not worded or len(cells.values) > MOST_NUMBERED_CLASSES:
                return cls(cells, table.names[column], table.place(column), numbers)
        return cls(cells, table.names[column], table.place(column), None)

    def unusable(self) -> dict[str, Mask]:
        """The rows that have to be set aside, by what they have."""
        if self.numbers is not None:
            return {"no outcome": ~np.isfinite(self.numbers)}
        unknown = [category_key(value) in UNKNOWN for value in self.cells.values]
        return {"no outcome": self.cells.spread(unknown, True)}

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
            return Binary(tuple(labels), column=self.name), y
        if study.task == "binary" or study.positive is not None:
            option = "--task binary" if study.task == "binary" else "--positive"
            raise InputError(
                f"{self.place} has {len(labels)} classes ({listing(map(str, labels))}), and "
                f"{option} needs two. Recode the column, or drop {option}."
            )
        return Multiclass(tuple(labels), column=self.name), y

    def _classes(self, rows: Array) -> tuple[list[Label], Array]:
        """Labels in order, each in its commonest spelling, and each row's position in them."""
        cells = Cells(self.cells.codes[rows], self.cells.values)
        keys, spelling = list(map(category_key, cells.values)), spellings(cells)
        if len(spelling) == 1:
            raise InputError(f"{self.place} has only one class, so there is nothing to predict.")
        if len(spelling) > limits.CLASSES or len(spelling) > max(len(rows) / 2, 5):
            raise InputError(
                f"{self.place} has {len(spelling):,} different values in {len(rows):,} rows: too "
                f"many for classes (the limit is {limits.CLASSES}, with two rows each). If it "
                "is a quantity, add --task regression; otherwise merge rare classes."
            )
        labels = {key: label(value) for key, value in spelling.items()}
        if len(set(map(type, labels.values()))) > 1:
            labels = {key: str(each) for key, each in labels.items()}
        ordered = sorted(labels, key=rank)
        y = cells.spread([ordered.index(key) if key in labels else -1 for key in keys], -1)
        return [labels[key] for key in ordered], y

    def _positive(self, labels: list[Label], y: Array, asked: str | None) -> int:
        """The class that was asked for, that is named like an event, or else the rarer."""
        keys = list(map(category_key, labels))
        if asked is not None:
            if category_key(asked) not in keys:
                advice = did_you_mean(asked, map(str, labels))
                raise InputError(f"{self.place} has no class {asked!r} (--positive). {advice}")
            return keys.index(category_key(asked))
        if all(rank(key)[0] == 0 for key in keys):
            return 1
        first, second = map(eventfulness, keys)
        return int(second > first) if first != second else int(y.mean() <= 0.5)


def _is_quantity(values: Floats, study: Study) -> bool:
    if study.task:
        return study.task == "regression"
    distinct = np.unique(values)
    coded = (distinct % 1 == 0).all() and len(distinct) <= min(
        MOST_NUMBERED_CLASSES, len(values) / 4
    )
    return len(distinct) > 2 and not coded
