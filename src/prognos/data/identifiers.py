"""Columns that name people, told by their names and their values."""

import re

import numpy as np

from prognos.arrays import Array, Mask
from prognos.data.cells import NO_VALUE, category_key, fold_case
from prognos.data.columns import GLANCE
from prognos.data.table import Cells, Table

_PERSON = "patient|subject|participant|person|individual|donor|animal|mouse|rat"
_NUMBERED = f"{_PERSON}|pat|pt|subj|record|study|case|nhs|hosp|hospital|chart|serial|sample|row"
_ID = r"id|identifier|uuid|guid|accession|barcode"
PATIENT_ID = re.compile(
    rf"({_PERSON}|pat|pt|subj|record|study|case) ?({_ID}|no|nr|nbr|num|number|code|key)|{_PERSON}"
    r"|id|[pier]id|ptid|mrn|u?subjid|seqn|nhs|(patient |full )?name"
)
ANY_ID = re.compile(
    rf"\b({_ID}|mrn)\b|\b({_NUMBERED}) ?(no|nr|nbr|num|number|key)$|^(unnamed \d+|index|row|no)$"
)
KIND_OF = re.compile(
    r"\b(type|class|category|group|code|status|source|disposition|concept|drug|diagnosis|site"
    r"|hospital|centre|center|clinic|ward|unit|region|provider|doctor|batch|plate|arm) id$"
)
"""An id of a kind of thing, which many patients share."""
PERSONAL = re.compile(
    r"(.* )?((first|last|given|family|middle|maiden|full|patient|sur|fore) ?name|initials"
    r"|name (first|last)|address|street|e ?mail|(tele)?phone|mobile (no|number)|fax|ssn"
    r"|social security|post ?code|postal code|zip ?code|zip|passport|d ?o ?b|birth ?(date|dt)"
    r"|(date|day|month) (of )?birth|birth (day|month))( (\d|no|number|line \d|address))?|name"
)
CONTACT = re.compile(r"[^@ ]+@[^@ ]+\.\w+|\d{3}-\d\d-\d{4}|\(\d{3}\) ?\d{3}-\d{4}")

IDENTIFIER = "an identifier"
PERSONAL_DETAIL = "a personal identifier, such as a name or an address"
FEWEST_IDS = 8


def words(name: str) -> str:
    """A name as lower-case words, less any aside: `PatientID (old)` gives `patient id`."""
    spaced = re.sub("([a-z])([A-Z])", r"\1 \2", name).replace("#", " no")
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=.)[(\[].*", "", spaced))).casefold()


def could_identify(table: Table) -> Mask:
    """The columns that hold text or whole numbers. A measurement with decimals names no one."""
    some = table.numbers[:: 1 + len(table) // GLANCE]
    whole = np.asarray(~(np.floor(some) < some).any(axis=0))
    whole[list(table.texts)] = True
    return whole


def patient_columns(table: Table, columns: list[int]) -> list[int]:
    """The columns that are declared, or are named and vary like, a patient's id: surest first."""
    whole = could_identify(table)
    named = [c for c in columns if whole[c] and _names_patients(table, c)]
    named.sort(key=lambda column: not PATIENT_ID.fullmatch(words(table.names[column])))
    return [column for column in columns if column == table.subject] + named


def why_identifier(table: Table, column: int) -> str | None:
    if PERSONAL.fullmatch(words(table.names[column])):
        values = table.cells(column).values[:GLANCE]
        return PERSONAL_DETAIL if len(set(map(category_key, values)) - NO_VALUE) > 2 else None
    if _names_patients(table, column):
        return IDENTIFIER
    if column in table.texts:
        values = table.texts[column].values[:20]
        contacts = sum(bool(CONTACT.fullmatch(fold_case(value)[:100])) for value in values)
        return PERSONAL_DETAIL if contacts > len(values) / 2 else None
    return (
        f"{IDENTIFIER} that numbers the rows" if _numbers_rows(table.numbers[:, column]) else None
    )


def settles_outcome(cells: Cells, y: Array) -> bool:
    """Whether many values repeat, each with one outcome and in no order, as a patient's id does."""
    codes, y = cells.codes[cells.codes >= 0], y[cells.codes >= 0]
    _, first, which = np.unique(codes, return_index=True, return_inverse=True)
    again = np.delete(y, first)
    if len(first) < 15 or not len(again):
        return False
    telling = len(again) - np.unique(again, return_counts=True)[1].max()
    exceptions, steps = np.count_nonzero(y != y[first][which]), np.diff(y[first])
    return bool(telling >= 10 + 20 * exceptions and (steps > 0).sum() > 2 < (steps < 0).sum())


def _names_patients(table: Table, column: int) -> bool:
    name = words(table.names[column])
    sure = PATIENT_ID.fullmatch(name)
    if not sure and not ANY_ID.search(name):
        return False
    cells = table.cells(column)
    distinct, filled = len(cells.values), np.count_nonzero(cells.codes >= 0)
    if distinct > filled / 2 >= 3 or (sure and distinct >= FEWEST_IDS):
        return True
    return distinct >= max(2 * FEWEST_IDS, filled / 200) and not KIND_OF.search(name)


def _numbers_rows(values: Array) -> bool:
    """Whether whole numbers only rise, or never repeat though they are dense or very long."""
    if len(values) < 20 or not np.isfinite(values).all():
        return False
    if (values[1:] > values[:-1]).all():
        return True
    # Among so many measurements in so narrow a range, some two would almost surely be equal.
    crowded = np.ptp(values) < max(len(values), len(values) ** 2 / 40)
    return bool((crowded or values.min() >= 1e8) and np.diff(np.sort(values)).all())
