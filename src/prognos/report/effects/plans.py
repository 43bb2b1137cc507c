"""The result of a study of treatment plans, for the terminal and as a page."""

from importlib.metadata import version
from itertools import chain
from typing import Any

import numpy as np

from prognos.errors import counted, printable
from prognos.model.model import Model
from prognos.report.document import Blocks, Grid, Noted
from prognos.report.spelling import BOUNDS, aligned, figure, with_interval
from prognos.report.words import Summary, Verdict
from prognos.tasks.charts import Chart, Series

PROVISO = (
    "This holds only if the records have all that shaped both the treatment at each step and the "
    "outcome."
)


def _finding(summary: Summary, plan: dict[str, Any]) -> str:
    change, treatment = plan["difference"], summary["treatment"]
    how = (
        "has no clear effect on"
        if plan["p_value"] >= 0.05
        else "raises"
        if change["value"] > 0
        else "lowers"
    )
    return (
        f"Against {treatment['control']!r}, giving {treatment['column']} {plan['name']!r} {how} "
        f"{summary['outcome']['description']}: {with_interval(change, '95% interval ')}."
    )


def _rows(summary: Summary) -> list[list[str]]:
    return [
        [
            each["name"],
            with_interval(each["mean"]),
            with_interval(each["difference"]) if each["difference"] else "",
            figure(each["as_observed"], each["mean"]["high"]),
            f"{each['followers']:,}",
        ]
        for each in summary["plans"]
    ]


def result_lines(summary: Summary) -> list[str]:
    lines = [
        *(_finding(summary, each) for each in summary["plans"][1:]),
        PROVISO,
        f"Data:    {counted(summary['n_groups'], 'patient')}, "
        f"{counted(summary['treatment']['steps'], 'step')}; "
        f"{counted(summary['n_trials'], 'candidate')} in {summary['seconds']:.1f} s",
        *aligned(
            [
                ["plan", "expected (95% interval)", "difference", "unadjusted", "followers"],
                *_rows(summary),
            ]
        ),
    ]
    return list(map(printable, lines))


def page(summary: Summary, model: Model) -> str:
    from prognos.report.effects.methods import failed  # These load the plotting library.
    from prognos.report.page import rendered
    from prognos.report.sections.methods import columns
    from prognos.report.sections.participants import steps

    others = summary["plans"][1:]
    headline = " ".join(_finding(summary, each) for each in others)
    sections = {
        "The patients": [steps(summary, "compared")],
        "The plans": _plans(summary),
        "Methods": chain(
            [_methods(summary)],
            columns(summary, model, "Adjusted for, at each step"),
            failed(summary),
        ),
    }
    heading = f"Plans for {summary['treatment']['column']}, and {summary['target']}"
    said = Verdict(any(each["p_value"] < 0.05 for each in others), headline, PROVISO, "")
    return rendered(summary, heading, said, {}, sections)


def _plans(summary: Summary) -> Blocks:
    plans = summary["plans"]
    yield Grid(
        "Outcomes under each plan",
        "Expected is the mean outcome, had every patient followed the plan. Unadjusted is that of "
        "those who did, who may differ from the rest. Under each name, a filled mark is a step "
        "with treatment. Brackets give 95% intervals.",
        ["Plan", "Expected", "Difference", "Unadjusted", "Followers", "Worth, once weighted"],
        [
            [
                Noted(name, "".join("\u25cb\u25cf"[given] for given in plan["treated"])),
                *row,
                f"{plan['effective']:,.0f}",
            ]
            for plan, (name, *row) in zip(plans, _rows(summary), strict=True)
        ],
    )
    places, means = (
        np.arange(len(plans)),
        np.array([[each["mean"][key] for each in plans] for key in BOUNDS]),
    )
    unadjusted = np.array([each["as_observed"] for each in plans], float)
    yield Chart(
        "Expected and unadjusted outcomes",
        "Where the two differ, the treatment went to patients of a different kind.",
        "Plan",
        summary["outcome"]["description"].removeprefix("the ").capitalize(),
        [
            Series("expected", places - 0.05, means[0], means[1], means[2], "points"),
            Series("unadjusted", places + 0.05, unadjusted, style="points"),
        ],
        reference=None,
        tick_labels=[each["name"] for each in plans],
    )


def _methods(summary: Summary) -> str:
    return (
        f"We compared sustained plans for {summary['treatment']['column']!r} in "
        f"{counted(summary['n_groups'], 'patient')}, using Prognos {version('prognos')} (seed "
        f"{summary['validation']['seed']}). There were "
        f"{counted(summary['treatment']['steps'], 'step')}, {summary['records']['when']}. "
        "Time-varying confounding was adjusted for by sequential regression on summaries of "
        "the events up to each step, and on earlier treatment. The estimates were augmented by "
        "inverse weights for the chance of each step's treatment "
        "and of staying in view (Bang and Robins 2005). Each model was a stacked ensemble, "
        "cross-fitted over five folds of patients. Intervals come from the influence function."
    )
