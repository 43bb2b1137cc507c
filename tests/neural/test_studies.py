"""Whole studies with networks. Each is cut to a few updates, and the backbones are tiny."""

import stat
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import intake_of
from scans import studied, tiny_language, tiny_vision

import prognos
from prognos import InputError
from prognos.clock import Deadline
from prognos.learners.convolutional import FineTuned, Outlined
from prognos.media.backbone import Backbone
from prognos.neural.pretrained import Encoder
from prognos.neural.training import array, tensor
from prognos.steps.media import Viewed

WITHOUT_TORCH = (
    "import sys; sys.modules['torch'] = None; from prognos.cli import main; sys.exit(main())"
)


def test_backbones_are_cached_fine_tuned_and_need_no_pytorch_to_predict(tmp_path, monkeypatch):
    table = studied(tmp_path, 60, strength=(9, 0, 0))[["patient", "scan", "note", "died"]]
    vision, language = tiny_vision(tmp_path / "vision"), tiny_language(tmp_path / "language")
    options = {
        "id": "patient",
        "images": "scan",
        "image_model": vision,
        "text": "note",
        "text_model": language,
    }
    run = prognos.fit(table, "died", **options, effort="quick", report=False, out=tmp_path / "run")
    scans, notes = run.model.media
    for backbone, source, given in (
        (scans.backbone, vision, np.random.default_rng(0).random((3, 3, 16, 16), np.float32)),
        (notes.backbone, language, np.array(notes.backbone.pieces("No fever today"))),
    ):
        own = tensor(given) if backbone.side else tensor(given).long()
        expected = array(Encoder(str(source), backbone.side).to(own.device)(own))
        np.testing.assert_allclose(backbone(list(given)), expected, atol=1e-3)
    assert list(map(len, notes.backbone.pieces("fever " * 300))) == [256, 48]
    assert (
        b"site-packages"
        not in (stored := (tmp_path / "run/model.prognos").read_bytes())
        + scans.backbone.graph.tobytes()
    )
    assert str(tmp_path).encode() not in stored

    table.to_csv(tmp_path / "new.csv", index=False)
    command = ["predict", tmp_path / "run", tmp_path / "new.csv", "--out", tmp_path / "out.csv"]
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *command], check=True)
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out.csv").p_yes, run.model.predict(table).p_yes
    )

    assert {stat.S_IMODE(each.stat().st_mode) for each in (tmp_path / "home/cache").iterdir()} == {
        0o600
    }
    monkeypatch.setattr(Backbone, "__call__", None)
    monkeypatch.setattr("prognos.neural.pretrained.exported", None)
    cohort, rows = intake_of(table, **options).cohort, np.arange(60)
    np.testing.assert_array_equal(cohort.table.x, run.intake.cohort.table.x)

    sample = Viewed("scan").open(
        cohort.table.x, rows, cohort.sample("table", rows, Deadline()), {}
    )[1]
    form = FineTuned(30, rate=1e-3).fit(sample, np.random.default_rng(0)).form(0)
    tuned, _ = form.forms
    assert set(tuned.changed) <= set(dict(Encoder(str(vision), 16).named_parameters()))
    assert not np.allclose(tuned(sample.x), replace(tuned, changed={})(sample.x), atol=0.01)
    assert sample.loss.total(form(sample.x).T) < 0.95 * sample.loss.total(
        sample.null[:, None] + 0 * rows
    )

    for wrong, cause in (
        (language, "no encoder of one image"),
        (tmp_path / "run", "cannot be loaded"),
    ):
        with pytest.raises(InputError, match=cause):
            Encoder(str(wrong), 16)


def test_a_neural_search_delivers_explains_and_draws_its_architecture(tmp_path, monkeypatch):
    fit = Outlined.fit
    monkeypatch.setattr(
        Outlined,
        "fit",
        lambda own, *rest: fit(replace(own, updates=12, stages=1, width=8, rate=0.02), *rest),
    )
    table = studied(tmp_path, 100, strength=(0, 9, 0)).filter(regex=r"died|^t\d")
    run = prognos.fit(
        table,
        "died",
        signals="t*",
        search="neural",
        trials=10,
        ensemble="best",
        out=tmp_path / "run",
    )
    assert run.summary["estimate"]["auc"]["low"] > 0.5
    assert "Arrows that meet are summed" in (tmp_path / "run/report.html").read_text()
    why = prognos.load(tmp_path / "run").explain(table[:5])
    np.testing.assert_allclose(why["t*"] + why.baseline, why.link, atol=1e-6)


def test_without_pytorch_the_message_names_the_extra(tmp_path, monkeypatch):
    table = studied(tmp_path, 20)
    monkeypatch.setitem(sys.modules, "torch", None)
    for options in {"images": "scan"}, {"search": "neural"}, {"template": "TabM"}:
        with pytest.raises(InputError, match=r'pip install ".\[deep\]"'):
            prognos.fit(table[["scan", "age", "died"]], "died", **options)
