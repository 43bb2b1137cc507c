"""Thorough studies from start to finish."""

import json
import runpy
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from cohorts import OUTCOMES, assay, clinic, noise, risks, sequenced, tables_of
from sklearn.decomposition import KernelPCA
from sklearn.svm import SVC

import prognos
from prognos import Component, Range
from prognos.cli import main
from prognos.deep import search
from prognos.errors import InputError
from prognos.memory.base import KnowledgeBase
from prognos.memory.records import Identity
from prognos.run.intake import take_in
from prognos.study import Study

CHEAP = "Standardise > PCA(most=6) | Clusters > Discriminant | NaiveBayes"


def searches_of(run):
    return [each for part in run.result.explored.values() for each in part.searches]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deep")
    clinic(150).to_csv(folder / "clinic.csv", index=False)
    options = {"trials": 40, "jobs": 2, "out": folder / "run", "knowledge": folder / "known.db"}
    return prognos.fit(folder / "clinic.csv", "died", **options), folder


def test_the_report_shows_what_was_searched_and_what_won(saved):
    run, folder = saved
    page, (part,) = (folder / "run/report.html").read_text(), run.summary["search"]["parts"]
    assert "The winning pipeline" in page
    assert "What the planner left out" in page
    assert (
        tables_of(folder / "run")["what-was-searched"].Pipelines.sum() >= part["n_pipelines"] > 30
    )
    assert part["n_hints"] > 0
    assert np.all(np.diff([each["loss"] for each in part["progress"]]) <= 0)
    assert np.all(np.diff([each["operators"] for each in part["front"]]) < 0)
    assert run.summary["estimate"]["auc"]["low"] > 0.6


def test_the_study_file_gives_the_same_model_whatever_the_cores_or_the_knowledge(saved):
    run, folder = saved
    line = ["fit", folder / "run/study.toml", "--jobs", "1", "--no-report", "--no-remember"]
    assert main([*map(str, line), "--out", str(folder / "again")]) == 0
    new = clinic(20, seed=1)
    np.testing.assert_array_equal(risks(prognos.load(folder / "again"), new), risks(run.model, new))


def test_a_run_is_remembered_without_its_columns_names(saved):
    folder = saved[1]
    line = ["knowledge", "export", folder / "out.json", "--knowledge", folder / "known.db"]
    assert main(list(map(str, line))) == 0
    assert len(json.loads(text := (folder / "out.json").read_text())["records"]) == 1
    assert not [name for name in ("crp", "ward", "admitted", "died", "Male") if name in text]


def test_a_study_of_fewer_columns_and_patients_does_not_read_the_first(saved):
    study = Study.checked(target="died", features="age,crp", effort="thorough")
    intake = take_in(clinic(150)[:120], study)
    (record,) = KnowledgeBase.at(saved[1] / "known.db").records()
    assert record.resembles(Identity.of(intake.cohort, "table", intake.header))


def test_going_forward_in_time_the_model_learns_from_the_latest_rows():
    table = noise(200, 3, 0).assign(day=range(200))
    table["y"] = np.random.default_rng(0).normal(size=200) + 10 * (table.day >= 180)
    run = prognos.fit(table, "y", order_by="day", template="Standardise > Ridge", trials=7)
    assert run.model.predict(table).prediction.mean() == pytest.approx(table.y.mean(), abs=0.1)
    assert sum(each.asked for each in searches_of(run)) == 7


def test_a_site_of_one_patient_leaves_no_fits_that_differ_by_that_patient():
    table = clinic(120).assign(ward=["a"] * 60 + ["b"] * 59 + ["c"])
    options = {"site": "ward", "template": "Standardise > Ridge", "trials": 4}
    once = prognos.fit(table, "died", **options).result
    assert once.explored["table"].trial.refit
    assert len(once.explored["table"].searches[-1].outer.train) == len(table)


def refitted(model, table, folder, capsys, monkeypatch, **saving):
    """The score that the model's script prints."""
    model.export(folder / "refit.py")
    table.to_csv(folder / "clinic.csv", index=False, **saving)
    monkeypatch.setattr(sys, "argv", ["refit.py", str(folder / "clinic.csv")])
    runpy.run_path(str(folder / "refit.py"), run_name="__main__")
    return float(capsys.readouterr().out.split()[-1])


