"""Knowledge bases of every released format, from three thorough studies of simulated cohorts.

Never write them again.
"""

import json
import shutil
from pathlib import Path

import pytest
from cohorts import clinic, intake_of
from searches import clinic_cohort, deepening_of, space_of

from prognos.memory.base import KnowledgeBase
from prognos.memory.hints import hints_for, read_hints
from prognos.memory.records import Identity

STORED = Path(__file__).with_name("stored")
RECORDS = json.loads((STORED / "knowledge-1.json").read_text())["records"]


@pytest.fixture(params=["the database", "its export"])
def base(request, tmp_path):
    own = KnowledgeBase.at(tmp_path / "knowledge.db")
    if request.param == "the database":
        shutil.copy(STORED / "knowledge-1.db", own.path)
    else:
        own.merge(shutil.copy(STORED / "knowledge-1.json", tmp_path))
    return own


def test_stored_records_are_read_as_they_were_written(base):
    assert [each.model_dump(mode="json") for each in base.records()] == RECORDS


def test_a_stored_base_takes_new_records_and_knows_its_own(base):
    assert base.merge(STORED / "knowledge-1.json") == 0
    assert base.add([base.records()[0].model_copy(update={"outcomes": 0})]) == 1
    assert len(base.records()) == len(RECORDS) + 1


def test_stored_records_give_the_hints_that_they_always_did(base):
    found = hints_for(space_of(), deepening_of(clinic_cohort()).identities["table"], base.records())
    expected = read_hints(STORED / "hints-1.json")["table"]
    assert [each.choices for each in found] == [each.choices for each in expected]
    assert [e.regret for e in found] == pytest.approx([e.regret for e in expected], abs=2e-3)


def test_a_cohort_is_still_known_by_its_stored_record(base):
    intake = intake_of(clinic(100, 3))
    own = Identity.of(intake.cohort, "table", intake.header)
    (record,) = (each for each in base.records() if each.resembles(own))
    assert (record.sketch, record.outcomes) == (own.sketch, own.outcomes)
    assert record.traits.distance(own.traits) < 0.05
