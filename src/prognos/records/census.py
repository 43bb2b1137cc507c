"""What the events hold up to the moments of prediction. It never sees an outcome."""

import zlib
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.data.events.batches import ALWAYS
from prognos.data.events.log import Log, Shard
from prognos.durations import DAY
from prognos.executor import Executor
from prognos.records.summaries import known_by

MOST_SAMPLED = 5000
"""Of the patients."""
MIDDLE, EARLIER, LAST = 1, 2, 3


@dataclass(frozen=True)
class Census:
    """Counts are of patients, for each of the log's variables."""

    patients: Ints
    valued: Ints
    """With a number."""
    repeated: Ints
    changed: Ints
    timed: Ints
    timed_finely: Ints
    """With any time but midnight."""
    not_one: Ints
    """With any number but 1, which only marks that something happened."""
    variable: Ints
    """For a sample of patients' runs, in its order."""
    ages: Floats
    """How long before the patient's last moment each run's first, middle, last but one and last
    events were. With one event, all but the last are NaN."""
    values: Floats

    @classmethod
    def of(cls, log: Log, until: Floats, executor: Executor) -> Census:
        marks = np.array([zlib.crc32(key.encode()) for key in log.patients], int)
        present = np.sort(marks[np.isfinite(until[:-1])])
        sampled = marks <= present[:MOST_SAMPLED].max(initial=0)

        def work(number: int) -> tuple[Ints, Ints, Floats, Floats]:
            return _counted(known_by(log.shard(number), until), until, sampled, len(log.variables))

        counts, *samples = zip(*executor.map(work, log.shards), strict=True)
        variable, ages, values = map(np.concatenate, samples)
        order = np.argsort(variable, kind="stable")
        return cls(*np.sum(counts, axis=0), variable[order], ages[order], values[order])  # type: ignore[call-arg]

    def sample(self, variable: int) -> tuple[Floats, Floats]:
        own = slice(*np.searchsorted(self.variable, [variable, variable + 1]))
        return self.ages[own], self.values[own]


def _counted(
    shard: Shard, until: Floats, sampled: Mask, variables: int
) -> tuple[Ints, Ints, Floats, Floats]:
    runs = shard.runs()
    starts, ends = runs[:-1], runs[1:] - 1
    variable, patient = shard.variable[starts], shard.patient[starts]
    low, high = (each.reduceat(shard.value, starts) for each in (np.fmin, np.fmax))
    marks = (
        starts >= 0,
        ~np.isnan(low),
        shard.time[ends] > shard.time[starts],
        high > low,
        shard.time[ends] > ALWAYS,
        np.logical_or.reduceat((shard.time % DAY != 0) & (shard.time > ALWAYS), starts),
        (low < 1) | (high > 1),
    )
    counts = np.array([np.bincount(variable[each], minlength=variables) for each in marks])
    some = sampled[patient]
    places = np.column_stack([starts, (starts + ends) // 2, np.maximum(ends - 1, starts), ends])[
        some
    ]
    ages = until[patient[some], None] - shard.time[places]
    ages[(starts == ends)[some], :LAST] = np.nan
    return counts, variable[some], ages, shard.value[places]
