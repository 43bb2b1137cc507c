from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, intake_of
from sklearn.metrics import roc_auc_score

import prognos
from prognos.search.folds import make_folds


@pytest.mark.parametrize("seed", range(5))
def test_a_patient_is_never_on_both_sides_of_a_fold(seed):
    groups = np.random.default_rng(seed).integers(40, size=300)
    cohort = replace(intake_of(clinic()).cohort, groups=groups)
    folds = make_folds(cohort, np.arange(300), 5, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(300))
    for fold in folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert len(fold.train) + len(fold.test) == 300


def test_cases_are_spread_evenly():
    cohort = intake_of(clinic()).cohort
    cases = [cohort.y[fold.test].sum() for fold in make_folds(cohort, np.arange(300), 7, 0)]
    assert max(cases) - min(cases) <= 1


@pytest.mark.parametrize("periods", [2, 7, 300])
def test_going_forward_training_rows_always_precede_scored_rows(periods):
    rng = np.random.default_rng(periods)
    table = clinic().assign(year=rng.integers(periods, size=300), who=rng.integers(200, size=300))
    cohort = intake_of(table, order_by="year", group="who").cohort
    folds = make_folds(cohort, np.arange(300), 5, 0)
    assert cohort.times[folds[-1].test].max() == cohort.times.max()
    for fold in folds:
        assert cohort.times[fold.train].max() < cohort.times[fold.test].min()
        assert not set(cohort.groups[fold.train]) & set(cohort.groups[fold.test])


def test_a_link_that_fades_over_the_years_is_judged_by_the_later_ones(tmp_path):
    table = clinic(600).sort_values("admitted")
    table.iloc[300:, -1] = np.random.default_rng(0).permutation(table.died[300:])
    mixed = prognos.fit(table, "died", ignore="admitted", effort="quick")
    forward = prognos.fit(table, "died", order_by="admitted", effort="quick", out=tmp_path)
    assert (
        forward.summary["estimate"]["auc"]["value"]
        < mixed.summary["estimate"]["auc"]["value"] - 0.05
    )
    assert "admitted" not in forward.model.schema.names
    assert (
        len(pd.read_csv(tmp_path / "private/predictions.csv"))
        == forward.summary["validation"]["n_scored"]
        < 400
    )


@pytest.mark.parametrize("sites", [2, 4, 25])
def test_a_site_is_never_on_both_sides_of_a_fold(sites):
    cohort = intake_of(clinic().assign(centre=np.arange(300) % sites), site="centre").cohort
    folds = make_folds(cohort, np.arange(300), 10, 0)
    assert len(folds) == min(sites, 10)
    assert sum(len(fold.test) for fold in folds) == 300
    assert not any(set(cohort.sites[f.train]) & set(cohort.sites[f.test]) for f in folds)


def test_each_site_is_reported_and_the_odd_one_shows(tmp_path):
    table = clinic(800)
    odd = table.ward == "west"
    table.loc[odd, "died"] = np.random.default_rng(0).permutation(table.died[odd])
    run = prognos.fit(table, "died", site="ward", effort="quick", out=tmp_path)
    found = {site["name"]: site["estimate"]["auc"] for site in run.summary["sites"]}
    held_out = pd.read_csv(tmp_path / "private/predictions.csv").groupby(table.ward)
    for name, rows in held_out:
        assert found[name]["value"] == pytest.approx(
            roc_auc_score(rows.observed, rows.p_yes), abs=0.01
        )
    assert found.pop("west")["high"] < min(each["low"] for each in found.values())
    assert "Each site" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"site": "one"}, "at least two sites"),
        ({"order_by": "one"}, "at least two times"),
        ({"order_by": "ward"}, "neither dates nor numbers"),
        ({"order_by": "crp"}, "in every row"),
        ({"order_by": "admitted", "site": "ward"}, "Give one of them"),
    ],
)
def test_a_validation_that_cannot_be_done_is_refused(options, cause):
    with pytest.raises(prognos.InputError, match=cause):
        prognos.fit(clinic().assign(one=1), "died", **options)


def test_a_marker_that_only_tells_sites_apart_earns_no_credit_at_a_new_site():
    rng, site = np.random.default_rng(0), np.arange(1200) % 6
    table = pd.DataFrame({"site": site, "marker": rng.normal(site, 0.1)})
    table["y"] = rng.random(1200) < 0.1 + 0.16 * site
    pooled, by_site = (
        prognos.fit(table, "y", effort="quick", **options).summary["estimate"]["auc"]
        for options in ({"ignore": "site"}, {"site": "site"})
    )
    assert by_site["low"] < 0.5 < by_site["high"] < 0.7 < pooled["low"]
