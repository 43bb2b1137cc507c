"""The one door for events: paths or frames in, a `Log` out."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from prognos.data.events import fhir, meds, omop
from prognos.data.events.batches import Reader
from prognos.data.events.layout import Layout
from prognos.data.events.log import Log
from prognos.data.events.tables import read_tables
from prognos.data.formats.files import reading
from prognos.errors import InputError, listing


def is_folder(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data).expanduser().is_dir()


def read_log(
    sources: Sequence[Any],
    layout: Layout,
    wanted: Collection[str] | None = None,
    roles: Collection[str] = (),
    known: Collection[str] | None = None,
) -> Log:
    """Of the `wanted` patients. `roles` name the outcome, and `known` a model's variables."""
    readers, resources, tables = list[Reader](), list[Path](), []
    for source in sources:
        if is_folder(source):
            readers.append(_of_folder(Path(source).expanduser()))
        elif isinstance(source, str | os.PathLike) and fhir.is_ndjson(Path(source)):
            resources.append(Path(source).expanduser())
        else:
            tables.append(source)
    readers += [fhir.read_fhir(resources)] if resources else []
    readers += [read_tables(tables, layout, roles, known)] if tables else []
    for reader in readers:
        reader.batches = (batch.without(layout.missing) for batch in reader.batches)
    log = Log(readers, wanted)
    if wanted and log.strangers and not log.patients and (known is None or len(wanted) > 5):
        raise InputError(
            f"The events have none of the table's ids, such as {listing(sorted(wanted)[:3])}. They "
            f"have {listing(sorted(log.strangers)[:3])}. Check --id and --event-id."
        )
    return log


def _of_folder(folder: Path) -> Reader:
    with reading(folder, "a folder of records"):
        if meds.shards(folder):
            return meds.Meds.at(folder)
        if "person" in omop.tables(folder):
            return omop.Omop.at(folder)
        if files := fhir.files_in(folder):
            return fhir.read_fhir(files)
    raise InputError(
        f"{folder} is a folder, but not of MEDS (data/*.parquet), OMOP (person.csv and others) or "
        "FHIR (*.ndjson). Name the table's file, and give other tables one by one with --events."
    )
