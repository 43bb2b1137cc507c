import numpy as np
import pytest
from cohorts import clinic

import prognos
from prognos.clock import Deadline
from prognos.executor import InTurn
from prognos.explain.dependence import dependence
from prognos.explain.refits import Refitter, learning_curve, left_out
from prognos.explain.strata import strata_rules


def test_the_strongest_predictor_leads_and_noise_counts_for_little(runs, task):
    found = {each["name"]: each for each in runs[task].summary["features"]}
    assert next(iter(found)) == "age"
    assert 0 < found["age"]["low"] < found["age"]["importance"] < found["age"]["high"]
    assert abs(found["noise"]["importance"]) < found["age"]["importance"] / 10


@pytest.fixture(scope="module")
def twins():
    table = clinic(1500, task="regression")
    table["bone_age"] = table.age + np.random.default_rng(0).normal(size=1500)
    return prognos.fit(table, "pressure", effort="quick")


def test_predictors_that_say_the_same_are_shuffled_together(twins):
    first, second, third = twins.summary["features"][:3]
    assert {first["name"], *first["shuffled_with"]} == {"age", "bone_age"}
    assert first["importance"] == second["importance"] > 3 * third["importance"]
    assert not third["shuffled_with"]


def test_refitting_shows_what_another_predictor_can_stand_in_for(twins):
    refitter = Refitter.of(twins.evidence.cohort, 0, Deadline())
    one, both, sex = left_out(refitter, [["bone_age"], ["age", "bone_age"], ["sex"]], InTurn())
    assert abs(one.value) < 0.05
    # Age adds 5 / 6 for each of its 10 years of spread, and the noise has a spread of 9.1.
    assert both.low < np.hypot(9.15, 50 / 6) - 9.15 < both.high
    assert 0 < sex.low < sex.high < both.low


def test_the_learning_curve_rises(twins):
    curve = learning_curve(twins.evidence.cohort, 0, InTurn(), Deadline())
    sizes = sorted(curve)
    assert sizes == pytest.approx([150, 300, 600, 1200], rel=0.05)
    assert curve[sizes[0]].value < curve[sizes[-1]].value == pytest.approx(0.5, abs=0.06)


def test_partial_dependence_is_the_true_effect_within_its_band():
    evidence = prognos.fit(clinic(2000, task="regression"), "pressure", effort="quick").evidence
    age, sex = (dependence(evidence, name, ["prediction"]) for name in ("age", "sex"))
    error = age.curves[0].mean(axis=0) - 5 / 6 * age.grid
    assert (np.abs(error - error.mean()) < age.reach[0]).mean() >= 0.8
    assert age.reach.max() < 2
    assert sex.levels == ["Female", "Male"]
    assert np.diff(sex.curves[0]).mean() == pytest.approx(4, abs=1)


def test_the_support_and_confidence_of_rules_hold_in_new_patients():
    run, new = prognos.fit(clinic(3000), "died", effort="quick"), clinic(5000, 1)
    rules = strata_rules(run.evidence, run.evidence.questions["p_yes"], ["age", "crp", "sex"])
    risk = run.model.predict(new).p_yes
    assert {rule.stratum for rule in rules} >= {"Highest", "Lowest"}
    for rule in rules:
        query = " and ".join(rule.conditions).replace("≤", "<=")
        query = query.replace("is Male", "== 'Male'").replace("is Female", "== 'Female'")
        meets, inside = new.eval(query), risk.between(*rule.span)
        assert (meets & inside).mean() == pytest.approx(rule.support, abs=0.04)
        assert inside[meets].mean() == pytest.approx(rule.confidence, abs=0.09)
        assert (new.died[meets] == "yes").mean() == pytest.approx(rule.observed, abs=0.1)
