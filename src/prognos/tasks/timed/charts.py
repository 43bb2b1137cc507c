"""Plots of held-out risks against follow-up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.data.columns import SHARED_BY
from prognos.tasks.charts import Chart, Series
from prognos.tasks.timed.curves import LifeTable, at_risk
from prognos.tasks.timed.grids import round_steps
from prognos.tasks.timed.measures import Measures

MOST_CAUSES = 4
GROUPS = {1: ["All"], 2: ["Low", "High"], 3: ["Low", "Middle", "High"]}


@dataclass(frozen=True)
class Plots:
    measures: Measures
    causes: Sequence[str]
    unit: str
    predicted: Floats
    y: Array
    weights: Floats

    def charts(self) -> list[Chart]:
        counts = np.bincount(self.y["cause"], minlength=len(self.causes) + 1)[1:]
        shown = sorted(k for k in np.argsort(-counts, kind="stable")[:MOST_CAUSES] if counts[k])
        return [*map(self.risk_groups, shown), *self.over_time(shown)]

    @property
    def risks(self) -> Floats:
        return self.measures.by_cause(self.predicted)

    @property
    def time_label(self) -> str:
        return f"Time ({self.unit})" if self.unit else "Time"

    def life_table(self, rows: Ints) -> LifeTable:
        return LifeTable.of(self.y[rows], self.weights[rows], len(self.causes))

    def risk_groups(self, cause: int) -> Chart:
        risk, single = self.risks[cause].mean(axis=0), len(self.causes) == 1
        count = int(np.clip(len(risk) // 30, 1, 3)) if np.ptp(risk) > 1e-9 else 1
        groups = np.array_split(np.argsort(risk, kind="stable"), count)
        ends = self.measures.origin, self.measures.times[-1]
        grid, ticks = np.linspace(*ends, 61), round_steps(*ends, self.unit)
        series = []
        for label, rows in zip(GROUPS[count], groups, strict=True):
            incidence = np.append(0, self.life_table(rows).incidence(grid)[cause])
            at = np.where(ticks > ends[0], ticks, np.nextafter(ticks, np.inf))
            followed = at_risk(self.y[rows], np.ones(len(rows)), at).round()
            cells = [f"<{SHARED_BY}" if 0 < n < SHARED_BY else f"{n:,.0f}" for n in followed]
            curve = 1 - incidence if single else incidence
            series.append(
                Series(label, np.append(grid[0], grid), curve, style="steps", at_risk=cells)
            )
        return Chart(
            "Survival by risk group"
            if single
            else f"Incidence of {self.causes[cause]} by risk group",
            f"{'Kaplan-Meier' if single else 'Aalen-Johansen'} curves of what happened, in equal "
            "groups by the risk that was predicted without them. Beneath are the numbers at risk.",
            self.time_label,
            "Share free of the event" if single else "Cumulative incidence",
            series,
            reference=None,
            ticks=ticks,
        )

    def over_time(self, shown: list[int]) -> list[Chart]:
        times, data = self.measures.times, (self.y, self.weights)
        auc = replace(self.measures, horizons=np.arange(len(times))).auc(self.predicted, *data)
        everyone = self.life_table(np.arange(len(self.y))).incidence(times).reshape(-1, 1)
        brier, constant = (
            self.measures.brier(risks, *data)[:, :-1]
            for risks in (self.predicted, np.broadcast_to(everyone, self.predicted.shape))
        )
        errors = []
        for k in shown:
            lead = f"{self.causes[k]}: " * (len(self.causes) > 1)
            errors.append(Series(f"{lead}model", times, brier[k]))
            errors.append(Series(f"{lead}same for everyone", times, constant[k]))
        return [
            Chart(
                "Discrimination over time",
                "How well the risks tell those who have had the event by each time from the rest. "
                "The dashed line is chance.",
                self.time_label,
                "AUC",
                [Series(self.causes[k], times, auc[k]) for k in shown],
                reference=0.5,
            ),
            Chart(
                "Error over time",
                "The Brier score of the risks at each time. Lower is better.",
                self.time_label,
                "Brier score",
                errors,
                reference=0,
            ),
        ]
