"""What a step is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import dataclass_transform

from numpy.random import Generator

from prognos.knobs import Size
from prognos.model.forms import Chain, Form
from prognos.model.ownership import owners_after
from prognos.sample import Sample

STEPS: dict[str, type[Step]] = {}


@dataclass_transform(frozen_default=True)
class Step(ABC):
    """A change of columns, learnt from training rows. Its fields are its settings."""

    def __init_subclass__(cls, listed: bool = True) -> None:
        dataclass(frozen=True)(cls)
        if listed:
            STEPS[cls.__name__] = cls

    def after(self, size: Size) -> Size:
        """Roughly what the next step is given."""
        return size

    def cost(self, size: Size) -> float:
        return 1e-4 + 4e-9 * size.cells

    @abstractmethod
    def fit(self, sample: Sample, rng: Generator) -> Form: ...

    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]:
        """The form, and the training rows as the next step should see them."""
        form = self.fit(sample, rng)
        return form, sample.showing(form(sample.x), owners_after(form, sample.owners))


class Composite(Step, listed=False):
    """A step whose training rows are not simply what its form makes of them."""

    def fit(self, sample: Sample, rng: Generator) -> Form:
        return self.fit_apply(sample, rng)[0]

    @abstractmethod
    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]: ...


def fit_chain(steps: Sequence[Step], sample: Sample, rng: Generator) -> tuple[Form, Sample]:
    forms = []
    for step in steps:
        form, sample = step.fit_apply(sample, rng)
        forms.append(form)
    return Chain(tuple(forms)), sample


def size_after(steps: Sequence[Step], size: Size) -> Size:
    for step in steps:
        size = step.after(size)
    return size


def cost_of(steps: Sequence[Step], size: Size) -> float:
    return sum(step.cost(size_after(steps[:depth], size)) for depth, step in enumerate(steps))
