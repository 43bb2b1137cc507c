import errno
import json
import os
import stat
import tomllib
import zipfile

import pandas as pd
import pytest
from cohorts import clinic
from sklearn.metrics import roc_auc_score

import prognos
from prognos import InputError


def snapshot(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def test_a_run_folder_holds_the_documented_files(runs, task, tmp_path):
    files = snapshot(runs[task].save(tmp_path / "deep" / "run"))
    assert set(files) == {
        *("model.prognos", "report.html", "summary.json", "study.toml"),
        *("private/predictions.csv", "private/ledger.json", "private/ledger.npz"),
        "private/identity.json",
    }
    summary = json.loads(files["summary.json"])
    assert summary == runs[task].summary
    assert (summary["task"], summary["n_rows"], summary["n_features"]) == (task, 300, 6)
    assert summary["n_trials"] == len(json.loads(files["private/ledger.json"]))
    assert set(summary["baselines"]) == {"constant", "plain linear"}
    for estimates in (summary["estimate"], *summary["baselines"].values()):
        assert set(estimates) == set(runs[task].model.task.metrics)
        # The constant model has no calibration slope.
        defined = [each for key, each in estimates.items() if "slope" not in key]
        assert all(each["low"] <= each["value"] <= each["high"] for each in defined)
    assert tomllib.loads(files["study.toml"].decode())["effort"] == "quick"


def test_patients_rows_are_in_input_order_and_for_the_owner_only(run, tmp_path):
    private = run.save(tmp_path / "run") / "private"
    assert all(not stat.S_IMODE(p.stat().st_mode) & 0o077 for p in (private, *private.iterdir()))
    held_out = pd.read_csv(private / "predictions.csv")
    assert held_out.observed.tolist() == clinic().died.tolist()
    auc = roc_auc_score(held_out.observed, held_out.p_yes)
    assert auc == pytest.approx(run.summary["estimate"]["auc"]["value"], abs=0.02)


def test_no_id_name_or_rare_category_reaches_a_public_file(tmp_path):
    table = clinic().assign(
        code=[f"zq{i}k" for i in range(300)],
        surname=[f"zq{i % 20}son" for i in range(300)],
        comment=[f"seen by zq{i} on the ward today" for i in range(300)],
    )
    table.loc[:3, "ward"] = "zqrare"
    prognos.fit(table, target="died", id="code", effort="quick", out=tmp_path / "run")
    files = snapshot(tmp_path / "run")
    assert b"zq7k" in files["private/predictions.csv"]
    with zipfile.ZipFile(tmp_path / "run" / "model.prognos") as archive:
        public = [archive.read("model.json"), files["summary.json"], files["report.html"]]
    assert not any(b"zq" in content for content in public)


def test_an_earlier_run_is_replaced_only_when_asked(runs, tmp_path):
    folder = runs["binary"].save(tmp_path / "run")
    (folder / "notes.txt").write_text("mine")
    before = snapshot(folder)
    with pytest.raises(InputError, match="already holds a run"):
        runs["regression"].save(folder)
    assert snapshot(folder) == before
    runs["regression"].save(folder, overwrite=True)
    assert prognos.load(folder).task.name == "regression"
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_users_own_file_is_never_replaced(run, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="but no run"):
        run.save(tmp_path, overwrite=True)
    with pytest.raises(InputError, match="is a file"):
        run.save(tmp_path / "report.html" / "run")


def test_a_full_disk_leaves_nothing_half_written(runs, tmp_path, monkeypatch):
    runs["binary"].save(tmp_path / "old")
    before = snapshot(tmp_path)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    for name in ("old", "new"):
        with pytest.raises(InputError, match="No space left"):
            runs["regression"].save(tmp_path / name, overwrite=True)
    assert snapshot(tmp_path) == before
    assert [p.name for p in tmp_path.iterdir()] == ["old"]
