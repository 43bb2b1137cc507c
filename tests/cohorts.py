"""Simulated cohorts with known truth."""

import numpy as np
import pandas as pd

from prognos.clock import Deadline
from prognos.run.intake import take_in
from prognos.run.survey import read_for
from prognos.study import Study

TARGETS = {"binary": "died", "multiclass": "stage", "regression": "pressure"}


def clinic(rows=300, seed=0, task="binary"):
    """Numbers, a skewed laboratory value with gaps, categories and dates. Age matters most."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, rows).round(1),
            "crp": rng.lognormal(1, 1, rows).round(2),
            "noise": rng.normal(size=rows).round(3),
            "sex": rng.choice(["Male", "Female"], rows),
            "ward": rng.choice(["north", "south", "east", "west"], rows),
            "admitted": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    risk = (table.age - 60) / 6 + 0.7 * (np.log(table.crp) - 1) + 0.8 * (table.sex == "Male")
    latent = risk + rng.logistic(size=rows)
    table.loc[rng.random(rows) < 0.1, "crp"] = np.nan
    table[TARGETS[task]] = {
        "binary": np.where(latent > 1, "yes", "no"),
        "multiclass": np.array(["early", "middle", "late"])[np.digitize(latent, [-0.5, 1.5])],
        "regression": (120 + 5 * latent).round(1),
    }[task]
    return table


def noise(rows, columns, seed):
    """Columns that say nothing about a balanced outcome `y`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("g")
    return table.assign(y=rng.permutation(rows) % 2)


def intake_of(data, target="died", **options):
    study = Study.checked(target=target, **options)
    return take_in(read_for(data, study), study)


def sample_of(task, rows=300, seed=0):
    cohort = intake_of(clinic(rows, seed, task), TARGETS[task]).cohort
    return cohort.sample("table", np.arange(len(cohort)), Deadline())


def through(sample, *steps):
    for step in steps:
        sample = step.fit_apply(sample, np.random.default_rng(0))[1]
    return sample


def risks(model, data):
    """The numeric prediction columns."""
    return model.predict(data).select_dtypes(float).to_numpy()
