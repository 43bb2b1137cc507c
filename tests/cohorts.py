"""Simulated cohorts with known truth."""

import base64
import io
import re
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd

import prognos
from prognos.clock import Deadline
from prognos.engine import learn
from prognos.executor import threads
from prognos.run.intake import take_in
from prognos.search.portfolio import plan
from prognos.study import Study

TARGETS = {"binary": "died", "multiclass": "stage", "regression": "pressure"}
TIMED = {"survival": "status", "competing": "cause"}
OUTCOMES = {task: {"target": target} for task, target in TARGETS.items()}
OUTCOMES |= {task: {"time": "months", "event": event} for task, event in TIMED.items()}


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
    if task in TIMED:
        rival = (task == "competing") * 0.01 * np.where(table.sex == "Female", 2.5, 1)
        ends = rng.exponential(1, (2, rows)) / [0.02 * np.exp(0.6 * risk), rival + 1e-12]
        ends = np.vstack([rng.uniform(10, 120, rows), ends])
        event = np.array(["alive", "dead", "transplant"])[ends.argmin(axis=0)]
        return table.assign(months=ends.min(axis=0).round(1), **{TIMED[task]: event})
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


def followed(rows, seed=0, causes=1, entry=False, informative=False, step=None):
    """Constant hazards, which `x` raises for the first cause and lowers for the second.

    The hidden `true_time` and `true_cause` are what censoring and late entry conceal. If they
    are `informative`, both depend on `x`.
    """
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows))
    ends = rng.exponential(size=(causes, rows)) / hazards(x)[:causes]
    lost = rng.exponential(np.exp(-0.7 * x * informative) / 0.12)
    start = entry * np.maximum(rng.exponential(2 * np.exp(0.5 * x * informative)) - 1, 0)
    time = np.minimum(ends.min(axis=0), start + lost)
    true = {"true_time": ends.min(axis=0), "true_cause": 1 + ends.argmin(axis=0)}
    table = pd.DataFrame({"x": x, "z": z, "entry": start, "time": time, **true})
    table["event"] = table.true_cause * (table.time == table.true_time)
    if step:
        table["time"] = np.ceil(table.time / step) * step
    return table[table.time > table.entry].reset_index(drop=True)


def hazards(x):
    return np.array([0.15 * np.exp(0.8 * x), 0.08 * np.exp(-0.4 * x)])


def true_risks(x, times, causes):
    """Of `followed`, shaped `(causes, times, rows)`."""
    rates = hazards(np.asarray(x))[:causes, None]
    total = rates.sum(axis=0)
    return rates / total * (1 - np.exp(-total * np.asarray(times)[:, None]))


def timed_options(table, **options):
    entry = "entry" if table.entry.any() else None
    return {"time": "time", "event": "event", "entry": entry, "features": "x,z", **options}


def intake_of(data, target="died", **options):
    study = Study.checked(**options if "time" in options else {"target": target, **options})
    return take_in(data, study)


def estimate_of(data, target="died", effort="quick", **options):
    """The engine's estimate, for a test that needs no finished model."""
    cohort = intake_of(data, target, **options).cohort
    rows = np.arange(len(cohort))
    with threads(1) as executor:
        result = learn(cohort, rows, plan(cohort, rows, effort, None, 0), executor, Deadline())
    return result.assessment.model


def reopened(content, folder):
    (folder / "model.prognos").write_bytes(content)
    return prognos.load(folder)


def unranked(run):
    """The summary without the predictors' importance, which is the most of its cost."""
    with mock.patch("prognos.run.summary.importance", return_value=[]):
        return run.summary


def sample_of(task, rows=300, seed=0):
    cohort = intake_of(clinic(rows, seed, task), **OUTCOMES[task]).cohort
    return cohort.sample("table", np.arange(len(cohort)), Deadline())


def through(sample, *steps):
    for step in steps:
        sample = step.fit_apply(sample, np.random.default_rng(0))[1]
    return sample


def risks(model, data, **files):
    """The numeric predictions, without their bounds."""
    return (
        model.predict(data, **files).select_dtypes(float).filter(regex="^(p_|risk|pred)").to_numpy()
    )


def tables_of(folder):
    """Each table of a run's report, as its link saves it, by its file's name less the number."""
    links = re.findall(
        r'download="table-\d+-(.*?)\.csv" href="[^,]*,(.*?)"', (folder / "report.html").read_text()
    )
    read = partial(pd.read_csv, keep_default_na=False, na_values=[""])
    return {name: read(io.BytesIO(base64.b64decode(content))) for name, content in links}


def assay(rows=120, genes=600, seed=0, task="binary", shift=1.5):
    """A table of samples, and their genes indexed by sample. `g0`, `g1` and `g2` matter."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"S-{seed}-{row}" for row in range(rows)], name="sample")
    x = pd.DataFrame(rng.normal(size=(rows, genes)).round(3), ids).add_prefix("g")
    risk = shift * (x.g0 + x.g1 - x.g2).to_numpy()
    table = pd.DataFrame({"sample": ids, "age": rng.normal(60, 10, rows).round(1)})
    return table.assign(**outcome_of(risk, task, rng)), x


def outcome_of(risk, task, rng):
    latent = risk + rng.logistic(size=len(risk))
    if task in TIMED:
        scales = [np.full(len(risk), 150), 40 * np.exp(-0.7 * risk), np.full(len(risk), 90)]
        ends = rng.exponential(scales[: 2 + (task == "competing")])
        event = np.array(["alive", "dead", "transplant"])[ends.argmin(axis=0)]
        return {"months": ends.min(axis=0).round(2) + 0.01, TIMED[task]: event}
    values = {
        "binary": np.where(latent > 0, "yes", "no"),
        "multiclass": np.array(["early", "middle", "late"])[np.digitize(latent, [-1.2, 1.2])],
        "regression": (120 + 5 * latent).round(1),
    }
    return {TARGETS[task]: values[task]}


def sequenced(x, seed=0):
    """Raw counts of these log abundances, at depths that differ thirtyfold."""
    rng = np.random.default_rng(seed)
    levels = np.random.default_rng(0).normal(2, 1.5, x.shape[1])
    levels[:3] = 4
    depth = np.exp(rng.uniform(-1.7, 1.7, (len(x), 1)))
    return pd.DataFrame(rng.poisson(depth * np.exp(levels + 0.5 * x)), x.index, x.columns)
