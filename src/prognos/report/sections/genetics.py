"""The variants: Manhattan and QQ plots, the loci, and the interactions with their tables."""

from itertools import combinations
from typing import Any

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.assess import privacy
from prognos.data.columns import FIRST_LEVEL, Category
from prognos.discovery.loci import Loci
from prognos.errors import counted
from prognos.report.document import Blocks, Grid, Material, Noted
from prognos.report.spelling import figure, percent
from prognos.report.words import genetics_line
from prognos.screen import Term
from prognos.tasks.charts import Chart, Network, Series

MOST_LOCI, MOST_TABLES = 20, 3


def variants(material: Material) -> Blocks:
    found, loci = material.summary.get("genetics"), material.loci
    if not (found and loci):
        return
    beside = f"{counted(found['n_components'], 'component')} of ancestry"
    beside += ", the table's predictors" * bool(
        len(loci.screen.background.coefficients.T) > found["n_components"] + 1
    )
    beside += ", and the polygenic score of the other chromosomes" * bool(found["heritability"])
    yield f"{genetics_line(material.summary)} Each test allows for {beside}."
    heights = -loci.tests.log_p.clip(-690) / np.log(10)
    yield _manhattan(loci, heights)
    expected = -np.log10((np.arange(len(heights)) + 0.5) / len(heights))
    observed = np.sort(heights)[::-1]
    shown = _thinned(expected, observed)
    yield Chart(
        "QQ plot",
        f"Points leave the dashed line where there is more association than chance gives. The "
        f"median is {found['inflation']:.2f} times that expected. A trait of many small effects "
        "raises it, and so would structure that the tests missed.",
        "Expected \u2212log10 p",
        "Observed \u2212log10 p",
        [
            Series("", expected[shown], observed[shown], style="dots"),
            Series("", expected[[0, -1]], expected[[0, -1]], style="guide"),
        ],
        reference=None,
    )
    if found["loci"]:
        scale = "log odds or log hazard" if material.task.risky else "outcome"
        yield Grid(
            "The leading loci",
            "Each is the strongest of the significant variants that are linked to it. The effect "
            f"is the change in {scale} for each allele. Having been chosen, it is exaggerated.",
            ["Variant", "Place", "Allele", "Frequency", "Effect", "p", "Linked"],
            list(map(_locus, found["loci"][:MOST_LOCI])),
            3,
        )


def _locus(each: dict[str, Any]) -> list[Any]:
    return [
        Noted(each["name"], each["gene"]) if each["gene"] else each["name"],
        each["chromosome"] + f":{each['position']:,}" * bool(each["position"]),
        each["allele"],
        f"{each['frequency']:.2f}",
        figure(each["effect"]),
        f"{each['p_value']:.1e}",
        each["n_linked"],
    ]


def _manhattan(loci: Loci, heights: Floats) -> Chart:
    variants = loci.screen.genome.variants
    numbers, names = variants.numbered()
    order = np.lexsort((variants.positions, numbers))
    sizes, numbers, heights = np.bincount(numbers), numbers[order], heights[order]
    within = (np.arange(len(order)) - (np.cumsum(sizes) - sizes)[numbers] + 0.5) / sizes[numbers]
    x = numbers + 0.9 * (within - 0.5)
    shown = _thinned(x, heights)
    sides = [shown[numbers[shown] % 2 == side] for side in (0, 1)]
    return Chart(
        "Manhattan plot",
        "Each point is a variant, in order along its chromosome. Above the dashed line it is "
        "significant, after correcting for them all.",
        "Variant",
        "\u2212log10 p",
        [
            Series("", x[own], heights[own], style="dots", colour=5 * k)
            for k, own in enumerate(sides)
        ],
        reference=float(-np.log10(loci.threshold)),
        tick_labels=[n * (len(names) < 13 or k % 2 == 0) for k, n in enumerate(names)]
        if any(names)
        else (),
    )


