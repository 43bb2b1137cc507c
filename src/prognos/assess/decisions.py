"""What would follow from acting on risks above a threshold."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats
from prognos.tasks.charts import Series
from prognos.tasks.metrics import ratio, tallies
from prognos.tasks.questions import Question

ROUND_RISKS = np.array(
    [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
)


@dataclass(frozen=True)
class Outcomes:
    """Shares of all patients, at each threshold. A risk at the threshold is flagged."""

    thresholds: Floats
    found: Floats
    alarms: Floats
    rate: float

    @classmethod
    def at(cls, thresholds: Floats, question: Question) -> Outcomes:
        risks = np.unique(question.predicted)
        sides = tallies(
            question.predicted, question.observed > 0, question.weights / question.weights.sum()
        )
        found, alarms = (
            np.append(np.cumsum(w[::-1])[::-1], 0)[np.searchsorted(risks, thresholds)]
            for w in sides
        )
        return cls(thresholds, found, alarms, question.rate)

    @property
    def missed(self) -> Floats:
        return np.maximum(self.rate - self.found, 0)

    @property
    def cleared(self) -> Floats:
        return np.maximum(1 - self.rate - self.alarms, 0)

    @property
    def sensitivity(self) -> Floats:
        return self.found / self.rate

    @property
    def specificity(self) -> Floats:
        return self.cleared / (1 - self.rate)

    @property
    def positive_value(self) -> Floats:
        return ratio(self.found, self.found + self.alarms)

    @property
    def negative_value(self) -> Floats:
        unflagged = self.cleared + self.missed
        return ratio(self.cleared, unflagged * (unflagged > 1e-9))

    @property
    def net_benefit(self) -> Floats:
        """Vickers and Elkin (2006)."""
        return self.found - self.alarms * self.thresholds / (1 - self.thresholds)


def round_thresholds(question: Question, most: int = 7) -> Floats:
    """Round risks that flag some patients, and not nearly all."""
    each = Outcomes.at(ROUND_RISKS, question)
    useful = ROUND_RISKS[(each.sensitivity > 0.05) & (each.specificity > 0.1)]
    if not len(useful):
        return np.array([float(f"{question.rate:.1g}")]).clip(0.001, 0.9)
    return useful[np.unique(np.linspace(0, len(useful) - 1, most).round().astype(int))]


def discrimination(question: Question, label: str) -> tuple[Series, Series]:
    """The ROC and precision-recall curves, on fixed grids so that no point is one patient."""
    each = Outcomes.at(np.append(np.inf, np.unique(question.predicted)[::-1]), question)
    grid = np.linspace(0, 1, 101)
    roc = np.interp(grid, 1 - each.specificity, each.sensitivity)
    reached = np.searchsorted(each.sensitivity, grid[2::2] - 1e-9).clip(max=len(each.found) - 1)
    return Series(label, np.append(0, grid), np.append(0, roc)), Series(
        label, grid[2::2], each.positive_value[reached]
    )


def decision_curves(question: Question) -> list[Series]:
    top = min(float(np.quantile(question.predicted, 0.99)) * 1.1, 0.9)
    grid = np.linspace(0, max(top, min(2 * question.rate, 0.95)), 51)[1:]
    everyone = Outcomes(
        grid, np.full(50, question.rate), np.full(50, 1 - question.rate), question.rate
    )
    return [
        Series("act on the model", grid, Outcomes.at(grid, question).net_benefit),
        Series("act on everyone", grid, everyone.net_benefit),
    ]


def distributions(question: Question, risky: bool) -> list[Series]:
    """Histograms of the predictions; for risks, of the cases and of the rest."""
    low, high = np.quantile(question.predicted, [0.005, 0.995])
    count = int(np.clip(len(question.predicted) // 25, 3, 20))
    edges = np.linspace(0 if risky else low, high + 1e-9 * abs(high) + 1e-30, count + 1)
    sides = {"had it": question.observed, "did not": 1 - question.observed} if risky else {"": 1}
    found = []
    for label, side in sides.items():
        weights = question.weights * side
        heights = np.histogram(
            question.predicted.clip(edges[0], edges[-1]), edges, weights=weights
        )[0]
        heights = np.concatenate([[0], heights / weights.sum(), [0]])
        found.append(Series(label, np.append(edges[0], edges), heights, style="steps"))
    return found
