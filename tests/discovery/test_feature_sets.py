import numpy as np
import pytest
from cohorts import OUTCOMES, assay, intake_of, outcome_of, tables_of, through
from scipy.stats import false_discovery_control, hypergeom, kstest

import prognos
from prognos.clock import Deadline
from prognos.discovery.sets import at_least, false_discovery_rates, ranked_sets
from prognos.steps.numbers import Standardise


@pytest.fixture
def gmt(tmp_path):
    lines = [
        "\t".join([f"set {k}", "", *(f"G{j}" for j in range(10 * k, 10 * k + 20)), "unmeasured"])
        for k in range(58)
    ]
    (path := tmp_path / "sets.gmt").write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("task", ["multiclass", "survival"])
def test_a_set_of_many_weak_genes_leads_the_ranking_and_is_enriched(task, gmt, tmp_path):
    table, x = assay(400, task=task)
    risk = 0.6 * x.iloc[:, 100:120].sum(axis=1).to_numpy()
    table = table.assign(**outcome_of(risk, task, np.random.default_rng(1)))
    options = {"id": "sample", "ignore": "age", "feature_sets": gmt, "out": tmp_path / "run"}
    found = prognos.fit(table, **OUTCOMES[task], omics=x, effort="quick", **options).summary
    ranked, enriched = found["feature_sets"]["ranked"], found["feature_sets"]["enriched"]
    assert (ranked[0]["name"], ranked[0]["size"], ranked[0]["p_value"]) == ("set 10", 20, 0.001)
    assert {each["name"] for each in ranked if each["p_value"] < 0.02} <= {
        f"set {k}" for k in (9, 10, 11)
    }
    assert enriched[0]["name"] == "set 10"
    assert enriched[0]["q_value"] < 1e-4
    assert next(r for r in found["leaderboard"] if r["name"] == "the best set")["weight"] > 0.1
    assert (
        tables_of(tmp_path / "run")["feature-sets-by-their-link-with-the-outcome"].Set[0]
        == "set 10"
    )


def test_on_correlated_noise_the_least_corrected_p_value_is_uniform(gmt):
    least = []
    for seed in range(60):
        table, x = assay(60, seed=seed, shift=0)
        x += np.random.default_rng(seed + 100).normal(size=(60, 30)).repeat(20, axis=1)
        cohort = intake_of(table, id="sample", omics=x, feature_sets=gmt).cohort
        sample = through(cohort.sample("table", np.arange(60), Deadline()), Standardise())
        least.append(ranked_sets(sample, cohort.blocks["table"].names, seed)[0][0].p_value)
    assert np.sum(np.array(least) <= 0.05) <= 6
    assert kstest(least, "uniform").pvalue > 0.05


def test_the_tail_and_the_false_discovery_rates_match_scipy():
    rng = np.random.default_rng(0)
    sizes = rng.integers(3, 500, 200)
    hits = rng.integers(0, np.minimum(sizes, 30))
    chances = at_least(hits, sizes, 300, 8000)
    np.testing.assert_allclose(chances, hypergeom.sf(hits - 1, 8000, sizes, 300), rtol=1e-8)
    np.testing.assert_allclose(false_discovery_rates(chances), false_discovery_control(chances))
