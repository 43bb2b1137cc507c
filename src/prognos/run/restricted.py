"""Models that are held to more than accuracy: printable ones, and signatures."""

from dataclasses import asdict, replace
from typing import Any

from prognos.assess.evidence import Evidence
from prognos.deep.strategies import networks_of
from prognos.discovery.front import Point
from prognos.engine import Result
from prognos.errors import InputError
from prognos.learners.nested import Nested
from prognos.search.portfolio import CONSTANT, COVARIATES, PLAIN_LINEAR, Plan
from prognos.study import STEERING, Study


def wants_grid(study: Study) -> bool:
    """Whether networks of cells are to be searched, which read signals and pictures as they are."""
    named = (study.template or "").casefold()
    return bool(networks_of(study.search)) or "cellnetwork" in named or "darts" in named


def menu_of(study: Study) -> str:
    printable = study.printed_as or ("printable" if study.interpretable else None)
    if printable and (
        other := next((n for n in ("force", "adjust", "pick") if getattr(study, n)), None)
    ):
        raise InputError(f"--{other} does not go with a printable model. Drop one of them.")
    if study.pick and (study.max_features or not study.objective):
        raise InputError(
            "--pick takes a point of the front that --objective gives, and no --max-features."
        )
    menu = printable or ("signature" if study.max_features or study.pick else "full")
    steering = next((n for n in STEERING if getattr(study, n) not in (None, ())), "").replace(
        "_", "-"
    )
    if steering and study.effort != "thorough":
        raise InputError(f"--{steering} is for --effort thorough, not {study.effort}. Drop one.")
    if menu != "full" and study.effort == "thorough":
        raise InputError(
            f"--{steering or 'effort thorough'} does not go with a printable model or a signature, "
            "which have searches of their own. Drop it."
        )
    return menu


def held_to(plan: Plan, study: Study, point: Point | None) -> Plan:
    if point:
        return plan.among([CONSTANT, PLAIN_LINEAR, COVARIATES, point.method]).sized([point.size])
    if most := study.max_features:
        return plan.sized([*(size for size in Nested().sizes if size < most), most])
    return plan


def picked(front: list[Point], place: int) -> Point:
    if not front:
        raise InputError(
            "--pick has no front to pick from, since no signature was fitted. That takes omics or "
            "a wide table, and a --budget that is long enough."
        )
    if place > len(front):
        raise InputError(f"--pick cannot be {place}: the front has {len(front)} points.")
    return front[place - 1]


def less_optimism(result: Result, point: Point) -> Result:
    """The user chose the point by these patients' scores, which its own search cannot know."""
    key, own = next(iter(result.assessment.model.items()))
    lowered = replace(
        own,
        **{
            name: value - point.optimism for name, value in asdict(own).items() if value is not None
        },
    )
    return replace(
        result,
        assessment=replace(result.assessment, model=result.assessment.model | {key: lowered}),
    )


def price(restricted: Evidence, full: Result) -> dict[str, Any]:
    """What the unrestricted model reaches, and by how much it is better on the same patients."""
    jury, theirs = restricted.jury(), full.evidence(restricted.cohort).predicted
    keys = dict.fromkeys([next(iter(jury.task.metrics)), jury.task.loss_metric])
    return {
        "estimate": {key: asdict(full.assessment.model[key]) for key in keys},
        "gain": {key: asdict(jury.gain(key, theirs, restricted.predicted)) for key in keys},
    }
