"""A search in each of the study's folds, side by side. Together they are one trial in its ledger.

So the estimate is an outer loop around all that adapts, and the delivered model is the mean of the
folds' ensembles: no work is spent on the estimate alone. Where that mean will not do, one more
search has all the rows.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.blocks.table import TABLE
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.deep.bench import Bench, Probe
from prognos.deep.closing import STACK, Closing, closing_cost
from prognos.deep.helm import Helm, Steered
from prognos.deep.search import Search, Tried, Work, folds_within
from prognos.deep.space import Space
from prognos.deep.strategies.base import Maker
from prognos.deep.strategies.blind import Listed
from prognos.deep.strategies.warm import Hint, WarmStarted
from prognos.executor import Executor
from prognos.learners.base import Learner, Path
from prognos.sample import Sample
from prognos.search.description import as_winner
from prognos.search.folds import may_average
from prognos.search.ledger import Ledger, Trial
from prognos.search.pipeline import Pipeline, generator
from prognos.search.portfolio import Plan
from prognos.search.trials import Attempt

DEEP = "deep search"
WAYS = {
    "greedy": ("a greedy ensemble", 0.0),
    "bayes": ("a Bayesian average", -1.0),
    "best": ("the best pipeline", -2.0),
    STACK: ("stacked layers", -1.5),
}
"""Each way's words, and its log prior."""
STAKE = 8.0
"""In the blend, a search counts as so many of the portfolio's pipelines."""
FINAL_SHARE, HURRY = 0.06, 0.5
Run = Callable[[Iterable[Probe]], Iterator[list[Attempt]]]


@dataclass(frozen=True)
class Exploration:
    spaces: Mapping[str, Space]
    """For each part of the table."""
    maker: Maker
    fidelity: str = "auto"
    ways: Sequence[str] = tuple(WAYS)
    trials: float = math.inf
    cost: float = math.inf
    """Modelled. The searches end when they have reached this or `trials`, between them."""
    hints: Mapping[str, Sequence[Hint]] = field(default_factory=dict)
    alone: bool = False
    """Whether the model is to be made of the searches' results and nothing else."""
    helm: Helm | None = None


class Searched(Learner, listed=False):
    """It stands in the ledger for what the searches gave."""

    ways: tuple[str, ...]

    refits: ClassVar = False

    def points(self) -> list[str]:
        return [WAYS[way][0] for way in self.ways]

    def preferences(self) -> Floats:
        return np.array([WAYS[way][1] for way in self.ways])

    def fit(self, sample: Sample, rng: Generator) -> Path:
        raise TypeError("a search needs the whole cohort")


