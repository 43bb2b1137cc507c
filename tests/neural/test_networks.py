import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from cohorts import intake_of, sample_of, through
from scans import beats
from scipy.optimize import approx_fprime
from searches import space_of
from wards import ward

from prognos.clock import Deadline
from prognos.deep.strategies import maker_of
from prognos.deep.strategies.base import Score
from prognos.learners.convolutional import CellNetwork, Darts
from prognos.learners.tabm import TabM
from prognos.losses.hitting import Hitting
from prognos.model.networks import OPERATIONS, Architecture
from prognos.neural.cells import TensorLayers, Trainer, morphed
from prognos.neural.training import array, tensor
from prognos.steps.categories import Encode
from prognos.steps.numbers import Impute, Standardise
from prognos.steps.summaries import Masked, Summaries

GRIDS = [(9, 9, 3), (1, 70, 2), (1, 1, 5)]
RNG = np.random.default_rng(0)


def trainer_on(grid):
    x = RNG.normal(size=(40, math.prod(grid))).astype(np.float32)
    return Trainer(replace(sample_of("multiclass", 40).showing(x), grid=grid), RNG, 8, 0.01, 0, 1)


def jolted(weights):
    return {name: own + RNG.normal(0, 0.3, own.shape).astype("f") for name, own in weights.items()}


def tensors(weights):
    return {name: tensor(own) for name, own in weights.items()}


@pytest.mark.parametrize("grid", GRIDS)
def test_numpy_predicts_what_pytorch_learnt_with_every_operation(grid):
    trainer, plan = trainer_on(grid), Architecture(grid, OPERATIONS[1:], 4, 2, 2)
    weights = tensors(jolted(trainer.fresh(plan)))
    expected = array(TensorLayers(plan, weights).scores(trainer.x)) + trainer.sample.null
    np.testing.assert_allclose(
        trainer.form(plan, weights)(trainer.sample.x), expected, rtol=1e-3, atol=2e-3
    )


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize(
    "change",
    [
        {"width": 24},
        {"repeats": 2},
        {"edge01": "large"},
        {"edge03": "pool"},
        {"edge02": "dense", "edge23": "dilated", "width": 20, "repeats": 2},
    ],
    ids=str,
)
def test_a_child_that_grows_starts_as_its_parents_very_function(grid, change):
    trainer, parent = trainer_on(grid), CellNetwork(stages=2)
    old, new = parent.architecture(grid), replace(parent, **change).architecture(grid)
    weights = jolted(trainer.fresh(old))
    inherited = morphed(weights, trainer.fresh(new))
    before, after = (
        trainer.form(p, tensors(w))(trainer.sample.x) for p, w in ((old, weights), (new, inherited))
    )
    assert before.std(axis=0).min() > 0.1
    np.testing.assert_allclose(after, before, rtol=1e-3, atol=2e-3)


def rippled():
    sample = sample_of("binary")
    x = beats(3.0 * sample.y - 3, np.random.default_rng(0), 16).astype(np.float32)
    return replace(sample.showing(x), grid=(1, 16, 1))


def test_a_child_goes_on_from_its_parent_whether_or_not_that_is_remembered():
    sample, parent = rippled(), CellNetwork(width=8, stages=1, updates=40, rate=0.02)
    child = replace(parent, width=16, updates=4).born_of(parent)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    parent.fit(sample, RNG)
    heir, again, orphan = (
        own.fit(rows, RNG).scores(sample.x)[-1]
        for own, rows in (
            (child, sample),
            (child, replace(sample, trained={})),
            (replace(child, parent=None), sample),
        )
    )
    np.testing.assert_array_equal(heir, again)
    assert sample.loss.total(heir) < sample.loss.total(orphan) / 2
    assert (torch.get_rng_state().equal(state), torch.get_num_threads()) == (True, threads)


def test_darts_ends_with_one_plain_cell_that_has_learnt():
    sample = rippled()
    form = Darts(width=8, stages=1, updates=40, rate=0.02).fit(sample, RNG).form(-1)
    assert set(form.architecture.edges) <= set(OPERATIONS)
    assert form.architecture.edges.count("none") == 1
    assert np.mean((form(sample.x)[:, 0] > 0) == sample.y) > 0.9


def test_folds_that_train_as_one_batch_owe_nothing_to_each_other():
    whole = through(sample_of("competing"), Encode(), Impute(), Standardise())
    samples, learner = (
        [whole, whole.take(np.arange(99)).showing(whole.x[:99, :4])],
        TabM(units=8, updates=25),
    )
    paths = learner.fit_together(samples, [np.random.default_rng(k) for k in range(2)])
    for k, (sample, path) in enumerate(zip(samples, paths, strict=True)):
        alone = learner.fit(sample, np.random.default_rng(k))
        np.testing.assert_allclose(path.scores(sample.x), alone.scores(sample.x), atol=1e-3)


def test_deephits_gradient_is_its_losss_and_its_constant_is_the_life_tables():
    sample = sample_of("competing")
    loss, plain = (
        Hitting(sample.task, sample.y[:n], sample.weights[:n], w) for n, w in ((12, 0.5), (300, 0))
    )
    scores = RNG.normal(size=(sample.task.width, 12))
    expected = approx_fprime(scores.ravel(), lambda flat: loss.total(flat.reshape(scores.shape)))
    np.testing.assert_allclose(loss.expand(scores).gradient.ravel(), expected, atol=1e-4)
    constants = plain.head(plain.null[None])[0], sample.task.null(sample.y, sample.weights)
    np.testing.assert_allclose(
        *(sample.task.respond(each[:, None]) for each in constants), atol=0.03
    )


def test_a_course_has_each_stretchs_mean_in_order_and_marks_its_gaps():
    table, events = ward(60, hours=17)
    intake = intake_of(table, events=events, landmark=16, features="age,sodium", search="neural")
    cohort, rows = intake.cohort, np.arange(60)
    opened = Summaries(among="course").open(
        cohort.table.x, rows, cohort.sample("table", rows, Deadline()), {}
    )[1]
    course = through(opened, Masked())
    sodium = events[events.variable == "sodium"].pivot(
        index="patient", columns="hour", values="value"
    )
    expected = sodium.reindex(table.patient).loc[:, 1:].to_numpy()
    values, masks = course.x[intake.positions].reshape(60, 16, 2).transpose(2, 0, 1)
    assert course.grid == (1, 16, 2)
    np.testing.assert_array_equal(masks, ~np.isnan(expected))
    np.testing.assert_allclose(
        values, np.nan_to_num((expected - np.nanmean(expected)) / np.nanstd(expected)), atol=1e-3
    )


@pytest.mark.parametrize("way", ["neural", "neural:bayes"])
def test_a_search_finds_better_cells_than_chance_and_breeds_from_near_relations(way):
    def run(name):
        strategy = maker_of(name)(space_of(search="neural"), np.random.default_rng(0))
        for _ in range(30):
            losses = {p: -list(p.choices.values()).count("dilated") for p in strategy.ask(4)}
            strategy.tell([Score(proposal, loss, 1) for proposal, loss in losses.items()])
        return strategy.seen

    searched, blind = run(way), run("neural:random")
    assert np.mean([s.loss for s in searched[-30:]]) < np.mean([s.loss for s in blind]) - 1.5
    heirs = [each.proposal for each in searched if each.proposal.ancestors]
    assert len(heirs) > 15
    assert all(
        p.choices["CellNetwork.stages"] == p.ancestors[-1]["CellNetwork.stages"] for p in heirs
    )
    assert not any(each.proposal.ancestors for each in blind)
