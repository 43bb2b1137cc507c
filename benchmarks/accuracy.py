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
from tables import SUITES, Split, TimedSplit, catalogue, split


def run_prognos(folder: Path, table: str, seed: int, effort: str, **options: object) -> dict:
    import prognos

    warnings.simplefilter("ignore", prognos.InputWarning)
    data = split(folder, table, seed)
    started = time.perf_counter()
    run = prognos.fit(data.train, **data.roles, effort=effort, **options)
    took = time.perf_counter() - started
    searches = [search for each in run.result.explored.values() for search in each.searches]
    scored = [tried for search in searches for tried in search.tried.values() if tried.losses]
    counts = {"pipelines": len(scored), "in_full": sum(each.point is not None for each in scored)}
    return {"fit_s": took, "loss": loss_of(run.model, data), **counts}


def loss_of(model: object, data: Split) -> float:
    if isinstance(data, TimedSplit):
        risks = model.predict(data.test, horizons=data.horizons).filter(regex="^risk_").to_numpy()
        return data.loss(risks.T.reshape(-1, 20, len(data.test)))
    columns = "prediction" if data.task == "regression" else [f"p_{c}" for c in data.classes]
    return data.loss(model.predict(data.test)[columns].to_numpy())


def run_peer(folder: Path, table: str, seed: int, peer: str, python: str, seconds: int) -> dict:
    script = Path(__file__).with_name("peers.py")
    command = [python, script, peer, folder, table, seed, seconds]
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
        for peer in loss.columns.difference(efforts[efforts.index(effort) :]):
            ratio = (loss[effort] / loss[peer]).dropna()
            line = f"  loss / {peer}'s: {geometric_mean(ratio):.3f}, median {ratio.median():.3f}"
            if peer in took:
                line += f"; {geometric_mean(took[peer] / took[effort]):.1f} times less time"
            print(f"{line} ({len(ratio)} splits)")
    if "thorough" in efforts:
        searched = results[results.pipelines > 0]
        rates = searched.assign(rate=searched.pipelines / searched.fit_s).groupby("system").rate
        print("pipelines a second:", rates.apply(geometric_mean).round(2).to_dict())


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
    parser.add_argument("--seconds", type=int, default=60, help="for each peer, and for thorough")
    parser.add_argument("--results", type=Path, default=Path("benchmarks/results/accuracy.jsonl"))
    parser.add_argument("--steering", nargs="+", default=[], metavar="OPTION=VALUE")
    args = parser.parse_args()
    steering = {"budget": args.seconds} | dict(each.split("=", 1) for each in args.steering)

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

    run_prognos(args.folder, *wanted[0], "standard")  # Libraries load outside the timed runs.
    for table, seed in wanted:
        for effort in args.efforts:
            options = steering if effort == "thorough" else {}
            record(effort, table, seed, run_prognos(args.folder, table, seed, effort, **options))
        for peer, _, python in (p.partition("=") for p in args.peers):
            if (peer, table, seed) not in known:
                result = run_peer(
                    args.folder, table, seed, peer, python or sys.executable, args.seconds
                )
                record(peer, table, seed, result)

    results = pd.DataFrame(r for r in known.values() if (r["table"], r.get("split")) in wanted)
    for suite, rows in results.groupby(results["table"].map(lambda t: entries[t]["suite"])):
        print(f"\n{suite}")
        compare(rows, args.efforts)


if __name__ == "__main__":
    main()
