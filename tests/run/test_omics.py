"""Omics files beside the table of samples, from reading to prediction."""

import json
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cohorts import assay, intake_of, outcome_of, sequenced
from sklearn.metrics import roc_auc_score

import prognos
from prognos.annotations import assay_of
from prognos.cli import main
from prognos.data import matrices
from prognos.steps import gate

TABLE, X = assay(60, 120)


def matrix_of(omics, table=TABLE):
    block = intake_of(table, id="sample", omics=omics).block
    return pd.DataFrame(block.x, columns=block.names)


def as_r_writes(x, path):
    path.write_text(x.T.rename(columns=lambda name: name.replace("-", ".")).to_csv(sep="\t")[1:])


WAYS = {
    "rows.csv": lambda x, path: x.to_csv(path),
    "columns.csv": lambda x, path: x.T.to_csv(path),
    "columns.tsv.gz": lambda x, path: x.T.to_csv(path, sep="\t", index_label="gene"),
    "commas.csv": lambda x, path: x.T.to_csv(path, sep=";", decimal=","),
    "shuffled.csv": lambda x, path: x.iloc[::-1, ::-1].rename(str.lower).to_csv(path),
    "id last.csv": lambda x, path: x.assign(barcode=x.index).to_csv(path, index=False),
    "r.txt": as_r_writes,
    "rows.parquet": lambda x, path: pl.from_pandas(x.reset_index()).write_parquet(path),
    "columns.parquet": lambda x, path: pl.from_pandas(x.T.reset_index()).write_parquet(path),
    "rows.h5ad": lambda x, path: pytest.importorskip("anndata").AnnData(x).write_h5ad(path),
}


@pytest.mark.parametrize(
    ("name", "large"), sorted(set(product(WAYS, [False, True])) - {("id last.csv", True)})
)
def test_a_matrix_is_the_same_however_it_was_saved(name, large, tmp_path, monkeypatch):
    x = X.mask(np.random.default_rng(0).random(X.shape) < 0.02)
    monkeypatch.setattr(matrices, "PIECE", 3000)
    monkeypatch.setattr(matrices, "LARGE_FILE", 0 if large else matrices.LARGE_FILE)
    WAYS[name](x, tmp_path / name)
    pd.testing.assert_frame_equal(matrix_of(tmp_path / name), matrix_of(x))


@pytest.mark.parametrize("frame", [X.T, X.reset_index(), pl.from_pandas(X.T.reset_index())])
def test_a_frame_may_lie_either_way(frame):
    pd.testing.assert_frame_equal(matrix_of(frame), matrix_of(X))


def test_numbers_may_name_samples_and_genes(tmp_path):
    table = TABLE.assign(sample=np.arange(60) + 5000)
    x = X.set_axis(table["sample"]).set_axis(np.arange(120) + 100, axis=1)
    x.to_csv(tmp_path / "rows.csv")
    x.T.to_csv(tmp_path / "columns.csv", index_label="entrez")
    found = [matrix_of(each, table) for each in (x, x.T, *tmp_path.iterdir())]
    assert set(found[0]) == {"age", *map(str, x.columns)}
    for each in found[1:]:
        pd.testing.assert_frame_equal(each, found[0])


def test_a_column_of_descriptions_is_no_sample(tmp_path):
    x = X.T.assign(description="a gene", length=1000)
    x.to_csv(tmp_path / "genes.csv")
    pd.testing.assert_frame_equal(matrix_of(tmp_path / "genes.csv"), matrix_of(X))


def test_unmatched_samples_are_named_to_the_user_and_only_counted_in_public(tmp_path, capsys):
    TABLE[2:].to_csv(tmp_path / "table.csv", index=False)
    X[:-3].T.to_csv(tmp_path / "genes.csv")
    options = ["--target", "died", "--id", "sample", "--omics", tmp_path / "genes.csv"]
    options += ["--effort", "quick"]
    assert not main(list(map(str, ["fit", tmp_path / "table.csv", *options, "--out", tmp_path])))
    lost, said = {"S-0-0", "S-0-1", "S-0-57", "S-0-58", "S-0-59"}, capsys.readouterr().err
    assert all(repr(each) in said for each in lost)
    assert set(pd.read_csv(tmp_path / "private/unmatched.csv")["sample"]) == lost
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["n_rows"], summary["flow"]["set_aside"]) == (55, {"no sample in 'genes'": 3})
    assert all("S-0-" not in (tmp_path / f).read_text() for f in ("summary.json", "report.html"))
    assert not main(["fit", str(tmp_path / "study.toml"), "--out", str(tmp_path / "again")])
    assert len({(d / "model.prognos").read_bytes() for d in (tmp_path, tmp_path / "again")}) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"omics": X, "id": None}, "--omics needs --id"),
        ({"omics": X.rename("other {}".format)}, "none of the table's ids"),
        ({"omics": pd.concat([X, X[:1]])}, "the sample 's-0-0' twice"),
        ({"omics": pd.DataFrame(np.eye(60), X.index, X.index)}, "both as its headings and"),
        ({"omics": "absent.csv"}, "cannot be read"),
    ],
)
def test_a_matrix_that_cannot_be_joined_is_refused(options, message):
    with pytest.raises(prognos.InputError, match=message):
        intake_of(TABLE, **{"id": "sample", **options})


