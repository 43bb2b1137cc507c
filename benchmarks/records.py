"""Studies of patient records: two PhysioNet challenges, PBC, the standard formats, and scale."""

import argparse
import json
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
from sklearn.metrics import log_loss, roc_auc_score
from sksurv.metrics import brier_score, concordance_index_ipcw
from sksurv.util import Surv
from speed import command

import prognos
from prognos.data.events.layout import Layout
from prognos.data.events.sources import read_log

PATIENTS, VARIABLES, EVENTS, AT_ONCE = 100_000, 50, 50_000_000, 2_000_000
SUMMARISING = """
import sys
from prognos.run.records import survey_records
from prognos.study import Study
survey_records(sys.argv[1], Study(target="y", events=sys.argv[2], landmark="48h"), None)
"""


def whole(scratch: Path, label: str, *arguments: object) -> Path:
    run = scratch / "run"
    seconds, memory = command("-m", "prognos", "fit", *arguments, "--out", run, "--overwrite")
    summary = json.loads((run / "summary.json").read_text())
    name, estimate = next(iter(summary["estimate"].items()))
    print(
        f"{label}: {seconds:.1f} s, {memory:.2f} GB, {summary['n_rows']:,} rows, {name}", estimate
    )
    return run


def mortality(folder: Path, scratch: Path) -> None:
    home, target = folder / "physionet2012", "In-hospital_death"
    outcomes = pd.read_csv(home / "outcomes.csv.gz", usecols=["patient_id", target])
    table = pd.read_csv(home / "static.csv.gz").merge(outcomes)
    last, events = table.pop("set") == "c", home / "events.parquet"
    table[~last].to_csv(scratch / "stays.csv", index=False)
    options = "--target", target, "--events", events, "--landmark", 2880
    model = prognos.load(whole(scratch, "sets a and b", scratch / "stays.csv", *options))
    risks = model.predict(table[last], events=events).p_1
    print(f"set c: AUC {roc_auc_score(table[last][target], risks):.4f}")


def sepsis(folder: Path, scratch: Path) -> None:
    """The peer has the same static columns, the hour, and each variable's last value."""
    home, target = folder / "physionet2019", "SepsisLabel"
    events = pd.read_parquet(home / "events.parquet")
    hours = pd.read_csv(home / "hourly_labels.csv.gz").merge(pd.read_csv(home / "static.csv.gz"))
    hospital, third = hours.pop("hospital"), hours.patient_id.rank(method="dense") % 3 == 0
    wide = hours.merge(
        events.pivot_table("value", ["patient_id", "hour"], "variable"),
        "left",
        on=["patient_id", "hour"],
    )
    last = wide.groupby("patient_id").ffill().drop(columns=target)
    a, b = hospital == "A", hospital == "B"
    splits = {"within A": (a & ~third, a & third), "within B": (b & ~third, b & third)}
    for name, (train, test) in (splits | {"from A to B": (a, b)}).items():
        started = time.perf_counter()
        model = prognos.fit(hours[train], target, events=events, landmark="hour").model
        took = time.perf_counter() - started
        risks = {"Prognos": model.predict(hours[test], events=events).p_1}
        careful = {"n_estimators": 300, "learning_rate": 0.02, "num_leaves": 8}
        careful |= {"min_child_samples": 500, "colsample_bytree": 0.4, "reg_lambda": 50}
        for peer, settings in {"LightGBM": {}, "regularised": careful}.items():
            trees = lightgbm.LGBMClassifier(**settings, verbose=-1)
            risks[peer] = trees.fit(last[train], hours[target][train]).predict_proba(last[test])[
                :, 1
            ]
        print(f"{name}, in {took:.0f} s:")
        for system, own in risks.items():
            auc, loss = (f(hours[target][test], own) for f in (roc_auc_score, log_loss))
            print(f"  {system}: AUC {auc:.3f}, log loss {loss:.4f}", flush=True)


