"""The value of information: how accuracy grows with the cost of the tests that are ordered."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats, how_many
from prognos.assess.intervals import Estimate
from prognos.data.costs import Test
from prognos.executor import Executor
from prognos.explain.refits import Refitter
from prognos.search.pipeline import generator

CHOOSING_SHARE = 0.4


@dataclass(frozen=True)
class Order:
    test: str | None
    """What is added to those before it. The first order is of no test at all."""
    cost: float
    """Of all so far."""
    estimate: Estimate
    gain: Estimate
    """Over the order before."""


def cost_curve(refitter: Refitter, tests: Mapping[str, Test], executor: Executor) -> list[Order]:
    """Tests are put in order on some patients, and each step is scored on the others."""
    groups = refitter.cohort.groups
    choosing = (
        generator(refitter.seed, "costs").random(int(groups.max()) + 1)[groups] < CHOOSING_SHARE
    )
    choosing[groups == groups[refitter.rows[0]]] = False
    some = refitter.rows[choosing[refitter.rows]]
    order = (
        _by_worth(replace(refitter, rows=some), tests, executor)
        if how_many(groups[some]) >= 10
        else sorted(tests, key=lambda name: tests[name].cost)
    )
    steps = [
        [c for name in order[count:] for c in tests[name].columns]
        for count in range(len(order) + 1)
    ]
    others = np.flatnonzero(~choosing[refitter.scored])
    jury, headline = refitter.jury(others), next(iter(refitter.cohort.task.metrics))
    values = [
        jury.values(headline, each[:, others]) for each in executor.map(refitter.predicted, steps)
    ]
    spent = np.cumsum([0, *(tests[name].cost for name in order)]).tolist()
    return [
        Order(name, cost, jury.estimate(own), jury.estimate(own - before))
        for name, cost, own, before in zip(
            [None, *order], spent, values, [values[0], *values], strict=False
        )
    ]


def _by_worth(refitter: Refitter, tests: Mapping[str, Test], executor: Executor) -> list[str]:
    """Greedily, by the fall in loss for each unit of cost.

    A test seldom gains worth as others are added, so only the leading one is tried afresh (Minoux).
    """
    jury, order = refitter.jury(), list[str]()
    metric = jury.task.metrics[jury.task.loss_metric]

    def loss(added: list[str]) -> float:
        absent = [c for name, test in tests.items() if name not in added for c in test.columns]
        value: Floats = metric(refitter.predicted(absent), jury.y, jury.weights)
        return float(np.nan_to_num(value))

    def entry(name: str, found: float) -> tuple[float, float, int, str, float]:
        return min(found - now, 0) / tests[name].cost, tests[name].cost, len(order), name, found

    now, *alone = executor.map(loss, [[], *([name] for name in tests)])
    waiting = sorted(map(entry, tests, alone, strict=True))
    while waiting:
        _, _, when, name, found = heapq.heappop(waiting)
        if when == len(order):
            order.append(name)
            now = found
        else:
            heapq.heappush(waiting, entry(name, loss([*order, name])))
    return order
