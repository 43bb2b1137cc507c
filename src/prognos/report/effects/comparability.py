"""Whether the arms can be compared, and what that rests on."""

import numpy as np

from prognos.effects.analysis import Effects
from prognos.report.document import Blocks, Grid, Listing, Noted
from prognos.report.effects.words import amount_said, arm_of, main
from prognos.report.spelling import percent
from prognos.report.words import Summary
from prognos.tasks.charts import SMALLEST_BIN, Chart, Series

BALANCED, MOST_PLOTTED, MOST_LISTED = 0.1, 12, 30


def overlap(summary: Summary, effects: Effects) -> Blocks:
    if summary["treatment"]["randomised"]:
        yield "The arms were randomised, so every patient could have had each of them."
        return
    least = " and ".join(
        f"{percent(chance)} of {arm_of(summary, label)}"
        for label, chance in summary["overlap"]["least"].items()
    )
    yield (
        f"{percent(summary['overlap']['share'])} of the patients are in the overlap: their "
        f"baseline values gave them a chance of at least {least}. For the others, effects are "
        "extrapolated, and predictions have in_overlap false."
    )
    for each in main(summary):
        if each["in_overlap"]["value"] is not None:
            change = amount_said(each["in_overlap"], each["risk"])
            yield f"In the overlap alone, {arm_of(summary, each['arm'])} has the effect {change}."
    arms = effects.fitter.arms
    count = int(np.clip(arms.members.sum(axis=1).min() // SMALLEST_BIN, 4, 20))
    edges = np.linspace(0, 1, count + 1)
    for arm in range(1, len(arms)):
        chances = effects.assignment.between(arm)
        counts = {a: np.histogram(chances[arms.members[a]], edges)[0] for a in (0, arm)}
        yield Chart(
            f"Overlap of {arm_of(summary, arms.labels[arm])} and the control",
            "Each patient's chance of the treatment, from a model that had not seen them. Like "
            "patients can be compared where both curves are above zero.",
            f"Chance of {arm_of(summary, arms.labels[arm])}",
            "Share of the arm",
            [
                Series(
                    arm_of(summary, arms.labels[a]),
                    edges,
                    np.append(n, n[-1]) / n.sum(),
                    style="steps",
                )
                for a, n in counts.items()
            ],
            reference=None,
        )


def balance(summary: Summary) -> Blocks:
    rows, weighted = summary["balance"], not summary["treatment"]["randomised"]
    shown, whens = rows[:MOST_PLOTTED], ("before", "after")[: 1 + weighted]
    yield Chart(
        "Balance of the baseline columns",
        f"Those that differ most between the arms. Under {BALANCED} is usually called balanced.",
        "",
        "Standardised difference",
        [
            Series(
                f"{when} weighting",
                np.arange(len(shown), dtype=float),
                np.array([each[when] for each in shown]),
                style="points",
            )
            for when in whens
        ],
        reference=BALANCED,
        tick_labels=[each["name"][:12] for each in shown],
    )
    yield Grid(
        "Standardised differences between the arms",
        "The largest of any arm from the control, and of any category. What weighting leaves is "
        "adjusted for by the model of the outcome.",
        ["Column", *["Before weighting", "After weighting"][: len(whens)]]
        if weighted
        else ["Column", "Difference"],
        [[each["name"], *(f"{each[when]:.2f}" for when in whens)] for each in rows[:MOST_LISTED]],
    )


def hidden_bias(summary: Summary) -> str:
    """The E-values, in words."""
    said = []
    for each in main(summary):
        if values := each["e_value"]:
            lead = f"For {arm_of(summary, each['arm'])}, something unmeasured"
            strength = (
                f"would have to make both the treatment and {'the' if each['risk'] else 'a high'} "
                f"outcome {values['estimate']:.2f} times as likely, or as unlikely,"
            )
            rest = (
                f"; {values['interval']:.2f} times would bring its interval to no effect."
                if values["interval"] > 1
                else ". Its interval already includes no effect."
            )
            said.append(f"{lead} {strength} to explain the estimate away (the E-value){rest}")
    return " ".join(said)


def assumptions(summary: Summary) -> Blocks:
    aside, timed = summary["flow"]["set_aside"], "horizons" in summary["outcome"]
    items = [
        Noted(
            "Every baseline column was fixed before treatment began.",
            "One that the treatment could change would hide part of its effect, or make one up.",
        ),
        Noted(
            "The allocation was truly random, with the same chances for everyone.",
            "If patients are counted by what they took, and not by what they were allocated, "
            "it is not.",
        )
        if summary["treatment"]["randomised"]
        else Noted(
            "Nothing that was left out shaped both the treatment and the outcome.",
            "Frailty, severity and a doctor's judgement often do. " + hidden_bias(summary),
        ),
        Noted(
            "Each arm means one thing, and no patient's treatment changes another's outcome.",
            "Mixed doses or timings blur the first. Vaccines and shared care can break the second.",
        ),
    ]
    if aside:
        items.append(
            Noted(
                f"The {sum(aside.values()):,} rows that were set aside are like those that were "
                "used.",
                "If the treatment changed who has an outcome recorded, the estimate is biased.",
            )
        )
    if timed:
        items += [
            Noted(
                "Follow-up began when the treatment was settled.",
                "If patients had to survive for a while to count as treated, it will seem to "
                "protect.",
            ),
            Noted(
                "Those who were censored were like those who stayed, in their arm and at baseline.",
                "Leaving because of getting worse would break this.",
            ),
        ]
    yield Listing("What the data cannot check", items)
