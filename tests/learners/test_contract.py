"""What every learner promises. A new one gets these tests by being registered."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from cohorts import TARGETS, TIMED, sample_of, through
from pedigrees import screened_sample

from prognos.clock import Deadline, OutOfTimeError
from prognos.learners import LEARNERS
from prognos.learners.constant import Constant
from prognos.learners.neighbours import Neighbours
from prognos.losses import LOSSES
from prognos.steps.categories import Encode
from prognos.steps.numbers import Impute, Standardise

GENETIC = ("Ancestral", "Blup", "Clumps", "SparseScore", "Cells")
OF_CLASSES = ("NaiveBayes", "Discriminant", "AdaBoost")
UNCENSORED = ("Forest", "SupportVectors", "Neighbours")
DEEP = {"TabM": {"units": 16, "members": 3}, "CellNetwork": {"stages": 1}}
DEEP |= {"DeepHit": DEEP["TabM"]}
SPECIAL = (*GENETIC, *OF_CLASSES, *DEEP, "Balanced", "Darts", "FineTuned")
GENERAL = [name for name in LEARNERS if name not in SPECIAL]
ANY_LOSS = [name for name in GENERAL if LEARNERS[name].loss is None]
CASES = [(name, task, None) for name in (*ANY_LOSS, "SupportVectors") for task in TARGETS]
CASES += [(name, task, None) for name in GENERAL if name not in UNCENSORED for task in TIMED]
CASES += [(name, task, None) for name in OF_CLASSES for task in ("binary", "multiclass")]
CASES += [("Balanced", "binary", None), ("DeepHit", "competing", None)]
CASES += [
    (name, task, None) for name in ("TabM", "CellNetwork") for task in ("multiclass", "survival")
]
TIMED_LOSSES = sorted(set(LOSSES) - {"Hinge"})
CASES += [(name, "competing", loss) for name in ("Ridge", "Boosting") for loss in TIMED_LOSSES]


@cache
def prepared(task):
    return through(sample_of(task), Encode(), Impute(), Standardise())


@pytest.fixture(params=CASES, ids=lambda case: "-".join(filter(None, case)))
def case(request):
    return request.param


@pytest.fixture
def learner(case):
    settings = DEEP[case[0]] | {"updates": 80, "rate": 0.02} if case[0] in DEEP else {}
    return LEARNERS[case[0]](**settings)


@pytest.fixture
def sample(case):
    if case[0] in GENETIC:
        return screened_sample(case[1])
    sample = prepared(case[1])
    return replace(sample, x=sample.x.copy(), loss_name=case[2])


def fit(learner, sample):
    """Afresh: a sample remembers the networks that were trained on it."""
    return learner.fit_task(replace(sample, trained={}), np.random.default_rng(0), sample.loss_name)


SCREENED = [(name, task, None) for name in GENETIC for task in ("multiclass", "survival")]


@pytest.mark.parametrize("case", CASES + SCREENED, ids=str)
def test_each_point_has_a_form_that_gives_its_scores_and_the_seed_settles_them(learner, sample):
    path = fit(learner, sample)
    scores = path.scores(sample.x)
    assert scores.shape == (len(learner.points()), sample.task.width, len(sample.y))
    for point, expected in enumerate(scores):
        np.testing.assert_allclose(path.form(point)(sample.x).T, expected, atol=2e-3, rtol=1e-4)
    np.testing.assert_array_equal(fit(learner, sample).scores(sample.x), scores)


@pytest.mark.parametrize("name", ANY_LOSS)
def test_weights_decide_between_rows_that_disagree(name):
    learner = LEARNERS[name]()
    sample = prepared("regression")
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
        sample.task.respond(sample.task.null(sample.y, sample.weights)[:, None])[:, 0],
        rtol=0.1,
        atol=0.01,
    )


def test_the_signal_is_learnt_and_a_deadline_is_heeded(learner, sample):
    task = sample.task
    train = replace(sample, x=sample.x[:200], y=sample.y[:200], weights=sample.weights[:200])
    losses = task.losses(fit(learner, train).scores(sample.x[200:]), sample.y[200:])
    null = task.null(train.y, train.weights)
    constant = task.losses(np.repeat(null[:, None], 100, axis=1), sample.y[200:])
    gain = constant - losses
    if isinstance(learner, Constant):
        np.testing.assert_allclose(gain, 0, atol=1e-5)
        return
    share = 0.04 if isinstance(learner, Neighbours) else 0.08  # It cannot ignore a noisy column.
    assert gain.mean(axis=1).max() > (0.025 if task.name in TIMED else share * constant.mean())
    with pytest.raises(OutOfTimeError):
        fit(learner, replace(sample, deadline=Deadline(0)))