def test_the_script_keeps_a_patients_rows_together(tmp_path, capsys, monkeypatch):
    table = noise(50, 4, 0).iloc[np.arange(200) // 4].assign(p=np.arange(200) // 4)
    table["visit"] = np.arange(200) % 4
    model = prognos.fit(table, "y", group="p", template="Forest", trials=5).model
    assert refitted(model, table, tmp_path, capsys, monkeypatch, sep=";") < 0.7


def test_the_script_takes_follow_up_from_two_dates(tmp_path, capsys, monkeypatch):
    table = clinic(150, task="survival")
    outcome = OUTCOMES["survival"]
    spans = pd.to_timedelta(np.ceil(100 * table.pop(outcome["time"])), "D")
    table["left"] = pd.to_datetime(table.admitted) + spans
    options = {"template": "HazardBoosting(leaf_rows=90)", "trials": 5}
    model = prognos.fit(table, **outcome | {"time": "admitted,left"}, **options).model
    assert refitted(model, table, tmp_path, capsys, monkeypatch) > 0.55


def test_no_search_sees_a_patient_whom_it_is_scored_on(monkeypatch):
    table, seen = clinic(90), []
    table = table.iloc[np.arange(180) // 2].assign(patient=np.arange(180) // 2, visit=range(180))
    climb = search.Search._climb

    def watched(self, *arguments):
        work = climb(self, *arguments)
        probes = next(work)
        seen.extend((self.outer, probe.unit.fold) for probe in probes)
        with pytest.raises(StopIteration):
            work.send((yield probes))

    monkeypatch.setattr(search.Search, "_climb", watched)
    run = prognos.fit(table, "died", group="patient", template=CHEAP, trials=45, fidelity="rows")
    groups = run.intake.cohort.groups
    assert len(seen) > 100
    for outer, inner in seen:
        assert not set(groups[inner.train]) & set(groups[inner.test])
        assert not set(groups[np.r_[inner.train, inner.test]]) & set(groups[outer.test])


def test_on_noise_the_search_flatters_itself_and_the_estimate_does_not():
    options = {"template": "Standardise > Screen > none | ICA > Discriminant", "fidelity": "folds"}
    runs = [prognos.fit(noise(60, 30, s), "y", **options, trials=90, seed=s) for s in range(8)]
    assert np.mean([each.elite()[0].loss for run in runs for each in searches_of(run)]) < 0
    estimates = [run.result.assessment.model["auc"] for run in runs]
    assert np.mean([each.value for each in estimates]) < 0.55
    assert sum(each.low > 0.5 for each in estimates) <= 1


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {"template": "Construct > Standardise > GaussianProcess", "ensemble": "best"}),
        ("multiclass", {"template": CHEAP, "ensemble": "stack"}),
        (
            "regression",
            {
                "template": "Rank > Standardise > ICA(most=12) > SupportVectors | RuleList",
                "ensemble": "bayes",
            },
        ),
        ("binary", {"template": "AdaBoost", "fidelity": "rounds", "site": "ward"}),
        ("survival", {"template": "Standardise > Clusters > Ridge", "order_by": "admitted"}),
    ],
    ids=str,
)
def test_a_searched_model_saves_explains_and_exports(task, options, tmp_path, capsys, monkeypatch):
    table, new = clinic(150, task=task), clinic(12, 1, task)
    run = prognos.fit(table, **OUTCOMES[task], **options, trials=10, report=False)
    assert next(iter(run.result.assessment.gains["constant"].values())).value > 0
    model = prognos.load(run.save(tmp_path / "run"))
    np.testing.assert_array_equal(risks(model, new), risks(run.model, new))

    why = model.explain(new)
    total = why.baseline + why[list(model.used)].sum(axis=1)
    np.testing.assert_allclose(total, why.link, atol=1e-3)

    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    names = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    days = new.assign(admitted=new.admitted.to_numpy("datetime64[D]").astype(int))
    inputs = {
        "numbers": days[names["numbers"]].to_numpy(np.float32),
        "categories": days[names["categories"]].to_numpy(object),
    }
    expected = model.predict(new).filter(regex="^(p_|risk)|^prediction$").select_dtypes(float)
    np.testing.assert_allclose(np.transpose(session.run(list(expected), inputs)), expected, 2e-4)

    score = refitted(model, table, tmp_path, capsys, monkeypatch)
    assert score > (0.05 if task == "regression" else 0.6)


def test_each_block_has_a_search_of_its_own_beside_the_covariates():
    table, x = assay(80, 150)
    table["score"] = x.g3.to_numpy()
    options = {"template": "Standardise > Ridge", "trials": 10, "adjust": "age"}
    run = prognos.fit(table, "died", id="sample", omics=sequenced(x), **options)
    assert [each.trial.status for each in run.result.explored.values()] == ["done", "done"]


def test_a_planted_body_mass_index_is_found_and_named():
    rng = np.random.default_rng(0)
    table = noise(800, 6, 0).assign(height=rng.normal(1.7, 0.12, 800))
    table["weight"] = rng.normal(80, 14, 800)
    table["y"] = table.weight / table.height**2 + rng.normal(0, 1.5, 800)
    run = prognos.fit(table, "y", template="Construct(most=4) > Standardise > Ridge", trials=5)
    assert run.summary["search"]["parts"][0]["formulas"][0] == {
        "name": "weight / height²",
        "folds": 5,
    }


def test_a_users_own_estimators_are_searched_and_open_only_with_trust(tmp_path):
    own = [Component(SVC(), C=Range(0.1, 3.0, log=True)), KernelPCA(5)]
    options = {"template": "Standardise > KernelPCA > SVC", "trials": 10, "report": False}
    run, new = prognos.fit(clinic(120), "died", components=own, **options), clinic(9, 1)
    assert run.summary["estimate"]["auc"]["value"] > 0.6
    with pytest.raises(InputError, match="--trust"):
        prognos.load(folder := run.save(tmp_path / "run"))
    np.testing.assert_allclose(risks(prognos.load(folder, trust=True), new), risks(run.model, new))


def test_a_search_in_which_nothing_can_be_fitted_gives_the_cause():
    with pytest.raises(InputError, match="kernel"):
        prognos.fit(clinic(60), "died", components=SVC(kernel="none"), template="SVC", trials=5)


def test_a_search_that_stands_alone_gives_a_model_however_short_the_budget():
    run = prognos.fit(clinic(), "died", template="Standardise > Ridge | Discriminant", budget=0.01)
    assert run.result.assessment.model["auc"].value > 0.75
