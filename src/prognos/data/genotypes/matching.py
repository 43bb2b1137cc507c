"""Another file's genotypes as a model's own variants, counting the same alleles."""

from dataclasses import replace
from typing import Any

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.data.genotypes.calls import MOST_ABSENT, Calls
from prognos.data.genotypes.quality import coded_by_sex
from prognos.data.genotypes.reading import Genotypes
from prognos.data.genotypes.variants import Variants, place_of
from prognos.errors import InputError, counted, listing

COMPLEMENTS = str.maketrans("ACGT", "TGCA")
CLEARLY_MINOR, FEWEST_PEOPLE = 0.35, 30
"""With these, a frequency tells the alleles of an A/T or C/G variant apart."""


def keys_of(variants: Variants) -> set[Any]:
    return {*variants.ids, *variants.places()}


def matched(genotypes: Genotypes, panel: Variants, means: Floats, reliance: Floats) -> Genotypes:
    """`means` are the panel's dosages in training. A variant that is absent is a gap for all."""
    coded_by_sex(genotypes)
    calls, (sources, swapped, flipped) = genotypes.calls, _partners(panel, genotypes.variants)
    ambiguous = (sources >= 0) & [
        len(a) == 1 and a.translate(COMPLEMENTS) == b
        for a, b in zip(panel.counted, panel.other, strict=True)
    ]
    known, dosage, _ = calls.sums(np.ones((1, calls.people), bool))[0][:, sources]
    seen = np.abs(2 * swapped - dosage / np.maximum(known, 1)) / 2
    clear = ambiguous & (known >= FEWEST_PEOPLE) & (np.abs(seen - 0.5) > 0.08)
    clear &= np.abs(means / 2 - 0.5) >= 0.5 - CLEARLY_MINOR
    contrary = clear & ((seen > 0.5) != (means > 1))
    # If nothing speaks of another strand, the alleles are as they are written.
    doubtful = ambiguous & (flipped.any() or contrary.sum() > 0.1 * clear.sum())
    swapped, sources = swapped ^ (doubtful & contrary), np.where(doubtful & ~clear, -1, sources)
    absent = (sources < 0) | (known == 0)
    if (share := reliance[absent].sum() / max(reliance.sum(), 1e-30)) > MOST_ABSENT:
        leading = [panel.ids[v] for v in np.argsort(-reliance * absent)[: min(absent.sum(), 5)]]
        raise InputError(
            f"{genotypes.source} lacks {absent.sum():,} of the model's {len(panel):,} variants, "
            f"such as {listing(leading)}. They carry {share:.0%} of its weight, and the limit is "
            f"{MOST_ABSENT:.0%}. Check the genome build, or impute them."
        )
    whole = replace(calls, packed=calls.packed[sources])
    whole.packed[absent] = Calls.of(np.full((1, calls.people), np.nan), calls.bits).packed
    whole.turn_round(np.flatnonzero(swapped))
    counts = {
        "were absent, or had other alleles, and count as average": absent & ~doubtful,
        "could be of either strand, and count as average": doubtful & ~clear,
        "were read from the other strand": flipped | (doubtful & contrary),
    }
    notes = [
        f"Of the model's {counted(len(panel), 'variant')}, {which.sum():,} {what}."
        for what, which in counts.items()
        if which.any()
    ]
    if count := int((whole.lacking(reliance) > MOST_ABSENT).sum()):
        notes.append(
            f"For {count:,} of the people, missing calls carry over {MOST_ABSENT:.0%} of the "
            "model's weight, so their predictions are too near the average."
        )
    return replace(genotypes, calls=whole, variants=panel, notes=notes)


def _partners(panel: Variants, file: Variants) -> tuple[Ints, Mask, Mask]:
    """Each variant's place in the file or -1; whether it counts the other allele; or strand."""
    by_id, by_place = {name: v for v, name in enumerate(file.ids)}, dict[Any, list[int]]()
    for v, place in enumerate(file.places()):
        by_place.setdefault(place, []).append(v)
    found = []
    each = zip(*vars(panel).values(), strict=True)
    for name, chromosome, position, *own in each:
        near = by_place.get(place_of(chromosome, int(position)), []) if position else []
        options = (
            (v, swap, flip)
            for flip in (False, True)
            for v in ([by_id[name], *near] if name in by_id else near)
            for swap in (False, True)
            if _agree(own[::-1] if swap else own, file.counted[v], file.other[v], flip)
        )
        found.append(next(options, (-1, False, False)))
    sources, swapped, flipped = np.array(found).T
    return sources, swapped > 0, flipped > 0


def _agree(own: list[str], counting: str, other: str, flip: bool) -> bool:
    """An allele that a file does not name agrees with any."""
    theirs = [allele.translate(COMPLEMENTS) if flip else allele for allele in (counting, other)]
    named = [a == b for a, b in zip(own, theirs, strict=True) if a and b]
    return (
        bool(counting or other)
        and all(named)
        and not (flip and (len(named) < 2 or len("".join(own)) > 2))
    )
