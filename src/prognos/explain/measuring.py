"""Accuracy against the cost of measuring, by replaying held-out patients' records.

The time up to each prediction is cut into a few stretches. Before each, the policy sees only the
results that it has paid for, and asks for the tests that are worth their cost. It gets the last
result that was really recorded in that stretch, if there was one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.assess.evidence import Evidence
from prognos.assess.intervals import Estimate
from prognos.clock import Deadline
from prognos.data.events.batches import ALWAYS
from prognos.data.events.log import Shard
from prognos.executor import Executor
from prognos.explain.importance import HeldOut
from prognos.records.history import History
from prognos.records.moments import Moments
from prognos.records.sensing import Sensor
from prognos.search.pipeline import generator

STRETCHES, MOST_ROWS = 6, 600
PRICES = (16, 4, 1, 1 / 16)
"""What a unit of cost must gain, against what `explain` asks of it."""


@dataclass(frozen=True)
class Policy:
    name: str
    cost: float
    """For each prediction, on average."""
    estimate: Estimate
    at_random: Estimate | None
    """With the same spending on tests and times that are picked by chance."""


@dataclass(frozen=True)
class Replay:
    """Each of the rows is taken for a patient of its own."""

    held_out: HeldOut
    history: History
    deadline: Deadline

    @cached_property
    def moments(self) -> Moments:
        own = self.history.moments.take(self.held_out.rows)
        return replace(own, patients=np.arange(len(own)))

    @cached_property
    def events(self) -> Shard:
        own = self.history.moments.take(self.held_out.rows)
        every = self.history.log.of_patients(own.patients)
        every = every.take(np.argsort(every.patient, kind="stable"))
        ends = (np.searchsorted(every.patient, own.patients, side) for side in ("left", "right"))
        parts = [every.take(np.arange(*span)) for span in zip(*ends, strict=True)]
        numbered = Shard.joined(
            [replace(s, patient=0 * s.patient + row) for row, s in enumerate(parts)]
        )
        return numbered.take(numbered.time <= own.at[numbered.patient])

    @cached_property
    def sensor(self) -> Sensor:
        task, table = self.held_out.evidence.task, self.held_out.evidence.table
        columns = table.held - len(self.history.records.catalogue.names), table.held

        def predict(x: Floats) -> Floats:
            self.deadline.check()
            return task.outputs(self.held_out.predicted(x))[task.leading[0]]

        return Sensor(self.history, np.arange(*columns), predict)

    @cached_property
    def times(self) -> Floats:
        """Where each row's stretches begin and end."""
        first, timed = self.moments.at.copy(), self.events.take(self.tests >= 0)
        np.minimum.at(first, timed.patient, timed.time)
        return np.linspace(
            first - 1e-3 * (self.moments.at - first) - 1e-6, self.moments.at, STRETCHES + 1
        )

    @cached_property
    def tests(self) -> Ints:
        """Each event's, or -1 if it is free."""
        members = self.sensor.members
        of_variables = np.append(np.where(members.any(axis=0), members.argmax(axis=0), -1), -1)
        return np.where(
            self.events.time > ALWAYS,
            of_variables[self.history.summariser.places[self.events.variable]],
            -1,
        )

    @cached_property
    def slots(self) -> tuple[Ints, Mask]:
        """Each priced event's place in `(stretches, rows, tests)`, and if it is the last there."""
        priced = self.events.take(self.tests >= 0)
        stretch = (priced.time > self.times[1:-1, priced.patient]).sum(axis=0)
        shape = STRETCHES, len(self.moments), len(self.sensor.members)
        slots = np.ravel_multi_index((stretch, priced.patient, self.tests[self.tests >= 0]), shape)
        latest = np.full(np.prod(shape), -np.inf)
        np.maximum.at(latest, slots, priced.time)
        return slots, priced.time == latest[slots]

    def rows_given(self, kept: Mask, moments: Moments) -> tuple[Shard, Floats]:
        """From the free events, and those of the priced that are `kept`."""
        seen, x = self.tests < 0, self.held_out.x.copy()
        seen[self.tests >= 0] = kept
        events = self.events.take(seen)
        x[:, self.sensor.columns] = self.history.summariser.of(events, moments)
        return events, x

    def results(self, asked: Mask) -> Mask:
        return np.asarray(asked.ravel()[self.slots[0]] & self.slots[1])

    def chosen(self, price: float) -> Mask:
        records = self.history.records
        asked = np.zeros((STRETCHES, len(self.moments), len(records.costs)), bool)
        for own, now, then in zip(asked, self.times, self.times[1:], strict=False):
            moments = replace(self.moments, at=now)
            events, x = self.rows_given(self.results(asked), moments)
            own[:] = self.sensor.gains(events, moments, x, (then - now)[None])[
                0
            ] >= price * records.worth * np.array(records.costs)
        return asked

    def cost(self, kept: Mask) -> float:
        """A test is paid for once on each occasion."""
        priced = self.events.take(self.tests >= 0).take(kept)
        rows, tests, _ = np.unique(
            [priced.patient, self.tests[self.tests >= 0][kept], priced.time], axis=1
        )
        weights = self.held_out.jury.weights
        return float(
            weights[rows.astype(int)]
            @ np.take(self.history.records.costs, tests.astype(int))
            / weights.sum()
        )

    def estimate(self, kept: Mask) -> Estimate:
        jury, predicted = (
            self.held_out.jury,
            self.held_out.predicted(self.rows_given(kept, self.moments)[1]),
        )
        return jury.estimate(jury.values(next(iter(jury.task.metrics)), predicted))


def measuring_curve(
    evidence: Evidence, history: History, executor: Executor, deadline: Deadline
) -> list[Policy]:
    replay = Replay(HeldOut.enriched(evidence, MOST_ROWS), history, deadline)
    every = np.ones(len(replay.slots[0]), bool)
    if not len(every):
        return []
    draws = generator(evidence.seed, "measuring").random(
        (STRETCHES, len(replay.moments), len(history.records.costs))
    )
    most = replay.cost(replay.results(draws >= 0))

    def policy(price: float) -> Policy:
        kept = replay.results(replay.chosen(price))
        cost = replay.cost(kept)
        by_chance = replay.estimate(replay.results(draws < cost / most))
        name = (
            "as explain advises" if price == 1 else "more sparingly" if price > 1 else "more freely"
        )
        return Policy(name, cost, replay.estimate(kept), by_chance)

    return [
        Policy("never", 0, replay.estimate(~every), None),
        *executor.map(policy, PRICES),
        Policy("as recorded", replay.cost(every), replay.estimate(every), None),
    ]
