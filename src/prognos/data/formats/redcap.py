"""What a REDCap data dictionary says about its export: labels, identifiers and the record id."""

import csv
import io
import os
import re
from dataclasses import replace
from pathlib import Path

from prognos.data.codes import with_labels
from prognos.data.formats.files import OPENERS, content, reading
from prognos.data.table import Table
from prognos.errors import InputError

NAME, FORM, TYPE, CHOICES, VALIDATION, IDENTIFIER = 0, 1, 3, 5, 7, 10
"""The dictionary's columns have a fixed order; their headings differ between web and API."""
BUILT_IN = {"yesno": "0, No | 1, Yes", "truefalse": "0, False | 1, True"}
CONTACTS = ("email", "phone", "zipcode", "postalcode", "ssn", "mrn")


def with_dictionary(table: Table, data: object, dictionary: Path | None) -> Table:
    """The table as its dictionary describes it: the one given, or else one that lies beside it."""
    if dictionary is None and isinstance(data, str | os.PathLike):
        dictionary = _beside(Path(data).expanduser())
        fields = _fields(dictionary) if dictionary else []
        if not fields or table.find(fields[0][NAME]) is None:
            return table
    elif dictionary is None or not (fields := _fields(dictionary)):
        raise InputError(f"{dictionary} is not a REDCap data dictionary (--dictionary).")
    labels, withheld = {}, {}
    for field in fields:
        if field[TYPE] in ("radio", "dropdown", *BUILT_IN):
            choices = [
                c.partition(",") for c in BUILT_IN.get(field[TYPE], field[CHOICES]).split("|")
            ]
            labels[field[NAME]] = {code.strip(): label.strip() for code, _, label in choices}
        if field[IDENTIFIER].strip().lower() == "y" or field[VALIDATION].startswith(CONTACTS):
            withheld[field[NAME]] = "an identifier, by the REDCap dictionary"
        elif field[TYPE] in ("notes", "file"):
            withheld[field[NAME]] = "free text"
        for ending in ("complete", "timestamp"):
            withheld[f"{field[FORM]}_{ending}"] = "REDCap's own record of a form"
    withheld[fields[0][NAME]] = "REDCap's record identifier"
    # A checkbox field is exported as one column for each choice, named FIELD___CODE.
    stems = [name.partition("___")[0] for name in table.names]
    return replace(
        with_labels(table, labels),
        withheld={j: withheld[stem] for j, stem in enumerate(stems) if stem in withheld},
        subject=table.find(fields[0][NAME]),
        about=f"Labels and identifiers were taken from {dictionary and dictionary.name}.",
    )


def _beside(path: Path) -> Path | None:
    """`NAME_dictionary.csv`, or the latest that REDCap itself named for the same project."""
    stem = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).stem
    if (plain := path.with_name(f"{stem}_dictionary.csv")).is_file():
        return plain
    project, exported, _ = stem.partition("_DATA_")
    if not exported:
        return None
    named = re.compile(rf"{re.escape(project)}_DataDictionary_.*\.csv")
    return max((each for each in path.parent.iterdir() if named.fullmatch(each.name)), default=None)


def _fields(path: Path) -> list[list[str]]:
    """The dictionary's rows, or none if the file is something else."""
    from prognos.data.formats.delimited import decode, sniff_separator

    with reading(path, "a text file"):
        text = decode(str(path), content(path))
        if not re.match(r'"?(variable / field name|field_name)', text, re.I):
            return []
        separator = sniff_separator(str(path), text.partition("\n")[0])
        rows = csv.reader(io.StringIO(text), delimiter=separator)
        return [row for row in rows if len(row) > IDENTIFIER and row[NAME]][1:]