@dataclass(frozen=True)
class Explored:
    """One part's searches."""

    searches: list[Search]
    trial: Trial
    started: float
    winner: Tried | None = None
    formulas: Counter[str] = field(default_factory=Counter)
    """In how many folds each was constructed."""

    @property
    def described(self) -> dict[str, Any]:
        """The winner, with the formulas that were found most often if it constructs any."""
        assert self.winner
        pipeline, rows = self.winner.pipeline, len(self.searches[0].cohort)
        enough = min(len(self.trial.fits) // 2 + 1, max(self.formulas.values(), default=0))
        agreed = [name for name, n in self.formulas.items() if n >= enough]
        return as_winner(
            pipeline, self.winner.point or 0, rows, agreed * ("Construct" in pipeline.name)
        )

    @property
    def reused(self) -> int:
        """How many pipelines were done before the run was resumed."""
        tried = (each for search in self.searches for each in search.tried.values())
        return sum(each.reused and each.status in ("done", "failed") for each in tried)

    def comparable(self) -> list[tuple[Tried, float]]:
        """Each scored pipeline with its loss, as if all the folds' rows were equally hard."""
        scored = [[t for t in s.tried.values() if t.status == "done"] for s in self.searches]
        levels = np.array([np.mean(sorted(t.loss for t in own)[:5] or [0]) for own in scored])
        each = zip(scored, levels - np.mean(levels), strict=True)
        return [(tried, float(tried.loss - level)) for own, level in each for tried in own]


def explore(
    cohort: Cohort,
    ledger: Ledger,
    plan: Plan,
    exploration: Exploration,
    executor: Executor,
    deadline: Deadline,
    progress: Callable[[str, float], None],
) -> dict[str, Explored]:
    by_part: dict[str, list[Search]] = {}
    outers = [*ledger.folds, *[ledger.whole] * (not may_average(cohort, ledger.folds))]
    for part, space in exploration.spaces.items():
        for outer in (replace(fold, screen=None) for fold in outers):
            strategy = exploration.maker(space, generator(plan.seed, DEEP, part, outer.index))
            strategy = WarmStarted(exploration.hints.get(part, ()), strategy)
            strategy = Steered(exploration.helm, strategy) if exploration.helm else strategy
            folds = folds_within(cohort, outer, space, plan.seed)
            search = Search(cohort, outer, folds, strategy, exploration.fidelity, plan, deadline)
            search.hurried = deadline.share(HURRY) if exploration.alone else None
            by_part.setdefault(part, []).append(search)
    searches = [search for own in by_part.values() for search in own]
    run = partial(Bench().run, executor, cohort)
    pace = Pace(searches, exploration, deadline, progress)
    side_by_side([pace.brackets(search) for search in searches], run)
    progress("combining the best pipelines", 0.8)
    return {part: _closed(part, own, ledger, plan, pace, run) for part, own in by_part.items()}


def side_by_side(works: Sequence[Work], run: Run) -> None:
    """Each is answered in its turn, while the others' probes keep the workers busy."""
    waiting: deque[tuple[Work, Any]] = deque((work, None) for work in works)
    while waiting:
        work, results = waiting.popleft()
        try:
            probes = next(work) if results is None else work.send(list(results))
        except StopIteration:
            continue
        waiting.append((work, run(probes)))


@dataclass
class Pace:
    """Seconds decide only when to stop, so the same number of trials gives the same model."""

    searches: list[Search]
    exploration: Exploration
    deadline: Deadline
    progress: Callable[[str, float], None]
    started: float = field(default_factory=time.monotonic)
    over: bool = False

    def brackets(self, search: Search) -> Work:
        later = len(self.searches) - 1 - self.searches.index(search)
        share = min((self.exploration.trials + later) / len(self.searches), 99)
        yield from search.bracket(max(int(share), 1))
        while not (search.exhausted or self._ended()):
            yield from search.bracket(int(min(self.exploration.trials - self._asked, 99)))

    @property
    def _asked(self) -> int:
        return sum(search.asked for search in self.searches)

    def _ended(self) -> bool:
        spent, taken = sum(each.spent for each in self.searches), time.monotonic() - self.started
        ahead = sum(closing_cost(s) + s.spent / s.ladder.brackets / 2 for s in self.searches)
        needed = taken * (1 + FINAL_SHARE + ahead / (spent + 1e-9))
        done = max(
            self._asked / self.exploration.trials,
            spent / self.exploration.cost,
            needed / max(self.deadline.at - self.started, 1e-9),
        )
        self.progress(f"tried {self._asked:,} pipelines", 0.1 + 0.7 * min(done, 1))
        self.over |= done >= 1 or bool(
            self.exploration.helm and self.exploration.helm.orders.stopped
        )
        return self.over


def _closed(
    part: str, searches: list[Search], ledger: Ledger, plan: Plan, pace: Pace, run: Run
) -> Explored:
    name = DEEP + f" ({part})" * (len(searches[0].cohort.about.parts) > 1)
    ways, tried = tuple(pace.exploration.ways), [t for s in searches for t in s.tried.values()]
    pipeline = Pipeline(name, TABLE, (), Searched(ways), family=part, stake=STAKE)
    if not all(search.elite() for search in searches):
        error = next((each.error for each in tried if each.error), "")
        late = any(each.status == "out of time" for each in tried)
        return Explored(
            searches,
            Trial(pipeline, "out of time" if late else "failed", 0, error=error),
            pace.started,
        )
    closings = [Closing(search, ways) for search in searches]
    stacking = STACK in ways and (len(ways) == 1 or all(each.affords_stack for each in closings))
    ways = tuple(way for way in ways if stacking or way != STACK)
    single, count = ways == ("best",), len(ledger.folds)
    final = None if searches[count:] else _final_round(searches, ledger, plan, single)
    works = [each.work(stacking) for each in closings]
    side_by_side(works + ([final.bracket(count)] if final else []), run)
    finalists = (final and final.elite()) or [s.elite()[0] for s in searches[count:] or searches]
    if single and final and final.elite():
        closings.append(Closing(final, ways))
        side_by_side([closings[-1].work(False)], run)
    fits, scores = zip(*(each.fitted(ways) for each in closings), strict=True)
    trial = Trial(
        replace(pipeline, learner=Searched(ways)),
        "done",
        sum(search.seconds for search in searches),
        np.concatenate(scores[:count], axis=-1),
        fits[:count],
        refit=fits[count] if fits[count:] else None,
    )
    formulas = Counter(formula for each in closings[:count] for formula in sorted(each.formulas()))
    return Explored(
        searches, trial, pace.started, min(finalists, key=lambda each: each.loss), formulas
    )


def _final_round(searches: list[Search], ledger: Ledger, plan: Plan, single: bool) -> Search | None:
    """The folds' winners meet on the same folds, only to name one. No estimate comes from it."""
    first, winners = searches[0], [search.elite()[0] for search in searches]
    folds = [search.outer for search in searches[: len(first.folds)]]
    cost = len(folds) * sum(first.space.cost(each.pipeline) for each in winners)
    if not single and cost > FINAL_SHARE * sum(search.spent for search in searches):
        return None
    listed = Listed(first.space, first.strategy.rng)
    if first.deadline.passed:
        winners = [min(winners, key=lambda each: each.loss)]
    listed.proposals = [each.proposal for each in winners]
    whole, deadline = replace(ledger.whole, screen=None), Deadline() if single else first.deadline
    return Search(first.cohort, whole, folds, listed, "full", plan, deadline)
