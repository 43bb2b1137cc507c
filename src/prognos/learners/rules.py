"""Rule lists: if this, then that; else if this, and so on."""

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Mask
from prognos.data.columns import SHARED_BY
from prognos.knobs import Range, Size, knob
from prognos.learners.base import FormPath, Learner, Path
from prognos.learners.printable import lightly_penalised, round_cuts
from prognos.model.forms import Above, Chain, Form, Linear
from prognos.sample import Sample

LENGTHS = (1, 2, 4, 7, 12)


class RuleList(Learner):
    """Each rule covers the rows that differ most from those left. Values are fitted together."""

    terms: int = knob(2, Range(1, 3))
    pieces: int = knob(8, [4, 8, 16])
    least: float = knob(0.03, Range(0.01, 0.1, log=True))
    """The share of all rows that a rule must cover."""

    def points(self) -> list[str]:
        return [f"at most {length} rules" for length in LENGTHS]

    def cost(self, size: Size) -> float:
        return 4e-3 + 1e-4 * size.columns + 5e-9 * size.cells * self.pieces * self.terms

    def fit(self, sample: Sample, rng: Generator) -> Path:
        cuts = round_cuts(sample.x, self.pieces)
        marks = np.hstack([above := cuts(sample.x), 1 - above])
        residuals, left = sample.expand_null().gradient, np.ones(len(marks), bool)
        rules = np.zeros((max(LENGTHS), marks.shape[1]), np.float32)
        for rule in rules:
            sample.deadline.check()
            fewest = max(SHARED_BY, self.least * len(marks))
            rule[:] = self._rule(marks[left], residuals[:, left], sample.weights[left], fewest)
            left &= marks @ rule < rule.sum()
        forms = []
        for first in (_first_to_hold(cuts, rules[:length]) for length in LENGTHS):
            values, bias = lightly_penalised(sample.showing(first(sample.x)), rng)
            forms.append(Chain((first, Linear(values.T.copy(), bias))))
        return FormPath(forms)

    def _rule(self, marks: Floats, residuals: Floats, weights: Floats, fewest: float) -> Mask:
        """The marks that must all hold. If there are none, the rule takes all who are left."""
        rule, covered, best = np.zeros(marks.shape[1], bool), np.ones(len(marks), np.float32), 0.0
        total = weights.sum() + 1e-9
        centred = residuals - residuals.sum(axis=1, keepdims=True) * weights / total
        for _ in range(self.terms):
            counts, mass = covered @ marks, covered * weights @ marks
            gains = np.square(centred * covered @ marks).sum(axis=0)
            gains /= mass * (1 - mass / total) + 1
            gains *= (counts >= fewest) & (len(marks) - counts >= fewest)
            if gains.max() <= best:
                break
            rule[gains.argmax()], best = True, gains.max()
            covered *= marks[:, gains.argmax()]
        return rule


def _first_to_hold(cuts: Form, rules: Floats) -> Form:
    """The form that gives 1 for the first rule that holds, and 0 for each other."""
    count, (high, low) = len(rules), np.split(rules, 2, axis=1)
    # Each of these reaches 0 only where all of a rule's marks hold.
    failures = Linear((high - low).T.copy(), -high.sum(axis=1))
    earlier = np.eye(count, dtype=np.float32) - np.tri(count, k=-1, dtype=np.float32).T
    reached = Above(np.arange(count), np.full(count, -0.5, np.float32), count)
    return Chain(
        (cuts, failures, reached, Linear(earlier, np.full(count, -1, np.float32)), reached)
    )
