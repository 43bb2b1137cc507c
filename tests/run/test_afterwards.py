"""Validating and updating a model in another cohort."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, clinic, noise, risks, tables_of
from sklearn.metrics import log_loss, roc_auc_score
from sksurv.metrics import brier_score
from sksurv.util import Surv

import prognos
from prognos.cli import main


def test_a_like_cohort_validates_as_expected_and_shows_no_drift(runs, task, tmp_path):
    run = prognos.validate(
        runs[task].model, clinic(1500, 1, task), subgroups="sex", out=tmp_path / "v"
    )
    summary, key = run.summary, next(iter(runs[task].summary["estimate"]))
    assert summary["development"][key] == runs[task].summary["estimate"][key]
    assert summary["estimate"][key]["value"] == pytest.approx(
        summary["development"][key]["value"], abs=0.07
    )
    assert (summary["drift"]["n_drifted"], summary["features"][0]["name"]) == (0, "age")
    assert summary["drift"]["overall"] < 0.1
    assert summary["uncertainty"]["covered"] > 0.85
    assert {
        "drift-in-each-predictor",
        "performance-by-sex",
        "characteristics-of-the-patients",
    } <= set(tables_of(tmp_path / "v"))
    assert "about the same as" in repr(run) or "chance could explain" in repr(run)


def test_the_validated_estimates_are_those_of_the_models_own_predictions(runs):
    new = clinic(800, 1).assign(died=lambda t: t.died.str.upper())
    estimate, p = (
        prognos.validate(runs["binary"].model, new).summary["estimate"],
        risks(runs["binary"].model, new)[:, 1],
    )
    assert estimate["auc"]["value"] == pytest.approx(roc_auc_score(new.died == "YES", p))
    assert estimate["log_loss"]["value"] == pytest.approx(log_loss(new.died == "YES", p))
    new, model = clinic(800, 1, "survival"), runs["survival"].model
    y = Surv.from_arrays(new.status == "dead", new.months + 1e-6 * (new.status != "dead"))
    expected = brier_score(y, y, 1 - model.predict(new, horizons=30).risk_30.to_numpy(), 30)[1][0]
    new = new.rename(columns={"months": "fu"}).assign(status=1 * (new.status == "dead"))
    found = prognos.validate(model, new, time="fu", horizons=30).summary["estimate"]["brier_30"]
    assert found["value"] == pytest.approx(expected, rel=1e-5)


def test_drift_is_found_in_a_level_a_spread_a_category_and_gaps(run):
    new = clinic(600, 1)
    new = new.assign(
        age=new.age + 8,
        noise=2.5 * new.noise,
        ward=new.ward.replace("east", "west"),
        crp=new.crp.where(new.index % 2 > 0),
    )
    drift = prognos.validate(run.model, new).summary["drift"]
    found = {each["name"]: each["aspects"] for each in drift["features"] if each["aspects"]}
    assert found == {"age": ["level"], "noise": ["spread"], "ward": ["level"], "crp": ["missing"]}
    assert {each["name"]: each["shift"] for each in drift["features"]}["age"] == pytest.approx(
        0.8, abs=0.15
    )
    assert drift["outside"] > 0.1


def test_many_columns_give_no_false_drift():
    model = prognos.fit(noise(100, 3000, 0), "y").model
    drift = prognos.validate(model, noise(80, 3000, 1)).summary["drift"]
    assert drift["n_drifted"] <= 3
    assert drift["overall"] < 0.05


@pytest.mark.parametrize(
    ("task", "change", "options", "message"),
    [
        ("binary", {"died": lambda t: t.died.replace("yes", "dead")}, {}, "knows no class 'dead'"),
        ("binary", {}, {"features": "age"}, "settled by the model"),
        ("binary", {}, {"target": "gone"}, "no column 'gone'"),
        ("survival", {"months": 0.5}, {}, "before the model's first horizon"),
        ("survival", {"days": 900}, {"time": "days"}, "in months, and these are in days"),
        (
            "competing",
            {"cause": lambda t: t.cause.replace("transplant", "stroke")},
            {},
            "knows no cause 'stroke'",
        ),
    ],
)
def test_an_outcome_that_is_not_the_models_is_refused(runs, task, change, options, message):
    with pytest.raises(prognos.InputError, match=message):
        prognos.validate(runs[task].model, clinic(200, 1, task).assign(**change), **options)


def test_an_update_is_not_needed_where_nothing_changed(runs, task):
    assert not prognos.update(runs[task].model, clinic(150, 1, task), effort="quick").summary[
        "update"
    ]["needed"]


def shifted(rows, seed, task):
    """Patients who do as those ten years older did, though their age does not show it."""
    table = clinic(rows, seed, task)
    return table.assign(age=table.age - 10)


def test_an_update_mends_a_change_of_level(runs, task, tmp_path):
    model, new = runs[task].model, shifted(3000, 2, task)
    run = prognos.update(model, shifted(400, 1, task), effort="quick", out=tmp_path / "u")
    assert run.summary["update"]["needed"]
    assert "The update was needed" in repr(run)
    before, after = (prognos.validate(each, new).summary for each in (model, tmp_path / "u"))
    key, name = model.task.loss_metric, model.task.leading[0]
    assert after["estimate"][key]["value"] < 0.92 * before["estimate"][key]["value"]
    errors = [
        abs(each["calibration"]["outputs"][name]["intercept"]["value"]) for each in (before, after)
    ]
    assert errors[1] < errors[0] / 3


def test_a_few_patients_recalibrate_and_a_new_effect_refits():
    model = prognos.fit(clinic(3000, 0, "regression"), "pressure", effort="quick").model
    few, many = shifted(60, 1, "regression"), clinic(800, 1, "regression")
    assert prognos.update(model, few, effort="quick").summary["update"]["method"] == "recalibrated"
    run = prognos.update(
        model, many.assign(pressure=many.pressure + 8 * many.noise), effort="quick"
    )
    assert run.summary["update"]["method"] == "refitted"
    assert {row["name"] for row in run.summary["leaderboard"]} <= {
        "constant",
        "plain linear",
        "earlier model",
        *model.origin.pipelines,
    }
    assert "noise" in [each["name"] for each in run.summary["features"][:2]]


@pytest.mark.parametrize("kind", ["points", "tree", "additive"])
def test_an_updated_printable_model_stays_printable(kind, tmp_path):
    model = prognos.fit(clinic(2000), "died", printed_as=kind, effort="quick").model
    prognos.update(model, shifted(80, 1, "binary"), effort="quick", out=tmp_path / "u")
    assert {"the-points-score", "the-tree", "the-additive-model", "the-equation"} & set(
        tables_of(tmp_path / "u")
    )


def test_a_model_corrected_for_prevalence_is_validated_by_its_own_risks():
    model, new = (
        prognos.fit(clinic(600), "died", prevalence=0.05, effort="quick").model,
        clinic(600, 1),
    )
    plain, weighted = (prognos.validate(model, new, prevalence=p).summary for p in (None, 0.05))
    assert plain["estimate"]["log_loss"]["value"] == pytest.approx(
        log_loss(new.died, risks(model, new))
    )
    assert plain["calibration"]["outputs"]["p_yes"]["intercept"]["low"] > 2
    assert abs(weighted["calibration"]["outputs"]["p_yes"]["intercept"]["value"]) < 0.4
    assert weighted["baselines"]["constant"]["brier"]["value"] == pytest.approx(
        0.05 * 0.95, abs=1e-4
    )


def test_the_commands_follow_one_another(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        clinic(200, seed, "competing").assign(id=range(1000, 1200)).to_csv(
            f"{name}.csv", index=False
        )
    flags = [part for role, name in OUTCOMES["competing"].items() for part in (f"--{role}", name)]
    assert (
        main(
            [
                "fit",
                "a.csv",
                *flags,
                "--id",
                "id",
                "--effort",
                "quick",
                "--out",
                "run",
                "--no-report",
            ]
        )
        == 0
    )
    assert main(["validate", "run", "b.csv", "--out", "run", "--overwrite"]) == 2
    assert "holds the model itself" in capsys.readouterr().err
    assert (
        main(["validate", "run", "b.csv"])
        == main(["update", "run", "b.csv", "--effort", "quick"])
        == 0
    )
    assert json.loads(Path("prognos-validation/summary.json").read_text())["n_rows"] == 200
    assert main(["explain", "prognos-update", "a.csv", "--out", "why.csv"]) == 0
    assert pd.read_csv("why.csv").id.tolist() == np.repeat(range(1000, 1200), 2).tolist()


def test_a_model_without_a_profile_can_still_be_validated_and_exported(tmp_path):
    model = prognos.load(Path(__file__).parent.parent / "model/stored/binary-1.prognos")
    assert prognos.validate(model, clinic(300, 1), out=tmp_path / "v").summary["n_rows"] == 300
    model.export(tmp_path / "calculator.html")
    with pytest.raises(prognos.InputError, match="Fit the model again"):
        model.explain(clinic(5))
