"""Omics files, joined to the table of samples by their ids."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.data.cells import category_key
from prognos.data.matrices import Matrix, read_matrix
from prognos.data.schema import LARGEST
from prognos.data.table import Table, distinct_names, name_key
from prognos.errors import InputError, counted, listing

CELLS_AT_ONCE = 1 << 22
UNNAMED = "omics"
NUMBERED = re.compile(r" \(\d+\)$")
"""A heading that repeats is given a number as it is read."""


class Joined(Protocol):
    """Any file that is joined to the table by its ids."""

    @property
    def source(self) -> str: ...
    @property
    def rows(self) -> Ints: ...
    @property
    def strangers(self) -> list[str]: ...


@dataclass(frozen=True)
class Omics:
    name: str
    source: str
    features: list[str]
    """One that is not to be used has an empty name."""
    values: Floats
    """Samples by features, though perhaps not laid out so in memory."""
    rows: Ints
    """Which of them each of the table's rows is, or -1."""
    strangers: list[str]
    """Its samples that the table lacks."""
    notes: Sequence[str]

    def take(self, rows: Ints) -> Omics:
        return replace(self, rows=self.rows[rows])

    def chunks(self, features: Ints) -> Iterator[tuple[slice, Floats]]:
        """The table's rows, a few of these features at a time. Infinity is a gap."""
        step = 1 + CELLS_AT_ONCE // len(self.values)
        for start in range(0, len(features), step):
            some = self.values[:, features[start : start + step]][self.rows]
            yield (
                slice(start, start + some.shape[1]),
                np.where(np.abs(some) <= LARGEST, some, np.nan),
            )

    def read(self, features: Ints) -> Floats:
        return np.hstack(
            [np.zeros((len(self.rows), 0), np.float32), *(x for _, x in self.chunks(features))]
        )


def read_omics(sources: Sequence[Any], table: Table, id_name: str | None) -> list[Omics]:
    if not sources:
        return []
    if id_name is None:
        raise InputError("--omics needs --id: the column of the table that names each sample.")
    cells = table.cells(table.require(id_name, "id"))
    written = [str(value).strip() for value in cells.values]
    keys, found = [category_key(value) for value in cells.values], []
    names = distinct_names(_stem(source) for source in sources)
    for name, source in zip(names, sources, strict=True):
        matrix = read_matrix(source, id_name, {*keys, *map(_as_r_spells, keys)})
        samples, features, values, places = _oriented(matrix, keys, written)
        rows = cells.spread(places, -1).astype(int)
        strangers = [str(samples[j]) for j in np.setdiff1d(np.arange(len(samples)), rows)]
        features, notes = _merged(features, values, matrix.source)
        notes += _anonymous(matrix.notes, samples)
        found.append(Omics(name, matrix.source, features, values, rows, strangers, notes))
    return found


def _stem(source: Any) -> str:
    named = isinstance(source, str | os.PathLike)
    return (named and Path(source).name.partition(".")[0]) or UNNAMED


def _merged(features: Sequence[Any], values: Floats, source: str) -> tuple[list[str], list[str]]:
    """The first feature of each name takes the largest of its namesakes' values, in place.

    The others lose their names. So nothing depends on the order of the file.
    """
    names = [str(name).strip() for name in features]
    known, first, notes = set(names), dict[str, int](), list[str]()
    for place, name in enumerate(names):
        if name.endswith(")") and (stem := NUMBERED.sub("", name)) in known:
            name = stem
        if name and first.setdefault(name, place) != place:
            np.fmax(values[:, first[name]], values[:, place], out=values[:, first[name]])
            names[place] = ""
    if lost := names.count(""):
        notes.append(
            f"{source} has {counted(lost, 'feature')} with another's name, or none. Namesakes are "
            "merged by each sample's largest value, and nameless ones are left out."
        )
    return names, notes


def _anonymous(notes: Sequence[str], samples: Sequence[Any]) -> list[str]:
    """Notes about a column start with its heading, which may be a sample's id."""
    headings = tuple(repr(str(sample)) for sample in samples)
    public = [note for note in notes if not note.startswith(headings)]
    if count := len(notes) - len(public):
        public.append(
            f"Cells with something other than a number, in {counted(count, 'sample')}, were "
            "counted as missing."
        )
    return public


def _as_r_spells(key: str) -> str:
    """R makes headings of ids by putting points for punctuation, and an X before a digit."""
    return re.sub(r"^(?=\d)", "x", re.sub(r"[^\w.]", ".", key))


