"""One search, within one fold's training rows. It yields work, and is sent back the results."""

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from prognos.arrays import Floats
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.deep.bench import Probe
from prognos.deep.fidelity import THINNING, Ladder, Rung, rungs_for
from prognos.deep.judge import Judge, Verdict
from prognos.deep.space import LEARNER, Space
from prognos.deep.strategies.base import Proposal, Score, Strategy
from prognos.errors import InputError
from prognos.learners.boosting import Boosting
from prognos.search.description import operators
from prognos.search.folds import Fold, make_folds
from prognos.search.pipeline import Pipeline, generator
from prognos.search.portfolio import Plan
from prognos.search.trials import Attempt, Unit

Work = Generator[list[Probe], list[list[Attempt]]]
DEAREST, LEAST_ALLOWANCE = 4, 0.5
"""A fit may cost so many times a default boosted model, or this much if that is more."""
ELITE, OF_EACH_LEARNER = 24, 2
PATIENCE = 15
"""A search ends after so many brackets in a row that bring nothing new."""


@dataclass(eq=False)
class Tried:
    proposal: Proposal
    pipeline: Pipeline
    status: str = "done"
    error: str = ""
    losses: dict[int, float] = field(default_factory=dict)
    loss: float = 0.0
    """As expected on the top rung."""
    cost: float = 0.0
    merit: float = 0.0
    reused: bool = True
    """Whether all of it was done before the run was resumed."""
    ended: float = 0.0
    """On the monotonic clock. It is only for the report."""
    point: int | None = None
    """The best on its path, if it was tried in full."""
    verdict: Verdict | None = None
    """Kept only while it is among the best."""


def folds_within(cohort: Cohort, outer: Fold, space: Space, seed: int) -> list[Fold]:
    """By site or by time as the study's are, if these rows allow it."""
    try:
        folds = make_folds(cohort, outer.train, space.folds, seed)
    except InputError:
        folds = make_folds(replace(cohort, sites=None, times=None), outer.train, space.folds, seed)
    return [replace(f, index=1000 * (outer.index + 1) + f.index) for f in folds[-space.used :]]


