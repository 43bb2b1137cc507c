"""Short rules that describe who the model puts in its lowest, middle and highest thirds."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Mask
from prognos.assess.evidence import Evidence
from prognos.data.columns import FIRST_LEVEL, SHARED_BY, Category, Date
from prognos.data.dates import spell
from prognos.learners.printable import rounded
from prognos.tasks.charts import wilson
from prognos.tasks.questions import Question

STRATA = ("Highest", "Middle", "Lowest")
LONGEST, BEAM, RULES = 3, 6, 2
LEAST_SUPPORT, LEAST_CONFIDENCE = 0.03, 0.5
MOST_ROWS = 10_000


@dataclass(frozen=True)
class Rule:
    stratum: str
    span: tuple[float, float]
    """The stratum's lowest and highest prediction; infinite at the ends."""
    conditions: list[str]
    support: float
    """The share of patients who meet the rule and are in the stratum."""
    confidence: float
    """The share of those who meet it that are in the stratum."""
    observed: float | None


def strata_rules(evidence: Evidence, question: Question, names: list[str]) -> list[Rule]:
    """Rules are found on half of the patients, and their figures come from the other half."""
    dealt = evidence.dealt("strata") * max(len(evidence.rows) / MOST_ROWS, 1)
    finding, checking = dealt < 0.5, (dealt >= 0.5) & (dealt < 1)
    conditions = {
        words: met for name in names for words, met in _conditions(evidence, name).items()
    }
    cuts = np.quantile(
        question.predicted, [1 / 3, 2 / 3], weights=evidence.weights, method="inverted_cdf"
    )
    if not conditions or cuts[0] == cuts[1]:
        return []
    words, met = list(conditions), np.array(list(conditions.values()))
    edges, weights, found = [np.inf, *cuts[::-1].tolist(), -np.inf], evidence.weights, []
    for stratum, high, low in zip(STRATA, edges, edges[1:], strict=False):
        inside, open_rows = (
            (question.predicted > low) & (question.predicted <= high),
            finding.copy(),
        )
        for _ in range(RULES):
            least = max(LEAST_SUPPORT * weights[finding].sum(), SHARED_BY * weights.mean())
            if not (rule := _best(met[:, open_rows], inside[open_rows], weights[open_rows], least)):
                break
            meeting = met[rule].all(axis=0)
            open_rows &= ~meeting
            rows = np.flatnonzero(meeting & checking)
            both = weights[rows] @ inside[rows]
            if len(rows) >= 2 * SHARED_BY and both >= LEAST_CONFIDENCE * weights[rows].sum():
                own = question.take(rows)
                shares = float(both / weights[checking].sum()), float(both / weights[rows].sum())
                observed = own.rate if own.weights.any() else None
                found.append(
                    Rule(stratum, (low, high), [words[c] for c in sorted(rule)], *shares, observed)
                )
    return found


def _best(met: Mask, inside: Mask, weights: Floats, least: float) -> list[int]:
    """A beam search for the conditions whose confidence has the highest lower bound."""
    marks, beam, best = (
        met.astype(np.float32),
        [list[int]()],
        (LEAST_CONFIDENCE - 0.15, list[int]()),
    )
    for _ in range(LONGEST):
        so_far = np.array([met[rule].all(axis=0) * weights for rule in beam], np.float32)
        meeting, both = so_far @ marks.T, (so_far * inside) @ marks.T
        # The size is capped, or in a large cohort a narrow rule would always beat a broad one.
        size = (
            np.maximum(meeting, 1e-9) * min(1 / weights.mean(), 300 / weights.sum())
            if len(weights)
            else meeting + 1
        )
        worth = wilson((both / np.maximum(meeting, 1e-9)).clip(0, 1), size)[0] * (both >= least)
        order = np.column_stack(np.unravel_index(np.argsort(-worth, axis=None)[:BEAM], worth.shape))
        if worth.max() > best[0] + 0.02:
            best = float(worth.max()), [*beam[order[0, 0]], int(order[0, 1])]
        beam = [[*beam[rule], int(condition)] for rule, condition in order]
    return best[1]


def _conditions(evidence: Evidence, name: str) -> dict[str, Mask]:
    values, kind = evidence.column(name), evidence.table.schema.kind(name)
    if isinstance(kind, Category):
        counts = np.bincount(values.astype(int), minlength=kind.size)[FIRST_LEVEL:]
        commonest = np.argsort(-counts, kind="stable")[:6]
        return {f"{name} is {kind.shown[k]}": values == FIRST_LEVEL + k for k in commonest}
    known = values[~np.isnan(values)].astype(float)
    if len(distinct := np.unique(known)) <= 2:
        return {f"{name} is {value:g}": values == value for value in distinct}
    cuts = np.quantile(known, [0.15, 0.3, 0.5, 0.7, 0.85], method="lower")
    found: dict[str, Mask] = {}
    for cut in np.unique(rounded(cuts, np.full(5, np.ptp(cuts) / 15))).astype(np.float32):
        said = spell(cut) if isinstance(kind, Date) else f"{cut:g}"
        found |= {f"{name} ≤ {said}": values <= cut, f"{name} > {said}": values > cut}
    return found
