"""The time to explain 1,000 rows against KernelSHAP's, and the distance from exact values."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import shap
from speed import command, fit, write_cohort

import prognos

COMPARED_ROWS = 30


def measure(folder: Path, columns: int, timed: bool) -> None:
    table = write_cohort(folder / "cohort.csv", 1000, columns, timed)
    fit(table, "--no-report", timed=timed)
    arguments = "-m", "prognos", "explain", folder / "run", table, "--out", folder / "why.csv"
    whole = sorted(command(*arguments)[0] for _ in range(3))[1]
    model = prognos.load(folder / "run")
    x = model.inputs(table)[1][:COMPARED_ROWS].astype(float)

    def link(rows: np.ndarray) -> np.ndarray:
        return model.task.linked(model.task.respond(model.scores(rows)))[model.task.leading[0]]

    model.explain(table)  # Kernels load outside the timed calls.
    started = time.perf_counter()
    ours = model.explain(table)[list(model.schema.names)].to_numpy()[:COMPARED_ROWS]
    took = time.perf_counter() - started
    explainer = shap.KernelExplainer(link, model.profile.typical[None].astype(float))
    started = time.perf_counter()
    explainer.shap_values(x, l1_reg=False, silent=True)
    theirs = (time.perf_counter() - started) * 1000 / COMPARED_ROWS
    exact = explainer.shap_values(x, nsamples=20_000, l1_reg=False, silent=True)
    print(
        f"{model.task.name}, {columns} columns: {took:.2f} s, and {whole:.2f} s as a command; "
        f"{theirs / took:.0f} times less than KernelSHAP; "
        f"{np.abs(ours - exact).sum() / np.abs(exact).sum():.1%} from its long-run values",
        flush=True,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", prognos.InputWarning)
    with tempfile.TemporaryDirectory() as scratch:
        for shape in (20, False), (45, False), (20, True):
            measure(Path(scratch), *shape)
