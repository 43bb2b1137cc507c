"""A form for just those of its inputs that it makes anything of."""

import numpy as np

from prognos.arrays import Ints
from prognos.model.forms import Chain, Form, Place, Select, Sum


def reading_only(columns: Ints, width: int, form: Form) -> Form:
    """`columns` are in rising order. A first selection is rewritten, so that rows stay narrow."""
    match form:
        case Sum():
            return Sum(tuple(reading_only(columns, width, f) for f in form.forms), form.weights)
        case Chain() if form.forms:
            return Chain((reading_only(columns, width, form.forms[0]), *form.forms[1:]))
        case Select():
            found = np.flatnonzero(np.isin(form.columns, columns))
            own = Select(np.searchsorted(columns, form.columns[found]), len(columns))
            if len(found) == len(form.columns):
                return own
            if len(found):
                return Chain((own, Place(found, len(form.columns))))
    return Chain((Place(columns, width), form))