def test_a_few_clinical_columns_are_not_drowned_and_each_block_is_credited(tmp_path):
    (table, x), rng = assay(300, 2000), np.random.default_rng(1)
    idle = assay(300, 200, seed=2)[1].set_axis(x.index)
    risk = (table.age.to_numpy() - 60) / 5 + 2 * x.g0.to_numpy()
    table = table.assign(**outcome_of(risk, "binary", rng))
    x.to_csv(genes := tmp_path / "genes.csv")
    idle.T.to_csv(proteins := tmp_path / "proteins.csv")
    run = prognos.fit(table, "died", id="sample", omics=[genes, proteins], effort="quick")
    gains = {block["name"]: block["gain"] for block in run.summary["blocks"]}
    assert gains["table"]["low"] > 0 < gains["genes"]["low"]
    assert gains["proteins"]["value"] < 0.005
    assert {each["name"] for each in run.summary["features"][:2]} == {"age", "genes:g0"}
    predicted = run.model.predict(table, omics=[genes, proteins])
    pd.testing.assert_frame_equal(predicted, run.model.predict(table, omics=[proteins, genes]))
    with pytest.raises(prognos.InputError, match="needs --omics"):
        run.model.predict(table)
    with pytest.raises(prognos.InputError, match="S-0-299"):
        run.model.predict(table, omics=[x[:-1], idle])
    with pytest.raises(prognos.InputError, match="lacks 1 feature"):
        run.model.predict(table, omics=[x.drop(columns="g7"), idle])


@pytest.mark.parametrize("kind", ["counts", "abundances"])
def test_counts_and_abundances_are_recognised_and_depth_does_not_hide_the_signal(kind):
    def measured(seed):
        table, x = assay(200, 300, seed, shift=2.5)
        counts = sequenced(x, seed)
        return table, counts if kind == "counts" else counts.div(counts.sum(axis=1), axis=0)

    (table, x), (new, later) = measured(0), measured(1)
    run = prognos.fit(table, "died", id="sample", omics=x, ignore="age", effort="quick")
    assert run.intake.cohort.about.parts["omics"].assay == kind
    tried = " ".join(row["name"] for row in run.summary["leaderboard"] if row["status"] == "done")
    assert all(each in tried for each in ("per million", "log-ratios", "ranks", "presence"))
    assert set(run.summary["signatures"][0][:3]) == {"g0", "g1", "g2"}
    assert roc_auc_score(new.died, run.model.predict(new, omics=later).p_yes) > 0.87


@pytest.mark.parametrize("values", [X, (X > 0) + 1 * (X > 1), X.abs() * 100, 1 / (1 + np.exp(X))])
def test_other_measurements_are_not_taken_for_them(values):
    about = intake_of(TABLE, id="sample", omics=values).cohort.about
    assert about.parts["omics"].assay == "plain"


def test_a_model_is_validated_and_updated_with_new_omics():
    (table, x), (new, later) = assay(150, 200), assay(150, 200, seed=1)
    model = prognos.fit(table, "died", id="sample", omics=x, effort="quick").model
    auc = prognos.validate(model, new, omics=later.T).summary["estimate"]["auc"]["value"]
    assert auc == pytest.approx(roc_auc_score(new.died, model.predict(new, omics=later).p_yes))
    updated = prognos.update(model, new, omics=later, effort="quick").model
    assert roc_auc_score(table.died, updated.predict(table, omics=x).p_yes) > 0.8


