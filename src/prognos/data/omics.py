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
    values: Floats
    """Samples by features, though perhaps not laid out so in memory."""
    rows: Ints
    """Which of them each of the table's rows is, or -1."""
    strangers: list[str]
    """Its samples that the table lacks."""
    notes: Sequence[str]

    def take(self, rows: Ints) -> "Omics":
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
        found.append(
            Omics(
                name, matrix.source, distinct_names(features), values, rows, strangers, matrix.notes
            )
        )
    return found


def _stem(source: Any) -> str:
    return (
        Path(source).name.partition(".")[0] or "omics"
        if isinstance(source, str | os.PathLike)
        else "omics"
    )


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
        key = (
            key if key in keys else re.sub(r" \(\d+\)$", "", key)
        )  # A heading that repeats is numbered.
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
    """The table with the `wanted` columns of each of a model's files, from whichever has most.

    Files that are as good go by their names, and then by their order.
    """
    names, numbers, unused = list(table.names), [table.numbers], list(files)
    for part, columns in wanted.items() if files else ():
        own = [name.removeprefix(f"{part}:") for name in columns]
        omics = max(
            unused or files,
            key=lambda each: (np.mean(_positions(each, own) >= 0), each.name == part),
        )
        unused = [each for each in unused if each is not omics]
        if (absent := (places := _positions(omics, own)) < 0).any():
            lacking = [name for name, gone in zip(own, absent, strict=True) if gone]
            raise InputError(
                f"{omics.source} lacks {counted(len(lacking), 'feature')} that the model uses: "
                f"{listing(lacking)}. "
                "Add each by that name; its cells may be empty."
            )
        names += columns
        numbers.append(omics.read(places))
    # The files' columns keep their names, if the table has the same.
    return replace(table, names=distinct_names(names[::-1])[::-1], numbers=np.hstack(numbers))


def _positions(omics: Omics, names: Sequence[str]) -> Ints:
    known = {name: place for place, name in enumerate(omics.features)}
    if not known.keys() >= set(names):
        known = {name_key(name): place for name, place in known.items()} | known
    return np.array(
        [known[name] if name in known else known.get(name_key(name), -1) for name in names], int
    )
