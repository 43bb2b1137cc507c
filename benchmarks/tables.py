"""The benchmark's tables, their splits and the test loss: the same for every system."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

SUITES = ("clinical", "omics", "survival", "competing")


@dataclass(frozen=True)
class Split:
    """Two thirds of a table to fit on, and one third to score."""

    task: str
    target: str
    group: str | None
    train: pd.DataFrame
    test: pd.DataFrame

    @property
    def roles(self) -> dict[str, str | None]:
        """The columns that are not predictors, by the option that names each."""
        return {"target": self.target, "group": self.group}

    @property
    def classes(self) -> list[str]:
        return sorted({str(v) for part in (self.train, self.test) for v in part[self.target]})

    def outcome(self, rows: pd.DataFrame) -> np.ndarray:
        """Values, or positions in `classes`."""
        if self.task == "regression":
            return rows[self.target].to_numpy(float)
        return np.searchsorted(self.classes, rows[self.target].to_numpy().astype(str))

    def loss(self, predicted: np.ndarray) -> float:
        """RMSE, or log loss with probabilities floored at one in a million."""
        truth = self.outcome(self.test)
        if self.task == "regression":
            return float(np.linalg.norm(truth - predicted) / np.sqrt(len(truth)))
        floored = np.maximum(predicted.astype(float), 1e-6)
        of_truth = floored[np.arange(len(truth)), truth] / floored.sum(axis=1)
        return float(-np.log(of_truth).mean())


class TimedSplit(Split):
    """The outcome is the column `time`, and in `event` a cause from 1, or 0 if censored."""

    @property
    def roles(self) -> dict[str, str | None]:
        return {"time": "time", "event": "event"}

    @property
    def horizons(self) -> np.ndarray:
        """Twenty even steps over the middle of the training events."""
        return np.linspace(*self.train.time[self.train.event > 0].quantile([0.1, 0.8]), 20)

    def uncensored(self, at: np.ndarray) -> np.ndarray:
        """The whole table's Kaplan-Meier chance of not being censored by these times."""
        everyone = pd.concat([self.train, self.test])
        times, lost = np.unique(everyone.time[everyone.event == 0], return_counts=True)
        later = len(everyone) - np.searchsorted(np.sort(everyone.time), times, "right")
        return np.append(1, np.cumprod(later / (later + lost)))[np.searchsorted(times, at, "right")]

    def loss(self, predicted: np.ndarray) -> float:
        """The integrated Brier score of risks `(causes, horizons, rows)`, averaged over causes."""
        time, event = self.test.time.to_numpy(), self.test.event.to_numpy()
        horizons = self.horizons
        over = time <= horizons[:, None]
        seen = self.uncensored(np.minimum(time, horizons[:, None]))
        truth = over & (event == np.arange(1, len(predicted) + 1)[:, None, None])
        brier = ((~over | (event > 0)) / seen * (predicted - truth) ** 2).mean(axis=(0, 2))
        return float(np.trapezoid(brier, horizons) / np.ptp(horizons))


def catalogue(folder: Path) -> dict[str, dict]:
    """The entries of the folder's `manifest.json` that are benchmarked, by name."""
    entries = json.loads((folder / "manifest.json").read_text())
    return {e["name"]: e for e in entries if e["suite"] in SUITES}


def split(folder: Path, name: str, seed: int) -> Split:
    """Hold out every third patient of a shuffled order, within each class if patients are rows."""
    entry = catalogue(folder)[name]
    task, target, group = entry["task"], entry.get("target") or entry["event"], entry.get("group")
    table = pd.read_csv(folder / f"{name}.csv.gz", low_memory=False)
    shuffle = np.random.RandomState(seed).permutation
    if group:
        patient = pd.factorize(table[group])[0]
        held_out = shuffle(patient.max() + 1)[patient] % 3 == 0
    else:
        order = np.argsort(shuffle(len(table)))
        if task != "regression":
            order = order[np.argsort(pd.factorize(table[target])[0][order], kind="stable")]
        held_out = np.argsort(order) % 3 == 0
    train, test = (table[rows].reset_index(drop=True) for rows in (~held_out, held_out))
    return (TimedSplit if "time" in entry else Split)(task, target, group, train, test)
