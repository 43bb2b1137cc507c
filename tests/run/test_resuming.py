"""Runs that are killed, interrupted, short of disk or in each other's way."""

import json
import os
import pickle
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import mishaps
import pytest
from cohorts import OUTCOMES, clinic
from pedigrees import drawn, written
from sklearn.naive_bayes import GaussianNB
from trials import treated
from wards import ward

import prognos
from prognos import Component, InputError
from prognos.cli import main
from prognos.model.file import model_bytes
from prognos.report import page
from prognos.run import folder
from prognos.run.journal import Written
from prognos.search import trials

KEEP = "prognos.run.journal.Written.keep"
QUICK = ["--target", "died", "--effort", "quick", "--no-report"]


def snapshot(path):
    return {each.relative_to(path): each.read_bytes() for each in path.rglob("*") if each.is_file()}


def summary_in(path):
    return json.loads((path / "summary.json").read_text())


def model_in(path):
    return (path / "model.prognos").read_bytes()


def killed(function, calls, *line):
    script = [sys.executable, mishaps.__file__, "SIGKILL", function, str(calls), *map(str, line)]
    assert subprocess.run(script).returncode == -signal.SIGKILL


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A table, and the folder of a run that nothing disturbed."""
    home = tmp_path_factory.mktemp("whole")
    clinic(120).assign(note="same").to_csv(home / "clinic.csv", index=False)
    assert main(["fit", str(home / "clinic.csv"), *QUICK, "--out", str(home / "run")]) == 0
    return home / "clinic.csv", home / "run"


@pytest.fixture
def fit(whole, tmp_path):
    return lambda *more, table=whole[0]: main(
        ["fit", str(table), *QUICK, "--out", str(tmp_path / "run"), *map(str, more)]
    )


@pytest.fixture
def ctrl_c(monkeypatch):
    """It is pressed once so many units have been kept."""
    return lambda calls, keep=Written.keep: monkeypatch.setattr(
        Written, "keep", mishaps.signalling(keep, calls, signal.SIGINT)
    )


@pytest.mark.parametrize(
    ("function", "calls", "reused"),
    [
        ("pathlib.Path.replace", 1, "none"),
        (KEEP, 14, "some"),
        ("pathlib.Path.replace", 4, "all"),
    ],
    ids=["before it began", "in the search", "among its last files"],
)
def test_a_killed_run_resumes_to_the_same_model(function, calls, reused, whole, fit, tmp_path):
    killed(function, calls, "fit", whole[0], *QUICK, "--jobs", 1, "--out", tmp_path / "run")
    assert fit("--resume", "--jobs", 2) == 0
    assert model_in(tmp_path / "run") == model_in(whole[1])
    assert snapshot(tmp_path / "run").keys() == snapshot(whole[1]).keys()
    summary = summary_in(tmp_path / "run")
    assert summary["estimate"] == summary_in(whole[1])["estimate"]
    share = summary["n_trials_reused"] / summary["n_trials"]
    assert {0: "none", 1: "all"}.get(share, "some") == reused


@pytest.mark.processes
def test_a_killed_search_resumes_whatever_has_been_learnt_since(whole, tmp_path, monkeypatch):
    line = ["fit", str(whole[0]), "--target", "died", "--trials", "20", "--no-report"]
    killed(KEEP, 75, *line, "--jobs", 1, "--out", tmp_path / "run")
    monkeypatch.setattr("prognos.run.session.isolating", lambda study: False)
    assert main([*line, "--out", str(tmp_path / "whole")]) == 0
    monkeypatch.setattr("prognos.run.deepening.shipped", list)
    assert main([*line, "--out", str(tmp_path / "run"), "--resume"]) == 0
    assert model_in(tmp_path / "run") == model_in(tmp_path / "whole")
    summary = summary_in(tmp_path / "run")
    searched = summary["search"]["parts"][0]["n_pipelines"]
    assert summary["n_trials"] - searched < summary["n_trials_reused"] < summary["n_trials"]


def test_ctrl_c_gives_the_best_model_so_far_and_the_rest_can_follow(
    whole, fit, ctrl_c, tmp_path, capsys, monkeypatch
):
    ctrl_c(11)
    assert fit("--jobs", 1) == 0
    assert "interrupted" in capsys.readouterr().err
    early = summary_in(tmp_path / "run")
    assert early["interrupted"]
    assert "budget" not in " ".join(early["warnings"])
    assert 1 < early["n_trials"] < summary_in(whole[1])["n_trials"]
    assert early["estimate"]["auc"]["low"] > 0.6
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler

    fitted, fit_one = [], trials._fit
    monkeypatch.setattr(trials, "_fit", lambda *given: fitted.append(given) or fit_one(*given))
    assert fit("--resume") == 0
    assert model_in(tmp_path / "run") == model_in(whole[1])
    resumed = len(fitted)
    assert fit("--overwrite") == 0
    assert len(fitted) - 2 * resumed >= 11


def test_ctrl_c_before_any_model_saves_none(fit, ctrl_c, tmp_path):
    ctrl_c(1)
    assert fit("--jobs", 1) == 130
    assert not (tmp_path / "run/model.prognos").exists()


def test_ctrl_c_during_the_report_still_saves_the_model(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "page", mishaps.signalling(page.page, 1, signal.SIGINT))
    line = ["fit", str(whole[0]), *QUICK[:-1], "--out", str(tmp_path / "run")]
    assert main(line) == 0
    assert model_in(tmp_path / "run") == model_in(whole[1])
    assert "The model predicts" in (tmp_path / "run/report.html").read_text()


def test_a_changed_study_or_table_is_not_resumed(whole, fit, ctrl_c, tmp_path, capsys):
    ctrl_c(11)
    assert fit("--jobs", 1) == 0
    before, other = snapshot(tmp_path / "run"), tmp_path / "other.csv"
    other.write_text(whole[0].read_text().replace("same", "else"))
    assert [fit("--resume", "--seed", 3), fit("--resume", table=other), fit()] == [2] * 3
    seed, table, unasked = capsys.readouterr().err.splitlines()[-3:]
    assert "--seed was not given, and is now 3" in seed
    assert "The table has changed" in table
    assert "Add --resume" in unasked
    assert snapshot(tmp_path / "run") == before


def test_a_frame_is_known_by_its_values(tmp_path):
    table, options = clinic(80), {"effort": "quick", "report": False, "out": tmp_path / "run"}
    first = prognos.fit(table, "died", **options, resume=True)
    before = snapshot(tmp_path / "run")
    again = prognos.fit(table.copy(), "died", **options, resume=True)
    assert again.summary["estimate"] == first.summary["estimate"]
    assert again.summary["n_trials_reused"] == first.summary["n_trials"]
    assert again.model.predict(table).equals(first.model.predict(table))
    assert snapshot(again.save(tmp_path / "copy")).keys() == before.keys()
    table.loc[3, "age"] += 1
    with pytest.raises(InputError, match="The data has changed"):
        prognos.fit(table, "died", **options, resume=True)
    assert snapshot(tmp_path / "run") == before


def test_a_strangers_journal_runs_no_code(whole, fit, ctrl_c, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    ctrl_c(11)
    fit("--jobs", 1)
    with closing(sqlite3.connect(tmp_path / "run/.unfinished/ledger.db")) as journal, journal:
        journal.execute("UPDATE results SET content = ?", [pickle.dumps(Trap())])
    assert fit("--resume") == 0
    assert not (tmp_path / "sprung").exists()
    assert model_in(tmp_path / "run") == model_in(whole[1])


def test_a_second_run_is_kept_out_of_a_folder_in_use(whole, fit, run, tmp_path, capsys):
    with folder.held(tmp_path / "run", False) as held:
        held.identity.write_text("the first run's")
        before = snapshot(tmp_path)
        assert [fit(), fit("--resume"), fit("--overwrite")] == [2] * 3
        assert capsys.readouterr().err.count("Another run is writing") == 3
        with pytest.raises(InputError, match="Another run"):
            run.save(tmp_path / "run", overwrite=True)
        assert snapshot(tmp_path) == before


def test_a_disk_that_fills_spares_the_earlier_run_and_the_work_done(whole, fit, run, tmp_path):
    before = snapshot(run.save(tmp_path / "run"))
    line = [mishaps.__file__, "SIGKILL", KEEP, "0", "fit", whole[0], *QUICK, "--overwrite"]
    ended = subprocess.run(
        [sys.executable, *line, "--out", tmp_path / "run"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)),
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 2
    (said,) = ended.stderr.splitlines()
    assert "disk" in said
    assert "--resume" in said
    assert before.items() <= snapshot(tmp_path / "run").items()
    assert fit("--resume") == 0
    assert model_in(tmp_path / "run") == model_in(whole[1])
    assert summary_in(tmp_path / "run")["n_trials_reused"] > 0


def test_a_refused_study_leaves_no_folder(whole, fit, tmp_path):
    assert fit("--features", "absent") == 2
    assert fit("--pick", 400) == 2
    assert not (tmp_path / "run").exists()


def of_each_kind(kind, home):
    if kind == "genotypes":
        x = drawn(120, 150)
        table = written(home / "g.bed", x).assign(y=x[:, 3] + clinic(120).noise)
        return table, {"target": "y", "id": "IID", "genotypes": home / "g.bed"}
    if kind == "events":
        table, events = ward(120)
        return table.iloc[:, :3], {"target": "died", "events": events, "landmark": "12h"}
    if kind == "effect":
        return treated(150), {"target": "y", "treatment": "arm", "features": "severity,marker"}
    return clinic(120, task=kind), OUTCOMES[kind]


@pytest.mark.parametrize("kind", ["competing", "genotypes", "events", "effect"])
def test_no_finished_fit_of_any_kind_is_done_again(kind, tmp_path, monkeypatch):
    table, options = of_each_kind(kind, tmp_path)
    options = options | {"effort": "quick", "out": tmp_path / "run", "resume": True}
    monkeypatch.setattr(folder.Held, "forget", lambda held: None)
    monkeypatch.setattr("prognos.run.base.Run.write", lambda run, held: None)
    first, again = (prognos.fit(table, **options) for _ in range(2))
    assert model_bytes(again.model) == model_bytes(first.model)
    done = again.effects.fitter.trials if kind == "effect" else again.result.ledger.trials
    assert all(trial.reused for trial in done)


def test_other_settings_of_ones_own_estimator_are_another_study(tmp_path):
    options = {
        "template": "GaussianNB",
        "trials": 5,
        "report": False,
        "out": tmp_path,
        "resume": True,
    }
    first, again = (
        prognos.fit(clinic(60), "died", components=Component(GaussianNB()), **options)
        for _ in range(2)
    )
    assert again.summary["estimate"] == first.summary["estimate"]
    with pytest.raises(InputError, match="--components was"):
        prognos.fit(
            clinic(60), "died", components=Component(GaussianNB(var_smoothing=1)), **options
        )


def test_an_interrupted_run_that_is_saved_is_not_taken_for_a_finished_one(whole, fit, tmp_path):
    run = prognos.fit(whole[0], "died", effort="quick", report=False)
    replace(run, circumstances=replace(run.circumstances, interrupted=True)).save(tmp_path / "run")
    assert summary_in(tmp_path / "run")["interrupted"]
    assert fit("--resume") == 0
    assert "interrupted" not in summary_in(tmp_path / "run")


def test_the_latest_folder_is_the_newest_though_one_was_deleted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "run", "run-3":
        (tmp_path / name).mkdir()
    (newest := folder.unused("run")).mkdir()
    assert folder.latest("run") == newest
