"""The markers that carry the signal: signatures, files, sets and the samples' main components."""

from typing import Any

import numpy as np

from prognos.discovery.pictures import classes_of, components, heat_map
from prognos.errors import counted
from prognos.report.document import Blocks, Grid, Material
from prognos.report.spelling import estimates_as_series, figure, percent, with_interval
from prognos.report.words import price_line, signature_line
from prognos.tasks.charts import Chart, Heat, Series

MOST_SETS, MOST_MAPPED, MOST_COLOURS = 15, 30, 8


def signature(material: Material) -> Blocks:
    if not (found := material.summary.get("signature")):
        return
    label, task = material.task.metrics[material.headline].label, material.task
    yield " ".join(
        [
            signature_line(material.summary, task),
            price_line(material.summary, task) * found["is_model"],
        ]
    )
    if chosen := found["markers"]:
        yield Grid(
            "The signature",
            "The effect is the marker's correlation with the outcome, beside any covariates and "
            "batches. Stability is how often the same "
            "method chose it in 30 resamples of 80% of the patients; in brackets, it or a "
            "stand-in. A stand-in does most of its work in "
            "its place, and is given with its correlation and its own stability.",
            ["Marker", "Direction", "Stand-ins", "Effect", "Stability"],
            [
                [
                    each["name"] + " (forced)" * each["forced"],
                    _direction(material, each),
                    _stand_ins(each),
                    f"{each['effect']:+.2f}",
                    _stability(each),
                ]
                for each in chosen
            ],
            3,
        )
    if sizes := found["sizes"]:
        whole = material.summary.get("unrestricted", material.summary)["estimate"][
            material.headline
        ]["value"]
        yield Chart(
            "Accuracy against the size of the signature",
            "Markers were chosen within each fold. The dashed line is the unrestricted model. Bars "
            "are 95% intervals.",
            "Markers",
            label,
            [estimates_as_series({each["size"]: each for each in sizes})],
            reference=whole,
        )
    numbers = [
        each["name"]
        for each in chosen
        if material.evidence.table.schema.kind(each["name"]).role != "category"
    ][:MOST_MAPPED]
    if numbers and (mapped := heat_map(material.evidence, numbers))[1]:
        yield Heat(
            "The signature by outcome",
            "Red is high and blue is low. Each cell is the mean of at least five patients, in "
            "order of prediction within each outcome. "
            "These patients chose the markers, so the contrast is a little flattering.",
            numbers,
            *mapped,
        )
    if sizes:
        rows = [[each["size"], with_interval(each)] for each in sizes]
        yield Grid(
            "Accuracy at each size", "Brackets give 95% intervals.", ["Markers", label], rows
        )


def _direction(material: Material, marker: dict[str, Any]) -> str:
    way, label = (
        "higher" if marker["effect"] > 0 else "lower",
        material.task.labels_of_outputs[marker["output"]],
    )
    if material.evidence.table.schema.kind(marker["name"]).role == "category":
        return "a category"
    return f"{way} with {label.partition(' by ')[0] or 'a higher ' + material.summary['target']}"


def _stand_ins(marker: dict[str, Any]) -> str:
    def described(each: dict[str, Any]) -> str:
        stability = "" if each["frequency"] is None else f", {percent(each['frequency'])}"
        return f"{each['name']} ({each['correlation']:.2f}{stability})"

    return "; ".join(map(described, marker["equivalents"][:5]))


def _stability(marker: dict[str, Any]) -> str:
    if marker["frequency"] is None:
        return "\u2013"
    return percent(
        marker["frequency"]
    ) + f" ({percent(marker['frequency_with_equivalents'])})" * bool(marker["equivalents"])


def front(material: Material) -> Blocks:
    if not (points := material.summary.get("front")):
        return
    label = material.task.metrics[material.headline].label
    yield Grid(
        "The Pareto front of accuracy, size and your score",
        "No other signature beats one of these in all three. Accuracy is cross-validated, less the "
        "optimism of choosing among those of its size. "
        "To make one the model, run the same study with --pick and its number.",
        ["Pick", "Markers", "Size", "Mean score", label],
        [
            [
                each["pick"],
                ", ".join(each["markers"]),
                len(each["markers"]),
                figure(each["merit"]),
                figure(each["value"]),
            ]
            for each in points
        ],
        2,
    )
    bands = {
        "1 or 2 markers": (1, 2),
        "3 to 5": (3, 5),
        "6 to 10": (6, 10),
        "over 10": (11, np.inf),
    }
    sizes, merits, values = np.array(
        [(len(each["markers"]), each["merit"], each["value"]) for each in points]
    ).T
    within = {name: (low <= sizes) & (sizes <= high) for name, (low, high) in bands.items()}
    series = [
        Series(name, merits[own], values[own], style="points")
        for name, own in within.items()
        if own.any()
    ]
    yield Chart(
        "Accuracy against your score",
        "Each point is a signature on the front.",
        "Mean score of the markers",
        label,
        series,
        reference=None,
    )


