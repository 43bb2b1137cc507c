"""Seconds and peak memory of every feature through every way in, at one size and ten times it."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import simulated
from web import Client, serving

Writer = Callable[[Path, int], dict]


def having(writer: Writer, **options: object) -> Writer:
    return lambda folder, size: writer(folder, size) | options


STUDIES: dict[str, tuple[Writer, int, str]] = {
    "binary": (simulated.binary, 1000, "AutoClassifier().fit(X, y)"),
    "multiclass": (simulated.multiclass, 1000, "AutoClassifier().fit(X, y)"),
    "regression": (simulated.regression, 1000, "AutoRegressor().fit(X, y)"),
    "survival": (simulated.survival, 1000, "AutoSurvival().fit(X, np.c_[y, X.pop('months')])"),
    "competing": (
        partial(simulated.survival, causes=2),
        1000,
        "AutoSurvival().fit(X, np.c_[y, X.pop('months')])",
    ),
    "effect": (simulated.effect, 1000, "AutoEffect().fit(y, X.pop('arm'), X=X)"),
    "printable": (having(simulated.binary, interpretable=True), 1000, ""),
    "thorough": (having(simulated.binary, trials=40, remember=False), 300, ""),
    "omics": (simulated.omics, 2000, ""),
    "signature": (having(simulated.omics, max_features=8), 2000, ""),
    "genotypes": (simulated.genotypes, 2000, ""),
    "events": (simulated.events, 400, ""),
    "text": (simulated.text, 200, ""),
    "signals": (simulated.signals, 200, ""),
    "images": (having(simulated.images, effort="quick"), 200, ""),
}
"""Each one's writer, its small size, and its estimator."""
USES = {
    "predict": "model.predict(TABLE)",
    "explain": "model.explain(TABLE)",
    "validate": "prognos.validate(model, TABLE).summary",
    "update": "prognos.update(model, TABLE)",
    "inspect": "str(prognos.inspect(TABLE, target='y'))",
    "export": "model.export(TABLE + '.html')",
}
TIMED = """
import time, warnings, numpy as np, pandas as pd, prognos
from prognos import *
warnings.simplefilter("ignore")
TABLE = {table!r}
{before}
started = time.perf_counter()
{work}
print(time.perf_counter() - started)
"""
FRAME = "X = pd.read_csv(TABLE); y = X.pop('y')"


@contextmanager
def measured(pid: int) -> Iterator[list[float]]:
    """Seconds, and the most gigabytes that a process and its children held at once."""
    found, done, started = [0.0, 0.0], threading.Event(), time.perf_counter()

    def watch() -> None:
        while not done.wait(min(0.01 + (time.perf_counter() - started) / 20, 0.1)):
            with suppress(psutil.Error):
                family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
                found[1] = max(found[1], sum(each.memory_info().rss for each in family) / 2**30)

    threading.Thread(target=watch).start()
    try:
        yield found
    finally:
        found[0] = time.perf_counter() - started
        done.set()


