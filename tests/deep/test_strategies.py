"""What every strategy promises, on a landscape whose best place is known."""

from collections import Counter

import numpy as np
import optuna
import pytest
from searches import space_of

from prognos.deep.fidelity import Ladder, rungs_for
from prognos.deep.strategies import STRATEGIES, maker_of
from prognos.deep.strategies.base import Score
from prognos.deep.strategies.evolution import fittest, fronts
from prognos.deep.strategies.surrogates import AdditiveSurrogate, expected_improvement
from prognos.deep.strategies.warm import IN_ORDER, Hint, WarmStarted
from prognos.errors import InputError
from prognos.search.description import operators
from prognos.steps.composite import Branches, Stack

BLIND = ("random", "grid")


@pytest.fixture(scope="module")
def space():
    return space_of(template="Boosting | Forest | AdaBoost | Network")


def landscape(space, choices):
    """Boosting is best, with each of its knobs a fifth of the way along."""
    point = space.point(choices)[1:]
    return float((choices["learner"] != "Boosting") * 0.4 + np.nanmean(np.abs(point - 0.2)))


def searched(strategy, rounds, each=6):
    for _ in range(rounds):
        space, proposals = strategy.space, strategy.ask(each)
        sizes = [operators(space.pipeline(p.choices, p.graft)) for p in proposals]
        both = zip(proposals, sizes, strict=True)
        strategy.tell([Score(p, landscape(space, p.choices), 1.0, size) for p, size in both])
    return strategy.seen


def started(name, space, seed=0, bandit=None):
    return maker_of(name, bandit)(space, np.random.default_rng(seed))


@pytest.mark.parametrize("bandit", [False, True])
@pytest.mark.parametrize("name", [*STRATEGIES, "optuna:random"])
def test_proposals_lie_in_the_space_and_depend_only_on_the_seed(name, bandit):
    whole = space_of()
    first, second = (searched(started(name, whole, 0, bandit), 4) for _ in range(2))
    assert len(first) == 24
    assert [s.proposal.choices for s in first] == [s.proposal.choices for s in second]
    for choices in (each.proposal.choices for each in first):
        assert whole.adopted(choices) == choices


@pytest.mark.parametrize("name", [name for name in STRATEGIES if name not in BLIND])
def test_a_strategy_that_learns_ends_up_far_ahead_of_chance(name, space):
    late, chance = (
        np.median([s.loss for s in searched(started(each, space), 22)[-30:]])
        for each in (name, "random")
    )
    assert late < 0.5 * chance


def test_a_grid_tries_each_of_its_points_once_and_then_ends():
    strategy = started("grid", space_of(template="AdaBoost(rounds=20)"))
    tried = Counter(repr(each.proposal.choices) for each in searched(strategy, 5))
    assert list(tried.values()) == [1] * 3 * 3
    assert strategy.ask(5) == []


def test_the_bandit_tries_every_learner_and_favours_the_best(space):
    seen = searched(started("random", space, bandit=True), 20)
    turns = Counter(each.proposal.choices["learner"] for each in seen)
    assert len(turns) == 4
    assert turns["Boosting"] > len(seen) / 2


def test_a_sampler_of_the_users_own_is_used_and_left_as_it_was(space):
    sampler = optuna.samplers.RandomSampler(seed=3)
    first, second = (searched(started(sampler, space, seed), 1) for seed in (0, 1))
    assert [s.loss for s in first] == [s.loss for s in second]


@pytest.mark.parametrize(("name", "said"), [("bays", "bayes"), ("optuna:TEPSampler", "TPESampler")])
def test_a_misspelt_strategy_gets_the_nearest_name(name, said, space):
    with pytest.raises(InputError, match=said):
        started(name, space)


def test_evolution_grows_branches_and_stacked_learners():
    grafts = [
        s for each in searched(started("evolution", space_of()), 30) for s in each.proposal.graft
    ]
    inner = [s for step in grafts if isinstance(step, Branches) for b in step.branches for s in b]
    assert {isinstance(step, Stack) for step in inner} == {True, False}


def test_fronts_match_their_definition_and_the_extremes_come_first():
    objectives = np.random.default_rng(0).integers(6, size=(40, 3)).astype(float)
    left, found = set(range(40)), fronts(objectives)
    for front in range(found.max() + 1):
        beaten = {
            a
            for a in left
            for b in left
            if (objectives[b] <= objectives[a]).all() and (objectives[b] < objectives[a]).any()
        }
        assert set(np.flatnonzero(found == front)) == left - beaten
        left = beaten
    line = np.array([[0, 10], [1, 9], [2, 8], [6, 4], [10, 0], [7, 7]], float)
    assert fittest(line).tolist() == [0, 4, 3, 2, 1, 5]


def test_expected_improvement_matches_simulation():
    draws = np.random.default_rng(0).normal(0.3, 0.8, 400_000)
    found = expected_improvement(np.array([0.3]), np.array([0.8]), -0.1)
    assert found[0] == pytest.approx(np.maximum(-0.1 - draws, 0).mean(), abs=2e-3)


def test_the_additive_kernel_learns_which_algorithms_interact(space):
    rng, together = np.random.default_rng(0), []
    surrogate, places = AdditiveSurrogate(space, rng), rng.uniform(-2, 2, (4, 90))
    surrogate.grouping = np.array([0, 1, 2, 0])
    distances = np.square(places[:, :, None] - places[:, None]) / 2
    targets = np.sin(places[0] * places[1]) + np.sin(places[2] * places[3])
    for _ in range(30):
        surrogate.regroup(distances, targets, 4)
        together.append(np.equal.outer(surrogate.grouping, surrogate.grouping))
    shares = np.mean(together[10:], axis=0)
    assert min(shares[0, 1], shares[2, 3]) > 0.9 > 0.1 > shares[0, 2]


def test_a_warm_start_goes_in_order_and_then_follows_what_the_losses_reveal(space):
    """The tables of the past were of two kinds, one of which liked boosting."""
    drawn = [p.choices for p in started("random", space).ask(40)]
    hints = [Hint(c, 1.0, [1.0 if c["learner"] == "Boosting" else -1.0]) for c in drawn]
    seen = searched(WarmStarted(hints, started("random", space)), 4, each=3)
    assert [each.proposal.choices for each in seen[:IN_ORDER]] == drawn[:IN_ORDER]
    assert {each.proposal.choices["learner"] for each in seen[IN_ORDER:]} == {"Boosting"}


def test_brackets_are_hyperbands():
    ladder = Ladder(rungs_for("rounds", 4, 1000))
    assert [rung.rounds for rung in ladder.rungs] == [1 / 9, 1 / 3, 1]
    assert [ladder.bracket() for _ in range(4)] == [(0, 9), (1, 5), (2, 3), (0, 9)]


@pytest.mark.parametrize(("telling", "start"), [(True, 0), (False, 1)])
def test_small_subsets_are_favoured_only_while_they_foretell_the_full_loss(telling, start):
    ladder, rng = Ladder(rungs_for("rows", 1, 100_000)), np.random.default_rng(0)
    ladder.record = [{0: x if telling else rng.normal(), 1: x, 2: x} for x in rng.normal(size=200)]
    assert [ladder.bracket()[0] for _ in range(9)][3:] == [start] * 6
