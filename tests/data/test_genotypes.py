import numpy as np
import pandas as pd
import pytest
from cohorts import intake_of
from pedigrees import drawn, plink2, written

import prognos
from prognos.data.genotypes.calls import DOSAGE, Calls
from prognos.data.genotypes.known import read_genes, read_priors
from prognos.data.genotypes.quality import hardy_weinberg
from prognos.data.genotypes.variants import Variants

X = np.where(np.random.default_rng(0).random((101, 150)) < 0.02, np.nan, drawn(101, 150))
X[:, ::7] = 2 - X[:, ::7]


@pytest.fixture
def bed(tmp_path):
    return tmp_path / "cohort.bed"


def taken(table, genotypes, **options):
    table = table.assign(died=np.arange(len(table)) % 2)
    return intake_of(table, id="IID", genotypes=genotypes, **options)


def dosages(intake):
    x = np.asarray(intake.block.x)[intake.positions]
    return pd.DataFrame(x, intake.labels["IID"], intake.block.names)


@pytest.mark.parametrize("people", [1, 2, 7, 64])
@pytest.mark.parametrize("hard", [True, False])
def test_packing_keeps_calls_exactly_and_dosages_within_a_hundredth(people, hard):
    x = X[:people].T if hard else np.abs(X[:people].T - 0.3)
    calls, every = Calls.of(x), np.arange(len(x))
    assert calls.packed.shape[1] == (-(-people // 4) if hard else people)
    np.testing.assert_allclose(calls.dosages(every), x, atol=0 if hard else 0.004)
    np.testing.assert_allclose(calls.coded(every, DOSAGE), np.nan_to_num(x), atol=0.004)
    calls.turn_round(every)
    both = Calls.stacked([Calls.of(X[:people].T), calls])
    expected = np.vstack([X[:people].T, 2 - x])
    np.testing.assert_allclose(both.dosages(np.arange(len(both))), expected, atol=0.004)


@pytest.mark.parametrize(
    ("options", "suffix"),
    [
        (["--make-pgen"], ".pgen"),
        (["--make-pgen", "vzs"], ""),
        (["--export", "vcf"], ".vcf"),
        (["--export", "vcf", "bgz", "id-paste=fid,iid"], ".vcf.gz"),
        (["--export", "bcf"], ".bcf"),
        (["--export", "bgen-1.2", "ref-first"], ".bgen"),
        (["--export", "bgen-1.3"], ".bgen"),
        (["--export", "A", "include-alt"], ".raw"),
        (["--export", "AD", "include-alt"], ".raw"),
    ],
)
def test_every_format_gives_the_same_genotypes(options, suffix, bed):
    table = written(bed, X)[5:].sample(frac=1, random_state=0)
    expected = dosages(taken(table, bed))
    np.testing.assert_array_equal(expected.rs1, X[table.index, 1])
    np.testing.assert_array_equal(expected.rs0, 2 - X[table.index, 0])
    pd.testing.assert_frame_equal(
        dosages(taken(table, f"{plink2(bed, *options)}{suffix}")), expected
    )


def test_a_file_for_each_chromosome_is_as_good_as_one(bed):
    table = written(bed, X)
    for chromosome in range(1, 6):
        order = ["--indiv-sort", "ascii"] * (chromosome == 3)
        plink2(bed, "--chr", chromosome, "--make-bed", *order, out=f"chr{chromosome}")
    pd.testing.assert_frame_equal(
        dosages(taken(table, bed.with_name("chr*"))), dosages(taken(table, bed))
    )


def test_a_vcf_may_have_dosages_lone_alleles_and_sites_of_three(tmp_path):
    people = [f"p{i}" for i in range(12)]
    sites = {
        "1\t10\trs1\tA\tG\t.\t.\t.\tGT:DS": ["0/0:0.1", "0|1:0.9", "./.:.", "0/1:."] * 3,
        "1\t20\t.\tC\tT\t.\t.\t.\tGT": ["0/0", "0/1", "./1", "0/0"] * 3,
        "1\t30\trs3\tC\tT,G\t.\t.\t.\tGT": ["0/2"] * 12,
        "X\t40\trs4\tC\tT\t.\t.\t.\tGT:DS": ["1:1", "0:0", "0/1:1", "0/0:0"] * 3,
        "X\t50\trs5\tC\tT\t.\t.\t.\tGT": ["1", "0", "0/1", "0/0"] * 3,
    }
    head = ["##fileformat=VCFv4.2", "##contig=<ID=1>", "##contig=<ID=X>"]
    head += [
        f'##FORMAT=<ID={k},Number=1,Type={t},Description="">'
        for k, t in (("GT", "String"), ("DS", "Float"))
    ]
    head += ["\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *people])]
    lines = head + ["\t".join([site, *calls]) for site, calls in sites.items()]
    (path := tmp_path / "a.vcf").write_text("\n".join(lines) + "\n")
    intake = taken(
        pd.DataFrame({"IID": people, "age": np.sqrt(np.arange(12))}), path, geno=1, mind=1
    )
    expected = {
        "rs1": [0.1, 0.9, np.nan, 1],
        "1:20:C:T": [0, 1, np.nan, 0],
        "rs4": [2, 0, 1, 0],
        "rs5": [2, 0, 1, 0],
    }
    np.testing.assert_allclose(
        dosages(intake)[list(expected)][:4], pd.DataFrame(expected), atol=0.005
    )
    assert "1 variant with more than two alleles" in " ".join(intake.notes)


def test_the_filters_leave_what_plinks_leave(bed):
    x, rng = drawn(300, 200), np.random.default_rng(1)
    x[:, 0], x[:, 1] = rng.random(300) < 0.01, 2 * (rng.random(300) < 0.3)
    x[:40, 2], x[7, 50:90] = np.nan, np.nan
    intake = taken(written(bed, x), bed)
    out = plink2(
        bed, "--maf", "--geno", "--mind", "--hwe", 1e-6, "--make-just-bim", "--make-just-fam"
    )
    variants, people = (
        pd.read_csv(f"{out}.{s}", sep=r"\s+", header=None)[1] for s in ("bim", "fam")
    )
    assert list(intake.block.names) == list(variants) == [f"rs{v}" for v in range(3, 200)]
    assert list(intake.labels["IID"]) == list(people)
    assert intake.flow == {"over 10% of genotypes missing": 1}


def test_equilibrium_is_asked_only_of_controls(bed):
    x = drawn(400, 120)
    x[1::2, 0] = 2 * (x[1::2, 0] > 0)
    x[::2, 1] = 2 * (x[::2, 1] > 0)
    assert taken(written(bed, x), bed).block.names[:2] == ("rs0", "rs2")


def test_the_exact_test_of_equilibrium_is_plinks(bed):
    x = drawn(200, 300, drift=0.2)
    written(bed, x)
    expected = pd.read_csv(f"{plink2(bed, '--hardy')}.hardy", sep="\t").P
    found = hardy_weinberg(np.full(300, 200), x.sum(axis=0), (x == 1).sum(axis=0))
    assert (expected < 0.01).sum() > 30
    np.testing.assert_allclose(found[expected < 0.01], expected[expected < 0.01], rtol=1e-4)


@pytest.mark.parametrize("told", [True, False])
def test_a_male_has_no_or_two_copies_of_x(told, bed):
    x, male = drawn(300, 160), np.arange(300) % 3 == 0
    x[male, 101:] = 2 * (drawn(300, 160, seed=1)[male, 101:] > 0.5) * (np.arange(100) % 2)[:, None]
    x[0, 101] = 1
    about = {"chromosome": ["1"] * 100 + ["23"] * 60, "sex": np.where(male, 1, 2) * told}
    found = dosages(taken(written(bed, x, **about), bed))
    assert found.shape[1] == 160
    assert np.isnan(found.rs101.iloc[0])
    assert (found.rs100[male] == 1).sum() == (x[male, 100] == 1).sum() > 20


def test_prior_scores_filter_variants_by_id_or_by_place(bed, tmp_path):
    table, scores = written(bed, X), tmp_path / "scores.tsv"
    scores.write_text("variant\tscore\n" + "".join(f"RS{v}\t{v}\n" for v in range(100)))
    assert taken(table, bed, variant_scores=scores).block.names == tuple(
        f"rs{v}" for v in range(90, 100)
    )
    assert taken(table, bed, variant_scores=scores, min_score=98).block.names == ("rs98", "rs99")
    scores.write_text(
        "## CADD\n#Chrom\tPos\tRef\tAlt\tRawScore\tPHRED\n"
        "1\t10\tG\tA\t0.1\t12\n1\t10\tG\tT\t0.2\t30\n"
        "X\t10\tG\tA\t0.3\t5\n"
    )
    variants = Variants.of([(f"v{c}", c, 10, "A", "G") for c in ("chr1", "chrX", "2")])
    np.testing.assert_array_equal(read_priors(scores, variants), [12, 5, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        "1 1000 2000 ABC\n1 30000 31000 DEF\n23 5 900 GHI\n",
        "track x\nchr1\t1000\t2000\tABC\t0\t+\nchr1\t30000\t31000\tDEF\nchrX\t5\t900\tGHI\n",
        '1\te\tgene\t1000\t2000\t.\t+\t.\tgene_id "E1"; gene_name "ABC";\n'
        "1\te\texon\t1\t90000\t.\t+\t.\tgene_name "
        '"NO";\n1\te\tgene\t30000\t31000\t.\t+\t.\tID=a;Name=DEF\n'
        'X\te\tgene\t5\t900\t.\t+\t.\tgene_id "GHI";\n',
        "Gene name,Gene start (bp),Gene end (bp),Chromosome/scaffold name\n"
        "ABC,1000,2000,1\nDEF,3e+04,31000.0,1\nGHI,5,900,X\n",
    ],
)
def test_a_variant_takes_the_nearest_genes_name(text, tmp_path):
    (path := tmp_path / "genes").write_text(text)
    places = [("1", 1500), ("1", 20_000), ("1", 90_000), ("X", 10), ("2", 1500), ("1", 0)]
    variants = Variants.of([(".", *place, "A", "G") for place in places])
    assert read_genes(path, variants) == ("ABC", "DEF", "", "GHI", "", "")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda bed: bed.write_bytes(bed.read_bytes()[:-9]), "cut short"),
        (lambda bed: bed.with_suffix(".bim").unlink(), r"needs cohort\.bim"),
        (lambda bed: bed.unlink(), "no such file"),
        (lambda bed: written(bed, X, iid=["p1"] * 101), "'p1' twice"),
        (lambda bed: written(bed, X, iid=list(map(str, range(101)))), "none of the table's ids"),
        (lambda bed: written(bed, 0 * X), "No variant"),
        (lambda bed: bed.with_suffix(".bim").write_text("a b\n"), r"bim, line 1 needs six"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(spoil, message, bed):
    table = written(bed, X)
    spoil(bed)
    with pytest.raises(prognos.InputError, match=message):
        taken(table, bed)


def test_a_table_of_phenotypes_is_read_as_plink_reads_it(bed):
    written(bed, X)
    lines = [
        f" F{i // 4}  p{i} {(1, 2, -9)[i % 3]} {-9 if i == 0 else i * 7 % 31}" for i in range(101)
    ]
    (path := bed.with_name("pheno.txt")).write_text("\n".join(["FID IID died age", *lines]))
    intake = intake_of(path, id="IID", genotypes=bed)
    assert (intake.cohort.task.name, len(intake.cohort), list(intake.excluded)) == (
        "binary",
        68,
        ["FID"],
    )
    assert np.isnan(dosages(intake).age.p0)


def test_y_is_left_out_by_its_number_too_and_costs_no_woman_her_place(bed):
    x = drawn(100, 100)
    x[:, 70:] = np.where(np.arange(100)[:, None] % 2, np.nan, 2 * (x[:, 70:] > 0))
    intake = taken(written(bed, x, chromosome=["1"] * 50 + ["26"] * 20 + ["24"] * 30), bed)
    assert (len(intake.cohort), len(intake.block.names)) == (100, 70)
