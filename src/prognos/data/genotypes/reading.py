"""Genotype files, joined to the table of samples by their ids."""

import glob
import os
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Ints, Mask
from prognos.data import limits
from prognos.data.cells import category_key
from prognos.data.formats.files import reading
from prognos.data.genotypes.calls import Calls
from prognos.data.genotypes.formats import FORMATS, Opened
from prognos.data.genotypes.variants import Record, Variants, chromosome_key, place_of
from prognos.data.table import Table
from prognos.errors import InputError, counted, listing

COMPANIONS = {
    ".bim": ".bed",
    ".fam": ".bed",
    ".pvar": ".pgen",
    ".psam": ".pgen",
    ".sample": ".bgen",
}


@dataclass(frozen=True)
class Genotypes:
    source: str
    calls: Calls
    variants: Variants
    rows: Ints
    """Which of the calls' people each of the table's rows is, or -1."""
    male: Mask
    female: Mask
    strangers: list[str]
    """The file's people that the table lacks."""
    notes: list[str]
    name = "genotypes"

    def take(self, rows: Ints) -> Genotypes:
        return replace(self, rows=self.rows[rows])


def read_genotypes(
    sources: Sequence[Any], table: Table, id_name: str | None, wanted: Container[Any] | None = None
) -> Genotypes:
    """Several files hold different variants of the same people, as one for each chromosome does.

    If any are `wanted`, by id or by chromosome and position, the others are passed over.
    """
    if id_name is None:
        raise InputError("--genotypes needs --id: the column of the table that names each person.")
    cells, paths = table.cells(table.require(id_name, "id")), files_of(sources)
    keys, records, parts, skipped = list(map(category_key, cells.values)), [], [], 0
    for path in paths:
        with reading(path, "a genotype file"):
            opened = FORMATS[_suffix(path)](path)
            places = _places(opened, keys, path)
            if path == paths[0]:
                first, found = opened, places
                used, firsts = np.unique(places, return_index=True)
                used, firsts = used[used >= 0], firsts[used >= 0]
            elif not np.array_equal(places < 0, found < 0):
                raise InputError(f"{path} and {paths[0]} do not hold the same people.")
            for some, dosages in opened.chunks(places[firsts]):
                plain = np.array(["," not in record[3] for record in some])
                kept = np.flatnonzero(plain & [_among(record, wanted) for record in some])
                skipped += int((~plain).sum())
                records += [some[k] for k in kept]
                parts.append(Calls.of(dosages if len(kept) == len(some) else dosages[kept]))
                limits.check_calls(str(path), len(records), len(used), parts[-1].bits)
    source = str(paths[0]) + f" and {counted(len(paths) - 1, 'other file')}" * (len(paths) > 1)
    if not records:
        raise InputError(
            f"{source} has no variant {'of the model' if wanted else 'of two alleles'}."
        )
    sexes = np.array([str(each).upper() for each in first.sexes or [""] * len(first.people)])[used]
    return Genotypes(
        source,
        Calls.stacked(parts),
        Variants.of(records),
        cells.spread(np.where(found < 0, -1, np.searchsorted(used, found)), -1).astype(int),
        np.isin(sexes, ["1", "M"]),
        np.isin(sexes, ["2", "F"]),
        [first.people[j] for j in np.setdiff1d(np.arange(len(first.people)), used)],
        [f"Left out: {counted(skipped, 'variant')} with more than two alleles."] * bool(skipped),
    )


def files_of(sources: Sequence[Any]) -> list[Path]:
    """A source is a file, a pattern with `*`, or what PLINK's files' names begin with."""
    found: list[Path] = []
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            raise InputError("--genotypes takes files. Give a frame of 0, 1 and 2 as the table.")
        text = os.path.expanduser(source)
        matches = (
            [text] if os.path.exists(text) else glob.glob(glob.escape(text).replace("[*]", "*"))
        )
        matches = matches or [text + s for s in (".bed", ".pgen") if os.path.exists(text + s)][:1]
        if not matches:
            raise InputError(f"{text} cannot be read: there is no such file (--genotypes).")
        paths = (p.with_suffix(COMPANIONS.get(p.suffix, p.suffix)) for p in map(Path, matches))
        if not (known := [path for path in paths if _suffix(path) in FORMATS]):
            raise InputError(f"{text} is none of {', '.join(FORMATS)} (--genotypes).")
        found += known
    return sorted(set(found), key=lambda p: re.sub(r"\d+", lambda run: run[0].zfill(9), str(p)))


def _suffix(path: Path) -> str:
    return Path(re.sub(r"\.(b?gz|bz2|xz)$", "", path.name.lower())).suffix


def _among(record: Record, wanted: Container[Any] | None) -> bool:
    return (
        wanted is None
        or record[0] in wanted
        or place_of(chromosome_key(record[1]), record[2]) in wanted
    )


def _places(opened: Opened, keys: list[str], path: Path) -> Ints:
    """Where each key is in the file. A VCF from PLINK puts the family's id before the person's."""

    def among(people: list[str]) -> Ints:
        known, times = {key: place for place, key in enumerate(people)}, Counter(people)
        if twice := [key for key in keys if times[key] > 1]:
            raise InputError(f"{path} has the id {twice[0]!r} twice. Give each person their own.")
        return np.array([known.get(key, -1) for key in keys], int)

    places = among(list(map(category_key, opened.people)))
    if places.max(initial=-1) < 0:
        places = among([category_key(_without_family(person)) for person in opened.people])
    if places.max(initial=-1) < 0:
        raise InputError(
            f"{path} has none of the table's ids, such as {listing(keys[:3])}. It has "
            f"{listing(opened.people[:3])}."
        )
    return places


def _without_family(person: str) -> str:
    doubled = re.fullmatch(r"(.+)_\1", person)
    return doubled[1] if doubled else person.rpartition("_")[2]
