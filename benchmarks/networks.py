"""Whether each network earns a place in a portfolio, and architecture search against chance."""

import argparse
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import geometric_mean
from media import pictures
from PIL import Image
from strategies import Lone
from tables import Split, split

from prognos.clock import Deadline
from prognos.deep.strategies import maker_of
from prognos.engine import learn
from prognos.executor import threads
from prognos.learners import Learner
from prognos.learners.convolutional import CellNetwork
from prognos.learners.tabm import DeepHit, TabM
from prognos.run.intake import take_in
from prognos.search.pipeline import Pipeline, generator
from prognos.search.portfolio import plan
from prognos.steps.categories import Encode
from prognos.steps.numbers import Impute, Standardise, Unskew
from prognos.steps.summaries import Masked, Summaries
from prognos.study import Study

TABLES = [
    "heart_disease",
    "retinopathy_debrecen",
    "cardiotocography",
    "mi_mortality",
    "support2_hospdead",
    "nhanes_sbp",
    "nhanes_diabetes",
    "nhanes_health",
    "support2_cost",
]
TIMED = ["gbsg2", "metabric", "flchain", "follic_cr", "metabric_cr"]
NUMBERS = Encode(), Impute(), Unskew(), Standardise()


def with_and_without(
    name: str, table: pd.DataFrame, options: dict, steps: tuple, learner: Learner
) -> dict:
    """The test loss of the usual blend, and of one with this network, on a third of them."""
    cohort = take_in(table, Study.checked(**options)).cohort
    held = np.random.default_rng(0).permutation(cohort.groups.max() + 1)[cohort.groups] % 3 == 0
    rows, found = np.flatnonzero(~held), {"table": name}
    usual = plan(cohort, rows, "standard", None, 0)
    extra = (Pipeline("extra", "table", steps, learner, family="table"),)
    for key, batches in {"without": (), "with": (extra,)}.items():
        started = time.perf_counter()
        with threads(None) as executor:
            result = learn(
                cohort, rows, replace(usual, batches=usual.batches + batches), executor, Deadline()
            )
        predicted = cohort.task.respond(result.scorer({"table": cohort.table.x[held]}))
        metric = cohort.task.metrics[cohort.task.loss_metric]
        found[key] = float(
            metric.measure(predicted, cohort.y[held], cohort.weights[held])[metric.part]
        )
        found[f"{key}, s"] = time.perf_counter() - started
    return found | {"weight": result.blend.weights[-1]}


def tables(args: argparse.Namespace, names: list[str], learner: Learner) -> None:
    rows = []
    for name in args.tables or names:
        data = split(args.folder / "tabular", name, 0)
        rows.append(
            with_and_without(name, pd.concat([data.train, data.test]), data.roles, NUMBERS, learner)
        )
    found = pd.DataFrame(rows)
    print(
        found.round(4).to_string(), f"\nratio {geometric_mean(found['with'] / found.without):.4f}"
    )


def courses(args: argparse.Namespace) -> None:
    home, target = args.folder / "ehr" / "physionet2012", "In-hospital_death"
    outcomes = pd.read_csv(home / "outcomes.csv.gz", usecols=["patient_id", target])
    table = pd.read_csv(home / "static.csv.gz").merge(outcomes).drop(columns="set")
    options = {
        "target": target,
        "events": home / "events.parquet",
        "landmark": 2880,
        "search": "neural",
    }
    learner = CellNetwork(32, rate=0.003, decay=3.0, augment=0, updates=1500, batch=64)
    print(
        with_and_without(
            "physionet2012",
            table,
            options,
            (Summaries(among="course", cells=2e7), Masked()),
            learner,
        )
    )


def heartbeats(folder: Path, scratch: Path) -> tuple[pd.DataFrame, dict]:
    beats = pd.read_csv(folder / "ecg5000_train.csv.gz")
    y = beats.pop("label").clip(upper=3)
    return beats.assign(y=y), {"signals": f"{beats.columns[0]}:{beats.columns[-1]}"}


def chests(folder: Path, scratch: Path) -> tuple[pd.DataFrame, dict]:
    """At half their size, so that a search can try many networks."""
    table = pictures(folder / "pneumoniamnist.npz", scratch, "train", "val")
    for path in table.scan:
        Image.open(path).reduce(2).save(path)
    return table, {"images": "scan", "image_model": "none"}


def searched(
    args: argparse.Namespace, table: pd.DataFrame, options: dict, case: tuple[str, int]
) -> dict:
    """One search, for the same modelled seconds whatever the way."""
    (way, seed), started = case, time.process_time()
    held = np.random.default_rng(seed).permutation(len(table)) % 3 == 0
    data = Split("multiclass", "y", None, table[~held], table[held])
    lone = Lone(data, len(table), **options, search=way)
    search = lone.start(maker_of(way)(lone.space, generator(seed)), "rounds", seed)
    lone.advance(search, args.cost)
    found = {
        "way": way,
        "seed": seed,
        "networks": search.asked,
        "validated": search.elite()[0].loss,
    }
    return found | {"seconds": time.process_time() - started} | lone.test_losses(search, ["best"])


def search(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(args.jobs) as pool:
        data = (heartbeats if args.heartbeats else chests)(args.folder / "images", Path(scratch))
        cases = [(way, seed) for seed in range(args.seeds) for way in args.ways]
        found = pd.DataFrame(pool.map(partial(searched, args, *data), cases))
    print(found.round(4).to_string(), found.groupby("way").mean().round(4), sep="\n")


def main() -> None:
    parts = {
        "tabm": partial(tables, names=TABLES, learner=TabM(units=128, updates=700)),
        "deephit": partial(tables, names=TIMED, learner=DeepHit()),
        "courses": courses,
        "search": search,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds tabular, ehr and images")
    parser.add_argument("part", choices=parts)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--ways", nargs="+", default=["neural", "neural:random"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cost", type=float, default=150)
    parser.add_argument("--heartbeats", action="store_true", help="search on these, not on X-rays")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    parts[args.part](args)


if __name__ == "__main__":
    main()
