"""The effects: on average, by group, and as a rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prognos.arrays import Floats
from prognos.report.document import Blocks, Grid
from prognos.report.effects.words import (
    advice,
    aim,
    amount,
    arm_of,
    p_said,
    p_text,
    single,
    variation,
)
from prognos.report.spelling import BOUNDS, percent, ratio
from prognos.report.words import Summary
from prognos.tasks.charts import Chart, Series

MOST_MODIFIERS = 10
FEW = "A dash stands for under five events, or under five patients or groups followed up in an arm."


def averages(summary: Summary) -> Blocks:
    yield Grid(
        "Average effects",
        "What the whole cohort's outcome would be under each treatment, with 95% intervals. Risks "
        "are in percent, and their changes in percentage points. Nothing is adjusted for the "
        "number of rows of this table.",
        [
            "Outcome",
            "Arm",
            "Under it",
            "Under the control",
            "Change",
            "Ratio",
            "p",
            "Unadjusted",
        ],
        [
            [
                each["label"].removeprefix("the "),
                each["arm"],
                *(amount(each[key], each["risk"]) for key in ("treated", "control", "ate")),
                _ratio(each["ratio"]),
                p_text(each["p_value"]),
                single(each["unadjusted"], each["risk"]),
            ]
            for each in summary["averages"]
        ],
        2,
    )
    for contrast in summary["contrasts"]:
        for name, found in contrast["subgroups"].items():
            differ = (
                found["p_value"] and f"The test that they differ gives {p_said(found['p_value'])}. "
            )
            yield Grid(
                f"Effect{_of(summary, contrast)} by {name}",
                f"{differ or ''}{_unit(summary)} {FEW}",
                [name, "Rows", "Change", "Ratio"],
                [[*_cells(summary, each), _ratio(each["ratio"])] for each in found["groups"]],
            )


def benefit(summary: Summary) -> Blocks:
    yield (
        f"{variation(summary)} Here a benefit is to {aim(summary)}; --better changes that. "
        "Patients are ranked by models that had not seen them."
    )
    scale = 100 if summary["outcome"]["risk"] else 1
    label = "Change" + ", in percentage points" * summary["outcome"]["risk"]
    for contrast in summary["contrasts"]:
        if groups := [each for each in contrast["by_benefit"] if each["predicted"] is not None]:
            places = np.arange(len(groups), dtype=float)
            predicted = scale * np.array([each["predicted"] for each in groups])
            yield Chart(
                f"Effect{_of(summary, contrast)} by predicted benefit",
                "Equal groups, from most predicted benefit to least. Each estimate comes from the "
                "group's own outcomes, and has a 95% interval.",
                "",
                label,
                [
                    _series("estimated", places, [each["ate"] for each in groups], scale, "points"),
                    Series("predicted", places, predicted, style="guide"),
                ],
                reference=0.0,
                tick_labels=[each["label"] for each in groups],
            )
        curve = contrast["targeting"]
        shares = np.array([100 * each["share"] for each in curve])
        yield Chart(
            f"Targeting{_of(summary, contrast)}",
            "The change in the whole cohort's outcome if only those with the most predicted "
            "benefit were treated. The further from the straight line, the more the ranking is "
            "worth.",
            "Percent of patients treated",
            label,
            [
                _series("by predicted benefit", shares, curve, scale, "line"),
                Series(
                    "at random", shares, shares / 100 * scale * curve[-1]["value"], style="guide"
                ),
            ],
            reference=0.0,
        )


def modifiers(summary: Summary) -> Blocks:
    risk = summary["outcome"]["risk"]
    for contrast in summary["contrasts"]:
        found = contrast["modifiers"][:MOST_MODIFIERS]
        largest = max(each["importance"] for each in found) or 1
        yield Grid(
            f"What modifies the effect{_of(summary, contrast)}",
            "Spread is the standard deviation of the mean predicted effect between a column's "
            "groups. The p-values are adjusted for the number of columns. A modifier marks who "
            "responds; changing it need not change the response.",
            ["Column", "Spread", "p"],
            [[e["name"], single(e["importance"], risk), p_text(e["p_value"])] for e in found],
            bars=[each["importance"] / largest for each in found],
        )
        rows = [
            [each["name"] * (place == 0), *_cells(summary, group)]
            for each in found
            if each["p_value"] < 0.05
            for place, group in enumerate(each["groups"])
        ]
        if rows:
            yield Grid(
                f"Effect{_of(summary, contrast)} by the clear modifiers",
                "They were picked for their differences, which may shrink in new patients. "
                f"{_unit(summary)} {FEW}",
                ["Column", "Group", "Rows", "Change"],
                rows,
                2,
            )


def rule(summary: Summary) -> Blocks:
    found, risk = summary["rule"], summary["outcome"]["risk"]
    yield advice(summary)
    yield Grid(
        f"A rule to {aim(summary)}",
        "It heeds this one outcome, and no cost or side effect.",
        ["Patients", "Treatment", "Share"],
        [
            [
                " and ".join(leaf["conditions"]) or "Everyone",
                arm_of(summary, leaf["arm"]),
                percent(leaf["share"]),
            ]
            for leaf in found["leaves"]
        ],
        2,
    )
    yield Grid(
        "The rule's value",
        f"In {found['n_sealed']:,} rows that took no part in choosing it, with 95% intervals.",
        ["", "Percent" if risk else "Outcome"],
        [
            ["Under the rule", amount(found["value"], risk)],
            *(
                [f"Less that under {arm_of(summary, label)} for everyone", amount(gain, risk)]
                for label, gain in found["against"].items()
                if gain["low"] != gain["high"]
            ),
        ],
    )


def _of(summary: Summary, contrast: Summary) -> str:
    return f" of {contrast['arm']}" * (len(summary["contrasts"]) > 1)


def _unit(summary: Summary) -> str:
    outcome = summary["outcome"]
    return f"Changes are in {outcome['endpoint']}{', in percentage points' * outcome['risk']}."


def _ratio(estimate: Summary) -> str:
    return "\u2013" if estimate["value"] is None else ratio(estimate)


def _cells(summary: Summary, group: Summary) -> list[str]:
    rows = f"{group['n_rows']:,}" if group["n_rows"] else "\u2013"
    return [group["label"], rows, amount(group["ate"], summary["outcome"]["risk"])]


def _series(label: str, x: Floats, estimates: Sequence[Summary], scale: int, style: Any) -> Series:
    y, low, high = (scale * np.array([each[key] for each in estimates]) for key in BOUNDS)
    return Series(label, x, y, low, high, style)
