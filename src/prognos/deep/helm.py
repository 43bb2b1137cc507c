"""A person's view of a running search, and their hand on it (ATMSeer; Wang and others 2019)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from prognos.deep.space import LEARNER, Space
from prognos.deep.strategies.base import Proposal, Score, Strategy
from prognos.knobs import Range


class Orders(BaseModel):
    """They hold for the pipelines that are still to be tried."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    dropped: frozenset[str] = frozenset()
    """Learners."""
    ranges: Mapping[str, tuple[float, float]] = {}
    """For settings such as `Boosting.rate`."""
    stopped: bool = False


@dataclass
class Helm:
    """Another thread may read `trials`, and replace `orders`."""

    orders: Orders = field(default_factory=Orders)
    trials: list[dict[str, Any]] = field(default_factory=list)
    """Each one's `learner`, `settings`, and `loss` less the constant model's."""
    learners: dict[str, dict[str, Range]] = field(default_factory=dict)
    """Those of the search, with the ranges of their settings."""
    steered: bool = False


class Steered(Strategy):
    def __init__(self, helm: Helm, strategy: Strategy) -> None:
        super().__init__(strategy.space, strategy.rng)
        self.helm, self.strategy = helm, strategy
        helm.learners |= {name: _ranges(self.space, name) for name in self.space.learners}

    def ask(self, count: int) -> list[Proposal]:
        return list(map(self._obeying, self.strategy.ask(count)))

    def tell(self, scores: Sequence[Score]) -> None:
        self.strategy.tell(scores)
        for each in (each for each in scores if each.loss):
            choices = each.proposal.choices
            settings = {n: choices[n] for n in self.helm.learners[choices[LEARNER]] if n in choices}
            self.helm.trials.append(
                {"learner": choices[LEARNER], "settings": settings, "loss": each.loss}
            )

    def _obeying(self, proposal: Proposal) -> Proposal:
        orders, space, choices = self.helm.orders, self.space, dict(proposal.choices)
        left = [name for name in space.learners if name not in orders.dropped]
        if left and choices[LEARNER] not in left:
            (other,) = self.at(space.point({LEARNER: left[self.rng.integers(len(left))]})[None])
            choices = dict(other.choices)
        for name, ends in orders.ranges.items():
            if name in choices and isinstance(among := space.dimensions[name].among, Range):
                low, high = sorted(map(among.place, ends))
                if not low <= among.place(choices[name]) <= high:
                    choices[name] = among.value(self.rng.uniform(low, high))
        if choices == proposal.choices:
            return proposal
        self.helm.steered = True
        return replace(proposal, choices=choices, ancestors=())


def _ranges(space: Space, learner: str) -> dict[str, Range]:
    own = {name: each.among for name, each in space.dimensions.items() if each.owner == learner}
    return {name: among for name, among in own.items() if isinstance(among, Range)}
