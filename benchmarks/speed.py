"""Time and memory of the whole command, of loading and of one prediction, against their limits."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit

import prognos

SHAPES = {(1000, 20, "standard"): 8, (100, 20_000, "standard"): 6, (100_000, 45, "quick"): 20}
TIMED = {(50_000, 30, "standard"): 30, (240, 7400, "standard"): 5}
BUDGETS = [(1000, 20, 1), (100, 20_000, 2), (100_000, 45, 5), (100_000, 45, 15)]
READS = {(100, 22_000): 1, (100, 220_000): 10, (1_000_000, 50): 5, (10_000_000, 50): 50}
READING = """
import pathlib, sys, time
import prognos.data.formats.delimited
from prognos.run.survey import read_for, survey
from prognos.study import Study
started, study = time.perf_counter(), Study(target="y")
survey(read_for(sys.argv[1], study), study)
pathlib.Path(sys.argv[2]).write_text(str(time.perf_counter() - started))
"""
LOADING = """
import prognos, time
started = time.perf_counter()
prognos.load({!r})
print(time.perf_counter() - started)
"""


def write_cohort(path: Path, rows: int, columns: int, timed: bool = False) -> Path:
    """Up to a third of the columns are categories, some are skewed, and some have gaps."""
    rng = np.random.default_rng(rows + columns)
    x = rng.standard_normal((rows, columns), np.float32)
    risk = expit(x[:, 0] + x[:, 1] * x[:, 2] + np.abs(x[:, 3]) + x[:, -1] - 2)
    x[:, 1::4] = np.exp(x[:, 1::4])
    x[:, :15:3][rng.random((rows, 5)) < 0.1] = np.nan
    table = pl.DataFrame(x, [f"x{j}" for j in range(columns)], nan_to_null=True)
    coded = table.columns[-min(columns // 3, 15) :]
    table = table.with_columns(
        *(
            ("c" + pl.col(name).clip(-3, 3).round().cast(pl.Int8).cast(str)).alias(name)
            for name in coded
        ),
        y=pl.Series(rng.random(rows) < risk),
    )
    if timed:
        onset, lost = rng.exponential(1 / risk - 1 + 1e-3), rng.uniform(0, 5, rows)
        table = table.with_columns(y=onset < lost, time=np.minimum(onset, lost))
    table.write_csv(path, float_precision=3)
    return path


def command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes of a fresh process."""
    started = time.perf_counter()
    line = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {line}")
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def fit(table: Path, *options: object, timed: bool = False) -> tuple[float, float]:
    outcome = ["--time", "time", "--event", "y"] if timed else ["--target", "y"]
    out = table.with_name("run")
    return command("-m", "prognos", "fit", table, *outcome, "--out", out, "--overwrite", *options)


def whole_commands(folder: Path, timed: bool = False) -> None:
    for (rows, columns, effort), limit in (TIMED if timed else SHAPES).items():
        table = write_cohort(folder / "cohort.csv", rows, columns, timed)
        (bare, _), (seconds, memory) = (
            sorted(fit(table, "--effort", effort, report, timed=timed) for _ in range(3))[1]
            for report in ("--no-report", "--report")
        )
        file = folder / "run" / "model.prognos"
        loading = float(subprocess.check_output([sys.executable, "-c", LOADING.format(str(file))]))
        model, row, times = prognos.load(file), pd.read_csv(table, nrows=1).copy(), []
        for _ in range(50):
            started = time.perf_counter()
            model.predict(row)
            times.append(time.perf_counter() - started)
        print(
            f"{rows:,} x {columns:,} at {effort}: {seconds:.1f} s, {seconds / limit:.2f} of the "
            f"limit; {bare:.1f} s without the report; {memory:.2f} GB; model "
            f"{file.stat().st_size / 1e6:.2f} MB, loads in "
            f"{1000 * loading:.0f} ms, one row in {1000 * median(times):.1f} ms",
            flush=True,
        )


def budgets(folder: Path) -> None:
    for rows, columns, budget in BUDGETS:
        seconds, _ = fit(write_cohort(folder / "cohort.csv", rows, columns), "--budget", budget)
        share = seconds / (1.1 * budget + 2)
        print(
            f"{rows:,} x {columns:,}, --budget {budget}: {seconds:.1f} s, {share:.2f} of the limit"
        )


def reading(folder: Path) -> None:
    for (rows, columns), limit in READS.items():
        table = write_cohort(folder / "cohort.csv", rows, columns)
        _, memory = command("-c", READING, table, folder / "seconds")
        seconds = float((folder / "seconds").read_text())
        print(
            f"reading and typing {rows:,} x {columns:,} ({table.stat().st_size / 1e6:,.0f} MB): "
            f"{seconds:.2f} s, {seconds / limit:.2f} of the limit; {memory:.2f} GB",
            flush=True,
        )


PARTS = {
    "commands": whole_commands,
    "survival": partial(whole_commands, timed=True),
    "budgets": budgets,
    "reading": reading,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    with tempfile.TemporaryDirectory() as scratch:
        for part in parser.parse_args().parts:
            PARTS[part](Path(scratch))
