"""The signature as a heat map, and the samples on their main components."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from prognos.arrays import Floats, Ints, how_many
from prognos.assess.evidence import Evidence
from prognos.blocks.table import TABLE
from prognos.clock import Deadline
from prognos.data.columns import SHARED_BY
from prognos.model.assay_forms import Shares
from prognos.search.pipeline import generator
from prognos.steps.categories import Encode
from prognos.steps.numbers import Impute, Logarithm, Standardise

MOST_CELLS, MOST_SAMPLES = 36, 1000


def classes_of(evidence: Evidence, rows: Ints) -> tuple[Ints, list[str]]:
    """The outcome's groups; for a quantity, its thirds."""
    y = evidence.cohort.y[rows]
    codes, labels = evidence.task.arms(y)
    if len(labels) > 1:
        return codes, labels
    return np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y), [
        "lowest third",
        "middle third",
        "highest third",
    ]


def heat_map(evidence: Evidence, names: list[str]) -> tuple[Floats, dict[str, int]]:
    """Markers by cells, and how many cells each class has.

    A cell is the mean normal score of at least five patients, in order of prediction.
    """
    x = np.array([evidence.column(name) for name in names], float)
    ordered = np.sort(x, axis=1)
    known = (~np.isnan(x)).sum(axis=1, keepdims=True)
    ranks = np.array(
        [
            np.searchsorted(o, v) + np.searchsorted(o, v, "right")
            for o, v in zip(ordered, x, strict=True)
        ]
    )
    z = np.where(np.isnan(x), 0, ndtri((ranks / 2 / np.maximum(known, 1)).clip(0.005, 0.995)))
    codes, labels = classes_of(evidence, evidence.rows)
    order = np.argsort(evidence.questions[evidence.task.leading[0]].predicted, kind="stable")
    cells, counts = [], {}
    for code, label in enumerate(labels):
        own = order[codes[order] == code]
        if count := min(
            how_many(evidence.groups[own]) // SHARED_BY,
            -(-MOST_CELLS * len(own) // len(order)),
        ):
            cells += [z[:, rows].mean(axis=1) for rows in np.array_split(own, count)]
            counts[label] = count
    return np.array(cells).reshape(-1, len(names)).T, counts


def components(evidence: Evidence, part: str) -> tuple[Ints, Floats, Floats]:
    """Some rows, their scores on two principal components, and each one's share of the variance."""
    cohort, rng = evidence.cohort, generator(evidence.seed, "components")
    rows = np.sort(rng.permutation(len(cohort))[:MOST_SAMPLES])
    columns = cohort.about.parts[part].columns
    # An even spread of the columns, since those chosen by the outcome would separate any classes.
    x = evidence.table.x[np.ix_(rows, columns := columns[:: 1 + len(columns) // 20_000])]
    sample = replace(
        cohort.sample(TABLE, rows, Deadline(), read=False),
        x=x,
        levels=evidence.table.levels[columns],
        owners=columns,
    )
    if cohort.about.parts[part].assay == "counts":
        sample = replace(sample, x=Shares(np.flatnonzero(sample.levels == 0))(x))
    for step in Encode(most=10**6), Impute(), Logarithm(), Standardise(soften=2):
        sample = step.fit_apply(sample, rng)[1]
    values, vectors = np.linalg.eigh(sample.x @ sample.x.T)
    values = np.maximum(values, 0)
    return rows, (vectors * np.sqrt(values))[:, :-3:-1].T, values[:-3:-1] / max(values.sum(), 1e-30)
