"""Average effects within groups of patients: named ones, and those that the model tells apart."""

from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.assess.intervals import Estimate
from prognos.assess.subsets import pooled
from prognos.effects.averages import Averages, Mean, differing
from prognos.effects.contrast import Contrast

FEWEST_A_SIDE, MOST_GROUPS, STEPS = 15, 5, 20


@dataclass(frozen=True)
class Group:
    """Where either side has too few patients to show, all but its label is None."""

    label: str
    n_rows: int | None
    ate: Estimate
    ratio: Estimate
    predicted: float | None
    """The mean of its held-out predictions."""


@dataclass(frozen=True)
class Groups:
    groups: list[Group]
    p_value: float | None
    """That their effects are all the same."""

    @classmethod
    def of(cls, contrast: Contrast, held_out: Floats, members: dict[str, Mask]) -> Groups:
        groups, means, arm = [], [], contrast.arm
        for label, rows in members.items():
            if not rows.any():
                continue
            averages = Averages.of(contrast.outcomes, contrast.assignment, rows)
            if not averages.enough(arm):
                groups.append(Group(label, None, Estimate(), Estimate(), None))
                continue
            means.append(averages.difference(arm))
            predicted = float(np.average(held_out[rows], weights=averages.weights))
            size = int(rows.sum())
            groups.append(Group(label, size, means[-1].estimate, averages.ratio(arm), predicted))
        shown = [place for place, group in enumerate(groups) if group.n_rows]
        if shown and len(shown) == len(groups) - 1:  # The total would give the hidden count away.
            smallest = min(shown, key=lambda place: groups[place].n_rows or 0)
            groups[smallest] = replace(groups[smallest], n_rows=None)
        return cls(groups, differing(means))


def named(codes: Ints, labels: list[str], groups: Ints) -> dict[str, Mask]:
    parts = pooled(codes, labels, groups).items()
    return {name: np.isin(np.arange(len(codes)), rows) for name, rows in parts}


def ranks(contrast: Contrast, benefits: Floats) -> Floats:
    """From 0 for the most benefit to 1 for the least, within each fold, whose levels differ."""
    found = np.empty(len(benefits))
    for fold in contrast.outcomes.fitter.folds:
        ties = np.random.default_rng(fold.index).random(len(fold.test))
        order = fold.test[np.lexsort((ties, -benefits[fold.test]))]
        found[order] = (np.arange(len(order)) + 0.5) / len(order)
    return found


def by_benefit(contrast: Contrast, ranked: Floats) -> dict[str, Mask]:
    fewest = min(np.count_nonzero(contrast.sides == side) for side in (1, -1))
    count = int(np.clip(fewest // FEWEST_A_SIDE, 2, MOST_GROUPS))
    labels = ["Most", *map(str, range(2, count)), "Least"]
    return {label: (ranked * count).astype(int) == code for code, label in enumerate(labels)}


def targeting(averages: Averages, arm: int, ranked: Floats) -> dict[float, Estimate]:
    """The change in the cohort's mean outcome if only each leading share were given the arm."""
    effects, degrees = averages.scores[arm] - averages.scores[0], averages.difference(arm).degrees
    steps = int(np.clip(len(ranked) // (2 * FEWEST_A_SIDE), 2, STEPS))
    curve = {}
    for share in np.linspace(0, 1, steps + 1).tolist():
        mean = Mean.of(effects * (ranked < share), averages.weights, averages.groups, degrees)
        curve[share] = mean.widened(share * averages.doubts[[arm, 0]]).estimate
    return curve
