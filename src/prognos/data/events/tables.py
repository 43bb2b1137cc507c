"""Events in plain tables: a row for each event, for each visit, or for each patient."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Floats
from prognos.data.cells import NO_VALUE, category_key, fold_case
from prognos.data.columns import Date
from prognos.data.events.batches import ALWAYS, Batch, Coded, Reader, Times, Variable, key_of
from prognos.data.events.layout import Columns, Layout, time_like
from prognos.data.identifiers import ANY_ID, could_identify, why_identifier, words
from prognos.data.pieces import pieces
from prognos.data.table import Cells, Table
from prognos.errors import InputError, did_you_mean, listing

PLAIN = ("variable", "var", "parameter", "param", "name", "code", "item", "itemid", "label")


@dataclass
class File:
    name: str
    first: Table
    rest: Iterator[Table]
    columns: Columns
    variables: dict[str, Variable] = field(default_factory=dict)
    """For each of its columns, unless it has a row for each event."""
    link: str = ""
    """The column that ties its rows to another file's, if it has no patient's id."""
    lent: dict[str, dict[str, tuple[Any, float]]] = field(default_factory=dict)
    """For each column that others are tied by, each value's patient and latest time."""

    def heading(self, column: int | None) -> str:
        return "" if column is None else self.first.names[column]


def read_tables(
    sources: Sequence[Any], layout: Layout, roles: Collection[str], known: Collection[str] | None
) -> Reader:
    """`known` has the keys of a fitted model's variables."""
    files = [_opened(source, place, layout, roles, known) for place, source in enumerate(sources)]
    if known is None:
        _check_named(files, layout)
    parents = [each for each in files if each.columns.id is not None]
    ties = [(each, _parent(each, parents)) for each in files if each.columns.id is None]
    _name_columns(files, known)
    batches = chain(
        *(_batches(each, None, layout.unit) for each in parents),
        *(_batches(each, parent, layout.unit) for each, parent in ties),
    )
    times = [each.heading(each.columns.time) for each in files if each.columns.time is not None]
    notes = [note for each in files for note in each.first.notes]
    return Reader(batches, parents[0].heading(parents[0].columns.id), times, notes)


def _opened(
    source: Any, place: int, layout: Layout, roles: Collection[str], known: Collection[str] | None
) -> File:
    rest = pieces(source)
    first = next(rest)
    wide = any(key_of(name) in (known or ()) for name in first.names)
    named = isinstance(source, str | os.PathLike)
    name = Path(source).name.partition(".")[0] if named else f"table {place + 1}"
    return File(name, first, rest, Columns.of(first, layout, roles, wide))


def _check_named(files: list[File], layout: Layout) -> None:
    every = [name for each in files for name in each.first.names]
    for option in "id", "time", "variable", "value":
        for name in getattr(layout, option)[
            : -1 if option == "id" else None
        ]:  # The table's is last.
            if all(each.first.find(name) is None for each in files):
                advice = did_you_mean(name, every)
                raise InputError(f"The events have no column {name!r} (--event-{option}). {advice}")


def _parent(child: File, parents: list[File]) -> File:
    for parent in parents:
        for name in child.first.names:
            if ANY_ID.search(words(name)) and parent.first.find(name) is not None:
                child.link, parent.lent[name] = name, {}
                if not parent.columns.dates:  # Its other numbers of time may be when it ends.
                    parent.columns = replace(parent.columns, dates=time_like(parent.first))
                return parent
    raise InputError(
        f"{child.first.source} has no column for the patient's id, and shares no other id with a "
        f"file that has one. Name it with --event-id, from {listing(child.first.names)}."
    )


def _name_columns(files: list[File], known: Collection[str] | None) -> None:
    """Where two files have a column of one name, each is led by its file's."""
    wide = [each for each in files if each.columns.variable is None]
    offered = [(each, name) for each in wide for name in _measured(each, known is None)]
    times = Counter(key_of(name) for _, name in offered)
    for each, name in offered:
        led = Variable.named(f"{each.name}: {name}")
        shared = times[key_of(name)] > 1 if known is None else led.key in known
        each.variables[name] = led if shared else Variable.named(name)


def _measured(file: File, training: bool) -> list[str]:
    table, own = file.first, file.columns
    whole, taken = could_identify(table), {own.id, own.time, *own.dates}
    return [
        name
        for j, name in enumerate(table.names)
        if j not in taken
        and name not in (file.link, *file.lent)
        and not (training and whole[j] and why_identifier(table, j))
    ]


