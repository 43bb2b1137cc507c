"""Each computation against a plain one, or another library's."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import skrebate
from cohorts import intake_of
from pedigrees import children, drawn, genome_of, plink2, written
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.metrics import log_loss

from prognos.clock import Deadline
from prognos.executor import InTurn
from prognos.genetics.bits import Bits, best_pairs, best_triples
from prognos.genetics.kinship import families, kinship
from prognos.genetics.relief import relief, surviving
from prognos.genetics.screening import screens
from prognos.genetics.tilting import Tilting, log_tail
from prognos.learners.polygenic import SparseScore
from prognos.screen import HERITABILITIES


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def chi_squared(x, cases):
    table = pd.crosstab(x @ 3 ** np.arange(x.shape[1]), cases)
    return stats.chi2_contingency(table, correction=False).statistic


def test_the_scan_gives_each_pairs_chi_squared_beyond_its_variants_own(rng):
    x, cases = drawn(333, 12), rng.random(333) < 0.3
    bits = Bits.of(genome_of(x), np.arange(12), np.arange(333), cases)
    expected = {
        pair: chi_squared(x[:, pair], cases) - sum(chi_squared(x[:, [v]], cases) for v in pair)
        for pair in combinations(range(12), 2)
    }
    pairs, gains = best_pairs(bits, 20, Deadline())
    assert list(map(tuple, pairs)) == sorted(expected, key=expected.get, reverse=True)[:20]
    np.testing.assert_allclose(gains, [expected[tuple(pair)] for pair in pairs], atol=0.02)


def test_a_pair_and_a_triple_without_main_effects_lead_their_scans(rng):
    x = rng.binomial(2, 0.5, (1000, 1100)).astype(float)
    for causal in [3, 1090], [5, 17, 40]:
        cases = rng.random(1000) < 0.25 + 0.5 * (x[:, causal].sum(axis=1) % 2)
        bits = Bits.of(
            genome_of(x), np.arange(1100 if len(causal) == 2 else 50), np.arange(1000), cases
        )
        found = best_pairs(bits, 5, Deadline())[0] if len(causal) == 2 else best_triples(bits, 5)
        assert found[0].tolist() == causal


@pytest.mark.parametrize("name", ["MultiSURF", "SURF", "ReliefF"])
def test_relief_gives_the_scores_of_scikit_rebate(name, rng):
    x, cases = drawn(90, 300 if name == "ReliefF" else 30), rng.random(90) < 0.4
    theirs = getattr(skrebate, name)(**{"n_neighbors": 10} if name == "ReliefF" else {})
    expected = theirs.fit(x, cases.astype(int)).feature_importances_
    # ReliefF's tenth neighbour may be any of several at one distance.
    tolerance = 0.4 * expected.std() if name == "ReliefF" else 1e-6
    assert np.abs(relief(x.T, cases, name.lower()) - expected).mean() < tolerance


@pytest.mark.parametrize("method", ["multisurf", "surf", "relieff"])
def test_an_interacting_pair_survives_iterative_removal(method, rng):
    x = rng.binomial(2, 0.5, (800, 150))
    cases = rng.random(800) < 0.1 + 0.8 * ((x[:, 3] + x[:, 90]) % 2)
    assert set(surviving(x.T, cases, method, 5)[:2]) == {3, 90}


def test_for_cases_the_test_of_interaction_is_logistic_regressions(rng):
    x = rng.binomial(2, 0.45, (5000, 2))
    y = rng.random(5000) < 0.1 + 0.1 * x[:, 0] + 0.15 * (x == 1).all(axis=1)
    cells, tilting = x @ [3, 1], Tilting.of(1.0 * y, False)
    tables = np.bincount(cells)[None], np.bincount(cells, tilting.residuals)[None]
    deviance, degrees = tilting.interactions(*tables, 2)
    losses = [
        log_loss(y, LogisticRegression(C=1e9, tol=1e-8).fit(d, y).predict_proba(d), normalize=False)
        for d in (np.hstack(np.eye(3)[x.T]), np.eye(9)[cells])
    ]
    assert (deviance[0], degrees[0]) == (pytest.approx(2 * (losses[0] - losses[1]), rel=0.01), 4)
    far = np.array([1100.0, 1300])
    np.testing.assert_allclose(log_tail(far, np.full(2, 4)), stats.chi2.logsf(far, 4), rtol=1e-4)


def test_large_additive_effects_on_a_skewed_quantity_are_no_interaction(rng):
    x = rng.binomial(2, 0.4, (20_000, 2))
    cells, tilting = x @ [3, 1], Tilting.of(x @ [2, 3] + rng.exponential(size=20_000), True)
    tables = np.bincount(cells)[None], np.bincount(cells, tilting.residuals)[None]
    assert tilting.interactions(*tables, 2)[0] < 10


def test_with_few_cases_the_tail_is_near_the_exact_one_where_the_normal_is_far_off():
    y, carriers, among_cases = np.arange(5000) < 25, 100, np.arange(4, 9)
    z = (among_cases - carriers * y.mean()) / np.sqrt(y.var() * carriers * (1 - carriers / 5000))
    found = Tilting.of(1.0 * y, False).trends(z, np.tile([4900.0, 100, 0], (5, 1)))
    exact = stats.hypergeom.logsf(among_cases - 1, 5000, 25, carriers)
    assert np.abs(found - exact).max() < 1.2 < 5 < (exact - stats.norm.logsf(z)).min()


def test_kinship_is_kings(tmp_path):
    x = drawn(30, 2000)
    x[:5], x[::3, ::9] = children(x[5:10], x[10:15]), np.nan
    written(bed := tmp_path / "a.bed", x)
    table = pd.read_csv(
        f"{plink2(bed, '--make-king-table', 'counts', 'cols=+ibs1')}.kin0", sep="\t"
    )
    first, second = (
        table.filter(like=f"ID{k}").iloc[:, -1].str[1:].astype(int).to_numpy() for k in (1, 2)
    )
    mixed = 2 * table.HETHET + table.HET1_HOM2 + table.HET2_HOM1
    found = kinship(genome_of(x), np.arange(2000), first, second)
    np.testing.assert_allclose(found, (table.HETHET - 2 * table.IBS0) / mixed, atol=1e-6)


def test_relatives_are_one_family_and_a_population_is_not():
    x = drawn(400, 3000, drift=0.1)
    x[0], x[2], x[4] = children(x[[10, 10, 10]], x[[12, 12, 14]])
    x[1] = x[3]
    family = families(genome_of(x), InTurn())
    together = {
        frozenset(np.flatnonzero(family == f).tolist()) for f in family if sum(family == f) > 1
    }
    assert together == {frozenset({0, 2, 4, 10, 12, 14}), frozenset({1, 3})}


@pytest.mark.parametrize("inbred", [False, True])
def test_in_a_breeding_population_no_families_are_made(inbred, rng):
    x = children(*drawn(8, 2000)[rng.integers(8, size=(2, 300))])
    assert families(genome_of(2.0 * rng.binomial(1, x / 2) if inbred else x), InTurn()) is None


@pytest.fixture
def screened(tmp_path, rng):
    x = drawn(300, 500, drift=0.1)
    table = written(tmp_path / "a.bed", x).assign(age=rng.normal(size=300))
    table["y"] = x @ rng.normal(0, 0.08, 500) + x[:, 9] + table.age + rng.normal(size=300)
    cohort = intake_of(table, "y", id="IID", genotypes=tmp_path / "a.bed", hwe=0).cohort
    rows = np.arange(40, 300)
    screen = screens(cohort, [np.arange(250), rows], 1e6, rng, InTurn(), Deadline())[1]
    basis, x = (
        screen.background.basis,
        screen.genome.centred(np.arange(len(screen.squares)), rows).T,
    )
    return screen, x, x - basis @ (basis.T @ x)


def test_ancestry_is_the_folds_own_first_component(screened):
    screen, x, _ = screened
    ancestry = screen.background.ancestry
    expected = PCA(1).fit_transform((x / screen.genome.spreads)[:, ancestry.variants])
    assert ancestry.scores.shape == (260, 1)
    assert abs(np.corrcoef(ancestry.scores.T, expected.T)[0, 1]) > 0.999
    np.testing.assert_allclose(
        x[:, ancestry.variants] @ ancestry.loadings.T, ancestry.scores, atol=1e-3
    )


def test_gblup_solves_the_mixed_model_at_every_heritability(screened):
    screen, _, x = screened
    variances = screen.genome.spreads**-2.0 / x.shape[1]
    for share, weights in zip(HERITABILITIES, screen.polygenic[0], strict=True):
        kernel = x * variances @ x.T + (1 / share - 1) * np.eye(len(x))
        expected = variances * (x.T @ np.linalg.solve(kernel, screen.background.residuals[0]))
        assert np.linalg.norm(weights[0] - expected) < 0.06 * np.linalg.norm(expected)


@pytest.mark.parametrize("ridge", [0, 1])
def test_the_sparse_score_is_scikit_learns_elastic_net(screened, ridge):
    screen, _, x = screened
    y, lengths = screen.background.residuals[0], np.linalg.norm(x, axis=0)
    l1, l2 = 2.3 * y.std() / len(y), ridge / len(y)
    expected = (
        ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-8).fit(x / lengths, y).coef_ / lengths
    )
    assert np.count_nonzero(expected) > 5
    found = SparseScore(ridge, (4, 2.3)).weights(screen)[1, 0]
    np.testing.assert_allclose(found, expected, atol=3e-3)
