"""Whole studies of the time to an event."""

from dataclasses import replace

import lifelines
import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, clinic, followed, intake_of, risks, timed_options, true_risks

import prognos
from prognos.assess.bootstrap import favoured
from prognos.clock import Deadline
from prognos.executor import threads


@pytest.mark.parametrize("task", ["survival", "competing"])
def test_any_scores_give_rising_curves_that_sum_to_at_most_one(runs, task):
    kind = runs[task].model.task
    scores = np.random.default_rng(0).normal(size=(kind.width, 2000)) * np.geomspace(0.1, 50, 2000)
    curves = kind.incidence(scores, np.linspace(0, kind.knots[-1], 200))
    assert (np.diff(curves, axis=1) >= 0).all()
    assert curves.min() >= 0
    assert curves.sum(axis=0).max() <= 1


@pytest.mark.parametrize("step", [None, 3])
def test_the_constant_model_is_the_kaplan_meier_curve_however_many_are_tied(step):
    table = followed(2000, step=step)
    cohort = intake_of(table, **timed_options(table, horizons=[3, 6, 9])).cohort
    null = cohort.task.null(cohort.y, cohort.weights)[:, None]
    expected = lifelines.KaplanMeierFitter().fit(table.time, table.event).predict([3, 6, 9])
    found = np.ravel(list(cohort.task.columns(cohort.task.respond(null)).values()))
    np.testing.assert_allclose(found, 1 - expected, atol=2e-3)


@pytest.mark.parametrize(("causes", "entry"), [(1, True), (2, False)])
def test_the_delivered_risks_are_the_true_ones(causes, entry):
    table, new = followed(4000, causes=causes, entry=entry, informative=True), followed(500, 1)
    run = prognos.fit(table, **timed_options(table, horizons="5,0.5,2", effort="quick"))
    predicted = run.model.predict(new).filter(like="risk")
    names = ["risk"] if causes == 1 else ["risk_1", "risk_2"]
    assert list(predicted) == [f"{name}_{h}" for name in names for h in ("0.5", "2", "5")]
    expected = true_risks(new.x, [0.5, 2, 5], causes).reshape(-1, len(new)).T
    assert np.abs(predicted - expected).to_numpy().mean() < 0.02


def test_a_model_predicts_for_other_horizons_within_its_follow_up(runs):
    model, new = runs["survival"].model, clinic(5, 1)
    first = model.task.horizons[0]
    predicted = model.predict(new, horizons=[100, first]).filter(like="risk")
    np.testing.assert_allclose(predicted.iloc[:, 0], model.predict(new).iloc[:, 0])
    assert (predicted.risk_100 > predicted.iloc[:, 0]).all()
    with pytest.raises(prognos.InputError, match="horizon 500 lies outside"):
        model.predict(new, horizons=500)
    with pytest.raises(prognos.InputError, match="not for a binary outcome"):
        runs["binary"].model.predict(new, horizons=5)


@pytest.mark.parametrize("last", [0, 1])
def test_a_horizon_at_the_very_end_of_follow_up_gives_finite_estimates(last, tmp_path):
    table = followed(80).sort_values("time")
    table.loc[table.index[-1], "event"] = last
    run = prognos.fit(table, **timed_options(table, horizons=table.time.max(), out=tmp_path / "r"))
    for key in ("c_index", "integrated_brier", "harrell_c"):
        assert 0 < run.summary["estimate"][key]["value"] < 1
    assert any("were being followed" in warning for warning in run.summary["warnings"])


def test_those_censored_on_the_day_that_a_study_closes_count_as_free_until_then():
    table = followed(1500).assign(time=lambda t: t.true_time.clip(upper=5))
    table["event"] = table.true_time < 5
    estimate = prognos.fit(table, **timed_options(table, horizons=5, effort="quick")).summary[
        "estimate"
    ]
    expected = np.mean((true_risks(table.x, [5], 1)[0, 0] - table.event) ** 2)
    assert estimate["brier_5"]["value"] == pytest.approx(expected, abs=0.005)


def test_shuffled_outcomes_give_a_concordance_at_chance():
    values = []
    for seed in range(12):
        table = clinic(600, seed, "survival")
        table[["months", "status"]] = (
            table[["months", "status"]].sample(frac=1, random_state=seed).values
        )
        run = prognos.fit(table, **OUTCOMES["survival"], effort="quick")
        values.append(run.result.assessment.model["c_index"].value)
    assert np.mean(values) == pytest.approx(0.5, abs=0.02)


def test_hazards_that_cross_are_learnt():
    rng = np.random.default_rng(0)
    x, z = rng.integers(2, size=3000), rng.normal(size=3000)
    time = rng.weibull(np.where(x, 0.6, 3))
    table = pd.DataFrame({"x": x, "z": z, "time": np.fmin(time, 2), "event": time < 2})
    run = prognos.fit(table, time="time", event="event", horizons=[0.4, 1.5], effort="quick")
    found = risks(run.model, pd.DataFrame({"x": [0, 1], "z": 0}))
    np.testing.assert_allclose(
        found, 1 - np.exp(-(np.array([0.4, 1.5]) ** [[3], [0.6]])), atol=0.04
    )


