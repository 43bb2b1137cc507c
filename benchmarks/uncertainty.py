"""Coverage and width of 90% intervals, against split conformal on a default boosted model."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import geometric_mean
from peers import features
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GroupShuffleSplit
from tables import Split, catalogue, split

import prognos

COVERAGE = 0.9


def split_conformal(data: Split) -> tuple[np.ndarray, np.ndarray]:
    """Three quarters of the patients fit, and the rest calibrate."""
    coded = pd.get_dummies(pd.concat(features(data)), dtype=float).to_numpy()
    (train, test), y = np.split(coded, [len(data.train)]), data.outcome(data.train)
    patients = data.train[data.group] if data.group else np.arange(len(y))
    fitting, calibrating = next(
        GroupShuffleSplit(test_size=0.25, random_state=0).split(y, groups=patients)
    )
    model = HistGradientBoostingRegressor(random_state=0).fit(train[fitting], y[fitting])
    errors = np.sort(np.abs(y[calibrating] - model.predict(train[calibrating])))
    reach = errors[min(int(np.ceil(COVERAGE * (len(errors) + 1))), len(errors)) - 1]
    return model.predict(test) - reach, model.predict(test) + reach


def one(folder: Path, table: str, seed: int) -> dict:
    data = split(folder, table, seed)
    ours, y = (
        prognos.fit(data.train, **data.roles).model.predict(data.test),
        data.outcome(data.test),
    )
    low, high = split_conformal(data)
    patients = data.test[data.group].nunique() if data.group else len(y)
    return {
        "table": table,
        "covered": np.mean((ours.low <= y) & (y <= ours.high)),
        "s.e. of one split": np.sqrt(COVERAGE * (1 - COVERAGE) / patients),
        "theirs covered": np.mean((low <= y) & (y <= high)),
        "width / theirs": np.mean(ours.high - ours.low) / np.mean(high - low),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds manifest.json and NAME.csv.gz")
    parser.add_argument("--splits", nargs="+", type=int, default=[0])
    args = parser.parse_args()
    warnings.simplefilter("ignore", prognos.InputWarning)
    tables = [
        name for name, entry in catalogue(args.folder).items() if entry["task"] == "regression"
    ]
    results = pd.DataFrame(
        one(args.folder, table, seed) for table in tables for seed in args.splits
    )
    print(results.groupby("table").mean().round(3).to_string())
    print(f"width / theirs: {geometric_mean(results['width / theirs']):.3f}")
