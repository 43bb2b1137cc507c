"""Each format as its people, and then its variants a few at a time."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Array, Ints
from prognos.data.formats.files import OPENERS
from prognos.data.genotypes.calls import CELLS_AT_ONCE, Calls
from prognos.data.genotypes.variants import UNKNOWN, Record
from prognos.errors import InputError, optional

Chunks = Iterator[tuple[list[Record], Array]]
"""Variants, and their dosages in the people who were asked for. Commas join several alleles."""


@dataclass(frozen=True)
class Opened:
    people: Sequence[str]
    sexes: Sequence[Any]
    """As PLINK codes them, where 1 is male. It is empty if the format has none."""
    chunks: Callable[[Ints], Chunks]


def _library(name: str, path: Path) -> Any:
    return optional(name, "genetics", f"Reading {path.name}")


def _beside(path: Path, *suffixes: str) -> Path:
    for suffix in suffixes:
        if (found := path.with_name(path.stem + suffix)).exists():
            return found
    raise InputError(f"{path} needs {path.stem + suffixes[0]} in the same folder.")


def _cells(path: Path) -> list[list[str]]:
    lines = path.read_text("utf-8-sig").splitlines()
    return [line.split() for line in lines if line.strip() and not line.startswith("##")]


def _spans(variants: int, people: int) -> Iterator[range]:
    step = 1 + CELLS_AT_ONCE // people
    return (range(start, min(start + step, variants)) for start in range(0, variants, step))


def _batched(variants: Iterable[tuple[Record, Array]], people: int) -> Chunks:
    remaining = iter(variants)
    while batch := list(islice(remaining, 1 + CELLS_AT_ONCE // people)):
        yield [record for record, _ in batch], np.array([dosages for _, dosages in batch])


def plink1(path: Path) -> Opened:
    from bed_reader import open_bed

    people, lines = _cells(_beside(path, ".fam")), _cells(_beside(path, ".bim"))
    for suffix, rows in (".fam", people), (".bim", lines):
        if short := [k for k, row in enumerate(rows, start=1) if len(row) != 6]:
            raise InputError(f"{path.with_suffix(suffix)}, line {short[0]} needs six columns.")
    records = [(name, c, int(float(at)), a1, a2) for c, name, _, at, a1, a2 in lines]
    if path.stat().st_size != 3 + len(records) * -(-len(people) // 4):
        raise InputError(f"{path} is cut short, or its .bim and .fam belong to another file.")

    def chunks(wanted: Ints) -> Chunks:
        with open_bed(path, len(people), len(records), num_threads=1) as bed:
            for span in _spans(len(records), len(wanted)):
                calls = bed.read((wanted, np.array(span)), dtype="int8", order="F")
                yield records[span.start : span.stop], calls.T

    return Opened([row[1] for row in people], [row[4] for row in people], chunks)


def plink2(path: Path) -> Opened:
    pgenlib = _library("pgenlib", path)
    header, *rows = people = _cells(_beside(path, ".psam", ".fam"))
    if not header[0].startswith("#"):
        header, rows = ["FID", "IID", "PAT", "MAT", "SEX"], people
    columns = dict(
        zip((name.lstrip("#") for name in header), zip(*rows, strict=True), strict=False)
    )
    pvar = pgenlib.PvarReader(bytes(_beside(path, ".pvar", ".pvar.zst", ".bim")))

    def record(v: int) -> Record:
        ref, *alts = (pvar.get_allele_code(v, k).decode() for k in range(pvar.get_allele_ct(v)))
        name, chromosome = pvar.get_variant_id(v).decode(), pvar.get_variant_chrom(v).decode()
        return name, chromosome, pvar.get_variant_pos(v), ",".join(alts), ref

    def chunks(wanted: Ints) -> Chunks:
        with pgenlib.PgenReader(bytes(path), len(rows), pvar=pvar) as reader:
            for span in _spans(pvar.get_variant_ct(), len(rows)):
                dosages = np.empty((len(span), len(rows)), np.float32)
                reader.read_dosages_range(span.start, span.stop, dosages)
                yield list(map(record, span)), dosages[:, wanted]

    return Opened(columns["IID"], columns.get("SEX", ()), chunks)


def vcf(path: Path) -> Opened:
    """Dosages are taken where the file has them. One allele alone counts as two."""
    file = _library("cyvcf2", path).VCF(str(path.absolute()), gts012=True, strict_gt=True)

    def variants(wanted: Ints) -> Iterator[tuple[Record, Array]]:
        for each in file:
            if not {"GT", "DS"} & set(each.FORMAT) or ("GT" in each.FORMAT and each.ploidy > 2):
                raise InputError(
                    f"{path} needs GT of at most two alleles, or DS, at {each.CHROM}:{each.POS}."
                )
            calls = (
                np.where(each.gt_types == 3, np.nan, each.gt_types) if "GT" in each.FORMAT else 0
            )
            if "DS" in each.FORMAT:
                dosages = each.format("DS")[:, 0]
                if "GT" in each.FORMAT:
                    alone = each.genotype.array()[:, 1:-1].max(axis=1, initial=-2) == -2
                    dosages = np.where(np.isnan(dosages), calls, dosages * (1 + alone))
                calls = dosages
            name = (each.ID or UNKNOWN).partition(";")[0]
            record = name, each.CHROM, each.POS, ",".join(each.ALT), each.REF
            yield record, np.asarray(calls, np.float32)[wanted]

    return Opened(file.samples, (), lambda wanted: _batched(variants(wanted), len(wanted)))


def bgen(path: Path) -> Opened:
    file = _library("bgen", path).BgenReader(str(path.absolute()), delay_parsing=True)
    people, sexes = file.samples, list[str]()
    if path.with_suffix(".sample").exists() or not file.header.has_sample_ids:
        header, _, *rows = _cells(_beside(path, ".sample"))
        if len(rows) != len(people):
            raise InputError(f"{path} has {len(people):,} people, and its .sample {len(rows):,}.")
        columns = dict(zip(map(str.lower, header), zip(*rows, strict=True), strict=True))
        people, sexes = columns.get("id_2", columns[header[0].lower()]), [*columns.get("sex", ())]

    def variants(wanted: Ints) -> Iterator[tuple[Record, Array]]:
        for each in file:
            first, *others = each.alleles
            dosages = np.zeros(len(people))
            if len(others) == 1:
                dosages = each.alt_dosage * 2 / np.maximum(each.ploidy, 1)
            yield (each.rsid, each.chrom, each.pos, ",".join(others), first), dosages[wanted]

    return Opened(people, sexes, lambda wanted: _batched(variants(wanted), len(wanted)))


def raw(path: Path) -> Opened:
    """It has a line for each person, so while it is read each call takes a byte."""
    people, sexes, rows = [], [], list[Array]()
    with path.open("rb") as file:
        opener = OPENERS.get(path.suffix.lower())
        lines = filter(str.strip, io.TextIOWrapper(opener(file) if opener else file, "utf-8-sig"))
        header = next(lines).split()
        if header[:2] != ["FID", "IID"]:
            raise InputError(f"{path} does not begin with FID and IID, as PLINK's .raw does.")
        for line in lines:
            _, person, _, _, sex, _, calls = line.split(None, 6)
            dosages = np.array(calls.replace("NA", "nan").split(), np.float32)
            if len(dosages) != len(header) - 6 or (np.abs(dosages - 1) > 1).any():
                raise InputError(f"{path}, line {len(rows) + 2}: each variant needs 0 to 2, or NA.")
            people.append(person)
            sexes.append(sex)
            rows.append(Calls.of(dosages[None], 8).packed[0])
    named = [re.fullmatch(r"(.*)_([^_(]*)(?:\(/(.*)\))?", name) for name in header[6:]]
    if not all(named):
        raise InputError(f"{path} has variants whose headings do not end in an allele, as rs1_A.")
    records = [(each[1], UNKNOWN, 0, each[2], each[3] or UNKNOWN) for each in filter(None, named)]
    additive = [v for v, record in enumerate(records) if record[3] != "HET"]

    def chunks(wanted: Ints) -> Chunks:
        for span in _spans(len(additive), len(wanted)):
            some = additive[span.start : span.stop]
            codes = np.array([rows[person][some] for person in wanted]).T
            yield [records[v] for v in some], np.where(codes == 255, np.nan, codes / 127)

    return Opened(people, sexes, chunks)


FORMATS = {".bed": plink1, ".pgen": plink2, ".vcf": vcf, ".bcf": vcf, ".bgen": bgen, ".raw": raw}
