"""Exports give the model's predictions: in ONNX Runtime, and in a real browser."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from cohorts import OUTCOMES, assay, clinic, noise, sequenced

import prognos
from prognos.cli import main
from prognos.model.export.lowering import lower
from prognos.model.forms import FORMS

EPOCH = pd.Timestamp("1970-01-01")


def cohort(rows, seed, task, extra):
    table = clinic(rows, seed, task).join(noise(rows, extra, seed).drop(columns="y"))
    table["ward"] = table.ward.replace({"north": "Ärzte ICU"}).where(table.index % 9 > 0)
    return table.assign(noise=table.noise.where(table.index % 7 > 0, 999))


CASES = [(task, 0, {}) for task in OUTCOMES] + [
    ("binary", 150, {"prevalence": 0.05}),
    ("regression", 0, {"printed_as": "points"}),
    ("survival", 150, {"max_features": 4, "force": "age,sex"}),
    ("binary", 150, {"adjust": "age,ward"}),
]


@pytest.fixture(scope="module", params=CASES, ids=str)
def fitted(request):
    task, extra, options = request.param
    model = prognos.fit(
        cohort(140 if extra else 200, 0, task, extra),
        **OUTCOMES[task],
        missing="noise=999",
        **options,
    ).model
    new = cohort(12, 1, task, extra)
    new.loc[1, "ward"], new.loc[2, "age"], new.loc[3, "admitted"] = "annex", np.nan, pd.NaT
    return (
        model,
        new,
        model.predict(new).select_dtypes(float).drop(columns="free_until", errors="ignore"),
    )


def test_onnx_gives_the_models_predictions(fitted, tmp_path):
    model, new, expected = fitted
    model.export(tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    names = {
        key: json.loads(each) for key, each in session.get_modelmeta().custom_metadata_map.items()
    }
    new = new.assign(admitted=(new.admitted - EPOCH).dt.days)
    inputs = {
        "numbers": new[names["numbers"]].to_numpy(np.float32),
        "categories": new[names["categories"]].fillna("").to_numpy(object),
    }
    assert {each.name for each in session.get_outputs()} == set(expected)
    np.testing.assert_allclose(
        np.transpose(session.run(list(expected), inputs)), expected, rtol=2e-5, atol=2e-6
    )


def test_a_model_of_counts_exports_and_its_contributions_add_up(tmp_path):
    table, x = assay(100, 150)
    model = prognos.fit(table, "died", id="sample", ignore="age", omics=sequenced(x)).model
    new = sequenced(assay(10, 150, seed=1)[1])
    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    names = json.loads(session.get_modelmeta().custom_metadata_map["numbers"])
    (found,) = session.run(["p_yes"], {"numbers": new[names].to_numpy(np.float32)})
    np.testing.assert_allclose(found, model.predict(new).p_yes, rtol=2e-5)
    why = model.explain(new)
    np.testing.assert_allclose(why.baseline + why[names].sum(axis=1), why.link, atol=2e-5)


def test_the_calculator_gives_the_models_predictions_offline(fitted, tab, tmp_path):
    model, new, expected = fitted
    model.export(tmp_path / "calculator.html")
    tab.goto((tmp_path / "calculator.html").as_uri())
    assert tab.inner_text("output") == "\u2013"
    for row, patient in new[:4].iterrows():
        for name in {"sex", "ward"} & set(model.used):
            level = "not known" if pd.isna(patient[name]) else patient[name]
            tab.select_option(f"[name={name}]", label=level.replace("annex", "something else"))
        many = patient[list(model.used)].filter(regex=r"^g\d").to_dict()
        tab.evaluate(
            "all => Object.entries(all).forEach(([name, v]) => document.forms[0][name].value = v)",
            many,
        )
        for name in {"age", "crp", "noise", "admitted"} & set(model.used):
            tab.fill(f"[name={name}]", "" if pd.isna(patient[name]) else str(patient[name])[:10])
        for result in tab.query_selector_all("[data-name]"):
            names = [result.get_attribute(f"data-{key}") for key in ("name", "low", "high")]
            shown = [
                float(result.query_selector("output").get_attribute(f"data-{key}"))
                for key in ("value", "low", "high")
            ]
            np.testing.assert_allclose(shown, expected.loc[row, names], rtol=1e-6, atol=1e-9)
    tab.fill("[name=age]", "250")
    assert "age lies outside the range" in tab.inner_text("#notes")


def test_users_text_stays_text_in_the_calculator(tab, tmp_path):
    attack = "</script><img src=x onerror=document.title=1>"
    table = clinic().rename(columns={"age": attack}).replace({"north": attack, "yes": attack})
    prognos.fit(table, "died", effort="quick").model.export(tmp_path / "c.html")
    tab.goto((tmp_path / "c.html").as_uri())
    tab.fill("input >> nth=0", "70")
    assert tab.inner_text("label").startswith(attack)
    assert tab.inner_text("output").endswith("%")
    assert not tab.query_selector("img")


def test_every_form_can_be_lowered_unless_it_holds_rows_or_code_or_reads_media():
    lowered = tuple(FORMS[name] for name in lower.__code__.co_names if name in FORMS)
    others = {name for name, kind in FORMS.items() if not issubclass(kind, lowered)}
    assert others == {
        "Nearest",
        "Borrowed",
        "Wired",
        "IfPresent",
        "Convolutions",
        "Tuned",
        "UnitRows",
    }


def test_the_command_exports_and_names_a_missing_extra(run, tmp_path, capsys, monkeypatch):
    folder = str(run.save(tmp_path / "run"))
    assert main(["export", folder, "--to", "html", "--out", str(tmp_path / "page")]) == 0
    assert (tmp_path / "page").read_text().startswith("<!doctype html>")
    assert main(["export", folder, "--out", f"{folder}/report.html"]) == 2
    assert main(["export", folder, "--out", str(tmp_path / "model.bin")]) == 2
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "prognos.model.export.to_onnx", raising=False)
    assert main(["export", folder, "--out", str(tmp_path / "model.onnx")]) == 2
    assert 'pip install ".[onnx]"' in capsys.readouterr().err
