"""The time to an event, as each cause's hazard in each of a few periods.

Time runs on the cohort's own *clock*, which is its cumulative hazard from all causes. A score is
the log of a cause's rate on that clock, so a few periods are enough for a hazard of any shape.
Any scores give curves that only rise and that sum to at most one, and the likelihood of a row
needs no weights for censoring or delayed entry.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.errors import InputError, counted, listing
from prognos.tasks.base import Expansion, Facet, Task
from prognos.tasks.charts import Chart
from prognos.tasks.endpoints import Endpoint
from prognos.tasks.labels import matched, welcome
from prognos.tasks.links import cloglog, gompertz
from prognos.tasks.metrics import Metric
from prognos.tasks.questions import Question
from prognos.tasks.sample_size import for_risks
from prognos.tasks.timed import grids
from prognos.tasks.timed.catalogue import catalogue, named
from prognos.tasks.timed.cautions import cautions
from prognos.tasks.timed.charts import Plots
from prognos.tasks.timed.curves import LifeTable, amended
from prognos.tasks.timed.endpoints import endpoints
from prognos.tasks.timed.grids import spelled
from prognos.tasks.timed.measures import Measures
from prognos.tasks.timed.weights import Excess, weighted

LARGEST_SCORE = 15.0
INTEGRATION_STEPS = 10
PATCHES = 3


@dataclass(frozen=True)
class Survival(Task):
    causes: tuple[str, ...]
    """What the user wrote for each."""
    censored: tuple[str, ...]
    """And for a row that had no event."""
    horizons: tuple[float, ...]
    unit: str = ""
    knots: tuple[float, ...] = (0.0,)
    """Times, from the origin to the end of follow-up."""
    clock: tuple[float, ...] = (0.0,)
    """What the clock reads at each."""
    ends: tuple[float, ...] = ()
    """The knots at which periods end."""
    until: float | None = None
    """How far a later cohort, to which the model was updated, was followed."""

    name: ClassVar[str] = "survival"
    loss_metric: ClassVar = "integrated_brier"
    loss: ClassVar = "Cox"
    conformal: ClassVar = "Onset"

    def fitted_to(self, y: Array, weights: Floats, metric: str | None) -> Self:
        knots = grids.knots(y, self.origin)
        ends = grids.period_ends(y, knots, len(self.causes))
        knots = np.union1d(knots, self.horizons)
        clock = LifeTable.of(y, weights, len(self.causes)).clock(knots)
        return replace(self, knots=_floats(knots), clock=_floats(clock), ends=_floats(ends))

    def prepared(self, y: Array, weights: Floats, excess: Excess | None = None) -> Array:
        """Adds the `exposure` in each period, the `cell` of scores with the event, and weights."""
        table, ended = LifeTable.of(y, weights, len(self.causes)), y["cause"] > 0
        start, stop = (
            np.interp(y[end], self.knots, self.clock, left=0) for end in ("entry", "time")
        )
        stop[ended] -= table.unspent(y["time"][ended])
        exposure = np.maximum(self.spent(stop) - self.spent(start), 0)
        period = np.searchsorted(self.ends[:-1], y["time"])
        exposure[period, np.arange(len(y))] += 1e-5 * ended  # An event takes some time at risk.
        cell = (y["cause"] - 1) * self.periods + period
        y = amended(y, exposure=exposure.T.astype(np.float32), cell=np.where(ended, cell, -1))
        return weighted(y, weights, table, self.times, excess)

    def apart(self, y: Array, weights: Floats) -> Array:
        own = weighted(y, weights, LifeTable.of(y, weights, len(self.causes)), self.times)
        return amended(own, tilt=np.ones_like(y["tilt"]))

    def at(self, horizons: Sequence[float]) -> Self:
        for horizon in horizons:
            if not self.origin < horizon <= (end := self.until or self.knots[-1]):
                raise InputError(
                    f"The horizon {spelled(horizon)} lies outside the model's follow-up, which "
                    f"runs from {spelled(self.origin)} to {self._when(end)}. Choose "
                    "--horizons within it."
                )
        return replace(self, horizons=_floats(np.unique(horizons)))

    @property
    def origin(self) -> float:
        return self.knots[0]

    @property
    def periods(self) -> int:
        return len(self.ends)

    @property
    def width(self) -> int:
        return len(self.causes) * self.periods

    @property
    def shape(self) -> dict[str, int]:
        return {"scores": len(self.causes), "causes": len(self.causes), "classes": False}

    @property
    def patches(self) -> Floats:
        """Early, middle and late, each fading into the next."""
        count = min(PATCHES, self.periods)
        distance = np.linspace(0, count - 1, self.periods) - np.arange(count)[:, None]
        return np.tile(np.maximum(1 - np.abs(distance), 0), len(self.causes))

    @cached_property
    def edges(self) -> Floats:
        """The clock at the start, and at each period's end."""
        return np.append(0, np.interp(self.ends, self.knots, self.clock))

    def spent(self, clock: Floats) -> Floats:
        """How much of each period has passed at these readings, along a new first axis."""
        return np.moveaxis(
            np.clip(clock[..., None] - self.edges[:-1], 0, np.diff(self.edges)), -1, 0
        )

    @cached_property
    def times(self) -> Floats:
        """Where risks are predicted: the horizons, and enough steps between to integrate over."""
        steps = np.linspace(self.origin, self.horizons[-1], INTEGRATION_STEPS + 1)
        apart = np.abs(steps[:, None] - self.horizons).min(axis=1) > (steps[1] - steps[0]) / 2
        return np.union1d(steps[1:][apart[1:]], self.horizons)

    @cached_property
    def measures(self) -> Measures:
        return Measures(self.origin, self.times, np.searchsorted(self.times, self.horizons))

    @cached_property
    def metrics(self) -> Mapping[str, Metric]:
        return catalogue(self.measures, self.causes, self.unit)

    def targets(self, y: Array) -> Floats:
        return np.asarray(y["cell"] == np.arange(self.width)[:, None], np.float32)

    def expected(self, scores: Floats, y: Array) -> Floats:
        """How many events these scores expect of each row, in the time that it was followed."""
        rates = np.exp(np.minimum(scores, LARGEST_SCORE))
        return rates * np.tile(y["exposure"].T, (len(self.causes), 1)).copy()

    def levels(self, scores: Floats, y: Array, weights: Floats) -> Floats:
        """What to add to each score to expect as many events as there were.

        Half an event at the cause's overall rate keeps a period without any finite.
        """
        observed, expected = (
            (each @ weights.astype(float)).reshape(len(self.causes), -1)
            for each in (self.targets(y), self.expected(scores, y))
        )
        overall = (observed.sum(axis=1) + 0.1) / (expected.sum(axis=1) + 0.1)
        return np.log((observed + 0.5) / (expected + 0.5 / overall[:, None])).ravel()

    def null(self, y: Array, weights: Floats) -> Floats:
        return self.levels(np.zeros((self.width, 1), np.float32), y, weights)

    def losses(self, scores: Floats, y: Array) -> Floats:
        own = scores[..., y["cell"], np.arange(len(y))] * (y["cell"] >= 0)
        return np.asarray(self.expected(scores, y).sum(axis=-2) - np.minimum(own, LARGEST_SCORE))

    def expand(self, scores: Floats, y: Array, weights: Floats) -> Expansion:
        expected = weights * self.expected(scores, y)
        return Expansion(expected - weights * self.targets(y), expected)

    def strata(self, y: Array) -> Ints:
        return np.asarray(y["cell"] + 1)

    def facets(self, y: Array) -> list[Facet]:
        """Each cause against all else, and any against none, since a leak may show just one."""
        causes = range(1, len(self.causes) + 1) if len(self.causes) > 1 else ()
        marks = [y["cause"] > 0, *(y["cause"] == cause for cause in causes)]
        spans = [y["time"], *[y["time"] - y["entry"].clip(0)] * bool((y["entry"] > 0).any())]
        return [*(Facet(span, part="span") for span in spans), *(Facet(1 * m, 2) for m in marks)]

    def respond(self, scores: Floats) -> Floats:
        return self.incidence(scores, self.times).reshape(-1, scores.shape[-1])

    def rates(self, scores: Floats) -> Floats:
        """Shaped `(causes, periods, rows)`."""
        rates = np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE))
        return rates.reshape(len(self.causes), self.periods, -1)

    def stretches(self, times: Floats) -> tuple[Ints, Floats, Ints]:
        """The clock cut at the edges and at `times`: each piece's period and length, and how many
        pieces come before each time."""
        clock = np.interp(times, self.knots, self.clock)
        cuts = np.union1d(self.edges, clock)
        return (
            np.searchsorted(self.edges[1:-1], cuts[1:]),
            np.diff(cuts),
            np.searchsorted(cuts, clock),
        )

    def incidence(self, scores: Floats, times: Floats) -> Floats:
        """The chance of each cause by these times, shaped `(causes, times, rows)`."""
        rates = self.rates(scores)
        total = rates.sum(axis=0)
        if len(rates) == 1:
            return -np.expm1(-self.spent(np.interp(times, self.knots, self.clock)).T @ total)[None]
        # Within a piece the rates are constant, and so is each cause's share of the events.
        period, lengths, passed = self.stretches(times)
        hazard = lengths[:, None] * total[period]
        events = np.exp(hazard - np.cumsum(hazard, axis=0)) * -np.expm1(-hazard) * (1 - 1e-9)
        risks = np.zeros((len(rates), len(period) + 1, total.shape[-1]))
        np.cumsum((rates / total)[:, period] * events, axis=1, out=risks[:, 1:])
        return risks[:, passed]

    @cached_property
    def _places(self) -> dict[str, tuple[int, int]]:
        """Each column's cause, and its position in `times`."""
        names = [f"risk_{cause}" for cause in self.causes] if len(self.causes) > 1 else ["risk"]
        return {
            f"{name}_{spelled(self.times[position])}": (k, position)
            for k, name in enumerate(names)
            for position in self.measures.horizons.tolist()
        }

    def numbers(self, predicted: Floats) -> dict[str, Floats]:
        risks = self.measures.by_cause(predicted)
        return {name: risks[place] for name, place in self._places.items()}

    @property
    def labels_of_outputs(self) -> dict[str, str]:
        return {name: " by ".join(self._words(*place)) for name, place in self._places.items()}

    @property
    def leading(self) -> list[str]:
        return list(self._places)[len(self.horizons) - 1 :: len(self.horizons)]

    @property
    def recipe(self) -> str:
        if len(self.causes) == 1:
            return "With the intercept of one horizon, the risk by then is 1 - exp(-exp(sum))."
        return (
            "With the intercepts of one stretch of time, each cause's hazard in it is exp(sum). "
            "Of those "
            "still free, the share 1 - exp(-total hazard) have an event in it, of each cause in "
            "proportion."
        )

    def intercepts(self, scores: Floats) -> dict[str, Floats]:
        times, single = np.array(self.horizons), len(self.causes) == 1
        if not single:
            times = np.union1d(times, [end for end in self.ends if end < times[-1]])
        spent = self.spent(np.interp(times, self.knots, self.clock))
        hazards = self.rates(scores)[..., 0] @ (spent if single else np.diff(spent, prepend=0))
        lead = "Intercept, by" if single else "Intercept, for the stretch up to"
        return {
            f"{lead} {self._when(float(f'{t:.6g}'))}": np.log(own + 1e-12)
            for t, own in zip(times, hazards.T, strict=True)
        }

    def linked(self, predicted: Floats) -> dict[str, Floats]:
        return self.outputs(cloglog(predicted))

    def stretched(self, risks: Floats) -> Floats:
        return cloglog(risks)

    def squeezed(self, values: Floats) -> Floats:
        return gompertz(values)

    def effects(self, changes: Floats) -> Floats:
        return changes[:: self.periods]

    def questions(self, predicted: Floats, y: Array, weights: Floats) -> dict[str, Question]:
        risks, cases = self.measures.by_cause(predicted), self.measures.cases(y, len(self.causes))
        return {
            name: Question(
                risks[k, at], 1.0 * cases[k, at], weights * y["known"][:, at], *self._words(k, at)
            )
            for name, (k, at) in self._places.items()
        }

    def endpoints(self, y: Array, target: str) -> dict[str, Endpoint]:
        harmful = not all(welcome(target, cause, timed=True) for cause in self.causes)
        return endpoints(y, self.measures, self.causes, harmful, self._when, self.apart)

    def arms(self, y: Array) -> tuple[Ints, list[str]]:
        return y["cause"], ["Censored", *map(named, self.causes)] if len(self.causes) > 1 else [
            "Censored",
            "Event",
        ]

    def needed(self, parameters: int, scores: Floats, y: Array, weights: Floats) -> dict[str, int]:
        share = float(np.average(y["cause"] > 0, weights=weights))
        r2, most = -np.expm1(
            [-2 * max(self.gain(scores, y, weights)[1], 0), 2 * share * (np.log(share) - 1)]
        )
        known = weights * y["known"][:, -1]
        risk = np.average(
            self.measures.cases(y, len(self.causes))[:, -1].any(axis=0), weights=known
        )
        variance = risk * (1 - risk) * len(y) * (known @ known) / known.sum() ** 2
        return for_risks(parameters * len(self.causes), r2, most, variance)

    def translated(self, task: Task, y: Array) -> tuple[Task, Array]:
        """With only the horizons that the other cohort's follow-up reaches."""
        assert isinstance(task, Survival)
        if self.unit and task.unit and self.unit != task.unit:
            raise InputError(f"The model's times are in {self.unit}, and these are in {task.unit}.")
        if task.origin > self.origin + (self.horizons[0] - self.origin) / 4:
            raise InputError(
                f"The model's risks count from {self._when(self.origin)}, but these patients were "
                f"not followed until {self._when(task.origin)}."
            )
        if not (reached := [h for h in self.horizons if h <= y["time"].max()]):
            raise InputError(
                f"Follow-up ends at {self._when(float(y['time'].max()))}, before the model's first "
                "horizon. Give --horizons within it, in the model's unit."
            )
        cause, time = y["cause"], np.clip(y["time"], self.origin, self.knots[-1])
        if len(self.causes) > 1 or len(task.causes) > 1:
            known = [
                (each, k) for k, same in enumerate(self.causes, 1) for each in same.split(" or ")
            ]
            spellings, codes = zip(*known, strict=True)
            found = matched([same.split(" or ")[0] for same in task.causes], spellings, "cause")
            cause = np.append(0, np.array(codes)[found])[cause]
        # Follow-up before the model's origin, or after its end, tells nothing about it.
        entry = np.minimum(np.maximum(y["entry"], self.origin or -np.inf), time)
        seen = (time == y["time"]) & (time > entry)
        until = min(
            self.origin + grids.rounded_up(time.max() - self.origin, 2),
            self.until or self.knots[-1],
        )
        return replace(self.at(reached), until=until), amended(
            y, time=time, cause=cause * seen, entry=entry
        )

    def observed(self, y: Array) -> dict[str, Array]:
        events = np.array(["censored", *self.causes])[y["cause"]]
        entry = {"entry": np.maximum(y["entry"], 0)} if (y["entry"] > 0).any() else {}
        return entry | {"time": y["time"], "observed": events}

    def describe(self, y: Array) -> dict[str, Any]:
        censored, *events = np.bincount(y["cause"], minlength=len(self.causes) + 1).tolist()
        counts = dict(zip(self.causes, events, strict=True))
        each = " or ".join(f"{cause!r} ({counted(n, 'event')})" for cause, n in counts.items())
        words = f"the time{f' in {self.unit}' * bool(self.unit)} to {each}"
        words += ", whichever comes first" * (len(counts) > 1)
        words += f"; censored: {listing(self.censored)} ({counted(censored, 'row')})" * bool(
            censored
        )
        words += f"; risks by {', '.join(map(spelled, self.horizons))}"
        if self.origin:
            words += f", for those free of it at {self._when(self.origin)}"
        facts = {"events": counts, "censored": censored, "horizons": list(self.horizons)}
        return facts | {"origin": self.origin, "description": words}

    def cautions(self, y: Array) -> list[str]:
        return cautions(y, self.causes, self.horizons, self._when)

    def interpret(self, headline: float) -> str:
        return (
            "Of two new patients, one of whom has the event first and by "
            f"{self._when(self.horizons[-1])}, the model is expected to give that one the higher "
            f"risk {headline:.0%} of the time; chance is 50%."
        )

    def charts(self, predicted: Floats, y: Array, weights: Floats) -> list[Chart]:
        return Plots(
            self.measures, list(map(named, self.causes)), self.unit, predicted, y, weights
        ).charts()

    def _words(self, cause: int, position: int) -> tuple[str, str]:
        label = named(self.causes[cause]) if len(self.causes) > 1 else "the event"
        return label, self._when(self.times[position])

    def _when(self, time: float) -> str:
        return f"{spelled(time)} {self.unit}" if self.unit else f"time {spelled(time)}"


@dataclass(frozen=True)
class Competing(Survival):
    """Each cause rules the others out, so its risk is its cumulative incidence."""

    name: ClassVar[str] = "competing"


def _floats(values: Floats) -> tuple[float, ...]:
    return tuple(values.astype(float).tolist())