def cirrhosis(folder: Path, scratch: Path) -> None:
    """Death or a transplant within three years of a landmark, among those still at risk."""
    home, horizon, rows = folder / "pbcseq", 1095, []
    events = pd.read_csv(home / "events.csv.gz")
    table = pd.read_csv(home / "static.csv.gz").merge(pd.read_csv(home / "outcomes.csv.gz"))
    table["status"] = 1 * (table.status > 0)
    for landmark in 730, 1460, 2190:
        at_risk = table[table.futime > landmark]
        y = Surv.from_arrays(at_risk.status, at_risk.futime - landmark)
        options = {"time": "futime", "event": "status", "landmark": landmark, "horizons": horizon}
        for name, known in {"baseline": events[events.day == 0], "updated": events}.items():
            fold, risks = np.random.default_rng(0).permutation(len(y)) % 5, np.zeros(len(y))
            for k in range(5):
                model = prognos.fit(at_risk[fold != k], events=known, **options).model
                risks[fold == k] = model.predict(at_risk[fold == k], events=known)[
                    f"risk_{horizon}"
                ]
            c = concordance_index_ipcw(y, y, risks, horizon)[0]
            rows.append((landmark, len(y), name, c, brier_score(y, y, 1 - risks, horizon)[1][0]))
    print(pd.DataFrame(rows, columns=["landmark", "at risk", "markers", "C", "Brier"]).round(3))


def standards(folder: Path, scratch: Path) -> None:
    meds = folder / "mimic_iv_demo_meds"
    task = meds / "tasks" / "icu_mortality_first_24h.parquet"
    whole(scratch, "MEDS", task, "--target", "boolean_value", "--events", meds)
    codes = "--index-code", 1118084, "--outcome-code", 192671
    whole(scratch, "OMOP", folder / "eunomia_omop", *codes)
    log = read_log([folder / "fhir_bulk"], Layout())
    families = Counter(log.variables[v].family for s in log.shards for v in log.shard(s).variable)
    print(f"FHIR: {len(log.ids)} patients,", dict(families))


def scale(folder: Path, scratch: Path) -> None:
    """Events with timestamps, in no order."""
    rng, start = np.random.default_rng(0), np.datetime64("2024-01-01", "ms")
    level, admitted = rng.normal(size=PATIENTS), start + 1000 * rng.integers(3e7, size=PATIENTS)
    table = {"patient_id": np.arange(PATIENTS), "y": level + rng.normal(size=PATIENTS) > 1}
    pl.DataFrame(table).write_csv(scratch / "stays.csv")
    for part in range(EVENTS // AT_ONCE):
        who, what = rng.integers(PATIENTS, size=AT_ONCE), rng.integers(VARIABLES, size=AT_ONCE)
        events = {
            "patient_id": who,
            "time": admitted[who] + 1000 * rng.integers(48 * 3600, size=AT_ONCE),
            "variable": "lab " + pl.Series(what).cast(str),
            "value": (10 + level[who] * (what < 3) + 3 * rng.normal(size=AT_ONCE)).round(2),
        }
        pl.DataFrame(events).write_parquet(scratch / f"part{part}.parquet")
    parts = pl.scan_parquet(scratch / "part*.parquet")
    parts.sink_parquet(scratch / "events.parquet")
    parts.sink_csv(scratch / "events.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    for name in "events.parquet", "events.csv":
        seconds, memory = command("-c", SUMMARISING, scratch / "stays.csv", scratch / name)
        print(f"{name}: {seconds:.0f} s, {memory:.2f} GB", flush=True)


def main() -> None:
    studies = {each.__name__: each for each in (mortality, sepsis, cirrhosis, standards, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a folder for each data set")
    parser.add_argument("studies", nargs="*", choices=studies, help="default: all")
    args = parser.parse_args()
    warnings.simplefilter("ignore", prognos.InputWarning)
    for name in args.studies or studies:
        with tempfile.TemporaryDirectory() as scratch:
            studies[name](args.folder, Path(scratch))


if __name__ == "__main__":
    main()
