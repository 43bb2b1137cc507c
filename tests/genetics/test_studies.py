"""Whole studies of simulated genomes, whose truth is known."""

import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from cohorts import OUTCOMES, intake_of, noise, outcome_of, risks, tables_of, unranked
from pedigrees import children, drawn, plink2, written
from sklearn.metrics import roc_auc_score

import prognos
from prognos.cli import main
from prognos.model.file import model_bytes
from prognos.search import portfolio


@pytest.fixture
def bed(tmp_path):
    return tmp_path / "cohort.bed"


def cohort(bed, x, risk, task="binary", seed=1, **about):
    return written(bed, x, **about).assign(**outcome_of(risk, task, np.random.default_rng(seed)))


def fitted(table, bed, task="binary", **options):
    return prognos.fit(table, **OUTCOMES[task], id="IID", genotypes=bed, effort="quick", **options)


def pure(a, b):
    """An interaction whose variants have no effect by themselves."""
    return ((a == 1) - np.mean(a == 1)) * ((b == 1) - np.mean(b == 1))


def test_a_locus_and_a_pair_are_found_for_every_task(task, bed, tmp_path):
    x = drawn(1000, 400)
    x[:, 11] = np.where(np.arange(1000) % 20, x[:, 10], x[:, 11])
    table = cohort(bed, x, 1.2 * (x[:, 10] - 0.6) + 6 * pure(x[:, 150], x[:, 390]), task)
    (genes := tmp_path / "genes.txt").write_text("1 1090000 1110000 GENE\n")
    run = fitted(table, bed, task, genes=genes, out=tmp_path / "run")
    summary, tables = run.summary, tables_of(tmp_path / "run")
    assert {row["status"] for row in summary["leaderboard"]} == {"done"}
    assert [each["features"] for each in summary["interactions"]] == [["rs150", "rs390"]]
    ((name, gene, linked),) = [
        (e["name"], e["gene"], e["n_linked"]) for e in summary["genetics"]["loci"]
    ]
    assert (name, gene, linked) in [("rs10", "GENE", 1), ("rs11", "", 1)]
    leading = {
        frozenset([each["name"], *each["shuffled_with"]]) for each in summary["features"][:3]
    }
    assert leading == set(map(frozenset, [["rs10", "rs11"], ["rs150"], ["rs390"]]))
    assert tables["rs150-by-rs390"].shape == (3, 4)
    assert "Manhattan plot" in (tmp_path / "run/report.html").read_text()
    why = prognos.load(tmp_path / "run").explain(table[:9], genotypes=bed)
    parts = why.filter(regex=r"^(rs\d+|other variants)$")
    np.testing.assert_allclose(why.baseline + parts.sum(axis=1), why.link, atol=1e-4)


@pytest.mark.parametrize("columns", [20, 600])
def test_columns_of_a_plain_table_get_the_same_learners(columns):
    x = drawn(1800, columns)
    risk = 7 * pure(x[:, 3], x[:, 17])
    table = (
        pd.DataFrame(x)
        .add_prefix("v")
        .assign(**outcome_of(risk, "binary", np.random.default_rng(1)))
    )
    run = prognos.fit(table[:900], "died", effort="quick")
    assert set(unranked(run)["interactions"][0]["features"]) == {"v3", "v17"}
    assert ("genetics" in run.summary) == (columns == 600)
    ours = run.model.predict(table[900:]).p_yes
    assert (
        roc_auc_score(table.died[900:], ours) > roc_auc_score(table.died[900:], risk[900:]) - 0.025
    )


def test_sparse_counts_and_tick_boxes_are_not_taken_for_genotypes():
    rng = np.random.default_rng(0)
    for x in rng.random((100, 600)) < 0.05, rng.integers(3, size=(100, 600)):
        table = pd.DataFrame(1 * x).add_prefix("v").assign(y=np.arange(100) % 2)
        assert not intake_of(table, "y").cohort.genome_wide


