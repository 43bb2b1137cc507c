"""A summary in plain words, for the page and the terminal alike."""

import math
from dataclasses import dataclass
from typing import Any

from prognos.errors import counted, printable
from prognos.search.portfolio import CONSTANT, PLAIN_LINEAR
from prognos.tasks import Task

Summary = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    predicts: bool
    headline: str
    meaning: str
    added: str
    """Whether machine learning added anything."""


def figure(value: float | None, like: float | None = None) -> str:
    """Three decimals, or three digits for a value that is large or tiny; `like` sets the size."""
    if value is None:
        return "n/a"
    size = abs(value if like is None else like)
    digits = 2 - math.floor(math.log10(size)) if size else 3
    decimals = 3 if 0.005 <= size < 1 or not size else max(digits, 0)
    return f"{value:z,.{decimals}f}"


def with_interval(
    estimate: dict[str, float | None], joint: str = "", like: float | None = None
) -> str:
    if estimate["value"] is None:
        return "cannot be estimated"
    size = max(abs(bound or 0) for bound in (*estimate.values(), like))
    value, low, high = (figure(estimate[key], size) for key in ("value", "low", "high"))
    return f"{value} ({joint}{low} to {high})"


def ratio(estimate: dict[str, Any]) -> str:
    """Two decimals, as journals print them, and the interval if there is one."""
    value, low, high = (estimate[key] for key in ("value", "low", "high"))
    return f"{value:,.2f}" + ("" if low is None else f" ({low:,.2f} to {high:,.2f})")


def verdict(summary: Summary, task: Task) -> Verdict:
    key, metric = next(iter(task.metrics.items()))
    estimate, target = summary["estimate"][key], summary["target"]
    stated = f"{metric.label} {with_interval(estimate, '95% interval ')}"
    if not any(row["name"] != CONSTANT and "scores" in row for row in summary["leaderboard"]):
        headline = f"Only the constant model of {target!r} was fitted."
        return Verdict(False, headline, "No other candidate finished; see the warnings.", "")
    if estimate["value"] is None:
        headline = f"The {metric.label} of the model of {target!r} cannot be estimated."
        cause = "Too few of the patients who were scored together differ in their outcome."
        return Verdict(False, headline, cause, "")
    if estimate["low"] <= metric.chance:
        return Verdict(
            False,
            f"No model of {target!r} clearly beat giving everyone the same prediction: {stated}.",
            "Either these columns say little about the outcome, or there are too few patients to "
            "show it. Do not rely on this model, or on its ranking of predictors.",
            "",
        )
    headline = f"The model predicts {target!r} with {stated}."
    return Verdict(True, headline, task.interpret(estimate["value"]), _added(summary))


def _added(summary: Summary) -> str:
    gain = summary["gains"].get(PLAIN_LINEAR, {}).get(summary["metric"], {})
    if gain.get("value") is None:
        return ""
    if gain["low"] > 0:
        return "Machine learning helped: the model beats a plain linear one."
    if gain["high"] < 0:
        return "Machine learning did not help: a plain linear model does better."
    return "Machine learning added no clear gain over a plain linear model."


def result_lines(summary: Summary, task: Task) -> list[str]:
    """The result in at most nine lines."""
    said = verdict(summary, task)
    data = f"{counted(summary['n_rows'], 'row')}, {counted(summary['n_features'], 'predictor')}"
    if summary["excluded"]:
        data += f" ({counted(len(summary['excluded']), 'column')} left out)"
    search = f"{counted(summary['n_trials'], 'candidate')} in {summary['seconds']:.1f} s"
    if site := summary["validation"]["site"]:
        search += f", leaving out each {site!r}"
    if order := summary["validation"]["order_by"]:
        search += f", forward in {order!r}"
    table = [["", "model (95% interval)", *reversed(summary["baselines"])]]
    keys = dict.fromkeys([next(iter(task.metrics)), summary["metric"], *task.metrics])
    for key in list(keys)[:3]:
        own, baselines = summary["estimate"][key], reversed(summary["baselines"].values())
        others = [figure(each[key]["value"], own["high"]) for each in baselines]
        table.append([task.metrics[key].label, with_interval(own), *others])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    leading = [each["name"] for each in summary["features"][:5] if each["importance"] > 0]
    lines = [
        said.headline,
        said.added if said.predicts else said.meaning,
        f"Outcome: {summary['outcome']['description']}",
        f"Data:    {data}; {search}",
        *("  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in table),
        f"Most important: {', '.join(leading)}" if leading and said.predicts else "",
    ]
    return [printable(line) for line in lines if line]
