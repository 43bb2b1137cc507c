"""Under thorough, whatever a learner does to its process costs only its own trial."""

import os
import signal
import threading
from functools import partial

import numpy as np
import psutil
import pytest
from cohorts import clinic
from mishaps import Crashing, Fickle
from searches import clinic_cohort

import prognos
from prognos import Component
from prognos.clock import Deadline, OutOfTimeError
from prognos.learners.constant import Constant
from prognos.search.folds import make_folds
from prognos.search.pipeline import Pipeline
from prognos.search.trials import run_trials
from prognos.workers import parcels, process
from prognos.workers.remote import Crew, remote


@pytest.fixture(scope="module")
def executor(tmp_path_factory):
    with remote(Crew(1), 1, tmp_path_factory.mktemp("shared"), 60) as executor:
        yield executor


def workers():
    return {each.pid for each in psutil.Process().children() if "serving" in str(each.cmdline())}


@pytest.mark.processes
def test_a_learner_that_crashes_hangs_or_hoards_memory_costs_its_own_trial(monkeypatch):
    monkeypatch.setattr(process, "memory_left", lambda: (700 << 20) // process.GREED)
    monkeypatch.setattr("prognos.deep.exploration.may_average", lambda *_: True)
    table = clinic(100).assign(day=[0] * 60 + [1] * 40)  # It makes for one fold, and one search.
    own = Component(Fickle(), mishap=["none", "crash", "hang", "hoard"])
    options = {"search": "grid", "trials": 4, "fidelity": "folds", "patience": 4, "jobs": 1}
    monkeypatch.setattr("prognos.deep.search.make_folds", lambda *given: make_folds(*given)[:1])
    others = workers()  # The executor of the other tests may be alive.
    run = prognos.fit(table, "died", order_by="day", components=own, template="Fickle", **options)
    (search,) = run.result.explored["table"].searches
    errors = {
        dict(t.pipeline.learner.loan.settings)["mishap"]: t.error for t in search.tried.values()
    }
    assert "Segmentation fault" in errors["crash"]
    assert "hung" in errors["hang"]
    assert "memory" in errors["hoard"]
    assert not errors["none"]
    assert run.result.assessment.model["auc"].value > 0.6
    assert workers() <= others


def test_a_crash_spares_the_pipelines_that_shared_its_batch(executor):
    cohort = clinic_cohort()
    batch = Pipeline("bad", "table", (), Crashing()), Pipeline("good", "table", (), Constant())
    folds = make_folds(cohort, np.arange(len(cohort)), 2, 0)[:1]
    bad, good = run_trials(cohort, [batch], folds, 0, executor, Deadline())
    assert (bad.status, good.status) == ("failed", "done")


def test_a_worker_that_is_killed_from_outside_loses_nothing(executor):
    first = executor.call(os.getpid, Deadline())
    os.kill(first, signal.SIGKILL)
    assert executor.call(os.getpid, Deadline()) != first


def test_work_that_ignores_its_deadline_is_stopped(executor, monkeypatch):
    monkeypatch.setattr(process, "GRACE", 0.1)
    threading.Timer(0.3, (deadline := Deadline()).expire).start()
    with pytest.raises(OutOfTimeError):
        executor.call(signal.pause, deadline)


def test_a_large_array_is_read_where_it_lies(executor, monkeypatch):
    monkeypatch.setattr(parcels, "LARGE", 1000)
    table = clinic_cohort("regression").table
    seen = executor.call(partial(lambda own: (type(own.x.base), own.x[:5], own), table), Deadline())
    assert seen[0] is np.memmap
    np.testing.assert_array_equal(seen[1], table.x[:5])
    assert seen[2] is table


def test_work_that_comes_after_the_end_starts_no_process():
    others = workers()
    with remote(Crew(1), 1, None, 60) as ended:
        ended.workers.idle.clear()  # As if it were still at work.
    with pytest.raises(OutOfTimeError):
        ended.call(os.getpid, Deadline())
    assert workers() <= others
