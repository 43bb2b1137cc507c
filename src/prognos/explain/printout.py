"""An interpretable model in full, in the user's own columns and units.

It is read back from the delivered model, by asking it about made-up patients. So what is printed
is what predicts.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.data.columns import FIRST_LEVEL, MISSING, OTHER, Category, Date
from prognos.data.dates import spell
from prognos.model import forms
from prognos.model.model import Model
from prognos.model.ownership import flattened, sources
from prognos.model.trees import Trees


@dataclass(frozen=True)
class Term:
    """What one value of a predictor adds to each score, beside the typical patient's value."""

    name: str
    condition: str
    effects: Floats
    value: float | None = None
    """Where a curve passes through this point, the predictor's value there."""


@dataclass(frozen=True)
class Reader:
    model: Model

    @property
    def typical(self) -> Floats:
        assert self.model.profile
        return self.model.profile.typical.astype(float)

    @property
    def unit(self) -> float:
        """What a score of one is, as an effect."""
        return float(self.model.task.effects(np.ones((self.model.task.width, 1)))[0, 0])

    def rows(self, column: int, values: Floats) -> Floats:
        x = np.tile(self.typical, (len(values), 1))
        x[:, column] = values
        return x

    def effects(self, column: int, values: Floats) -> Floats:
        """Shaped `(values, outputs)`."""
        scores = self.model.scores(self.rows(column, np.append(values, self.typical[column])))
        changes = scores[:, :-1] - scores[:, -1:]
        return self.model.task.effects(changes * (np.abs(changes) > 1e-7)).T

    def walk(self, x: Floats) -> Iterator[tuple[forms.Form, Floats, Ints]]:
        """Each form up to the first that mixes columns, with its input and who owns each column."""
        owner: Ints | None = np.arange(x.shape[1])
        for form in flattened(self.model.form):
            if owner is None:
                return
            yield form, x, owner
            x, owner = form(x), sources(form, owner)

    def said(self, column: int, value: float) -> str:
        kind = self.model.schema.kind(self.model.schema.names[column])
        return spell(value) if isinstance(kind, Date) else f"{value:.6g}"

    def levels(self, column: int) -> dict[int, str]:
        """The codes of a category and what they stand for; nothing for a number."""
        kind = self.model.schema.kind(self.model.schema.names[column])
        if not isinstance(kind, Category):
            return {}
        return dict(enumerate(kind.shown, start=FIRST_LEVEL)) | {
            OTHER: "anything else",
            MISSING: "missing",
        }

    def corners(self, column: int) -> tuple[Floats, bool]:
        """Where a number's effect bends, or else steps; and whether it steps."""
        assert self.model.profile
        step = float(self.model.profile.spread[column])
        for form, x, owner in self.walk(
            self.rows(column, self.typical[column] + np.array([0, step]))
        ):
            if isinstance(form, forms.Above | forms.Ramps):
                gain = (x[1] - x[0])[form.columns] / step
                own = (owner[form.columns] == column) & (gain != 0)
                if isinstance(form, forms.Above):
                    return np.unique(form.thresholds[own]), True
                ends = np.array([form.start, form.start + form.height / form.slope])
                found = self.typical[column] + (ends - x[0, form.columns])[:, own] / gain[own]
                return np.unique([float(f"{each:.5g}") for each in found.ravel()]), False
        return np.zeros(0), False

    def terms(self, column: int) -> list[Term]:
        assert self.model.profile
        name = self.model.schema.names[column]
        if levels := self.levels(column):
            found = self.effects(column, np.array(list(levels), float))
            return [Term(name, *each) for each in zip(levels.values(), found, strict=True)]
        corners, steps = self.corners(column)
        missing = Term(name, "missing", self.effects(column, np.array([np.nan]))[0])
        if steps:
            values = np.append(corners, np.inf)
            found = self.effects(column, np.minimum(values, 2 * np.abs(corners).max(initial=0) + 1))
            kept = np.flatnonzero(
                np.append(
                    np.abs(np.diff(found, axis=0)).max(axis=1, initial=0) > 1e-7 * self.unit, True
                )
            )
            edges = [-np.inf, *values[kept]]
            return [
                Term(name, self.between(column, *edges[i : i + 2]), found[k])
                for i, k in enumerate(kept)
            ] + [missing]
        if len(corners):
            low, high = self.model.profile.low[column], self.model.profile.high[column]
            values = np.unique(
                [
                    min(low, corners[0] - 1e-3 * np.ptp(corners)),
                    *corners,
                    max(high, corners[-1] + 1e-3 * np.ptp(corners)),
                ]
            )
            each = zip(values.tolist(), self.effects(column, values), strict=True)
            return [Term(name, f"at {self.said(column, v)}", e, v) for v, e in each] + [missing]
        step = float(self.model.profile.spread[column])
        slope = self.effects(column, self.typical[[column]] + step)[0] / step
        unit = "day" if isinstance(self.model.schema.kind(name), Date) else "unit"
        return [
            Term(name, f"for each {unit} above {self.said(column, self.typical[column])}", slope),
            missing,
        ]

    def between(self, column: int, low: float, high: float) -> str:
        sides = [f"> {self.said(column, low)}"] if low > -np.inf else []
        return (
            " and ".join(sides + ([f"≤ {self.said(column, high)}"] if high < np.inf else []))
            or "any value"
        )

    def leaves(self) -> list[tuple[list[str], Floats]]:
        """Each leaf of a tree: its conditions, and a patient who meets them."""
        trees, _, owner = list(self.walk(self.typical[None]))[-1]
        assert isinstance(trees, Trees)
        # The values that stand for all that a column may hold: each level, or each span and a gap.
        options = {
            j: np.array(list(levels), float)
            if (levels := self.levels(j))
            else np.append(np.unique(trees.threshold[owner[trees.column] == j]), [1e30, np.nan])
            for j in set(owner[trees.column].tolist())
        }
        seen = {j: list(self.walk(self.rows(j, values)))[-1][1] for j, values in options.items()}
        found, waiting = [], [(int(trees.roots[0]), dict[int, np.ndarray]())]
        while waiting:
            node, allowed = waiting.pop()
            if node >= 0:
                j = int(owner[trees.column[node]])
                high = seen[j][:, trees.column[node]] > trees.threshold[node]
                for side in (True, False):
                    waiting.append(
                        (
                            int(trees.children[node, int(side)]),
                            allowed | {j: allowed.get(j, True) & (high == side)},
                        )
                    )
            elif all(own.any() for own in allowed.values()):
                patient = self.typical
                for j, own in allowed.items():
                    patient[j] = options[j][own][0]
                found.append(
                    ([self._condition(j, options[j], own) for j, own in allowed.items()], patient)
                )
        return found

    def _condition(self, column: int, options: Floats, allowed: np.ndarray) -> str:
        name = self.model.schema.names[column]
        if levels := self.levels(column):
            return f"{name} is {' or '.join(levels[int(code)] for code in options[allowed])}"
        if not len(spans := np.flatnonzero(allowed[:-1])):
            return f"{name} is missing"
        edges = [-np.inf, *options[:-2], np.inf]
        return (
            f"{name} {self.between(column, edges[spans[0]], edges[spans[-1] + 1])}"
            + " or missing" * bool(allowed[-1])
        )


def point_size(effects: Floats) -> float:
    """The effect of one point: the largest of which all are whole multiples."""
    largest = np.abs(effects).max(initial=1e-30)
    sizes = largest / np.arange(1, 200)
    errors = [np.abs(effects / size - np.round(effects / size)).max(initial=0) for size in sizes]
    return float(sizes[np.argmax(np.array(errors) < max(min(errors), 0.01) * 1.01)])
