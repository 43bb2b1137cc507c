"""Model files of every released format version, with the predictions that they gave.

They were fitted to simulated cohorts with very small learners. Never write them again.
"""

import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import prognos
from prognos.model.file import KINDS
from prognos.tasks import TASKS

STORED = Path(__file__).with_name("stored")
MODELS = sorted(STORED.glob("*.prognos"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_stored_model_predicts_what_it_always_did(path):
    model = prognos.load(path, trust=path.stem.startswith("borrowed"))
    table = STORED / ("counts.csv" if model.files or model.variants else "patients.csv")
    table = (
        STORED / "stays.csv" if model.records else STORED / "scans.csv" if model.media else table
    )
    planned = path.stem.startswith("plans")
    predicted = model.predict(
        STORED / "treated.csv" if planned else table,
        genotypes=[STORED / "genotypes.raw"] * bool(model.variants),
        events=[STORED / ("doses.csv" if planned else "events.csv")] * bool(model.records),
    )
    pd.testing.assert_frame_equal(
        predicted,
        pd.read_csv(
            path.with_suffix(".csv"),
            keep_default_na=False,
            dtype={"patient": str} if planned else None,
        ),
        rtol=1e-4 if model.media else 1e-6,  # Backbones work in single precision.
    )


def test_everything_that_a_file_can_hold_is_in_a_stored_one():
    text = "".join(zipfile.Path(path, "model.json").read_text() for path in MODELS)
    assert set(re.findall(r'"is":"(\w+)"', text)) == set(KINDS)


def test_every_task_has_a_stored_model():
    assert {type(prognos.load(path, trust=True).task) for path in MODELS} == set(TASKS)
