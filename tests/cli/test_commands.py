import io
import json
from pathlib import Path

import pandas as pd
import pytest
from cohorts import clinic

from prognos.cli import main
from prognos.run.recipe import read_study
from prognos.study import Study

FIT = "fit cohort.csv --target died --effort quick"


@pytest.fixture
def prognos(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds `cohort.csv`."""
    monkeypatch.chdir(tmp_path)
    clinic().to_csv("cohort.csv", index=False)

    def run(line):
        status = main(line.split())
        return status, *capsys.readouterr()

    return run


def test_fit_prints_a_short_result_and_predict_uses_the_folder(prognos, run):
    status, out, err = prognos(FIT)
    assert (status, err) == (0, "")
    assert len(out.splitlines()) <= 10
    assert "'yes' (the positive class" in out
    expected = run.model.predict(clinic()).drop(columns="outside")  # Empty text reads as a gap.
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(prognos("predict prognos-run cohort.csv")[1]))[list(expected)],
        expected,
    )
    readers = {"p.csv": pd.read_csv, "p.tsv": pd.read_table, "p.parquet": pd.read_parquet}
    for name, read in readers.items():
        assert prognos(f"predict prognos-run/model.prognos cohort.csv --out {name}")[0] == 0
        pd.testing.assert_frame_equal(read(name)[list(expected)], expected)


def test_a_study_file_gives_the_same_model_in_a_new_folder(prognos):
    prognos(f"{FIT} --seed 5 --ignore noise --metric auc --no-report")
    assert prognos("fit prognos-run/study.toml")[0] == 0
    first, again = (
        Path(name, "model.prognos").read_bytes() for name in ("prognos-run", "prognos-run-2")
    )
    assert first == again
    assert not Path("prognos-run-2/report.html").exists()
    clinic(seed=1).to_csv("cohort.csv", index=False)
    assert "has changed since" in prognos("fit prognos-run/study.toml")[2]


def test_a_study_files_paths_start_from_its_own_folder(tmp_path):
    (tmp_path / "s.toml").write_text('table = "t.csv"\ncosts = "c.csv"\nomics = "x.csv"')
    _, options = read_study(tmp_path / "s.toml")
    assert options == {"costs": tmp_path / "c.csv", "omics": [tmp_path / "x.csv"]}


def test_the_demo_is_a_whole_study_on_a_real_cohort(prognos):
    status, _, err = prognos("demo --effort quick")
    assert status == 0
    assert (
        json.loads(Path("prognos-demo/summary.json").read_text())["estimate"]["auc"]["low"] > 0.95
    )
    assert prognos(err.splitlines()[-1].split("prognos ", 1)[1])[1].startswith("sample,prediction")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit nowhere.csv --target died", "nowhere.csv cannot be read"),
        ("fit cohort.csv", "--target is needed"),
        ("fit cohort.csv --target ded", "no column 'ded' (--target). Did you mean 'died'?"),
        (f"{FIT} --effort huge", "--effort cannot be 'huge'"),
        (f"{FIT} --budget -1", "--budget cannot be"),
        (f"{FIT} --jobs many", "--jobs cannot be"),
        (f"{FIT} --colour red", "unrecognized arguments"),
        (f"{FIT} --ignore lab*", "matches 'lab*'"),
        (f"{FIT} --ignore *", "no column to predict from"),
        (f"{FIT} --weight noise", "a weight is missing or negative"),
        (f"{FIT} --group sex", "2 independent patients"),
        (f"{FIT} --id died", "both --target and --id"),
        (f"{FIT} --out cohort.csv", "is a file"),
        ("demo --out .", "would replace"),
        ("fit nowhere.toml", "cannot be read"),
        ("predict cohort.csv cohort.csv", "not a Prognos model"),
        ("predict nowhere cohort.csv", "cannot be read"),
        ("predict nowhere cohort.csv --out cohort.csv", "is one of the inputs"),
    ],
)
def test_refused_input_gets_status_2_and_one_line(prognos, line, cause):
    status, out, err = prognos(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert [path.name for path in Path().iterdir()] == ["cohort.csv"]


def test_every_option_of_a_study_is_a_flag(capsys):
    with pytest.raises(SystemExit):
        main(["fit", "--help"])
    text = capsys.readouterr().out
    assert all(f"--{name.replace('_', '-')}" in text for name in Study.model_fields)


def test_text_that_a_spreadsheet_would_run_is_made_inert(prognos):
    ids = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "-5", "A-1"]
    clinic().assign(code=[*ids, *range(294)]).to_csv("cohort.csv", index=False)
    prognos(f"{FIT} --id code --no-report")
    prognos("predict prognos-run cohort.csv --out p.csv")
    for path in ("p.csv", "prognos-run/private/predictions.csv"):
        assert pd.read_csv(path).code[:6].tolist() == [*(f"'{each}" for each in ids[:4]), *ids[4:]]
