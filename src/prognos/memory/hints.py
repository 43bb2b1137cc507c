"""A warm start from the nearest tables (Feurer and others 2015), by low-rank completion."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from prognos.arrays import Floats
from prognos.deep.space import Space
from prognos.deep.strategies.warm import IN_ORDER, Hint
from prognos.errors import InputError
from prognos.memory.records import Identity, Record

MOST_RECORDS, MOST_PIPELINES, MOST_HINTS, RANK = 100, 400, 50, 4
NEIGHBOURS = 6
"""Tables count less and less beyond the distance of this many."""
WORST, UNKNOWN = 2.0, 0.7
Hints = Mapping[str, Sequence[Hint]]
"""For each part of the table."""
STORED = TypeAdapter(dict[str, list[Hint]])


def hints_for(space: Space, table: Identity, records: Sequence[Record]) -> list[Hint]:
    others, traits = (each for each in records if not each.resembles(table)), table.traits
    near = sorted(others, key=lambda record: record.traits.distance(traits))[:MOST_RECORDS]
    tables = [_regrets(record, space) for record in near]
    distances = np.array(
        [r.traits.distance(traits) for r, own in zip(near, tables, strict=True) if own]
    )
    if not (tables := [own for own in tables if own]):
        return []
    weights = np.exp(-np.square(distances / distances[:NEIGHBOURS][-1]))
    weights /= weights.sum()
    keys = [key for key, _ in Counter(k for own in tables for k in own).most_common(MOST_PIPELINES)]
    regrets = completed(np.array([[own.get(key, np.nan) for key in keys] for own in tables]))
    means = weights @ regrets
    _, lengths, axes = np.linalg.svd(np.sqrt(weights)[:, None] * (regrets - means), False)
    factors = (axes[:RANK].T * lengths[:RANK]).round(3).tolist()
    order = dict.fromkeys([*_complementary(regrets, weights), *np.argsort(means).tolist()])
    return [Hint(json.loads(keys[j]), round(float(means[j]), 3), factors[j]) for j in order][
        :MOST_HINTS
    ]


def _regrets(record: Record, space: Space) -> dict[str, float]:
    """Of the pipelines that this space has: 0 for the best, and 1 for the median."""
    own = {json.dumps(c, sort_keys=True): loss for c, loss in record.losses if space.adopts(c)}
    if len(own) < 2:
        return {}
    best = min(own.values())
    unit = float(np.median(list(own.values()))) - best + 1e-9
    return {key: min((loss - best) / unit, WORST) for key, loss in own.items()}


def completed(matrix: Floats) -> Floats:
    """Gaps filled from a fit with shrunken singular values (Mazumder and others 2010)."""
    known = ~np.isnan(matrix)
    # A pipeline that one table liked is not yet known to be good.
    means = (np.nansum(matrix, axis=0) + UNKNOWN) / (known.sum(axis=0) + 1)
    filled = np.where(known, matrix - means, 0)
    for _ in range(30 * (not known.all())):
        left, lengths, right = np.linalg.svd(filled, full_matrices=False)
        kept = np.maximum(lengths - np.append(lengths, np.zeros(RANK))[RANK], 0)
        filled = np.where(known, filled, left * kept @ right)
    return np.clip(filled + means, 0, WORST)


def _complementary(regrets: Floats, weights: Floats) -> list[int]:
    """Each in turn is the one that most lowers the tables' least regret so far."""
    least, order = np.full((len(regrets), 1), WORST), list[int]()
    for _ in range(min(IN_ORDER, regrets.shape[1])):
        left = weights @ (np.minimum(regrets, least) + 0.3 * regrets)
        left[order] = np.inf
        order.append(int(left.argmin()))
        least = np.minimum(least, regrets[:, order[-1:]])
    return order


def hints_bytes(hints: Hints) -> bytes:
    return STORED.dump_json({part: list(own) for part, own in hints.items()})


def read_hints(path: Path) -> Hints:
    try:
        return STORED.validate_json(path.expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError:
        raise InputError(f"{path} is not the warm-start.json of a run (--warm-start).") from None
