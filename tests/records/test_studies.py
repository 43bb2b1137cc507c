import json
import stat
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from wards import long, treated_when_ill, ward

import prognos
from prognos import InputError, InputWarning
from prognos.assess.alerts import alerts
from prognos.cli import main
from prognos.sample import enriched

TABLE, EVENTS = ward(300)
NEW, NEW_EVENTS = ward(400, seed=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("ward")
    for name, frame in {"stays": TABLE, "labs": EVENTS, "new": NEW, "more": NEW_EVENTS}.items():
        frame.to_csv(home / f"{name}.csv", index=False)
    (home / "costs.csv").write_text("column,cost\nlactate,2\npulse,1\nsodium,2\n")
    options = f"--target died --features age --landmark 11h --costs {home}/costs.csv --effort quick"
    assert (
        main(f"fit {home}/stays.csv --events {home}/labs.csv {options} --out {home}/run".split())
        == 0
    )
    return home


def test_a_study_at_a_landmark_holds_on_new_patients_and_tells_what_mattered(folder):
    model, summary = (
        prognos.load(folder / "run"),
        json.loads((folder / "run/summary.json").read_text()),
    )
    predicted = model.predict(NEW, events=NEW_EVENTS)
    estimate = summary["estimate"]["auc"]
    assert 0.65 < estimate["low"] < roc_auc_score(NEW.died, predicted.p_1) < estimate["high"]
    assert summary["records"]["importance"]["variables"][0]["name"] == "lactate"
    page = (folder / "run/report.html").read_text()
    assert "Importance by variable and window" in page
    assert "P0-" not in page + json.dumps(summary)
    past = NEW_EVENTS[NEW_EVENTS.hour <= 11]
    pd.testing.assert_frame_equal(model.predict(NEW, events=past), predicted)
    alone = model.predict(NEW[7:8], events=past[past.patient == NEW.patient[7]])
    pd.testing.assert_frame_equal(alone, predicted[7:8])
    validated = prognos.validate(model, NEW, events=NEW_EVENTS).summary["estimate"]["auc"]
    assert validated["value"] == pytest.approx(roc_auc_score(NEW.died, predicted.p_1), abs=0.01)


def test_measuring_by_expected_gain_beats_chance_at_the_same_cost(folder):
    never, *policies, recorded = json.loads((folder / "run/summary.json").read_text())["records"][
        "measuring"
    ]
    costs = [each["cost"] for each in (never, *policies, recorded)]
    assert costs == sorted(costs)
    assert policies[1]["cost"] < recorded["cost"] / 3
    assert policies[1]["estimate"]["value"] > recorded["estimate"]["value"] - 0.04
    assert (
        np.mean([each["estimate"]["value"] - each["at_random"]["value"] for each in policies]) > 0
    )


def test_the_test_that_matters_is_due_sooner_the_staler_it_is(folder):
    model = prognos.load(folder / "run")
    last = NEW_EVENTS[(NEW_EVENTS.variable == "lactate") & (NEW_EVENTS.hour == 11)]
    table = NEW[NEW.patient.isin(last.patient)]
    stale = NEW_EVENTS[(NEW_EVENTS.variable != "lactate") | (NEW_EVENTS.hour < 3)]
    now, before = (model.explain(table, events=own) for own in (NEW_EVENTS, stale))
    assert (before.measure_next == "lactate").mean() > 0.9
    assert before.expected_change.mean() > 1.3 * now.expected_change.mean()
    assert before.measure_in.fillna(99).mean() < now.measure_in.fillna(99).mean()
    np.testing.assert_allclose(now[list(model.predictors)].sum(axis=1) + now.baseline, now.link)


def test_a_trajectory_ends_at_the_prediction_and_is_private(folder):
    model, page = prognos.load(folder / "run"), folder / "one.html"
    found = prognos.trajectory(model, NEW, "P1-3", events=NEW_EVENTS)
    assert found.predicted[-1] == pytest.approx(model.predict(NEW, events=NEW_EVENTS).p_1[3])
    assert (found.times[-1], found.values["pulse"][0].max() <= 11) == (11, True)
    command = f"explain {folder}/run {folder}/new.csv --events {folder}/more.csv --out {page}"
    assert [main(f"{command} {more}".split()) for more in ("", "--patient P1-3")] == [2, 0]
    assert "What drove it" in page.read_text()
    assert stat.S_IMODE(page.stat().st_mode) == 0o600


def test_events_that_are_not_the_model_s_are_refused_or_warned_of(folder):
    model = prognos.load(folder / "run")
    for events, cause in (
        ((), "needs --events"),
        (NEW_EVENTS.assign(variable=NEW_EVENTS.variable + " 2"), "none of the model's variables"),
        (
            NEW_EVENTS.assign(hour=pd.Timestamp("2024-03-01")),
            "were in hours, and these are in dates",
        ),
    ):
        with pytest.raises(InputError, match=cause):
            model.predict(NEW, events=events)
    with pytest.warns(InputWarning, match="No one here has 'lactate'"):
        model.predict(NEW, events=NEW_EVENTS.replace("lactate", "lactic acid"))
    with pytest.raises(InputError, match="cannot be exported"):
        model.export(folder / "model.onnx")


def test_running_risks_come_for_each_step_and_owe_nothing_to_later_events():
    options = {"time": "stay_hours", "event": "arrest", "features": "age", "effort": "quick"}
    run = prognos.fit(TABLE, events=EVENTS, every="4h", horizons="4h,8h", **options)
    for fold in run.result.ledger.folds:
        assert not set(run.intake.cohort.groups[fold.train]) & set(
            run.intake.cohort.groups[fold.test]
        )
    whole, early = (
        run.model.predict(NEW[:30], events=own)
        for own in (NEW_EVENTS, NEW_EVENTS[NEW_EVENTS.hour <= 8])
    )
    assert list(whole)[:4] == ["patient", "time", "risk_4", "risk_8"]
    assert set(whole.time) == set(range(0, 25, 4))
    pd.testing.assert_frame_equal(early, early[["patient", "time"]].merge(whole))
    records = run.summary["records"]
    assert records["over_time"][-1]["estimate"]["c_index"]["value"] > 0.7
    caught = [each["caught"] for each in records["alerts"]]
    assert caught == sorted(caught, reverse=True)
    assert all(0 < each["warning"] <= 8 for each in records["alerts"] if each["warning"])


def test_a_marker_is_forecast_for_each_horizon():
    run = prognos.fit(
        TABLE[:150],
        "lactate",
        events=EVENTS,
        features="age",
        landmark=9,
        horizons="2h,8h",
        effort="quick",
    )
    predicted = run.model.predict(NEW, events=NEW_EVENTS).set_index("patient")
    later = (
        NEW_EVENTS[(NEW_EVENTS.variable == "lactate") & (NEW_EVENTS.hour == 11)]
        .set_index("patient")
        .value
    )
    assert predicted.prediction_2[later.index].corr(later) > 0.7
    assert later.between(predicted.low_2[later.index], predicted.high_2[later.index]).mean() > 0.85
    assert "prediction_8" in predicted


def hourly(n, seed, signal):
    """A patient's outcome shows in a marker ever more, and their pulse is like a fingerprint."""
    rng, hours = np.random.default_rng(seed), np.arange(8)
    ill = rng.random(n) < 0.5
    marker = signal * (2 * ill[:, None] - 1) * (hours / 7) ** 2 + rng.normal(size=(n, 8))
    pulse = rng.normal(80, 10, (n, 1)) + rng.normal(0, 0.1, (n, 8))
    rows = pd.DataFrame({"patient": np.arange(n).repeat(8), "hour": np.tile(hours, n)})
    return rows.assign(ill=ill.repeat(8)), long(
        np.arange(n), hours, {"marker": marker, "pulse": pulse}
    )


def test_many_steps_of_a_patient_are_no_evidence_where_there_is_no_signal():
    rows, events = hourly(100, 0, signal=0)
    estimate = prognos.fit(rows, "ill", events=events, landmark="hour", effort="quick").summary[
        "estimate"
    ]["auc"]
    assert estimate["low"] < 0.5 < estimate["high"]
    assert estimate["value"] < 0.57


def test_weights_that_vary_with_the_step_are_delivered_and_explained(monkeypatch):
    monkeypatch.setattr("prognos.engine.favoured", lambda rivals, *_: rivals[-1])
    rows, events = hourly(200, 0, signal=1.5)
    run = prognos.fit(rows, "ill", events=events, landmark="hour", effort="quick")
    result, x = run.result, run.intake.block.x
    held_out = np.hstack(
        [result.fold_scorer(fold)({"table": x[fold.test]}) for fold in result.ledger.folds]
    )
    np.testing.assert_allclose(
        held_out, result.candidates.null + result.candidates.departure(result.blend), atol=1e-3
    )
    why = run.model.explain(rows[:16], events=events)
    np.testing.assert_allclose(
        why[list(run.model.predictors)].sum(axis=1) + why.baseline, why.link, atol=1e-6
    )
    # Of two trials, one knows the outcome early and the other late.
    among, late = (
        result.candidates,
        x[result.ledger.rows, run.intake.cohort.about.summaries.step] > 3,
    )
    rng = np.random.default_rng(0)
    paths = [
        np.where(own, 2 * (2 * among.y - 1), 0) + 2 * rng.normal(size=(1, 1, len(late)))
        for own in (~late, late)
    ]
    blend = replace(
        among, paths=[p.astype(np.float32) for p in paths], families=(), worth=1.0
    ).choose(np.ones((1, len(late))))[0]
    assert blend.parts[0, 0] > 0.5 > blend.parts[0, -1]
    assert blend.parts[1, 0] < 0.5 < blend.parts[1, -1]


def test_alerts_are_counted_as_they_would_be_raised():
    risks = np.tile([0.0, 1, 1, 0, 1, 1], 10) * (np.arange(60) < 48)
    stays, times = np.arange(10).repeat(6), np.tile(np.arange(6) / 2, 10)
    near = (stays >= 2) & (times >= 1.5)
    found = alerts(stays, times, risks, near, 3 - times, np.ones(60))[-1]
    assert (found.rate, found.flagged) == (16 / 30, 32 / 60)
    assert (found.caught, found.right, found.warning) == (6 / 8, 6 / 16, 1)


def test_thinning_keeps_the_rare_outcome_and_every_total():
    strata = np.random.default_rng(0).choice(3, 5000, p=[0.9, 0.08, 0.02])
    rows, factors = enriched(strata, 900)
    assert 895 <= len(set(rows)) <= 900
    assert (strata[rows] == 2).sum() == (strata == 2).sum()
    np.testing.assert_allclose(np.bincount(strata[rows], factors), np.bincount(strata))


PLANNED = {"treatment": "drug", "every": 1, "horizons": 3, "features": "age", "effort": "quick"}


@pytest.mark.parametrize("timed", [False, True])
def test_plans_find_the_benefit_that_the_naive_comparison_calls_harm(timed, tmp_path):
    table, events = treated_when_ill(3000, timed=timed)
    outcome = {"time": "hours", "event": "died"} if timed else {"target": "score"}
    run = prognos.fit(table, events=events, **outcome, **PLANNED, plans="never,always,from 1h")
    never, always, late = run.summary["plans"]
    assert always["as_observed"] > never["as_observed"]
    assert always["difference"]["value"] < 0
    for found, plan in (never, [0, 0, 0]), (always, [1, 1, 1]), (late, [0, 1, 1]):
        truth = treated_when_ill(20_000, 1, plan)[0]["died" if timed else "score"].mean()
        assert found["mean"]["low"] < truth < found["mean"]["high"]
    model = prognos.load(run.save(tmp_path / "run"))
    effects = model.predict(table[:300], events=events)
    assert effects.effect_always.mean() == pytest.approx(always["difference"]["value"], abs=0.03)


def test_plans_that_a_budget_cut_short_say_so():
    table, events = treated_when_ill(300)
    run = prognos.fit(table, "score", events=events, **PLANNED, budget=0.01)
    assert "budget ran out" in run.summary["warnings"][-1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"treatment": "drgu"}, "Did you mean 'drug'"),
        ({"plans": "never,sometimes"}, "A plan is never, always"),
        ({"plans": "never,101"}, "followed the plan '101'"),
        ({"horizons": 2.5}, "a whole number of --every"),
        ({"features": None}, "needs --features"),
    ],
)
def test_plans_that_cannot_be_compared_are_refused(options, cause):
    table, events = treated_when_ill(100)
    with pytest.raises(InputError, match=cause):
        prognos.fit(table, "score", events=events, **PLANNED | options)