def _thinned(x: Floats, y: Floats) -> Ints:
    """One point of those that would be drawn on top of each other."""
    across, up = (
        ((v - v.min()) / (np.ptp(v) + 1e-9) * n).astype(int) for v, n in ((x, 130), (y, 80))
    )
    return np.unique(across * 1000 + up, return_index=True)[1]


def interactions(material: Material) -> Blocks:
    if not (loci := material.loci):
        return
    found = material.summary["interactions"]
    if scan := material.summary.get("genetics", {}).get("scan"):
        covered = f"All {scan['of']:,} pairs of variants were scanned for interaction."
        if scan["pairs"] < scan["of"]:
            covered = (
                f"Of {scan['of']:,} pairs of variants, {scan['pairs']:,} were scanned for "
                f"interaction, among the {scan['variants']:,} that the filters or sets passed."
            )
        yield (
            covered
            + " None was significant." * (not found)
            + f" {counted(scan['linked'], 'closely linked pair')} were set aside, since one "
            "haplotype can mimic an interaction." * bool(scan["linked"])
        )
    if not found:
        return
    labels = [
        [
            f"{name} ({gene})" if gene else name
            for name, gene in zip(each["features"], [*each["genes"], "", "", ""], strict=False)
        ]
        for each in found
    ]
    yield Grid(
        "Interactions",
        "P-values are for what the combination adds to its parts' own effects, and are corrected "
        "for all the combinations that could have been found.",
        ["Combination", "Corrected p"],
        [
            [" \u00d7 ".join(own), f"{each['p_value']:.1e}"]
            for own, each in zip(labels, found, strict=True)
        ],
    )
    yield Network(
        "The network of interactions",
        "A line joins two that interact. The thicker it is, the stronger the evidence.",
        {
            pair: -np.log10(each["p_value"])
            for own, each in zip(labels[:12], found, strict=False)
            for pair in combinations(own, 2)
        },
    )
    for term in loci.scan.terms[:MOST_TABLES]:
        yield from _table(material, loci, term)


def _table(material: Material, loci: Loci, term: Term) -> Blocks:
    evidence = material.evidence
    names = [evidence.table.names[column] for column in loci.columns_of(term)]
    codes, labels = zip(
        *(_levels(material, name, k == len(term.variants)) for k, name in enumerate(names)),
        strict=True,
    )
    question = evidence.questions[material.task.leading[0]]
    rows = list(np.ndindex(*map(len, labels[:-1])))
    members = [
        [
            np.flatnonzero((np.transpose(codes) == (*row, last)).all(axis=1))
            for last in range(len(labels[-1]))
        ]
        for row in rows
    ]
    counts = privacy.shown(
        *privacy.tallied([[evidence.groups[own] for own in row] for row in members])
    )

    def cell(own: Ints, count: int | str) -> str:
        if isinstance(count, str) or not question.weights[own].sum():
            return str(count)
        mean = float(np.average(question.observed[own], weights=question.weights[own]))
        return f"{percent(mean) if material.task.risky else figure(mean)} of {count:,}"

    yield Grid(
        " by ".join(names),
        f"The {f'share with {question.name}' if material.task.risky else 'mean outcome'} in each "
        "cell, and its size. Genotypes count copies of the allele. Small cells are hidden.",
        [*names[:-1], *(f"{names[-1]}: {label}" for label in labels[-1])],
        [
            [
                *(own[k] for own, k in zip(labels, row, strict=False)),
                *map(cell, cells, sizes, strict=False),
            ]
            for row, cells, sizes in zip(rows, members, counts, strict=True)
        ],
        len(names) - 1,
    )


def _levels(material: Material, name: str, environment: bool) -> tuple[Floats, list[str]]:
    values, kind = material.evidence.column(name), material.evidence.table.schema.kind(name)
    if not environment:
        return np.rint(values), ["0", "1", "2"]
    if isinstance(kind, Category):
        return values - FIRST_LEVEL, list(kind.shown)
    middle = np.nanmedian(values)
    high = values >= middle if middle == np.nanmax(values) else values > middle
    return np.where(np.isnan(values), -1, high), ["lower", "higher"]
