"""What the model relies on, and how."""

from itertools import groupby
from typing import Any

import numpy as np

from prognos.errors import counted
from prognos.explain.dependence import Dependence, dependence
from prognos.explain.refits import Refitter, left_out
from prognos.explain.strata import strata_rules
from prognos.report.document import Blocks, Grid, Material, Noted
from prognos.report.spelling import figure, percent, ratio
from prognos.tasks.charts import Chart, Series

MOST_RANKED, MOST_CURVES = 20, 15


def _named(cluster: list[str]) -> str | Noted:
    joint = "; " if any("," in name for name in cluster) else ", "
    return Noted(cluster[0], f"with {joint.join(cluster[1:])}") if len(cluster) > 1 else cluster[0]


def ranked(title: str, caption: str, rises: list[tuple[list[str], dict[str, Any]]]) -> Grid:
    top = max(1e-12, *(rise["value"] or 0 for _, rise in rises))
    spelled = "{} ({} to {})".format
    rows = [
        [
            _named(cluster),
            spelled(*(figure(rise[key], top / 10) for key in ("value", "low", "high"))),
        ]
        for cluster, rise in rises
    ]
    return Grid(
        title,
        caption,
        ["Predictor", "Rise in error (95% interval)"],
        rows,
        bars=[max(rise["value"] or 0, 0) / top for _, rise in rises],
    )


def importance(material: Material) -> Blocks:
    found = {
        each["name"]: each | {"value": each["importance"]} for each in material.summary["features"]
    }
    if clusters := material.clusters(MOST_RANKED, media=True):
        shown, count = sum(map(len, clusters)), material.summary["n_features"]
        yield ranked(
            "Permutation importance",
            f"How much the error ({material.loss_name}) grows in held-out patients when a "
            "predictor is shuffled. Those that are closely correlated "
            "are shuffled together. None is shown here to be a cause."
            + f" These are the leading {shown} of {counted(count, 'predictor')}."
            * (shown < count),
            [
                (cluster, {key: found[cluster[0]][key] for key in ("value", "low", "high")})
                for cluster in clusters
            ],
        )


def refits(material: Material) -> Blocks:
    clusters = material.clusters(8 if material.summary["n_features"] <= 500 else 3)
    if clusters and not (material.external or material.evidence.cohort.genome_wide):
        material.deadline.check()
        refitter = Refitter.of(material.evidence.cohort, material.evidence.seed, material.deadline)
        rises = left_out(refitter, clusters, material.executor)
        yield ranked(
            "Leaving each predictor out",
            "How much the error grows when a lighter model is fitted without a predictor, on "
            f"{counted(len(refitter.rows), 'row')}. Near zero, others can stand in for it.",
            list(zip(clusters, map(vars, rises), strict=True)),
        )


def effects(material: Material) -> Blocks:
    questions = material.evidence.leading(4)
    names = material.leading(6 if material.summary["n_features"] <= 500 else 4) if questions else []
    if names:
        material.deadline.check()
    for found in filter(
        None,
        material.executor.map(
            lambda name: dependence(material.evidence, name, list(questions)), names
        ),
    ):
        alone = next(iter(questions.values())).name if len(questions) == 1 else ""
        thin = " Thin lines are single, unnamed patients." * (
            len(questions) == 1 and not found.levels
        )
        yield Chart(
            f"Effect of {found.name}",
            "The mean prediction, were every patient to have each "
            f"value{', with its 95% band' * (found.reach is not None)}.{thin}",
            found.name,
            f"Risk of {alone}"
            if alone
            else "Predicted risk"
            if material.task.risky
            else "Prediction",
            _series(found, [question.name for question in questions.values()]),
            reference=None,
            tick_labels=found.levels,
        )


def _series(found: Dependence, labels: list[str]) -> list[Series]:
    means, series = found.curves.mean(axis=1), []
    if len(labels) == 1 and not found.levels:
        # One line with gaps between patients is far quicker to draw than many.
        curves = np.pad(found.curves[0, :MOST_CURVES], [(0, 0), (0, 1)], constant_values=np.nan)
        series.append(
            Series(
                "",
                np.tile(np.append(found.grid, np.nan), len(curves)),
                curves.ravel(),
                style="faint",
                colour=0,
            )
        )
    for k, label in enumerate(labels):
        low, high = (
            (None, None)
            if found.reach is None
            else (means[k] - found.reach[k], means[k] + found.reach[k])
        )
        series.append(
            Series(label, found.grid, means[k], low, high, "points" if found.levels else "line", k)
        )
    return series


def strata(material: Material) -> Blocks:
    spelled = percent if material.task.risky else figure
    for question in material.evidence.leading(3).values():
        rows = []
        for rule in strata_rules(material.evidence, question, material.leading(8)):
            low, high = rule.span
            span = (
                f"over {spelled(low)}"
                if np.isinf(high)
                else f"up to {spelled(high)}"
                if np.isinf(low)
                else f"{spelled(low)} to {spelled(high)}"
            )
            observed = "\u2013" if rule.observed is None else spelled(rule.observed)
            rows.append(
                [
                    Noted(f"{rule.stratum} third", span),
                    " and ".join(rule.conditions),
                    percent(rule.support),
                    percent(rule.confidence),
                    observed,
                ]
            )
        if rows:
            yield Grid(
                f"Who is at high and low risk of {question.name}"
                if material.task.risky
                else "Who has high and low predictions",
                "Support is the share of all patients who meet the rule and are in that third. "
                "Confidence is the share of those who meet it that are. "
                "Rules were found on half of the patients, and these figures come from the "
                "other half.",
                ["Stratum", "Rule", "Support", "Confidence", "Observed"],
                rows,
                2,
            )


def hazard_ratios(material: Material) -> Blocks:
    by_cause = {
        cause: list(own)
        for cause, own in groupby(
            material.summary.get("hazard_ratios", []), lambda each: each["cause"]
        )
    }
    if not by_cause:
        return
    selected = material.summary["hazard_ratios"][0]["low"] is None
    yield Grid(
        "Hazard ratios of a plain Cox model",
        "Each is adjusted for the "
        f"others{', and is for that cause among those still free of all' * (len(by_cause) > 1)}. "
        "Above 1, the event comes sooner. "
        "They assume straight-line effects that do not change over time, and describe this simple "
        "model only. "
        + (
            "There are too few events for all the predictors, so these are the leading ones. "
            "Having been chosen by the outcome, their ratios are exaggerated, and no interval "
            "would hold."
            if selected
            else "Brackets give 95% intervals."
        ),
        ["Predictor", "Contrast", *(by_cause if len(by_cause) > 1 else ["Hazard ratio"])],
        [
            [terms[0]["name"], terms[0]["contrast"], *map(ratio, terms)]
            for terms in zip(*by_cause.values(), strict=True)
        ],
        2,
    )
