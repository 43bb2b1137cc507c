"""Genetics: epistasis, the pair scan, Relief, real traits, error rates and power, and a biobank."""

import argparse
import subprocess
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import create_bed, open_bed, to_bed
from scipy.special import ndtri
from sklearn.metrics import r2_score, roc_auc_score
from speed import command

import prognos
from prognos.blocks.genome import Genome
from prognos.clock import Deadline
from prognos.data.genotypes.calls import Calls
from prognos.data.genotypes.variants import Variants
from prognos.executor import threads
from prognos.genetics.bits import Bits, best_pairs
from prognos.genetics.relief import relief

TRAITS = {
    ("mice_gemma", "mouse_hs1940.bed"): ["CD8", "MCH"],
    ("mice_bglr", "mice.bed"): [
        *("Obesity.BMI", "Obesity.BodyLength", "Obesity.EndNormalBW", "Biochem.HDL"),
        *("Biochem.LDL", "Biochem.ALP", "Biochem.Tot.Cholesterol", "Biochem.Glucose"),
    ],
}


def timed(work: object, *arguments: object, **options: object) -> tuple:
    started = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - started


def quietly(*line: object) -> None:
    subprocess.run(list(map(str, line)), check=True, capture_output=True)


def held_out(rows: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(rows) % 3 == 0


def gametes(args: argparse.Namespace, scratch: Path) -> None:
    """The columns are shuffled and renamed, since their names and places give the answer."""
    for path in sorted(args.folder.glob("gametes/*")):
        table, results, out = pd.read_csv(path), [], scratch / "run"
        names = np.random.default_rng(0).permutation(table.columns.drop("target"))
        causal = [table[name].fillna(-1).round() for name in names if name[0] != "N"]
        table = table[[*names, "target"]].set_axis(
            [*map("v{}".format, range(len(names))), "y"], axis=1
        )
        score = roc_auc_score if table.y.nunique() == 2 else r2_score
        for test in (held_out(len(table), seed) for seed in args.splits):
            table[~test].to_csv(train := scratch / "train.csv", index=False)
            seconds, _ = command(
                "-m", "prognos", "fit", train, "--target", "y", "--out", out, "--overwrite"
            )
            ours = prognos.load(out).predict(table[test]).filter(["p_1", "prediction"]).iloc[:, 0]
            told = table.y.where(~test).groupby(causal).transform("mean").fillna(table.y.mean())
            results.append([score(table.y[test], ours), score(table.y[test], told[test]), seconds])
        summary = pd.read_json(out / "summary.json", typ="series")
        found = [[names[int(n[1:])] for n in each["features"]] for each in summary.interactions]
        print(
            "{}: {:.3f}, or {:.3f} if told the SNPs; {:.1f} s;".format(
                path.name, *np.mean(results, 0)
            ),
            found,
        )


def scan(args: argparse.Namespace, scratch: Path) -> None:
    """One thread each. Ours starts from the same file."""
    rng = np.random.default_rng(0)
    for people, variants in (1600, 5000), (20_000, 3000):
        calls = rng.binomial(2, rng.uniform(0.05, 0.5, variants), (people, variants))
        cases, names = rng.random(people) < 0.5, [f"v{v}" for v in range(variants)]
        about = {
            "pheno": (1 + cases).astype(str),
            "sex": np.ones(people),
            "chromosome": ["1"] * variants,
        }
        to_bed(scratch / "scan.bed", calls.astype(np.int8), {**about, "sid": names})

        def ours(cases: np.ndarray = cases, names: list[str] = names) -> None:
            read = open_bed(scratch / "scan.bed").read(dtype="int8", num_threads=1).T
            rows, every = np.arange(len(cases)), np.arange(len(names))
            genome = Genome(Calls.of(read), rows, every, Variants.unplaced(names), True)
            with threads(1):
                best_pairs(Bits.of(genome, every, rows, cases), 200, Deadline())

        ours()
        line = "plink1.9", "--bfile", scratch / "scan", "--fast-epistasis", "boost", "--threads", 1
        own, theirs = timed(ours)[1], timed(quietly, *line, "--out", scratch / "plink")[1]
        print(f"{people:,} x {variants:,}: {own:.2f} s, {theirs / own:.1f} times as fast as PLINK")


def multisurf(args: argparse.Namespace, scratch: Path) -> None:
    from skrebate import MultiSURF

    table = pd.read_csv(args.folder / "gametes/gametes_2way_1000atts_0.4H.csv.gz")
    x, y = table.drop(columns="target").to_numpy(), table.target.to_numpy()
    with threads(1):
        ours, own = timed(relief, x.T, y > 0, "multisurf")
        fitted, theirs = timed(MultiSURF().fit, x.astype(float), y)
    apart = np.abs(ours - fitted.feature_importances_).max()
    print(f"{own:.2f} s, {theirs / own:.0f} times as fast as skrebate; scores within {apart:.0e}")


def gblup(x: np.ndarray, fixed: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """With standardised markers, and the heritability of the highest likelihood."""
    x = np.nan_to_num((x - np.nanmean(x, axis=0)) / (np.nanstd(x, axis=0) + 1e-9))
    kernel = (x @ x.T / x.shape[1]).astype(float)
    values, vectors = np.linalg.eigh(kernel[np.ix_(~test, ~test)])
    turned, design, fits = vectors.T @ y[~test], vectors.T @ fixed[~test], []
    for penalty in np.geomspace(0.1, 100, 40):
        root = (values + penalty) ** -0.5
        slopes = np.linalg.lstsq(design * root[:, None], turned * root)[0]
        left = (turned - design @ slopes) * root
        cost = len(left) * np.log(left @ left) - 2 * np.log(root).sum()
        fits.append(
            (cost, fixed[test] @ slopes + kernel[np.ix_(test, ~test)] @ vectors @ (left * root))
        )
    return min(fits, key=lambda fit: fit[0])[1]


def trait(folder: Path, case: tuple) -> dict:
    """Both are given the mice's sex."""
    warnings.simplefilter("ignore")
    place, name, seed = case
    if place:
        bed, table = folder.joinpath(*place), pd.read_csv(folder / place[0] / "pheno.csv.gz")
        table = table.rename(columns={"GENDER": "sex"})[["IID", "sex", name]].dropna()
        x = pd.DataFrame(open_bed(bed).read(), open_bed(bed).iid).loc[table.IID].to_numpy()
        fixed, files, options = (
            pd.get_dummies(table.sex).to_numpy(float),
            {"genotypes": bed},
            {"id": "IID"},
        )
    else:
        table = pd.read_csv(folder / "wheat599.csv.gz")
        table = table.iloc[:, 6:].assign(**{name: table[name]})
        x, fixed, files, options = table.to_numpy()[:, :-1], np.ones((len(table), 1)), {}, {}
    test, y = held_out(len(table), seed), table[name].to_numpy()
    run, seconds = timed(prognos.fit, table[~test], name, **files, **options, jobs=1)
    ours = r2_score(y[test], run.model.predict(table[test], **files).prediction)
    return {
        "trait": name,
        "ours": ours,
        "GBLUP": r2_score(y[test], gblup(x, fixed, y, test)),
        "s": seconds,
    }


def traits(args: argparse.Namespace, scratch: Path) -> None:
    named = [
        *((p, n) for p, own in TRAITS.items() for n in own),
        *((None, f"yield_env{k}") for k in (1, 2, 4, 5)),
    ]
    cases = [(*each, seed) for each in named for seed in args.splits]
    with ProcessPoolExecutor() as pool:
        means = pd.DataFrame(pool.map(partial(trait, args.folder), cases)).groupby("trait").mean()
    print(pd.concat([means, means.mean().to_frame("mean").T]).round(3).to_string())


def structured(bed: Path, planted: int, seed: int) -> dict:
    """Each population has its own mean. Odd seeds give cases and controls."""
    warnings.simplefilter("ignore")
    rng, table = np.random.default_rng(seed), pd.read_csv(bed.with_name("people.csv"))
    y = rng.normal(size=5)[pd.factorize(table.population)[0]] + rng.normal(size=len(table))
    with open_bed(bed) as file:
        chosen = np.sort(rng.choice(file.sid_count, planted, replace=False))
        x, names = file.read(np.s_[:, chosen]), file.sid[chosen]
    y += ((x - x.mean(axis=0)) / x.std(axis=0)) @ np.full(planted, 0.4)
    table = table[["IID"]].assign(y=1 + (y > np.quantile(y, 0.7)) if seed % 2 else y)
    run = prognos.fit(table, "y", id="IID", genotypes=bed, effort="quick", seed=seed, jobs=1)
    found = run.loci.summary(run.intake.block.names)
    if not planted:
        hits = bool(found["genetics"]["n_significant"]), bool(found["interactions"])
        return {"variant": hits[0], "interaction": hits[1], "either": any(hits)}
    own = bed.with_name(f"trait-{seed}")
    table.rename(columns={"IID": "#IID"}).to_csv(own, sep="\t", index=False)
    files = "--bfile", bed.with_suffix(""), "--covar", bed.with_suffix(".eigenvec"), "--pheno", own
    quietly("plink2", *files, "--glm", "hide-covar", "--threads", 1, "--out", own)
    theirs = pd.read_csv(next(own.parent.glob(f"{own.name}.y.glm.*")), sep="\t").set_index("ID").P
    ours, kind = (
        pd.DataFrame(run.loci.table()).set_index("name").p_value,
        ["quantity", "cases"][seed % 2],
    )
    each = {"ours": ours, "PLINK": theirs}.items()
    return {f"{kind}, {who}": (p.reindex(names) <= run.loci.threshold).mean() for who, p in each}


def errors(args: argparse.Namespace, scratch: Path) -> None:
    """On the 1000 Genomes Europeans. PLINK is given ten components."""
    people = pd.read_csv(args.folder / "kg_eur/samples.csv.gz").dropna()
    people.to_csv(scratch / "people.csv")
    with open_bed(args.folder / "kg_eur/EUR_subset.bed") as file:
        calls = file.read(np.s_[people.index.to_numpy(), ::2], dtype="int8")
        about = {
            name: file.properties[name][::2]
            for name in ("chromosome", "sid", "bp_position", "allele_1", "allele_2")
        }
    to_bed(bed := scratch / "eur.bed", calls, {**about, "iid": people.IID})
    quietly("plink2", "--bfile", scratch / "eur", "--maf", 0.05, "--pca", "--out", scratch / "eur")
    with ProcessPoolExecutor() as pool:
        for planted, seeds in (0, args.traits), (5, args.traits // 2):
            found = pd.DataFrame(pool.map(partial(structured, bed, planted), range(seeds)))
            print(f"{planted} planted:", found.mean().round(3).to_dict(), flush=True)


def write_biobank(folder: Path, people: int, variants: int) -> None:
    """Three populations, and blocks of 20 linked variants. 500 and one pair raise a risk of 5%."""
    rng, origin = np.random.default_rng(0), np.arange(people) % 3
    causal, liability = rng.choice(variants, 500, replace=False), np.zeros(people)
    about = {
        "iid": [f"p{i}" for i in range(people)],
        "sid": [f"rs{v}" for v in range(variants)],
        "chromosome": (1 + np.arange(variants) * 22 // variants).astype(str),
        "bp_position": 1 + np.arange(variants) * 10_000,
        "allele_1": ["A"] * variants,
        "allele_2": ["G"] * variants,
    }
    pair = {}
    with create_bed(folder / "cohort.bed", people, variants, about, major="SNP") as bed:
        for v in range(variants):
            if v % 20 == 0:
                shared, base = rng.random((2, people), np.float32), rng.uniform(0.05, 0.4)
            frequency = (base + rng.uniform(0, 0.1) + rng.normal(0, 0.02, 3)).clip(0.02)[origin]
            own = rng.random((2, people), np.float32)
            calls = (np.where(own < 0.8, shared, 5 * own - 4) < frequency).sum(
                axis=0, dtype=np.int8
            )
            bed.write(calls)
            if v in causal:
                liability += (
                    rng.normal(0, np.sqrt(0.4 / 500)) * (calls - calls.mean()) / calls.std()
                )
            if v in (variants // 10, variants // 2):
                pair[v] = calls > 0
    age = rng.normal(55, 8, people).round()
    liability += 0.5 * np.logical_and(*pair.values()) + 0.1 * origin + (age - 55) / 30
    liability += rng.normal(0, np.sqrt(0.5), people)
    cases = liability > liability.mean() + liability.std() * ndtri(0.95)
    table = {"IID": about["iid"], "age": age, "sex": rng.choice(["f", "m"], people), "y": cases}
    pd.DataFrame(table).to_csv(folder / "pheno.csv", index=False)


def biobank(args: argparse.Namespace, scratch: Path) -> None:
    for people, variants in (12_500, 50_000), (25_000, 100_000), (50_000, 100_000):
        write_biobank(scratch, people, variants)
        files = (
            scratch / "pheno.csv",
            "--genotypes",
            scratch / "cohort.bed",
            "--out",
            scratch / "run",
        )
        options = "--target", "y", "--id", "IID", "--adjust", "age,sex", "--overwrite"
        seconds, memory = command("-m", "prognos", "fit", *files, *options)
        summary = pd.read_json(scratch / "run/summary.json", typ="series")
        print(
            f"{people:,} x {variants:,}: {seconds:.0f} s, {memory:.2f} GB; AUC "
            f"{summary.estimate['auc']['value']:.3f}; {summary.genetics['scan']}; "
            f"{summary.interactions}",
            flush=True,
        )


PARTS = {part.__name__: part for part in (gametes, scan, multisurf, traits, errors, biobank)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds gametes, kg_eur, the mice and the wheat")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--splits", nargs="+", type=int, default=[0])
    parser.add_argument("--traits", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            PARTS[part](arguments, Path(scratch))
