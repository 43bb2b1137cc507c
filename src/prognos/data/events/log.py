"""Events of any origin, dealt by patient into shards that each fit in memory."""

import re
import weakref
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.data import limits
from prognos.data.cells import GAPS, category_key
from prognos.data.events.batches import ALWAYS, BIRTH, END, Batch, Reader, Variable, key_of
from prognos.data.schema import LARGEST
from prognos.data.table import Cells
from prognos.durations import DATES
from prognos.errors import InputError, counted

EVENT = np.dtype([("patient", "i4"), ("variable", "i4"), ("time", "f8"), ("value", "f4")])
DECIMAL = re.compile(r"\d+\.\d+")
SHARDS, TOGETHER = 64, 16
IN_MEMORY = 1 << 22
"""A larger shard goes to a temporary file, which has no name and so cannot outlive the run."""


@dataclass(frozen=True)
class Shard:
    """Each patient's events of one variable lie together, in order of time."""

    patient: Ints
    variable: Ints
    time: Floats
    value: Floats

    @classmethod
    def joined(cls, shards: Sequence[Shard]) -> Shard:
        return cls(
            *(np.concatenate([getattr(s, name) for s in shards]) for name in vars(shards[0]))
        )

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Array) -> Shard:
        return Shard(*(column[rows] for column in vars(self).values()))

    def sorted(self) -> Shard:
        """Simultaneous values go in order too, so that nothing depends on the order of a file."""
        frame = pl.DataFrame(vars(self)).sort(list(vars(self)))
        return Shard(*(column.to_numpy() for column in frame))

    def runs(self) -> Ints:
        """Where each patient's events of each variable start, and then where the last end."""
        changes = (np.diff(self.patient) != 0) | (np.diff(self.variable) != 0)
        return np.flatnonzero(np.concatenate([[True], changes, [True]][: 3 if len(self) else 1]))


@dataclass(frozen=True)
class Series:
    """Events of one kind, in order of patient and time."""

    events: Shard

    @cached_property
    def _keys(self) -> Array:
        return (
            self.events.patient + 1j * self.events.time
        )  # NumPy orders these by each part in turn.

    def passed(self, patients: Ints, times: Floats, inclusive: bool = True) -> Ints:
        """How many events come before each of these moments, with earlier patients' too."""
        return np.searchsorted(self._keys, patients + 1j * times, "right" if inclusive else "left")

    def at(self, places: Ints, patients: Ints) -> tuple[Floats, Floats]:
        """The times and values at these places, or NaN where they are not these patients'."""
        inside = (places >= 0) & (places < len(self.events))
        places = np.where(inside, places, -1)
        own = inside & (np.append(self.events.patient, -2)[places] == patients)
        time, value = (
            np.append(each, np.nan)[places] for each in (self.events.time, self.events.value)
        )
        return np.where(own, time, np.nan), np.where(own, value, np.nan)

    def first(self, patients: Ints, after: Floats | float = ALWAYS) -> Floats:
        """When each patient's first event after a time was."""
        return self.at(self.passed(patients, np.add(after, 0.0)), patients)[0]


