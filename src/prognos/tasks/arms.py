"""From the treatment's column to arms, with the control first."""

import re
from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Ints, Mask
from prognos.data import limits
from prognos.data.cells import UNKNOWN, category_key
from prognos.data.table import Cells, Table
from prognos.errors import InputError, did_you_mean, listing
from prognos.tasks.labels import NEGATED, label, rank, spellings, uncoded

INERT = re.compile(
    r"(placebo|pbo|sham|controls?|ctrl?)([-_ ](arm|group))?|n|no|none|f|-|un(treated|exposed)"
)
USUAL = re.compile(
    r".*[-_ ]placebo|reference|comparator|observation|soc"
    r"|(usual|standard|routine|conventional)([-_ ](of[-_ ])?(care|therapy|treatment))?"
)


@dataclass(frozen=True)
class Arms:
    name: str
    labels: tuple[str, ...]
    codes: Ints
    """Each row's position in `labels`, or -1 if it has no arm."""

    @classmethod
    def read(cls, table: Table, column: int, control: str | None, warnings: list[str]) -> Arms:
        cells, place = table.cells(column), table.place(column)
        spelled = _spelled(cells, place)
        keys = sorted(spelled, key=rank)
        if control is None:
            first = _inferred(keys)
            if first is None:
                first = keys[0]
                warnings.append(
                    f"No one arm of {table.names[column]!r} is plainly the control, so effects are "
                    f"against {spelled[first]!r}. To compare with another, name it with --control."
                )
        elif (first := category_key(control)) not in spelled:
            advice = did_you_mean(control, spelled.values())
            raise InputError(f"{place} has no arm {control!r} (--control). {advice}")
        codes = {key: code for code, key in enumerate(dict.fromkeys([first, *keys]))}
        return cls(
            table.names[column],
            tuple(spelled[key] for key in codes),
            cells.spread([codes.get(category_key(value), -1) for value in cells.values], -1),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints) -> Arms:
        return replace(self, codes=self.codes[rows])

    @property
    def members(self) -> Mask:
        """Shaped `(arms, rows)`."""
        return np.equal.outer(np.arange(len(self)), self.codes)


def _spelled(cells: Cells, place: str) -> dict[str, str]:
    found = {key: str(label(v)) for key, v in spellings(cells).items() if key not in UNKNOWN}
    if len(found) < 2:
        raise InputError(
            f"{place} has fewer than two arms ({listing(found.values()) or 'it is empty'}), so "
            "there is nothing to compare. If blank or NA means untreated, write 'none' there."
        )
    if len(found) > limits.ARMS:
        raise InputError(
            f"{place} has {len(found):,} different values, and --treatment takes at most "
            f"{limits.ARMS} arms. Group doses or rare treatments into a few."
        )
    return found


def _inferred(keys: list[str]) -> str | None:
    """The one arm that is named like a control, or else the lowest of numbered ones."""
    for pattern in INERT, USUAL, NEGATED:
        if named := [key for key in keys if pattern.fullmatch(uncoded(key))]:
            return named[0] if len(named) == 1 else None
    return keys[0] if all(rank(key)[0] == 0 for key in keys) else None
