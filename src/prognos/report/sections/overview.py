"""The first screen: the questions that any reader has, each answered in a sentence or two."""

from typing import Any

from prognos.arrays import how_many
from prognos.assess.decisions import Outcomes, round_thresholds
from prognos.errors import counted
from prognos.report.document import Material
from prognos.report.sections.records import on_a_ward
from prognos.report.spelling import figure, percent, series_of
from prognos.report.words import (
    assumed_rate,
    genetics_line,
    most_important,
    signature_line,
    update_line,
    verdict,
    when_line,
)


def overview(material: Material) -> dict[str, str]:
    summary, predicts = material.summary, verdict(material.summary, material.task).predicts
    leading = most_important(summary) if "records" in summary else material.leading(5)
    answers = {
        "When does it predict?": when_line(summary),
        "Was an update needed?": update_line(summary, material.task),
        "What would it do in practice?": _in_practice(material) if predicts else "",
        "Can its numbers be taken at face value?": _face_value(material) if predicts else "",
        "What does it rely on most?": ", ".join(leading) if predicts else "",
        "Which variants matter?": genetics_line(summary),
        "Would a few markers do?": signature_line(summary, material.task) if predicts else "",
        "Are these patients like the first ones?": _alike(material),
        "Were there enough patients?": _enough(material),
        "Whom is it for?": assumed_rate(material),
    }
    return {question: answer for question, answer in answers.items() if answer}


def _in_practice(material: Material) -> str:
    summary = material.summary
    if summary.get("records", {}).get("alerts"):
        return on_a_ward(summary["records"])
    # Of several classes, the commonest is usually the well.
    questions = sorted(
        material.evidence.leading(3).values(), key=lambda q: q.rate if not q.when else -q.rate
    )
    if not material.task.risky:
        error, constant = (
            each["mae"]["value"] for each in (summary["estimate"], summary["baselines"]["constant"])
        )
        return (
            f"A prediction is off by {figure(error)} on average. Giving everyone the same value "
            f"would be off by {figure(constant)}."
        )
    if not questions:
        return ""
    each = Outcomes.at(round_thresholds(questions[0]), questions[0])
    best = int((each.sensitivity + each.specificity).argmax())
    found, alarms, cases = (
        round(1000 * share) for share in (each.found[best], each.alarms[best], each.rate)
    )
    return (
        f"Of 1,000 patients, about {cases} have {questions[0].name}. Flagging those with a risk of "
        f"{percent(each.thresholds[best])} or more would find {found} of them, and raise "
        f"{counted(alarms, 'false alarm')}."
    )


def _face_value(material: Material) -> str:
    summary, risky = material.summary, material.task.risky
    noun, faults, vague = "risks" if risky else "predictions", list[str](), False
    questions, scale = material.evidence.leading(8), 1 if risky else summary["outcome"]["sd"]
    for name, question in questions.items():
        slope, intercept = summary["calibration"]["outputs"][name].values()
        if slope["value"] is None:
            return ""
        which = f" for {question.label}" * (len(questions) > 1)
        if abs(intercept["value"]) > 0.1 * scale and intercept["low"] * intercept["high"] > 0:
            faults.append(
                f"too {'low' if intercept['value'] > 0 else 'high'}{which or ' on average'}"
            )
        if abs(slope["value"] - 1) > 0.1 and not slope["low"] <= 1 <= slope["high"]:
            faults.append(f"too {'extreme' if slope['value'] < 1 else 'cautious'}{which}")
        vague |= slope["high"] - slope["low"] > 0.6
    if any(_far_off(site, material) for site in summary["sites"]):
        faults.append("well off at some sites")
    if faults:
        return (
            f"No: the {noun} are {series_of(faults)}."
            + " An update can mend that." * material.external
        )
    if material.external and summary["uncertainty"].get("too_narrow"):
        return (
            f"The {noun} can, but not their intervals or sets, which held for only "
            f"{percent(summary['uncertainty']['covered'])} of the patients."
        )
    if vague:
        return f"No fault shows in the {noun}, but there are too few patients to be sure."
    return f"Yes: the {noun} agree with what happened, within chance or nearly."


def _far_off(site: dict[str, Any], material: Material) -> bool:
    """By over a fifth of the outcome's spread, and by three standard errors."""
    if site["observed"] is None:
        return False
    predicted = site["predicted"]
    spread = (
        (predicted * (1 - predicted)) ** 0.5
        if material.task.risky
        else material.summary["outcome"]["sd"]
    )
    return bool(abs(site["observed"] - predicted) > spread * max(0.2, 3 / site["n_rows"] ** 0.5))


def _alike(material: Material) -> str:
    if not (drift := material.summary.get("drift")):
        return ""
    count = f"{drift['n_drifted']:,} of {counted(material.summary['n_features'], 'predictor')}"
    answer = (
        f"No: {count} differ notably." if drift["n_drifted"] else "No predictor differs notably."
    )
    return f"{answer} {percent(drift['outside'])} of the patients lie outside the training range."


def _enough(material: Material) -> str:
    summary = material.summary
    had = (
        f"{counted(summary['n_groups'], 'patient')} and "
        f"{counted(summary['n_features'], 'predictor')}"
    )
    if material.external:
        groups = material.evidence.groups
        sides = [
            side
            for q in material.evidence.leading(8).values()
            for side in (q.observed > 0, q.observed == 0)
        ]
        cases = [how_many(groups[side]) for side in sides]
        few = min(cases, default=0) < 100 if material.task.risky else summary["n_groups"] < 235
        usual = "100 with each outcome and 100 without" if material.task.risky else "235"
        return (
            f"{'No' if few else 'Yes'}: there were {had}. A validation usually needs at least "
            f"{usual}."
        )
    needed = max(summary["sample_size"]["needed"].values())
    if summary["n_groups"] >= needed:
        return f"Yes: there were {had}, and the usual criteria ask for {needed:,}."
    return (
        f"No: there were {had}, and the usual criteria ask for {needed:,}. More may give a "
        "better, steadier model."
    )
