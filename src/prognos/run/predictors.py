"""Which of a table's columns become predictors, and why the others do not."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.blocks.table import TableBlock
from prognos.data import roles
from prognos.data.codes import suspect_codes
from prognos.data.columns import Date
from prognos.data.dates import looks_like_gene
from prognos.data.follow_up import follow_up_leaks
from prognos.data.identifiers import words
from prognos.data.leaks import leaks, near_perfect
from prognos.data.schema import Schema
from prognos.data.table import Table
from prognos.errors import listing
from prognos.study import Study
from prognos.tasks.base import Facet

IGNORED = "left out by --ignore"
WIDE = 500
"""Past this many columns they are omics, where zeros and near-perfect markers are ordinary."""
FOLLOW_UP = re.compile(
    r"\b(vital( status|\d*$)|death|died|dead|deceased|surviv\w*|follow ?up|fu ?time|outcome"
    r"|last (contact|visit|seen|known)|discharged?|length of stay|los|(time|days|months|years) to"
    r"|(os|pfs|dfs|rfs|dss|efs|(relapse|recurrence|disease|progression) free) (status|event))\b"
)


@dataclass(frozen=True)
class Predictors:
    block: TableBlock
    excluded: dict[str, str]
    """Why each other column that was on offer is left out."""
    warnings: list[str]


def choose_predictors(
    table: Table,
    study: Study,
    taken: set[int],
    patients: Ints,
    outcome: Sequence[Facet] = (),
) -> Predictors:
    """`taken` columns have another role. Without an `outcome`, leaks are not looked for."""
    offered = set(range(len(table.names))) - table.annotations
    if study.features:
        offered = table.matching(study.features, "features")
    offered -= taken
    ignored, kept = table.matching(study.ignore, "ignore"), table.matching(study.keep, "keep")
    found = roles.infer(table, sorted(offered - ignored), patients, kept)
    reasons = dict.fromkeys(offered & ignored, IGNORED) | found.excluded
    columns = sorted(offered - reasons.keys())
    kinds = {table.names[column]: kind for column, kind in found.kinds.items()}
    schema, warnings = Schema(tuple(table.names[c] for c in columns), kinds), list[str]()
    block = TableBlock(schema, schema.encode(table, warnings, training=True))

    dropped = roles.unvarying(block.x)
    dropped |= leaking(block, outcome, {table.names[column] for column in kept}, warnings)
    reasons |= {columns[j]: reason for j, reason in dropped.items()}
    if dropped:
        block = block.with_columns(np.delete(np.arange(len(columns)), list(dropped)))
    excluded = {table.names[column]: reasons[column] for column in sorted(reasons)}
    return Predictors(block, excluded, warnings + _suspicions(block, outcome))


def leaking(
    block: TableBlock, outcome: Sequence[Facet], kept: set[str], warnings: list[str]
) -> dict[int, str]:
    spans, starts = ([f.values for f in outcome if f.part == part] for part in ("span", "start"))
    found: dict[int, str] = {}
    if spans:
        dated = np.array(
            [isinstance(block.schema.kinds.get(name), Date) for name in block.names], bool
        )
        found = follow_up_leaks(block.x, block.levels, dated, spans, starts)
    for facet in outcome:
        if facet.part != "start" and np.ptp(facet.values):
            found |= leaks(block.x, block.levels, facet.values, facet.classes)
    found = {j: reason for j, reason in found.items() if block.names[j] not in kept}
    warnings += [
        f"{block.names[j]!r} was left out, since it is {reason}. If it is truly known before the "
        "outcome, bring it back with --keep."
        for j, reason in found.items()
    ]
    return found


def _suspicions(block: TableBlock, outcome: Sequence[Facet]) -> list[str]:
    """What may be wrong, but is for the user to judge."""
    found = []
    if genes := [name for name in block.names if looks_like_gene(name)]:
        found.append(
            f"The columns {listing(genes)} are named like dates. If they are genes, such as SEPT2 "
            "or MARCH1, a spreadsheet has renamed them."
        )
    if not 0 < len(block.names) <= WIDE:
        return found
    every = 1 + len(block.x) // 10_000
    x: Floats = np.where(block.levels > 0, np.nan, block.x[::every])
    suspects = suspect_codes(x)
    for code in sorted(set(suspects.values())):
        names = [block.names[j] for j in sorted(suspects) if suspects[j] == code]
        found.append(
            f"The value {code:g} lies far from all others in {listing(names)}. Where it stands for "
            f"a missing value, say so, as in --missing {shlex.quote(f'{names[0]}={code:g}')}."
        )
    if outcome and (later := [n for n in block.names if FOLLOW_UP.search(words(n))]):
        found.append(
            f"Named like follow-up data: {listing(later)}. Leave out with --ignore whatever is not "
            "yet known when the prediction is to be made."
        )
    # On the scale of age, the age at entry rightly all but gives the age at exit.
    plain = [each for each in outcome if each.part != "start"]
    plain = plain[1:] if sum(each.part == "span" for each in plain) > 1 else plain
    telling = {j for each in plain for j in near_perfect(x, each.values[::every], each.classes)}
    if strong := [block.names[j] for j in sorted(telling)]:
        found.append(
            f"Alone, each of these predicts the outcome almost perfectly: {listing(strong)}. If "
            "one defines the outcome, or is measured after it, leave it out with --ignore."
        )
    return found
