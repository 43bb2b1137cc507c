"""Conditions on one column, at values that are round enough to print."""

from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats, Mask
from prognos.data.columns import FIRST_LEVEL, Category, Date, Kind
from prognos.data.dates import spell
from prognos.learners.printable import rounded

OPPOSITES = {"is": "is not", "≤": ">", ">": "≤"}


@dataclass(frozen=True)
class Condition:
    name: str
    relation: str
    value: str
    met: Mask
    gaps: bool = False
    """Whether the column has any. They meet only a condition's `opposite`."""

    def __str__(self) -> str:
        return f"{self.name} {self.relation} {self.value}"

    @property
    def opposite(self) -> Condition:
        value = self.value + " or not known" * self.gaps
        return replace(self, relation=OPPOSITES[self.relation], value=value, met=~self.met)


def conditions(name: str, values: Floats, kind: Kind) -> list[Condition]:
    if isinstance(kind, Category):
        counts = np.bincount(values.astype(int), minlength=kind.size)[FIRST_LEVEL:]
        commonest = np.argsort(-counts, kind="stable")[:6]
        return [Condition(name, "is", kind.shown[k], values == FIRST_LEVEL + k) for k in commonest]
    known = values[~np.isnan(values)].astype(float)
    if len(distinct := np.unique(known)) <= 2:
        return [Condition(name, "is", f"{value:g}", values == value) for value in distinct]
    cuts, found = np.quantile(known, [0.15, 0.3, 0.5, 0.7, 0.85], method="lower"), []
    for cut in np.unique(rounded(cuts, np.full(5, np.ptp(cuts) / 15))).astype(np.float32):
        said, gaps = spell(cut) if isinstance(kind, Date) else f"{cut:zg}", len(known) < len(values)
        found.append(Condition(name, "≤", said, values <= cut, gaps))
        found.append(Condition(name, ">", said, values > cut, gaps))
    return found


def bands(name: str, values: Floats, kind: Kind) -> dict[str, Mask]:
    """The commonest categories; or a number's lowest, middle and highest part."""
    found = conditions(name, values, kind)
    cuts = [each for each in found if each.relation == "≤" and each.met.any()]
    cuts = [each for each in cuts if (~each.met & ~np.isnan(values)).any()]
    if not cuts:
        return {each.value: each.met for each in found if each.relation == "is"}
    low, high = cuts[len(cuts) // 4], cuts[-1 - len(cuts) // 4]
    return {
        f"≤ {low.value}": low.met,
        f"> {low.value} and ≤ {high.value}": high.met & ~low.met,
        f"> {high.value}": ~high.met & ~np.isnan(values),
    }
