"""Small seeded versions of benchmarks/honesty.py."""

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, estimate_of, noise, unranked
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import prognos
from prognos.assess.intervals import Estimate, Support, interval
from prognos.report.words import verdict
from prognos.tasks import Binary, Regression


def simulated(rows, strength, rng):
    x = rng.normal(size=(rows, 10))
    risk = expit(strength * (x[:, 0] + x[:, 1] - x[:, 2]) / np.sqrt(3))
    return pd.DataFrame(x).add_prefix("x").assign(y=(rng.random(rows) < risk).astype(int))


def test_on_wide_noise_the_reported_auc_is_chance_and_the_verdict_says_so():
    runs = [prognos.fit(noise(100, 2000, seed), target="y", effort="quick") for seed in range(20)]
    values = [run.result.assessment.model["auc"].value for run in runs]
    assert np.mean(values) == pytest.approx(0.5, abs=0.035)
    assert sum(verdict(unranked(run), run.model.task).predicts for run in runs[:10]) <= 1


@pytest.mark.parametrize("strength", [0, 0.7, 2.5])
def test_estimates_match_the_delivered_models_auc_on_fresh_rows(strength):
    rng = np.random.default_rng(0)
    fresh, errors, covered, widths = simulated(5000, strength, rng), [], [], []
    for _ in range(30):
        run = prognos.fit(simulated(100, strength, rng), target="y", effort="quick")
        auc = run.result.assessment.model["auc"]
        truth = roc_auc_score(fresh.y, run.model.predict(fresh).p_1)
        errors.append(auc.value - truth)
        covered.append(auc.low <= truth <= auc.high)
        widths.append(auc.high - auc.low)
    # Each bound allows two standard errors for having only thirty seeds.
    assert -0.06 < np.mean(errors) < 0.01 + 2 * np.std(errors) / np.sqrt(30)
    assert np.mean(covered) >= 0.83
    assert np.mean(widths) < 1.9 * 3.92 * np.std(errors)


def test_a_patients_own_rows_do_not_vouch_for_each_other():
    people = noise(40, 5, 0).assign(who=range(40))
    visits = people.loc[people.index.repeat(10)].reset_index(drop=True)
    visits.iloc[:, :5] += np.random.default_rng(0).normal(0, 0.05, (400, 5))
    auc = prognos.fit(visits, target="y", group="who", effort="quick").summary["estimate"]["auc"]
    assert auc["low"] < 0.5 < auc["high"]
    assert auc["high"] - auc["low"] > 0.3  # As wide as forty patients call for, not four hundred.


def test_shuffled_outcomes_of_a_mixed_table_stay_at_chance():
    table, values = clinic(400).assign(code=[f"c{i % 60}x" for i in range(400)]), []
    for seed in range(8):
        table["died"] = np.random.default_rng(seed).permutation(table.died)
        values.append(estimate_of(table, effort="standard")["auc"].value)
    assert np.mean(values) == pytest.approx(0.5, abs=0.03)


def test_machine_learning_is_credited_only_where_it_adds_something():
    table = simulated(800, 2, np.random.default_rng(0))
    curved = table.assign(y=(table.x0**2 + table.x1 * table.x2 + table.x3 > 1).astype(int))
    gains = [prognos.fit(t, target="y", effort="quick").summary["gains"] for t in (table, curved)]
    assert (
        gains[0]["plain linear"]["log_loss"]["low"]
        < 0
        < gains[1]["plain linear"]["log_loss"]["low"]
    )


def test_a_perfect_score_in_few_patients_is_not_a_certain_one():
    perfect = interval(np.ones(100), Binary((0, 1)).metrics["accuracy"], Support(30, 30, 29))
    assert perfect.value == 1
    assert 0.8 < perfect.low < 0.92


def test_intervals_respect_bounds_and_need_values():
    draws = np.random.default_rng(0).exponential(0.05, 100)
    assert interval(draws, Binary((0, 1)).metrics["log_loss"], Support(50, 50, 49)).low > 0
    assert interval(1 - draws, Regression().metrics["r2"], Support(50, 50, 49)).high < 1
    assert (
        interval(np.full(100, np.nan), Binary((0, 1)).metrics["auc"], Support(50, 50, 49))
        == Estimate()
    )


def test_a_drifting_outcome_gives_noise_no_credit_going_forward():
    table = noise(600, 3, 0).assign(t=np.arange(600))
    table["y"] = 3 * (table.t > 240) + np.random.default_rng(1).normal(size=600)
    run = prognos.fit(table, "y", order_by="t", effort="quick")
    assert run.summary["gains"]["constant"]["rmse"]["value"] < 0.02
    assert not verdict(unranked(run), run.model.task).predicts
    assert run.model.predict(table).prediction.mean() == pytest.approx(table.y.mean(), abs=0.05)


def test_intervals_by_site_allow_for_how_sites_differ():
    def sites(count, rng):
        site = np.arange(60 * count) // 60
        values = rng.normal(size=(len(site), 6)) + rng.normal(size=(count, 6))[site]
        return pd.DataFrame(values, columns=[*"abcdey"]).assign(site=site)

    rng, covered, claimed = np.random.default_rng(0), 0, 0
    for _ in range(12):
        run, new = prognos.fit(sites(8, rng), "y", site="site", effort="quick"), sites(200, rng)
        rmse = unranked(run)["estimate"]["rmse"]
        covered += (
            rmse["low"]
            < (run.model.predict(new).prediction - new.y).pow(2).mean() ** 0.5
            < rmse["high"]
        )
        claimed += verdict(unranked(run), run.model.task).predicts
    assert covered >= 10
    assert claimed <= 1


@pytest.mark.parametrize("events", [1, 2, 3])
def test_a_handful_of_events_supports_no_claim(events):
    for seed in range(8):
        run = prognos.fit(
            noise(100, 3, seed).assign(y=np.arange(100) < events), "y", effort="quick"
        )
        assert not verdict(unranked(run), run.model.task).predicts
