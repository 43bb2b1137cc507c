"""The report: one page that opens offline, and whose figures and tables can each be saved."""

import base64
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from prognos.clock import OutOfTimeError
from prognos.data.table import distinct_names
from prognos.data.writing import csv_bytes
from prognos.model.model import Model
from prognos.report.document import Block, Blocks, Grid, Material
from prognos.report.figures import svg
from prognos.report.sections import (
    checklist,
    genetics,
    media,
    methods,
    omics,
    participants,
    performance,
    printed,
    records,
    reliance,
    search,
    shifts,
    use,
)
from prognos.report.sections.overview import overview
from prognos.report.words import Summary, Verdict, verdict
from prognos.tasks.charts import Drawing

Part = Callable[[Material], Blocks]
SECTIONS: dict[str, list[Part]] = {
    "The patients": [participants.flow, participants.table_one, participants.gaps],
    "The update": [shifts.update],
    "How these patients differ": [shifts.drift],
    "The model in full": [printed.price, printed.printout],
    "Performance": [
        performance.estimates,
        performance.curves,
        performance.calibration,
        performance.subgroups,
    ],
    "Over time": [records.over_time, records.alerts],
    "The variants": [genetics.variants, genetics.interactions],
    "The markers": [omics.signature, omics.front, omics.blocks, omics.sets, omics.samples],
    "Using the model": [
        use.decisions,
        use.comparison,
        use.uncertainty,
        use.costs,
        records.measuring,
    ],
    "What the model relies on": [
        records.variables,
        reliance.importance,
        reliance.refits,
        reliance.effects,
        reliance.strata,
        reliance.hazard_ratios,
    ],
    "Were there enough patients?": [participants.sample_size, participants.learning],
    "The search": [search.searched, media.architectures],
    "Methods": [methods.paragraph, methods.leaderboard, methods.data],
    "TRIPOD+AI checklist": [checklist.checklist],
}


def page(material: Material) -> str:
    sections = {
        title: (block for part in parts for block in _in_time(part, material))
        for title, parts in SECTIONS.items()
    }
    summary = material.summary
    heading, said = f"Predicting {summary['target']}", verdict(summary, material.task)
    return rendered(summary, heading, said, overview(material), sections)


def of_one_patient(model: Model, patient: str, said: Verdict, parts: Mapping[str, Blocks]) -> str:
    summary = {
        "validation": {"external": False},
        "outcome": {"description": repr(model.target)},
        "warnings": [],
    }
    return rendered(summary, f"Patient {patient}", said, {}, parts)


def rendered(
    summary: Summary,
    heading: str,
    said: Verdict,
    answers: dict[str, str],
    parts: Mapping[str, Blocks],
) -> str:
    environment = Environment(
        loader=PackageLoader("prognos.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = Counter[str]()
    sections = {}
    for title, own in parts.items():
        blocks = [_dressed(block, numbers) for block in own]
        if blocks:
            sections[title] = [
                (kind, list(run)) for kind, run in groupby(blocks, lambda each: each["kind"])
            ]
    return environment.get_template("report.html").render(
        summary, subject=heading, verdict=said, overview=answers, sections=sections
    )


def _in_time(part: Part, material: Material) -> Iterator[Block]:
    """Under a budget or after Ctrl-C, a part that needs more fitting ends where the time does."""
    with suppress(OutOfTimeError):
        yield from part(material)
        return
    yield "No time was left for a further analysis here."


def _dressed(block: Block, numbers: Counter[str]) -> dict[str, Any]:
    """A figure or a table gets its number, and a copy of itself to save."""
    dressed = {"kind": type(block).__name__, "block": block}
    if isinstance(block, Drawing):
        dressed["kind"] = "Chart"
        dressed["drawing"] = drawing = svg(block)
        noun, suffix, kind, content = "Figure", "svg", "image/svg+xml", drawing.encode()
    elif isinstance(block, Grid):
        names = distinct_names(each or "row" for each in block.header)
        columns = {
            name: np.array([str(row[j]) for row in block.rows], object)
            for j, name in enumerate(names)
        }
        # The mark tells a spreadsheet that this is UTF-8.
        noun, suffix, kind, content = (
            "Table",
            "csv",
            "text/csv",
            "\ufeff".encode() + csv_bytes(columns),
        )
    else:
        return dressed
    numbers[noun] += 1
    label = f"{noun} {numbers[noun]}"
    file = "-".join(re.findall("[a-z0-9]+", f"{label} {block.title}".lower()))[:60]
    return dressed | {
        "label": label,
        "file": f"{file}.{suffix}",
        "link": f"data:{kind};base64,{base64.b64encode(content).decode()}",
    }
