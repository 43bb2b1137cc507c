"""What a study with events adds to the summary."""

from contextlib import suppress
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from prognos.arrays import Floats, Ints, how_many
from prognos.assess.alerts import alerts
from prognos.assess.evidence import Evidence
from prognos.assess.subsets import subsets
from prognos.clock import Deadline, OutOfTimeError
from prognos.durations import DAY, SECONDS, spelled
from prognos.executor import Executor
from prognos.explain.importance import HeldOut
from prognos.explain.measuring import measuring_curve
from prognos.records.catalogue import Catalogue, Summary
from prognos.records.history import History
from prognos.run.summarised import variables_of
from prognos.tasks import Survival

MOST_VARIABLES, MOST_CROSSED, PERIODS, ROWS = 20, 8, 6, 2500
CURRENT = "last values"


def of_schedule(history: History) -> dict[str, Any]:
    catalogue, schedule = history.records.catalogue, history.records.schedule

    def written(length: float) -> str:
        return spelled(length, bool(catalogue.unit))

    start = (
        repr(schedule.index or ", ".join(schedule.index_codes)) if schedule.indexed else "the start"
    )
    if isinstance(schedule.landmark, str):
        landmark = f"at {schedule.landmark!r}"
    else:
        landmark = (
            f"{written(schedule.landmark)} after {start}" if schedule.landmark else f"at {start}"
        )
    return {
        "when": landmark + f", and then every {written(schedule.every)}" * bool(schedule.every),
        "running": history.running,
        "ahead": [written(each) for each in schedule.horizons if schedule.marker],
        "windows": list(map(written, catalogue.windows[1:].tolist())),
        "unit": catalogue.unit,
        "n_events": history.log.count,
        "n_variables": len(variables_of(catalogue)),
        "n_table_rows": how_many(history.moments.rows),
    }


def of_records(
    history: History, evidence: Evidence, priced: bool, executor: Executor, deadline: Deadline
) -> dict[str, Any]:
    found: dict[str, Any] = {"importance": {}, "over_time": [], "alerts": [], "measuring": []}
    if history.running:
        found |= {"over_time": _over_time(history, evidence), "alerts": _alerts(history, evidence)}
    with suppress(OutOfTimeError):
        if len(evidence.relied_on()):
            found["importance"] = _importance(
                history.records.catalogue, evidence, executor, deadline
            )
            if priced:
                found["measuring"] = list(
                    map(asdict, measuring_curve(evidence, history, executor, deadline))
                )
    return of_schedule(history) | found


def _importance(
    catalogue: Catalogue, evidence: Evidence, executor: Executor, deadline: Deadline
) -> dict[str, Any]:
    """All of a variable's summaries are shuffled together, and so are all of a window's."""
    held_out, first = HeldOut.enriched(evidence, ROWS), evidence.table.held - len(catalogue.names)
    variable, window, summary = catalogue.features.T

    def rises(sets: dict[Any, Ints]) -> dict[Any, dict[str, Any]]:
        def rise(features: Ints) -> dict[str, Any]:
            deadline.check()
            return asdict(held_out.rise(first + features))

        sets = {name: own for name, own in sets.items() if len(own)}
        return dict(zip(sets, executor.map(rise, sets.values()), strict=True))

    labels = np.array([*catalogue.labels, "time"], object)[variable]
    owners = np.array([*evidence.table.names[:first], *labels], object)
    relied = evidence.relied_on()
    leading = list(dict.fromkeys(owners[relied[relied < len(owners)]]))[:MOST_VARIABLES]
    by_variable = rises({name: np.flatnonzero(owners == name) - first for name in leading})
    order = sorted(by_variable, key=lambda name: -(by_variable[name]["value"] or 0))
    current = np.isin(summary, (Summary.LAST, Summary.LATEST, Summary.SINCE))
    windows = {CURRENT: current} | {
        catalogue.when(w).removeprefix("in the "): (window == w) & ~current & (variable >= 0)
        for w in np.roll(np.arange(len(catalogue.windows)), -1).tolist()
    }
    crossed = rises(
        {
            (n, w): np.flatnonzero(own & (labels == n))
            for n in order[:MOST_CROSSED]
            for w, own in windows.items()
        }
    )
    return {
        "variables": [
            {
                "name": name,
                **by_variable[name],
                "windows": {w: e["value"] for (n, w), e in crossed.items() if n == name},
            }
            for name in order
        ],
        "windows": [
            {"name": name, **each}
            for name, each in rises({w: np.flatnonzero(own) for w, own in windows.items()}).items()
        ],
    }


def _over_time(history: History, evidence: Evidence) -> list[dict[str, Any]]:
    times = history.moments.elapsed[evidence.rows] / history.records.catalogue.scale
    marks = np.quantile(times, np.arange(1, PERIODS) / PERIODS, method="lower")
    cuts = np.unique([float(f"{each:.2g}") for each in marks])
    cuts = cuts[cuts > times.min()]
    codes = np.searchsorted(cuts, times, "right")
    names = [f"{a:g} to {b:g}" for a, b in pairwise(cuts)]
    names = [f"under {cuts[0]:g}", *names, f"{cuts[-1]:g} and over"] if len(cuts) else ["all"]
    middles = {
        name: float(f"{np.median(times[codes == k]):.2g}")
        for k, name in enumerate(names)
        if (codes == k).any()
    }
    return [
        asdict(each) | {"time": middles[each.name]}
        for each in subsets(evidence, codes, names)
        if each.name in middles
    ]


def _alerts(history: History, evidence: Evidence) -> list[dict[str, Any]]:
    """In days if the unit is known; and the warning is in the unit of the summaries."""
    task, moments, catalogue = (
        evidence.task,
        history.moments.take(evidence.rows),
        history.records.catalogue,
    )
    questions = evidence.leading(10) if task.risky and not history.records.schedule.marker else {}
    if not questions or (task.width > 1 and not isinstance(task, Survival)):
        return []
    question = questions.get(
        next((n for n in task.leading if n.startswith("risk_event")), "")
    ) or max(questions.values(), key=lambda each: each.rate)
    near, stays = question.observed > 0, moments.rows
    if not history.records.schedule.every:
        each = [moments.patients, moments.start, evidence.groups]
        stays = np.unique(each, axis=1, return_inverse=True)[1].ravel()
    left: Floats
    if isinstance(task, Survival):
        left = evidence.y["time"] * (SECONDS[task.unit] if catalogue.unit else 1)
    else:
        last = np.full(stays.max() + 1, -np.inf)
        np.maximum.at(last, stays[near], moments.at[near])
        left = last[stays] - moments.at
    times = moments.at / (DAY if catalogue.unit else 1)
    found = alerts(stays, times, question.predicted, near, left / catalogue.scale, evidence.weights)
    return [asdict(each) | {"of": question.name} for each in found]
