"""From a blend of fitted pipelines to one form for each block."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats
from prognos.model.forms import Chain, Form, Linear, Scale, Select, Sum
from prognos.search.pipeline import Fitted, Prefix


@dataclass(frozen=True)
class Member:
    """One weighted point of a pipeline, as fitted on one fold."""

    block: str
    rows: Hashable
    """What it was fitted to. Only then are equal steps the same form."""
    weight: float
    prefix: Prefix
    form: Form

    @classmethod
    def of(cls, block: str, rows: Hashable, gains: Floats, fitted: Fitted, point: int) -> Member:
        """Screening moves as early as it can, so that nothing is stored for columns it drops."""
        steps, form = fitted.prefix, fitted.path.form(point)
        weight = float(gains.flat[0])
        if gains.ndim > 1:  # It gives a copy of its scores for each phase.
            copies = np.hstack(list(map(np.diag, gains)), dtype=np.float32)
            weight, form = 1.0, Chain((form, Linear(copies, np.zeros(gains.size, np.float32))))
        elif np.ptp(gains):
            weight, form = 1.0, Chain((form, Scale(gains.astype(np.float32))))
        forms = [each for _, each in steps]
        for at, screen in enumerate(forms):
            if isinstance(screen, Select) and at:
                start = at
                while start and (narrowed := forms[start - 1].narrowed(screen.columns)):
                    forms[start - 1 : start + 1] = screen, narrowed
                    start -= 1
                return cls(block, rows, weight, steps[:start], Chain((*forms[start:], form)))
        return cls(block, rows, weight, steps, form)


def merge(members: Sequence[Member]) -> dict[str, Form]:
    """The members' weighted sum, in which steps that they share are applied once."""
    blocks: defaultdict[str, list[Member]] = defaultdict(list)
    for member in members:
        blocks[member.block].append(member)
    return {block: _merge(each) for block, each in blocks.items()}


def _merge(members: Sequence[Member]) -> Form:
    terms: list[tuple[float, Form]] = []
    linear: list[tuple[float, Linear]] = []
    branches: defaultdict[object, list[Member]] = defaultdict(list)
    for member in members:
        if member.prefix:
            branches[member.rows, member.prefix[0][0]].append(member)
        elif isinstance(member.form, Linear):
            linear.append((member.weight, member.form))
        else:
            terms.append((member.weight, member.form))
    if linear:
        weights = np.sum([np.float32(weight) * form.weights for weight, form in linear], axis=0)
        bias = np.sum([np.float32(weight) * form.bias for weight, form in linear], axis=0)
        terms.append((1.0, Linear(weights, bias)))
    for branch in branches.values():
        rest = _merge([replace(member, prefix=member.prefix[1:]) for member in branch])
        terms.append((1.0, Chain((branch[0].prefix[0][1], rest))))
    shares, forms = zip(*terms, strict=True)
    return forms[0] if shares == (1.0,) else Sum(forms, np.array(shares))
