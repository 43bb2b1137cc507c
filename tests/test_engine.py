import logging
import random
import time
from dataclasses import replace

import numpy as np
import pytest
from cohorts import TARGETS, TIMED, clinic, intake_of, risks
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_info

import prognos
from prognos.clock import Deadline, OutOfTimeError
from prognos.engine import learn
from prognos.executor import threads
from prognos.learners.boosting import Boosting
from prognos.learners.ridge import Ridge
from prognos.model.file import model_bytes
from prognos.search.portfolio import plan
from prognos.tasks.timed.curves import follow_up


def learnt(cohort, rows, effort="quick"):
    with threads(2) as executor:
        return learn(cohort, rows, plan(cohort, rows, effort, None, 0), executor, Deadline())


def test_the_engine_sees_only_the_rows_it_is_given():
    cohort, rows = intake_of(clinic()).cohort, np.arange(200)
    changed = replace(cohort, y=np.append(cohort.y[:200], 1 - cohort.y[200:]))
    first, second = learnt(cohort, rows), learnt(changed, rows)
    blocks = {"table": cohort.blocks["table"].read(np.arange(300))}
    np.testing.assert_array_equal(first.scorer(blocks), second.scorer(blocks))
    assert first.assessment.model == second.assessment.model


def test_no_fit_sees_anything_of_the_rows_that_it_scores(monkeypatch):
    table = clinic().assign(code=[f"c{i % 40}x" for i in range(300)])
    cohort, rows = intake_of(table).cohort, np.arange(300)
    before = learnt(cohort, rows, "standard").ledger
    scored, others = before.folds[0].test[0], before.folds[0].test[1:]
    y, x = cohort.y.copy(), cohort.blocks["table"].x.copy()
    y[[scored, *others]], x[others] = 1 - y[[scored, *others]], x[: len(others)]
    changed = replace(cohort, y=y, blocks={"table": replace(cohort.blocks["table"], x=x)})
    monkeypatch.setattr("prognos.engine.make_folds", lambda *_: before.folds)
    after = learnt(changed, rows, "standard").ledger
    for first, second in zip(before.paths(), after.paths(), strict=True):
        np.testing.assert_array_equal(first[..., 0], second[..., 0])


def test_merged_forms_give_the_blend_that_was_assessed(runs, task):
    result, block = runs[task].result, runs[task].intake.block
    merged = [result.fold_scorer(f)({"table": block.read(f.test)}) for f in result.ledger.folds]
    expected = result.candidates.null + result.candidates.departure(result.blend)
    np.testing.assert_allclose(np.hstack(merged), expected, atol=1e-3)


def test_the_estimate_holds_on_new_patients(runs, task):
    run, fresh = runs[task], clinic(20_000, seed=1, task=task)
    kind, weights = run.model.task, np.ones(len(fresh))
    if task in TIMED:
        causes = fresh[TIMED[task]].map(("alive", *kind.causes).index).to_numpy()
        y = kind.prepared(follow_up(fresh.months.to_numpy(), causes), weights)
    else:
        y = (
            fresh[TARGETS[task]]
            .map(float if task == "regression" else kind.labels.index)
            .to_numpy()
        )
    predicted = kind.respond(run.model.scores(run.model.inputs(fresh)[1]))
    for name, estimate in run.summary["estimate"].items():
        if not kind.metrics[name].within:
            assert estimate["low"] < kind.metrics[name](predicted, y, weights) < estimate["high"]


def test_a_seed_gives_one_model_whatever_the_jobs():
    fits = [
        prognos.fit(clinic(), target="died", jobs=jobs, seed=seed)
        for jobs, seed in [(1, 3), (4, 3), (4, 4)]
    ]
    one, four, other = (model_bytes(run.model) for run in fits)
    assert one == four != other
    assert fits[0].summary["estimate"] == fits[1].summary["estimate"]


