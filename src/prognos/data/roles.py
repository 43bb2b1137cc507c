"""What each column is, and whether it may be a predictor."""

import re
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.data.cells import NO_VALUE, category_key, fold_case
from prognos.data.columns import GLANCE, Category, Date, Kind, Number
from prognos.data.table import Table

_PERSON = "patient|pat|pt|subject|subj|participant|person|individual|donor|record|study|case"
_NUMBER = "id|identifier|no|nr|nbr|num|number"
PATIENT_ID = re.compile(
    rf"({_PERSON}) ?({_NUMBER}|code)|patient|subject|participant|person|individual|donor"
    r"|id|pid|iid|eid|mrn|u?subjid|seqn|(nhs|hospital|medical record) (no|nr|num|number)"
)
ANY_ID = re.compile(rf"(.* )?({_NUMBER}|uuid|guid|accession|barcode)|id .*|unnamed \d+|index|row")
PERSONAL = re.compile(
    r"(.* )?((first|last|given|family|middle|maiden|full|patient|sur|fore) ?name|initials"
    r"|name (first|last)|address|street|e ?mail|(tele)?phone|mobile (no|number)|fax|ssn"
    r"|social security|post ?code|postal code|zip ?code|zip|passport|dob|birth ?date"
    r"|(date|day|month) (of )?birth|birth (day|month))( (\d|no|number|line \d|address))?|name"
)
CONTACT = re.compile(r"[^@ ]+@[^@ ]+\.\w+|\d{3}-\d\d-\d{4}|\(\d{3}\) ?\d{3}-\d{4}")
PAIR = re.compile(r"\d+ ?/ ?\d+")

IDENTIFIER = "an identifier"
PERSONAL_DETAIL = "a personal identifier, such as a name or an address"
CONSTANT = "constant"
EMPTY = "empty"
FREE_TEXT = "free text"
UNSHARED = "an identifier, or categories that too few patients share"
RARE = "no value is shared by five patients"
PAIRED = "two numbers in each cell, as in 120/80: split it into two columns"


@dataclass(frozen=True)
class Roles:
    kinds: dict[int, Kind]
    """For the usable columns that are not plain numbers."""
    excluded: dict[int, str]
    """Why each unusable column is so."""


def words(name: str) -> str:
    """A column's name as lower-case words: `PatientID` and `patient_id` give `patient id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("([a-z])([A-Z])", r"\1 \2", name))).casefold()


def patient_columns(table: Table, columns: list[int]) -> list[int]:
    """The columns that are named, and vary, like a patient's id."""
    whole = _whole(table)
    named = [c for c in columns if whole[c] and PATIENT_ID.fullmatch(words(table.names[c]))]
    declared = [table.subject] if table.subject in columns else []
    return [c for c in declared if c is not None] + [
        c for c in named if len(table.cells(c).values) >= 8
    ]


def infer(table: Table, columns: list[int], patients: Ints, kept: set[int]) -> Roles:
    """Columns in `kept` are not suspected of being identifiers."""
    roles = Roles({}, {})
    whole = _whole(table)
    for column in columns:
        reason = table.withheld.get(column) or (whole[column] and _identifies(table, column))
        if reason and column not in kept:
            roles.excluded[column] = reason
        elif column in table.texts:
            measure = Number.recognise(table, column) or Date.recognise(table, column)
            kind = measure or Category.learn(table, column, patients)
            reason = isinstance(kind, Category) and _unusable(table, column, kind)
            if reason and column not in kept:
                roles.excluded[column] = reason
            elif kind != Number():
                roles.kinds[column] = kind
    return roles


def unvarying(x: Floats) -> dict[int, str]:
    """The encoded columns that say nothing. One value among gaps is a tick box, and stays."""
    empty = np.asarray(np.isnan(x).all(axis=0))
    constant = (x == x[:1]).all(axis=0)
    return {j: EMPTY if empty[j] else CONSTANT for j in np.flatnonzero(empty | constant).tolist()}


def _whole(table: Table) -> Mask:
    """The columns that hold text or whole numbers. A measurement with decimals names no one."""
    some = table.numbers[:: 1 + len(table) // GLANCE]
    whole = np.asarray(~(np.floor(some) < some).any(axis=0))
    whole[list(table.texts)] = True
    return whole


def _identifies(table: Table, column: int) -> str | None:
    name = words(table.names[column])
    if PERSONAL.fullmatch(name) or PATIENT_ID.fullmatch(name) or ANY_ID.fullmatch(name):
        cells = table.cells(column)
        distinct = len({category_key(value) for value in cells.values[:GLANCE]} - NO_VALUE)
        if PERSONAL.fullmatch(name):
            return PERSONAL_DETAIL if distinct > 2 else None
        if PATIENT_ID.fullmatch(name) and distinct >= 8:
            return IDENTIFIER
        if len(cells.values) > 0.5 * np.count_nonzero(cells.codes >= 0) >= 4:
            return IDENTIFIER
    if column in table.texts:
        values = table.texts[column].values[:20]
        contacts = sum(bool(CONTACT.fullmatch(fold_case(value)[:100])) for value in values)
        return PERSONAL_DETAIL if contacts > len(values) / 2 else None
    return f"{IDENTIFIER} that numbers the rows" if _numbers_rows(table, column) else None


def _numbers_rows(table: Table, column: int) -> bool:
    """Whether whole numbers never repeat though they are dense, or else only ever rise."""
    values = table.numbers[:, column]
    if len(values) < 20 or not np.isfinite(values).all():
        return False
    if (values[1:] > values[:-1]).all():
        return True
    # Among so many measurements in so narrow a range, some two would almost surely be equal.
    crowded = np.ptp(values) < max(len(values), len(values) ** 2 / 40)
    return bool(crowded and np.diff(np.sort(values)).all())


def _unusable(table: Table, column: int, kind: Category) -> str | None:
    """Why text is no category. A name that a few patients share does not make it one."""
    cells = table.texts[column]
    varied = len(cells.values) > max(50, np.count_nonzero(cells.codes >= 0) / 2)
    if (kind.levels or len(cells.values) == 1) and not varied:
        return None
    texts = [fold_case(value) for value in cells.values[:GLANCE]]
    if np.mean([bool(PAIR.fullmatch(text)) for text in texts]) > 0.8:
        return PAIRED
    if np.mean([len(text.split()) for text in texts]) >= 4:
        return FREE_TEXT
    return UNSHARED if len(texts) > 5 else RARE
