"""What a thorough study is to search, from its options, its cohort and the knowledge base."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prognos.annotations import Annotations, View
from prognos.arrays import Grid, Ints, how_many
from prognos.cohort import Cohort
from prognos.components import Component, read_components
from prognos.deep.closing import STACK
from prognos.deep.exploration import WAYS, Exploration, Explored
from prognos.deep.helm import Helm
from prognos.deep.planner import Planner
from prognos.deep.space import Space
from prognos.deep.strategies import DEFAULT, maker_of, networks_of
from prognos.errors import InputError
from prognos.executor import Journal
from prognos.memory.base import KnowledgeBase, shipped
from prognos.memory.hints import hints_for, read_hints
from prognos.memory.records import Identity, Record
from prognos.records.catalogue import COURSE, STRETCHES
from prognos.run.restricted import wants_grid
from prognos.search.conditions import shape_of
from prognos.search.pipeline import generator
from prognos.search.portfolio import CONSTANT, COVARIATES, PLAIN_LINEAR, Plan
from prognos.steps import Step
from prognos.steps.adjustment import Adjust
from prognos.steps.gate import From
from prognos.steps.media import Blank, Level, Viewed
from prognos.steps.summaries import Masked, Summaries
from prognos.study import Study

USUAL_COST = 200.0
"""The modelled seconds of a search that is given neither a budget nor a number of trials."""
WORTH_NETWORKS = 120
"""Of a shorter budget, the portfolio's networks would leave nothing for the search."""
MOST_REMEMBERED = 60


@dataclass(frozen=True)
class Deepening:
    study: Study
    cohort: Cohort
    exploration: Exploration
    reasons: list[dict[str, Any]]
    """The planner's, for what it left out."""
    identities: dict[str, Identity]

    @classmethod
    def of(
        cls, study: Study, cohort: Cohort, header: Sequence[str], helm: Helm | None = None
    ) -> Deepening:
        about, rows, components = cohort.about, np.arange(len(cohort)), _components(study)
        adjusted, spaces, reasons = bool(len(about.covariates)), {}, []
        network = networks_of(study.search)
        if network and study.template:
            raise InputError("--search neural has a shape of its own. Drop --template.")
        for name, part in about.parts.items():
            if part.assay == "genotypes" or (network and part.assay == "text"):
                why = (
                    "notes have no architecture"
                    if part.views
                    else "they have a search of their own"
                )
                reasons.append({"left_out": [name], "because": why})
                continue
            opening, columns, grid = _opening(name, about, wants_grid(study))
            shape = shape_of(cohort, columns, rows) | {"adjusted": adjusted, "grid": grid}
            planner, scaling = Planner(shape, components), "" if grid else "Unskew > Standardise > "
            spaces[name] = planner.space(opening, scaling + network if network else study.template)
            reasons += [each for each in planner.reasons(spaces[name]) if each not in reasons]
        if _exclusive(study) and cohort.genome_wide:
            raise InputError("--template and --ensemble best do not go with genotypes. Drop it.")
        maker = maker_of(study.search or DEFAULT, study.bandit)
        for space in list(spaces.values())[:1]:  # What cannot be made is refused before any fit.
            maker(space, generator(0))
        identities = {part: Identity.of(cohort, part, header) for part in spaces}
        ways = (way for way in WAYS if way != STACK or not (study.template or network))
        exploration = Exploration(
            spaces,
            maker,
            study.fidelity or ("rounds" if network else "auto"),
            (study.ensemble,) if study.ensemble else tuple(ways),
            study.trials or math.inf,
            math.inf if study.trials or study.budget else USUAL_COST,
            _hints(study, identities, spaces),
            _exclusive(study),
            helm,
        )
        return cls(study, cohort, exploration, reasons, identities)

    def as_begun(self, journal: Journal) -> Deepening:
        """With the hints that the run first had, whatever the knowledge base has learnt since."""
        if (hints := journal.recall("hints")) is None:
            journal.keep(hints := self.exploration.hints, "hints")
        return replace(self, exploration=replace(self.exploration, hints=hints))

    def portfolio(self, plan: Plan) -> Plan:
        """Where the user fixes the model's shape, only the baselines are kept beside it."""
        if (self.study.budget or math.inf) < WORTH_NETWORKS:
            plan = plan.among(
                [p.name for batch in plan.batches for p in batch if not p.learner.deep]
            )
        if not _exclusive(self.study):
            return plan
        batches = plan.among([CONSTANT, COVARIATES, PLAIN_LINEAR]).batches
        compared = (
            tuple(replace(p, family=None) if p.name == PLAIN_LINEAR else p for p in batch)
            for batch in batches
        )
        return replace(plan, batches=tuple(compared))

    def check(self, explored: Mapping[str, Explored]) -> None:
        for trial in (each.trial for each in explored.values()):
            if _exclusive(self.study) and trial.status == "failed":
                raise InputError(f"No pipeline of this search could be fitted: {trial.error}")

    def repeatable(self, explored: Mapping[str, Explored]) -> Study | None:
        """The study that gives the same model, whatever time it is given."""
        searches = [search for each in explored.values() for search in each.searches]
        given = [self.study.search or "", *self.study.components]
        steered = self.exploration.helm and self.exploration.helm.steered
        if steered or not all(isinstance(each, str | os.PathLike) for each in given):
            return None
        if any(t.status == "out of time" for search in searches for t in search.tried.values()):
            return self.study
        asked = sum(search.asked for search in searches) or None
        return self.study.model_copy(update={"trials": asked, "budget": None})

    def remember(self, explored: Mapping[str, Explored]) -> None:
        """Pipelines that only this study could build are no use to another."""
        study = self.study
        if study.remember and not (study.template or study.components or networks_of(study.search)):
            records = (_record(self.identities[part], each) for part, each in explored.items())
            KnowledgeBase.at(study.knowledge).add(filter(None, records))


