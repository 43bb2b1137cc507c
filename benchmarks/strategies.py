"""Search strategies at equal modelled cost, and the warm start on tables that it has not seen.

Each search runs by itself on a table's training rows, and its result is scored on the test rows.
"""

import argparse
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import geometric_mean, loss_of
from tables import Split, split

from prognos.clock import Deadline
from prognos.deep.bench import Bench
from prognos.deep.closing import Closing
from prognos.deep.exploration import side_by_side
from prognos.deep.search import Search, folds_within
from prognos.deep.strategies import STRATEGIES, maker_of
from prognos.deep.strategies.warm import WarmStarted
from prognos.executor import threads
from prognos.memory.base import shipped
from prognos.memory.hints import hints_for
from prognos.model.model import Model, Scorer
from prognos.run.deepening import Deepening
from prognos.run.intake import take_in
from prognos.search.folds import Fold
from prognos.search.pipeline import generator
from prognos.search.portfolio import plan
from prognos.study import Study

TABLES = [
    *("heart_disease", "hepatitis_c", "retinopathy_debrecen", "cardiotocography"),
    *("mi_mortality", "support2_cost", "gbsg2", "gravier_breast"),
]
OWN_FINDS = 2
"""So many of a shipped record's first pipelines were found on its own table."""


class Lone:
    """One search of at most `rows` of a table."""

    def __init__(self, data: Split, rows: int = 3000, **options: object) -> None:
        warnings.simplefilter("ignore")
        study = Study.checked(**data.roles, effort="thorough", remember=False, **options)
        some = data.train.sample(min(rows, len(data.train)), random_state=0)
        self.data, self.intake = data, take_in(some, study)
        self.cohort, self.run = self.intake.cohort, partial(map, Bench(self.intake.cohort))
        deepening = Deepening.of(study, self.cohort, self.intake.header)
        ((part, self.space),) = deepening.exploration.spaces.items()
        self.identity = deepening.identities[part]

    def start(self, strategy: object, fidelity: str, seed: int = 0) -> Search:
        rows = np.arange(len(self.cohort))
        whole, chosen = Fold(0, rows, rows[:0]), plan(self.cohort, rows, "quick", None, 0)
        folds = folds_within(self.cohort, whole, self.space, seed)
        return Search(self.cohort, whole, folds, strategy, fidelity, chosen, Deadline())

    def advance(self, search: Search, cost: float = np.inf, trials: float = np.inf) -> None:
        with threads(1):
            while search.spent < cost and search.asked < trials and not search.exhausted:
                side_by_side([search.bracket(int(min(trials - search.asked, 99)))], self.run)

    def test_losses(self, search: Search, ways: Sequence[str] = ("best", "greedy")) -> dict:
        with threads(1):
            side_by_side([(closing := Closing(search, ways)).work(False)], self.run)
        found, task = {}, self.cohort.task
        for way in closing.ways:
            scorer = Scorer({"table": closing.fitted([way])[0].path.form(0)}, np.zeros(task.width))
            model = Model(task, "", None, self.intake.block.schema, scorer, media=self.intake.media)
            found[way] = loss_of(model, self.data)
        return found

    def unseen_hints(self) -> list:
        """Without its own cohort's records, or any pipeline that was found on that cohort."""
        kin = [record for record in shipped() if record.resembles(self.identity)]
        own = [choices for record in kin for choices, _ in record.losses[:OWN_FINDS]]
        others = [
            r.model_copy(update={"losses": [each for each in r.losses if each[0] not in own]})
            for r in shipped()
        ]
        return hints_for(self.space, self.identity, others)


def at_equal_cost(args: argparse.Namespace, case: tuple[str, int]) -> list[dict]:
    """A contender is a strategy, with any of `+bandit`, `+warm`, and `+` a fidelity."""
    (table, seed), found = case, []
    lone = Lone(split(args.folder, table, 0))
    for contender in args.contenders:
        name, *extras = contender.split("+")
        strategy = maker_of(name, "bandit" in extras or None)(lone.space, generator(seed))
        strategy = WarmStarted(lone.unseen_hints() if "warm" in extras else (), strategy)
        fidelity = next((each for each in extras if each not in ("bandit", "warm")), "auto")
        lone.advance(search := lone.start(strategy, fidelity, seed), args.cost)
        least = min(each.loss for each in search.elite())
        figures = {"pipelines": len(search.tried), "least": least, **lone.test_losses(search)}
        found.append({"table": table, "seed": seed, "contender": contender, **figures})
    return found


def strategies(args: argparse.Namespace, pool: ProcessPoolExecutor) -> None:
    cases = pool.map(partial(at_equal_cost, args), product(args.tables, args.seeds))
    results = pd.DataFrame(row for case in cases for row in case)
    wide = results.pivot(index=["table", "seed"], columns="contender")
    first = args.contenders[0]
    print(
        pd.DataFrame(
            {
                "pipelines": wide.pipelines.mean().round(),
                "mean rank": wide.least.rank(axis=1).mean().round(2),
                f"beats {first}": wide.least.lt(wide.least[first], axis=0).mean().round(2),
                **{
                    f"test, {way}": wide[way].div(wide[way][first], axis=0).apply(geometric_mean)
                    for way in ("best", "greedy")
                },
            }
        )
        .round(4)
        .to_string()
    )


def curves(args: argparse.Namespace, case: tuple[str, int]) -> np.ndarray:
    """The least loss after each trial, cold and then warm."""
    lone, found = Lone(split(args.folder, case[0], 0), 1500), []
    for hints in (), lone.unseen_hints():
        strategy = WarmStarted(hints, maker_of("bayes")(lone.space, generator(case[1])))
        lone.advance(search := lone.start(strategy, "full", case[1]), trials=args.trials)
        losses = [each.loss for each in search.strategy.seen]
        found.append(np.minimum.accumulate(losses))
    return np.array(found)


def warm(args: argparse.Namespace, pool: ProcessPoolExecutor) -> None:
    """The trials that each needs to reach the cold search's last loss; or one more than all."""
    runs = np.array(list(pool.map(partial(curves, args), product(args.tables, args.seeds))))
    needed = 1 + (runs > runs[:, :1, -1:]).sum(axis=2)
    print("trials needed, cold and warm: mean", needed.mean(axis=0), "median", np.median(needed, 0))
    print("geometric mean of their ratio:", round(geometric_mean(needed[:, 1] / needed[:, 0]), 2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds manifest.json and NAME.csv.gz")
    parser.add_argument("part", choices=["strategies", "warm"])
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--contenders", nargs="+", default=sorted(STRATEGIES, key="random".__ne__))
    parser.add_argument("--cost", type=float, default=20, help="modelled seconds for each search")
    parser.add_argument("--trials", type=int, default=48, help="for each search of `warm`")
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as workers:
        {"strategies": strategies, "warm": warm}[arguments.part](arguments, workers)
