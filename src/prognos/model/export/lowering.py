"""Each form, task and kind of uncertainty, as operations of a `Graph`."""

from collections.abc import Callable
from functools import reduce
from statistics import NormalDist

import numpy as np

from prognos.data.codes import numeric_codes
from prognos.errors import InputError
from prognos.model import forms
from prognos.model.assay_forms import Ranks, RowScores, Shares
from prognos.model.branching import SMALLEST_DIVISOR, Beside, Combine
from prognos.model.effect_forms import Respond
from prognos.model.export.graph import Graph, Node
from prognos.model.forms import Form
from prognos.model.genetic_forms import Modes, Polygenic
from prognos.model.model import Model
from prognos.model.trees import Trees
from prognos.model.uncertainty import EffectBounds, Instability, Interval, Overlap, level_of
from prognos.tasks import Binary, Multiclass, Regression, Survival, Task
from prognos.tasks.links import SUREST
from prognos.tasks.timed.task import LARGEST_SCORE

FUNCTIONS: dict[str, Callable[[Node], Node]] = {
    "identity": lambda x: x,
    "relu": lambda x: x.do("Max", 0),
    "square": lambda x: x * x,
    "exp": Node.exp,
    "log": Node.log,
    "logit": Node.logit,
    "softplus": lambda x: x.do("Max", 0) + ((x.do("Abs") * -1).exp() + 1).log(),
    "gompertz": Node.gompertz,
}


def lowered(model: Model) -> tuple[Graph, dict[str, Node]]:
    """The graph from the encoded columns, and the node of each numeric prediction column."""
    graph, task = Graph(), model.task
    x = graph.add("Input", len(model.schema.names))
    for codes in numeric_codes(model.schema, model.missing):
        x = x.do("Equal", codes).do("Where", np.nan, x)
    scores = lower(model.form, x)
    predicted, seen = _respond(task, scores), x.join(scores)
    # Given the numbers of its own rows, a task says which row each column is.
    places = np.arange(predicted.width, dtype=float)[:, None]
    rows = {name: int(row[0]) for name, row in task.numbers(places).items()}
    outputs = {name: predicted.take([row]) for name, row in rows.items()}
    for part in model.uncertainty:
        if isinstance(part, Interval):
            margin, centre = part.margins[level_of(model.coverage)], outputs["prediction"]
            below, above = (
                lower(f, seen).do("Max", part.least) * margin for f in (part.below, part.above)
            )
            outputs["low"] = (centre - below).clip(*part.limits).do("Min", centre)
            outputs["high"] = (centre + above).clip(*part.limits).do("Max", centre)
        elif isinstance(part, Instability):
            reach = lower(part.spread, seen) * NormalDist().inv_cdf((1 + model.coverage) / 2)
            for name, low, high, factor in part.bounded(task, list(task.outputs(places))):
                risk = outputs[name].clip(SUREST, 1 - SUREST)
                centre, back = risk.logit(), Node.sigmoid
                if isinstance(task, Survival):
                    centre, back = (risk.complement().log() * -1).log(), Node.gompertz
                outputs[low] = back(centre - reach * factor).do("Min", outputs[name])
                outputs[high] = back(centre + reach * factor).do("Max", outputs[name])
        elif isinstance(part, EffectBounds):
            reach = lower(part.spread, seen) * NormalDist().inv_cdf((1 + model.coverage) / 2)
            for k, (name, limit) in enumerate(zip(rows, part.limits, strict=True)):
                for bound, sign in zip(part.names(name), (-1, 1), strict=True):
                    outputs[bound] = (outputs[name] + reach.take([k]) * sign).clip(-limit, limit)
        elif isinstance(part, Overlap):
            short = (lower(part.chances, seen) * -1).do("Greater", -part.least)
            outputs["in_overlap"] = short.sum().do("Equal", 0)
    return graph, outputs


