"""Test loss and time of Prognos and its peers, table by table, as ratios to the peers.

Results are appended to a JSON-lines file. Prognos is always run afresh; a peer is run only
where the file does not hold its result yet, since each takes over a minute a table.
"""

import argparse
import json
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from tables import SUITES, TimedSplit, catalogue, split

PEER_SECONDS = 60


def run_prognos(folder: Path, table: str, seed: int, effort: str) -> dict:
    import prognos

    warnings.simplefilter("ignore", prognos.InputWarning)
    data = split(folder, table, seed)
    started = time.perf_counter()
    run = prognos.fit(data.train, **data.roles, effort=effort)
    took = time.perf_counter() - started
    if isinstance(data, TimedSplit):
        predicted = run.model.predict(data.test, horizons=data.horizons)
        risks = predicted.filter(regex="^risk_").to_numpy().T
        return {"fit_s": took, "loss": data.loss(risks.reshape(-1, 20, len(data.test)))}
    columns = "prediction" if data.task == "regression" else [f"p_{c}" for c in data.classes]
    return {"fit_s": took, "loss": data.loss(run.model.predict(data.test)[columns].to_numpy())}


def run_peer(folder: Path, table: str, seed: int, peer: str, python: str) -> dict:
    script = Path(__file__).with_name("peers.py")
    command = [python, script, peer, folder, table, seed, PEER_SECONDS]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    for line in done.stdout.splitlines():
        if line.startswith("RESULT "):
            return json.loads(line.removeprefix("RESULT "))
    return {"failed": done.stderr.strip().rsplit("\n", 1)[-1]}


def read(path: Path) -> dict[tuple, dict]:
    """The latest result for each system, table and split."""
    records = map(json.loads, path.read_text().splitlines())
    return {(r["system"], r["table"], r.get("split")): r for r in records}


def compare(results: pd.DataFrame, efforts: list[str]) -> None:
    """Print one suite's losses, and the ratios of each effort to each peer."""
    loss, took = (
        results.pivot(index=["table", "split"], columns="system", values=v)
        for v in ("loss", "fit_s")
    )
    print(loss.join(took[efforts].add_suffix(" s")).groupby("table").mean().round(4).to_string())
    if {"autogluon", "ridge"} <= set(loss):
        loss["better of autogluon and ridge"] = loss[["autogluon", "ridge"]].min(axis=1)
    for effort in efforts:
        print(f"{effort}: {geometric_mean(took[effort]):.2f} s a table")
        for peer in loss.columns.difference(efforts):
            ratio = (loss[effort] / loss[peer]).dropna()
            line = f"  loss / {peer}'s: {geometric_mean(ratio):.3f}, median {ratio.median():.3f}"
            if peer in took:
                line += f"; {geometric_mean(took[peer] / took[effort]):.1f} times less time"
            print(f"{line} ({len(ratio)} splits)")


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds manifest.json and NAME.csv.gz")
    parser.add_argument("--tables", nargs="+", help="default: all of the suites' tables")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES[:2])
    parser.add_argument("--splits", nargs="+", type=int, default=[0])
    parser.add_argument("--efforts", nargs="*", default=["quick", "standard"])
    parser.add_argument("--peers", nargs="*", default=[], metavar="NAME[=PYTHON]")
    parser.add_argument("--results", type=Path, default=Path("benchmarks/results/accuracy.jsonl"))
    args = parser.parse_args()

    entries = catalogue(args.folder)
    tables = args.tables or [name for name in entries if entries[name]["suite"] in args.suites]
    wanted = [(table, seed) for table in tables for seed in args.splits]
    args.results.parent.mkdir(parents=True, exist_ok=True)
    args.results.touch()
    known = read(args.results)

    def record(system: str, table: str, seed: int, result: dict) -> None:
        known[system, table, seed] = {"system": system, "table": table, "split": seed, **result}
        with args.results.open("a") as file:
            print(json.dumps(known[system, table, seed]), file=file)

    for effort in args.efforts:  # Imports and compiled kernels load outside the timed runs.
        run_prognos(args.folder, *wanted[0], effort)
    for table, seed in wanted:
        for effort in args.efforts:
            record(effort, table, seed, run_prognos(args.folder, table, seed, effort))
        for peer, _, python in (p.partition("=") for p in args.peers):
            if (peer, table, seed) not in known:
                result = run_peer(args.folder, table, seed, peer, python or sys.executable)
                record(peer, table, seed, result)

    results = pd.DataFrame(r for r in known.values() if (r["table"], r.get("split")) in wanted)
    for suite, rows in results.groupby(results["table"].map(lambda t: entries[t]["suite"])):
        print(f"\n{suite}")
        compare(rows, args.efforts)


if __name__ == "__main__":
    main()