def blocks(material: Material) -> Blocks:
    if found := material.summary.get("blocks"):
        label = material.task.metrics[material.headline].label
        yield Grid(
            "What each block adds",
            "Each block has candidates of its own, and they are blended. The gain is that of the "
            "blend with the block, over the blend without it. Brackets give 95% intervals.",
            ["Block", "Features", f"{label} alone", "Gain from adding it"],
            [
                [
                    each["name"],
                    f"{each['n_features']:,}",
                    with_interval(each["alone"]),
                    with_interval(each["gain"]),
                ]
                for each in found
            ],
        )


def sets(material: Material) -> Blocks:
    if not (found := material.summary.get("feature_sets")):
        return
    metric = material.task.metrics[material.headline]
    yield (
        f"Of {counted(found['n_sets'], 'set')}, {found['n_significant']:,} are linked to the "
        "outcome after correcting for so many. A model of the best set alone, "
        f"chosen within each fold, has {metric.label} "
        f"{with_interval(found['best_alone'][material.headline], '95% interval ')}."
    )
    yield Grid(
        "Feature sets by their link with the outcome",
        "The score is a global test of all the set's measured features. P-values allow for all the "
        "sets tried, and 0.001 is the least that can be shown.",
        ["Set", "Leading features", "Size", "Score", "Corrected p"],
        [
            [
                each["name"],
                ", ".join(each["leading"]),
                each["size"],
                f"{each['z']:.1f}",
                f"{each['p_value']:.3f}",
            ]
            for each in found["ranked"][:MOST_SETS]
        ],
        2,
    )
    if not (enriched := [each for each in found["enriched"] if each["q_value"] <= 0.05]):
        yield ("No set is enriched among the strongest features, at a false discovery rate of 5%.")
        return
    yield Grid(
        "Sets that are enriched among the strongest features",
        "The 5% of features with the strongest link to the outcome, at most 300, against all that "
        "were measured and are in some set. The false discovery rate (q) is 5%. "
        "Features that are correlated rise together, which makes the test generous.",
        ["Set", "Features", "Found", "Expected", "q"],
        [
            [
                each["name"],
                ", ".join(each["features"]),
                f"{each['overlap']} of {each['size']}",
                f"{each['expected']:.1f}",
                f"{each['q_value']:.2g}",
            ]
            for each in enriched[:MOST_SETS]
        ],
        2,
    )


def samples(material: Material) -> Blocks:
    evidence, batch = material.evidence, material.summary["validation"]["batch"]
    parts = evidence.cohort.about.parts
    for name in sorted(
        (name for name in parts if len(parts[name].columns) > 100),
        key=lambda name: -len(parts[name].columns),
    )[:2]:
        material.deadline.check()
        rows, (x, y), shares = components(evidence, name)
        colourings = {"outcome": classes_of(evidence, rows)}
        if evidence.cohort.batches is not None:
            seen, places = np.unique(evidence.cohort.batches[rows], return_inverse=True)
            colourings[batch] = places, [f"batch {place + 1}" for place in range(len(seen))]
        for by, (codes, labels) in colourings.items():
            series = [
                Series(label * (len(labels) <= MOST_COLOURS), x[own], y[own], style="dots")
                for code, label in enumerate(labels)
                if (own := codes == code).any()
            ]
            yield Chart(
                f"Main components{f' of {name}' * (len(parts) > 1)}, by {by}",
                "Each point is an unnamed sample. The components were found without the outcome."
                + " Batches that stand apart differ technically, or in their patients."
                * (by == batch),
                f"Component 1 ({percent(shares[0])} of the variance)",
                f"Component 2 ({percent(shares[1])})",
                series,
                reference=None,
            )
