"""Files of what is known about variants: their prior scores, and the genes that they are near."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from prognos.arrays import Floats
from prognos.data.columns import Number
from prognos.data.formats.delimited import decode
from prognos.data.formats.files import content, reading
from prognos.data.genotypes.variants import Variants, chromosome_key
from prognos.data.knowledge import scores_in
from prognos.data.readers import read_table
from prognos.errors import InputError, listing

REACH = 50_000
"""How far from a gene, in bases, a variant still takes its name."""
GENE_NAME = re.compile(r'(?:gene_name|Name)[ =]"?([^";]+)|gene_id[ =]"?([^";]+)')
STRANDS = ("+", "-", ".", "?")
"""The seventh column of GTF and GFF3."""
HEADINGS = ("^#?chr(om(osome)?)?\\b", "start", "end|stop", "symbol|^(gene.?)?name$|^gene$")
POSITION = re.compile(r"\d+(\.0)?|\d(\.\d+)?e\+?\d+", re.I)
"""R writes 100000 as 1e+05."""


def read_priors(path: Path, variants: Variants) -> Floats:
    """By id; or by chromosome and position, as CADD writes them. One without a score gets NaN."""
    table = read_table(path)
    columns = {name.lstrip("#").casefold(): j for j, name in enumerate(table.names)}
    chromosome, position, allele = (
        next((columns[name] for name in names if name in columns), None)
        for names in (("chrom", "chr", "chromosome"), ("pos", "bp", "position"), ("alt",))
    )
    if chromosome is None or position is None:
        return scores_in(table, variants.ids, "variant-scores")
    last = columns.get("phred", columns.get("score", len(table.names) - 1))
    names = [
        chromosome_key(re.sub(r"\.0$", "", str(c))) for c in table.cells(chromosome).as_written()
    ]
    written = [""] * len(table) if allele is None else table.cells(allele).as_written()
    alleles = [str(each).strip().upper() for each in written]
    positions, values = (Number().read(table, j, []).tolist() for j in (position, last))
    known = dict(zip(zip(names, positions, alleles, strict=True), values, strict=True))
    each = zip(*list(vars(variants).values())[1:], strict=True)
    scores = np.fmax.reduce(
        [[known.get((c, p, allele), np.nan) for allele in (a, b, "")] for c, p, a, b in each],
        axis=1,
    )
    if np.isnan(scores).all():
        raise InputError(f"{path} scores none of the variants. Check its genome build.")
    return np.asarray(scores)


def _genes(path: Path, lines: list[str]) -> Iterator[tuple[str, int, int, str]]:
    """Headings may give the columns another order."""
    order, begun = [0, 1, 2, 3], False
    for number, line in enumerate(lines, 1):
        cells = line.split(next((mark for mark in "\t,;" if mark in line), None))
        cells = [cell.strip().strip('"') for cell in cells]
        if len(cells) > 8 and cells[6] in STRANDS:
            if cells[2] == "gene" and (named := GENE_NAME.findall(cells[8])):
                yield chromosome_key(cells[0]), int(cells[3]), int(cells[4]), "".join(max(named))
        elif not begun and len(set(headed := _headed(cells)) - {-1}) == len(HEADINGS):
            order = headed
        elif len(cells) > max(order) and not line.startswith("#"):
            chromosome, *ends, name = (cells[place] for place in order)
            start, end = (POSITION.fullmatch(each) for each in ends)
            if start and end:
                begun = True
                yield chromosome_key(chromosome), int(float(start[0])), int(float(end[0])), name
            elif start or end:
                raise InputError(f"{path}, line {number}: start and end must be whole numbers.")


def _headed(cells: list[str]) -> list[int]:
    return [
        next((j for j, cell in enumerate(cells) if re.search(heading, cell, re.I)), -1)
        for heading in HEADINGS
    ]


def read_genes(path: Path, variants: Variants) -> tuple[str, ...]:
    """Each variant's nearest gene, from GTF, GFF3, or lines of chromosome, start, end and name."""
    with reading(path, "a list of genes"):
        genes = list(_genes(path, decode(str(path), content(path.expanduser())).split("\n")))
    if not genes:
        raise InputError(
            f"{path} lists no gene. Give GTF, GFF3, or lines of chromosome, start, end and name."
        )
    numbers, chromosomes = variants.numbered()
    places = {"X" if name == "23" else name: k for k, name in enumerate(chromosomes)}
    keys = numbers * 2**40 + variants.positions
    order, found = np.argsort(keys), np.full(len(keys), "", object)
    keys, nearest = keys[order], np.where(variants.positions[order] > 0, REACH + 1, -1)
    for chromosome, start, end, name in genes:
        base = places.get("X" if chromosome == "23" else chromosome, -9) * 2**40
        near = slice(*np.searchsorted(keys, [base + start - REACH, base + end + REACH + 1]))
        distance = np.maximum(base + start - keys[near], keys[near] - base - end).clip(0)
        found[order[near][distance < nearest[near]]] = name
        nearest[near] = np.minimum(nearest[near], distance)
    if not any(found):
        raise InputError(
            f"No variant is near a gene of {path}. The genotypes have the chromosomes "
            f"{listing(chromosomes)}."
        )
    return tuple(found)
