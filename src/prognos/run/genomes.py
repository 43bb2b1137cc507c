"""Genotypes in a study: from their files, or from columns of the table that are 0, 1 and 2."""

from dataclasses import replace

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.blocks.genome import Genome, Genotyped
from prognos.blocks.table import TableBlock
from prognos.data.cells import category_key
from prognos.data.codes import without_codes
from prognos.data.genotypes.calls import Calls
from prognos.data.genotypes.known import read_genes, read_priors
from prognos.data.genotypes.quality import filtered
from prognos.data.genotypes.reading import Genotypes
from prognos.data.genotypes.variants import Variants
from prognos.data.groups import linked
from prognos.data.schema import Schema
from prognos.data.table import Table, distinct_names
from prognos.errors import InputError, counted
from prognos.executor import threads
from prognos.genetics.kinship import families
from prognos.study import Study
from prognos.tasks import Task

FEWEST, WIDE, MARKERS, GLIMPSED = 5, 100, 500, 300
PEDIGREE = ("FID", "PAT", "MAT", "SID")
NEED_GENOTYPES = ("variant_scores", "genes")
RELATED = (
    "Nearly everyone is related, as in a laboratory or breeding population, so relatives cannot "
    "be kept in one fold. The estimate is for new members of the same families or lines, and "
    "will not hold for others. To estimate that, name the families with --group."
)


def check_options(study: Study) -> None:
    for name in NEED_GENOTYPES:
        if getattr(study, name) and not study.genotypes:
            raise InputError(f"--{name.replace('_', '-')} needs --genotypes.")
    if study.min_score is not None and not study.variant_scores:
        raise InputError("--min-score needs --variant-scores.")
    for name in "costs", "interpretable", "printed_as":
        if getattr(study, name) and study.genotypes:
            raise InputError(
                f"--{name.replace('_', '-')} does not go with --genotypes. For a model of a few "
                "variants, use --max-features."
            )


def as_plink_means(table: Table) -> Table:
    """In a table of phenotypes, -9 is a gap, and a pedigree's ids are no predictors."""
    why = "a family's or a parent's id. To keep families together, name it with --group"
    ids = [j for j, name in enumerate(table.names) if name.lstrip("#").upper() in PEDIGREE]
    table = replace(table, withheld=dict.fromkeys(ids, why) | table.withheld)
    holding = (table.numbers == -9).any(axis=0)
    for j, cells in table.texts.items():
        holding[j] = "-9" in map(category_key, cells.values)
    coded = [f"{table.names[j]}=-9" for j in np.flatnonzero(holding)]
    if not coded:
        return table
    note = "The value -9 was taken for a missing one, as PLINK takes it."
    return replace(
        without_codes(table, coded), missing=(*table.missing, *coded), notes=[*table.notes, note]
    )


def cleaned(genotypes: Genotypes, outcome: tuple[Task, Array] | None, study: Study) -> Genotypes:
    controls, chosen = np.ones(len(genotypes.rows), bool), np.ones(len(genotypes.calls), bool)
    if outcome and outcome[0].risky and outcome[0].width == 1:
        controls = outcome[0].arms(outcome[1])[0] == 0
    if study.variant_scores:
        scores = read_priors(study.variant_scores, genotypes.variants)
        least = np.nanquantile(scores, 0.9) if study.min_score is None else study.min_score
        chosen = scores >= least
        note = f"Left out: {counted(int((~chosen).sum()), 'variant')} without a score of {least:g}."
        genotypes = replace(genotypes, notes=[*genotypes.notes, note])
    return filtered(genotypes, controls, chosen, study)


def glimpse(block: TableBlock, genotypes: Genotypes | None) -> TableBlock:
    """The block with a few of the variants."""
    if genotypes is None:
        return block
    some = np.arange(0, len(genotypes.calls), 1 + len(genotypes.calls) // GLIMPSED)
    x = np.hstack([block.x, genotypes.calls.dosages(some, genotypes.rows).T])
    return TableBlock(_with_names(block.schema, genotypes.variants.take(some)), x)


def _with_names(schema: Schema, variants: Variants) -> Schema:
    return Schema(tuple(distinct_names([*schema.names, *variants.ids])), schema.kinds)


def with_genome(
    block: TableBlock, genotypes: Genotypes | None, study: Study
) -> tuple[TableBlock, Genome | None]:
    if genotypes is None:
        wanted = study.genetics and not (study.interpretable or study.printed_as)
        return block, _in_table(block, study) if wanted else None
    calls, people, variants = genotypes.calls, genotypes.rows, genotypes.variants
    genes = read_genes(study.genes, variants) if study.genes else ()
    male = genotypes.male if genotypes.male.any() else None
    columns = len(block.names) + np.arange(len(calls))
    whole = TableBlock(_with_names(block.schema, variants), Genotyped.of(block.x, calls, people))
    return whole, Genome(
        calls, people, columns, variants, True, genes, relief=study.relief, male=male
    )


def _in_table(block: TableBlock, study: Study) -> Genome | None:
    """Many are taken for genotypes if they are as often heterozygous as outbred or inbred ones.

    Columns of 0 and 1 must be very many, and commoner than diagnoses are, as dominant markers are.
    """
    columns = np.flatnonzero((block.levels == 0) & _coded(block.x[:: 1 + len(block.x) // 30]))
    if len(columns) < max(FEWEST, 0.3 * len(block.names)):
        return None
    columns = columns[_coded(block.x[:, columns])]
    x = block.x[:, columns]
    threefold = np.count_nonzero((x == 2).any(axis=0)) >= max(FEWEST, 0.3 * len(columns))
    many = len(columns) > max(WIDE if threefold else MARKERS, 0.8 * len(block.names))
    if not (threefold or many):
        return None
    calls, variants = Calls.of(x.T), Variants.unplaced(block.names[j] for j in columns)
    genome = Genome(calls, np.arange(len(x)), columns, variants, many, relief=study.relief)
    if not threefold:
        return genome if np.median(np.minimum(genome.means, 1 - genome.means)) >= 0.1 else None
    return (
        genome
        if not 0.1 < genome.heterozygosity < 0.8 and genome.heterozygosity < 1.2
        else replace(genome, wide=False)
    )


def _coded(x: Floats) -> Array:
    return np.asarray(((x == 0) | (x == 1) | (x == 2) | np.isnan(x)).all(axis=0))


def with_relatives(
    genome: Genome | None, groups: Ints, study: Study, notes: list[str], warnings: list[str]
) -> tuple[Genome | None, Ints]:
    if not (genome and genome.wide):
        return genome, groups
    if not study.genotypes:
        (notes if genome.counts[:, 2].any() else warnings).append(
            f"{len(genome.columns):,} columns look like genetic markers, and were analysed "
            "as such. "
            "If they are not, add --no-genetics."
        )
    with threads(study.jobs) as executor:
        family = families(genome, executor)
    if family is None:
        if study.group:
            notes.append("Nearly everyone is related. The estimate is for new values of --group.")
        else:
            warnings.append(RELATED)
        return replace(genome, related=True), groups
    sizes = np.bincount(family[np.unique(genome.people, return_index=True)[1]])
    if (sizes > 1).any():
        notes.append(
            f"{sizes[sizes > 1].sum():,} people have a relative of the second degree or closer. "
            "Each family stays together in every split."
        )
    return genome, linked(groups, family)
