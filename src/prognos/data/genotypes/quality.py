"""The usual filters on people and variants. Afterwards, each variant counts its minor allele."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri, gammaln

from prognos.arrays import Floats, Ints, Mask
from prognos.data.genotypes.calls import HETEROZYGOUS, Calls
from prognos.data.genotypes.reading import Genotypes
from prognos.errors import InputError, counted
from prognos.study import Study

X, UNPAIRED, NUMBERED = ("X", "23"), ("Y", "M", "MT"), ("24", "26")
INFLATED = 1.5
"""Past this inflation of the median, it is the mating that upsets Hardy and Weinberg's test."""


def poorly_typed(genotypes: Genotypes, most: float) -> Mask:
    """The table's rows whose person lacks over this share of the calls."""
    lacking = genotypes.calls.lacking(1.0 * ~unpaired(genotypes))
    return (lacking > most + 1e-5)[genotypes.rows] & (genotypes.rows >= 0)


def unpaired(genotypes: Genotypes) -> Mask:
    """On Y or the mitochondrion. PLINK 1 numbers them, and then the calls show which is meant."""
    calls, chromosomes = genotypes.calls, np.array(genotypes.variants.chromosomes)
    found = np.isin(chromosomes, UNPAIRED)

    def heterozygous(variants: Ints) -> float:
        return float(calls.coded(variants[:: 1 + len(variants) // 200], HETEROZYGOUS).mean())

    for number in NUMBERED:
        if (own := chromosomes == number).any() and not own.all():
            found |= own & (
                heterozygous(np.flatnonzero(own)) < 0.1 * heterozygous(np.flatnonzero(~own))
            )
    return found


def filtered(genotypes: Genotypes, controls: Mask, chosen: Mask, study: Study) -> Genotypes:
    """`controls` marks rows, and `chosen` the variants that other options allow."""
    calls, variants = genotypes.calls, genotypes.variants
    everyone, healthy = (
        np.bincount(rows, minlength=calls.people) > 0
        for rows in (genotypes.rows, genotypes.rows[controls])
    )
    hemizygous, female = coded_by_sex(genotypes)
    (known, dosage, _), in_controls, in_women = calls.sums(
        np.array([everyone, healthy, healthy & female])
    )
    frequency = dosage / np.maximum(2 * known, 1)
    notes, kept = list(genotypes.notes), chosen.copy()
    faults = {
        "on Y or the mitochondrion": unpaired(genotypes),
        "that repeated another": ~np.isin(
            np.arange(len(calls)), np.unique(variants.ids, return_index=True)[1]
        ),
        f"missing in over {100 * study.geno:g}% of people": (
            known < (1 - study.geno) * everyone.sum() - 1e-6
        ),
        f"with an allele rarer than {100 * study.maf:g}%": (
            np.minimum(frequency, 1 - frequency) < max(study.maf, 1e-6) - 1e-9
        ),
    }
    sound = ~np.any(list(faults.values()), axis=0)
    tested = np.where(hemizygous, in_women, in_controls)
    unbalanced = hardy_weinberg(*tested) < study.hwe
    people, alleles, mixed = tested
    expected = alleles * (1 - alleles / np.maximum(2 * people, 1))
    squares = people * np.square((expected - mixed) / np.maximum(expected, 1e-9))
    if sound.sum() >= 100 and (inflation := np.median(squares[sound]) / chdtri(1, 0.5)) > INFLATED:
        unbalanced &= squares > inflation * chdtri(1, study.hwe)
        notes.append(
            "Variants depart from Hardy-Weinberg equilibrium across the genome, as in inbred or "
            "mixed populations, so each was judged against the typical departure."
        )
    faults[f"out of Hardy-Weinberg equilibrium (p < {study.hwe:g})"] = unbalanced
    for fault, failed in faults.items():
        if count := np.count_nonzero(kept & failed):
            notes.append(f"Left out: {counted(int(count), 'variant')} {fault}.")
        kept &= ~failed
    if not kept.any():
        raise InputError(f"No variant of {genotypes.source} passed the filters. {' '.join(notes)}")
    counting, other = np.array(variants.counted, object), np.array(variants.other, object)
    major = np.where(np.abs(frequency - 0.5) < 1e-9, counting > other, frequency > 0.5)
    major &= other != ""  # An allele without a name could never be matched.
    calls.turn_round(np.flatnonzero(major & kept))
    variants = replace(
        variants,
        counted=tuple(np.where(major, other, counting)),
        other=tuple(np.where(major, counting, other)),
    )
    left, genotypes = (
        np.flatnonzero(kept),
        replace(genotypes, male=~female & (hemizygous & kept).any()),
    )
    return replace(genotypes, calls=calls.keeping(left), variants=variants.take(left), notes=notes)


def coded_by_sex(genotypes: Genotypes) -> tuple[Mask, Mask]:
    """Make males' X 0 or 2, in place. This gives the variants that were so, and who is female.

    Those where males are often heterozygous stay as they are: they are pseudo-autosomal, or the
    species has a chromosome 23. Unknown sex is told from heterozygosity.
    """
    calls, hemizygous = genotypes.calls, np.zeros(len(genotypes.calls), bool)
    on_x = np.flatnonzero(np.isin(genotypes.variants.chromosomes, X))
    if not len(on_x):
        return hemizygous, genotypes.female
    mixed = sum((calls.dosages(chunk) == 1).sum(axis=0) for chunk in calls.chunks(on_x))
    male = genotypes.male | (~genotypes.female & (mixed < 0.2 * np.quantile(mixed, 0.9)))
    for chunk in calls.chunks(on_x) if male.any() else ():
        dosages = calls.dosages(chunk)
        impossible = (dosages == 1) & male
        frequency = np.nansum(dosages, axis=1) / (2 * calls.people)
        hemizygous[chunk] = impossible.sum(axis=1) <= frequency * (1 - frequency) * male.sum() / 2
        dosages[impossible & hemizygous[chunk, None]] = np.nan
        calls.packed[chunk] = Calls.of(dosages, calls.bits).packed
    return hemizygous, ~male


def hardy_weinberg(known: Floats, dosage: Floats, mixed: Floats) -> Floats:
    """The exact test (Wigginton, Cutler and Abecasis 2005). A p-value near 1 is given as 1."""
    people, rare = np.rint([known, np.minimum(dosage, 2 * known - dosage)]).astype(int)
    expected, chances = rare * (1 - rare / np.maximum(2 * people, 1)), np.ones(len(known))
    spread = expected / np.sqrt(np.maximum(people, 1))
    factorials = gammaln(np.arange(2 * people.max(initial=0) + 2) + 1)
    for v in np.flatnonzero(np.abs(mixed - expected) > 2 * spread + 0.5):
        counts: Ints = np.arange(rare[v] % 2, rare[v] + 1, 2)
        pure = (rare[v] - counts) // 2
        logs = counts * np.log(2) - factorials[counts] - factorials[pure]
        logs -= factorials[people[v] - counts - pure]
        masses = np.exp(logs - logs.max())
        observed = masses[np.abs(counts - mixed[v]).argmin()]
        chances[v] = masses[masses <= observed * (1 + 1e-9)].sum() / masses.sum()
    return chances
