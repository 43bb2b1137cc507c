"""A study of treatment plans from start to finish."""

import re
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from prognos.arrays import Floats, Mask
from prognos.blocks.table import TABLE
from prognos.data import limits
from prognos.data.columns import SHARED_BY
from prognos.durations import SECONDS, spelled
from prognos.effects.assignment import LEAST_CHANCE
from prognos.effects.fitting import Fitter, folds_for
from prognos.effects.plans import Expected, Planner, Steps
from prognos.engine import Progress
from prognos.errors import InputError, counted, did_you_mean
from prognos.model.branching import Beside
from prognos.model.effect_forms import extended
from prognos.model.forms import Chain, Linear, Select, constant
from prognos.model.model import Model, Scorer
from prognos.model.profile import Profile
from prognos.model.uncertainty import EffectBounds, Overlap
from prognos.records.history import History
from prognos.records.outcomes import treated
from prognos.report.effects.plans import page, result_lines
from prognos.run import contents
from prognos.run.base import Run
from prognos.run.intake import Intake
from prognos.run.record_summary import of_schedule
from prognos.run.schedule import length
from prognos.run.session import ENGINE_SHARE, Session, conducted
from prognos.run.summary import of_intake
from prognos.run.treatment import FEWEST_IN_AN_ARM, check_suited
from prognos.search.ledger import counts, failures, shortfalls
from prognos.study import Study
from prognos.tasks import Competing, Effect, Survival
from prognos.tasks.arms import Arms

FEW_FOLLOWERS = 30


@dataclass(frozen=True, repr=False)
class Planning(Run):
    planner: Planner
    plans: dict[str, Mask]
    expected: dict[str, Expected]

    def __repr__(self) -> str:
        return "\n".join(result_lines(self.summary))

    def _summary(self) -> dict[str, Any]:
        assert self.intake.history
        task = self.model.task
        assert isinstance(task, Effect)
        steps, control = self.planner.steps, next(iter(self.expected.values()))
        plans = [
            {
                "name": name,
                "treated": self.plans[name].tolist(),
                "mean": asdict(self.planner.mean(own.scores, own).estimate),
                "difference": asdict(difference.estimate) if own is not control else None,
                "p_value": difference.p_value if own is not control else None,
                "as_observed": own.as_observed,
                "followers": own.followers,
                "effective": own.size,
            }
            for name, own in self.expected.items()
            for difference in [self.planner.mean(own.scores - control.scores, own, control)]
        ]
        return {
            "task": task.name,
            "target": self.intake.target,
            "outcome": {"description": task.measured[""], "risk": steps.risk},
            "treatment": {
                "column": task.treatment,
                "control": task.labels[0],
                "steps": len(steps.rows),
            },
            **of_intake(self.intake),
            **counts(self.planner.fitter.trials),
            "estimate": {
                f"ate{task.suffix('', k)}": plans[k]["difference"] for k in range(1, len(plans))
            },
            "plans": plans,
            "failures": failures(self.planner.fitter.trials),
            "records": of_schedule(self.intake.history),
            "features": [],
            "validation": {
                "external": False,
                "seed": self.study.seed,
                "n_scored": len(self.intake.positions),
            },
        }

    def _report(self) -> str:
        return page(self.summary, self.model)

    def _files(self) -> dict[str, bytes]:
        firsts, fitter = self.planner.steps.rows[0], self.planner.fitter
        place = np.full(len(fitter.cohort), -1)
        place[firsts] = np.arange(len(firsts))
        scored = (place := place[self.intake.positions]) >= 0
        fold = fitter.fold_of[firsts][place[scored]]
        columns = {
            f"expected_{name}": own.at_first[fold, place[scored]]
            for name, own in self.expected.items()
        }
        return contents.of_patients(self.intake, {"fold": fold + 1, **columns}, scored)


def planning(data: Any, study: Study, started: float, progress: Progress) -> Run:
    check_suited(study)
    for name in "control", "randomised", "better", "metric", "subgroups":
        if getattr(study, name):
            raise InputError(
                f"--{name} does not go with treatment plans. The first of --plans is the control."
            )
    if len(study.horizons) != 1:
        raise InputError("Treatment plans need one length in --horizons: how long they last.")
    return conducted(_planned, data, study, started, progress)


def _planned(session: Session) -> Planning:
    study, intake, executor = session.study, session.intake, session.executor
    assert intake.history
    steps = _steps(intake, intake.history, study)
    plans = _plans(study, intake.history, steps)
    arms = Arms(str(study.treatment), ("no", "yes"), steps.by_row(steps.treated).astype(int))
    folds = folds_for(intake.cohort, arms, study.seed)
    planner = Planner(
        Fitter(intake.cohort, arms, folds, study.effort, study.seed, executor, session.progress),
        steps,
    )
    expected = planner.expected(plans, session.deadline.share(ENGINE_SHARE))
    model = _model(study, intake, planner, plans, expected)
    few = [
        f"The patients who followed {name!r} are worth only {own.size:.0f} once weighted, so its "
        "estimate leans on the models' extrapolation."
        for name, own in expected.items()
        if own.size < FEW_FOLLOWERS
    ]
    lost = shortfalls(planner.fitter.trials, session.deadline.interrupted)
    intake = replace(intake, warnings=intake.warnings + few + lost)
    return Planning(session.circumstances(study), intake, model, planner, plans, expected)


