"""Does the reported AUC, or C-index, match the delivered model's on fresh rows?"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import prognos

STRENGTHS = {"none": 0.0, "weak": 0.7, "strong": 2.5}
FRESH_ROWS = 100_000
HORIZON = 1.2


def simulate(rows: int, columns: int, strength: float, rng: np.random.Generator) -> pd.DataFrame:
    """Correlated columns. Five matter: three linearly, one by a curve, and a pair together.

    The outcomes are `y`, and the `onset` of a `cause`, which a rival may pre-empt.
    """
    x = rng.normal(size=(rows, columns)) * 0.9 + rng.normal(size=(rows, 1)) * 0.4
    signal = x[:, 0] + x[:, 1] - x[:, 2] + np.abs(x[:, 3]) - 0.8 + 0.5 * x[:, 0] * x[:, 4]
    y = rng.random(rows) < expit(strength * signal / 2 - 0.4)
    timer = rng.spawn(1)[0]
    onset, rival = timer.weibull(1.3, (2, rows)) * [
        np.exp(-strength * signal / 4),
        np.full(rows, 2),
    ]
    return pd.DataFrame(x).add_prefix("x").assign(y=y.astype(int), onset=onset, rival=rival)


def followed(table: pd.DataFrame, task: str, lost: np.ndarray | float) -> pd.DataFrame:
    rival = table.rival if task == "competing" else np.inf
    ends = np.array(np.broadcast_arrays(lost, table.onset, rival))
    return table.assign(time=ends.min(axis=0), event=ends.argmin(axis=0))


def true_concordance(fresh: pd.DataFrame, risks: np.ndarray, rng: np.random.Generator) -> float:
    """Over random pairs of uncensored patients. `risks` has a row for each cause."""
    time, event = fresh.time.to_numpy(), fresh.event.to_numpy()
    i, j = rng.integers(len(fresh), size=(2, 1_000_000))
    comparable = (time[i] <= HORIZON) & ((time[j] > time[i]) | (event[j] != event[i]))
    lead = risks[event[i] - 1, i] - risks[event[i] - 1, j]
    return float(np.mean(1 + np.sign(lead[comparable])) / 2)


def one(task: str, rows: int, columns: int, strength: float, options: dict, seed: int) -> tuple:
    """The estimate, its bounds and the truth."""
    rng = np.random.default_rng([seed, rows, columns])
    table, outcome = simulate(rows, columns, strength, rng), {"target": "y"}
    if task != "binary":
        table = followed(table, task, rng.uniform(0, 2 * HORIZON, rows))
        outcome = {"time": "time", "event": "event", "horizons": min(HORIZON, table.time.max())}
    run = prognos.fit(table, **outcome, features="x*", **options, seed=seed, jobs=1)
    estimate, truth = next(iter(run.result.assessment.model.values())), 0.5
    if strength:  # Without signal, every model's true value is exactly a half.
        fresh = simulate(min(FRESH_ROWS, 10**7 // columns), columns, strength, rng)
        if task == "binary":
            truth = roc_auc_score(fresh.y, run.model.predict(fresh).p_1)
        else:
            times = run.model.task.times
            risks = run.model.predict(fresh, horizons=times).filter(regex="^risk_").to_numpy().T
            means = risks.reshape(-1, len(times), len(fresh)).mean(axis=1)
            truth = true_concordance(followed(fresh, task, np.inf), means, rng)
    return estimate.value, estimate.low, estimate.high, truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=["binary", "survival", "competing"], default="binary")
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 1000])
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--signals", nargs="+", choices=STRENGTHS, default=list(STRENGTHS))
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--steering", nargs="+", default=[], metavar="OPTION=VALUE")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    options = {"effort": args.effort} | dict(each.split("=", 1) for each in args.steering)
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    print("rows signal  reported  truth  optimism (s.e.)  coverage  width / called for")
    with ProcessPoolExecutor() as pool:
        for rows in args.rows:
            for signal in args.signals:
                work = partial(one, args.task, rows, args.columns, STRENGTHS[signal], options)
                value, low, high, truth = np.array(list(pool.map(work, seeds))).T
                error = value - truth
                print(
                    f"{rows:4} {signal:7} {value.mean():8.3f} {truth.mean():6.3f} "
                    f"{error.mean():+8.4f} ({error.std() / len(seeds) ** 0.5:.4f}) "
                    f"{np.mean((low <= truth) & (truth <= high)):8.1%} "
                    f"{np.mean(high - low) / (2 * 1.96 * error.std()):9.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
