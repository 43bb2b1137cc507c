"""Intervals, sets and bounds mean what they say, on new patients."""

import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, clinic, followed, noise, tables_of, timed_options
from scipy.special import expit, logit

import prognos
from prognos.assess.conformal import margins
from prognos.model.uncertainty import level_of


def quantities(rows, seed, errors):
    rng = np.random.default_rng(seed)
    x, z, e = rng.uniform(0, 1, rows), rng.normal(size=rows), rng.normal(size=rows)
    error = {"even": e, "spreading": 4 * x**2 * e, "skewed": np.exp(1.2 * e)}[errors]
    return pd.DataFrame({"x": x, "z": z, "y": 2 * z + error})


@pytest.mark.parametrize(
    ("errors", "scores", "narrowing"),
    [
        ("even", "absolute scaled quantile", 1.08),
        ("spreading", "scaled quantile", 0.85),
        ("skewed", "quantile scaled absolute", 1.08),
    ],
)
def test_intervals_cover_and_are_narrower_where_errors_vary(errors, scores, narrowing):
    run, new = (
        prognos.fit(quantities(4000, 0, errors), "y", effort="quick"),
        quantities(20_000, 1, errors),
    )
    found = run.model.predict(new)
    assert new.y.between(found.low, found.high).mean() == pytest.approx(0.9, abs=0.02)
    assert (found.high - found.low).mean() < narrowing * 2 * (
        new.y - found.prediction
    ).abs().quantile(0.9)
    assert run.summary["uncertainty"]["score"] in scores
    half = run.model.predict(new, coverage=0.5)
    assert new.y.between(half.low, half.high).mean() == pytest.approx(0.5, abs=0.03)


def test_a_margin_is_the_order_statistic_that_conformal_theory_gives():
    scores, level = np.random.default_rng(0).permutation(50) + 1.0, level_of(0.9)
    assert margins(scores, np.ones(50), np.arange(50))[level] == np.ceil(0.9 * 51)
    assert margins(scores, np.ones(50), np.arange(50) // 10)[level] == np.inf


def test_intervals_cover_on_average_in_small_cohorts():
    new, covered = quantities(3000, 99, "even"), []
    for seed in range(12):
        found = prognos.fit(quantities(40, seed, "even"), "y", effort="quick").model.predict(new)
        covered.append(new.y.between(found.low, found.high).mean())
    assert 0.88 < np.mean(covered) < 0.97


def test_sets_cover_a_rare_class_too():
    table, new = (
        t[(t.stage != "late") | (t.index % 12 == 0)]
        for t in (clinic(n, n, "multiclass") for n in (9000, 40_000))
    )
    found = prognos.fit(table, "stage", effort="quick").model.predict(new)
    covered = pd.Series(
        [stage in each.split("|") for stage, each in zip(new.stage, found.set, strict=True)]
    )
    assert covered.groupby(new.stage.to_numpy()).mean().between(0.86, 0.96).all()
    assert (found.prediction == new.stage)[new.stage == "late"].mean() < 0.6


@pytest.mark.parametrize("causes", [1, 2])
def test_nine_in_ten_stay_free_until_their_bound(causes):
    table, new = followed(4000, causes=causes), followed(20_000, 1, causes)
    found = prognos.fit(table, **timed_options(table, effort="quick")).model.predict(new)
    assert (new.true_time >= found.free_until).mean() == pytest.approx(0.91, abs=0.02)
    assert np.corrcoef(found.free_until, new.x)[0, 1] < -0.5


def test_the_bounds_of_a_risk_are_as_wide_as_it_varies_between_cohorts():
    new = clinic(300, 99)
    found = [
        prognos.fit(clinic(400, seed), "died", effort="quick").model.predict(new)
        for seed in range(12)
    ]
    varies = np.std([logit(each.p_yes) for each in found], axis=0, ddof=1)
    claimed = np.mean([(logit(each.high) - logit(each.low)) / 2 / 1.645 for each in found], axis=0)
    assert 0.8 < claimed.mean() / varies.mean() < 1.4
    assert np.corrcoef(claimed, varies)[0, 1] > 0.3


def test_patients_outside_the_training_range_are_flagged_by_column(run):
    new = clinic()[:4].assign(age=[60, 130, -5, np.nan], ward=["north", "north", "annex", None])
    found = run.model.predict(new)
    assert found.in_range.tolist() == [True, False, False, True]
    assert found.outside.tolist() == ["", "age", "age|ward", ""]
    assert run.model.predict(clinic()).in_range.all()


def test_in_a_wide_table_only_a_sample_that_is_extreme_in_many_columns_is_flagged():
    model, new = prognos.fit(noise(60, 3000, 0), "y").model, noise(100, 3000, 1)
    assert model.predict(new).in_range.mean() > 0.9
    assert not model.predict(1.5 * new).in_range.any()


def test_prevalence_gives_the_risks_and_estimates_of_the_population(tmp_path):
    def population(rows, seed):
        table = noise(rows, 2, seed)
        risk = expit(1.5 * table.g0 - 4)
        return table.assign(y=1 * (np.random.default_rng(seed + 1).random(rows) < risk)), risk

    (whole, _), (new, risk) = population(20_000, 0), population(50_000, 5)
    sample = whole[(whole.y == 1) | (whole.index % 25 == 0)]
    run = prognos.fit(
        sample, "y", prevalence=round(risk.mean(), 3), effort="quick", out=tmp_path / "run"
    )
    found = run.model.predict(new).p_1
    assert found.mean() == pytest.approx(risk.mean(), rel=0.08)
    assert np.abs(found - risk).mean() < 0.008
    assert run.summary["estimate"]["brier"]["value"] == pytest.approx(
        ((found - new.y) ** 2).mean(), rel=0.08
    )
    row = (
        tables_of(tmp_path / "run")["patients-found-and-missed-per-1-000-y-1"]
        .set_index("Flag a risk of at least")
        .loc["10%"]
    )
    assert float(row.PPV[:-1]) / 100 == pytest.approx(new.y[found >= 0.1].mean(), abs=0.04)
    assert "as --prevalence gave" in (tmp_path / "run" / "report.html").read_text()
    with pytest.raises(prognos.InputError, match="--prevalence is for two classes"):
        prognos.fit(clinic(task="survival"), **OUTCOMES["survival"], prevalence=0.1)
