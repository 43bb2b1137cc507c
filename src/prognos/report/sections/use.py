"""What using the model would bring: decisions, the gain over a score, uncertainty and costs."""

import numpy as np

from prognos.assess.decisions import Outcomes, decision_curves, round_thresholds
from prognos.report.document import Blocks, Grid, Material, Noted
from prognos.report.spelling import estimates_as_series, figure, percent, with_interval
from prognos.report.words import assumed_rate
from prognos.tasks.charts import Chart

COMPARED = {
    "auc": "AUC of the model",
    "auc_score": "AUC of the score",
    "auc_gain": "Gain in AUC",
    "nri": Noted("Net reclassification", "The sum of the next two"),
    "nri_events": Noted(
        "In those with the outcome",
        "Share moved to a higher band of risk, less share moved to a lower",
    ),
    "nri_non_events": Noted(
        "In those without", "Share moved to a lower band, less share moved to a higher"
    ),
    "nri_continuous": Noted(
        "Net reclassification without bands", "Any move counts, so it overstates small gains"
    ),
    "idi": Noted(
        "Integrated discrimination improvement",
        "The gain in how far apart the two groups' mean risks lie",
    ),
    "rmse": "RMSE of the model",
    "rmse_score": "RMSE of the score",
    "rmse_gain": "Gain in RMSE",
    "nearer": Noted(
        "Net share predicted better", "Share nearer to the truth, less share further from it"
    ),
}


def decisions(material: Material) -> Blocks:
    questions = list(material.evidence.leading(3).values()) if material.task.risky else []
    if questions:
        yield assumed_rate(material)
    for question in questions:
        each = Outcomes.at(round_thresholds(question), question)
        counts = np.round(1000 * np.array([each.found, each.missed, each.alarms, each.cleared]))
        shares = each.sensitivity, each.specificity, each.positive_value, each.negative_value
        yield Grid(
            f"Patients found and missed per 1,000: {question.name}",
            "PPV and NPV are the positive and negative predictive values: how often a flag, or its "
            "absence, is right.",
            [
                "Flag a risk of at least",
                "Found",
                "Missed",
                "False alarms",
                "Rightly cleared",
                "Sensitivity",
                "Specificity",
                "PPV",
                "NPV",
            ],
            [
                [percent(t), *(f"{n:.0f}" for n in row[:4]), *map(percent, row[4:])]
                for t, *row in zip(each.thresholds, *counts, *shares, strict=True)
            ],
        )
    for question in questions:
        yield Chart(
            f"Decision curve: {question.name}",
            "The threshold is the risk at which acting is just worthwhile. The model is of use "
            "where its curve is above both acting on everyone, and acting on no one (dashed).",
            "Threshold of risk",
            "Net benefit",
            decision_curves(question),
            reference=0,
            y_limits=(-0.15 * question.rate, 1.1 * question.rate),
        )


def comparison(material: Material) -> Blocks:
    score = material.summary["validation"]["compare"]
    if score and not material.summary["comparison"]:
        yield f"{score!r} varies in too few of the scored patients to compare the model with it."
    if material.summary["comparison"] and material.evidence.candidates.sites is not None:
        yield (
            "Unlike the estimates above, this comparison ranks patients across all sites or "
            "batches together."
        )
    for each in material.summary["comparison"]:
        name = material.evidence.questions[each["output"]].name
        bands = (
            f" Bands of risk are cut at {' and '.join(map(percent, each['thresholds']))}."
            * bool(each["thresholds"])
        )
        yield Grid(
            f"The model against {score}" + f": {name}" * bool(name),
            f"In the {each['n_rows']:,} rows that have the score. It was first calibrated to them, "
            f"which slightly favours it.{bands} Brackets give 95% intervals.",
            ["Measure", "Value"],
            [
                [COMPARED[key], with_interval(estimate)]
                for key, estimate in each["estimates"].items()
            ],
        )


def uncertainty(material: Material) -> Blocks:
    if not (found := material.summary["uncertainty"]):
        return
    aim = percent(found["coverage"])
    if "width" in found:
        size = (
            "There were too few patients to bound it."
            if found["width"] is None
            else f"It is {figure(found['width'])} wide on average."
        )
        said = (
            f"Each prediction has an interval that should hold the outcome of {aim} of new "
            f"patients. {size}"
        )
    elif "size" in found:
        said = (
            f"Each prediction has a set of classes that should hold the true one for {aim} of new "
            "patients, and of each "
            f"class that had enough of them. For {percent(found['single'])} of patients, the set "
            "is a single class."
        )
    else:
        said = (
            f"Each prediction has a time until which at least {aim} of new patients should stay "
            "free of any event."
        )
    if material.external and found["covered"] is not None:
        said += f" In this cohort, the aim of {aim} came out as {percent(found['covered'])}."
    bounds = (
        f" Each risk also has bounds, which show how far it might move ({aim}) had other "
        "patients been studied."
    )
    yield said + bounds * material.task.risky + " A patient outside the training range is flagged."


def costs(material: Material) -> Blocks:
    if not (orders := material.summary["costs"]):
        return
    label = material.task.metrics[material.headline].label
    yield Grid(
        "Accuracy against the cost of tests",
        "Tests were put in order, by their gain for each unit of cost, on 40% of the patients; a "
        "lighter model was scored at each step on the others. "
        "Predictors without a cost are always used. Brackets give 95% intervals.",
        ["Test added", "Total cost", label, "Gain"],
        [
            [
                each["test"] or "none",
                f"{each['cost']:,.10g}",
                with_interval(each["estimate"]),
                with_interval(each["gain"]) if each["test"] else "",
            ]
            for each in orders
        ],
    )
    series = estimates_as_series({each["cost"]: each["estimate"] for each in orders})
    yield Chart(
        "Accuracy against cost",
        "Where the curve levels off, further tests add little.",
        "Total cost of tests",
        label,
        [series],
        reference=None,
    )
