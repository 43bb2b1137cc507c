"""Whole commands on omics: a study with gene sets and its validation, and a methylation array."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit
from speed import command
from tables import catalogue

SAMPLES, PROBES, AT_ONCE = 1000, 450_000, 10_000


def measured(label: str, out: Path, *arguments: object) -> None:
    seconds, memory = command("-m", "prognos", *arguments, "--out", out, "--overwrite")
    summary = json.loads((out / "summary.json").read_text())
    auc, markers = summary["estimate"]["auc"]["value"], summary.get("signatures", [])[:1]
    print(f"{label}: {seconds:.1f} s, {memory:.2f} GB, AUC {auc:.3f}", *markers, flush=True)


def gene_sets(folder: Path, scratch: Path) -> None:
    target, run = catalogue(folder)["breast_er"]["target"], scratch / "run"
    options = "--target", target, "--feature-sets", folder / "genesets.gmt"
    measured("breast_er", run, "fit", folder / "breast_er.csv.gz", *options)
    other = folder / "breast_er_external.csv.gz"
    measured("breast_er_external", scratch / "other", "validate", run, other)


def methylation(scratch: Path) -> None:
    """Probes are rows, one cell in 2,000 is empty, and ten probes differ by half a deviation."""
    rng, ids = np.random.default_rng(0), [f"s{sample}" for sample in range(SAMPLES)]
    y, x = rng.integers(2, size=SAMPLES), np.empty((PROBES, SAMPLES), np.float32)
    for start in range(0, PROBES, AT_ONCE):
        z = rng.normal(rng.normal(0, 2, (AT_ONCE, 1)), 0.5, (AT_ONCE, SAMPLES))
        z[0] += 0.25 * y * (start < 10 * AT_ONCE)
        x[start : start + AT_ONCE] = np.where(rng.random(z.shape) < 5e-4, np.nan, expit(z))
    table = {"id": ids, "age": rng.normal(60, 10, SAMPLES).round(), "y": y}
    pl.DataFrame(table).write_csv(scratch / "samples.csv")
    probes = pl.DataFrame(x, ids, orient="row", nan_to_null=True).with_row_index("probe")
    probes = probes.with_columns(probe="cg" + pl.col("probe").cast(str))
    probes.write_parquet(scratch / "beta.parquet")
    probes.write_csv(scratch / "beta.csv", float_precision=3)
    del x, probes
    for name in "beta.parquet", "beta.csv":
        options = "--target", "y", "--id", "id", "--omics", scratch / name
        measured(name, scratch / "run", "fit", scratch / "samples.csv", *options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds breast_er, its external table and the sets"
    )
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        gene_sets(folder, Path(scratch))
        methylation(Path(scratch))
