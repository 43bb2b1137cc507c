"""A study of each kind, at any size. Each writes `cohort.csv`, and gives the options to fit it."""

from pathlib import Path

import numpy as np
import polars as pl
from genomes import write_biobank
from PIL import Image
from scipy.special import expit


def patients(rows: int, columns: int = 24) -> tuple[pl.DataFrame, np.ndarray, np.random.Generator]:
    """Laboratory values that share four factors, with gaps; some categories; and the risks."""
    rng = np.random.default_rng(rows)
    factors = rng.standard_normal((rows, 4), np.float32)
    x = factors @ rng.standard_normal((4, columns - 4), np.float32) / 2
    x += rng.standard_normal(x.shape, np.float32)
    risk = 0.7 * factors[:, 0] + np.tanh(x[:, 0] * x[:, 1]) + 0.5 * (x[:, 2] > 1)
    x[:, ::3] = np.exp(x[:, ::3] / 2)
    x[:, :6][rng.random((rows, 6)) < 0.15] = np.nan
    table = pl.DataFrame(x, [f"lab{j}" for j in range(columns - 4)], nan_to_null=True)
    for name, levels in ("sex", 2), ("smoker", 3), ("region", 9), ("drug", 40):
        table = table.with_columns(
            ("k" + pl.Series(rng.integers(levels, size=rows)).cast(str)).alias(name)
        )
    return table, risk, rng


def saved(folder: Path, table: pl.DataFrame, **columns: object) -> None:
    more = (pl.Series(name, values) for name, values in columns.items())
    table.with_columns(more).write_csv(folder / "cohort.csv", float_precision=3)


def classes(risk: np.ndarray, rng: np.random.Generator, *cuts: float) -> np.ndarray:
    return np.array(list("abcd"))[np.digitize(risk + rng.logistic(size=len(risk)), cuts or [1])]


def binary(folder: Path, rows: int, columns: int = 24) -> dict:
    table, risk, rng = patients(rows, columns)
    saved(folder, table, y=classes(risk, rng))
    return {"target": "y"}


def multiclass(folder: Path, rows: int) -> dict:
    table, risk, rng = patients(rows)
    saved(folder, table, y=classes(risk, rng, -1, 0.5, 2))
    return {"target": "y"}


def regression(folder: Path, rows: int) -> dict:
    table, risk, rng = patients(rows)
    saved(folder, table, y=risk + rng.normal(size=rows))
    return {"target": "y"}


def survival(folder: Path, rows: int, causes: int = 1) -> dict:
    table, risk, rng = patients(rows)
    ends = rng.exponential(np.exp([0 * risk + 3, 3 - risk, 4 + risk / 2][: causes + 1]))
    saved(folder, table, months=ends.min(axis=0) + 0.01, y=ends.argmin(axis=0))
    return {"time": "months", "event": "y"}


def effect(folder: Path, rows: int) -> dict:
    table, risk, rng = patients(rows)
    arm = 1 * (rng.random(rows) < expit(risk / 2))
    saved(folder, table, arm=arm, y=risk + arm * (1 + risk / 2) + rng.normal(size=rows))
    return {"target": "y", "treatment": "arm", "features": "*"}


def identified(folder: Path, rows: int, **columns: object) -> tuple[list[str], dict]:
    ids, rng = [f"p{row}" for row in range(rows)], np.random.default_rng(0)
    saved(folder, pl.DataFrame({"id": ids, "age": rng.normal(60, 10, rows)}), **columns)
    return ids, {"target": "y", "id": "id"}


def omics(folder: Path, genes: int) -> dict:
    rng = np.random.default_rng(genes)
    x = rng.standard_normal((150, genes), np.float32) + rng.standard_normal((150, 1), np.float32)
    ids, options = identified(folder, 150, y=classes(x[:, :4].sum(1) - 4 * x.mean(1), rng, 0))
    matrix = pl.DataFrame(
        {"gene": [f"G{j}" for j in range(genes)]} | dict(zip(ids, x, strict=True))
    )
    matrix.write_csv(folder / "genes.csv", float_precision=3)
    return options | {"omics": folder / "genes.csv"}


def genotypes(folder: Path, variants: int) -> dict:
    write_biobank(folder, 2000, variants)
    (folder / "pheno.csv").rename(folder / "cohort.csv")
    return {"target": "y", "id": "IID", "genotypes": folder / "cohort.bed"}


def events(folder: Path, rows: int) -> dict:
    rng = np.random.default_rng(rows)
    state, who = rng.normal(size=rows), np.repeat(np.arange(rows), 120)
    ids, options = identified(folder, rows, y=classes(1.5 * state, rng))
    hours, variable = rng.uniform(0, 48, len(who)), rng.integers(12, size=len(who))
    value = rng.normal(size=len(who)) + (variable < 2) * state[who] * hours / 48
    names = np.char.add("lab", variable.astype(str))
    log = {"id": np.array(ids)[who], "hours": hours, "variable": names, "value": value}
    pl.DataFrame(log).write_csv(folder / "events.csv", float_precision=2)
    return options | {"events": folder / "events.csv", "landmark": "48h"}


def text(folder: Path, rows: int) -> dict:
    rng = np.random.default_rng(rows)
    words = np.array(["".join(rng.choice(list("aeioulnrstm"), 7)) for _ in range(3000)])
    drawn = rng.zipf(1.2, (rows, 60)) % len(words)
    y = classes((drawn == 3).sum(axis=1) - (drawn == 4).sum(axis=1), rng)
    notes = [" ".join(own) for own in words[drawn]]
    return identified(folder, rows, y=y, note=notes)[1] | {"text": "note", "text_model": "none"}


def signals(folder: Path, rows: int) -> dict:
    rng = np.random.default_rng(rows)
    size, phase = rng.normal(size=(2, rows, 1))
    waves = (2 + size / 2) * np.sin(np.arange(200) / 6 + phase) + rng.normal(size=(rows, 200))
    samples = {f"t{k}": own for k, own in enumerate(waves.T)}
    options = identified(folder, rows, y=classes(2 * size[:, 0], rng), **samples)[1]
    return options | {"signals": "t0:t199"}


def images(folder: Path, rows: int) -> dict:
    rng = np.random.default_rng(rows)
    size, (down, across) = rng.normal(size=rows), np.mgrid[-32:32, -32:32]
    for row in range(rows):
        spot = np.hypot(down - rng.normal(0, 5), across - rng.normal(0, 5)) < 10 + 2 * size[row]
        pixels = rng.normal(90 + 70 * spot, 25).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{row}.png")
    scans = [f"{row}.png" for row in range(rows)]
    options = identified(folder, rows, y=classes(2 * size, rng), scan=scans)[1]
    return options | {"images": "scan", "image_model": "none"}