def _oriented(
    matrix: Matrix, keys: list[str], written: list[str]
) -> tuple[Sequence[Any], Sequence[Any], Floats, list[int]]:
    """The samples' labels, the features', the values with samples in rows, and each key's row."""

    def places(labels: Sequence[Any]) -> list[int]:
        known = {category_key(label): place for place, label in enumerate(labels)}
        return [known.get(key, known.get(_as_r_spells(key), -1)) for key in keys]

    def share(labels: Sequence[Any]) -> tuple[int, float]:
        matched = len(set(places(labels)) - {-1})
        return matched, matched / max(len(labels), 1)

    down = max(matrix.down.values(), key=share, default=[])
    if not max(share(down), share(matrix.across))[0]:
        seen = [str(label) for labels in (matrix.across, down) for label in labels[:3]]
        raise InputError(
            f"{matrix.source} has none of the table's ids, such as {listing(written[:3])}, as its "
            "headings "
            f"or in a column. It has {listing(seen)}."
        )
    if share(down) == share(matrix.across):
        raise InputError(
            f"{matrix.source} has the table's ids both as its headings and in a column. Give its "
            "features other names."
        )
    samples, features, values = down, matrix.across, matrix.values
    if share(matrix.across) > share(down):
        if not matrix.down:
            raise InputError(
                f"{matrix.source} has samples in columns, but no column that names its features."
            )
        samples, features, values = matrix.across, next(iter(matrix.down.values())), matrix.values.T
    _refuse_repeats(matrix.source, samples, set(keys))
    return (
        samples,
        [
            f"{f:.0f}" if isinstance(f, float) and f.is_integer() else "" if f is None else f
            for f in features
        ],
        values,
        places(samples),
    )


def _refuse_repeats(source: str, samples: Sequence[Any], keys: set[str]) -> None:
    seen = set()
    for sample in samples:
        key = category_key(sample)
        key = key if key in keys else NUMBERED.sub("", key)
        if key in seen and key in keys:
            raise InputError(f"{source} has the sample {key!r} twice. Keep one, or average them.")
        seen.add(key)


def unmatched_samples(
    files: Sequence[Joined], table: Table, id_name: str | None
) -> dict[str, list[str]]:
    found = {}
    for omics in files:
        ids = table.cells(table.require(str(id_name), "id")).as_written()
        found[f"in the table, but not in {omics.source}"] = [
            str(each) for each in ids[omics.rows < 0]
        ]
        found[f"in {omics.source}, but not in the table"] = omics.strangers
    return {where: ids for where, ids in found.items() if ids}


def in_words(unmatched: Mapping[str, list[str]]) -> list[str]:
    return [
        f"{counted(len(ids), 'sample')} {where}: {listing(ids)}."
        for where, ids in unmatched.items()
    ]


def joined(table: Table, files: Sequence[Omics], wanted: Mapping[str, Sequence[str]]) -> Table:
    """The table with the `wanted` columns of each of a model's files, which may be none."""
    names, numbers, taken = list(table.names), [table.numbers], set[tuple[str, str]]()
    for place, (part, columns) in enumerate(wanted.items()):
        if not (own := [name.removeprefix(f"{part}:") for name in columns]):
            continue
        omics = _file_for(part, own, files, files[place] if len(files) == len(wanted) else None)
        if (absent := (places := _positions(omics, own)) < 0).any():
            lacking = [name for name, gone in zip(own, absent, strict=True) if gone]
            raise InputError(
                f"{omics.source} lacks {counted(len(lacking), 'feature')} that the model uses: "
                f"{listing(lacking)}. Add each by that name; its cells may be empty."
            )
        if taken & (read := {(omics.name, name) for name in own}):
            raise InputError(f"This model needs a file for each of {listing(wanted)} (--omics).")
        taken |= read
        names += columns
        numbers.append(omics.read(places))
    # The files' columns keep their names, if the table has the same.
    return replace(table, names=distinct_names(names[::-1])[::-1], numbers=np.hstack(numbers))


def _file_for(part: str, own: list[str], files: Sequence[Omics], in_place: Omics | None) -> Omics:
    """The one with most of these features. A tie goes by the name, and then by the order."""
    shares = [np.mean(_positions(each, own) >= 0) for each in files]
    best = [each for each, share in zip(files, shares, strict=True) if share == max(shares)]
    if not part.startswith(UNNAMED):
        best = [each for each in best if part.casefold() in each.name.casefold()] or best
        best = [each for each in best if each.name == part] or best
    best = [each for each in best if each is in_place] or best
    if len(best) > 1 and max(shares) == 1:
        raise InputError(
            f"Several files have the features of {part!r}. Give the files in the order of "
            "training, and all of them, or name each as it was named then."
        )
    return best[0]


def _positions(omics: Omics, names: Sequence[str]) -> Ints:
    known = {name: place for place, name in enumerate(omics.features)}
    if not known.keys() >= set(names):
        known = {name_key(name): place for name, place in known.items()} | known
    return np.array(
        [known[name] if name in known else known.get(name_key(name), -1) for name in names], int
    )
