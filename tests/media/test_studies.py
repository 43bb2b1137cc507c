"""Studies of images, signals and notes that need no PyTorch."""

import json
import stat
import zipfile

import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, intake_of, tables_of
from scans import dicom, studied
from sklearn.metrics import roc_auc_score

import prognos
from prognos import InputError, InputWarning
from prognos.cli import main
from prognos.media.notes import words_of

MEDIA = {
    "id": "patient",
    "images": "scan",
    "image_model": "none",
    "signals": "t0:t47",
    "text": "note",
    "effort": "quick",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("scans")
    table = studied(home, 300)
    table.assign(scan=table.patient + ".png").to_csv(home / "cohort.csv", index=False)
    flags = [
        part for name, value in MEDIA.items() for part in (f"--{name.replace('_', '-')}", value)
    ]
    assert (
        main(["fit", f"{home}/cohort.csv", "--target", "died", *flags, "--out", f"{home}/run"]) == 0
    )
    return home


@pytest.fixture(scope="module")
def new(folder):
    return studied(folder, 200, seed=1)


def test_a_scan_a_beat_and_a_note_each_add_and_the_estimate_holds(folder, new):
    summary, model = (
        json.loads((folder / "run/summary.json").read_text()),
        prognos.load(folder / "run"),
    )
    assert {each["name"] for each in summary["features"][:3]} == {"scan", "t0:t47", "note"}
    gains = {each["name"]: each["gain"]["value"] for each in summary["blocks"]}
    assert min(gains["scan"], gains["t0:t47"], gains["note"]) > 0.02 > gains["table"]
    assert len(tables_of(folder / "run")["what-each-block-adds"]) == 4
    auc, predicted = summary["estimate"]["auc"], model.predict(new)
    assert (
        0.7 < auc["low"] < auc["value"] < (truth := roc_auc_score(new.died, predicted.p_yes)) + 0.03
    )
    pd.testing.assert_frame_equal(model.predict(new[7:8]), predicted[7:8])
    assert prognos.validate(model, new).summary["estimate"]["auc"]["value"] == pytest.approx(
        truth, abs=0.01
    )


def test_no_name_or_path_is_in_a_public_file(folder):
    public = zipfile.Path(folder / "run/model.prognos", "model.json").read_text()
    public += (folder / "run/report.html").read_text() + (folder / "run/summary.json").read_text()
    names = [words_of(note)[1] for note in pd.read_csv(folder / "cohort.csv").note]
    assert "rigors" in public
    assert not any(secret in public for secret in (*names, "S0-1"))


def test_a_missing_medium_adds_nothing_and_each_is_explained_as_a_whole(folder, new):
    model = prognos.load(folder / "run")
    why = model.explain(new)
    np.testing.assert_allclose(
        why[["baseline", "age", "scan", "t0:t47", "note"]].sum(axis=1), why.link, atol=1e-6
    )
    assert abs(why.scan.mean()) < 0.5 * why.scan.std()
    with pytest.warns(InputWarning, match="200 rows had no 'scan'"):
        without = model.explain(new.assign(scan=None))
    np.testing.assert_allclose(without.link, why.link - why.scan, rtol=0.02, atol=1e-3)


def test_the_maps_point_at_the_spot_the_ripple_and_the_word(folder, new, tab):
    model = prognos.load(folder / "run")
    why = model.explain(new)
    patient = new.patient[why[["scan", "t0:t47", "note"]].rank().min(axis=1).idxmax()]
    scan, beat, note = prognos.saliency(model, new, patient)
    assert max(np.unravel_index(scan.weights.argmax(), (16, 16))) < 8
    assert beat.weights.argmax() >= 24
    assert words_of(note.item)[note.weights.argmax()] in ("fever", "and", "rigors")
    command = f"explain {folder}/run {folder}/cohort.csv --out {folder}/one.html --patient"
    assert [main([*command.split(), who]) for who in ("nobody", "S0-3")] == [2, 0]
    assert stat.S_IMODE((folder / "one.html").stat().st_mode) == 0o600
    refused = []
    tab.on("console", lambda message: refused.append(message.text))
    tab.goto((folder / "one.html").as_uri())
    assert (tab.locator("svg image").count() >= 3, refused) == (True, [])


def test_survival_with_a_covariate_and_some_recordings_missing(tmp_path):
    table = studied(tmp_path, 200, task="survival", strength=(0, 2, 0)).drop(
        columns=["scan", "note"]
    )
    table.loc[::5, "t0":] = np.nan
    run = prognos.fit(table, **OUTCOMES["survival"], signals="t*", adjust="age", effort="quick")
    assert run.summary["estimate"]["c_index_gain"]["low"] > 0
    assert {row["status"] for row in run.summary["leaderboard"]} == {"done"}


def test_one_patients_images_and_copies_of_one_stay_in_a_fold(tmp_path):
    table = studied(tmp_path, 30)[["scan", "died"]]
    table.loc[1, "scan"] = table.scan[0]
    for row in 2, 3, 4:
        dicom(path := tmp_path / f"{row}.dcm", row * np.eye(16, dtype=np.uint8), PatientID="Okafor")
        table.loc[row, "scan"] = str(path)
    intake = intake_of(table, images="scan", image_model="none")
    groups = intake.cohort.groups[intake.positions]
    assert (groups[0], groups[2], groups[2]) == (groups[1], groups[3], groups[4])
    assert len(set(groups)) == 27


def test_a_picture_ties_its_many_copies_and_a_short_note_does_not(tmp_path):
    table = studied(tmp_path, 20)[["scan", "died"]].loc[np.arange(240) % 20]
    table = table.assign(age=np.arange(240) % 47, note=[f"pain {k % 30 * 'x'}" for k in range(240)])
    assert intake_of(table, images="scan", image_model="none").cohort.groups.max() == 19
    assert (
        intake_of(table.drop(columns="scan"), text="note", text_model="none").cohort.groups.max()
        == 239
    )


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (
            lambda t: t.assign(scan=t.scan.where(t.died == "yes")),
            {},
            "whether it is filled in gives",
        ),
        (
            lambda t: t.assign(note=t.note + np.where(t.died == "yes", " Deceased.", "")),
            {},
            "'deceased' gives",
        ),
        (lambda t: t.assign(note=None), {}, "too few different patients"),
        (lambda t: t, {"signals": "t1:t3"}, "names 3 columns"),
        (lambda t: t, {"text": "died"}, "both --target and --text"),
        (lambda t: t, {"max_features": 3}, "does not go with --max-features"),
        (lambda t: t, {"images": ()}, "--image-model needs --images"),
    ],
)
def test_what_cannot_be_used_is_refused_before_any_fit(new, change, options, cause):
    with pytest.raises(InputError, match=cause):
        intake_of(change(new[:100]), **MEDIA | options)
