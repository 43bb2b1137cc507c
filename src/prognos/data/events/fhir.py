"""A FHIR R4 bulk export: NDJSON files, each of one type of resource."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prognos.data.events.batches import (
    ALWAYS,
    BIRTH,
    DEATH,
    Batch,
    Coded,
    Reader,
    Times,
    Variable,
    zone_of,
)
from prognos.data.formats.files import reading
from prognos.data.frames import series_cells
from prognos.data.pieces import stretches
from prognos.durations import DATES, DAY
from prognos.errors import InputError, counted, listing

TEXT = pl.String()
CONCEPT = pl.Struct(
    {"coding": pl.List(pl.Struct(dict.fromkeys(("system", "code", "display"), TEXT))), "text": TEXT}
)
REFERENCE = pl.Struct({"reference": TEXT})
PERIOD = pl.Struct({"start": TEXT})
VALUES = {
    "valueQuantity": pl.Struct({"value": pl.Float64(), "code": TEXT, "unit": TEXT}),
    "valueInteger": pl.Float64(),
    "valueBoolean": pl.Boolean(),
    "valueCodeableConcept": CONCEPT,
}
VOID = ["entered-in-error", "not-done", "not-taken", "cancelled", "refuted", "planned", "draft"]
"""Statuses of things that did not happen."""
GIVEN = ("effectiveDateTime", "effectivePeriod")


@dataclass(frozen=True)
class Resource:
    family: str
    concept: str
    times: tuple[str, ...]
    """It counts from the latest of them, since a diagnosis is not known from its onset."""
    patient: str = "subject"


RESOURCES = {
    "Encounter": Resource("encounters", "type", ("period",)),
    "Condition": Resource("conditions", "code", ("onsetDateTime", "onsetPeriod", "recordedDate")),
    "Procedure": Resource("procedures", "code", ("performedDateTime", "performedPeriod")),
    "Observation": Resource("observations", "code", (*GIVEN, "effectiveInstant", "issued")),
    "MedicationRequest": Resource("prescriptions", "medicationCodeableConcept", ("authoredOn",)),
    "MedicationAdministration": Resource("doses", "medicationCodeableConcept", GIVEN),
    "MedicationStatement": Resource(
        "medications", "medicationCodeableConcept", (*GIVEN, "dateAsserted")
    ),
    "Immunization": Resource("immunisations", "vaccineCode", ("occurrenceDateTime",), "patient"),
    "AllergyIntolerance": Resource(
        "allergies", "code", ("onsetDateTime", "recordedDate"), "patient"
    ),
}


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if is_ndjson(path))


def is_ndjson(path: Path) -> bool:
    return ".ndjson" in map(str.lower, path.suffixes)


def read_fhir(paths: list[Path]) -> Reader:
    kinds = {path: _kind(path) for path in paths}
    unread = sorted(set(kinds.values()) - {*RESOURCES, "Patient", "Medication", ""})
    notes = [f"{counted(len(unread), 'type')} of resource went unread: {listing(unread)}."]
    return Reader(_batches(kinds), notes=notes * bool(unread))


def _kind(path: Path) -> str:
    with reading(path, "FHIR resources, one to a line"):
        line = next(stretches(path), b"").lstrip().partition(b"\n")[0]
        return str(json.loads(line).get("resourceType", "")) if line else ""


def _frames(path: Path, kind: str, fields: dict[str, Any]) -> Iterator[pl.DataFrame]:
    with reading(path, f"FHIR {kind} resources, one to a line"):
        for lines in stretches(path):
            schema = {"resourceType": TEXT, **fields}
            frame = pl.read_ndjson(lines.removeprefix(b"\xef\xbb\xbf"), schema=schema)
            if (frame["resourceType"] != kind).any():
                raise InputError(
                    f"{path} holds other resources beside {kind}. Give a file for each type, as a "
                    "bulk export does."
                )
            yield frame


def _batches(kinds: dict[Path, str]) -> Iterator[Batch]:
    own = {"id": TEXT, "code": CONCEPT}
    listed = (p for p, kind in kinds.items() if kind == "Medication")
    drugs = [frame.drop("resourceType") for p in listed for frame in _frames(p, "Medication", own)]
    known = pl.concat([pl.DataFrame(schema=own), *drugs]).unique("id", keep="first")
    for path, kind in kinds.items():
        if kind == "Patient":
            yield from _patients(path)
        elif kind in RESOURCES:
            yield from _events(path, kind, known)


def _patients(path: Path) -> Iterator[Batch]:
    fields = dict.fromkeys(("id", "gender", "birthDate", "deceasedDateTime"), TEXT)
    for frame in _frames(path, "Patient", fields):
        patients = series_cells(frame["id"])
        for variable, name in (BIRTH, "birthDate"), (DEATH, "deceasedDateTime"):
            times = Times.of(frame.select(_days(pl.col(name))).to_series().to_numpy(), DATES)
            coded = Coded.all(variable, len(frame)).where(frame[name].is_not_null().to_numpy())
            yield Batch(str(path), patients, times, coded)
        coded = Coded.of(series_cells(frame["gender"]), Variable.named("gender").being)
        yield Batch(str(path), patients, Times(np.full(len(frame), ALWAYS), DATES), coded)


def _events(path: Path, kind: str, drugs: pl.DataFrame) -> Iterator[Batch]:
    resource = RESOURCES[kind]
    periods = {name for name in resource.times if name.lower().endswith("period")}
    fields: dict[str, Any] = {
        resource.patient: REFERENCE,
        resource.concept: pl.List(CONCEPT) if kind == "Encounter" else CONCEPT,
        **{name: PERIOD if name in periods else TEXT for name in resource.times},
        "status": TEXT,
        "verificationStatus": CONCEPT,
        "medicationReference": REFERENCE,
        "class": pl.Struct({"code": TEXT}),
        "component": pl.List(pl.Struct({"code": CONCEPT, **VALUES})),
        **VALUES,
    }
    moments = [pl.col(n).struct["start"] if n in periods else pl.col(n) for n in resource.times]
    concept = (
        pl.col(resource.concept).list.first() if kind == "Encounter" else pl.col(resource.concept)
    )
    status = pl.coalesce("status", _first(pl.col("verificationStatus"), "code"), pl.lit(""))
    for frame in _frames(path, kind, fields):
        zone = zone_of(frame.select(pl.coalesce(moments)).to_series().head(1000))
        frame = frame.filter(~status.is_in(VOID)).select(
            *VALUES,
            "component",
            pl.col("class").struct["code"].alias("class"),
            patient=_id(resource.patient),
            days=pl.max_horizontal([_days(each) for each in moments]),
            own=concept,
            id=_id("medicationReference"),
        )
        frame = frame.join(drugs, "id", "left", maintain_order="left")
        frame = frame.with_columns(
            code=pl.when(pl.col("own").is_null()).then("code").otherwise("own")
        )
        whole = _batch(path, frame, resource.family)
        yield replace(whole, times=replace(whole.times, zone=zone))
        parts = frame.select("patient", "days", "component").filter(
            pl.col("component").list.len() > 0
        )
        yield _batch(path, parts.explode("component").unnest("component"), resource.family)
        settings = Coded.of(series_cells(frame["class"]), Variable.named("encounter class").being)
        yield replace(whole, coded=settings)


def _batch(path: Path, frame: pl.DataFrame, family: str) -> Batch:
    code, answer, quantity = pl.col("code"), pl.col("valueCodeableConcept"), pl.col("valueQuantity")
    said = [_first(code, "system"), _first(code, "code"), _display(code)]
    frame = frame.select(
        "patient",
        "days",
        concept=pl.concat_str([each.fill_null("") for each in said], separator="\t"),
        unit=pl.coalesce(quantity.struct["code"], quantity.struct["unit"]),
        answer=pl.coalesce(_display(answer), _first(answer, "code")),
        value=pl.coalesce(
            quantity.struct["value"], "valueInteger", pl.col("valueBoolean").cast(float)
        ),
    )

    def variable(concept: object) -> Variable:
        system, code, display = str(concept).split("\t", 2)
        label = display[:80] or code or f"uncoded {family}"
        name = f"{system}|{code}" if code else label
        return Variable(f"{family} {name}".casefold(), label, f"all {family}", (name, code or name))

    coded = Coded.of(series_cells(frame["concept"]), variable)
    coded = coded.split(series_cells(frame["unit"]), Variable.measured_in)
    coded = coded.split(series_cells(frame["answer"]), Variable.being)
    times = Times.of(frame["days"].to_numpy(), DATES)
    return Batch(str(path), series_cells(frame["patient"]), times, coded, frame["value"].to_numpy())


def _first(concept: pl.Expr, field: str) -> pl.Expr:
    return concept.struct["coding"].list.first().struct[field]


def _display(concept: pl.Expr) -> pl.Expr:
    return pl.coalesce(_first(concept, "display"), concept.struct["text"])


def _id(reference: str) -> pl.Expr:
    """From `Patient/123`, a whole address with a version, or `urn:uuid:123`."""
    return pl.col(reference).struct["reference"].str.extract(r"([^/:]+)(?:/_history/.*)?$")


def _days(text: pl.Expr) -> pl.Expr:
    """A year or a month alone counts from its last day."""
    zoned = text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_zone="UTC", strict=False)
    local = text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", strict=False)
    day, month, year = (
        (text + end).str.to_date("%Y-%m-%d", strict=False) for end in ("", "-01", "-12-31")
    )
    each = zoned, local, day, month.dt.month_end(), year
    return pl.coalesce([moment.dt.epoch("ms") for moment in each]) / (1000 * DAY)