def lower(form: Form, x: Node) -> Node:
    match form:
        case forms.Select():
            return x.take(form.columns)
        case forms.Lookup():
            found = (
                x.graph.add("Lookup", table.shape[1], x.take([column]), data=table)
                for column, table in zip(form.coded, form.tables, strict=True)
            )
            return x.take(form.passed).join(*found)
        case forms.Fill():
            gaps = x.do("IsNaN")
            return gaps.do("Where", form.values, x).join(gaps.take(form.flagged))
        case forms.Compress():
            return (x.do("Abs") * form.gain + 1).log() * x.do("Sign")
        case forms.Affine():
            return ((x - form.centre) * form.gain).clip(-form.limit, form.limit)
        case forms.Scale():
            return x * form.gain
        case RowScores():
            z = x - x.sum() / x.width
            return z / ((z * z).sum() / x.width + 1e-6).do("Sqrt") if form.scaled else z
        case forms.Place():
            places = np.full(form.width, x.width)
            places[form.columns] = np.arange(x.width)
            return x.join(x.take([0]).do("IsNaN") * 0).take(places)
        case Shares():
            own, places = x.take(form.columns), np.arange(x.width)
            places[form.columns] = x.width + np.arange(own.width)
            total = own.do("IsNaN").do("Where", 0, own).sum().do("Max", 1e-9)
            return x.join(own * 1e6 / total).take(places)
        case Ranks():
            pieces = zip(form.knots, form.spans, strict=False)
            return reduce(
                Node.__add__, (((x - start) / span).clip(0, 1) for start, span in pieces)
            ) / len(form.spans)
        case Polygenic():
            return lower(form.spelled_out, x)
        case Modes():
            dominant, recessive = x.do("Min", 1), (x - 1).do("Max", 0)
            return x.join(dominant, recessive, dominant - recessive)
        case forms.Ramps():
            if not len(form.columns):
                return x
            return x.join(((x.take(form.columns) - form.start) * form.slope).clip(0, form.height))
        case forms.Above():
            return x.take(form.columns).do("Greater", form.thresholds)
        case forms.Linear():
            return x @ form.weights + form.bias
        case forms.Waves():
            phases = x @ form.frequencies
            return (phases + np.pi / 2).join(phases).do("Sin")
        case forms.Apply():
            return FUNCTIONS[form.function](x)
        case forms.Hazards():
            return _hazards(form, x)
        case forms.Repeat():
            extended = (x.join(x.take([0]).do("IsNaN") * 0 + setting) for setting in form.settings)
            return Node.join(*(lower(form.form, each) for each in extended))
        case forms.Chain():
            return reduce(lambda node, part: lower(part, node), form.forms, x)
        case forms.Sum():
            each = zip(form.forms, form.weights, strict=True)
            return reduce(Node.__add__, (lower(part, x) * weight for part, weight in each))
        case forms.Refill():
            return _refill(form, x)
        case Beside():
            return Node.join(*(lower(part, x) for part in form.forms))
        case Combine():
            left, right = lower(form.left, x), lower(form.right, x)
            if form.operation == "/":
                return left / right.do("Max", SMALLEST_DIVISOR)
            return left * right if form.operation == "*" else left - right
        case Respond():
            return _respond(form.task, x)
        case Trees():
            return x.graph.add("Trees", len(form.bias), x, data=form) + form.bias
    raise InputError(
        "A model with nearest neighbours, a network of cells or your own estimator cannot be "
        "exported."
    )


def _hazards(form: forms.Hazards, x: Node) -> Node:
    periods = len(form.lengths)
    causes = x.width // periods
    summed, earlier = np.kron(np.ones((causes, causes)), np.eye(periods)), np.eye(periods, k=1)
    before = x @ np.kron(np.eye(causes), earlier)
    roots = [
        ((each @ summed).complement().do("Max", form.floor).log() / 3).exp() for each in (before, x)
    ]
    root = (roots[0] + roots[1]) / 2
    return (
        ((x - before) / (root * root * root) / np.tile(form.lengths, causes)).do("Max", 1e-4).log()
    )


def _refill(form: forms.Refill, x: Node) -> Node:
    z = lower(form.prepare, x)
    if not len(form.columns):
        return z
    gaps, places = x.take(form.columns).do("IsNaN"), np.arange(z.width)
    places[form.columns] = z.width + np.arange(len(form.columns))
    for _ in range(form.rounds):
        guesses = lower(form.guess, z.take(range(x.width)))
        z = z.join(gaps.do("Where", guesses, z.take(form.columns))).take(places)
    return z


def _respond(task: Task, scores: Node) -> Node:
    match task:
        case Regression():
            return scores * task.unit + task.origin
        case Binary() | Multiclass():
            if task.width == 1:
                odds = (scores * -1).join(scores).sigmoid()
            else:
                top = Node.do(
                    scores.take([0]), "Max", *(scores.take([k]) for k in range(1, task.width))
                )
                odds = (scores - top).do("Max", -40).exp()
            p = (odds / odds.sum() + (task.floors or 0)) * (task.factors or 1)
            return p / p.sum()
        case Survival():
            causes, (period, lengths, passed) = len(task.causes), task.stretches(task.times)
            rates = scores.clip(-LARGEST_SCORE, LARGEST_SCORE).exp()
            total = (rates @ np.tile(np.eye(task.periods), (causes, 1))).take(period)
            hazard, earlier = total * lengths, np.tri(len(period), k=-1).T
            events = (hazard @ -earlier).exp() * (hazard * -1).exp().complement() / total
            until = 1.0 * (np.arange(len(period))[:, None] < passed)
            return Node.join(
                *((rates.take(k * task.periods + period) * events) @ until for k in range(causes))
            )
    raise TypeError(f"a {task.name} model cannot be exported")
