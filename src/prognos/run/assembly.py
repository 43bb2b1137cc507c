"""The table's predictors and the omics files as one matrix, and what is known of its columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognos.annotations import GENOTYPES, Annotations, Part, assay_of
from prognos.arrays import Ints
from prognos.blocks.genome import Genome
from prognos.blocks.table import TABLE, TableBlock
from prognos.data import roles
from prognos.data.knowledge import read_scores, read_sets
from prognos.data.omics import Omics
from prognos.data.schema import Schema
from prognos.data.table import Table
from prognos.errors import InputError, counted
from prognos.study import Study

GLIMPSED = 1000
WIDE = 100
ASSAYS = {"counts": "raw counts", "abundances": "relative abundances"}


@dataclass(frozen=True)
class Features:
    """The usable features of one file, in the order of their names."""

    omics: Omics
    columns: Ints
    names: list[str]

    def some(self) -> "Features":
        every = 1 + len(self.columns) // GLIMPSED
        return Features(self.omics, self.columns[::every], self.names[::every])


def usable(files: Sequence[Omics], table: Table, study: Study, notes: list[str]) -> list[Features]:
    """A name that two files share, or a file and the table, is led by its file's."""
    times, found = Counter([*table.names, *(name for each in files for name in each.features)]), []
    for omics in files:
        names = [name if times[name] == 1 else f"{omics.name}:{name}" for name in omics.features]
        order, kept = np.argsort(names, kind="stable"), np.ones(len(names), bool)
        for place, x in omics.chunks(order):
            kept[place][list(roles.unvarying(x))] = False
            kept[place] &= np.fmin.reduce(x) < np.fmax.reduce(x)
        if dropped := int(np.count_nonzero(~kept)):
            notes.append(
                f"{counted(dropped, 'feature')} of {omics.name!r} never varied, or were hardly "
                "ever measured, and were left out."
            )
        found.append(Features(omics, order[kept], [names[j] for j in order[kept]]))
    return found


def named_only(names: Sequence[str]) -> Table:
    """For matching lists of names, as options give them."""
    return Table("the cohort", list(names), np.zeros((0, len(names))), {}, np.zeros(0, int))


def chosen(features: list[Features], table: Table, study: Study) -> tuple[list[Features], Study]:
    """What `--features` and `--ignore` allow, and the study as it bears on the table alone."""
    if not features and not (study.features and (study.adjust or study.force)):
        return features, study
    every = named_only([*table.names, *(name for each in features for name in each.names)])
    listed = every.matching(study.features, "features")
    wanted = listed | every.matching(study.adjust, "adjust") | every.matching(study.force, "force")
    ignored, ends = (
        every.matching(study.ignore, "ignore"),
        np.cumsum([len(table.names), *(len(each.names) for each in features)]),
    )
    found = []
    for each, start, end in zip(features, ends, ends[1:], strict=False):
        # A list that names none of a file's features is about the other columns.
        own = {j for j in listed if start <= j < end}
        kept = [
            j - start for j in range(start, end) if j not in ignored and (not own or j in wanted)
        ]
        if kept:
            found.append(Features(each.omics, each.columns[kept], [each.names[j] for j in kept]))
    in_table = {
        "features": [table.names[j] for j in wanted if j < ends[0]] or [str(study.id)]
        if study.features
        else [],
        "ignore": [table.names[j] for j in ignored if j < ends[0]],
    }
    return found, study.model_copy(update=in_table | {"adjust": (), "force": ()})


def assembled(block: TableBlock, features: Sequence[Features], rows: Ints) -> TableBlock:
    """`block` has these `rows` already. The whole is made once, since it may fill the memory."""
    if not features:
        return block
    names = (*block.names, *(name for each in features for name in each.names))
    x, end = np.empty((len(rows), len(names)), np.float32), len(block.names)
    x[:, :end] = block.x
    for each in features:
        own = x[:, end : end + len(each.names)]
        for place, values in each.omics.take(rows).chunks(each.columns):
            own[:, place] = values
        end += len(each.names)
    return TableBlock(Schema(names, block.schema.kinds), x)


def annotated(
    block: TableBlock, files: dict[str, Ints], genome: Genome | None, study: Study, notes: list[str]
) -> Annotations:
    """`files` has the columns that came from each omics file."""
    covariates, forced = (
        _columns(block, getattr(study, option), option) for option in ("adjust", "force")
    )
    variants = genome.columns if genome and genome.wide else covariates[:0]
    taken = np.concatenate([covariates, variants])
    own = np.setdiff1d(np.arange(len(block.names)), np.concatenate([taken, *files.values()]))
    apart = np.intersect1d(own, forced) if len(own) > WIDE else own[:0]  # Or they would be drowned.
    parts = {
        "forced": Part(apart),
        TABLE: _part(block, np.setdiff1d(own, apart), False),
        GENOTYPES: Part(np.setdiff1d(variants, covariates), "genotypes"),
    }
    for name, columns in files.items():
        parts[name + " file" * (name in parts)] = _part(block, np.setdiff1d(columns, taken), True)
    parts = {name: part for name, part in parts.items() if len(part.columns)}
    notes += [
        f"{'The table' if name == TABLE else repr(name)} holds {ASSAYS[part.assay]}, so log counts "
        "per million, centred log-ratios, ranks and presence were tried too."
        for name, part in parts.items()
        if part.assay in ASSAYS
    ]
    if not parts:
        raise InputError("--adjust names every predictor, so none is left to add anything.")
    if study.max_features and len(forced) > study.max_features:
        raise InputError(f"--force names {len(forced)} columns, which is more than --max-features.")
    genes = ("",) * block.held + genome.genes if genome else ()
    sets = read_sets(study.feature_sets, block.names, genes) if study.feature_sets else {}
    merits = read_scores(study.objective, block.names) if study.objective else None
    return Annotations(parts, covariates, np.setdiff1d(forced, covariates), sets, merits)


def _part(block: TableBlock, columns: Ints, filed: bool) -> Part:
    numbers = columns[block.levels[columns] == 0]
    if not len(numbers) or (
        not filed and len(numbers) <= 5 * WIDE
    ):  # A clinical table may well be all whole numbers.
        return Part(columns)
    return Part(columns, assay_of(block.x[:: 1 + len(block.x) // 50][:, numbers]), filed)


def _columns(block: TableBlock, entries: Sequence[str], option: str) -> Ints:
    try:
        return np.array(sorted(named_only(block.names).matching(entries, option)), int)
    except InputError as error:
        raise InputError(
            f"--{option} takes predictors, and a column that has another role or was left out is "
            f"none. Among the predictors, {error}"
        ) from None
