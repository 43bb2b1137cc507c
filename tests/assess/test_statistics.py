"""The report's statistics, against independent implementations and published examples."""

import numpy as np
import pytest
from cohorts import clinic
from scipy.optimize import linprog
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import prognos
from prognos.assess.calibration import slope_and_intercept, smooth
from prognos.assess.decisions import Outcomes, discrimination
from prognos.assess.privacy import hidden
from prognos.tasks import sample_size
from prognos.tasks.questions import Question


def question(rows, seed, truth=lambda odds: 0.5 + 0.6 * odds):
    rng = np.random.default_rng(seed)
    odds = rng.normal(-1, 1.5, rows).round(1)
    return Question(
        expit(odds), 1.0 * (rng.random(rows) < expit(truth(odds))), rng.uniform(0.5, 2, rows)
    )


def test_the_calibration_slope_matches_scikit_learn_and_its_interval_covers():
    q = question(500, 0)
    slope, intercept = slope_and_intercept(q, np.arange(500), risky=True)
    theirs = LogisticRegression(C=1e9, tol=1e-9).fit(
        logit(q.predicted)[:, None], q.observed, q.weights
    )
    assert slope.value == pytest.approx(theirs.coef_[0, 0], abs=1e-3)
    assert np.average(
        expit(logit(q.predicted) + intercept.value), weights=q.weights
    ) == pytest.approx(q.rate, abs=1e-4)
    slopes = [
        slope_and_intercept(question(400, seed), np.arange(400), True)[0] for seed in range(300)
    ]
    assert np.mean([each.low < 0.6 < each.high for each in slopes]) == pytest.approx(
        0.95, abs=0.035
    )


def test_the_smooth_curve_follows_a_bent_truth():
    def truth(odds):
        return odds - 0.15 * (odds + 1) ** 2

    (curve,) = smooth(question(20_000, 0, truth), np.arange(20_000), True, "", 0)
    np.testing.assert_allclose(curve.y, expit(truth(logit(curve.x))), atol=0.05)
    assert (curve.low < curve.y).all()


def test_thresholds_and_curves_match_scikit_learn():
    q, cuts = question(800, 0), np.array([0.1, 0.5])
    ours, given = Outcomes.at(cuts, q), {"sample_weight": q.weights}
    for place, cut in enumerate(cuts):
        flagged = q.predicted >= cut
        cleared, alarms, missed, found = metrics.confusion_matrix(
            q.observed, flagged, normalize="all", **given
        ).ravel()
        assert (ours.cleared[place], ours.missed[place]) == pytest.approx((cleared, missed))
        assert ours.positive_value[place] == pytest.approx(
            metrics.precision_score(q.observed, flagged, **given)
        )
        assert ours.net_benefit[place] == pytest.approx(found - alarms * cut / (1 - cut))
    roc, precision = discrimination(q, "")
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(
        metrics.roc_auc_score(q.observed, q.predicted, **given), abs=2e-3
    )
    assert precision.y.mean() == pytest.approx(
        metrics.average_precision_score(q.observed, q.predicted, **given), abs=0.01
    )


def test_sample_sizes_match_the_examples_of_pmsampsize():
    most = 1 - (0.174**0.174 * 0.826**0.826) ** 2
    assert list(sample_size.for_risks(24, 0.288, most, 0.174 * 0.826).values()) == pytest.approx(
        [623, 662, 221], abs=1
    )
    assert max(sample_size.for_risks(30, 0.051, 0.555, 0.1).values()) == 5143
    assert max(sample_size.for_quantity(25, 0.2).values()) == 918


def test_no_hidden_count_can_be_worked_out_from_the_sums():
    rng = np.random.default_rng(0)
    for _ in range(60):
        inner = rng.choice([1, 3, 7, 20, 50, 90], size=rng.integers(2, 5, 2))
        counts = np.column_stack([inner.sum(axis=1), inner])
        hides = hidden(counts, counts)
        assert hides[counts < 5].all()
        rows, columns = counts.shape
        sums = np.vstack(
            [
                np.kron(np.eye(rows), [-1] + [1] * (columns - 1)),
                np.kron(np.ones(rows), np.eye(columns)),
            ]
        )
        bounds = [
            (0, None) if hide else (n, n)
            for n, hide in zip(counts.ravel(), hides.ravel(), strict=True)
        ]
        for cell in np.flatnonzero(counts.ravel() < 5):
            ends = [
                linprog(
                    sign * np.eye(counts.size)[cell],
                    A_eq=sums,
                    b_eq=sums @ counts.ravel(),
                    bounds=bounds,
                ).fun
                for sign in (1, -1)
            ]
            assert -ends[1] - ends[0] >= 1


def test_the_comparison_with_a_score_matches_a_count_by_hand(tmp_path):
    table = clinic(1500)
    table["points"] = (100 - table.age // 10).where(table.index % 10 > 0)
    run = prognos.fit(table, "died", compare="points", effort="quick", out=tmp_path / "run")
    assert "points" not in run.model.predictors
    (found,) = run.summary["comparison"]
    known = table.points.notna().to_numpy()
    case, score = (table.died == "yes")[known], table.points[known].to_frame() - 94
    place = np.argsort(run.evidence.rows)[run.intake.positions]
    new, old = (
        run.evidence.predicted[1, place][known],
        LogisticRegression(C=1e9).fit(score, case).predict_proba(score)[:, 1],
    )
    moves = np.sign(np.digitize(new, found["thresholds"]) - np.digitize(old, found["thresholds"]))
    expected = {
        "auc_score": metrics.roc_auc_score(case, old),
        "nri": moves[case].mean() - moves[~case].mean(),
        "idi": (new - old)[case].mean() - (new - old)[~case].mean(),
    }
    assert {key: found["estimates"][key]["value"] for key in expected} == pytest.approx(
        expected, abs=2e-3
    )
    assert found["n_rows"] == 1350
    assert found["estimates"]["auc_gain"]["low"] > 0


def test_subgroups_show_where_a_model_fails_and_hide_small_counts():
    table = clinic(900)
    table["clinic"] = np.where(
        table.index < 3, "tiny", np.where(table.index < 300, "blind", "usual")
    )
    table.loc[3:299, "died"] = table.died[3:300].sample(frac=1, random_state=0).to_numpy()
    table.loc[
        table.index[table.died == "no"][-28:].union(table.index[table.died == "yes"][-2:]), "clinic"
    ] = "mild"
    table.loc[300:339, "clinic"] = "small"
    found = prognos.fit(
        table, "died", subgroups="clinic,age", ignore="clinic", effort="quick"
    ).summary["subgroups"]
    parts = {each["name"]: each for each in found["clinic"]}
    assert list(parts) == ["blind", "small", "usual", "all others"]
    assert (
        parts["blind"]["estimate"]["auc"]["high"]
        < 0.65
        < 0.75
        < parts["usual"]["estimate"]["auc"]["low"]
    )
    assert parts["all others"]["n_rows"] == 33
    assert [each["name"] for each in found["age"]] == ["≤ 55", "> 55 and ≤ 64", "> 64"]
