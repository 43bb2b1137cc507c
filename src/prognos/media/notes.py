"""A column of free text. Each note gives its common words and pairs, and perhaps an embedding."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import numpy as np

from prognos.annotations import View
from prognos.arrays import Floats, Mask
from prognos.data.columns import SHARED_BY
from prognos.media.backbone import Backbone
from prognos.media.base import Embedder, Medium, numbered

LETTER = r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963\u0980-\u0e3a])"
"""With accents, and the vowel signs of South Asian scripts."""
WORD = re.compile(rf"(?<!{LETTER})[^\W\d_]{LETTER}{{0,29}}(?:[-+](?!\w)|(?!{LETTER}))")
"""It keeps a sign that follows it, as HER2- does."""
CLAUSE = re.compile(r"[.;:!?\n]")
MOST_HIDDEN = 300


def words_of(text: str) -> list[str]:
    return [word.casefold() for word in WORD.findall(text)]


def terms_of(text: str) -> Counter[str]:
    """Words, and the pairs of them that no stop parts, so that "no fever" is one."""
    clauses = list(map(words_of, CLAUSE.split(text)))
    pairs = (" ".join(pair) for words in clauses for pair in pairwise(words))
    return Counter([*(word for words in clauses for word in words), *pairs])


def common_terms(patients: Iterable[Iterable[str]], most: int) -> tuple[str, ...]:
    """Of each patient's notes. A term that few patients share may be a name."""
    counts = Counter[str]()
    for notes in patients:
        counts.update({term for note in notes for term in terms_of(note)})
    # Pairs mostly repeat what their words say, so they must be commoner to earn a place.
    shared = [(-n / (1 + 2 * (" " in term)), term) for term, n in counts.items() if n >= SHARED_BY]
    return tuple(sorted(term for _, term in sorted(shared)[:most]))


@dataclass(frozen=True)
class Notes(Medium[str]):
    terms: tuple[str, ...] = ()
    backbone: Backbone | None = None

    assay: ClassVar = "text"

    @property
    def views(self) -> dict[View, list[str]]:
        embedding = numbered("embedding", self.backbone.width) if self.backbone else []
        views: dict[View, list[str]] = {"words": list(self.terms), "embedding": embedding}
        return {view: names for view, names in views.items() if names}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    def open(self, handle: str, folder: Path) -> str:
        return unicodedata.normalize("NFC", handle).encode(errors="replace").decode()

    def encode(self, items: Sequence[str], embedder: Embedder | None = None) -> Floats:
        x = np.zeros((len(items), len(self.terms)), np.float32)
        for row, counts in zip(x, map(terms_of, items), strict=True):
            known = [term for term in counts if term in self._places]
            row[[self._places[term] for term in known]] = 1 + np.log([counts[t] for t in known])
        if not self.backbone:
            return x
        embeddings = []
        for pieces in map(self.backbone.pieces, items):
            whole = np.dot(list(map(len, pieces)), (embedder or self.backbone)(pieces))
            embeddings.append(whole / np.linalg.norm(whole))
        return np.hstack([x, embeddings], dtype=np.float32)

    def occlusions(self, item: str) -> Iterator[tuple[Mask, str]]:
        """Each word, wherever it stands."""
        words = words_of(item)
        for word in list(dict.fromkeys(words))[:MOST_HIDDEN]:
            yield np.equal(words, word), _without(item, word)


def _without(text: str, word: str) -> str:
    return WORD.sub(lambda found: found[0] * (found[0].casefold() != word), text)
