"""An interpretable model in full, and what it cost in accuracy."""

import numpy as np

from prognos.arrays import Floats
from prognos.explain.printout import Reader, Term, point_size
from prognos.report.document import Blocks, Grid, Material
from prognos.report.spelling import figure, percent, with_interval
from prognos.report.words import price_line
from prognos.tasks.charts import Chart, Series

MOST_TOTALS = 40


def price(material: Material) -> Blocks:
    if (full := material.summary.get("unrestricted")) and not material.summary.get(
        "signature", {}
    ).get("is_model"):
        yield price_line(material.summary, material.task)
        yield Grid(
            "What interpretability cost",
            "The unrestricted model is the blend that a full search gives. Its gain is on the same "
            "held-out patients. Brackets give 95% intervals.",
            ["Measure", "This model", "Unrestricted", "Its gain"],
            [
                [
                    material.task.metrics[key].label,
                    *(
                        with_interval(each[key])
                        for each in (material.summary["estimate"], full["estimate"], full["gain"])
                    ),
                ]
                for key in full["gain"]
            ],
        )


def printout(material: Material) -> Blocks:
    if not (kind := material.model.origin.printed_as):
        return
    reader = Reader(material.model)
    if kind == "tree":
        conditions, patients = zip(*reader.leaves(), strict=True)
        header, cells = _predictions(material, material.model.scores(np.array(patients)))
        rows = [
            [" and ".join(each) or "everyone", *own]
            for each, own in zip(conditions, cells, strict=True)
        ]
        yield Grid("The tree", "Each patient meets just one row.", ["If", *header], rows)
        return
    by_column = [
        terms
        for terms in (
            reader.terms(material.model.schema.names.index(name)) for name in material.model.used
        )
        if any(t.effects.any() for t in terms)
    ]
    yield from (_points if kind == "points" else _equation)(material, reader, by_column)


def _labels(material: Material, alone: str) -> list[str]:
    task = material.model.task
    return (
        [task.labels_of_outputs[name].partition(" by ")[0] for name in task.leading]
        if len(task.leading) > 1
        else [alone]
    )


def _predictions(material: Material, scores: Floats) -> tuple[list[str], list[list[str]]]:
    task = material.model.task
    values = np.array(list(task.outputs(task.respond(scores)).values())).T
    header = [
        f"Risk of {label}" if task.risky else "Prediction"
        for label in task.labels_of_outputs.values()
    ]
    return header, [
        [percent(v) if task.risky else figure(v, Reader(material.model).unit / 3) for v in row]
        for row in values
    ]


def _equation(material: Material, reader: Reader, by_column: list[list[Term]]) -> Blocks:
    task, typical = material.model.task, material.model.scores(reader.typical[None])
    start = task.intercepts(typical)
    rows = [
        [name, "", *(figure(v, reader.unit / 300).replace(",", "") for v in values)]
        for name, values in start.items()
    ]
    rows += [
        [term.name * (i == 0), term.condition, *(f"{v:z.4g}" for v in term.effects)]
        for terms in by_column
        for i, term in enumerate(terms)
    ]
    curves = [terms for terms in by_column if terms[0].value is not None]
    between = (
        " Between listed values of a predictor, and beyond the outer ones, its effect runs "
        "straight." * bool(curves)
    )
    yield Grid(
        "The additive model" if curves else "The equation",
        f"Add up what applies to a patient. {task.recipe}{between}",
        ["Predictor", "Value", *_labels(material, "Adds")],
        rows,
        2,
    )
    for terms in curves:
        x, y = np.array([t.value for t in terms[:-1]]), np.array([t.effects for t in terms[:-1]])
        series = [
            Series(label, x, own) for label, own in zip(_labels(material, ""), y.T, strict=True)
        ]
        yield Chart(
            f"The shape of {terms[0].name}",
            "What each value adds, beside the typical one.",
            terms[0].name,
            "Adds",
            series,
            reference=0,
        )


def _points(material: Material, reader: Reader, by_column: list[list[Term]]) -> Blocks:
    task = material.model.task
    # A level that training lacked counts as an average one, which is no whole number of points.
    whole = [
        t.effects
        for terms in by_column
        for t in terms
        if t.condition not in ("missing", "anything else")
    ]
    size, rows = point_size(np.array(whole)), list[list[str]]()
    lowest, most = np.zeros((2, len(task.leading)))
    for terms in by_column:
        points = np.array([term.effects for term in terms]) / size
        floor = np.floor(points.min(axis=0) + 0.01)
        lowest, most = lowest + floor, most + np.ceil(points.max(axis=0) - 0.01) - floor
        rows += [
            [t.name * (i == 0), t.condition, *(f"{p + 0:zg}" for p in (own - floor).round(1))]
            for i, (t, own) in enumerate(zip(terms, points, strict=True))
        ]
    yield Grid(
        "The points score",
        "Add up the points that apply to a patient.",
        ["Predictor", "Value", *_labels(material, "Points")],
        rows,
        2,
    )
    typical = material.model.scores(reader.typical[None])
    per_point = size / reader.unit
    if len(task.leading) > 1:
        none = typical + per_point * lowest.repeat(task.width // len(lowest))[:, None]
        rows = [
            [name, *(f"{v:z.4g}" for v in values)] for name, values in task.intercepts(none).items()
        ]
        yield Grid(
            "From points to risks",
            f"Each point adds {size:.4g} to these values. {task.recipe}",
            ["", *_labels(material, "")],
            rows,
        )
        return
    totals = np.arange(0, most[0] + 1, 1 + most[0] // MOST_TOTALS)
    header, cells = _predictions(material, typical + per_point * (lowest[0] + totals))
    yield Grid(
        "From points to predictions",
        "",
        ["Total points", *header],
        [[f"{n:.0f}", *own] for n, own in zip(totals, cells, strict=True)],
    )
