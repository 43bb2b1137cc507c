"""Why each patient got their prediction, and which missing measurement would help most."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.blocks.genome import Genotyped
from prognos.data.columns import FIRST_LEVEL, gaps
from prognos.data.schema import Schema
from prognos.executor import Executor
from prognos.model.forms import Form
from prognos.model.profile import Profile, normal_marks, normal_scores
from prognos.model.shapley import share_out, walked
from prognos.tasks import Task

if TYPE_CHECKING:
    from prognos.records.history import History

ROWS_AT_ONCE, CELLS_AT_ONCE = 256, 1 << 21
MOST_LEFT_OUT, OF_A_WIDE_TABLE, MOST_VARIANTS = 100, 10, 100
RESULTS = np.array([-1.22, 0, 1.22])
"""Three equally likely normal scores, with the mean and the variance of them all."""


@dataclass(frozen=True)
class Explainer:
    task: Task
    names: Sequence[str]
    """The outputs to explain."""
    form: Form
    schema: Schema
    profile: Profile
    summarised: Ints
    """The columns that are summaries of events."""
    derived: Mapping[str, Ints]
    """Each medium's."""

    def score(self, x: Floats) -> Floats:
        return self.form(x).T

    def outputs(self, scores: Floats, linked: bool = True) -> Floats:
        predicted = self.task.respond(scores)
        found = self.task.linked(predicted) if linked else self.task.outputs(predicted)
        return np.array([found[name] for name in self.names])

    def columns(
        self, x: Floats, executor: Executor, history: History | None = None
    ) -> list[tuple[str, Array]]:
        """Each has a row for each patient and output, with one patient's together."""
        step = int(np.clip(CELLS_AT_ONCE // (x.shape[1] * len(self.names)), 8, ROWS_AT_ONCE))
        order, names = self.profile.order, self.schema.names
        ranked = np.argsort(-self.form.reliance(np.ones(self.task.width)))
        ranked = ranked[np.isin(ranked, order)]
        left_out = order[
            np.isin(order, ranked[: OF_A_WIDE_TABLE if len(order) > MOST_LEFT_OUT else None])
        ]
        pools = dict(self.derived)
        if isinstance(x, Genotyped) and len(rest := ranked[ranked >= x.first][MOST_VARIANTS:]):
            pools["other variants"], order = rest, order[~np.isin(order, rest)]

        def of_rows(start: int) -> tuple[Array, ...]:
            part = np.asarray(x[start : start + step], float)
            shares = self.contributions(part).swapaxes(1, 2)
            pooled = [shares[:, own].sum(axis=1, keepdims=True) for own in pools.values()]
            changes = self.without(part, left_out)
            own = history and history.take(np.arange(start, start + len(part)))
            return (
                np.hstack([shares[:, order], *pooled]),
                self.score(part),
                changes,
                *self.advice(part, left_out, own),
            )

        parts = zip(*executor.map(of_rows, range(0, len(x), step)), strict=True)
        shares, scores, changes, *advice = (np.concatenate(each, axis=-1) for each in parts)
        links = self.outputs(scores)
        baseline = self.outputs(self.score(self.profile.typical[None].astype(float)))
        columns = [
            *(history.timing(ahead=True) if history else ()),
            ("output", np.array(self.names, object)[:, None]),
            ("prediction", self.outputs(scores, linked=False)),
            ("link", links),
            ("baseline", baseline),
            *zip([*(names[j] for j in order), *pools], shares.swapaxes(0, 1), strict=True),
            *(
                (f"without {names[j]}", each - links)
                for j, each in zip(left_out, changes, strict=True)
            ),
            *zip(("measure_next", "expected_change", "measure_in"), advice, strict=False),
        ]
        return [(name, np.broadcast_to(each, links.shape).T.ravel()) for name, each in columns]

    def contributions(self, x: Floats) -> Floats:
        """Shaped `(outputs, rows, columns)`. With the baseline, they sum to the link."""
        both = np.vstack([x, self.profile.typical])
        slopes = walked(lambda scores: self.outputs(scores.T).T, self.score(both).T)
        shares = np.zeros((len(self.names), *x.shape))
        share_out(self.form, both, np.arange(x.shape[1]), slopes, shares)
        return shares

    def without(self, x: Floats, columns: Ints) -> Floats:
        """The links with each column in turn at its typical value: `(columns, outputs, rows)`."""
        links = np.tile(self.outputs(self.score(x)), (len(columns), 1, 1))
        place, row = np.nonzero((x[:, columns] != self.profile.typical[columns]).T)
        typical = self.profile.typical[columns[place]]
        links[place, :, row] = self._changed(x, row, columns[place], typical, linked=True).T
        return links

    def advice(self, x: Floats, columns: Ints, history: History | None) -> tuple[Array, ...]:
        """What to measure next, and how much that may change the prediction; with events, when."""
        if not (history and history.records.tests):
            best, change = self.next_test(x, np.setdiff1d(columns, self.summarised))
            return np.array([*self.schema.names, ""], object)[best], change
        from prognos.records.sensing import Sensor

        def predict(rows: Floats) -> Floats:
            return self.task.outputs(self.task.respond(self.score(rows)))[self.task.leading[0]]

        return Sensor(history, self.summarised, predict).advice(x)

    def next_test(self, x: Floats, columns: Ints) -> tuple[Ints, Floats]:
        """The missing column whose likely results spread the prediction most, and that spread.

        Its square is the variance of the prediction that measuring the column would settle.
        """
        trials = list(self._likely_results(x, columns))
        spreads = np.zeros((len(x), x.shape[1] + 1))
        if trials:
            row, column, values, chances = map(np.array, zip(*trials, strict=True))
            each = (index.repeat(len(RESULTS)) for index in (row, column))
            found = self._changed(x, next(each), next(each), values.ravel(), linked=False)
            found = found.reshape(len(found), *values.shape)
            about = found - (found * chances).sum(axis=-1, keepdims=True)
            spreads[row, column] = np.sqrt((about**2 * chances).sum(axis=(0, 2)))
        spreads[:, -1] = 1e-12
        return spreads.argmax(axis=1), spreads[:, :-1].max(axis=1)

    def _likely_results(
        self, x: Floats, columns: Ints
    ) -> Iterator[tuple[int, int, Floats, Floats]]:
        """For each gap, three values and their chances. Numbers heed the row's other numbers."""
        profile, levels, even = self.profile, self.schema.levels(), np.full(3, 1 / 3)
        missing = gaps(x, levels)
        shares = dict(zip(np.flatnonzero(levels).tolist(), profile.shares, strict=True))
        related = bool(profile.correlation.size and missing.any())
        if related:
            z, precision = normal_scores(x, profile.quantiles), np.linalg.inv(profile.correlation)
        marks = normal_marks(len(profile.quantiles))
        for row in np.flatnonzero(missing[:, columns].any(axis=1)).tolist():
            centre, spread, gap = np.zeros(x.shape[1]), np.ones(x.shape[1]), missing[row]
            if related:
                covariance = np.linalg.inv(precision[np.ix_(gap, gap)])
                centre[gap] = -covariance @ precision[np.ix_(gap, ~gap)] @ z[row, ~gap]
                spread[gap] = np.sqrt(np.abs(covariance.diagonal()))
            for column in columns[gap[columns]].tolist():
                if column not in shares:
                    scores = centre[column] + spread[column] * RESULTS
                    yield row, column, np.interp(scores, marks, profile.quantiles[:, column]), even
                elif (named := shares[column][FIRST_LEVEL:]).any():
                    likeliest = np.resize(np.argsort(-named), 3)
                    chances = named[likeliest] * (np.arange(3) < len(named))
                    yield row, column, 1.0 * (FIRST_LEVEL + likeliest), chances / chances.sum()

    def _changed(
        self, x: Floats, rows: Ints, columns: Ints, values: Floats, linked: bool
    ) -> Floats:
        """The outputs for these rows, each with one cell changed."""
        found: list[Floats] = [np.zeros((len(self.names), 0))]
        step = max(8, (1 << 15) // x.shape[1])
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            changed = x[rows[part]]
            changed[np.arange(len(changed)), columns[part]] = values[part]
            found.append(self.outputs(self.score(changed), linked))
        return np.hstack(found)
