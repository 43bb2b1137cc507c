"""From the event's column to causes: which values are events, and which mean censored."""

import re
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Ints, Mask
from prognos.data import limits
from prognos.data.cells import UNKNOWN, category_key
from prognos.data.codes import NINES, NO_ANSWER
from prognos.data.identifiers import words
from prognos.data.table import Table
from prognos.errors import InputError, counted, did_you_mean, listing
from prognos.tasks.labels import EVENTS, label, rank, spellings, uncoded

CENSORED = re.compile(
    r"0|n|no|f|none|ned|lt?fu|(.*[-_ ])?censor\w*.*|drop(ped)?[-_ ]?out|.*[-_ ]?free|lost[-_ ].+"
    r"|(alive|living|surviv|withdr|transfer|emigrat|moved|ongoing|still|end of|completed).*"
    r"|(in )?remission|(no|not|never|did not|without)[-_ ].+"
)
DEATH = re.compile(r"dead|died|die|deaths?|deceased|expired|mortality")
NOT_DEAD = re.compile(rf"(no|not|did not)[-_ ]({DEATH.pattern})")
NOT_ALIVE = re.compile(r"(not|did not|non)[-_ ]?(alive|living|surviv\w+|censored)")
INVERTED = re.compile(r"\b(cens\w*|cnsr|alive|living|survived|survivor|free|lost)\b|survival$")
"""A column with such a name may mark those without the event. Habits differ, even for `cens`."""
BLANK = "blank"
FEW_BLANKS = 0.1
"""With more, 1 and 2 might be two causes, and the blanks the censored."""


@dataclass(frozen=True)
class Events:
    causes: tuple[str, ...]
    censored: tuple[str, ...]
    cause: Ints
    """Each row's, from 1; or 0 if it is censored, and -1 if it is unknown."""

    @classmethod
    def read(cls, table: Table, column: int, asked: tuple[str, ...], merged: bool) -> Events:
        """`asked` are the values that mean censored, if the user said. `merged` makes one cause."""
        cells, place = table.cells(column), table.place(column)
        keys = [category_key(value) for value in cells.values]
        spelled = {key: str(label(value)) for key, value in spellings(cells).items()}
        spelled = {key: spelled[key] for key in sorted(spelled, key=rank) if not _unknown(key)}
        if len(spelled) > limits.CLASSES:
            raise InputError(
                f"{place} has {len(spelled):,} different values, but --event takes a column that "
                "says whether, or of what cause, each patient had the event."
            )
        if asked:
            censored = _declared(asked, spelled, place)
        else:
            blanks = cells.spread([key not in spelled for key in keys], True)
            censored = _inferred(spelled, table.names[column], blanks, place)
        # Words for death alone are one cause, however each typist put it.
        causes: dict[str, list[str]] = {}
        for key in (key for key in spelled if key not in censored):
            causes.setdefault("" if merged or DEATH.fullmatch(key) else key, []).append(key)
        if len(causes) > limits.CAUSES:
            raise InputError(
                f"{place} has {len(causes)} causes, and the limit is {limits.CAUSES}. Merge the "
                "rare ones, or add --task survival to count them all as one."
            )
        codes = {key: code for code, same in enumerate(causes.values(), start=1) for key in same}
        codes |= dict.fromkeys(censored, 0)
        unknown = 0 if "" in censored else -1
        return cls(
            tuple(" or ".join(spelled[key] for key in same) for same in causes.values()),
            (*(spelled[key] for key in spelled if key in censored), *[BLANK] * (unknown == 0)),
            cells.spread([codes.get(key, unknown) for key in keys], unknown),
        )

    def among(self, rows: Ints) -> Events:
        """These rows, with only the causes that they have."""
        present, cause = np.unique(np.append(self.cause[rows], 0), return_inverse=True)
        return Events(tuple(self.causes[k - 1] for k in present[1:]), self.censored, cause[:-1])


def _unknown(key: str) -> bool:
    return key in UNKNOWN or key.startswith("n/a ") or bool(NO_ANSWER.fullmatch(key.strip("[]()")))


def _declared(asked: tuple[str, ...], spelled: dict[str, str], place: str) -> set[str]:
    found, pieces = set(), list(asked)
    numbered = all(rank(key)[0] == 0 for key in spelled)
    while pieces:  # A value may have commas of its own.
        joined = [category_key(", ".join(pieces[:count])) for count in range(1, len(pieces) + 1)]
        count = max((n for n, key in enumerate(joined, start=1) if key in spelled), default=1)
        key = "" if joined[count - 1] == BLANK or _unknown(joined[count - 1]) else joined[count - 1]
        # No one is censored at 0, if the rest are the events 1 and 2.
        if key and key not in spelled and not (key == "0" and numbered):
            advice = did_you_mean(pieces[0], spelled.values())
            raise InputError(f"{place} has no value {pieces[0]!r} (--censored). {advice}")
        found.add(key)
        del pieces[:count]
    return found


def _inferred(spelled: dict[str, str], name: str, blanks: Mask, place: str) -> set[str]:
    def ambiguous(why: str, example: str = "VALUE") -> InputError:
        return InputError(
            f"{place} holds {listing(spelled.values())}, and {why}. Say which values mean that the "
            f"event was not seen, as in --censored {example}."
        )

    keys = list(spelled)
    numbers = [float(key) for key in keys if rank(key)[0] == 0]
    if (numbers or {"y", "n", "yes", "no", "t", "f"} & set(keys)) and INVERTED.search(words(name)):
        raise ambiguous("by its name it could mark either the events or the censored")
    if any(n < 0 or (n in NINES and n - 1 not in numbers) for n in numbers):
        raise ambiguous("a code such as -1 or 9 could mean censored, or unknown (see --missing)")
    if keys == ["1", "2"] and blanks.mean() <= FEW_BLANKS and not re.search(r"\d ?[=:]", name):
        return {"1"}  # As R's survival package has it.
    censored = {key for key in keys if _means_censored(uncoded(key), keys)}
    if censored or not keys:
        return censored | ({"lost"} & set(keys))  # By itself, it could be a graft that was lost.
    if count := int(blanks.sum()):
        raise ambiguous(f"{counted(count, 'blank cell')} could mean censored, or unknown", BLANK)
    if not all(key == "1" or EVENTS.fullmatch(uncoded(key)) for key in keys):
        raise ambiguous("it is not clear which of them, if any, means censored")
    return censored


def _means_censored(key: str, keys: list[str]) -> bool:
    """`No relapse` is no event, but `not alive`, `died disease-free` and `non-cardiac` are."""
    if any(map(DEATH.fullmatch, re.findall("[a-z]+", key))):
        return bool(NOT_DEAD.fullmatch(key))
    if NOT_ALIVE.fullmatch(key):
        return False
    opposed = len(keys) == 2 and re.sub(r"^non[-_ ]?", "", key) in set(keys) - {key}
    return bool(CENSORED.fullmatch(key) or (opposed and any(map(EVENTS.fullmatch, keys))))
