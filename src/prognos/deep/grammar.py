"""How pipelines are written: `Standardise > none | PCA(most=5) > Ridge`, in Python's own syntax."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from prognos.components import Component
from prognos.errors import InputError, did_you_mean
from prognos.knobs import Knob, knobs_of
from prognos.learners.borrowed import Loan, OwnLearner
from prognos.steps.composite import OwnStep

NONE = "none"
TYPES: dict[Any, tuple[Any, str]] = {
    int: (int, "a whole number"),
    float: (int | float, "a number"),
    bool: (bool, "True or False"),
    str: (str, "a word in quotes"),
}


@dataclass(frozen=True)
class Option:
    """A kind of step or learner, or a user's component. With neither, it leaves its slot empty."""

    name: str
    kind: Any = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    named: bool = False
    """Whether it was asked for by its own name."""

    @property
    def knobs(self) -> dict[str, Knob]:
        """Those that are left to turn."""
        if self.kind is None:
            return {}
        every = self.kind.knobs if isinstance(self.kind, Component) else knobs_of(self.kind)
        return {
            name: knob
            for name, knob in every.items()
            if name not in self.fixed
            and all(self.fixed.get(other, value) == value for other, value in knob.when.items())
        }

    def made(self, settings: Mapping[str, Any]) -> Any:
        settings = {**settings, **self.fixed}
        if not isinstance(self.kind, Component):
            return self.kind(**settings)
        loan = Loan(self.name, tuple(settings.items()), self.kind.estimator)
        return OwnLearner(loan) if self.kind.predicts else OwnStep(loan)

    def fixing(self, settings: Mapping[str, Any]) -> Option:
        if isinstance(self.kind, Component):
            known = dict.fromkeys(self.kind.estimator.get_params())
        else:
            known = {each.name: each.type for each in fields(self.kind)} if self.kind else {}
        for name, value in settings.items():
            if name not in known:
                near = did_you_mean(name, known)
                raise InputError(f"{self.name} has no setting {name!r}. {near}")
            fitting, wanted = TYPES.get(known[name], (object, ""))
            if not isinstance(value, fitting):
                raise InputError(f"{self.name}'s {name} must be {wanted}, and not {value!r:.60}.")
            if known[name] in (int, float) and not (value > 0 or value == self._least(name)):
                raise InputError(f"{self.name}'s {name} cannot be as low as {value}.")
        return replace(self, fixed=settings, named=True)

    def _least(self, name: str) -> float:
        """Of the default, and the values that a search may try."""
        knob = knobs_of(self.kind).get(name)
        return min([getattr(self.kind, name), *([knob.among.value(0)] if knob else [])])


Slot = tuple[Option, ...]


@dataclass(frozen=True)
class Route:
    name: str
    slots: Mapping[str, Slot]
    learners: Slot


def parsed(text: str, words: Mapping[str, Slot]) -> list[Slot]:
    """`words` are the names that may be used, in any case, and what each stands for."""
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval").body
        if isinstance(tree, ast.Compare) and all(isinstance(op, ast.Gt) for op in tree.ops):
            return [_slot(each, words) for each in (tree.left, *tree.comparators)]
        return [_slot(tree, words)]
    except InputError:
        raise
    except SyntaxError, ValueError, TypeError, RecursionError:
        raise InputError(
            f"--template cannot be {text!r:.200}. Write steps and then a learner, as in "
            "'Standardise > none | PCA(most=5) > Ridge'."
        ) from None


def _slot(node: ast.expr, words: Mapping[str, Slot]) -> Slot:
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            both = _slot(left, words) + _slot(right, words)
            last = {option.name: option for option in both}
            for option in (each for each in both if each.fixed not in ({}, last[each.name].fixed)):
                raise InputError(
                    f"--template has {option.name} twice in one choice. Name it once, and leave "
                    "out the setting to have it searched."
                )
            return tuple(last.values())
        case ast.Constant(None):
            return words[NONE]
        case ast.Name(name):
            return _meant(name, {}, words)
        case ast.Call(ast.Name(name), [], keywords):
            settings = {str(each.arg): ast.literal_eval(each.value) for each in keywords}
            hash(tuple(settings.values()))
            return _meant(name, settings, words)
    raise ValueError


def _meant(name: str, settings: dict[str, Any], words: Mapping[str, Slot]) -> Slot:
    spelt = {word.casefold(): word for word in words} | {word: word for word in words}
    if (word := spelt.get(name, spelt.get(name.casefold()))) is None:
        raise InputError(f"--template has no {name!r}. {did_you_mean(name, words)}")
    options: Sequence[Option] = words[word]
    return tuple(
        each.fixing(settings) if settings or each.name == word else each for each in options
    )