def test_ancestry_predicts_but_gives_no_gain_and_no_significant_variant(bed):
    hits, gains = 0, []
    for seed in range(6):
        x, task = drawn(400, 1500, seed, drift=0.12), ["binary", "regression"][seed % 2]
        run = fitted(cohort(bed, x, 3 * (np.arange(400) % 2 - 0.5), task, seed + 50), bed, task)
        key, metric = next(iter(run.model.task.metrics.items()))
        assert unranked(run)["estimate"][key]["low"] > metric.chance + 0.15
        gains.append(run.summary["estimate"][f"{key}_gain"])
        hits += bool(run.summary["genetics"]["loci"] or run.summary["interactions"])
        assert run.summary["genetics"]["inflation"] < 1.25
    assert hits <= 1
    assert max(gain["low"] for gain in gains) <= 0
    assert np.mean([gain["value"] for gain in gains]) < 0.01


def test_tests_hold_among_relatives_with_a_polygenic_trait(bed):
    rng = np.random.default_rng(0)
    x = children(*drawn(24, 2000)[rng.integers(24, size=(2, 40)).repeat(15, axis=1)])
    table = cohort(bed, x, x[:, :1600] @ rng.normal(0, 0.12, 1600), "regression")
    with pytest.warns(prognos.InputWarning, match="Nearly everyone is related"):
        run = fitted(table, bed, "regression")
    tests = pd.DataFrame(run.loci.table()).query("chromosome == '5'")
    assert 0.75 < np.square(tests.z).mean() < 1.35
    assert np.square(np.corrcoef(x[:, 1600:].T, table.pressure)[-1, :-1]).mean() * 600 > 4
    assert unranked(run)["estimate"]["r2_gain"]["low"] > 0


def test_p_values_and_effects_are_plinks(bed):
    x, rng = drawn(2000, 200), np.random.default_rng(0)
    table = written(bed, x).assign(age=rng.normal(size=2000))
    table["pressure"] = 10 * (table.age + 0.12 * x[:, 5] + rng.normal(size=2000))
    ours = pd.DataFrame(fitted(table, bed, "regression", adjust="age").loci.table())
    table.rename(columns={"IID": "#IID"}).to_csv(
        file := bed.with_name("table"), sep="\t", index=False
    )
    options = (
        "--pheno",
        file,
        "--pheno-name",
        "pressure",
        "--covar-name",
        "age",
        "--glm",
        "hide-covar",
    )
    theirs = pd.read_csv(f"{plink2(bed, *options)}.pressure.glm.linear", sep="\t")
    np.testing.assert_allclose(ours.effect, theirs.BETA, atol=0.01)
    np.testing.assert_allclose(np.log(ours.p_value), np.log(theirs.P), atol=0.03, rtol=0.05)


def test_a_variant_that_matters_only_in_smokers_is_an_interaction(bed):
    x, smokes = drawn(2000, 300), np.arange(2000) % 5 < 2
    table = cohort(bed, x, 1.5 * smokes * (x[:, 7] - 0.6) + smokes + x[:, 99] - 1)
    run = fitted(table.assign(smoker=np.where(smokes, "yes", "no")), bed, out=bed.with_name("run"))
    assert [each["features"] for each in run.summary["interactions"]] == [["rs7", "smoker"]]
    assert list(tables_of(bed.with_name("run"))["rs7-by-smoker"]) == [
        "rs7",
        "smoker: no",
        "smoker: yes",
    ]


def test_neighbours_that_tag_one_haplotype_are_set_aside(bed):
    x = drawn(1500, 200)
    run = fitted(cohort(bed, x, 6 * pure(x[:, 3], x[:, 4])), bed)
    assert (unranked(run)["interactions"], run.summary["genetics"]["scan"]["linked"]) == ([], 1)


def test_past_the_size_of_a_full_scan_the_sets_are_scanned(bed, tmp_path, monkeypatch):
    whole = portfolio.plan
    monkeypatch.setattr("prognos.run.analysis.plan", lambda *a: replace(whole(*a), scan=1.2e6))
    x = drawn(800, 3000)
    table = cohort(bed, x, 6 * pure(x[:, 100], x[:, 2900]))
    (genes := tmp_path / "genes").write_text("1 9000000 11000000 A\n5 289000000 291000000 B\n")
    (sets := tmp_path / "sets.gmt").write_text("pathway\t\tA\tB\n")
    summary = unranked(fitted(table, bed, genes=genes, feature_sets=sets))
    assert summary["genetics"]["scan"]["pairs"] < summary["genetics"]["scan"]["of"] / 20
    assert (summary["interactions"][0]["genes"], summary["estimate"]["auc"]["low"] > 0.7) == (
        ["A", "B"],
        True,
    )


