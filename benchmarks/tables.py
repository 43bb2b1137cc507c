"""The benchmark's tables, their splits and the test loss: the same for every system."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Split:
    """Two thirds of a table to fit on, and one third to score."""

    task: str
    target: str
    group: str | None
    train: pd.DataFrame
    test: pd.DataFrame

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


def catalogue(folder: Path) -> dict[str, dict]:
    """The clinical and omics entries of the folder's `manifest.json`, by name."""
    entries = json.loads((folder / "manifest.json").read_text())
    return {e["name"]: e for e in entries if e["suite"] in ("clinical", "omics")}


def split(folder: Path, name: str, seed: int) -> Split:
    """Hold out every third patient of a shuffled order, within each class if patients are rows."""
    entry = catalogue(folder)[name]
    task, target, group = entry["task"], entry["target"], entry.get("group")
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
    return Split(task, target, group, train, test)