def _batches(file: File, parent: File | None, unit: str) -> Iterator[Batch]:
    own, seen = file.columns, set[str]()
    date = (
        None
        if own.time is None
        else Date.recognise(file.first, own.time)
        if own.time in file.first.texts
        else None
    )
    for table in chain([file.first], file.rest):

        def place(column: int | None, table: Table = table) -> int | None:
            return None if column is None else table.find(file.heading(column))

        time, id = place(own.time), place(own.id)
        times = None if time is None else Times.read(table, time, unit, date)
        if parent:
            patients, inherited = _inherited(
                table.cells(table.require(file.link, "events")), parent.lent[file.link]
            )
            times = times or Times(inherited, _unit_of(parent, unit))
        else:
            assert id is not None
            patients = table.cells(id)
            if times is None:
                _check_single(table, patients, seen, own.variable is None)
                times = Times(np.full(len(table), ALWAYS), "")
            _lend(file, table, patients, times)
        if (variable := place(own.variable)) is None:
            yield from _by_column(file, table, patients, times)
            continue
        heading = words(table.names[variable])
        family = "all records" if heading in PLAIN else f"all of {heading}"
        coded = Coded.of(
            _filled(table.cells(variable), {""}),
            partial(Variable.named, family=family),
        )
        if (units := place(own.unit)) is not None:
            coded = coded.split(_filled(table.cells(units), NO_VALUE), Variable.measured_in)
        yield Batch(table.source, patients, times, *coded.valued(table, place(own.value)))


def _by_column(file: File, table: Table, patients: Cells, times: Times) -> Iterator[Batch]:
    for name, variable in file.variables.items():
        if (column := table.find(name)) is not None:
            coded, values = Coded.all(variable, len(table)).valued(table, column)
            yield Batch(
                table.source,
                patients,
                times,
                coded.where((coded.codes > 0) | ~np.isnan(values)),
                values,
            )
    if file.columns.time is not None or file.link:
        key = key_of(file.heading(file.columns.time) or file.link)
        rows = Variable(f"<rows by {key}>", f"a row of {file.name}")
        yield Batch(table.source, patients, times, Coded.all(rows, len(table)))


def _filled(cells: Cells, gaps: Collection[str]) -> Cells:
    blank = [fold_case(value) in gaps for value in cells.values]
    return replace(cells, codes=np.where(cells.spread(blank, True), -1, cells.codes))


def _check_single(table: Table, patients: Cells, seen: set[str], wide: bool) -> None:
    """Without times, nothing could keep the future out of more than one row a patient."""
    before = len(seen)
    seen.update(map(category_key, patients.values))
    if not wide or len(seen) - before < np.count_nonzero(patients.codes >= 0):
        raise InputError(
            f"{table.source} has no column of times. Name it with --event-time, from "
            f"{listing(table.names)}. Only a table with one row for each patient needs none."
        )


def _lend(file: File, table: Table, patients: Cells, times: Times) -> None:
    """A stay's diagnoses are known only when it ends, so the latest of its dates is lent."""
    if not file.lent:
        return
    dates = [
        j for column in file.columns.dates if (j := table.find(file.heading(column))) is not None
    ]
    latest = np.fmax.reduce(
        [times.values, *(Times.read(table, j, times.unit).values for j in dates)]
    )
    rows = list(zip(patients.as_written(), latest.tolist(), strict=True))
    for name, lent in file.lent.items():
        keys = table.cells(table.require(name, "events")).as_written()
        for key, row in zip(keys, rows, strict=True):
            if key is not None and not lent.get(own := category_key(key), row)[1] > row[1]:
                lent[own] = row


def _inherited(links: Cells, lent: dict[str, tuple[Any, float]]) -> tuple[Cells, Floats]:
    found = [lent.get(category_key(value), (None, np.nan)) for value in links.values]
    codes = np.where(links.spread([each[0] is None for each in found], True), -1, links.codes)
    times = links.spread([each[1] for each in found], np.nan)
    # Without a time of its own, a row must not pass for a fact that was always known.
    return Cells(codes, [each[0] for each in found]), np.where(times == ALWAYS, np.nan, times)


def _unit_of(file: File, assumed: str) -> str:
    column = file.columns.time
    return "" if column is None else Times.read(file.first, column, assumed).unit
