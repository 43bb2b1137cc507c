"""Does the reported AUC match the delivered model's on fresh rows?"""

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


def simulate(rows: int, columns: int, strength: float, rng: np.random.Generator) -> pd.DataFrame:
    """Correlated columns. Five matter: three linearly, one by a curve, and a pair together."""
    x = rng.normal(size=(rows, columns)) * 0.9 + rng.normal(size=(rows, 1)) * 0.4
    signal = x[:, 0] + x[:, 1] - x[:, 2] + np.abs(x[:, 3]) - 0.8 + 0.5 * x[:, 0] * x[:, 4]
    y = rng.random(rows) < expit(strength * signal / 2 - 0.4)
    return pd.DataFrame(x).add_prefix("x").assign(y=y.astype(int))


def one(rows: int, columns: int, strength: float, effort: str, seed: int) -> tuple[float, ...]:
    """The estimate, its bounds and the truth."""
    rng = np.random.default_rng([seed, rows, columns])
    run = prognos.fit(simulate(rows, columns, strength, rng), "y", effort=effort, seed=seed, jobs=1)
    auc, truth = run.result.assessment.model["auc"], 0.5
    if strength:  # Without signal, every model's true AUC is exactly a half.
        fresh = simulate(min(FRESH_ROWS, 10**7 // columns), columns, strength, rng)
        truth = roc_auc_score(fresh.y, run.model.predict(fresh).p_1)
    return auc.value, auc.low, auc.high, truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 1000])
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--signals", nargs="+", choices=STRENGTHS, default=list(STRENGTHS))
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    print("rows signal  reported  truth  optimism (s.e.)  coverage  width / called for")
    with ProcessPoolExecutor() as pool:
        for rows in args.rows:
            for signal in args.signals:
                work = partial(one, rows, args.columns, STRENGTHS[signal], args.effort)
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
