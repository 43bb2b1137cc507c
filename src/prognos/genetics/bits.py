"""The exhaustive scan for interactions, on a bit for each person."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.blocks.genome import Genome
from prognos.clock import Deadline

WORDS_AT_ONCE, VARIANTS_AT_ONCE = 4, 512


@dataclass(frozen=True)
class Bits:
    planes: Array
    """Shaped `(genotypes, words, variants)`. The cases' words come first."""
    case_words: int
    cases: int
    controls: int

    @classmethod
    def of(cls, genome: Genome, variants: Ints, rows: Ints, cases: Mask) -> Bits:
        def words(some: Ints) -> Array:
            size = -(-len(some) // (64 * WORDS_AT_ONCE)) * 64 * WORDS_AT_ONCE
            parts = []
            for chunk in genome.calls.chunks(variants):
                codes = np.full((len(chunk), size), 3, np.int8)
                codes[:, : len(some)] = genome.rounded(chunk, some)
                parts.append([np.packbits(codes == code, axis=1) for code in range(3)])
            return np.concatenate(parts, axis=1).view(np.uint64).swapaxes(1, 2)

        both = words(rows[cases]), words(rows[~cases])
        planes = np.ascontiguousarray(np.concatenate(both, axis=1))
        return cls(planes, both[0].shape[1], int(cases.sum()), int((~cases).sum()))

    def __len__(self) -> int:
        return int(self.planes.shape[2])

    def gains(self, leads: Ints) -> Floats:
        """What each later variant adds to the chi-squared of each row of `leads`' own cells."""
        everyone = np.bitwise_or.reduce(self.planes[..., 0])
        cells = np.broadcast_to(everyone, (len(leads), 1, len(everyone)))
        for variants in leads.T:
            own = self.planes[..., variants].transpose(2, 0, 1)
            cells = (cells[:, :, None] & own[:, None]).reshape(len(leads), -1, len(everyone))
        counts = np.bitwise_count(self.planes[1:])
        totals = np.array(
            [each.sum(axis=1) for each in np.split(counts, [self.case_words], axis=1)]
        )
        out = np.zeros((len(leads), len(self)), np.float32)
        share = self.cases / (self.cases + self.controls)
        firsts, cells = leads.max(axis=1, initial=-1) + 1, np.ascontiguousarray(cells)
        _split(self.planes, self.case_words, totals.astype(np.int64), cells, firsts, share, out)
        return out


def _count_ones(context: Any, word: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return word(word), code


_popcount: Any = intrinsic(_count_ones)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _split(
    planes: Array,
    case_words: int,
    totals: Ints,
    cells: Array,
    firsts: Ints,
    share: float,
    out: Floats,
) -> None:
    """Every inner loop runs along the variants. A lead's last cell is what its others leave."""
    words, count = planes.shape[1:]
    counts = np.zeros((2, 2, VARIANTS_AT_ONCE), np.int64)
    left = counts.copy()
    for start in range(0, count, VARIANTS_AT_ONCE):
        stop = min(start + VARIANTS_AT_ONCE, count)
        for lead in range(len(cells)):
            first = max(start, firsts[lead])
            if first >= stop:
                continue
            for side in range(2):
                for genotype in range(2):
                    _copy(totals[side, genotype, first:stop], left[side, genotype])
            for k in range(cells.shape[1]):
                mask, sizes = cells[lead, k], np.zeros(2, np.float32)
                for word in range(words):
                    sizes[int(word >= case_words)] += _popcount(mask[word])
                if k == cells.shape[1] - 1:
                    _score(left, sizes, np.float32(share), out[lead, first:stop])
                    continue
                counts[:] = 0
                for word in range(0, words, WORDS_AT_ONCE):
                    for genotype in range(2):
                        into = counts[int(word >= case_words), genotype, : stop - first]
                        _count(planes[genotype + 1], mask, word, first, into)
                left -= counts
                _score(counts, sizes, np.float32(share), out[lead, first:stop])


@njit(inline="always")
def _copy(source: Ints, target: Ints) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@njit(inline="always")
def _count(plane: Array, mask: Array, word: int, first: int, into: Ints) -> None:
    a, b, c, d = mask[word], mask[word + 1], mask[word + 2], mask[word + 3]
    p, q = plane[word, first:], plane[word + 1, first:]
    r, s = plane[word + 2, first:], plane[word + 3, first:]
    for j in range(len(into)):
        both = _popcount(a & p[j]) + _popcount(b & q[j]) + _popcount(c & r[j]) + _popcount(d & s[j])
        into[j] += np.int64(both)


@njit(inline="always")
def _score(counts: Ints, sizes: Floats, share: Any, out: Floats) -> None:
    """Add the chi-squared of splitting one cell three ways."""
    rest, tiny = np.float32(1) - share, np.float32(1e-3)
    size, excess = sizes[0] + sizes[1], rest * sizes[0] - share * sizes[1]
    before, scale = excess * excess / (size + tiny), np.float32(1) / (share * rest)
    for j in range(len(out)):
        a1, a2 = np.float32(np.int32(counts[0, 0, j])), np.float32(np.int32(counts[0, 1, j]))
        n1, n2 = (
            a1 + np.float32(np.int32(counts[1, 0, j])),
            a2 + np.float32(np.int32(counts[1, 1, j])),
        )
        e1, e2 = a1 - share * n1, a2 - share * n2
        e0, n0 = excess - e1 - e2, size - n1 - n2
        after = e0 * e0 / (n0 + tiny) + e1 * e1 / (n1 + tiny) + e2 * e2 / (n2 + tiny)
        out[j] += scale * (after - before)


def best_pairs(bits: Bits, most: int, deadline: Deadline) -> tuple[Ints, Floats]:
    """The pairs with most chi-squared beyond their variants' own, and how much."""
    alone, pairs, values = bits.gains(np.zeros((1, 0), int))[0], np.zeros((0, 2), int), np.zeros(0)
    step = 1 + (1 << 21) // len(bits)
    for start in range(0, len(bits) - 1, step):
        deadline.check()
        leads = np.arange(start, min(start + step, len(bits)))
        gains = bits.gains(leads[:, None])[:, start:]
        gains -= alone[start:]
        bar = values.min() if len(values) == most else _near_top(gains, most)
        first, second = np.divmod(np.flatnonzero(gains > max(bar, 0)), gains.shape[1])
        pairs = np.vstack([pairs, start + np.column_stack([first, second])])
        values = np.append(values, gains[first, second])
        best = np.argsort(-values, kind="stable")[:most]
        pairs, values = pairs[best], values[best]
    return pairs, values


def _near_top(values: Floats, most: int) -> float:
    """A value that at least so many exceed, found without sorting them all."""
    some = np.sort(values[:: 1 + values.size // (200 * most)], axis=None)
    return float(some[-most - 1]) if len(some) > most else 0.0


def best_triples(bits: Bits, most: int) -> Ints:
    """Those with most chi-squared beyond that of their pairs."""
    alone = bits.gains(np.zeros((1, 0), int))[0]
    paired = (bits.gains(np.arange(len(bits))[:, None]) - alone).clip(0)
    leads = np.transpose(np.triu_indices(len(bits), 1))
    gains = bits.gains(leads) - alone - paired[leads].sum(axis=1)
    lead, last = np.nonzero(gains > max(_near_top(gains, most), 0))
    best = np.argsort(-gains[lead, last], kind="stable")[:most]
    return np.column_stack([leads[lead[best]], last[best]])