@pytest.mark.parametrize("fault", [RuntimeError("broken"), MemoryError("no room")])
def test_a_failing_candidate_is_a_recorded_trial(monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr(Boosting, "fit", fail)
    summary = prognos.fit(clinic(), target="died", effort="quick").summary
    failed = [row for row in summary["leaderboard"] if row["status"] == "failed"]
    assert failed
    assert all(str(fault) in row["error"] for row in failed)
    assert summary["estimate"]["auc"]["value"] > 0.75


def test_a_failed_refit_falls_back_on_the_folds(monkeypatch, run):
    fit = Ridge.fit
    monkeypatch.setattr(
        Ridge, "fit", lambda self, s, rng: fit(self, s, rng) if len(s.y) < 300 else 1 / 0
    )
    other, new = prognos.fit(clinic(), target="died", effort="quick"), clinic(seed=1)
    assert 0 < np.abs(risks(other.model, new) - risks(run.model, new)).mean() < 0.02


def test_a_candidate_that_would_never_end_is_cut_off_by_the_budget(monkeypatch):
    def endless(self, sample, rng):
        while not sample.deadline.passed:
            time.sleep(0.01)
        raise OutOfTimeError

    monkeypatch.setattr(Boosting, "fit", endless)
    run = prognos.fit(clinic(), target="died", budget=3)
    assert "out of time" in {row["status"] for row in run.summary["leaderboard"]}
    assert "budget ran out" in run.summary["warnings"][-1]
    assert run.summary["estimate"]["auc"]["value"] > 0.75


def test_a_budget_too_small_for_anything_still_gives_a_model():
    run = prognos.fit(clinic(), target="died", budget=1e-6)
    assert run.model.predict(clinic())["p_yes"].to_numpy() == pytest.approx(
        (clinic().died == "yes").mean()
    )
    assert "Only the constant model" in repr(run)


def test_weights_count_in_fitting_and_in_estimates():
    table = clinic(600)
    trusted = np.arange(600) % 2 == 0
    table["died"] = table.died.where(trusted, table.died.map({"yes": "no", "no": "yes"}))
    run = prognos.fit(
        table.assign(w=np.where(trusted, 50, 1)), target="died", weight="w", effort="quick"
    )
    assert run.summary["estimate"]["auc"]["value"] > 0.75
    assert "w" not in run.model.schema.names


@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_class_of_one_or_two_keeps_its_column_and_is_flagged(task, members, tmp_path):
    table = clinic(60, task=task).rename(columns={TARGETS[task]: "y"})
    table["y"] = table.y.where(table.index < 0 if task == "binary" else table.index >= 0, "common")
    table.loc[: members - 1, "y"] = "rare"
    run = prognos.fit(table, target="y", out=tmp_path / "run")
    assert (run.model.predict(table)["p_rare"] > 0).all()
    assert any("'rare' has fewer than 5 rows" in warning for warning in run.summary["warnings"])


def test_the_callers_random_state_logging_and_threads_are_untouched(run, capfd):
    def state():
        threads = [pool["num_threads"] for pool in threadpool_info()]
        logger = logging.getLogger()
        return (
            np.random.get_state()[1].tolist(),
            random.getstate(),
            threads,
            logger.level,
            [*logger.handlers],
            np.geterr(),
        )

    before = state()
    assert prognos.fit(clinic(), target="died").summary
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_choosing_by_balanced_accuracy_finds_rare_cases():
    table, new = (t[(t.died == "no") | (t.index % 8 == 0)] for t in (clinic(1500), clinic(5000, 1)))
    run = prognos.fit(table, "died", metric="balanced_accuracy", effort="quick")
    truth = balanced_accuracy_score(new.died, run.model.predict(new).prediction)
    estimate = run.summary["estimate"]["balanced_accuracy"]
    assert max(0.72, estimate["low"]) < truth < estimate["high"]


def test_choosing_by_absolute_error_predicts_the_median():
    def costs(rows, seed):
        table = clinic(rows, seed, "regression")
        return table.assign(pressure=np.exp((table.pressure - 120) / 8))

    new, errors = costs(5000, 1), {}
    for metric in ("mae", "rmse"):
        model = prognos.fit(costs(600, 0), "pressure", metric=metric, effort="quick").model
        errors[metric] = model.predict(new).prediction - new.pressure
    assert (errors["mae"] > 0).mean() == pytest.approx(0.5, abs=0.07)
    assert errors["mae"].abs().mean() < 0.9 * errors["rmse"].abs().mean()


def test_runs_that_overlap_restore_the_thread_limit_in_any_order():
    first, second, before = threads(1), threads(1), threadpool_info()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {1}
    second.__exit__(None, None, None)
    assert threadpool_info() == before


def test_a_spent_budget_never_delivers_the_forms_of_tiny_folds():
    cohort, rows, deadline = intake_of(clinic(12)).cohort, np.arange(12), Deadline()

    def spend(doing, share):
        if doing == "fitting the final model":
            deadline.expire()

    with threads(2) as executor:
        late = learn(cohort, rows, plan(cohort, rows, "quick", None, 0), executor, deadline, spend)
    blocks = {"table": cohort.blocks["table"].read(rows)}
    np.testing.assert_array_equal(late.scorer(blocks), learnt(cohort, rows).scorer(blocks))
