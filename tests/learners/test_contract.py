"""What every learner promises. A new one gets these tests by being registered."""

from dataclasses import replace

import numpy as np
import pytest
from cohorts import sample_of, through

from prognos.clock import Deadline, OutOfTimeError
from prognos.learners import LEARNERS
from prognos.steps.categories import Encode
from prognos.steps.numbers import Impute, Standardise


@pytest.fixture(params=LEARNERS.values(), ids=LEARNERS)
def learner(request):
    return request.param()


@pytest.fixture
def sample(task):
    return through(sample_of(task), Encode(), Impute(), Standardise())


def fit(learner, sample):
    return learner.fit(sample, np.random.default_rng(0))


def test_each_point_has_a_form_that_gives_its_scores(learner, sample):
    path = fit(learner, sample)
    scores = path.scores(sample.x)
    assert scores.shape == (len(learner.points()), sample.task.width, len(sample.y))
    for point, expected in enumerate(scores):
        np.testing.assert_allclose(path.form(point)(sample.x).T, expected, atol=2e-3, rtol=1e-4)


def test_the_same_seed_gives_the_same_path(learner, sample):
    first, second = (fit(learner, sample).scores(sample.x) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_weights_decide_between_rows_that_disagree(learner):
    sample = through(sample_of("regression"), Encode(), Impute(), Standardise())
    high = np.arange(2 * len(sample.y)) % 2
    twice = replace(
        sample,
        x=sample.x.repeat(2, axis=0),
        y=sample.task.origin + sample.task.unit * high,
        weights=np.where(high, 1.8, 0.2).astype(np.float32),
        groups=sample.groups.repeat(2),
    )
    assert fit(learner, twice).scores(sample.x)[0].mean() == pytest.approx(0.9, abs=0.05)


def test_columns_that_never_vary_are_no_trouble(learner, sample):
    flat = sample.showing(np.zeros_like(sample.x))
    scores = fit(learner, flat).scores(flat.x)[0]
    np.testing.assert_allclose(
        sample.task.respond(scores)[:, 0],
        sample.task.respond(sample.null[:, None])[:, 0],
        rtol=0.1,
    )


@pytest.mark.parametrize("name", sorted(set(LEARNERS) - {"Constant"}))
def test_the_signal_is_learnt_and_a_deadline_is_heeded(name, sample):
    task, learner = sample.task, LEARNERS[name]()
    train = replace(sample, x=sample.x[:200], y=sample.y[:200], weights=sample.weights[:200])
    losses = task.losses(fit(learner, train).scores(sample.x[200:]), sample.y[200:])
    constant = task.losses(np.repeat(train.null[:, None], 100, axis=1), sample.y[200:])
    assert losses.mean(axis=1).min() < 0.92 * constant.mean()
    with pytest.raises(OutOfTimeError):
        fit(learner, replace(sample, deadline=Deadline(0)))
