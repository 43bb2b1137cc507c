"""The effects in plain words, for the page and the terminal alike."""

from typing import Any

from prognos.errors import counted, printable
from prognos.report.spelling import BOUNDS, aligned, figure, ratio, series_of, with_interval
from prognos.report.words import Summary

Bounded = dict[str, Any]


def amount(estimate: Bounded, risk: bool) -> str:
    """With its interval. A risk, or a change in one, is in percentage points."""
    if estimate["value"] is None:
        return "\u2013"
    if not risk:
        return with_interval(estimate)
    return "{} ({} to {})".format(*(single(estimate[key], risk) for key in BOUNDS))


def amount_said(estimate: Bounded, risk: bool) -> str:
    return amount(estimate, risk).replace(" (", " percentage points" * risk + " (95% interval ", 1)


def single(value: float | None, risk: bool) -> str:
    return "\u2013" if value is None else f"{100 * value:z.1f}" if risk else figure(value)


def p_text(p: float | None) -> str:
    return "\u2013" if p is None else "<0.001" if p < 0.001 else ">0.9" if p > 0.9 else f"{p:.2g}"


def p_said(p: float) -> str:
    text = p_text(p)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def arm_of(summary: Summary, label: str) -> str:
    return f"{summary['treatment']['column']} = {label}"


def main(summary: Summary) -> list[Summary]:
    return [each for each in summary["averages"] if not each["endpoint"]]


def finding(summary: Summary, average: Summary) -> str:
    ate, risk, label = average["ate"], average["risk"], average["label"]
    control = arm_of(summary, summary["treatment"]["control"])
    lead = f"Compared with {control}, {arm_of(summary, average['arm'])}"
    if ate["low"] <= 0 <= ate["high"]:
        return f"{lead} has no clear effect on {label}: the change is {amount_said(ate, risk)}."
    if ate["value"] < 0:
        size = {"value": -ate["value"], "low": -ate["high"], "high": -ate["low"]}
        return f"{lead} lowers {label} by {amount_said(size, risk)}."
    return f"{lead} raises {label} by {amount_said(ate, risk)}."


def proviso(summary: Summary) -> str:
    if summary["treatment"]["randomised"]:
        lost = " It assumes that the rows set aside are like the rest." * bool(
            summary["flow"]["set_aside"]
        )
        return f"The arms were randomised, and the estimate is adjusted for chance imbalance.{lost}"
    return (
        "That holds only if the baseline columns include all that shaped both the treatment and "
        "the outcome, which the data cannot show."
    )


def variation(summary: Summary) -> str:
    test = summary["heterogeneity"]
    if not test["varies"]:
        p_value = p_said(test["p_value"])
        return f"There is no clear sign that the effect differs between patients ({p_value})."
    names = [each["name"] for each in summary["features"] if each["p_value"] < 0.05][:4]
    by = f", above all with {series_of(names)}" if names else ""
    return f"The effect differs between patients ({p_said(test['p_value'])}){by}."


def aim(summary: Summary) -> str:
    outcome = summary["outcome"]
    return f"{'raise' if outcome['better'] == 'higher' else 'lower'} {outcome['endpoint']}"


def advice(summary: Summary) -> str:
    rule, outcome = summary["rule"], summary["outcome"]
    if len(rule["leaves"]) == 1:
        return f"To {aim(summary)}, no short rule did better than one treatment for everyone."
    gain, sign = rule["against"][rule["single"]], 1 if outcome["better"] == "higher" else -1
    clear = min(sign * gain["low"], sign * gain["high"]) > 0
    return (
        f"To {aim(summary)}, a short rule was {'' if clear else 'not clearly '}better than "
        f"{arm_of(summary, rule['single'])} for everyone: in patients who did not choose it, the "
        f"change is {amount_said(gain, outcome['risk'])}."
    )


def result_lines(summary: Summary) -> list[str]:
    arms = ", ".join(f"{label} ({n:,})" for label, n in summary["treatment"]["arms"].items())
    data = (
        f"{counted(summary['n_rows'], 'row')}, {counted(summary['n_features'], 'baseline column')}"
    )
    table = [["", "change (95% interval)", "ratio", "unadjusted"]]
    for each in summary["averages"]:
        table.append(
            [
                each["label"].removeprefix("the ")
                + ", in points" * each["risk"]
                + f", {each['arm']}" * (len(summary["contrasts"]) > 1),
                amount(each["ate"], each["risk"]),
                "\u2013" if each["ratio"]["value"] is None else ratio(each["ratio"]),
                single(each["unadjusted"], each["risk"]),
            ]
        )
    lines = [
        *(finding(summary, each) for each in main(summary)),
        proviso(summary),
        variation(summary),
        f"Arms:    {arms}; {summary['overlap']['share']:.0%} of the patients are in the overlap",
        f"Data:    {data}; {counted(summary['n_trials'], 'candidate')} in "
        f"{summary['seconds']:.1f} s",
        *aligned(table),
        advice(summary),
    ]
    return [printable(line) for line in lines]
