"""A real cohort to try Prognos on."""

from pathlib import Path

import numpy as np

from prognos.data.writing import write_table

ABOUT = (
    "The Wisconsin diagnostic breast cancer cohort (Wolberg, Street and Mangasarian 1995): 30 "
    "measurements of cell nuclei in fine-needle aspirates of 569 breast masses."
)
STUDY = {"target": "diagnosis", "id": "sample"}


def write_cohort(cohort: Path, samples: Path) -> None:
    """Write scikit-learn's copy as a table to fit, and a few samples to predict."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    columns = {"sample": np.arange(1, len(data.target) + 1)}
    columns |= dict(zip(data.feature_names.tolist(), data.data.T, strict=True))
    new = columns["sample"] % 30 == 1
    write_table(samples, {name: values[new] for name, values in columns.items()})
    columns["diagnosis"] = data.target_names[data.target]
    write_table(cohort, {name: values[~new] for name, values in columns.items()})