def _opening(
    name: str, about: Annotations, raw: bool
) -> tuple[tuple[Step, ...], Ints, Grid | None]:
    """The steps that get at a part, the columns that they read, and any grid that those are."""
    part, adjusting = about.parts[name], (Adjust(),) * bool(len(about.covariates))
    if raw and part.assay == "records" and not adjusting and (own := about.summaries):
        course = own.kinds >= COURSE
        if channels := 2 * how_many(own.variables[course]):
            return (
                (Summaries(name, among="course"), Masked()),
                own.columns[course],
                (1, STRETCHES, channels),
            )
    if not part.views:
        return (From(name, depth=part.assay == "counts"), *adjusting), part.columns, None
    view: View = (
        "raw" if raw and part.grid else "embedding" if part.backbone else next(iter(part.views))
    )
    steps = Viewed(name, view=view), *(adjusting or (Blank(),))
    if raw and part.grid:
        return (*steps, Level()), part.views[view], part.grid
    return steps, part.views[view], None


def _exclusive(study: Study) -> bool:
    return bool(study.template) or study.ensemble == "best"


def _components(study: Study) -> list[Component]:
    found = []
    for each in study.components:
        if isinstance(each, str | os.PathLike):
            found += read_components(Path(each))
        else:
            found.append(each if isinstance(each, Component) else Component(each))
    return found


def _hints(study: Study, identities: Mapping[str, Identity], spaces: Mapping[str, Space]) -> Any:
    if study.warm_start:
        return read_hints(study.warm_start)
    if not study.remember or study.template or networks_of(study.search):
        return {}
    records = shipped() + KnowledgeBase.at(study.knowledge).records()
    return {part: hints_for(own, identities[part], records) for part, own in spaces.items()}


def _record(identity: Identity, explored: Explored) -> Record | None:
    """The pipelines that most folds tried, as the warm start's are, and then the best."""
    losses, choices = defaultdict(list), {}
    for tried, loss in explored.comparable():
        if not tried.proposal.graft:
            losses[tried.pipeline].append(loss)
            choices[tried.pipeline] = dict(tried.proposal.choices)
    order = sorted(losses, key=lambda each: (-len(losses[each]), np.mean(losses[each])))
    kept = [(choices[each], round(float(np.mean(losses[each])), 5)) for each in order]
    return Record(**dict(identity), losses=kept[:MOST_REMEMBERED]) if kept else None
