"""Signatures: their accuracy on real omics, and whether they find planted genes and no others."""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression, lars_path
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from tables import Split, catalogue, split

import prognos

MARKERS = 10
SAMPLES, GENES, BLOCK, PLANTED = 200, 20_000, 50, 5


def by_t_test(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.argsort(-np.nan_to_num(f_classif(x, y)[0]))[:MARKERS]


def by_lasso(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The first to enter its path. With several classes, their paths take turns."""
    targets = [y == k for k in (np.unique(y) if y.max() > 1 else [1])]
    paths = [lars_path(x, t - t.mean(), method="lasso", max_iter=4 * MARKERS)[2] for t in targets]
    entry = np.min([np.where(p.any(axis=1), (p != 0).argmax(axis=1), 999) for p in paths], axis=0)
    return np.argsort(entry, kind="stable")[:MARKERS]


def auc(data: Split, predicted: np.ndarray) -> float:
    truth = data.outcome(data.test)
    return np.mean([roc_auc_score(truth == k, each) for k, each in enumerate(predicted.T)])


def on_table(folder: Path, case: tuple[str, int]) -> dict:
    warnings.simplefilter("ignore")
    data, found = split(folder, *case), {}
    for name, most in ("full", None), ("signature", MARKERS):
        model = prognos.fit(data.train, **data.roles, max_features=most, jobs=1).model
        found[name] = auc(data, model.predict(data.test)[[f"p_{c}" for c in data.classes]].values)
    found["markers"] = len(model.used)
    train, test = (part.drop(columns=data.target).to_numpy() for part in (data.train, data.test))
    scaler, y = StandardScaler().fit(train), data.outcome(data.train)
    train, test = scaler.transform(train), scaler.transform(test)
    for name, choose in ("t-test", by_t_test), ("lasso", by_lasso):
        columns = choose(train, y)
        fitted = LogisticRegression(max_iter=1000).fit(train[:, columns], y)
        found[name] = auc(data, fitted.predict_proba(test[:, columns]))
    return {"table": case[0], **found}


def simulated(seed: int, shift: float, twins: bool) -> tuple[pd.DataFrame, list[str]]:
    """Genes correlate 0.5 within blocks. A twin is its gene with a little noise of its own."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(SAMPLES, GENES // BLOCK)).repeat(BLOCK, axis=1)
    x, y = (shared + rng.normal(size=shared.shape)) / np.sqrt(2), np.arange(SAMPLES) % 2
    planted = rng.choice(GENES, PLANTED, replace=False)
    x[:, planted] += shift * y[:, None]
    table = pd.DataFrame(x).add_prefix("g")
    names = [f"g{j}" for j in planted]
    if twins:
        table = table.join(
            table[names].add_suffix(" twin") + rng.normal(0, 0.2, (SAMPLES, PLANTED))
        )
    return table.assign(y=y), names


def planted(shift: float, twins: bool, seed: int) -> dict:
    warnings.simplefilter("ignore")
    table, truth = simulated(seed, shift, twins)
    markers = prognos.fit(table, "y", seed=seed, jobs=1).summary["signature"]["markers"]
    genes = [marker["name"].removesuffix(" twin") for marker in markers]
    listed = {each["name"] for marker in markers for each in (marker, *marker["equivalents"])}
    pairs = [{gene, f"{gene} twin"} <= listed for gene in set(truth) & set(genes)]
    return {
        "gave a signature": bool(markers),
        "recall": len(set(truth) & set(genes)) / PLANTED,
        "false markers": sum(gene not in truth for gene in genes),
        "twins listed": np.mean(pairs) if twins and pairs else np.nan,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, only the simulations")
    parser.add_argument("--splits", nargs="+", type=int, default=[0])
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 100], metavar=("FIRST", "END"))
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        if args.folder:
            entries = catalogue(args.folder).items()
            names = [n for n, e in entries if e["suite"] == "omics" and e["task"] != "regression"]
            results = pool.map(partial(on_table, args.folder), product(names, args.splits))
            means = pd.DataFrame(results).groupby("table").mean()
            print(pd.concat([means, means.mean().to_frame("mean").T]).round(3).to_string())
        settings = {"planted": (1, False), "with twins": (1, True), "noise": (0, False)}
        for name, setting in settings.items() if range(*args.seeds) else ():
            results = pd.DataFrame(pool.map(partial(planted, *setting), range(*args.seeds)))
            print(name, results.mean().dropna().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
