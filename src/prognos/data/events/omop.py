"""A folder of tables in the OMOP Common Data Model, version 5."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from prognos.arrays import Floats
from prognos.data.cells import category_key
from prognos.data.events.batches import (
    ALWAYS,
    BIRTH,
    DEATH,
    END,
    Batch,
    Coded,
    Reader,
    Times,
    Variable,
)
from prognos.data.formats.files import OPENERS
from prognos.data.pieces import pieces
from prognos.data.table import Cells, Table
from prognos.durations import DATES
from prognos.errors import InputError, NoRowsError

DOMAINS = {
    "visit_occurrence": ("visit", "visit_start"),
    "condition_occurrence": ("condition", "condition_start"),
    "drug_exposure": ("drug", "drug_exposure_start"),
    "procedure_occurrence": ("procedure", "procedure"),
    "device_exposure": ("device", "device_exposure_start"),
    "measurement": ("measurement", "measurement"),
    "observation": ("observation", "observation"),
}
"""How each table's column of concepts begins, and its columns of times."""
ENDINGS = {"death": (DEATH, "death"), "observation_period": (END, "observation_period_end")}
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")
CONCEPT = re.compile(r"concept (\d+)")
"""How one is labelled until its name is known."""
STANDARD = {8507: "male", 8532: "female"}


def tables(folder: Path) -> dict[str, list[Path]]:
    """A table is a file of its name, or a folder of parts."""
    found: dict[str, list[Path]] = {}
    for entry in sorted(folder.iterdir()):
        for path in sorted(entry.iterdir()) if entry.is_dir() else [entry]:
            plain = path.with_suffix("") if path.suffix.lower() in OPENERS else path
            if plain.suffix.lower() in SUFFIXES:
                found.setdefault(entry.name.partition(".")[0].lower(), []).append(path)
    return found


@dataclass
class Omop(Reader):
    files: dict[str, list[Path]] = field(default_factory=dict)

    @classmethod
    def at(cls, folder: Path) -> Omop:
        files = tables(folder)
        return cls(_batches(files), "person_id", files=files)

    def labelled(self, variables: list[Variable]) -> list[Variable]:
        wanted = {int(n) for each in variables for n in CONCEPT.findall(each.label)}
        names = dict(STANDARD)
        for table in _pieces(self.files, "concept"):
            ids, spelled = (
                _concepts(table, "concept_id"),
                table.cells(_column(table, "concept_name")),
            )
            rows = np.flatnonzero(np.isin(ids, list(wanted)) & (spelled.codes >= 0))
            names |= {int(ids[row]): str(spelled.values[spelled.codes[row]]) for row in rows}

        def named(text: str) -> str:
            return CONCEPT.sub(lambda found: names.get(int(found[1]), found[0])[:80], text)

        return [
            replace(v, label=named(v.label), names=tuple(map(named, v.names))) for v in variables
        ]

    def below(self, code: str) -> set[str]:
        found = set()
        for table in _pieces(self.files, "concept_ancestor") if code.isdecimal() else ():
            kinds = _concepts(table, "ancestor_concept_id") == float(code)
            found |= {f"{each:.0f}" for each in _concepts(table, "descendant_concept_id")[kinds]}
        return found


def _pieces(files: dict[str, list[Path]], name: str) -> Iterator[Table]:
    for path in files.get(name, ()):
        with suppress(NoRowsError):  # Exports often hold empty tables.
            yield from pieces(path)


def _batches(files: dict[str, list[Path]]) -> Iterator[Batch]:
    for table in _pieces(files, "person"):
        yield from _people(table)
    for name, (variable, when) in ENDINGS.items():
        for table in _pieces(files, name):
            yield _batch(table, _times(table, when), Coded.all(variable, len(table)))
    for name, (domain, when) in DOMAINS.items():
        for table in _pieces(files, name):
            coded = Coded.of(_cells(table, f"{domain}_concept_id", ()), partial(_variable, domain))
            values: Floats = np.full(len(table), np.nan)
            if (column := table.find("value_as_number")) is not None:
                values = coded.valued(table, column)[1]
                for heading, rows, made in (
                    ("unit_concept_id", ~np.isnan(values), Variable.measured_in),
                    ("value_as_concept_id", np.isnan(values), Variable.being),
                ):
                    if table.find(heading) is not None:
                        by = _cells(table, heading, {"concept 0"})
                        coded = coded.split(replace(by, codes=np.where(rows, by.codes, -1)), made)
            yield replace(_batch(table, _times(table, when), coded), values=values)


def _people(table: Table) -> Iterator[Batch]:
    """An unknown birthday is taken for the middle of the year, or of the month."""
    year, month, day = (
        np.full(len(table), np.nan) if table.find(name) is None else _concepts(table, name)
        for name in ("year_of_birth", "month_of_birth", "day_of_birth")
    )
    months = np.nan_to_num((year - 1970) * 12 + np.nan_to_num(month, nan=7) - 1).astype(int)
    days = months.astype("datetime64[M]").astype("datetime64[D]").astype(float)
    days += np.nan_to_num(day, nan=15) - 1 + 0 * year
    yield _batch(table, Times.of(days, DATES), Coded.all(BIRTH, len(table)))
    for fact in "gender", "race", "ethnicity":
        if table.find(heading := f"{fact}_concept_id") is not None:
            coded = Coded.of(_cells(table, heading, {"concept 0"}), Variable.named(fact).being)
            yield _batch(table, Times(np.full(len(table), ALWAYS), DATES), coded)


def _batch(table: Table, times: Times, coded: Coded) -> Batch:
    return Batch(table.source, table.cells(_column(table, "person_id")), times, coded)


def _variable(domain: str, concept: object) -> Variable:
    number = str(concept).removeprefix("concept ")
    label = f"an unmapped {domain}" if number == "0" else str(concept)
    return Variable(f"{domain} {number}", label, f"all {domain}s", (number,))


def _column(table: Table, name: str) -> int:
    if (column := table.find(name)) is None:
        raise InputError(f"{table.source} has no column {name!r}, which OMOP requires.")
    return column


def _concepts(table: Table, name: str) -> Floats:
    return Coded.all(END, len(table)).valued(table, _column(table, name))[1]


def _cells(table: Table, name: str, gaps: Collection[str]) -> Cells:
    cells = table.cells(_column(table, name))
    names = [f"concept {category_key(value)}" for value in cells.values]
    void = [name in gaps or not CONCEPT.fullmatch(name) for name in names]
    return Cells(np.where(cells.spread(void, True), -1, cells.codes), names)


def _times(table: Table, start: str) -> Times:
    """The time of day is optional in the model, and the date is not."""
    times = Times.read(table, _column(table, f"{start}_date"), DATES)
    if (column := table.find(f"{start}_datetime")) is None:
        return times
    exact = Times.read(table, column, DATES).values
    return replace(times, values=np.where(np.isnan(exact), times.values, exact))
