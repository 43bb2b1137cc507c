"""The space of pipelines, laid flat: named dimensions, each of which matters under some condition.

A pipeline is a set of `Choices`, or equally a *point*, with a place from 0 to 1 in each dimension.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from prognos.arrays import Floats, Mask
from prognos.blocks.table import TABLE
from prognos.deep.grammar import Option, Route, Slot
from prognos.knobs import Choice, Range, Size
from prognos.search.description import in_short
from prognos.search.pipeline import Pipeline
from prognos.steps import Step
from prognos.steps.base import cost_of, size_after
from prognos.steps.numbers import Impute, Standardise

Choices = Mapping[str, Any]
Condition = tuple[str, Collection[Any]]
"""An earlier dimension, and the values that it must have one of."""
LEARNER, LOSS, USUAL = "learner", "loss", "usual"


@dataclass(frozen=True)
class Dimension:
    among: Range | Choice
    owner: str
    """The step or learner whose knob it is; or its own name, if it chooses among such."""
    conditions: list[Condition] = field(default_factory=list)
    """It matters if any holds, or if there are none."""

    def matters(self, choices: Choices) -> bool:
        held = (name in choices and choices[name] in values for name, values in self.conditions)
        return not self.conditions or any(held)


@dataclass(frozen=True)
class Space:
    routes: tuple[Route, ...]
    opening: tuple[Step, ...]
    """The steps that every pipeline starts with, to get at its part of the table."""
    size: Size
    losses: Mapping[str, tuple[str, ...]]
    """For some learners, the other losses that they may take."""
    grafts: Slot
    """The steps that evolution may add. There are none if the shape is fixed."""
    folds: int
    used: int

    @cached_property
    def learners(self) -> dict[str, Option]:
        return {option.name: option for route in self.routes for option in route.learners}

    @cached_property
    def options(self) -> set[str]:
        slots = (slot for route in self.routes for slot in (*route.slots.values(), route.learners))
        return {option.name for slot in slots for option in slot}

    def only(self, learner: str) -> Space:
        route = replace(self._route(learner), learners=(self.learners[learner],))
        return replace(self, routes=(route,))

    def _route(self, learner: str) -> Route:
        return next(route for route in self.routes if self.learners[learner] in route.learners)

    @cached_property
    def dimensions(self) -> dict[str, Dimension]:
        """The learner, its loss, the slots and then the knobs: each after what it depends on."""
        found = {LEARNER: Dimension(Choice(tuple(self.learners)), LEARNER)}
        if others := {n: own for n, own in self.losses.items() if own and n in self.learners}:
            options = Choice((USUAL, *next(iter(others.values()))))
            found[LOSS] = Dimension(options, LOSS, [(LEARNER, list(others))])
        used: list[tuple[Option, Condition]] = [
            (o, (LEARNER, [n])) for n, o in self.learners.items()
        ]
        for route in self.routes:
            taken = LEARNER, [option.name for option in route.learners]
            for name, slot in self._slots(route).items():
                if len(slot) > 1:
                    found[name] = Dimension(Choice(tuple(o.name for o in slot)), name, [taken])
                used += [(o, (name, [o.name]) if len(slot) > 1 else taken) for o in slot]
        for option, chosen in used:
            for setting, knob in option.knobs.items():
                own: list[Condition] = [
                    (f"{option.name}.{n}", [v]) for n, v in knob.when.items() if n in option.knobs
                ]
                new = Dimension(knob.among, option.name)
                found.setdefault(f"{option.name}.{setting}", new).conditions.extend(own or [chosen])
        return found

    @staticmethod
    def _slots(route: Route) -> dict[str, Slot]:
        return {f"{route.name} {name}": slot for name, slot in route.slots.items()}

    def choices(self, point: Floats) -> Choices:
        found: dict[str, Any] = {}
        for (name, dimension), place in zip(self.dimensions.items(), point.tolist(), strict=True):
            if dimension.matters(found):
                found[name] = dimension.among.value(place)
        return found

    def point(self, choices: Choices) -> Floats:
        """NaN where a dimension is not chosen."""
        each = self.dimensions.items()
        return np.array([d.among.place(choices[n]) if n in choices else np.nan for n, d in each])

    def adopts(self, choices: Choices) -> bool:
        """Whether choices from another space have a learner and a route that are in this one."""
        if choices.get(LEARNER) not in self.learners:
            return False
        return {n.split()[0] for n in choices if " " in n} <= {self._route(choices[LEARNER]).name}

    def adopted(self, choices: Choices) -> Choices:
        """The nearest to them. What they leave open, or cannot have, takes a default."""
        defaults = [0.5 * isinstance(each.among, Range) for each in self.dimensions.values()]
        point = self.point(choices)
        return self.choices(np.where(np.isnan(point), defaults, point))

    def masked(self, points: Floats) -> Floats:
        """The points with NaN where a dimension does not matter, and each option at its middle."""
        masked, columns = points.copy(), dict(zip(self.dimensions, points.T.copy(), strict=True))
        for column, (name, dimension) in enumerate(self.dimensions.items()):
            own = columns[name]
            if isinstance(dimension.among, Choice):
                count = len(dimension.among.options)
                own[:] = (np.minimum(np.floor(own * count), count - 1) + 0.5) / count
            if dimension.conditions:
                held = [self._holds(each, columns) for each in dimension.conditions]
                own[~np.any(held, axis=0)] = np.nan
            masked[:, column] = own
        return masked

    def _holds(self, condition: Condition, columns: Mapping[str, Floats]) -> Mask:
        name, values = condition
        places = [self.dimensions[name].among.place(value) for value in values]
        return np.isin(columns[name], places)

    def made(self, option: Option, choices: Choices) -> Any:
        names = {setting: f"{option.name}.{setting}" for setting in option.knobs}
        return option.made({s: choices[name] for s, name in names.items() if name in choices})

    def pipeline(
        self, choices: Choices, graft: tuple[Step, ...] = (), ancestors: Sequence[Choices] = ()
    ) -> Pipeline:
        """A `graft` comes just before the learner, and is given standardised numbers."""
        steps = []
        for name, slot in self._slots(self._route(choices[LEARNER])).items():
            option = next((each for each in slot if each.name == choices.get(name)), slot[0])
            steps += [self.made(option, choices)] if option.kind else []
        if graft and not any(isinstance(step, Standardise) for step in steps):
            steps += [Impute(), Standardise()]
        learner = self.made(self.learners[choices[LEARNER]], choices)
        if ancestors:
            learner = learner.born_of(self.pipeline(ancestors[-1], (), ancestors[:-1]).learner)
        loss = None if choices.get(LOSS, USUAL) == USUAL else choices[LOSS]
        name = " > ".join(map(in_short, (*steps, *graft, learner)))
        return Pipeline(name, TABLE, (*self.opening, *steps, *graft), learner, loss)

    def cost(self, pipeline: Pipeline, rows: int | None = None) -> float:
        """Of one fit. A loss with scores of its own costs more."""
        size = replace(self.size, rows=rows or self.size.rows)
        learning = pipeline.learner.cost(size_after(pipeline.steps, size))
        return cost_of(pipeline.steps, size) + learning * (3 if pipeline.loss else 1)
