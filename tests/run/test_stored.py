"""Run folders of every released format, from a thorough study of a simulated cohort.

They lack the report and `private`, and the table's path was made relative. Never write them again.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import prognos
from prognos.cli import main
from prognos.memory.hints import read_hints


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored") / "thorough-1", tmp_path / "moved")


def test_a_stored_run_predicts_what_it_always_did(folder):
    pd.testing.assert_frame_equal(
        prognos.load(folder / "run").predict(folder / "new.csv"),
        pd.read_csv(folder / "expected.csv", keep_default_na=False),
        rtol=1e-6,
    )


def test_a_stored_study_runs_again_from_its_own_hints(folder, capsys):
    """A later release may find another model, but it must be of the same study, and as good."""
    assert main(["fit", str(folder / "run/study.toml"), "--out", str(folder / "again")]) == 0
    assert "changed" not in capsys.readouterr().err
    runs = folder / "run", folder / "again"
    then, now = (json.loads((each / "summary.json").read_text()) for each in runs)
    for key in "task", "target", "n_rows", "n_features":
        assert now[key] == then[key]
    assert now["validation"]["effort"] == "thorough"
    assert now["estimate"]["auc"]["value"] > then["estimate"]["auc"]["value"] - 0.05
    assert now["search"]["parts"][0]["n_hints"] == then["search"]["parts"][0]["n_hints"] > 0
    assert read_hints(runs[1] / "warm-start.json") == read_hints(runs[0] / "warm-start.json")
