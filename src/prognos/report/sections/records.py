"""Records over time: accuracy at each step, alerts, variables and windows, and what to measure."""

from dataclasses import replace
from typing import Any

import numpy as np

from prognos.report.document import Blocks, Grid, Material
from prognos.report.sections.reliance import ranked
from prognos.report.spelling import estimates_as_series, figure, percent, series_of, with_interval
from prognos.tasks.charts import Chart, Series


def _of(material: Material, key: str) -> Any:
    return material.summary.get("records", {}).get(key)


def in_a_sentence(found: dict[str, Any]) -> str:
    return (
        f"Predictions were made {found['when']}, from the events up to and including that moment. "
        f"{found['n_variables']:,} variables were summarised over the last "
        f"{series_of(found['windows'])} and over the whole record, and windows and summaries "
        "were chosen within each fold."
    )


def on_a_ward(found: dict[str, Any]) -> str:
    """At the threshold that catches most, less the share of time under alert."""
    each = max(found["alerts"], key=lambda each: each["caught"] - 2 * each["flagged"])
    ahead = (
        f", a median of {each['warning']:.3g} {found['unit'] or 'units'} ahead"
        if each["warning"]
        else ""
    )
    return (
        f"Alerting at a risk of {percent(each['threshold'])} would catch "
        f"{percent(each['caught'])} of the events{ahead}, with {_rounded(100 * each['rate'])} "
        f"alerts in 100 {_exposure(found)}."
    )


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _exposure(found: dict[str, Any]) -> str:
    return "patient-days" if found["unit"] else "units of patients' time"


def over_time(material: Material) -> Blocks:
    key = material.headline
    periods = [
        each
        for each in _of(material, "over_time") or ()
        if each["estimate"][key]["value"] is not None
    ]
    if _of(material, "running"):
        yield (
            "Each patient has a row for each step, and all of a patient's rows stay in one fold. "
            "Elsewhere in this report, counts and shares of patients are of those rows."
        )
    if len(periods) > 1:
        yield Chart(
            "Accuracy over time",
            "Among the steps in each stretch of time. Bars are 95% intervals.",
            f"{(_of(material, 'unit') or 'time').capitalize()} since the start",
            material.task.metrics[key].label,
            [estimates_as_series({each["time"]: each["estimate"][key] for each in periods})],
            reference=None,
        )


def alerts(material: Material) -> Blocks:
    if not (found := _of(material, "alerts")):
        return
    exposure, unit = _exposure(material.summary["records"]), _of(material, "unit") or "time"
    rates, caught = (100 * np.array([each[key] for each in found]) for key in ("rate", "caught"))
    yield Chart(
        "Events caught against alerts raised",
        "Each point is one threshold of the table below.",
        f"Alerts in 100 {exposure}",
        "Events caught (%)",
        [Series("", rates, caught, style="joined")],
        reference=None,
        y_limits=(0, 100),
    )
    until = (
        "the event"
        if "horizons" in material.summary["outcome"]
        else "the last step that has the outcome"
    )
    yield Grid(
        f"Alerts for {found[0]['of']}",
        "An alert is raised when the risk reaches the threshold, and lasts until it falls "
        "below. An event is caught if an alert is on at any step that has it as its outcome, "
        f"and such an alert is right. The warning runs from the first such step to {until}.",
        [
            "Threshold",
            f"Alerts in 100 {exposure}",
            "Time under alert",
            "Events caught",
            "Alerts that are right",
            f"Median warning ({unit})",
        ],
        [
            [
                percent(each["threshold"]),
                _rounded(100 * each["rate"]),
                *(percent(each[key]) for key in ("flagged", "caught", "right")),
                "\u2013" if each["warning"] is None else f"{each['warning']:.3g}",
            ]
            for each in found
        ],
    )


def variables(material: Material) -> Blocks:
    if not (found := _of(material, "importance")) or not found["variables"]:
        return
    rise = f"How much the error ({material.loss_name}) grows in held-out patients when"
    for key, title, caption, heading in (
        (
            "variables",
            "Importance by variable",
            f"{rise} all of a variable's summaries are shuffled together.",
            "Variable",
        ),
        (
            "windows",
            "Importance by window",
            f"{rise} all the summaries of one window are shuffled together.",
            "Window",
        ),
    ):
        grid = ranked(
            title,
            caption,
            [
                ([each["name"]], {k: each[k] for k in ("value", "low", "high")})
                for each in found[key]
            ],
        )
        yield replace(grid, header=[heading, *grid.header[1:]])
    windows, crossed = (
        [each["name"] for each in found["windows"]],
        [each for each in found["variables"] if each["windows"]],
    )
    if not crossed:
        return
    top = max(1e-12, *(value or 0 for each in crossed for value in each["windows"].values()))
    yield Grid(
        "Importance by variable and window",
        "The same rise, for one variable in one window. A dash marks one that had too few values.",
        ["Variable", *(name.capitalize() for name in windows)],
        [
            [
                each["name"],
                *(
                    figure(each["windows"][w], top / 10) if w in each["windows"] else "\u2013"
                    for w in windows
                ),
            ]
            for each in crossed
        ],
    )


def measuring(material: Material) -> Blocks:
    if not (policies := _of(material, "measuring")):
        return
    label = material.task.metrics[material.headline].label
    yield Grid(
        "What to measure, and when",
        "Held-out patients' records were replayed. A policy saw only the results that it had paid "
        "for, and asked for a test when its expected gain was worth its cost. The model was not "
        "refitted to the sparser records. Brackets give 95% intervals.",
        ["Measuring", "Cost for each prediction", label, "At random, for the same cost"],
        [
            [
                each["name"],
                f"{each['cost']:,.4g}",
                with_interval(each["estimate"]),
                with_interval(each["at_random"]) if each["at_random"] else "",
            ]
            for each in policies
        ],
    )
    chosen = estimates_as_series({each["cost"]: each["estimate"] for each in policies[:-1]})
    chance = estimates_as_series(
        {each["cost"]: each["at_random"] or each["estimate"] for each in policies[:-1]}
    )
    yield Chart(
        "Accuracy against the cost of measuring",
        "The dashed line has every measurement that was recorded, which cost "
        f"{policies[-1]['cost']:,.4g}.",
        "Cost for each prediction",
        label,
        [
            replace(chosen, label="by expected gain"),
            replace(chance, label="at random", low=None, high=None),
        ],
        reference=policies[-1]["estimate"]["value"],
    )
