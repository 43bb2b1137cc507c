"""Treatment effects against known truth: each patient's, the average's interval, and the test."""

import argparse
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import prognos
from prognos.effects.contrast import LOSSES
from prognos.effects.learners import Blended

HORIZON = 1.0
STUDIES = {
    "nhefs": {
        "target": "wt82_71",
        "treatment": "qsmk",
        "features": "sex,race,age,education,smokeintensity,smokeyrs,exercise,active,wt71",
    },
    "actg175": {
        "target": "cd420",
        "treatment": "treat",
        "randomised": True,
        "features": "age,wtkg,hemo,homo,drugs,karnof,oprior,z30,preanti,race,gender,str2,strat,"
        "symptom,cd40,cd80",
    },
    "ist": {
        "target": "dead_or_dependent_6m",
        "treatment": "RXASP",
        "randomised": True,
        "features": "RDELAY,RCONSC,SEX,AGE,RSLEEP,RATRIAL,RCT,RVISINF,RHEP24,RASP3,RSBP,RDEF*,"
        "STYPE,COUNTRY",
    },
}
Instance = tuple[str, pd.DataFrame, np.ndarray]
"""A name; baseline columns with `arm` and `y`; and each row's true effect."""


def instances(folder: Path) -> Iterator[Instance]:
    for file in sorted(folder.glob("ihdp/*.csv.gz")):
        table = pd.read_csv(file).rename(columns={"treatment": "arm", "y_factual": "y"})
        truth = (table.mu1 - table.mu0).to_numpy()
        yield file.name[:7], table.drop(columns=["y_cfactual", "mu0", "mu1"]), truth
    x = pd.read_csv(folder / "acic2016/x.csv.gz")
    for file in sorted(folder.glob("acic2016/zymu_*.csv.gz")):
        table = pd.read_csv(file)
        truth = (table.mu1 - table.mu0).to_numpy()
        yield f"acic_{file.name[5:7]}", x.assign(arm=table.z, y=table.y), truth


