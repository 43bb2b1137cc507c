"""Each moment's summaries of the events up to it. The same code serves training and prediction."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from prognos.arrays import Floats, Ints, Mask
from prognos.data.events.batches import ALWAYS, BIRTH, DEATH, END
from prognos.data.events.log import Log, Shard
from prognos.durations import DAY, SECONDS
from prognos.errors import counted, listing
from prognos.executor import Executor
from prognos.records.catalogue import COURSE, STRETCHES, Catalogue, Kind, Summary
from prognos.records.kernel import summarise
from prognos.records.moments import Moments

NONE_IS_ZERO = (Summary.EVER, Summary.COUNT, Summary.TOTAL)
NEVER = 1e18


def unbarred(log: Log, barred: tuple[str, ...]) -> Mask:
    return ~np.any([log.being(DEATH, END), *map(log.named, barred)], axis=0)


def known_by(shard: Shard, until: Floats) -> Shard:
    return shard.take(shard.time <= until[shard.patient])


def last_moments(moments: Moments, log: Log) -> Floats:
    """Each patient's."""
    until = np.full(len(log.ids) + 1, -np.inf)
    np.maximum.at(until, moments.patients, moments.at)
    return until


@dataclass(frozen=True)
class Summariser:
    catalogue: Catalogue
    log: Log

    @cached_property
    def places(self) -> Ints:
        """Where each of the log's variables is in the catalogue, or -1."""
        own = zip(self.catalogue.keys, self.catalogue.kinds, strict=True)
        known = {key: v for v, (key, kind) in enumerate(own) if kind < Kind.OCCASIONS}
        return np.array([known.get(each.key, -1) for each in self.log.variables], np.int32)

    @cached_property
    def _families(self) -> Ints:
        """The same for each one's family. A family's novelty comes next after it."""
        keys = self.catalogue.keys
        known = {keys[v]: v for v in np.flatnonzero(self.catalogue.kinds == Kind.OCCASIONS)}
        found = np.array([known.get(each.family, -1) for each in self.log.variables], np.int32)
        return np.where(
            unbarred(self.log, self.catalogue.barred) & ~self.log.being(BIRTH), found, -1
        )

    @cached_property
    def _features(self) -> Ints:
        """The catalogue's; and then the rivals of any value that is to be a variable's last."""
        features, parents = self.catalogue.features, self.catalogue.parents
        own = set(features[features[:, 2] == Summary.LATEST, 0].tolist())
        asked = {parents[v] for v in own}
        rivals = [
            (v, 0, Summary.LATEST) for v, p in enumerate(parents) if p in asked and v not in own
        ]
        return np.vstack([features, *rivals])

    @cached_property
    def _slots(self) -> Ints:
        variable, window, summary = self._features.T
        slots = np.full(
            (len(self.catalogue.keys) + 1, len(self.catalogue.windows), COURSE + STRETCHES), -1
        )
        slots[variable, window, summary] = np.arange(len(variable))
        return slots

    def of_all(self, moments: Moments, executor: Executor, notes: list[str]) -> Floats:
        out, until = self._blank(moments), last_moments(moments, self.log)
        shards = np.where(moments.patients < 0, -1, self.log.shard_of(moments.patients))
        self._families  # noqa: B018  Worked out once, before the threads need it.

        def work(number: int) -> Ints:
            shard = known_by(self.log.shard(number), until)
            self._fill(self.streams(shard), moments, np.flatnonzero(shards == number), out)
            return self._implausible(shard)

        dropped = sum(executor.map(work, self.log.shards), np.zeros(len(self.catalogue.keys), int))
        if dropped.any():
            worst = [
                self.catalogue.labels[v] for v in np.argsort(-dropped, kind="stable") if dropped[v]
            ]
            notes.append(
                f"{counted(int(dropped.sum()), 'value')} lay implausibly far from the usual ones, "
                f"and went unused: in {listing(worst, most=5)}."
            )
        return self._finished(out, moments)

    def of(self, shard: Shard, moments: Moments, fresh: Floats | None = None) -> Floats:
        """From these events alone, and any `fresh` value for each moment and variable."""
        streams, out = self.streams(shard), self._blank(moments)
        if fresh is not None:  # Every variable needs a run, if only of an event that never comes.
            each = np.meshgrid(
                np.unique(moments.patients), np.flatnonzero(~np.isnan(fresh).all(axis=0))
            )
            patient, variable = (own.ravel().astype(np.int32) for own in each)
            never = Shard(
                patient, variable, np.full(len(patient), NEVER), np.zeros(len(patient), np.float32)
            )
            streams = Shard.joined([streams, never]).sorted()
        self._fill(streams, moments, np.arange(len(moments)), out, fresh)
        return self._finished(out, moments)

    def cleaned(self, shard: Shard) -> Shard:
        """The catalogue's variables, with plausible values, at the times when they were known."""
        own = replace(shard, variable=self.places[shard.variable])
        own = own.take(own.variable >= 0)
        outer_low, low, high, outer_high = (each[own.variable] for each in self.catalogue.limits.T)
        valued = np.isin(self.catalogue.kinds, (Kind.NUMBER, Kind.FIXED))[own.variable]
        sound = np.where(
            valued, (own.value >= outer_low) & (own.value <= outer_high), own.value != 0
        )
        value = np.where(valued, np.clip(own.value, low, high), np.float32(1))
        return replace(own, time=own.time + self.catalogue.delays[own.variable], value=value).take(
            sound
        )

    def streams(self, shard: Shard) -> Shard:
        """The same, and then each family's occasions and novelties as if they were variables."""
        family = self._families[shard.variable]
        own = shard.take(counted := (family >= 0) & (shard.time > ALWAYS))
        if not len(own):
            return self.cleaned(shard)
        places, bare = self.places[own.variable], self.catalogue.finely * (own.time % DAY == 0)
        times = own.time + np.where(
            places < 0, bare * (DAY - 1), np.append(self.catalogue.delays, 0)[places]
        )
        frame = pl.DataFrame({"patient": own.patient, "variable": family[counted], "time": times})
        novel = frame[own.runs()[:-1]].with_columns(
            pl.col("variable") + 1, value=pl.lit(1, pl.Float32)
        )
        occasions = frame.group_by(frame.columns).agg(value=pl.len().cast(pl.Float32))
        both = pl.concat([occasions, novel]).sort(frame.columns)
        return Shard.joined([self.cleaned(shard), Shard(*(each.to_numpy() for each in both))])

    def _implausible(self, shard: Shard) -> Ints:
        variable = self.places[shard.variable]
        low, high = (np.append(self.catalogue.limits[:, end], np.nan)[variable] for end in (0, 3))
        return np.bincount(
            variable[(shard.value < low) | (shard.value > high)], minlength=len(self.catalogue.keys)
        )

    def _blank(self, moments: Moments) -> Floats:
        summary = self._features[:, 2]
        out = np.empty((len(moments), len(summary)), np.float32, order="F")
        out[:] = np.where(np.isin(summary, NONE_IS_ZERO), 0, np.nan)
        return out

    def _fill(
        self, streams: Shard, moments: Moments, rows: Ints, out: Floats, fresh: Floats | None = None
    ) -> None:
        rows = rows[np.lexsort((moments.at[rows], moments.patients[rows]))]
        streams = streams.take(np.isin(streams.patient, moments.patients[rows]))
        if not len(streams):
            return
        runs = streams.runs()
        spans = [
            np.searchsorted(moments.patients[rows], streams.patient[runs[:-1]], side)
            for side in ("left", "right")
        ]
        events = (
            runs,
            streams.variable[runs[:-1]],
            streams.time,
            streams.value,
            np.column_stack(spans),
        )
        stale, stretch, scale = np.zeros((0, 0)), self.catalogue.stretch, self.catalogue.scale
        passes = [(0.0, self.catalogue.windows, self._slots[..., :COURSE].copy())]
        for k in range(STRETCHES if stretch else 0):
            slots = np.where(
                np.arange(COURSE) == Summary.MEAN, self._slots[:, :1, [COURSE + k]], -1
            )
            passes.append((k * stretch, np.array([stretch]), np.ascontiguousarray(slots)))
        for lag, windows, slots in passes:
            own = stale if lag or fresh is None else fresh
            summarise(*events, rows, moments.at[rows] - lag, windows, slots, own, scale, out)

    def _finished(self, out: Floats, moments: Moments) -> Floats:
        catalogue = self.catalogue
        variable, _, summary = self._features.T
        out[:, summary == Summary.ELAPSED] = moments.elapsed[:, None] / catalogue.scale
        out[:, summary == Summary.AHEAD] = moments.ahead[:, None] / catalogue.scale
        out[:, summary == Summary.AGE] *= catalogue.scale / SECONDS["years"]
        rivals: dict[str, list[int]] = {}
        for column in np.flatnonzero(summary == Summary.LATEST).tolist():
            rivals.setdefault(catalogue.parents[variable[column]], []).append(column)
        for columns in rivals.values():  # So far, they hold the time since each value was recorded.
            newest = np.fmin.reduce(out[:, columns], axis=1, keepdims=True)
            out[:, columns] = (out[:, columns] == newest) + 0 * newest
        return out[:, : len(catalogue.features)]