def test_a_rare_outcome_is_boosted_on_subsets_and_stays_calibrated(bed):
    x = drawn(12_000, 120)
    table = cohort(bed, x, -4.6 + 1.2 * x[:, 0] * (x[:, 60] > 0) + 0.5 * x[:, 100])
    run = fitted(table[:6000], bed)
    trial = next(t for t in run.result.ledger.done if "subsets" in t.pipeline.name)
    rate = (table.died == "yes").mean()
    assert run.model.task.respond(trial.scores[2])[1].mean() == pytest.approx(rate, rel=0.25)
    assert run.model.predict(table[6000:], genotypes=bed).p_yes.mean() == pytest.approx(
        rate, rel=0.15
    )


@pytest.fixture(scope="module")
def polygenic(tmp_path_factory):
    bed, x = tmp_path_factory.mktemp("polygenic") / "cohort.bed", drawn(900, 300, drift=0.05)
    x[np.random.default_rng(0).random(x.shape) < 0.01] = np.nan
    alleles = {"allele_2": np.where(np.arange(300) % 10, "G", "T")}
    risk = np.nan_to_num(x) @ np.random.default_rng(1).normal(0, 0.3, 300)
    table = cohort(bed, x, risk, "regression", **alleles)
    return (
        fitted(table[:700], bed, "regression", out=bed.with_name("run"), report=False),
        table[700:],
        bed,
        x,
        alleles,
    )


def test_plink_scores_with_the_weights_and_gets_the_models_additive_part(polygenic):
    run, new, bed, *_ = polygenic
    out = plink2(
        bed, "--score", bed.with_name("run") / "polygenic.tsv", "header", "cols=+scoresums"
    )
    theirs = pd.read_csv(f"{out}.sscore", sep="\t").SCORE1_SUM[700:]
    ours = run.model.predict(new, genotypes=bed).prediction
    assert np.corrcoef(theirs, ours)[0, 1] > 0.98
    assert np.polyfit(theirs, ours, 1)[0] == pytest.approx(1, abs=0.15)


def test_order_ids_swapped_alleles_and_the_other_strand_change_no_prediction(polygenic, tmp_path):
    run, new, bed, x, alleles = polygenic
    expected, other = risks(run.model, new, genotypes=bed), tmp_path / "other.bed"
    first, second, swap = np.full(300, "A"), alleles["allele_2"], np.arange(300) % 3 == 0
    about = {"allele_1": np.where(swap, second, first), "allele_2": np.where(swap, first, second)}
    written(other, np.where(swap, 2 - x, x), sid=["."] * 300, **about)
    np.testing.assert_allclose(risks(run.model, new[::-1], genotypes=other)[::-1], expected)
    np.testing.assert_allclose(risks(run.model, new[:1], genotypes=other), expected[:1])
    written(other, x, allele_1=["T"] * 300, allele_2=np.where(second == "G", "C", "A"))
    with pytest.warns(prognos.InputWarning) as said:
        flipped = risks(run.model, new, genotypes=other)
    assert "either strand" in str(said[0].message)
    assert np.abs(flipped - expected).std() < 0.25 * expected.std()


def test_a_few_absent_variants_are_counted_and_many_are_refused(polygenic, tmp_path):
    run, new, bed, x, _ = polygenic
    with pytest.warns(prognos.InputWarning, match="3 were absent"):
        found = risks(
            run.model, new, genotypes=plink2(bed, "--exclude-snps", "rs1-rs3", "--make-pgen")
        )
    written(
        tmp_path / "gaps.bed",
        np.where(np.isin(np.arange(300), [1, 2, 3]), np.nan, x),
        **polygenic[4],
    )
    np.testing.assert_allclose(found, risks(run.model, new, genotypes=tmp_path / "gaps.bed"))
    with pytest.raises(prognos.InputError, match="lacks 120 of the model's 300 variants"):
        run.model.predict(new, genotypes=plink2(bed, "--chr", "1-3", "--make-bed", out="few"))
    with pytest.raises(prognos.InputError, match="needs --genotypes"):
        run.model.predict(new)


