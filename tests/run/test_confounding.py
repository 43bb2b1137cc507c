"""What only a batch or a covariate explains must show no gain."""

from itertools import product

import numpy as np
import pytest
from cohorts import OUTCOMES, assay, outcome_of, unranked

import prognos

GENES = 80


def batched(batches, task="binary", effect="means", shift=0.0, seed=0, rows=300):
    """Batches differ in their outcomes and in their genes. With `shift`, `g0` matters too."""
    (table, x), rng = assay(rows, GENES, seed, task), np.random.default_rng(seed + 100)
    batch = rng.integers(batches, size=rows)
    level = np.linspace(-1.5, 1.5, batches)[batch]
    table = table.assign(plate=[f"P{each}" for each in batch])
    table = table.assign(**outcome_of(level + shift * x.g0.to_numpy(), task, rng))
    if effect == "means":
        return table, x + level[:, None] * rng.normal(size=GENES) + rng.normal(
            size=(batches, GENES)
        )[batch]
    return table, x * np.exp(0.6 * level)[:, None]


def fitted(table, x, task="binary", **options):
    options = {"id": "sample", "omics": x, "effort": "quick", **options}
    return prognos.fit(table.drop(columns="age"), **OUTCOMES[task], **options)


def headline(run, suffix=""):
    key, metric = next(iter(run.model.task.metrics.items()))
    return unranked(run)["estimate"][key + suffix], 0 if suffix else metric.chance or 0


@pytest.mark.parametrize("effect", ["means", "variances"])
def test_without_either_option_the_batch_passes_for_a_signal(effect):
    assert headline(fitted(*batched(3, effect=effect), ignore="plate"))[0]["low"] > 0.6


@pytest.mark.parametrize("effect", ["means", "variances"])
@pytest.mark.parametrize(
    ("task", "option", "batches"),
    [
        ("binary", "batch", 6),
        *product(["binary", "regression", "survival"], ["batch", "adjust"], [3]),
    ],
)
def test_a_signal_that_is_only_batch_shows_no_gain(task, effect, option, batches):
    """An honest interval lies above chance in one cohort of forty, and there are fourteen here.

    So a cohort that shows any gain is answered by four more, which must all show none. Luck does
    not come back in them, and a leak does.
    """

    def gains(seed):
        run = fitted(*batched(batches, task, effect, seed=seed), task, **{option: "plate"})
        (estimate, chance), summary = headline(run, "_gain" * (option == "adjust")), run.summary
        signs = [not estimate["low"] < chance, bool(summary["signatures"])]
        if option == "batch":
            assert "plate" not in run.model.predictors
            assert summary["validation"]["batches_held_out"] == (batches == 6)
            signs.append((summary["gains"]["constant"][summary["metric"]]["low"] or 0) > 0)
        return any(signs), estimate["value"] - chance

    found = [gains(0)]
    if found[0][0] or found[0][1] >= 0.06:
        found += map(gains, range(1, 5))
        assert not any(claimed for claimed, _ in found[1:])
    assert np.mean([excess for _, excess in found]) < 0.06


@pytest.mark.parametrize(("option", "batches"), [("batch", 3), ("batch", 6), ("adjust", 3)])
def test_a_true_marker_is_found_among_batch_effects(option, batches):
    """An interval that rests on six held-out batches is wide, and varies much between cohorts."""
    seeds = range(3 if batches == 6 else 1)
    runs = [fitted(*batched(batches, shift=2.5, seed=s), **{option: "plate"}) for s in seeds]
    found = [headline(run, "_gain" * (option == "adjust")) for run in runs]
    assert np.mean([estimate["low"] - chance for estimate, chance in found]) > 0
    assert {run.summary["signatures"][0][0] for run in runs} == {"g0"}


def test_an_outcome_that_the_batch_settles_is_refused():
    table, x = batched(4)
    table["died"] = table.plate.isin(["P0", "P1"])
    with pytest.raises(prognos.InputError, match="'plate' all but settles the outcome"):
        fitted(table, x, batch="plate")


def test_a_gene_that_only_tracks_a_covariate_is_no_marker():
    (table, x), rng = assay(400, GENES), np.random.default_rng(1)
    age = (table.age.to_numpy() - 60) / 10
    x["ageing"] = age + rng.normal(0, 0.3, 400)
    table = table.assign(**outcome_of(2 * age + 1.5 * x.g0.to_numpy(), "binary", rng))
    run = prognos.fit(table, "died", id="sample", omics=x, adjust="age", effort="quick")
    assert run.summary["signatures"] == [["g0"]]
    assert "age" in run.model.used
    alone, both = run.summary["baselines"]["covariates alone"], run.summary["estimate"]
    gain = both["auc"]["value"] - alone["auc"]["value"]
    assert 0.03 < gain == pytest.approx(both["auc_gain"]["value"], abs=0.015)
    assert "clearly add to the covariates" in str(run)


def test_validation_and_updates_remember_the_batch():
    table, x = batched(3, rows=400)
    naive, careful = (fitted(table[:200], x, **{r: "plate"}).model for r in ("ignore", "batch"))
    later = table[200:]
    assert headline(prognos.validate(naive, later, omics=x))[0]["low"] > 0.6
    assert headline(prognos.validate(naive, later, omics=x, batch="plate"))[0]["low"] < 0.5
    assert headline(prognos.update(careful, later, omics=x, effort="quick"))[0]["low"] < 0.5
    with pytest.warns(prognos.InputWarning, match="Training had --batch plate"):
        prognos.validate(careful, later.drop(columns="plate"), omics=x)
