"""Which of the space applies to a part of the table, and why the rest does not."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

from prognos.components import Component
from prognos.deep.grammar import NONE, Option, Route, Slot, parsed
from prognos.deep.space import Space
from prognos.errors import InputError, optional
from prognos.knobs import Size
from prognos.learners import LEARNERS
from prognos.search.conditions import Shape, applies, settings_of
from prognos.steps import STEPS, Step

ENCODING, FILLING = {"Encode", "Construct"}, {"Impute", "Complete", "Construct"}


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("space.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Planner:
    shape: Shape
    components: Sequence[Component] = ()

    @property
    def rules(self) -> list[dict[str, Any]]:
        return [rule for rule in _data()["rule"] if applies(rule, self.shape)]

    def space(self, opening: tuple[Step, ...], template: str | None = None) -> Space:
        words, losses, shape = self._words(), _data()["losses"], self.shape
        routes = [self._templated(template, words)] if template else self._routes(words)
        barred = {name for rule in self.rules for name in rule["bars"]}
        neural = all(getattr(o.kind, "deep", False) for route in routes for o in route.learners)
        validation = settings_of(_data()["validation"], self.shape | {"neural": neural})
        return Space(
            tuple(routes),
            opening,
            Size(shape["rows"], shape["columns"], shape["scores"], shape.get("grid")),
            dict.fromkeys(
                losses["learners"], tuple(n for n in losses["options"] if n not in barred)
            ),
            () if template else self._allowed(words["selection"] + words["features"]),
            validation["folds"],
            validation["used"],
        )

    def reasons(self, space: Space) -> list[dict[str, Any]]:
        """For what is not in this space."""
        found = [
            {
                "left_out": [n for n in rule["bars"] if n not in space.options],
                "because": rule["because"],
            }
            for rule in self.rules
            if not rule.get("obvious")
        ]
        return [each for each in found if each["left_out"]]

    def _words(self) -> dict[str, Slot]:
        kinds: dict[str, Any] = {NONE: None, **STEPS, **LEARNERS}
        every: dict[str, Slot] = {name: (Option(name, kind),) for name, kind in kinds.items()}
        texts = [
            text
            for route in _data()["route"]
            for text in (*route["slots"].values(), route["learners"])
        ]
        words = {o.name: every[o.name] for text in texts for o in _options(text, every)}
        words |= {word: _options(text, words) for word, text in _data()["kinds"].items()}
        words["learner"] = tuple(words[name][0] for name in words if name in LEARNERS)
        words |= {
            option.name: every[option.name] for option in _options(_data()["networks"], every)
        }
        for component in self.components:
            self._check(component)
            name = component.name
            while name in words:
                name = f"Own{name}"
            words[name] = (Option(name, component),)
            words["learner" if component.predicts else "features"] += words[name]
        return words

    def _check(self, component: Component) -> None:
        from sklearn.base import is_classifier, is_regressor

        suits = is_classifier if self.shape["classes"] else is_regressor
        if component.predicts and (self.shape["causes"] or not suits(component.estimator)):
            raise InputError(f"{component.name} does not predict this kind of outcome. Drop it.")
        if component.predicts and self.shape["batches"]:
            raise InputError(
                f"{component.name} cannot give each batch a level. Drop it, or --batch."
            )
        if not (component.predicts or hasattr(component.estimator, "transform")):
            raise InputError(f"{component.name} neither predicts nor transforms. Drop it.")

    def _routes(self, words: dict[str, Slot]) -> list[Route]:
        """Users' transformers join the features, and their learners a route that standardises."""
        steps, learners = (
            tuple(each for each in words[word] if isinstance(each.kind, Component))
            for word in ("features", "learner")
        )
        routes = []
        for entry in (each for each in _data()["route"] if applies(each, self.shape)):
            slots = {
                name: self._allowed(_options(text, words)) + steps * (name == "features")
                for name, text in entry["slots"].items()
            }
            ends = self._allowed(_options(entry["learners"], words))
            ends = learners * (entry["name"] in ("geometric", "screened")) + ends
            routes += [Route(entry["name"], slots, ends)] * bool(ends)
        return routes

    def _templated(self, template: str, words: dict[str, Slot]) -> Route:
        """Categories are encoded and gaps filled first, unless the template says how."""
        *slots, learners = (self._allowed(slot, True) for slot in parsed(template, words))
        ending = _names(words["learner"]) | LEARNERS.keys()
        if not ending >= _names(learners) or ending & set().union(*map(_names, slots)):
            raise InputError(
                "--template must end with a learner, such as Ridge, and have no other."
            )
        if not (slots and _names(slots[0]) <= ENCODING):
            slots.insert(0, words["Encode"])
        if not any(_names(slot) <= FILLING for slot in slots[:2]):
            slots.insert(1, words["Impute"])
        if ENCODING & set().union(*map(_names, slots[1:])):
            raise InputError(
                "In --template, Encode or Construct must come first, and with no other."
            )
        for option in (each for each in learners if getattr(each.kind, "deep", False)):
            optional("torch", "deep", f"The learner {option.name}")
        return Route("template", {f"step {k}": slot for k, slot in enumerate(slots, 1)}, learners)

    def _allowed(self, slot: Slot, insisting: bool = False) -> Slot:
        kept, causes = [], []
        for option in slot:
            rules = [rule for rule in self.rules if option.name in rule["bars"]]
            rules = [rule for rule in rules if not (option.named and rule.get("advice"))]
            causes += [f"{option.name}, since {rule['because']}" for rule in rules]
            if rules and option.named:
                raise InputError(f"--template cannot have {causes[-1]}.")
            kept += [option] * (not rules)
        if insisting and not kept:
            raise InputError(f"--template cannot have {causes[0]}.")
        return tuple(kept)


def _options(text: str, words: dict[str, Slot]) -> Slot:
    return tuple(replace(option, named=False) for option in parsed(text, words)[0])


def _names(slot: Slot) -> set[str]:
    return {option.name for option in slot}
