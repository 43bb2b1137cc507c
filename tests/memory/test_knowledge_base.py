import sqlite3
from contextlib import closing

import numpy as np
import pytest
from searches import clinic_cohort, deepening_of, space_of

from prognos.cli import main
from prognos.errors import InputError
from prognos.memory.base import KnowledgeBase, shipped
from prognos.memory.hints import completed, hints_for
from prognos.memory.records import Record, sketch_of

LEARNERS = ("Forest", "Ridge", "AdaBoost")


@pytest.fixture
def own():
    return deepening_of(clinic_cohort()).identities["table"]


def record(traits, name, best, away=0.3):
    losses = [({"learner": learner}, -0.2 if learner == best else -0.1) for learner in LEARNERS]
    moved = traits.model_copy(update={"rows": traits.rows + away})
    sketch = sketch_of([f"{name}{k}" for k in range(9)])
    return Record(sketch=sketch, outcomes=0, traits=moved, losses=losses)


def test_the_nearest_tables_best_pipeline_comes_first(own):
    near = [record(own.traits, f"near{k}", "Forest", 0.3 + k / 99) for k in range(6)]
    far = [record(own.traits, f"far{k}", "Ridge", 3) for k in range(20)]
    assert hints_for(space_of(), own, far + near)[0].choices == {"learner": "Forest"}


def test_runs_on_the_same_cohort_are_never_read(own):
    names = [*clinic_cohort().blocks["table"].names]
    renamed = record(own.traits, "other", "Forest", 0)
    widened = record(own.traits, "", "Forest").model_copy(
        update={"sketch": sketch_of([*names, "new"])}
    )
    assayed = record(own.traits, "gene", "Forest").model_copy(update={"outcomes": own.outcomes})
    assert hints_for(space_of(), own, [renamed, widened, assayed]) == []


def test_completion_recovers_a_matrix_of_low_rank():
    rng = np.random.default_rng(0)
    whole = 1 + 0.2 * rng.normal(size=(40, 2)) @ rng.normal(size=(2, 60))
    hidden = rng.random(whole.shape) < 0.4
    error = (completed(np.where(hidden, np.nan, whole)) - whole)[hidden]
    assert error.std() < 0.25 * whole.std()


def test_labs_can_exchange_records_and_merging_twice_adds_nothing(own, tmp_path, capsys):
    theirs, records = KnowledgeBase.at(tmp_path / "theirs.db"), [record(own.traits, "a", "Ridge")]
    theirs.add(records)
    theirs.export(tmp_path / "shared.json")
    assert [main(["knowledge", "merge", str(tmp_path / "shared.json")]) for _ in range(2)] == [0, 0]
    assert "Added 0 new records" in capsys.readouterr().out.splitlines()[1]
    assert KnowledgeBase.at().records() == records


def test_a_file_that_is_something_else_is_refused_and_left_alone(own, tmp_path):
    with closing(sqlite3.connect(other := tmp_path / "other.db")) as base:
        base.execute("CREATE TABLE patients (id)")
    before = other.read_bytes()
    with pytest.raises(InputError, match="another program's"):
        KnowledgeBase.at(other).add([record(own.traits, "a", "Ridge")])
    with pytest.raises(InputError, match="knowledge export"):
        KnowledgeBase.at().merge(other)
    with pytest.raises(InputError):
        KnowledgeBase.at(other).export(other)
    assert other.read_bytes() == before


def test_the_shipped_records_speak_of_todays_space(task):
    space = space_of(task)
    choices = [c for record in shipped() for c, _ in record.losses if space.adopts(c)]
    knobs = {name for each in choices for name in each if name.startswith(f"{each['learner']}.")}
    assert knobs
    assert knobs <= set(space.dimensions)