class Log:
    def __init__(self, readers: Sequence[Reader], wanted: Collection[str] | None = None) -> None:
        """Only the `wanted` patients' events are kept, if there is a list."""
        self.readers, self.wanted = readers, wanted
        self.patients: dict[str, int] = {}
        self.ids: list[Any] = []
        self.strangers: set[str] = set()
        self.variables: list[Variable] = []
        self.unit, self.count, self.undated, self.zone = "", 0, 0, 0
        self._places: dict[str, int] = {}
        self._spelled: dict[Any, int] = {}
        self._files: dict[int, Any] = {}
        self._clock_from, self._lock, self._closing = "", Lock(), ExitStack()
        weakref.finalize(self, self._closing.close)
        try:
            for reader in readers:
                for batch in reader.batches:
                    self._add(batch)
                self.variables = reader.labelled(self.variables)
            self.first, self.last = self._put_in_order()
        except OSError as error:
            raise InputError(
                f"The events cannot be sorted in the temporary folder: {error.strerror}. Set "
                "TMPDIR to a folder with room for 20 bytes an event."
            ) from None

    @property
    def notes(self) -> list[str]:
        lost = f"{counted(self.undated, 'event')} had no time or no patient, and went unused."
        return [note for each in self.readers for note in each.notes] + [lost] * bool(self.undated)

    @property
    def shards(self) -> list[int]:
        return sorted(self._files)

    def shard(self, number: int) -> Shard:
        with self._lock:
            self._files[number].seek(0)
            events = np.frombuffer(self._files[number].read(), EVENT)
        return Shard(*(np.ascontiguousarray(events[name]) for name in EVENT.names or ()))

    @staticmethod
    def shard_of(patients: Ints) -> Ints:
        return patients // TOGETHER % SHARDS

    def of_patients(self, patients: Ints) -> Shard:
        each = map(self.shard, sorted(set(self.shard_of(patients).tolist()) & set(self._files)))
        return Shard.joined([NONE, *(s.take(np.isin(s.patient, patients)) for s in each)])

    def series(self, chosen: Mask, happened: bool = False) -> Series:
        """The events of these variables. One whose value is 0 has not `happened`."""
        each = map(self.shard, self.shards if chosen.any() else ())
        own = Shard.joined([NONE, *(s.take(chosen[s.variable]) for s in each)])
        own = own.take(own.value != 0) if happened else own
        return Series(replace(own, variable=0 * own.variable).sorted())

    def places_of(self, cells: Cells) -> Ints:
        """Each row's patient, or -1 for one without events."""
        return cells.spread(
            [self.patients.get(category_key(v), -1) for v in cells.values], -1
        ).astype(int)

    def being(self, *variables: Variable) -> Mask:
        keys = {each.key for each in variables}
        return np.array([each.key in keys for each in self.variables], bool)

    def named(self, entry: str, with_kinds: bool = False) -> Mask:
        """The variables that a name, a code or a pattern with `*` stands for."""
        kinds = set().union(*(each.below(entry.strip()) for each in self.readers if with_kinds))
        pattern = re.compile(".*".join(map(re.escape, key_of(entry).split("*"))), re.S)
        return np.array(
            [any(pattern.fullmatch(name) or name in kinds for name in own) for own in self._names],
            bool,
        )

    @cached_property
    def _names(self) -> list[set[str]]:
        return [set(map(key_of, (v.key, v.label, *v.names))) for v in self.variables]

    def _add(self, batch: Batch) -> None:
        codes, times = batch.coded.codes, batch.times.values
        if not (real := codes >= 0).any():
            return
        if ((times > ALWAYS) & real).any():
            self._check_clock(batch)
        patients = batch.patients.spread(list(map(self._patient, batch.patients.values)), -1)
        self.undated += int(
            np.count_nonzero(real & (patients != -2) & ((patients < 0) | np.isnan(times)))
        )
        rows = np.flatnonzero(real & (patients >= 0) & ~np.isnan(times))
        shards = self.shard_of(patients[rows]).astype(np.uint8)
        rows = rows[np.argsort(shards, kind="stable")]
        used = np.flatnonzero(np.bincount(codes[rows]))
        places = np.zeros(len(batch.coded.variables), int)
        places[used] = [self._variable(batch.coded.variables[code]) for code in used.tolist()]
        limits.check_variables(batch.source, len(self.variables))
        values = np.broadcast_to(batch.values, times.shape)[rows]
        events = np.empty(len(rows), EVENT)
        events["patient"], events["variable"] = patients[rows], places[codes[rows]]
        events["time"] = times[rows]
        events["value"] = np.where(np.abs(values) <= LARGEST, values, np.nan)
        self.count += len(rows)
        for number, own in enumerate(np.split(events, np.cumsum(np.bincount(shards))[:-1])):
            if len(own) and number not in self._files:
                self._files[number] = self._closing.enter_context(SpooledTemporaryFile(IN_MEMORY))  # noqa: SIM115
            if len(own):
                self._files[number].write(own.tobytes())

    def _check_clock(self, batch: Batch) -> None:
        unit, self.zone = batch.times.unit, max(self.zone, batch.times.zone)
        if not self._clock_from:
            self.unit, self._clock_from = unit, batch.source
        elif unit != self.unit and {unit, self.unit} & {"", DATES}:
            said = [each or "a unit that is not named" for each in (self.unit, unit)]
            mend = "Give dates in both, or numbers." if DATES in said else "Give --time-unit."
            raise InputError(
                f"The times of {self._clock_from} are in {said[0]}, and those of {batch.source} in "
                f"{said[1]}. {mend}"
            )

    def _patient(self, id: Any) -> int:
        """A place in `ids`; or -1 for a blank, and -2 for one who is not wanted."""
        if id not in self._spelled:
            key = category_key(id)
            if id is None or key in GAPS:
                self._spelled[id] = -1
            elif DECIMAL.fullmatch(key):
                raise InputError(
                    f"The patient's id {key} is read as a decimal number, so it cannot be told "
                    f"from {key}0. In every file, write such ids as {key.replace('.', '_')}."
                )
            elif self.wanted is not None and key not in self.wanted:
                self._spelled[id] = -2
                self.strangers.add(key)
            else:
                self._spelled[id] = self.patients.setdefault(key, len(self.ids))
                if len(self.ids) < len(self.patients):
                    self.ids.append(int(id) if isinstance(id, float) and id.is_integer() else id)
        return self._spelled[id]

    def _variable(self, variable: Variable) -> int:
        place = self._places.setdefault(variable.key, len(self.variables))
        if place == len(self.variables):
            self.variables.append(variable)
        elif variable.label < self.variables[place].label:  # Whichever spelling came first.
            self.variables[place] = variable
        return place

    def _put_in_order(self) -> tuple[Floats, Floats]:
        """When each patient's record starts and ends. The last places are for one without any."""
        first, last = np.full((2, len(self.ids) + 1), np.nan)
        recorded = ~self.being(BIRTH, END)
        for number, file in self._files.items():
            shard = self.shard(number).sorted()
            events = np.empty(len(shard), EVENT)
            for name, column in vars(shard).items():
                events[name] = column
            file.seek(0)
            file.write(events.tobytes())
            shard = shard.take(recorded[shard.variable] & (shard.time > ALWAYS))
            starts = np.flatnonzero(np.diff(shard.patient, prepend=-1))
            first[shard.patient[starts]] = np.minimum.reduceat(shard.time, starts)
            last[shard.patient[starts]] = np.maximum.reduceat(shard.time, starts)
        return first, last


NONE = Shard(*(np.zeros(0, EVENT[name]) for name in EVENT.names or ()))
