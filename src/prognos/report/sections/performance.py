"""How well the model does: estimates, curves, calibration and subgroups."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from prognos.arrays import how_many
from prognos.assess.calibration import grouped, smooth
from prognos.assess.decisions import discrimination, distributions
from prognos.report.document import Blocks, Grid, Material, Noted
from prognos.report.sections.participants import HIDDEN
from prognos.report.spelling import figure, percent, with_interval
from prognos.tasks.charts import Chart
from prognos.tasks.questions import Question

MOST_SERIES, MOST_CHARTS = 8, 6


def estimates(material: Material) -> Blocks:
    summary, metrics, validation = (
        material.summary,
        material.task.metrics,
        material.summary["validation"],
    )
    whom = (
        "later patients"
        if validation["order_by"]
        else "patients at new sites like these"
        if validation["site"]
        else "new patients like these"
    )
    yield (
        "The model was not changed. These estimates assume that it was fitted to none of these "
        "patients."
        if material.external
        else "These estimates come from patients that the model was neither fitted to nor chosen "
        f"on, and hold for {whom}."
    )
    others = {
        f"{name.capitalize()} model": each for name, each in reversed(summary["baselines"].items())
    }
    if material.external and summary["development"]:
        others = {"Expected from development": summary["development"], **others}
    rows = [
        [
            Noted(
                metric.label + f" ({metric.within})" * bool(metric.within),
                metric.meaning + "; lower is better" * (metric.sign < 0),
            ),
            *(
                with_interval(each[key], like=summary["estimate"][key]["high"])
                for each in (summary["estimate"], *others.values())
            ),
        ]
        for key, metric in metrics.items()
        if not metric.within or key == summary["metric"]
    ]
    yield Grid(
        "Performance", "Brackets give 95% intervals.", ["Measure", "This model", *others], rows
    )
    within: defaultdict[str, list[str]] = defaultdict(list)
    for key, metric in metrics.items():
        within[metric.within].append(key)
    tables: defaultdict[tuple[Noted, ...], list[list[str]]] = defaultdict(list)
    for name, keys in list(within.items())[1:]:
        header = tuple(Noted(metrics[key].label, metrics[key].meaning) for key in keys)
        tables[header].append([name, *(with_interval(summary["estimate"][key]) for key in keys)])
    for header, own in tables.items():
        yield Grid(
            f"Performance by {'horizon' if len(header) > 2 else 'cause'}", "", ["", *header], own
        )


def curves(material: Material) -> Blocks:
    evidence, task = material.evidence, material.task
    questions = list(evidence.leading(MOST_SERIES).values())
    if not questions:
        return
    at = f" at {questions[0].when}" * bool(questions[0].when)
    if task.risky:
        roc, precision = zip(*(discrimination(q, q.label) for q in questions), strict=True)
        yield Chart(
            f"ROC curve{at}",
            "The nearer to the top left, the better. The diagonal is chance.",
            "False-positive rate (1 - specificity)",
            "True-positive rate (sensitivity)",
            list(roc),
        )
        yield Chart(
            f"Precision and recall{at}",
            "Of those flagged, the share who have the outcome, as more of those who have it "
            "are found." + " The dashed line is chance." * (len(questions) == 1),
            "Recall (sensitivity)",
            "Precision (positive predictive value)",
            list(precision),
            reference=questions[0].rate if len(questions) == 1 else None,
            y_limits=(0, 1.02),
        )
    for question in list(evidence.leading(2).values()):
        yield Chart(
            f"Predicted risks of {question.name}" if task.risky else "The predictions",
            "The less the two overlap, the better."
            if task.risky
            else "How widely the predictions for held-out patients vary.",
            "Predicted risk" if task.risky else "Prediction",
            "Share of the group" if task.risky else "Share of patients",
            distributions(question, task.risky),
            reference=None,
        )
    yield from task.charts(evidence.predicted, evidence.y, evidence.weights)


def calibration(material: Material) -> Blocks:
    evidence, risky = material.evidence, material.task.risky
    labels = {question.label for question in evidence.leading(MOST_SERIES // 2).values()}
    shown = {
        name: q for name, q in evidence.questions.items() if q.label in labels and q.answerable
    }
    by_time: defaultdict[str, list[Question]] = defaultdict(list)
    for question in shown.values():
        by_time[question.when].append(question)
    times = list(by_time)
    for place in np.unique(
        np.linspace(0, len(times) - 1, min(len(times), MOST_CHARTS)).round()
    ).astype(int):
        series = []
        for colour, question in enumerate(by_time[times[place]]):
            curve = smooth(question, evidence.groups, risky, question.label, colour)
            series += [
                *curve,
                replace(
                    grouped(question, risky), colour=colour, label=question.label * (not curve)
                ),
            ]
        yield Chart(
            "Calibration" + f" at {times[place]}" * bool(times[place]),
            "On the diagonal, predictions can be taken at face value. The curve is a spline, and "
            "points are equal groups of patients; each has its 95% interval.",
            "Predicted risk" if risky else "Prediction",
            "Observed risk" if risky else "Mean outcome",
            series,
        )
    yield from _residuals(material)
    fits = material.summary["calibration"]["outputs"]
    if shown:
        yield Grid(
            "Calibration slope and intercept",
            f"On the {'log odds' if risky else 'outcome itself'}. The slope should be 1: under it, "
            "predictions are too extreme. "
            "The intercept, which holds the slope at 1, should be 0: under it, they are too high.",
            ["Prediction", "Slope", "Intercept"],
            [
                [q.name or material.summary["target"], *map(with_interval, fits[name].values())]
                for name, q in shown.items()
            ],
        )


def _residuals(material: Material) -> Blocks:
    evidence, risky = material.evidence, material.task.risky
    numbers = [
        name for name in material.leading(10) if evidence.table.schema.kind(name).role == "number"
    ]
    varied = [name for name in numbers if how_many(evidence.column(name)[:2000]) > 10]
    for question in evidence.leading(1).values():
        against = {"the prediction": question.predicted} if not risky or not varied else {}
        for name, values in (
            against | {name: evidence.column(name) for name in varied[:1]}
        ).items():
            if np.count_nonzero(~np.isnan(values) & (question.weights > 0)) >= 20:
                yield Chart(
                    f"Residuals against {name}",
                    f"Outcome less prediction{f' for {question.name}' * risky}, in equal groups of "
                    "held-out patients, with 95% intervals. A pattern shows what the model misses.",
                    name[0].upper() + name[1:] if name == "the prediction" else name,
                    "Mean residual",
                    [grouped(question, risky, values, residual=True)],
                    reference=0,
                )


def subgroups(material: Material) -> Blocks:
    summary, site = material.summary, material.summary["validation"]["site"]
    if summary["sites"]:
        apart = (
            "Each site was scored by models fitted without it. Overall, patients are ranked "
            "only against others of their own site, and the intervals are for the mean over "
            "new sites. "
        )
        yield _subsets(material, site, summary["sites"], apart * (not material.external))
    for name, parts in summary["subgroups"].items():
        yield _subsets(material, name, parts, "")


def _subsets(material: Material, name: str, parts: list[dict[str, Any]], caption: str) -> Grid:
    task = material.task
    keys, first = (
        [material.headline, task.loss_metric],
        material.evidence.questions[task.leading[0]],
    )

    def mean(value: float | None) -> str:
        return "\u2013" if value is None else percent(value) if task.risky else figure(value)

    rows = [
        [
            part["name"],
            *(
                n if isinstance(n, str) else f"{n:,}"
                for n in (part["n_rows"], *part["counts"].values())
            ),
            *(
                "\u2013"
                if part["estimate"][key]["value"] is None
                else with_interval(part["estimate"][key])
                for key in keys
            ),
            mean(part["observed"]),
            mean(part["predicted"]),
        ]
        for part in parts
    ]
    header = [
        name,
        "Rows",
        *parts[0]["counts"],
        *(task.metrics[key].label for key in keys),
        Noted("Observed", first.name or "mean"),
        "Predicted",
    ]
    return Grid(
        f"Performance by {name}",
        f"{caption}{HIDDEN} A dash is where patients, or events, are too few.",
        header,
        rows,
    )
