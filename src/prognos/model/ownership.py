"""Which of the user's columns each of a form's outputs comes from."""

from collections.abc import Iterator

import numpy as np

from prognos.arrays import Ints
from prognos.model import forms
from prognos.model.assay_forms import Ranks, RowScores, Shares
from prognos.model.branching import Beside
from prognos.model.forms import Form
from prognos.model.genetic_forms import Modes, Polygenic


def flattened(form: Form) -> Iterator[Form]:
    if isinstance(form, forms.Chain):
        for part in form.forms:
            yield from flattened(part)
    elif isinstance(form, Polygenic):
        yield from flattened(form.spelled_out)
    elif isinstance(form, forms.Sum) and len(form.forms) == 1:
        yield from (*flattened(form.forms[0]), forms.Scale(form.weights))
    else:
        yield form


def sources(form: Form, owner: Ints) -> Ints | None:
    """Who owns each output, unless the form mixes columns.

    A guess at a gap belongs to the column that has the gap, and a normalised cell to its own.
    """
    match form:
        case forms.Select() | forms.Above():
            return owner[form.columns]
        case forms.Lookup():
            widths = [table.shape[1] for table in form.tables]
            return owner[np.append(form.passed, np.repeat(form.coded, widths))]
        case forms.Fill():
            return np.append(owner, owner[form.flagged])
        case forms.Ramps():
            return np.append(owner, owner[form.columns])
        case forms.Compress() | forms.Affine() | forms.Scale() | forms.Apply() | Ranks():
            return owner
        case RowScores() | Shares():
            return owner
        case Modes():
            return np.tile(owner, 4)
        case forms.Place():  # The other columns never vary, so anyone may own them.
            placed = np.zeros(form.width, int)
            placed[form.columns] = owner
            return placed
        case Beside():
            parts = [own for part in form.forms if (own := owners_after(part, owner)) is not None]
            return np.concatenate(parts) if len(parts) == len(form.forms) else None
        case forms.Refill():
            return owners_after(form.prepare, owner)
    return None


def owners_after(form: Form, owner: Ints) -> Ints | None:
    found: Ints | None = owner
    for part in flattened(form):
        found = None if found is None else sources(part, found)
    return found