class Search:
    def __init__(
        self,
        cohort: Cohort,
        outer: Fold,
        folds: Sequence[Fold],
        strategy: Strategy,
        fidelity: str,
        plan: Plan,
        deadline: Deadline,
    ) -> None:
        self.cohort, self.outer, self.folds, self.strategy = cohort, outer, folds, strategy
        self.space, self.seed, self.deadline = strategy.space, plan.seed, deadline
        self.judge = Judge.of(cohort, folds, plan)
        self.ladder = Ladder(rungs_for(fidelity, len(folds), len(folds[0].train)))
        self.tried: dict[Pipeline, Tried] = {}
        self.asked, self.idle, self.seconds = 0, 0, 0.0
        self.hurried: Deadline | None = None
        """If it must give a result: when, without one, it drops all but its leading pipeline."""

    @property
    def spent(self) -> float:
        return sum(each.cost for each in self.tried.values())

    @property
    def exhausted(self) -> bool:
        return self.idle >= PATIENCE

    def elite(self) -> list[Tried]:
        """The best of those tried in full, and the best of each learner; least loss first."""
        ranked = sorted((t for t in self.tried.values() if t.verdict), key=lambda t: t.loss)
        learners = [each.proposal.choices[LEARNER] for each in ranked]
        return [
            each
            for place, each in enumerate(ranked)
            if place < ELITE or learners[:place].count(learners[place]) < OF_EACH_LEARNER
        ]

    def bracket(self, most: int) -> Work:
        """Successive halving of at most so many new proposals."""
        start, count = self.ladder.bracket()
        proposals, known = self.strategy.ask(min(count, most)), len(self.tried)
        pipelines = [
            self._afforded(self.space.pipeline(p.choices, p.graft, p.ancestors)) for p in proposals
        ]
        each = zip(proposals, pipelines, strict=True)
        asked = [self.tried.setdefault(pipeline, Tried(own, pipeline)) for own, pipeline in each]
        alive = new = list(self.tried.values())[known:]
        self.asked += len(proposals)
        self.idle = 0 if new else self.idle + 1
        scores: dict[tuple[Pipeline, int], Floats] = {}
        for tried in new:
            tried.status = "done" if self._affords(tried.pipeline) else "too costly"
        for rung in range(start, self.ladder.top + 1):
            yield from self._climb([each for each in alive if each.status == "done"], rung, scores)
            done = sorted((t for t in alive if t.status == "done"), key=lambda t: t.losses[rung])
            alive = done[: -(-len(done) // THINNING)]
        self._settle(new)
        self.strategy.tell(
            [
                Score(own, each.loss, each.cost, operators(each.pipeline), each.merit)
                for own, each in zip(proposals, asked, strict=True)
            ]
        )

    def _allowance(self) -> float:
        usual = Boosting().cost(replace(self.space.size, columns=min(self.space.size.columns, 300)))
        return max(DEAREST * usual, LEAST_ALLOWANCE)

    def _affords(self, pipeline: Pipeline) -> bool:
        """A template's are all tried."""
        return not self.space.grafts or self.space.cost(pipeline) <= 2 * self._allowance()

    def _afforded(self, pipeline: Pipeline) -> Pipeline:
        share = self._allowance() / self.space.cost(pipeline) if self.space.grafts else 1
        return replace(pipeline, learner=pipeline.learner.shortened(max(share, 0.2)))

    def _climb(
        self, alive: list[Tried], place: int, scores: dict[tuple[Pipeline, int], Floats]
    ) -> Work:
        rung = self.ladder.rungs[place]
        folds = [self._thinned(fold, rung, place) for fold in self.folds[: rung.folds]]
        fitted = {
            t: replace(t.pipeline, learner=t.pipeline.learner.shortened(rung.rounds)) for t in alive
        }
        wanted = [
            (t, fold) for t in alive for fold in folds if (fitted[t], fold.index) not in scores
        ]
        limits = dict.fromkeys(alive, self.deadline)
        if self.hurried and not self.elite():
            limits = dict.fromkeys(alive, self.hurried) | dict.fromkeys(alive[:1], Deadline())
        results = yield [Probe(Unit((fitted[t],), f, self.seed, limits[t])) for t, f in wanted]
        for (tried, fold), (attempt,) in zip(wanted, results, strict=True):
            tried.cost += self.space.cost(fitted[tried], len(fold.train))
            self.seconds += attempt.seconds
            tried.reused &= attempt.reused
            if attempt.scores is None:
                tried.status, tried.error = attempt.status, attempt.error
            else:
                scores[fitted[tried], fold.index], tried.merit = attempt.scores, attempt.merit
        judge = self.judge.first(sum(len(fold.test) for fold in folds))
        for tried in (each for each in alive if each.status == "done"):
            with np.errstate(all="ignore"):
                verdict = judge(np.concatenate([scores[fitted[tried], f.index] for f in folds], -1))
            if not np.isfinite(verdict.loss):
                tried.status, tried.error = "failed", "the loss is not finite"
                continue
            tried.losses[place] = verdict.loss
            if place == self.ladder.top:
                tried.verdict, tried.point = verdict, verdict.point

    def _thinned(self, fold: Fold, rung: Rung, place: int) -> Fold:
        """Each subset holds the smaller ones, and whole patients."""
        if rung.rows == 1:
            return fold
        dealt = generator(self.seed, "subsets").random(int(self.cohort.groups.max()) + 1)
        own = dealt[self.cohort.groups[fold.train]]
        train = fold.train[own <= np.quantile(own, rung.rows)]
        return replace(fold, index=fold.index + 100 * (place + 1), train=train)

    def _settle(self, new: list[Tried]) -> None:
        losses = [each.losses if each.status == "done" else {} for each in new]
        self.ladder.record += losses
        for tried, loss in zip(new, self.ladder.in_full(losses), strict=True):
            tried.loss, tried.ended = loss, time.monotonic()
        elite = set(self.elite())
        for tried in self.tried.values():
            tried.verdict = tried.verdict if tried in elite else None
