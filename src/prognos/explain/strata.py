"""Short rules that describe who the model puts in its lowest, middle and highest thirds."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Mask
from prognos.assess.evidence import Evidence
from prognos.data.columns import SHARED_BY
from prognos.explain.conditions import conditions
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
    offered = {
        str(each): each.met
        for name in names
        for each in conditions(name, evidence.column(name), evidence.table.schema.kind(name))
    }
    cuts = np.quantile(
        question.predicted, [1 / 3, 2 / 3], weights=evidence.weights, method="inverted_cdf"
    )
    if not offered or cuts[0] == cuts[1]:
        return []
    words, met = list(offered), np.array(list(offered.values()))
    edges, weights, found = [np.inf, *cuts[::-1].tolist(), -np.inf], evidence.weights, []
    for stratum, high, low in zip(STRATA, edges, edges[1:], strict=False):
        inside, open_rows = (
            (question.predicted > low) & (question.predicted <= high),
            finding.copy(),
        )
        for _ in range(RULES):
            least = float(max(LEAST_SUPPORT * weights[finding].sum(), SHARED_BY * weights.mean()))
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
