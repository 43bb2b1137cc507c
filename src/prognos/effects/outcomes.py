"""Each patient's expected outcome under each arm: by one model of all arms, and by one of each."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from prognos.arrays import Floats
from prognos.clock import Deadline
from prognos.effects.fitting import Crossed, Fitter, beside
from prognos.model.effect_forms import extended
from prognos.model.forms import Chain, Form, Linear, constant
from prognos.tasks.endpoints import Endpoint

TOGETHER_SHARE = 0.45
"""Of a budget."""
EVEN = 2.0
"""The prior precision of an arm's own model's weight, about a half."""


@dataclass(frozen=True)
class Outcomes:
    """Of one endpoint. Values are shaped `(arms, folds, rows)`."""

    endpoint: Endpoint
    together: Floats
    """The S-learner's, which takes the arm as one more column."""
    separate: Floats
    """The T-learner's."""
    fitter: Fitter

    @cached_property
    def own(self) -> Floats:
        """How much weight each arm's own model gets, by held-out squared error in that arm."""
        fitter, endpoint = self.fitter, self.endpoint
        start = fitter.held_out(self.together)
        step, errors = fitter.held_out(self.separate) - start, endpoint.observed - start
        weights = fitter.arms.members * fitter.cohort.weights * endpoint.known
        noise = (weights * (errors - step / 2) ** 2).sum(axis=1) / weights.sum(axis=1) + 1e-30
        pull, precision = ((weights * step * each).sum(axis=1) / noise for each in (errors, step))
        return np.asarray(np.clip((pull + EVEN / 2) / (precision + EVEN), 0, 1))

    @cached_property
    def every(self) -> Floats:
        return self.together + self.own[:, None, None] * (self.separate - self.together)

    @cached_property
    def expected(self) -> Floats:
        """Held out, and shaped `(arms, rows)`."""
        return self.fitter.held_out(self.every)

    @cached_property
    def unsteady(self) -> Floats:
        return self.fitter.unsteady(self.every)

    @cached_property
    def residuals(self) -> Floats:
        """In each row's own arm. Those who were followed stand for the censored."""
        return self.endpoint.known * (self.endpoint.observed - self.factual)

    @cached_property
    def factual(self) -> Floats:
        codes = self.fitter.arms.codes
        return self.expected[codes, np.arange(len(codes))]


def outcome_models(
    fitter: Fitter, endpoints: dict[str, Endpoint], deadline: Deadline
) -> tuple[list[Form], dict[str, Outcomes]]:
    """A form for each arm by the S-learner and then by the T-learner, which gives each endpoint."""
    cohort, arms, width = fitter.cohort, fitter.arms, len(fitter.table.names)
    fitter.progress("modelling the outcome", 0.15)
    marked = beside(cohort, arms.name, 1.0 * arms.members[1:].T)
    together = fitter.fit(marked, np.arange(len(cohort)), "full", deadline.share(TOGETHER_SHARE))
    models = [
        together.changed(partial(_given, width, marks))
        for marks in np.eye(len(arms), dtype=np.float32)[:, 1:]
    ]
    for arm, members in enumerate(arms.members):
        fitter.progress(f"modelling the outcome under {arms.labels[arm]}", 0.4 + 0.1 * (arm > 0))
        limit = deadline.share(members.sum() / arms.members[arm:].sum())
        models.append(fitter.fit(cohort, np.flatnonzero(members), "full", limit))
    reading = Linear(
        np.array([each.reading for each in endpoints.values()], np.float32).T,
        np.array([each.bias for each in endpoints.values()], np.float32),
    )
    read: list[Crossed] = [each.changed(lambda form: Chain((form, reading))) for each in models]
    values = np.array([fitter.every(each, fitter.table.x) for each in read])
    return [each.form for each in read], {
        key: Outcomes(endpoint, *np.split(values[:, place], 2), fitter)  # type: ignore[call-arg]
        for place, (key, endpoint) in enumerate(endpoints.items())
    }


def _given(width: int, marks: Floats, form: Form) -> Form:
    return Chain((extended(width, constant(width, marks), len(marks)), form))
