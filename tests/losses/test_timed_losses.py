"""Losses for the time to an event, against their own slopes, libraries and the truth."""

from dataclasses import replace

import lifelines
import numpy as np
import pandas as pd
import pytest
from cohorts import followed, intake_of, timed_options, true_risks
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

from prognos.clock import Deadline
from prognos.explain.hazard_ratios import fit_cox
from prognos.learners.elastic_net import ElasticNet
from prognos.learners.hazards import HazardBoosting, HazardForest
from prognos.learners.ridge import Ridge
from prognos.losses import LOSSES
from prognos.losses.cox import Cox

UNPENALISED = Ridge(1e5, 1e5, 1, 300, 1e-8)


def sample_from(table, loss=None, **options):
    """With the columns `x` and `z`, in that order."""
    intake = intake_of(table, **timed_options(table, **options))
    sample = intake.cohort.sample("table", np.arange(len(intake.cohort)), Deadline())
    x = sample.x[:, [intake.block.names.index(name) for name in "xz"]]
    return replace(sample, x=x, loss_name=loss)


def frame(sample):
    y = sample.y
    columns = {"time": y["time"], "event": y["cause"], "entry": np.maximum(y["entry"], 0)}
    return pd.DataFrame(sample.x.astype(float), columns=["x", "z"]).assign(**columns)


def fitted(sample, learner=UNPENALISED):
    return learner.fit(sample, np.random.default_rng(0))


@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("name", sorted(set(LOSSES) - {"Hinge"}))
def test_the_derivatives_are_the_slopes_of_the_loss(name, entry):
    rng = np.random.default_rng(0)
    sample = sample_from(followed(150, causes=2, entry=entry, step=0.5))
    loss = LOSSES[name](sample.task, sample.y, rng.uniform(0.5, 2, len(sample.y)))
    scores, direction = 0.5 * rng.normal(size=(2, len(loss.null), len(sample.y)))
    up, down = (scores + h * direction for h in (1e-2, -1e-2))
    around = loss.expand(scores)
    slope = (loss.total(up) - loss.total(down)) / 2e-2
    assert np.vdot(around.gradient, direction) == pytest.approx(slope, abs=0.02)
    if name != "Accelerated":  # Its power is solved too loosely to differentiate twice.
        bend = (loss.expand(up).gradient - loss.expand(down).gradient) / 2e-2
        np.testing.assert_allclose(around.times(direction), bend, atol=1e-3)


@pytest.mark.parametrize("entry", [False, True])
def test_cox_matches_lifelines_with_ties_and_delayed_entry(entry):
    sample = sample_from(followed(400, entry=entry, step=1))
    theirs = lifelines.CoxPHFitter().fit(frame(sample), "time", "event", entry_col="entry")
    np.testing.assert_allclose(fitted(sample).weights[0, 0], theirs.params_, atol=2e-3)
    logs, errors = fit_cox(sample.loss, sample.x.T.astype(float), sample.groups)
    np.testing.assert_allclose(logs[0], theirs.params_, atol=2e-3)
    np.testing.assert_allclose(errors[0], theirs.standard_errors_, rtol=2e-3)


def test_weights_and_repeated_patients_get_the_robust_errors_of_lifelines():
    sample, rng = sample_from(followed(200)), np.random.default_rng(0)
    weights, groups = rng.uniform(0.3, 1.7, 200), np.arange(200) // 2
    theirs = lifelines.CoxPHFitter().fit(
        frame(sample).drop(columns="entry").assign(w=weights, g=groups),
        *("time", "event"),
        **{"weights_col": "w", "cluster_col": "g", "robust": True},
    )
    logs, errors = fit_cox(Cox(sample.task, sample.y, weights), sample.x.T.astype(float), groups)
    np.testing.assert_allclose(logs[0], theirs.params_, atol=2e-3)
    np.testing.assert_allclose(errors[0], theirs.standard_errors_, rtol=5e-3)


def test_cox_paths_match_scikit_survival_with_more_columns_than_rows():
    sample, rng = sample_from(followed(60)), np.random.default_rng(0)
    x = np.hstack([sample.x, rng.standard_normal((60, 80), np.float32)])
    sample, y = sample.showing(x), Surv.from_arrays(sample.y["cause"] > 0, sample.y["time"])
    theirs = CoxPHSurvivalAnalysis(alpha=float(x.var(axis=0).sum() / 2)).fit(x.astype(float), y)
    ridge = fitted(sample, Ridge(2, 2, 1, 300, 1e-8))
    np.testing.assert_allclose(ridge.weights[0, 0], theirs.coef_, atol=1e-3)
    penalty = 0.3 * np.abs(sample.expand_null().gradient @ x).max() / 0.7
    theirs = CoxnetSurvivalAnalysis(alphas=[penalty / 60], l1_ratio=0.7, tol=1e-12).fit(x, y)
    net = fitted(sample, ElasticNet(0.7, 0.3, 1, 300, 1e-7))
    np.testing.assert_allclose(net.weights[0, 0], theirs.coef_[:, 0], atol=5e-3)


@pytest.mark.parametrize("entry", [False, True])
def test_the_accelerated_model_matches_lifelines(entry):
    sample = sample_from(followed(1500, entry=entry), "Accelerated")
    theirs = lifelines.LogLogisticAFTFitter().fit(frame(sample), "time", "event", entry_col="entry")
    expected = -theirs.params_["alpha_"][["x", "z"]] * np.exp(theirs.params_["beta_"]["Intercept"])
    np.testing.assert_allclose(fitted(sample).weights[0, 0], expected, atol=0.01)


@pytest.mark.parametrize("entry", [False, True])
def test_fine_gray_finds_the_effect_on_the_incidence(entry):
    """The first cause's incidence is `1 - (1 - 0.4 * (1 - exp(-t))) ** exp(0.7 * x)`."""
    rng, rows = np.random.default_rng(1), 20_000
    (x, z), u = rng.normal(size=(2, rows)), rng.random(rows)
    share = (1 - (1 - u) ** np.exp(-0.7 * x)) / 0.4
    time = np.where(share < 1, -np.log1p(-np.minimum(share, 0.999999)), rng.exponential(1, rows))
    lost, start = rng.uniform(0.5, 4, rows), entry * np.maximum(rng.uniform(-0.3, 0.5, rows), 0)
    event = np.where(time < lost, 1 + (share >= 1), 0)
    table = pd.DataFrame(
        {"x": x, "z": z, "entry": start, "time": np.fmin(time, lost), "event": event}
    )
    sample = sample_from(table[table.time > table.entry], "FineGray", horizons=2)
    np.testing.assert_allclose(fitted(sample).weights[0, 0], [0.7, 0], atol=0.04)


@pytest.mark.parametrize(
    ("learner", "loss", "error"),
    [
        (UNPENALISED, "Cox", 0.012),
        (UNPENALISED, "Trend", 0.015),
        (UNPENALISED, "Accelerated", 0.03),
        (UNPENALISED, "FineGray", 0.03),
        (HazardBoosting(leaves=4, rounds=150, leaf_rows=500, column_share=1), None, 0.025),
        (HazardForest(leaf_rows=40), None, 0.03),
    ],
)
def test_each_way_of_fitting_finds_the_true_incidences(learner, loss, error):
    sample = sample_from(followed(8000, causes=2, entry=True))
    scores = learner.fit_task(sample, np.random.default_rng(0), loss).scores(sample.x)[-1]
    times = np.array([1.0, 3, 6])
    found = sample.task.incidence(scores, times) - true_risks(sample.x[:, 0], times, 2)
    assert np.abs(found).mean() < error