def test_a_quilt_gives_each_trial_the_stretch_of_time_in_which_it_is_right():
    table = followed(3000)
    result = prognos.fit(table, **timed_options(table, effort="quick")).result
    among, weights = result.candidates, np.ones((1, len(table)))
    right = among.departure(result.blend)
    early = np.arange(among.task.periods)[:, None] < among.task.periods / 2
    paths = [np.where(when, right, -right)[None] for when in (early, ~early)]
    rivals = [
        replace(among, paths=paths, families=(), quilted=quilted) for quilted in (False, True)
    ]
    with threads(2) as executor:
        assert favoured(rivals, weights[0], result.plan, executor, Deadline()).quilted
    (first, second) = rivals[1].choose(weights)[0].gains
    assert first[0] - second[0] > 0.8 < second[-1] - first[-1]


@pytest.mark.parametrize("option", ["site", "order_by"])
def test_sites_and_periods_validate_a_time_to_an_event(option, tmp_path):
    column = {"site": "ward", "order_by": "admitted"}[option]
    run = prognos.fit(
        clinic(400, task="competing"),
        **OUTCOMES["competing"],
        **{option: column},
        effort="quick",
        out=tmp_path / "r",
    )
    assert 0.62 < run.summary["estimate"]["c_index"]["value"] < 0.8
    assert len(run.summary["sites"]) == 4 * (option == "site")


@pytest.mark.parametrize("events", [1, 2, 5])
def test_a_handful_of_events_is_flagged_and_breaks_nothing(events, tmp_path):
    table = clinic(40, task="survival").assign(status=1 * (np.arange(40) < events))
    run = prognos.fit(table, **OUTCOMES["survival"], out=tmp_path / "run")
    assert any("fewer than 10 events" in warning for warning in run.summary["warnings"])
    assert {row["status"] for row in run.summary["leaderboard"]} == {"done"}
    assert 0 < risks(run.model, table).mean() < 0.35


def test_the_hazard_ratios_are_those_of_a_cox_model_in_the_users_units(runs):
    table = clinic(task="survival")
    gaps = table.crp.isna()
    design = pd.get_dummies(table.drop(columns="status"), columns=["sex", "ward"], dtype=float)
    usual = [f"{name}_{table[name].mode()[0]}" for name in ("sex", "ward")]
    design = design.drop(columns=usual).assign(
        dead=table.status == "dead",
        crp=table.crp.fillna(table.crp.mean()),
        gaps=1.0 * gaps,
        admitted=(table.admitted - table.admitted.min()).dt.days / 365.25,
        age=table.age / 10,
    )
    expected = lifelines.CoxPHFitter().fit(design, "months", "dead").summary
    found = {
        (each["name"], each["contrast"]): each for each in runs["survival"].summary["hazard_ratios"]
    }
    assert len(found) == len(expected)
    columns = ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]
    for name, contrast in ("age", "for each 10 more"), ("admitted", "for each year later"):
        ours = [found[name, contrast][key] for key in ("value", "low", "high")]
        np.testing.assert_allclose(ours, expected.loc[name, columns].to_numpy(float), rtol=5e-3)


def test_hazard_ratios_of_columns_chosen_by_the_outcome_get_no_interval():
    table = followed(100)
    wide = table.join(
        pd.DataFrame(np.random.default_rng(1).normal(size=(100, 600))).add_prefix("g")
    )
    found = prognos.fit(wide, **timed_options(table, features="x,g*")).summary["hazard_ratios"]
    assert 3 <= len(found) <= 15
    assert {each["low"] for each in found} == {None}


def registry(rows=4000):
    """Ten years' recruits, and one closing date: the latest can never be seen for five years."""
    table = followed(rows).assign(year=np.random.default_rng(1).uniform(0, 10, rows))
    time = np.minimum(table.true_time, 10 - table.year)
    return table.assign(time=time, event=time == table.true_time, site=table.year // 3.4)


@pytest.mark.parametrize(
    "options", [{}, {"order_by": "year"}, {"site": "site"}, {"subgroups": "site"}]
)
def test_follow_up_that_ends_on_one_date_does_not_look_like_miscalibration(options):
    table = registry()
    options = timed_options(table, **options, features="x,year", horizons=[2, 5], effort="quick")
    summary = prognos.fit(table, **options).summary
    for part in [summary, *summary["sites"], *summary["subgroups"].get("site", [])]:
        for key in ("observed_expected_2", "observed_expected_5"):
            found = part["estimate"][key]
            assert found["value"] is None or found["low"] - 0.03 < 1 < found["high"] + 0.03
