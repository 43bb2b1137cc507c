"""Ways to choose what to try next, by the names that `--search` takes."""

from functools import partial
from typing import Any

from prognos.deep.strategies.bandit import Bandit
from prognos.deep.strategies.base import Maker
from prognos.deep.strategies.blind import Grid, Random
from prognos.deep.strategies.continuous import Covariance, Swarm
from prognos.deep.strategies.evolution import Evolution
from prognos.deep.strategies.neural import Ageing, Inheriting
from prognos.deep.strategies.samplers import Sampled
from prognos.deep.strategies.surrogates import AdditiveSurrogate, ForestSurrogate
from prognos.deep.strategies.tree import TreeSearch
from prognos.errors import InputError, did_you_mean

STRATEGIES: dict[str, Maker] = {
    "bayes": ForestSurrogate,
    "tpe": partial(Sampled, "TPESampler"),
    "gp": AdditiveSurrogate,
    "grid": Grid,
    "random": Random,
    "cmaes": Covariance,
    "swarm": Swarm,
    "evolution": Evolution,
    "plan": TreeSearch,
}
DEFAULT, NEURAL = "bayes", "neural"
BY_LEARNER = ("cmaes", "swarm")
"""These go under the bandit unless the user says not."""


def networks_of(search: Any) -> str | None:
    """The learner whose architectures it searches, if it is `neural` or `neural:` and a way."""
    name, _, way = str(search).partition(":")
    return None if name != NEURAL else "Darts" if way == "darts" else "CellNetwork"


def maker_of(search: Any, bandit: bool | None = None) -> Maker:
    """`search` is a name, `optuna:` and a sampler's name, or a sampler."""
    if not isinstance(search, str):
        maker: Maker = partial(Sampled, search)
    elif search.startswith("optuna:"):
        maker = partial(Sampled, search.removeprefix("optuna:"))
    elif networks_of(search):
        way = search.partition(":")[2] or "evolution"
        if way in ("random", "darts"):
            return Random
        return partial(Inheriting, Ageing if way == "evolution" else maker_of(way, False))
    elif search in STRATEGIES:
        maker = STRATEGIES[search]
    else:
        raise InputError(
            f"--search cannot be {search!r}. {did_you_mean(search, [*STRATEGIES, NEURAL])}"
        )
    shared = search in BY_LEARNER if bandit is None else bandit
    return partial(Bandit, maker) if shared else maker
