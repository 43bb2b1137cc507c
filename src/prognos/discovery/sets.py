"""Sets of features: which are linked to the outcome, and which the strongest crowd into."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from prognos.arrays import Floats, Ints
from prognos.sample import Sample
from prognos.search.pipeline import generator
from prognos.steps.pursuit import Residuals
from prognos.steps.sets import membership, set_scores

DRAWS = 999
MOST_LISTED = 100
IMPORTANT_SHARE, MOST_IMPORTANT = 0.05, 300


@dataclass(frozen=True)
class RankedSet:
    name: str
    size: int
    z: float
    p_value: float
    """Corrected for all the sets tried, by the largest score in each null draw."""
    leading: list[str]


@dataclass(frozen=True)
class EnrichedSet:
    name: str
    size: int
    overlap: int
    expected: float
    p_value: float
    q_value: float
    features: list[str]


def ranked_sets(sample: Sample, names: tuple[str, ...], seed: int) -> tuple[list[RankedSet], int]:
    """The leading sets, and how many are significant in all (Westfall and Young 1993)."""
    members = membership(sample)
    scores, strength = (
        set_scores(sample, members, DRAWS, generator(seed, "sets")),
        Residuals.of(sample).statistics(),
    )
    luckiest = np.sort(scores[1:].max(axis=1))
    chances = (1 + DRAWS - np.searchsorted(luckiest, scores[0])) / (1 + DRAWS)
    found, sets = [], list(sample.about.sets.items())
    for place in np.argsort(-scores[0], kind="stable")[:MOST_LISTED]:
        own = members[[place]].indices
        leading = dict.fromkeys(
            names[j] for j in sample.owners[own[np.argsort(-strength[own])[:5]]]
        )
        found.append(
            RankedSet(
                sets[place][0],
                len(sets[place][1]),
                float(scores[0, place]),
                float(chances[place]),
                list(leading),
            )
        )
    return found, int((chances <= 0.05).sum())


def enrichment(sample: Sample, names: tuple[str, ...]) -> list[EnrichedSet]:
    """Hypergeometric tests. The background is every measured feature that is in some set.

    Features are ranked by their own link with the outcome. The model's reliance on them would be
    circular, since some of its candidates are whole sets.
    """
    sets, background = sample.about.sets, sample.about.in_sets
    strongest = sample.owners[np.argsort(-Residuals.of(sample).statistics(), kind="stable")]
    strongest = np.array(list(dict.fromkeys(strongest[np.isin(strongest, background)])), int)
    important = strongest[: int(np.clip(IMPORTANT_SHARE * len(background), 1, MOST_IMPORTANT))]
    place = np.full(len(names), len(names))
    place[important] = np.arange(len(important))
    overlaps = [np.sort(place[own][place[own] < len(names)]) for own in sets.values()]
    sizes, hits = np.array(list(map(len, sets.values()))), np.array(list(map(len, overlaps)))
    chances = at_least(hits, sizes, len(important), len(background))
    rates, labels = false_discovery_rates(chances), list(sets)
    return [
        EnrichedSet(
            labels[k],
            int(sizes[k]),
            int(hits[k]),
            float(sizes[k] * len(important) / len(background)),
            float(chances[k]),
            float(rates[k]),
            [names[j] for j in important[overlaps[k][:8]]],
        )
        for k in np.argsort(chances, kind="stable")[:MOST_LISTED]
        if hits[k]
    ]


def at_least(hits: Ints, sizes: Ints, drawn: int, total: int) -> Floats:
    """The hypergeometric tail. SciPy's own would take longer to import than all the rest to run."""
    k = np.arange(drawn + 1)[:, None]

    def ways(of: Ints | int, choose: Ints | int) -> Floats:
        return np.asarray(
            gammaln(of + 1) - gammaln(choose + 1) - gammaln(np.maximum(of - choose + 1, 0))
        )

    masses = np.exp(ways(sizes, k) + ways(total - sizes, drawn - k) - ways(total, drawn))
    return np.minimum((masses * (k >= hits)).sum(axis=0), 1)


def false_discovery_rates(chances: Floats) -> Floats:
    """Benjamini and Hochberg's."""
    order = np.argsort(-chances)
    rates = np.minimum.accumulate(chances[order] * len(order) / np.arange(len(order), 0, -1))
    return np.asarray(rates[np.argsort(order)])
