"""What a step is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import dataclass_transform

from numpy.random import Generator

from prognos.model.forms import Form
from prognos.model.ownership import owners_after
from prognos.sample import Sample

STEPS: dict[str, type["Step"]] = {}


@dataclass_transform(frozen_default=True)
class Step(ABC):
    """A change of columns, learnt from training rows. Its fields are its settings."""

    def __init_subclass__(cls, listed: bool = True) -> None:
        dataclass(frozen=True)(cls)
        if listed:
            STEPS[cls.__name__] = cls

    @abstractmethod
    def fit(self, sample: Sample, rng: Generator) -> Form: ...

    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]:
        """The form, and the training rows as the next step should see them."""
        form = self.fit(sample, rng)
        return form, sample.showing(form(sample.x), owners_after(form, sample.owners))