def peers(table: pd.DataFrame, test: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    from econml.dml import CausalForestDML
    from econml.metalearners import XLearner
    from sklearn.ensemble import HistGradientBoostingRegressor as Boosted
    from sklearn.linear_model import LogisticRegression

    x = pd.get_dummies(table.drop(columns=["arm", "y"]), dtype=float)
    x, chance = (
        ((x - x.mean()) / x.std().replace(0, 1)).to_numpy(),
        LogisticRegression(max_iter=300),
    )
    forest = CausalForestDML(
        model_y=Boosted(), model_t=chance, discrete_treatment=True, n_estimators=200, random_state=0
    )
    learner = XLearner(models=Boosted(), propensity_model=chance)
    for name, model in ("causal forest", forest), ("EconML's X", learner):
        model.fit(table.y[~test].to_numpy(), table.arm[~test].to_numpy(), X=x[~test])
        yield name, model.effect(x[test]).ravel()


def by_each_loss(run: prognos.Run, new: pd.DataFrame) -> dict[str, np.ndarray]:
    """The same candidates' effects, blended by each loss and each alone."""
    effects, x = run.effects, run.model.inputs(new)[1].astype(float)
    found, view = effects.blends["", 1].candidates, effects.form.forms[0](x)
    each = np.array([candidate.form(view)[:, 0] for candidate in found])
    return {
        name: Blended.of(effects.fitter, found, loss(effects.contrast(1))).weights @ each
        for name, loss in LOSSES.items()
    } | {candidate.name: own for candidate, own in zip(found, each, strict=True)}


def individual(folder: Path, split: int, names: list[str], with_peers: bool) -> None:
    rows = {}
    for name, table, truth in instances(folder):
        if not name.startswith(tuple(names)):
            continue
        test, started = np.arange(len(table)) % 3 == split, time.perf_counter()
        run = prognos.fit(table[~test], "y", treatment="arm", features="*")
        took, predicted, truth = (
            time.perf_counter() - started,
            run.model.predict(table[test]),
            truth[test],
        )
        found = {"Prognos": predicted.effect} | by_each_loss(run, table[test])
        found |= dict(peers(table, test)) if with_peers else {}
        rows[name] = {key: np.sqrt(np.mean((own - truth) ** 2)) for key, own in found.items()}
        covered = np.mean((predicted.low <= truth) & (truth <= predicted.high))
        rows[name] |= {"covered": covered, "seconds": took}
    results = pd.DataFrame(rows).T
    means = np.exp(np.log(results).groupby(results.index.str[:4]).mean())
    means["covered"] = results.covered.groupby(results.index.str[:4]).mean()
    print(pd.concat([results, means]).round(3).to_string())


def simulated(
    task: str, rows: int, varied: bool, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten correlated columns. The sicker are the more often treated, and not by a linear rule.

    Unless the effect is `varied`, it is the same for all on the absolute scale.
    """
    x = rng.normal(size=(rows, 10)) * 0.9 + rng.normal(size=(rows, 1)) * 0.4
    sick = x[:, 0] + 0.5 * x[:, 1] + 0.7 * (np.abs(x[:, 2]) - 0.8) + 0.3 * x[:, 0] * x[:, 3]
    arm = rng.random(rows) < expit(0.8 * sick - 0.4 * x[:, 4] - 0.3)
    size = 1 + varied * np.tanh(x[:, 1] + x[:, 5])
    table = pd.DataFrame(x).add_prefix("x").assign(arm=1 * arm)
    if task == "regression":
        return table.assign(y=1.5 * sick + x[:, 6] + arm * size + rng.normal(size=rows)), size
    effect = -0.1 * size
    risk = 0.22 + 0.6 * expit(1.5 * sick + x[:, 6] - 0.5) + arm * effect
    if task == "binary":
        return table.assign(y=1 * (rng.random(rows) < risk)), effect
    onset = rng.exponential(HORIZON / -np.log1p(-risk))
    lost = rng.exponential(3 * np.exp(-0.5 * arm - 0.4 * x[:, 0]))
    return table.assign(time=np.minimum(onset, lost), event=1 * (onset <= lost)), effect


def replicate(task: str, rows: int, varied: bool, seed: int) -> dict:
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([seed, rows])
    table, _ = simulated(task, rows, varied, rng)
    timed = {"time": "time", "event": "event", "horizons": HORIZON}
    outcome = timed if task == "survival" else {"target": "y"}
    run = prognos.fit(table, **outcome, treatment="arm", features="x*", seed=seed, jobs=1)
    fresh, truth = simulated(task, 1000, varied, rng)
    predicted, (average, *_) = run.model.predict(fresh), run.summary["averages"]
    true, ate = 1.0 if task == "regression" else -0.1, average["ate"]
    found = {
        "unadjusted bias": average["unadjusted"] / true - 1,
        "bias": ate["value"] / true - 1,
        "covers": ate["low"] <= true <= ate["high"],
        "claims variation": run.summary["heterogeneity"]["varies"],
        "individual cover": np.mean((predicted.low <= truth) & (truth <= predicted.high)),
    }
    blends = by_each_loss(run, fresh)
    return found | {name: np.mean((blends[name] - truth) ** 2) / true**2 for name in LOSSES}


def simulations(tasks: list[str], effects: list[str], rows: int, seeds: range) -> None:
    with ProcessPoolExecutor() as pool:
        for task, effect in product(tasks, effects):
            work = partial(replicate, task, rows, effect == "varied")
            means = pd.DataFrame(pool.map(work, seeds)).mean()
            means[list(LOSSES)] **= 0.5
            print(task, effect, means.round(3).to_dict(), flush=True)


def real(folder: Path) -> None:
    for name, options in STUDIES.items():
        started = time.perf_counter()
        summary = prognos.fit(folder / f"{name}.csv.gz", **options).summary
        ate, crude = summary["estimate"]["ate"], summary["averages"][0]["unadjusted"]
        print(
            "{}: {value:.4g} ({low:.4g} to {high:.4g});".format(name, **ate),
            f"unadjusted {crude:.4g}; {time.perf_counter() - started:.1f} s",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["individual", "real", "simulated"])
    parser.add_argument(
        "folder", type=Path, nargs="?", help="holds ihdp/, acic2016/ and the studies"
    )
    parser.add_argument("--split", type=int, choices=range(3), default=0)
    parser.add_argument("--instances", nargs="+", default=["ihdp", "acic"], metavar="PREFIX")
    parser.add_argument("--peers", action="store_true", help="needs EconML")
    parser.add_argument("--tasks", nargs="+", default=["regression", "binary", "survival"])
    parser.add_argument("--effects", nargs="+", default=["constant", "varied"])
    parser.add_argument("--rows", type=int, default=600)
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 100], metavar=("FIRST", "END"))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.part == "individual":
        individual(args.folder, args.split, args.instances, args.peers)
    elif args.part == "real":
        real(args.folder)
    else:
        simulations(args.tasks, args.effects, args.rows, range(*args.seeds))


if __name__ == "__main__":
    main()
