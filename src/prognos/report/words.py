"""A summary in plain words, for the page and the terminal alike."""

import math
from dataclasses import dataclass
from typing import Any

from prognos.discovery.sizes import TOLERANCE
from prognos.errors import counted, printable
from prognos.report.document import Material
from prognos.report.spelling import aligned, figure, percent, series_of, with_interval
from prognos.search.portfolio import CONSTANT, COVARIATES, PLAIN_LINEAR
from prognos.tasks import Task

Summary = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    predicts: bool
    headline: str
    meaning: str
    added: str
    """Whether machine learning added anything."""


def assumed_rate(material: Material) -> str:
    """How common the outcome is among the patients for whom the predictions are right."""
    task, outcome, model = material.task, material.summary["outcome"], material.model
    rates = outcome["rates"]
    if not task.risky:
        return (
            "Its predictions are for patients like those it was fitted to. Here the mean "
            f"outcome is {figure(rates['prediction'])}."
        )
    names = sorted((name for name in task.leading if name in rates), key=lambda name: -rates[name])[
        :6
    ]
    found = series_of(
        [f"{percent(rates[name])} have {task.labels_of_outputs[name]}" for name in names]
    )
    if material.external:
        means = model.origin.means
        before = series_of([percent(means[name]) for name in names if name in means])
        return (
            f"In this cohort, {found}."
            + f" The model's risks assume {before}, among patients like those it was fitted to."
            * bool(before)
        )
    if outcome["prevalence"]:
        return (
            f"Its risks assume patients of whom {found}, as --prevalence gave. They are "
            "corrected to that from this sample's rate."
        )
    mend = "; for a case-control sample, give --prevalence" * (
        len(task.labels_of_outputs) == 1 and "positive" in outcome
    )
    return (
        f"Its risks assume patients of whom {found}, as in this cohort. They will be off where "
        f"the outcome is commoner or rarer{mend}."
    )


def update_line(summary: Summary, task: Task) -> str:
    if not (update := summary.get("update")):
        return ""
    gain = (
        f"{task.metrics[update['metric']].in_words} "
        f"{with_interval(update['gain'], '95% interval ')}"
    )
    if update["too_narrow"] and (update["gain"]["low"] or 0) <= 0:
        return (
            "The update was needed: the earlier model's intervals or sets were too narrow "
            f"here. Once {update['method']}, it gains in {gain}."
        )
    if (update["gain"]["high"] or 0) < 0:
        return (
            "The update was not needed, and made the model worse, so keep the earlier one. The "
            f"change is {gain}."
        )
    if update["needed"]:
        return (
            f"The update was needed: {update['method']}, the model does clearly better here. It "
            f"gains in {gain}."
        )
    return (
        f"The update was not clearly needed, so the earlier model can be kept. Once "
        f"{update['method']}, it gains in {gain}."
    )


def price_line(summary: Summary, task: Task) -> str:
    if not (full := summary.get("unrestricted")):
        return ""
    key, metric = next(iter(task.metrics.items()))
    gain = full["gain"][key]
    aim = "a signature" if full["held_to"] == "signature" else "printable"
    cost = "a clear cost" if (gain["low"] or 0) > 0 else "no clear cost"
    return (
        f"Being {aim} had {cost}: the unrestricted model gains "
        f"{with_interval(gain, '95% interval ')} in {metric.label}."
    )


def signature_line(summary: Summary, task: Task) -> str:
    if not (found := summary.get("signature")):
        return ""
    label = next(iter(task.metrics.values())).label
    if not summary["signatures"]:
        rival = "the covariates" if COVARIATES in summary["gains"] else "chance"
        return f"No signature clearly beat {rival}, so none is given."
    names = summary["signatures"][0]
    listed = (
        f"{counted(len(names), 'marker')} "
        f"({', '.join(names[:10])}{' and more' * (len(names) > 10)})"
    )
    if found["is_model"]:
        return f"The model is a signature of {listed}."
    near = {
        True: f"That is within {TOLERANCE} of the full model.",
        False: f"That is over {TOLERANCE} below the full model: the signal is spread over many "
        "features.",
        None: f"The sample is too small to tell whether that is within {TOLERANCE} of the "
        "full model.",
    }[found["adequate"]]
    return (
        f"A signature of {listed} has {label} "
        f"{with_interval(found['estimate'], '95% interval ')}. {near}"
    )


def genetics_line(summary: Summary) -> str:
    said = []
    if found := summary.get("genetics"):
        leading = ", ".join(each["gene"] or each["name"] for each in found["loci"][:3])
        said.append(
            f"Of {counted(found['n_variants'], 'variant')}, {found['n_significant']:,} reached "
            f"significance, led by {leading}."
            if leading
            else f"None of {counted(found['n_variants'], 'variant')} is significant by itself."
        )
    if pairs := [" \u00d7 ".join(each["features"]) for each in summary.get("interactions", [])]:
        said.append(f"Interactions: {'; '.join(pairs[:3])}{' and more' * (len(pairs) > 3)}.")
    return " ".join(said)


def when_line(summary: Summary) -> str:
    if not (found := summary.get("records")):
        return ""
    ahead = f" It forecasts {series_of(found['ahead'])} ahead." * bool(found["ahead"])
    ahead += " Its horizons count from then." * ("horizons" in summary["outcome"])
    ahead += " Counts are of steps." * (summary["n_rows"] > found["n_table_rows"])
    return f"It predicts {found['when']}, from the events up to then.{ahead}"


