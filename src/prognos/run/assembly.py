"""The table's predictors and the omics files as one matrix, and what is known of its columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prognos.annotations import GENOTYPES, Annotations, Part, Summarised, assay_of
from prognos.arrays import Floats, Ints
from prognos.blocks.genome import Genome
from prognos.blocks.table import TABLE, TableBlock
from prognos.data import roles
from prognos.data.knowledge import read_scores, read_sets
from prognos.data.omics import Omics
from prognos.data.schema import Schema
from prognos.data.table import Table
from prognos.errors import InputError, counted, listing
from prognos.media.base import Medium, numbered, placed
from prognos.records.catalogue import Summary
from prognos.records.history import History
from prognos.run.predictors import leaking
from prognos.study import Study
from prognos.tasks.base import Facet

GLIMPSED, GLIMPSED_CELLS = 1000, 5_000_000
WIDE = 100
ASSAYS = {"counts": "raw counts", "abundances": "relative abundances"}


@dataclass(frozen=True)
class Features:
    """The usable features of one file, in the order of their names."""

    omics: Omics
    columns: Ints
    names: list[str]

    def take(self, places: Ints) -> Features:
        return Features(self.omics, self.columns[places], [self.names[j] for j in places.tolist()])

    def some(self) -> Features:
        most = int(np.clip(GLIMPSED_CELLS // len(self.omics.rows), 20, GLIMPSED))
        return self.take(np.arange(0, len(self.columns), 1 + len(self.columns) // most))


@dataclass(frozen=True)
class Derived(Features):
    """A medium's columns."""

    medium: Medium[Any]
    marks: Floats
    """A few numbers for each row, equal only where the items are."""
    source: str

    def some(self) -> Features:
        count = self.marks.shape[1]
        return Features(
            replace(self.omics, values=self.marks),
            np.arange(count),
            numbered(self.medium.name, count),
        )

    def part(self, columns: Ints) -> Part:
        medium = self.medium
        ends = np.cumsum(list(map(len, medium.views.values())))
        views = dict(zip(medium.views, np.split(columns, ends[:-1]), strict=True))
        return Part(
            columns,
            medium.assay,
            False,
            views,
            medium.grid,
            getattr(medium, "backbone", None),
            self.source,
        )


def offered(files: Sequence[Omics], table: Table, barred: set[int]) -> list[Features]:
    """A name that two files share, or a file and the table, is led by its file's.

    A file may repeat the table's columns. Those that are `barred` there are barred in it too.
    """
    times, found = Counter([*table.names, *(name for each in files for name in each.features)]), []
    repeats = {"", *(table.names[column] for column in barred)}
    for omics in files:
        names = [name if times[name] == 1 else f"{omics.name}:{name}" for name in omics.features]
        order = [j for j in np.argsort(names).tolist() if omics.features[j] not in repeats]
        found.append(Features(omics, np.array(order, int), [names[j] for j in order]))
    return found


def repeated(files: Sequence[Omics], table: Table, taken: set[int]) -> list[str]:
    names = {table.names[column] for column in taken}
    return [
        f"{listing(both)} of {omics.name!r} was left out, since the table's column of that name is "
        "the outcome or has another role. If it is something else, rename it."
        for omics in files
        if (both := sorted(names.intersection(omics.features)))
    ]


def usable(
    each: Features, outcome: Sequence[Facet], keep: set[str], notes: list[str], warnings: list[str]
) -> Features:
    """Less those that never vary, or give the outcome away."""
    varying, leaks = np.ones(len(each.names), bool), list[int]()
    for place, x in each.omics.chunks(each.columns):
        varying[place][list(roles.unvarying(x))] = False
        varying[place] &= np.fmin.reduce(x) < np.fmax.reduce(x)
        block = TableBlock(Schema(tuple(each.names[place]), {}), x)
        leaks += [place.start + j for j in leaking(block, outcome, keep, warnings)]
    if dropped := int(np.count_nonzero(~varying)):
        notes.append(
            f"{counted(dropped, 'feature')} of {each.omics.name!r} never varied, or were hardly "
            "ever measured, and were left out."
        )
    return each.take(np.setdiff1d(np.flatnonzero(varying), leaks))


def named_only(names: Sequence[str]) -> Table:
    """For matching lists of names, as options give them."""
    return Table("the cohort", list(names), np.zeros((0, len(names))), {}, np.zeros(0, int))


def chosen(
    files: Sequence[Omics], table: Table, taken: set[int], study: Study
) -> tuple[list[Features], set[str], Study]:
    """What the options allow, the names in `--keep`, and the study as it bears on the table."""
    if not files and not (study.features and (study.adjust or study.force)):
        return [], set(), study
    every = named_only([*table.names, *(n for e in offered(files, table, taken) for n in e.names)])
    listed, ignored, kept, adjusted, forced = (
        {every.names[j] for j in every.matching(getattr(study, option), option)}
        for option in ("features", "ignore", "keep", "adjust", "force")
    )
    wanted, found = listed | adjusted | forced, []
    barred = taken | {j for j, name in enumerate(table.names) if name in ignored}
    for each in offered(files, table, barred):
        # A list that names none of a file's features is about the other columns.
        allowed = (set(each.names) if listed.isdisjoint(each.names) else wanted) - ignored
        found.append(each.take(np.flatnonzero([name in allowed for name in each.names])))
    in_table = {
        option: [name for name in table.names if name in names]
        for option, names in (("features", wanted), ("ignore", ignored), ("keep", kept))
    }
    in_table["features"] = (in_table["features"] or [str(study.id)]) if study.features else []
    return found, kept, study.model_copy(update=in_table | {"adjust": (), "force": ()})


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
    block: TableBlock,
    files: dict[str, Ints],
    genome: Genome | None,
    study: Study,
    notes: list[str],
    history: History | None,
    media: Sequence[Derived] = (),
) -> Annotations:
    """`files` has the columns that came from each omics file."""
    covariates, forced = (
        _columns(block, getattr(study, option), option) for option in ("adjust", "force")
    )
    variants = genome.columns if genome and genome.wide else covariates[:0]
    taken = np.concatenate([covariates, variants])
    derived = placed([each.medium for each in media], block.held)
    others = np.concatenate([taken, *files.values(), *derived.values()])
    own = np.setdiff1d(np.arange(len(block.names)), others)
    if any(np.isin(covariates, each).any() for each in derived.values()):
        raise InputError("--adjust takes columns of the table, and no image, signal or note.")
    apart = np.intersect1d(own, forced) if len(own) > WIDE else own[:0]  # Or they would be drowned.
    rest = np.setdiff1d(own, apart)
    parts = {
        "forced": Part(apart),
        TABLE: Part(rest, "records") if history else _part(block, rest, False),
        GENOTYPES: Part(np.setdiff1d(variants, covariates), "genotypes"),
    }
    for name, columns in files.items():
        parts[name + " file" * (name in parts)] = _part(block, np.setdiff1d(columns, taken), True)
    for each, (name, columns) in zip(media, derived.items(), strict=True):
        parts[name + " column" * (name in parts)] = each.part(columns)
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
    summaries = _summarised(history, block.held) if history else None
    return Annotations(parts, covariates, np.setdiff1d(forced, covariates), sets, merits, summaries)


def _summarised(history: History, end: int) -> Summarised:
    variables, windows, kinds = history.records.catalogue.features.T
    columns = np.arange(end - len(kinds), end)
    step = next(iter(columns[(kinds == Summary.ELAPSED) & history.running].tolist()), None)
    return Summarised(columns, variables, windows, kinds, columns[variables < 0], step)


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