def test_very_many_columns_are_thinned_inside_each_fold(monkeypatch):
    monkeypatch.setattr(gate, "MOST_COLUMNS", 150)
    monkeypatch.setattr(gate, "MOST_CELLS", 0)
    on_noise = [
        prognos.fit(table, "died", id="sample", omics=x, effort="quick").assessment.model["auc"]
        for table, x in (assay(80, 3000, seed, shift=0) for seed in range(5))
    ]
    assert np.mean([each.value for each in on_noise]) < 0.55
    table, x = assay(300, 3000)
    run = prognos.fit(table, "died", id="sample", omics=x, effort="quick")
    assert set(run.summary["signatures"][0][:3]) == {"g0", "g1", "g2"}


def test_files_with_the_same_features_are_told_apart_or_refused(tmp_path):
    (table, x), other = assay(150, 120), assay(150, 120, seed=1)[1]
    other = other.set_axis(x.index)
    for name, each in {"rna": other, "protein": x, "new-protein": x, "a": other, "b": x}.items():
        each.to_csv(tmp_path / f"{name}.csv")

    def files(*names):
        return [tmp_path / f"{name}.csv" for name in names]

    options = {"id": "sample", "max_features": 3, "effort": "quick", "ignore": "age"}
    model = prognos.fit(table, "died", omics=files("rna", "protein"), **options).model
    expected = model.predict(table, omics=files("protein"))
    for names in ("a", "b"), ("new-protein", "rna"):
        pd.testing.assert_frame_equal(model.predict(table, omics=files(*names)), expected)
    with pytest.raises(prognos.InputError, match="Several files have the features of 'protein'"):
        model.predict(table, omics=files("a", "b", "rna"))


@pytest.mark.parametrize("turned", [False, True])
def test_namesakes_are_merged_whatever_their_order(turned, tmp_path):
    x = X.rename(columns={"g5": "g4"})
    for each in x, x.iloc[:, ::-1]:
        (each.T if turned else each).to_csv(tmp_path / "x.csv")
        found = matrix_of(tmp_path / "x.csv")
        assert found.shape[1] == 120
        assert sorted(found.g4) == pytest.approx(sorted(np.maximum(X.g4, X.g5)), rel=1e-5)


def test_a_file_cannot_bring_back_the_outcome_or_an_ignored_column():
    died = (TABLE.died == "yes").to_numpy(float)
    x = X.assign(died=died + X.g9, status=died, age=TABLE.age.to_numpy())
    intake = intake_of(TABLE, id="sample", omics=x, ignore="age")
    assert set(intake.block.names) == set(X)
    assert [w.split()[0] for w in intake.warnings if "left out" in w] == ["'died'", "'status'"]
    assert "status" in intake_of(TABLE, id="sample", omics=x, keep="status").block.names


def test_a_note_on_a_samples_cells_does_not_name_it(tmp_path):
    x = X.T.astype(object)
    x.iloc[3, 7] = "failed"
    x.to_csv(tmp_path / "x.csv")
    said = " ".join(intake_of(TABLE, id="sample", omics=tmp_path / "x.csv").warnings)
    assert "in 1 sample" in said
    assert X.index[7] not in said


def test_whole_numbers_may_be_ids_in_any_column_of_a_frame():
    table, ids = TABLE.assign(sample=range(100, 160)), {"sample": range(100, 160)}
    assert matrix_of(X.reset_index(drop=True).assign(**ids), table).shape == matrix_of(X).shape


def test_a_signature_of_counts_has_its_own_importance_and_stays_one_when_updated():
    (table, x), (new, later) = assay(200, 200, shift=2.5), assay(100, 200, 1, shift=2.5)
    counts = sequenced(x)
    counts.iloc[0] = 0
    run = prognos.fit(table, "died", id="sample", omics=counts, max_features=3, effort="quick")
    assert run.intake.cohort.about.parts["omics"].assay == "counts"
    leading = run.summary["features"][:3]
    assert {each["name"] for each in leading} == {"g0", "g1", "g2"}
    assert not any(each["shuffled_with"] for each in leading)
    update = prognos.update(run.model, new, omics=sequenced(later, 1)).summary["update"]
    assert set(update["options"]) == {"unchanged", "recalibrated"}


def test_methylation_is_not_taken_for_abundances_though_its_sums_are_steady():
    rng = np.random.default_rng(0)
    beta = rng.random(200_000) * 0.8 + rng.random((20, 200_000)) * 0.2
    assert beta.sum(axis=1).std() < 1e-3 * beta.sum(axis=1).mean()
    assert [assay_of(x) for x in (beta * 0.9, beta / beta.sum(axis=1)[:, None])] == [
        "plain",
        "abundances",
    ]