def process(*line: object, cold: bool = False) -> list[float]:
    """If `cold`, no kernel is compiled and no font is listed yet. A script gives its own time."""
    with tempfile.TemporaryDirectory() as empty:
        caches = ("PROGNOS_HOME", *("NUMBA_CACHE_DIR", "MPLCONFIGDIR") * cold)
        child = subprocess.Popen(
            [sys.executable, *map(str, line)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | dict.fromkeys(caches, empty),
            text=True,
        )
        with measured(child.pid) as found:
            said = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(said)
    seconds = float(said.split()[-1]) if line[0] == "-c" else found[0]
    # A child's record begins at its parent's, so only a higher one is its own.
    own = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return [seconds, max(found[1], own * usage.ru_maxrss / 2**20)]


def command(*line: object, cold: bool = False, **options: object) -> list[float]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        line += (
            (f"--{'no-' * (not value)}{flag}",) if isinstance(value, bool) else (f"--{flag}", value)
        )
    return process("-m", "prognos", *line, cold=cold)


def python(table: Path, work: str, before: str = "") -> list[float]:
    return process("-c", TIMED.format(table=str(table), before=before, work=work))


def in_the_app(folder: Path, options: dict, use: str = "", trained: Path | None = None) -> list:
    """From asking, once the files are uploaded, to the answer."""
    with tempfile.TemporaryDirectory() as home, serving(home) as (address, pid):
        client = Client(address)
        question = client.uploaded(folder, options)
        run = trained and client.finished(client.uploaded(trained, {"target": "y"}))
        with measured(pid) as found:
            if use in ("predict", "explain"):
                client.ask("POST", f"/api/runs/{run}/batch?explain={use == 'explain'}", question)
            elif use == "inspect":
                client.ask("POST", "/api/inspect", question)
            else:
                client.finished(question | {"validates": run})
    return found


def studies(name: str, times: int, folder: Path) -> dict[str, Callable[[], list[float]]]:
    writer, size, estimator = STUDIES[name]
    options, table = writer(folder, size * times), folder / "cohort.csv"
    fit = partial(command, "fit", table, out=folder / "run", overwrite=True, **options)
    given = json.loads(json.dumps(options, default=str))
    ways = {"cold": partial(fit, cold=True)} if times == 1 else {}
    ways |= {"command": fit, "python": partial(python, table, f"fit(TABLE, **{given})")}
    ways |= {"estimator": partial(python, table, estimator, FRAME)} if estimator else {}
    return ways | {"web": partial(in_the_app, folder, options)}


def uses(name: str, times: int, folder: Path) -> dict[str, Callable[[], list[float]]]:
    """Of a model of 1,000 patients, for 300 others or ten times as many."""
    trained, table = folder.parent / "trained", folder / "cohort.csv"
    if not trained.exists():
        trained.mkdir()
        command(
            "fit", trained / "cohort.csv", out=trained / "run", **simulated.binary(trained, 1000)
        )
    options, model = simulated.binary(folder, 300 * times), trained / "run"
    line = {
        "inspect": [table, "--target", "y"],
        "export": [model, "--out", folder / "model.html"],
    }.get(
        name,
        [
            model,
            table,
            "--out",
            folder / "out",
            *["--overwrite"] * (name in ("validate", "update")),
        ],
    )
    ways = {"cold": partial(command, name, *line, cold=True)} if times == 1 else {}
    ways["command"] = partial(command, name, *line)
    ways["python"] = partial(python, table, USES[name], f"model = load({str(model)!r})")
    if name == "predict":
        before = f"{FRAME}; model = AutoClassifier().fit(X[:300], y[:300])"
        ways["estimator"] = partial(python, table, "model.predict_proba(X)", before)
    if name == "inspect":
        ways["web"] = partial(in_the_app, folder, options, name)
    elif name in ("predict", "explain", "validate"):
        ways["web"] = partial(in_the_app, folder, {}, name, trained)
    return ways


def limits(folder: Path) -> None:
    print("--help: {:.2f} s".format(*sorted(command("--help") for _ in range(9))[4]))
    for rows in 100_000, 1_000_000:
        options = simulated.binary(folder, rows, 50) | {
            "effort": "quick",
            "out": folder / str(rows),
        }
        seconds, memory = command("fit", folder / "cohort.csv", **options)
        print(f"{rows:,} x 50 at quick: {seconds:.0f} s, {memory:.2f} GB", flush=True)


def main() -> None:
    every = ["cold", "command", "python", "estimator", "web"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", choices=[*STUDIES, *USES, "limits"])
    parser.add_argument("--ways", nargs="+", choices=every, default=every)
    parser.add_argument("--times", nargs="+", type=int, default=[1, 10])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.features or [*STUDIES, *USES, "limits"]:
            if name == "limits":
                limits(Path(scratch))
                continue
            for times in args.times:
                (folder := Path(scratch, f"{name}-{times}")).mkdir()
                ways = (studies if name in STUDIES else uses)(name, times, folder)
                cells = (
                    "{:.2f} ({:.2f})".format(*ways[way]()) if way in ways else ""
                    for way in args.ways
                )
                print(f"| {name} | {times} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
