"""Metrics against scikit-survival and lifelines, and against outcomes that nothing concealed."""

import lifelines
import numpy as np
import pytest
from cohorts import followed, intake_of, timed_options, true_risks
from sksurv import metrics as theirs
from sksurv.nonparametric import cumulative_incidence_competing_risks
from sksurv.util import Surv

from prognos.clock import Deadline
from prognos.executor import threads
from prognos.run.nuisances import weighted_by_predictors
from prognos.tasks.timed.curves import LifeTable, follow_up


def measured(intake, risks, key, weights=None):
    cohort = intake.cohort
    weights = cohort.weights if weights is None else weights
    return cohort.task.metrics[key](risks.reshape(-1, len(cohort)), cohort.y, weights)


def column(intake, name):
    return intake.block.x[:, intake.block.names.index(name)].astype(float)


@pytest.fixture(params=[None, 1], ids=["distinct", "tied"])
def tied(request):
    """The intake, its risks, and the outcome for scikit-survival."""
    table = followed(500, step=request.param)
    intake = intake_of(table, **timed_options(table, horizons=[2, 3.5, 6]))
    x, y = column(intake, "x"), intake.cohort.y
    risks = true_risks(x.round() if request.param else x, intake.cohort.task.times, 1)[0]
    # The library has no rule that the censored outlast the events at their time. This gives it one.
    return intake, risks, Surv.from_arrays(y["cause"] > 0, y["time"] + 1e-6 * (y["cause"] == 0))


def test_both_concordances_match_the_libraries(tied):
    intake, risks, y = tied
    score, time = risks.mean(axis=0), intake.cohort.y["time"]
    harrell = theirs.concordance_index_censored(y["event"], time, score)[0]
    assert lifelines.utils.concordance_index(time, -score, y["event"]) == pytest.approx(harrell)
    assert measured(intake, risks, "harrell_c") == pytest.approx(harrell)
    uno = theirs.concordance_index_ipcw(y, y, score, tau=6 + 1e-7)[0]
    assert measured(intake, risks, "c_index") == pytest.approx(uno)


def test_the_auc_and_the_brier_scores_match_scikit_survival(tied):
    intake, risks, y = tied
    times = intake.cohort.task.times
    for horizon in (2, 3.5, 6):
        risk = risks[times == horizon].T
        auc = theirs.cumulative_dynamic_auc(y, y, risk, [horizon])[0][0]
        assert measured(intake, risks, f"auc_{horizon}") == pytest.approx(auc)
        brier = theirs.brier_score(y, y, 1 - risk, [horizon])[1][0]
        assert measured(intake, risks, f"brier_{horizon}") == pytest.approx(brier)


def test_the_integrated_brier_score_matches_scikit_survival():
    table = followed(500, step=0.25)
    table.loc[0, ["time", "event"]] = (
        0  # The library integrates from no sooner than the first exit.
    )
    intake = intake_of(table, **timed_options(table, horizons=6))
    y, times = intake.cohort.y, intake.cohort.task.times
    risks = true_risks(column(intake, "x"), np.append(0, times), 1)[0]
    y = Surv.from_arrays(y["cause"] > 0, y["time"] + 1e-6 * (y["cause"] == 0) * (y["time"] > 0))
    expected = theirs.integrated_brier_score(y, y, 1 - risks.T, np.append(0, times))
    assert measured(intake, risks[1:], "integrated_brier") == pytest.approx(expected)


def test_a_weight_counts_as_that_many_copies():
    table = followed(300, causes=2, entry=True, step=0.5)
    intake = intake_of(table, **timed_options(table, horizons=4))
    task, y = intake.cohort.task, intake.cohort.y
    risks = true_risks(column(intake, "x"), task.times, 2).reshape(-1, len(y))
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    rows, weights = np.repeat(np.arange(len(y)), counts), counts.astype(float)
    ones = np.ones(len(rows))
    for key, metric in task.metrics.items():
        weighted = metric(risks, task.prepared(y, weights + 1e-12), np.array([weights] * 2))
        copied = metric(risks[:, rows], task.prepared(y[rows], ones), ones)
        np.testing.assert_allclose(weighted, copied, rtol=1e-4, err_msg=key)


def truth(causes, times, distort):
    """Each metric by its definition, in a cohort that is seen whole."""
    table = followed(200_000, seed=9, causes=causes)
    time, cause = table.true_time.to_numpy(), table.true_cause.to_numpy()
    risks = distort(true_risks(table.x, times, causes))[0]
    case, risk, score = (time <= times[-1]) & (cause == 1), risks[-1], risks.mean(axis=0)
    i, j = np.random.default_rng(0).integers(len(time), size=(2, 2_000_000))
    comparable = case[i] & ((time[j] > time[i]) | (cause[j] != 1))
    return {
        "c_index": (score[i] > score[j])[comparable].mean(),
        "auc": (risk[i] > risk[j])[case[i] & ~case[j]].mean(),
        "brier": np.mean((risk - case) ** 2),
        "observed_expected": case.mean() / risk.mean(),
        "calibration_slope": np.polyfit(risk, case, 1)[0],
    }


@pytest.mark.parametrize("informative", [False, True])
@pytest.mark.parametrize(("causes", "entry"), [(1, False), (1, True), (2, False), (2, True)])
def test_metrics_recover_what_censoring_and_late_entry_conceal(causes, entry, informative):
    table = followed(30_000, causes=causes, entry=entry, informative=informative)
    intake = intake_of(table, **timed_options(table, horizons=4))
    with threads(2) as executor:
        intake = weighted_by_predictors(intake, 0, executor, Deadline())
    assert len([note for note in intake.notes if "depends" in note]) == informative * (1 + entry)
    times = intake.cohort.task.times
    risks = np.sqrt(true_risks(column(intake, "x"), times, causes)) / 1.5
    own = "_1" * (causes > 1)
    for name, expected in truth(causes, times, lambda p: np.sqrt(p) / 1.5).items():
        found = measured(intake, risks, name + own + "_4" * (name != "c_index"))
        tolerance = {"observed_expected": 0.03, "calibration_slope": 0.07}.get(name, 0.008)
        assert found == pytest.approx(expected, abs=tolerance), name


def test_curves_match_the_libraries():
    table, at = followed(400, causes=2, step=0.5), np.array([1.0, 2.5, 6])
    y = follow_up(table.time.to_numpy(), table.event.to_numpy())
    ours = LifeTable.of(y, np.ones(len(y)), 2)
    times, curves = cumulative_incidence_competing_risks(y["cause"], y["time"])
    np.testing.assert_allclose(ours.incidence(at), curves[1:, np.searchsorted(times, at)])

    table = followed(400, entry=True, step=0.5)
    y = follow_up(*(table[name].to_numpy() for name in ("time", "event", "entry")))
    ours = LifeTable.of(y, np.ones(len(y)), 1)
    fitter = lifelines.KaplanMeierFitter().fit(table.time, table.event, entry=table.entry)
    np.testing.assert_allclose(1 - ours.incidence(at)[0], fitter.predict(at))
