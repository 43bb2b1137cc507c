import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, assay, clinic, risks, tables_of, unranked

import prognos

TRUE = {"g0", "g1", "g2"}


def fitted(table, x, task="binary", **options):
    return prognos.fit(table, **OUTCOMES[task], id="sample", omics=x, effort="quick", **options)


@pytest.mark.parametrize("task", ["binary", "regression", "survival"])
def test_the_planted_genes_are_the_signature_and_point_the_right_way(task, tmp_path):
    run = fitted(*assay(400, task=task), task, out=tmp_path)
    markers = {each["name"]: each for each in run.summary["signature"]["markers"]}
    assert set(markers) == TRUE == set(run.summary["signatures"][0])
    assert markers["g0"]["effect"] * markers["g2"]["effect"] < 0
    assert min(each["frequency"] for each in markers.values()) > 0.8
    assert set(tables_of(tmp_path)["the-signature"].Marker) == TRUE
    assert {row["status"] for row in run.summary["leaderboard"]} == {"done"}


def test_noise_gives_no_signature():
    for seed in range(2):
        run = fitted(*assay(seed=seed, shift=0))
        assert unranked(run)["signatures"] == run.summary["signature"]["markers"] == []


def test_a_twin_is_a_stand_in_and_not_a_second_marker():
    table, x = assay(300)
    x["twin"] = x.g0 + np.random.default_rng(1).normal(0, 0.2, len(x))
    signatures = unranked(fitted(table, x))["signatures"]
    assert {frozenset(each) for each in signatures} == {
        frozenset(TRUE),
        frozenset({"twin", "g1", "g2"}),
    }


def test_a_small_sample_is_said_to_be_too_small_to_tell():
    run = fitted(*assay(70, 200, shift=4))
    assert run.summary["signature"]["adequate"] is None
    assert "too small to tell" in str(run)


@pytest.mark.parametrize("task", ["multiclass", "regression", "competing"])
def test_a_signature_as_the_model_asks_for_its_markers_alone(task, tmp_path):
    run = fitted(*assay(300, task=task), task, max_features=3, out=tmp_path)
    model, (new, x) = prognos.load(tmp_path), assay(20, seed=1, task=task)
    assert set(model.predictors) == TRUE == set(run.summary["signatures"][0])
    few = x[sorted(TRUE)]
    pd.testing.assert_frame_equal(model.predict(new, omics=x), model.predict(few.reset_index()))
    assert set(model.explain(new, omics=few)) >= TRUE
    assert run.summary["unrestricted"]["gain"]


def test_the_limit_holds_on_a_clinical_table_where_a_category_counts_once():
    model = prognos.fit(clinic(600), "died", max_features=2, force="ward", effort="quick").model
    assert set(model.predictors) == {"age", "ward"}
    assert np.ptp(risks(model, clinic(seed=1)[["age", "ward"]])) > 0.8


def test_a_forced_column_is_in_every_signature():
    run = fitted(*assay(300), force="age")
    assert set(unranked(run)["signatures"][0]) == TRUE | {"age"}
    assert [m["name"] for m in run.summary["signature"]["markers"] if m["forced"]] == ["age"]


def test_the_estimate_at_each_size_is_not_optimistic_on_noise():
    curves = [fitted(*assay(80, 300, seed, shift=0)).discovery.curve for seed in range(12)]
    assert np.mean([[each.value for each in curve.estimates] for curve in curves]) < 0.52
    assert np.mean([curve.estimate.value for curve in curves]) < 0.53


@pytest.fixture
def druggable(tmp_path):
    """`g0` has a noisy twin that scores far higher."""
    table, x = assay(300)
    x["twin"] = x.g0 + np.random.default_rng(1).normal(0, 0.7, len(x))
    (path := tmp_path / "scores.csv").write_text("gene,score\nTWIN,10\ng0,1\ng1,5\ng2,5\n")
    return table, x, path


def test_the_front_trades_accuracy_for_merit_and_any_point_can_be_the_model(druggable):
    table, x, path = druggable
    front = unranked(fitted(table, x, objective=path))["front"]
    aims = np.array([(p["value"], -len(p["markers"]), p["merit"]) for p in front])
    assert all(np.count_nonzero((aims >= own).all(axis=1)) == 1 for own in aims)
    by_markers = {frozenset(point["markers"]): point for point in front}
    best, worthy = by_markers[frozenset(TRUE)], by_markers[frozenset({"twin", "g1", "g2"})]
    assert best["value"] > worthy["value"]
    assert (best["merit"], worthy["merit"]) == pytest.approx((11 / 3, 20 / 3))
    for point in front[0], worthy, front[-1]:
        run = fitted(table, x, objective=path, pick=point["pick"])
        assert set(run.model.predictors) == set(point["markers"])
        assert unranked(run)["estimate"]["auc"]["value"] <= point["value"] + 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pick": 1}, "--objective"),
        ({"force": "g0,g1", "max_features": 1}, "more than --max-features"),
        ({"force": "weight"}, "no column 'weight'"),
        ({"adjust": "sample"}, "--adjust takes predictors"),
        ({"adjust": "*"}, "every predictor"),
        ({"adjust": "age", "interpretable": True}, "printable"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, message):
    with pytest.raises(prognos.InputError, match=message):
        fitted(*assay(40, 60), **options)
