"""How another cohort differs from the first, and what an update did about it."""

from prognos.errors import counted
from prognos.report.document import Blocks, Grid, Material
from prognos.report.spelling import percent, with_interval
from prognos.report.words import update_line

MOST_SHOWN = 25


def drift(material: Material) -> Blocks:
    if not (found := material.summary.get("drift")):
        return
    yield (
        "Over all predictors, the typical difference from the training cohort is "
        f"{found['overall']:.2f} standard deviations, beyond what chance gives: "
        f"0.2 is small, and 0.8 is large. {counted(found['n_drifted'], 'predictor').capitalize()} "
        "changed notably, and "
        f"{percent(found['outside'])} of the patients lie outside the training range."
    )
    leading = set(material.leading(10))
    shown = [
        each
        for place, each in enumerate(found["features"])
        if place < MOST_SHOWN or each["name"] in leading
    ]
    yield Grid(
        "Drift in each predictor",
        "The shift is the difference of means in standard deviations; for a category, Cohen's h of "
        "the level that moved most. A change is notable if it is over 0.2 "
        "(0.3 for spread), at a false discovery rate of 5%. A star marks the predictors that the "
        "model relies on most. summary.json has them all.",
        ["Predictor", "Shift", "Missing before", "Missing now", "Notable change"],
        [
            [
                each["name"] + " *" * (each["name"] in leading),
                f"{each['shift']:+.2f}",
                *(f"{each[key]:.0%}" for key in ("missing_before", "missing_now")),
                ", ".join(each["aspects"]),
            ]
            for each in shown
        ],
        bars=[
            min(abs(each["shift"]) / max(1, *(abs(e["shift"]) for e in shown)), 1) for each in shown
        ],
    )


def update(material: Material) -> Blocks:
    if found := material.summary.get("update"):
        yield update_line(material.summary, material.task)
        yield Grid(
            "The ways to update",
            "Recalibrating fits the earlier model's level and slope. Refitting blends it with its "
            "best pipelines, fitted to these patients. "
            "The rest of this report is of the way that was chosen. Brackets give 95% intervals.",
            ["The model", material.task.metrics[found["metric"]].label],
            [
                [name + " (chosen)" * (name == found["method"]), with_interval(each)]
                for name, each in found["options"].items()
            ],
        )