def most_important(summary: Summary) -> list[str]:
    """With events, whole variables stand for their summaries."""
    if variables := summary.get("records", {}).get("importance", {}).get("variables"):
        return [each["name"] for each in variables[:5] if (each["value"] or 0) > 0]
    return [each["name"] for each in summary["features"][:5] if each["importance"] > 0]


def gain_line(summary: Summary, task: Task) -> str:
    key, metric = next(iter(task.metrics.items()))
    if not (gain := summary["estimate"].get(f"{key}_gain")):
        return ""
    how = "clearly add to" if (gain["low"] or 0) > 0 else "add nothing clear to"
    rival = "ancestry and any covariates" if summary["validation"]["ancestry"] else "the covariates"
    return (
        f"The other columns {how} {rival}: {metric.label} gains "
        f"{with_interval(gain, '95% interval ')}."
    )


def verdict(summary: Summary, task: Task) -> Verdict:
    key, metric = next(iter(task.metrics.items()))
    estimate, target = summary["estimate"][key], summary["target"]
    stated = f"{metric.label} {with_interval(estimate, '95% interval ')}"
    external = summary["validation"]["external"]
    if not external and not any(
        row["name"] != CONSTANT and "scores" in row for row in summary["leaderboard"]
    ):
        headline = f"Only the constant model of {target!r} was fitted."
        return Verdict(False, headline, "No other candidate finished; see the warnings.", "")
    if estimate["value"] is None:
        headline = f"The {metric.label} of the model of {target!r} cannot be estimated."
        cause = "Too few of the patients who were scored together differ in their outcome."
        return Verdict(False, headline, cause, "")
    if external:
        return _external(summary, task, stated)
    if estimate["low"] <= metric.chance:
        return Verdict(
            False,
            f"No model of {target!r} clearly beat giving everyone the same prediction: {stated}.",
            "Either these columns say little about the outcome, or there are too few patients to "
            "show it. Do not rely on this model, or on its ranking of predictors.",
            "",
        )
    headline = f"The model predicts {target!r} with {stated}."
    return Verdict(
        True,
        headline,
        task.interpret(estimate["value"]),
        gain_line(summary, task) or price_line(summary, task) or _added(summary),
    )


def _external(summary: Summary, task: Task, stated: str) -> Verdict:
    key, metric = next(iter(task.metrics.items()))
    now, before, said = summary["estimate"][key], summary["development"].get(key, {}), ""
    if before.get("value") is not None:
        reach = math.hypot(*((each["high"] - each["low"]) / 2 for each in (now, before)))
        change = now["value"] - before["value"]
        how = "about the same as" if abs(change) < 0.03 else "above" if change > 0 else "below"
        chance = ", though chance could explain the gap" * (0.03 <= abs(change) <= reach)
        said = f"That is {how} the {figure(before['value'])} expected from development{chance}."
    if now["low"] <= metric.chance:
        headline = (
            f"In this cohort, the model of {summary['target']!r} did not clearly beat "
            f"chance: {stated}."
        )
        return Verdict(False, headline, f"Do not rely on it for patients like these. {said}", "")
    headline = f"In this cohort, the model predicts {summary['target']!r} with {stated}."
    return Verdict(True, headline, task.interpret(now["value"]), said)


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
    """The result in a few lines."""
    said = verdict(summary, task)
    data = f"{counted(summary['n_rows'], 'row')}, {counted(summary['n_features'], 'predictor')}"
    if summary["excluded"]:
        data += f" ({counted(len(summary['excluded']), 'column')} left out)"
    search = f"{counted(summary['n_trials'], 'candidate')} in {summary['seconds']:.1f} s"
    if summary["validation"]["external"]:
        search = f"validated in {summary['seconds']:.1f} s"
    elif summary["validation"]["sealed"]:
        search += f", tested on {summary['validation']['n_scored']:,} sealed rows"
    elif site := summary["validation"]["site"]:
        search += f", leaving out each {site!r}"
    elif order := summary["validation"]["order_by"]:
        search += f", forward in {order!r}"
    table = [["", "model (95% interval)", *reversed(summary["baselines"])]]
    keys = dict.fromkeys([next(iter(task.metrics)), summary["metric"], *task.metrics])
    for key in list(keys)[:3]:
        own, baselines = summary["estimate"][key], reversed(summary["baselines"].values())
        others = [figure(each[key]["value"], own["high"]) for each in baselines]
        table.append([task.metrics[key].label, with_interval(own), *others])
    leading = most_important(summary)
    lines = [
        said.headline,
        said.added if said.predicts else said.meaning,
        update_line(summary, task),
        f"Outcome: {summary['outcome']['description']}",
        f"Data:    {data}; {search}",
        when_line(summary),
        f"Drift:   {drift['n_drifted']:,} of the predictors changed notably; "
        f"{drift['overall']:.2f} deviations overall"
        if (drift := summary.get("drift"))
        else "",
        *aligned(table),
        signature_line(summary, task) if said.predicts else "",
        genetics_line(summary),
        f"Most important: {', '.join(leading)}" if leading and said.predicts else "",
    ]
    return [printable(line) for line in lines if line]