def test_the_commands_and_onnx_take_genotypes(polygenic, tmp_path):
    run, new, bed, *_ = polygenic
    new.to_csv(table := tmp_path / "new.csv", index=False)
    for name in "validate", "update":
        line = name, bed.with_name("run"), table, "--genotypes", bed, "--out", tmp_path / name
        assert not main(list(map(str, line)))
        summary = json.loads((tmp_path / name / "summary.json").read_text())
        assert summary["estimate"]["r2"]["low"] > 0.2
    assert not main(
        [
            "fit",
            str(table),
            "--target",
            "pressure",
            "--id",
            "IID",
            "--genotypes",
            str(bed),
            "--no-report",
            "--jobs",
            "1",
            "--out",
            str(tmp_path / "a"),
        ]
    )
    assert not main(
        ["fit", str(tmp_path / "a/study.toml"), "--jobs", "2", "--out", str(tmp_path / "b")]
    )
    assert len({model_bytes(prognos.load(tmp_path / name)) for name in "ab"}) == 1
    run.model.export(tmp_path / "m.onnx")
    numbers = np.asarray(run.model.inputs(new, genotypes=bed)[1])
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(
        ["prediction"], {"numbers": numbers}
    )
    np.testing.assert_allclose(found, risks(run.model, new, genotypes=bed)[:, 0], rtol=1e-5)


def test_a_signature_of_variants_needs_only_those(bed):
    x = drawn(800, 500)
    table = cohort(bed, x, 1.5 * (x[:, 8] - x[:, 300]))
    model = fitted(table, bed, max_features=2).model
    assert set(model.predictors) == {"rs8", "rs300"}
    written(few := bed.with_name("few.bed"), x[:, [300, 8]], sid=["rs300", "rs8"])
    assert roc_auc_score(table.died, model.predict(table, genotypes=few).p_yes) > 0.75


def test_genotypes_go_with_omics_sites_and_a_budget(bed):
    x, genes = drawn(600, 300), noise(600, 150, 0).drop(columns="y")
    table = cohort(bed, x, 1.5 * (x[:, 8] - 0.6) + 2 * genes.g0.to_numpy()).assign(
        site=np.arange(600) % 3
    )
    run = fitted(table, bed, omics=genes.set_axis(table.IID), site="site")
    assert all(block["gain"]["value"] > 0.01 for block in unranked(run)["blocks"])
    assert "budget ran out" in " ".join(fitted(table, bed, budget=0.01).summary["warnings"])


@pytest.mark.parametrize("design", ["repeats", "twins", "weights", "sex"])
def test_no_design_makes_noise_significant(design, bed):
    x, rng, options = drawn(500, 800), np.random.default_rng(3), {}
    shared, male = rng.normal(size=500), np.arange(500) % 2 == 0
    about = {"chromosome": ["1"] * 400 + ["2"] * 300 + ["X"] * 100} if design == "sex" else {}
    if design == "twins":
        x, shared = x[:250].repeat(2, axis=0), shared[:250].repeat(2)
    if design == "sex":
        x[male, 700:], shared = 2 * rng.binomial(1, x[male, 700:] / 2), shared + 3 * male
    table = written(bed, x, **about).assign(pressure=shared)
    if design == "repeats":
        table = pd.concat([table] * 4)
    if design == "weights":
        table, options = table.assign(w=np.where(rng.random(500) < 0.2, 10, 1)), {"weight": "w"}
    table["pressure"] += rng.normal(0, 0.3, len(table))
    summary = unranked(fitted(table, bed, "regression", **options))
    assert (summary["interactions"], summary["genetics"]["loci"]) == ([], [])
    assert 0.75 < summary["genetics"]["inflation"] < 1.25


def test_calls_that_are_missing_or_of_no_named_allele_are_not_passed_over(polygenic, tmp_path):
    run, new, _, x, alleles = polygenic
    written(
        other := tmp_path / "a.bed", np.where(np.arange(900)[:, None] == 700, np.nan, x), **alleles
    )
    with pytest.warns(prognos.InputWarning, match="For 1 of the people"):
        assert run.model.predict(new[:2], genotypes=other).outside.tolist() == ["genotypes", ""]
    head = " ".join(["FID IID PAT MAT SEX PHENOTYPE", *(f"rs{v}_0" for v in range(300))])
    (raw := tmp_path / "a.raw").write_text(f"{head}\n0 p700 0 0 0 0{' 0' * 300}\n")
    for file in other, raw:
        with pytest.raises(prognos.InputError, match="lacks 300"):
            run.model.predict(new[:1], genotypes=file)
