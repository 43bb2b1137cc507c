"""The page of one patient's trajectory. Unlike a report, it holds that patient's data."""

from prognos.explain.trajectory import Trajectory
from prognos.model.model import Model
from prognos.report.document import Blocks, Grid
from prognos.report.page import of_one_patient
from prognos.report.spelling import figure, percent, series_of
from prognos.report.words import Verdict
from prognos.tasks.charts import Chart, Series

MOST_DRAWN, MOST_LISTED = 5, 12


def page(model: Model, patient: str, found: Trajectory) -> str:
    task, spelled = model.task, percent if model.task.risky else figure
    label = task.labels_of_outputs[task.leading[0]]
    subject = f"the risk of {label}" if task.risky else label or f"the prediction of {model.target}"
    last = {name: own[-1] for name, own in list(found.drivers.items())[:MOST_DRAWN]}
    sides = {
        "raised": [n for n in last if last[n] > 0],
        "lowered": [n for n in last if last[n] < 0],
    }
    when = f"{found.times[-1]:.4g} {found.unit}".strip()
    said = Verdict(
        True,
        f"At {when} from the start, {subject} is {spelled(found.predicted[-1])}.",
        " ".join(f"It is {how} by {series_of(names)}." for how, names in sides.items() if names),
        "",
    )
    sections = {"The trajectory": _charts(found, task.risky), "The drivers": _drivers(found)}
    return of_one_patient(model, patient, said, sections)


def _axis(found: Trajectory) -> str:
    return f"{(found.unit or 'time').capitalize()} since the start"


def _charts(found: Trajectory, risky: bool) -> Blocks:
    replayed = " The model was fitted for the last moment, so earlier points are only a guide."
    predicted = found.predicted * (100 if risky else 1)
    yield Chart(
        "The prediction over time",
        "Each point uses the events up to then." + replayed * found.replayed,
        _axis(found),
        "Risk (%)" if risky else "Prediction",
        [Series("", found.times, predicted, style="joined")],
        reference=0 if risky else None,
    )
    if found.drivers:
        yield Chart(
            "What drove it",
            "What each variable adds, against a typical patient, on the scale where the "
            "model's terms add up.",
            _axis(found),
            "Contribution",
            [
                Series(name, found.times, own)
                for name, own in list(found.drivers.items())[:MOST_DRAWN]
            ],
            reference=0,
        )


def _drivers(found: Trajectory) -> Blocks:
    for name in [each for each in found.drivers if each in found.values][:4]:
        series = [Series("", *found.values[name], style="joined")]
        yield Chart(name, "", _axis(found), name, series, reference=None)
    leading = sorted(found.drivers, key=lambda name: -abs(found.drivers[name][-1]))[:MOST_LISTED]
    shares = [found.drivers[name][-1] for name in leading]
    if leading:
        yield Grid(
            "Contributions at the last step",
            "None is shown here to be a cause.",
            ["Variable", "Contribution", "Last value"],
            [
                [
                    name,
                    figure(share, shares[0]),
                    f"{found.values[name][1][-1]:.4g}" if name in found.values else "",
                ]
                for name, share in zip(leading, shares, strict=True)
            ],
            bars=[abs(share) / (abs(shares[0]) or 1) for share in shares],
        )