def _steps(intake: Intake, history: History, study: Study) -> Steps:
    log, moments, schedule = history.log, history.moments, history.records.schedule
    count, cohort, name = (
        round(schedule.horizons[0] / schedule.every),
        intake.cohort,
        str(study.treatment),
    )
    if not (treatment := log.named(name, with_kinds=True)).any():
        advice = did_you_mean(name, (each.label for each in log.variables))
        raise InputError(
            f"With --every, --treatment names a variable of the events, and none is {name!r}. "
            f"{advice}"
        )
    if isinstance(cohort.task, Competing):
        raise InputError(
            "Treatment plans take one cause. Add --task survival, to count the causes as one."
        )
    patient = np.unique(moments.rows, return_inverse=True)[1]
    first = np.full(patient.max() + 1, np.inf)
    np.minimum.at(first, patient, moments.at)
    rows = np.full((count, len(first)), -1)
    rows[np.rint((moments.at - first[patient]) / schedule.every).astype(int), patient] = np.arange(
        len(patient)
    )
    rows = rows[:, np.argsort(rows[0])]
    given, never = (
        treated(log, moments, schedule.every, treatment)[rows] & (rows >= 0),
        np.zeros(rows.shape, bool),
    )
    if not isinstance(cohort.task, Survival):
        endpoint = cohort.task.endpoints(cohort.y, intake.target)[""]
        return Steps(rows, given, never, never, endpoint.observed[rows[0]], endpoint.risk)
    left = cohort.y["time"][rows] * (SECONDS[cohort.task.unit] if log.unit else 1) / schedule.every
    ended = (rows >= 0) & (cohort.y["cause"][rows] > 0) & (left <= 1 + 1e-7)
    onward = np.vstack([rows[1:] >= 0, left[-1] >= 1 - 1e-7])
    return Steps(rows, given, ended, (rows >= 0) & ~ended & ~onward, np.zeros(len(first)), True)


def _plans(study: Study, history: History, steps: Steps) -> dict[str, Mask]:
    count, every = len(steps.rows), history.records.schedule.every
    late = f"from {spelled(count // 2 * every, bool(history.log.unit))}"
    plans: dict[str, Mask] = {}
    for name in study.plans or ("never", "always", late)[: 2 + (count > 1)]:
        text, times = name.casefold(), every * (np.arange(count) + 1e-7)
        if text in ("never", "always") or re.fullmatch(f"[01]{{{count}}}", text):
            plans[name] = (
                np.array(list({"never": "0" * count, "always": "1" * count}.get(text, text))) == "1"
            )
        elif found := re.fullmatch("(from|until) ?(.+)", text):
            cut = count // 2 * every if name is late else length(found[2], "plans", history.log)
            plans[name] = (times >= cut) == (found[1] == "from")
        else:
            raise InputError(
                f"--plans cannot have {name!r}. A plan is never, always, from TIME, until TIME, "
                f"or a 0 or 1 for each of the {count} steps."
            )
        following = steps.following(plans[name])[-1] & steps.present[-1]
        if following.sum() < FEWEST_IN_AN_ARM and name is late:
            del plans[name]
        elif following.sum() < FEWEST_IN_AN_ARM:
            few = (
                counted(int(following.sum()), "patient")
                if following.sum() >= SHARED_BY
                else "Hardly anyone"
            )
            raise InputError(
                f"{few} followed the plan {name!r} to its end, and {FEWEST_IN_AN_ARM} are needed. "
                "Give other --plans, a longer --every, or shorter --horizons."
            )
    if not 2 <= len(plans) <= limits.ARMS:
        raise InputError(f"--plans takes from 2 to {limits.ARMS} plans.")
    return plans


def _model(
    study: Study,
    intake: Intake,
    planner: Planner,
    plans: dict[str, Mask],
    expected: dict[str, Expected],
) -> Model:
    """Each plan against the first, for a patient at the first step."""
    assert intake.history
    block, records, steps = intake.block, intake.history.records, planner.steps
    width, (control, *others) = len(block.names), expected.values()
    forms = tuple(
        Chain(
            (
                extended(width, constant(width, np.array([0.0, 0, plans[name][0]])), 3),
                own.first.form,
            )
        )
        for name, own in expected.items()
    )
    contrasts = np.vstack([-np.ones(len(others)), np.eye(len(others))])
    x, both = block.read(steps.rows[0]), Beside(forms, (1,) * len(forms))
    means = [planner.mean(own.scores - control.scores, own, control) for own in others]
    levels = [each.value for each in means] - np.average(
        both(x) @ contrasts, axis=0, weights=planner.weights
    )
    unsteady: Floats = np.array(
        [(own.at_first - control.at_first).var(axis=0, ddof=1).mean() for own in others]
    )
    folds = len(planner.fitter.folds)
    errors = np.sqrt(
        np.square([each.error for each in means]) + unsteady * (folds - 1) ** 2 / folds
    )
    seen = width + len(others)
    earlier = extended(width, constant(width, np.zeros(2)), 2)
    chances = Chain((Select(np.arange(width), seen), earlier, planner.treating.form))
    least = LEAST_CHANCE * np.isin([False, True], [plan[0] for plan in plans.values()])
    label = intake.cohort.task.endpoints(intake.cohort.y, intake.target)[""].label
    if isinstance(intake.cohort.task, Survival):
        span = spelled(records.schedule.horizons[0], bool(records.clock))
        label = f"the risk of {intake.target!r} within {span}"
    return Model(
        Effect(treatment=str(study.treatment), labels=tuple(plans), measured={"": label}),
        intake.target,
        intake.roles.get("id"),
        block.schema,
        Scorer({TABLE: Chain((both, Linear(contrasts, levels)))}, np.zeros(len(others))),
        intake.missing,
        intake.decimal,
        Profile.of(x, block.levels, intake.in_file_order(block)),
        (
            EffectBounds(constant(seen, errors), np.full(len(others), 1.0 if steps.risk else 1e30)),
            Overlap(chances, least),
        ),
        study.coverage,
        files=intake.files,
        records=replace(records, schedule=replace(records.schedule, every=0.0)),
    )
