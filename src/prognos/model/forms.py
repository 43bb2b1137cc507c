"""Fitted things as plain arrays. A form maps a matrix of rows to another matrix.

Forms compute in the precision of their input: single while searching, double when predicting.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, dataclass_transform

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.tasks.links import gompertz

FORMS: dict[str, type[Form]] = {}


@dataclass_transform(frozen_default=True, eq_default=False)
class Form(ABC):
    """Subclasses are frozen dataclasses, which the model file stores by name and fields."""

    def __init_subclass__(cls, listed: bool = True) -> None:
        dataclass(frozen=True, eq=False)(cls)
        if listed:
            FORMS[cls.__name__] = cls

    @abstractmethod
    def __call__(self, x: Floats) -> Floats: ...

    @abstractmethod
    def reliance(self, outputs: Floats) -> Floats:
        """Roughly how much each input matters, given how much each output does."""

    def narrowed(self, columns: Ints) -> Form | None:
        """The form that does the same to these columns alone, if it treats each by itself."""
        return None


class Opaque(Form, listed=False):
    """A form of a whole picture or signal, in which no input has a part of its own."""

    @property
    @abstractmethod
    def inputs(self) -> int: ...

    def reliance(self, outputs: Floats) -> Floats:
        return np.full(self.inputs, outputs.sum() / self.inputs)


class Select(Form):
    """Some of `width` columns."""

    columns: Ints
    width: int

    def __call__(self, x: Floats) -> Floats:
        return x.take(self.columns, axis=1)

    def reliance(self, outputs: Floats) -> Floats:
        return np.bincount(self.columns, outputs, self.width).astype(float)


class Place(Form):
    """The input at these `columns` of `width`, for a form that makes nothing of the others."""

    columns: Ints
    width: int

    def __call__(self, x: Floats) -> Floats:
        placed = np.zeros((len(x), self.width), x.dtype)
        placed[:, self.columns] = x
        return placed

    def reliance(self, outputs: Floats) -> Floats:
        return outputs[self.columns]


class Lookup(Form):
    """The `passed` columns as they are, then a row of a table for each code in the `coded`."""

    passed: Ints
    coded: Ints
    tables: tuple[Floats, ...]

    def __call__(self, x: Floats) -> Floats:
        codes = x.take(self.coded, axis=1).T.astype(np.intp)
        found = [table.take(code, axis=0) for table, code in zip(self.tables, codes, strict=True)]
        return np.concatenate([x.take(self.passed, axis=1), *found], axis=1)

    def reliance(self, outputs: Floats) -> Floats:
        widths = [table.shape[1] for table in self.tables]
        sources = np.append(self.passed, np.repeat(self.coded, widths))
        return np.bincount(sources, outputs, len(self.passed) + len(self.coded)).astype(float)


class Fill(Form):
    """Gaps take `values`; then comes a 0/1 column for the gaps of each `flagged` column."""

    values: Floats
    flagged: Ints

    def __call__(self, x: Floats) -> Floats:
        gaps = np.isnan(x)
        filled = np.where(gaps, self.values, x) if gaps.any() else x
        return np.hstack([filled, gaps[:, self.flagged]]) if len(self.flagged) else filled

    def reliance(self, outputs: Floats) -> Floats:
        return _with_derived(outputs, self.flagged)

    def narrowed(self, columns: Ints) -> Form | None:
        return None if len(self.flagged) else Fill(self.values[columns], self.flagged)


class Compress(Form):
    """The signed logarithm of `1 + |x| * gain`: straight near zero, and logarithmic beyond."""

    gain: Floats

    def __call__(self, x: Floats) -> Floats:
        # Without AVX-512, NumPy's `log1p` takes four times as long as `log` and this correction.
        size = np.abs(x) * self.gain
        total = np.minimum(size, np.finfo(size.dtype).max, out=size) + 1
        size -= total - 1
        size /= total
        size += np.log(total, out=total)
        return np.copysign(size, x, out=size)

    def reliance(self, outputs: Floats) -> Floats:
        return outputs

    def narrowed(self, columns: Ints) -> Form:
        return Compress(self.gain[columns]) if len(self.gain) > 1 else self


class Affine(Form):
    """`(x - centre) * gain`, held within `limit` of zero."""

    centre: Floats
    gain: Floats
    limit: float

    def __call__(self, x: Floats) -> Floats:
        z = x - self.centre
        z *= self.gain
        return np.clip(z, -self.limit, self.limit, out=z)

    def reliance(self, outputs: Floats) -> Floats:
        return outputs * (self.gain != 0)

    def narrowed(self, columns: Ints) -> Form:
        return Affine(self.centre[columns], self.gain[columns], self.limit)


class Scale(Form):
    gain: Floats

    def __call__(self, x: Floats) -> Floats:
        return x * self.gain

    def reliance(self, outputs: Floats) -> Floats:
        return outputs * self.gain

    def narrowed(self, columns: Ints) -> Form:
        return Scale(self.gain[columns])


class Ramps(Form):
    """The input, then a piecewise-linear basis: each ramp rises from `start` to its `height`."""

    columns: Ints
    start: Floats
    slope: Floats
    height: Floats

    def __call__(self, x: Floats) -> Floats:
        rise = x.take(self.columns, axis=1)
        rise -= self.start
        rise *= self.slope
        return np.hstack([x, np.clip(rise, 0, self.height, out=rise)])

    def reliance(self, outputs: Floats) -> Floats:
        return _with_derived(outputs, self.columns)


class Above(Form):
    """1 where each of `columns` exceeds its threshold, and else 0."""

    columns: Ints
    thresholds: Floats
    width: int

    def __call__(self, x: Floats) -> Floats:
        return (x.take(self.columns, axis=1) > self.thresholds).astype(x.dtype)

    def reliance(self, outputs: Floats) -> Floats:
        return np.bincount(self.columns, outputs, self.width).astype(float)


class Linear(Form):
    weights: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        out: Floats = x @ self.weights
        out += self.bias
        return out

    def reliance(self, outputs: Floats) -> Floats:
        return np.sqrt(np.square(self.weights, dtype=float) @ outputs**2)


class Waves(Form):
    """The cosines of `x @ frequencies`, then the sines."""

    frequencies: Floats

    def __call__(self, x: Floats) -> Floats:
        phases = x @ self.frequencies
        return np.hstack([np.cos(phases), np.sin(phases)])

    def reliance(self, outputs: Floats) -> Floats:
        return np.sqrt(
            np.square(self.frequencies, dtype=float) @ np.square(outputs).reshape(2, -1).sum(axis=0)
        )


FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "square": np.square,
    "exp": np.exp,
    "log": np.log,
    "logit": lambda p: np.log(p / (1 - p)),
    "softplus": lambda x: np.logaddexp(0, x),
    "gompertz": gompertz,
}


class Apply(Form):
    """One of `FUNCTIONS`, on every cell."""

    function: str

    def __call__(self, x: Floats) -> Floats:
        return FUNCTIONS[self.function](x)

    def reliance(self, outputs: Floats) -> Floats:
        return outputs


class Hazards(Form):
    """From each cause's incidence at the ends of periods of these `lengths`, to its log rates.

    Incidences that were modelled apart may sum past one, so survival is held above a floor.
    """

    lengths: Floats
    floor: ClassVar = 0.02

    def __call__(self, x: Floats) -> Floats:
        incidence = x.reshape(len(x), -1, len(self.lengths))
        after = np.maximum(1 - incidence.sum(axis=1, keepdims=True), self.floor)
        before = np.insert(after[..., :-1], 0, 1, axis=-1)
        surviving = ((np.cbrt(before) + np.cbrt(after)) / 2) ** 3  # Their logarithmic mean, nearly.
        rates = np.diff(incidence, prepend=x.dtype.type(0)) / surviving / self.lengths
        return np.log(np.maximum(rates, 1e-4)).reshape(x.shape)

    def reliance(self, outputs: Floats) -> Floats:
        return outputs


class Repeat(Form):
    """The one output of `form`, with each row of `settings` in turn as its last columns."""

    form: Form
    settings: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.form(with_settings(x, self.settings)).reshape(len(self.settings), len(x)).T

    def reliance(self, outputs: Floats) -> Floats:
        return self.form.reliance(outputs.sum(keepdims=True))[: -self.settings.shape[1]]


def with_settings(x: Floats, settings: Floats) -> Floats:
    return np.hstack([np.tile(x, (len(settings), 1)), settings.repeat(len(x), axis=0)])


class Chain(Form):
    """Each form feeds the next. An empty chain changes nothing."""

    forms: tuple[Form, ...]

    def __call__(self, x: Floats) -> Floats:
        for form in self.forms:
            x = form(x)
        return x

    def reliance(self, outputs: Floats) -> Floats:
        for form in reversed(self.forms):
            outputs = form.reliance(outputs)
        return outputs

    def narrowed(self, columns: Ints) -> Form | None:
        return None if self.forms else self


class Sum(Form):
    """A weighted sum of forms that read the same input."""

    forms: tuple[Form, ...]
    weights: Floats

    def __call__(self, x: Floats) -> Floats:
        parts = [form(x) for form in self.forms]
        total: Floats = np.einsum("f,frc->rc", self.weights, parts)
        return total

    def reliance(self, outputs: Floats) -> Floats:
        total: Floats = np.abs(self.weights) @ [form.reliance(outputs) for form in self.forms]
        return total


class Refill(Form):
    """What `prepare` gives, with the gaps in `columns` guessed from the row, `rounds` times over.

    `prepare` keeps the columns in place, and may add more after them, which `guess` does not read.
    """

    prepare: Form
    columns: Ints
    guess: Form
    rounds: int

    def __call__(self, x: Floats) -> Floats:
        z = self.prepare(x)
        self.settle(z[:, : x.shape[1]], np.isnan(x.take(self.columns, axis=1)))
        return z

    def settle(self, z: Floats, gaps: Mask) -> None:
        """Improve the guesses in place."""
        rows = np.flatnonzero(gaps.any(axis=1))
        row, column = np.nonzero(gaps[rows])
        part, place = z[rows], self.columns[column]
        for _ in range(self.rounds if len(rows) else 0):
            part[row, place] = self.guess(part)[row, column]
        z[rows] = part

    def reliance(self, outputs: Floats) -> Floats:
        through = self.guess.reliance(outputs[self.columns])
        return self.prepare.reliance(
            outputs + 0.1 * np.pad(through, (0, len(outputs) - len(through)))
        )


def constant(width: int, values: Floats) -> Form:
    """The form that gives these values, whatever its `width` columns hold."""
    return Chain(
        (Select(np.zeros(0, int), width), Linear(np.zeros((0, len(values)), np.float32), values))
    )


def _with_derived(outputs: Floats, sources: Ints) -> Floats:
    """Reliance on the inputs of a form that passes them on, then adds columns made from some."""
    width = len(outputs) - len(sources)
    return outputs[:width] + np.bincount(sources, outputs[width:], width)
