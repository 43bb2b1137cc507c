"""Forms that set others side by side, or do arithmetic on them."""

import numpy as np

from prognos.arrays import Floats
from prognos.model.forms import Apply, Chain, Form, Linear

SMALLEST_DIVISOR = 1e-9


class Beside(Form):
    """The outputs of forms that read the same input, one after another."""

    forms: tuple[Form, ...]
    widths: tuple[int, ...]

    def __call__(self, x: Floats) -> Floats:
        return np.hstack([form(x) for form in self.forms])

    def split(self, values: Floats) -> list[Floats]:
        """Each form's own, of something that has a place for each output along its last axis."""
        return np.split(values, np.cumsum(self.widths[:-1], dtype=int), axis=-1)

    def reliance(self, outputs: Floats) -> Floats:
        each = zip(self.forms, self.split(outputs), strict=True)
        return np.sum([form.reliance(own) for form, own in each], axis=0)


class Constructed(Beside):
    """The columns, and then new ones. In their `formulas`, `{3}` is the table's fourth column."""

    formulas: tuple[str, ...]


class Combine(Form):
    """The difference, product or ratio of what two forms give. A divisor is never negative."""

    operation: str
    left: Form
    right: Form

    def __call__(self, x: Floats) -> Floats:
        return combined(self.operation, self.left(x), self.right(x))

    def reliance(self, outputs: Floats) -> Floats:
        return self.left.reliance(outputs) + self.right.reliance(outputs)


def combined(operation: str, left: Floats, right: Floats) -> Floats:
    if operation == "/":
        return left / np.maximum(right, SMALLEST_DIVISOR)
    return left * right if operation == "*" else left - right


def quadratic(of_values: Floats, of_squares: Floats, bias: Floats) -> Form:
    """A linear form of the columns and their squares."""
    width, weights = len(of_values), np.vstack([of_values, of_squares]).astype(np.float32)
    both = Beside((Chain(()), Apply("square")), (width, width))
    return Chain((both, Linear(weights, bias.astype(np.float32))))
