"""From a search's best pipelines to models of its whole fold: one for each way to combine them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from prognos.arrays import Floats
from prognos.blocks.table import TABLE
from prognos.clock import Deadline
from prognos.data.schema import LARGEST
from prognos.deep.bench import Probe
from prognos.deep.ensembles import WEIGHINGS
from prognos.deep.search import Search, Tried, Work
from prognos.learners.base import FormPath
from prognos.learners.boosting import Boosting
from prognos.learners.ridge import Ridge
from prognos.model.branching import Constructed
from prognos.model.forms import Affine, Chain, Form, constant
from prognos.search.delivery import Member, merge
from prognos.search.pipeline import Fitted, Pipeline, generator
from prognos.search.portfolio import Batch
from prognos.search.trials import Attempt, Unit
from prognos.steps.categories import Encode
from prognos.steps.composite import Branches, Stack
from prognos.steps.numbers import Impute, Standardise
from prognos.steps.screening import Screen

STACK = "stack"
MOST_MEMBERS, BASES, LIGHTEST = 12, 4, 0.03
MEMBERS_SHARE, STACK_SHARE = 0.15, 0.12
"""Of what the search has cost."""
UPPER_LAYER = Ridge(3, 3, 1), Boosting(leaves=4, rounds=120, rate=0.04, leaf_rows=20, row_share=0.6)
Part = tuple[Pipeline, int, float]
"""A pipeline, a point on its path, and its weight."""


def closing_cost(search: Search) -> float:
    costs = [search.space.cost(t.pipeline, len(search.outer.train)) for t in search.elite()]
    refits = min(sum(costs[:MOST_MEMBERS]), MEMBERS_SHARE * search.spent + max(costs, default=0))
    return refits + min(sum(costs[:BASES]) * 6, STACK_SHARE * search.spent)


@dataclass
class Closing:
    search: Search
    ways: Sequence[str]
    recipes: dict[str, list[Part]] = field(default_factory=dict)
    attempts: dict[Pipeline, Attempt] = field(default_factory=dict)

    def __post_init__(self) -> None:
        elite = self.search.elite()
        for way in dict.fromkeys("greedy" if way == STACK else way for way in self.ways):
            self.recipes[way] = self._weighed(elite, way)

    def _weighed(self, elite: list[Tried], way: str) -> list[Part]:
        """The lightest are dropped, and so are any that would cost too much to fit again."""
        search, verdicts = self.search, [each.verdict for each in elite if each.verdict]
        departures, rng = np.array([v.departure for v in verdicts]), generator(search.seed, way)
        weights = WEIGHINGS[way](departures, search.judge, rng)
        order = np.argsort(-weights, kind="stable")[:MOST_MEMBERS]
        costs = np.cumsum(
            [search.space.cost(elite[t].pipeline, len(search.outer.train)) for t in order]
        )
        allowed = 0 if search.deadline.passed else MEMBERS_SHARE * search.spent + costs[:3][-1]
        kept = order[: max(np.count_nonzero((costs <= allowed) & (weights[order] >= LIGHTEST)), 1)]
        shares = weights / weights[kept].sum()
        return [(elite[t].pipeline, verdicts[t].point, shares[t] * verdicts[t].scale) for t in kept]

    @property
    def upper_layer(self) -> Batch:
        """Learners of the heaviest members' bagged scores, beside the strongest columns."""
        opening, repeats = self.search.space.opening, 1 + (len(self.search.outer.train) < 5000)
        bases = (
            (Stack(base.steps[len(opening) :], base.learner, base.loss, 4, repeats),)
            for base, _, _ in self.recipes["greedy"][:BASES]
        )
        layer = Branches((*bases, (Encode(), Impute(), Standardise(), Screen(20))))
        return tuple(Pipeline(STACK, TABLE, (*opening, layer), each) for each in UPPER_LAYER)

    @property
    def affords_stack(self) -> bool:
        cost = self.search.space.cost(self.upper_layer[0], len(self.search.outer.train))
        return cost <= STACK_SHARE * self.search.spent

    def work(self, stacking: bool) -> Work:
        """No deadline stops the refits, or the whole search would be lost."""
        search = self.search
        members = dict.fromkeys(part[0] for recipe in self.recipes.values() for part in recipe)
        units = [Unit((each,), search.outer, search.seed, Deadline()) for each in members]
        if stacking:
            units.insert(0, Unit(self.upper_layer, search.outer, search.seed, search.deadline))
            # The last layer is a mean of the two below it.
            self.recipes[STACK] = [(p, point, w / 2) for p, point, w in self.recipes["greedy"]]
            self.recipes[STACK] += [
                (p, len(p.learner.points()) - 1, 0.25) for p in self.upper_layer
            ]
        results = yield [Probe(unit, keep=True) for unit in units]
        for unit, attempts in zip(units, results, strict=True):
            self.attempts |= zip(unit.batch, attempts, strict=True)

    def fitted(self, ways: Sequence[str]) -> tuple[Fitted, Floats]:
        """A path with a point for each way, and its scores for the fold's test rows."""
        forms, scores = zip(*(self._combined(self.recipes[way]) for way in ways), strict=True)
        return Fitted((), FormPath(forms)), np.array(scores, np.float32)

    def _combined(self, recipe: list[Part]) -> tuple[Form, Floats]:
        cohort, fold = self.search.cohort, self.search.outer
        null = cohort.task.null(cohort.y[fold.train], cohort.weights[fold.train])
        members, scores = [], np.repeat(null[:, None], max(len(fold.test), 1), axis=1)
        whole = sum(weight for _, _, weight in recipe)
        recipe = [part for part in recipe if self.attempts[part[0]].fitted]
        if not recipe:
            return constant(len(cohort.blocks[TABLE].levels), null.astype(np.float32)), scores
        for pipeline, point, weight in recipe:
            attempt, weight = self.attempts[pipeline], weight * whole / sum(p[2] for p in recipe)
            assert attempt.fitted
            assert attempt.scores is not None
            members.append(Member.of(TABLE, 0, np.array([weight]), attempt.fitted, point))
            scores = scores + weight * (attempt.scores[point] - null[:, None])
        level = ((whole - 1) * null).astype(np.float32)
        return Chain((merge(members)[TABLE], Affine(level, np.ones_like(level), LARGEST))), scores

    def formulas(self) -> set[str]:
        """Those that any member constructed."""
        fits = (each.fitted for each in self.attempts.values() if each.fitted)
        forms = (form for fitted in fits for _, form in fitted.prefix)
        return {name for form in forms if isinstance(form, Constructed) for name in form.formulas}
