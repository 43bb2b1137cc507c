"""Any of Optuna's samplers, such as TPE."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.random import Generator

from prognos.deep.space import Space
from prognos.deep.strategies.base import Proposal, Score, Strategy
from prognos.errors import InputError, did_you_mean, optional
from prognos.knobs import Choice


def sampler_named(name: str, rng: Generator) -> Any:
    samplers = optional("optuna.samplers", "search", f"--search optuna:{name}")
    known = [each for each in samplers.__all__ if each.endswith("Sampler") and "Base" not in each]
    name = {each.casefold(): each for each in known}.get(
        f"{name.casefold().removesuffix('sampler')}sampler", name
    )
    if name not in known:
        raise InputError(f"Optuna has no sampler {name!r}. {did_you_mean(name, known)}")
    kind = getattr(samplers, name)
    try:
        seeded = "seed" in inspect.signature(kind).parameters
        return kind(**{"seed": int(rng.integers(2**31))} if seeded else {})
    except (TypeError, ImportError) as error:
        raise InputError(f"{name} cannot be used by its name alone: {error}") from None


class Sampled(Strategy):
    """Optuna sees an option by its number, and a range by its place."""

    def __init__(self, sampler: Any, space: Space, rng: Generator) -> None:
        super().__init__(space, rng)
        self.optuna = optuna = optional("optuna", "search", "An Optuna sampler")
        sampler = sampler_named(sampler, rng) if isinstance(sampler, str) else deepcopy(sampler)
        if not isinstance(sampler, optuna.samplers.BaseSampler):
            raise InputError(
                f"search cannot be {sampler!r:.60}. Give a name, or an Optuna sampler."
            )
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # Or each study announces itself.
        self.study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)
        self.asked: dict[Proposal, Any] = {}

    def ask(self, count: int) -> list[Proposal]:
        return [self._suggested() for _ in range(count)]

    def _suggested(self) -> Proposal:
        trial, choices = self.study.ask(), dict[str, Any]()
        for name, dimension in self.space.dimensions.items():
            if dimension.matters(choices) and isinstance(among := dimension.among, Choice):
                choices[name] = among.options[
                    trial.suggest_categorical(name, range(len(among.options)))
                ]
            elif dimension.matters(choices):
                choices[name] = dimension.among.value(trial.suggest_float(name, 0, 1))
        self.asked[proposal := Proposal(choices)] = trial
        return proposal

    def tell(self, scores: Sequence[Score]) -> None:
        super().tell(scores)
        for score, point in zip(scores, self.points[-len(scores) :], strict=False):
            if score.proposal not in self.asked:
                self.study.enqueue_trial(self._parameters(point.tolist()))
            trial = self.asked.pop(score.proposal, None) or self.asked.pop(self._suggested())
            self.study.tell(trial, score.loss)

    def _parameters(self, point: list[float]) -> dict[str, float]:
        return {
            name: int(place * len(each.among.options)) if isinstance(each.among, Choice) else place
            for (name, each), place in zip(self.space.dimensions.items(), point, strict=True)
            if not np.isnan(place)
        }
