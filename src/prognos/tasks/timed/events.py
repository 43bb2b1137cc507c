"""From the event's column to causes: which values are events, and which mean censored."""

import re
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Ints, Mask
from prognos.data import limits
from prognos.data.cells import UNKNOWN, category_key
from prognos.data.identifiers import words
from prognos.data.table import Table
from prognos.errors import InputError, counted, did_you_mean, listing
from prognos.tasks.labels import EVENTS, NEGATED, label, rank, spellings, uncoded

CENSORED = re.compile(
    r"0|n|no|f|none|ned|(alive|living|surviv|lost|withdr|moved|ongoing|still|end of)\b.*|surviv\w+"
    r"|withdr\w+|ltfu|.*censor.*|drop(ped)?[-_ ]?out|emigrat\w+|.*[-_ ]?free"
)
ALIVE = re.compile(r"alive|living|surviv\w+")
DEATH = re.compile(r"dead|died|death|deceased|expired")
INVERTED = re.compile(r"\b(cens\w*|cnsr|alive|living|survived|survivor|free|lost)\b")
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
    def read(cls, table: Table, column: int, asked: tuple[str, ...], merged: bool) -> "Events":
        """`asked` are the values that mean censored, if the user said. `merged` makes one cause."""
        cells, place = table.cells(column), table.place(column)
        keys = [category_key(value) for value in cells.values]
        spelled = {key: str(label(value)) for key, value in spellings(cells).items()}
        spelled = {key: spelled[key] for key in sorted(spelled.keys() - UNKNOWN, key=rank)}
        blanks = cells.spread([key in UNKNOWN for key in keys], True)
        if len(spelled) > 2 * limits.CAUSES:
            raise InputError(
                f"{place} has {len(spelled):,} different values, but --event takes a column that "
                "says whether, or of what cause, each patient had the event."
            )
        if asked:
            censored = _declared(asked, spelled, place)
        else:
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
        unknown = 0 if censored & UNKNOWN else -1
        return cls(
            tuple(" or ".join(spelled[key] for key in same) for same in causes.values()),
            (*(spelled[key] for key in spelled if key in censored), *[BLANK] * (unknown == 0)),
            cells.spread([codes.get(key, unknown) for key in keys], unknown),
        )

    def among(self, rows: Ints) -> "Events":
        """These rows, with only the causes that they have."""
        present, cause = np.unique(np.append(self.cause[rows], 0), return_inverse=True)
        return Events(tuple(self.causes[k - 1] for k in present[1:]), self.censored, cause[:-1])


def _declared(asked: tuple[str, ...], spelled: dict[str, str], place: str) -> set[str]:
    keys = {"" if category_key(v) == BLANK else category_key(v): v for v in asked}
    if (whole := category_key(", ".join(asked))) in spelled:  # One value, with commas of its own.
        return {whole}
    for key, value in keys.items():
        # No one is censored at 0, if the rest are the events 1 and 2.
        if key not in spelled and key not in (*UNKNOWN, "0"):
            advice = did_you_mean(value, spelled.values())
            raise InputError(f"{place} has no value {value!r} (--censored). {advice}")
    return set(keys)


def _inferred(spelled: dict[str, str], name: str, blanks: Mask, place: str) -> set[str]:
    def ambiguous(why: str, example: str | None = None) -> InputError:
        return InputError(
            f"{place} holds {listing(spelled.values())}, and {why}. Say which values mean that the "
            f"event was not seen, as in --censored {example or 'VALUE'}."
        )

    keys = list(spelled)
    if all(rank(key)[0] == 0 or key in ("y", "n", "yes", "no", "t", "f") for key in keys):
        if INVERTED.search(words(name)):
            raise ambiguous("by its name it could mark either the events or the censored", "1")
        if keys == ["1", "2"] and blanks.mean() <= FEW_BLANKS:
            return {"1"}  # As R's survival package has it.
    if any(key.startswith("-") and rank(key)[0] == 0 for key in keys):
        raise ambiguous("a negative code could mean censored, or missing")
    censored = {key for key in keys if _means_censored(uncoded(key))}
    if censored or not keys:
        return censored
    if count := int(blanks.sum()):
        raise ambiguous(f"{counted(count, 'blank cell')} could mean censored, or unknown", BLANK)
    if not all(key == "1" or EVENTS.fullmatch(uncoded(key)) for key in keys):
        raise ambiguous("it is not clear which of them, if any, means censored")
    return censored


def _means_censored(key: str) -> bool:
    if CENSORED.fullmatch(key):
        return True
    negated = NEGATED.fullmatch(key)
    # "No relapse" is no event, but "not alive" and "non-cancer death" are.
    if not negated or ALIVE.fullmatch(negated[1]):
        return False
    return not (DEATH.search(key) and " " in negated[1].replace("-", " ").replace("_", " "))
