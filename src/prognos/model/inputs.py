"""Reading new patients for a fitted model: their table, and the files that lie beside it."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from prognos.arrays import Floats
from prognos.blocks.genome import Genotyped
from prognos.data.codes import without_codes
from prognos.data.omics import Joined, Omics, in_words, joined, read_omics, unmatched_samples
from prognos.data.readers import read_table
from prognos.data.request import Request
from prognos.data.table import Table
from prognos.errors import InputError, counted, listing
from prognos.executor import threads

if TYPE_CHECKING:
    from prognos.data.genotypes.reading import Genotypes
    from prognos.model.model import Model
    from prognos.records.history import History


class Inputs(NamedTuple):
    table: Table
    """With a row for each prediction."""
    x: Floats
    """The same rows, as the forms take them."""
    history: History | None


def read_inputs(
    model: Model,
    data: Any,
    sheet: str | None = None,
    omics: Any = (),
    genotypes: Any = (),
    events: Any = (),
) -> tuple[Inputs, list[str]]:
    """With what is of note in them."""
    omics, genotypes, events = (
        s if isinstance(s, list | tuple) else [s] for s in (omics, genotypes, events)
    )
    notes, history = list[str](), None
    if model.records:
        from prognos.records.history import History  # It loads Polars and Numba.

        read = partial(table_for, model, sheet=sheet)
        history, table = History.for_predicting(
            model.records, data, read, str(model.id), events, notes, sheet
        )
    elif events:
        raise InputError("This model was fitted without --events. Drop it.")
    else:
        table = table_for(model, data, sheet)
    files = read_omics(omics, table, model.id)
    typed = genotypes_for(model, genotypes, table, model.id)
    beside: list[Joined] = [*files, *filter(None, [typed])]
    for each in beside:
        if (each.rows < 0).any():
            lacking = in_words(unmatched_samples([each], table, model.id))[0]
            raise InputError(f"{lacking} Add them, or drop their rows.")
    notes += [*table.notes, *(typed.notes if typed else ())]
    x = encoded(model, table, files, notes)
    if history:
        rows = history.moments.rows
        table, typed = table.take(rows), typed and typed.take(rows)
        x = np.hstack([x[rows], history.summaries(notes)])
    if model.media:
        x = np.hstack([x, *_media(model, table, notes)])
    return Inputs(table, Genotyped.of(x, typed.calls, typed.rows) if typed else x, history), notes


def table_for(model: Model, data: Any, sheet: str | None) -> Table:
    """Read as training's was."""
    spelled = (*filter(None, [model.id]), *(medium.name for medium in model.media))
    table = read_table(data, Request(spelled, model.filed.names, sheet, None, model.decimal))
    return without_codes(table, model.missing, required=False) if model.missing else table


def encoded(model: Model, table: Table, files: Sequence[Omics], notes: list[str]) -> Floats:
    """The columns of the table and of any omics files."""
    if files and not model.files:
        raise InputError("This model was fitted without --omics. Give its columns in the table.")
    absent = [file for file, own in model.wanted.items() if own and table.find(own[0]) is None]
    if absent and not files:
        raise InputError(f"This model needs --omics too: the features of {listing(absent)}.")
    return model.filed.encode(joined(table, files, model.wanted) if files else table, notes)


def genotypes_for(
    model: Model, sources: Sequence[Any], table: Table, id: str | None
) -> Genotypes | None:
    """The model's variants in these files."""
    if sources and model.variants is None:
        raise InputError("This model was fitted without --genotypes. Drop it.")
    if not model.variants:
        return None
    if not sources:
        raise InputError(
            f"This model needs --genotypes too, with {len(model.variants):,} variants."
        )
    from prognos.data.genotypes.matching import keys_of, matched
    from prognos.data.genotypes.reading import read_genotypes

    assert model.profile
    found = read_genotypes(sources, table, id, keys_of(model.variants))
    own = slice(model.held, None)
    return matched(found, model.variants, model.profile.mean[own], model.reliance[own])


def _media(model: Model, table: Table, notes: list[str]) -> list[Floats]:
    with threads(None) as executor:
        found = [medium.read(table, executor) for medium in model.media]
    for medium, x in zip(model.media, found, strict=True):
        if lacking := int(np.isnan(x).all(axis=1).sum()):
            notes.append(f"{counted(lacking, 'row')} had no {medium.name!r}.")
    return found
