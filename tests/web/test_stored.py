"""Homes of every released format, each with one finished study of a simulated cohort.

The report is a stub, and the path in `study.toml` was made relative. Never write them again.
"""

import json
import shutil
from pathlib import Path

import pytest
from servers import Server

STORED = Path(__file__).with_name("stored")
EXPECTED = json.loads((STORED / "home-1.json").read_text())
(RUN,) = EXPECTED["runs"]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    server = Server(shutil.copytree(STORED / "home-1", tmp_path_factory.mktemp("stored") / "home"))
    yield server.api
    server.stop()


def test_a_stored_home_lists_its_cohort_and_its_study(api):
    (cohort,), (run,) = api.get("/cohorts").json(), api.get("/runs").json()
    assert (cohort["id"], cohort["files"]) == (RUN["request"]["cohort"], ["table.csv"])
    for key in "id", "created", "status", "leading":
        assert run[key] == RUN[key]
    for key in "request", "result":
        assert run[key].items() >= RUN[key].items()
    assert api.get(f"/runs/{RUN['id']}").json()["live"]["n_trials"] > 0


def test_a_stored_studys_files_can_be_downloaded(api):
    answers = {api.get(f"/runs/{RUN['id']}/files/{name}").status_code for name in RUN["downloads"]}
    assert answers == {200}


def test_a_stored_study_predicts_what_it_always_did(api):
    answer = api.post(f"/runs/{RUN['id']}/predict", json={"patients": EXPECTED["patients"]})
    assert answer.json()["predictions"] == [pytest.approx(e) for e in EXPECTED["predictions"]]


def test_a_stored_question_can_be_asked_again(api):
    assert api.post("/command", json=RUN["request"]).json() == {"command": RUN["command"]}
