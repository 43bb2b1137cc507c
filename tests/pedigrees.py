"""Simulated genotypes, and PLINK to convert and to check them."""

import shutil
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from cohorts import OUTCOMES, intake_of, outcome_of

from prognos.blocks.genome import Genome
from prognos.clock import Deadline
from prognos.data.genotypes.calls import Calls
from prognos.data.genotypes.variants import Variants
from prognos.executor import InTurn
from prognos.genetics.screening import screens


def drawn(people, variants, seed=0, drift=0.0):
    """People by variants. Even and odd people are two populations, whose frequencies `drift`."""
    known = np.random.default_rng(variants)
    frequencies = known.uniform(0.15, 0.45, variants) + drift * known.normal(size=(2, variants))
    own = frequencies.clip(0.03, 0.97)[np.arange(people) % 2]
    return np.random.default_rng(seed).binomial(2, own).astype(float)


def children(mothers, fathers, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.binomial(1, mothers / 2) + rng.binomial(1, fathers / 2)).astype(float)


def written(path, x, **about):
    """A PLINK 1 file on five chromosomes, and the table of its people."""
    people, variants = x.shape
    usual = {
        "iid": [f"p{i}" for i in range(people)],
        "sid": [f"rs{v}" for v in range(variants)],
        "chromosome": (1 + np.arange(variants) * 5 // variants).astype(str),
        "bp_position": 100_000 * (1 + np.arange(variants)),
        "allele_1": ["A"] * variants,
        "allele_2": ["G"] * variants,
    }
    to_bed(path, x, usual | about)
    return pd.DataFrame({"IID": (usual | about)["iid"]})


def genome_of(x):
    rows, columns = map(np.arange, x.shape)
    return Genome(Calls.of(x.T), rows, columns, Variants.unplaced(map(str, columns)), True)


def plink2(bed, *options, out="out"):
    """It gives what the names of its files begin with."""
    if not shutil.which("plink2"):
        pytest.skip("needs plink2 on the PATH")
    line = ["plink2", "--bfile", bed.with_suffix(""), *options, "--out", bed.with_name(out)]
    subprocess.run(
        [*map(str, line), "--threads", "1", "--memory", "640"], check=True, capture_output=True
    )
    return bed.with_name(out)


@cache
def screened_sample(task):
    x, rng = drawn(400, 120, drift=0.1), np.random.default_rng(1)
    outcome = outcome_of(x[:, 0] + 4 * (x[:, 1] == x[:, 2]), task, rng)
    cohort = intake_of(pd.DataFrame(x).add_prefix("v").assign(**outcome), **OUTCOMES[task]).cohort
    rows = np.arange(len(cohort))
    (screen,) = screens(cohort, [rows], 1e6, rng, InTurn(), Deadline())
    return replace(cohort.sample("table", rows, Deadline()), screen=screen)
