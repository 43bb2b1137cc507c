"""The plan for a cohort: which of the portfolio's pipelines suit its shape, on how many folds."""

import tomllib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, get_args

import numpy as np

from prognos.annotations import View
from prognos.arrays import Ints, how_many
from prognos.blocks.table import TABLE
from prognos.cohort import Cohort
from prognos.learners import LEARNERS
from prognos.learners.nested import Nested
from prognos.neural import has_deep, has_gpu
from prognos.search.conditions import Shape, applies, settings_of, shape_of
from prognos.search.pipeline import Pipeline
from prognos.steps import STEPS, Step
from prognos.steps.adjustment import Adjust
from prognos.steps.gate import MOST_COLUMNS, From
from prognos.steps.media import Blank, Described, Viewed
from prognos.steps.screening import Pick
from prognos.steps.signatures import Ordering
from prognos.steps.summaries import Summaries

Batch = tuple[Pipeline, ...]
"""Pipelines whose first steps are the same, and so are fitted once for them all."""

CONSTANT, PLAIN_LINEAR, COVARIATES = "constant", "plain linear", "covariates alone"
BEST_SET, SIGNATURE, GBLUP = "the best set", "signature", "GBLUP"
BY_PART = ("plain", "clinical", "timed", "wide", "compositions", "interactions", "light", "effects")
"""The files whose pipelines each read one part of the table."""
RECORDED = ("records", "light", "effects")
GENETIC = ("genotypes", "interactions")
WHOLE = ("printable", "signatures", "sets")


@dataclass(frozen=True)
class Plan:
    batches: tuple[Batch, ...]
    """Most worthwhile first. The first holds the constant model alone."""
    folds: int
    resamples: int
    metric: str
    seed: int
    blended: bool = True
    """Whether the model may be a blend of pipelines, and not just the best one."""
    scan: float = 0
    """The work that a fold's scan for interactions may take. Without any, nothing is screened."""

    def among(self, names: Collection[str]) -> Plan:
        batches = (tuple(p for p in batch if p.name in names) for batch in self.batches)
        return replace(self, batches=tuple(filter(None, batches)))

    def sized(self, sizes: Sequence[int]) -> Plan:
        """The plan with signatures of just these sizes."""

        def resized(pipeline: Pipeline) -> Pipeline:
            if not isinstance(pipeline.learner, Nested):
                fewer = (
                    Pick(min(s.keep, max(sizes))) if isinstance(s, Pick) else s
                    for s in pipeline.steps
                )
                return replace(pipeline, steps=tuple(fewer))
            *steps, last = pipeline.steps
            assert isinstance(last, Ordering)
            last = replace(last, most=max(last.most, *sizes))
            return replace(
                pipeline,
                steps=(*steps, last),
                learner=replace(pipeline.learner, sizes=tuple(sizes)),
            )

        return replace(self, batches=tuple(tuple(map(resized, batch)) for batch in self.batches))


def plan(
    cohort: Cohort, rows: Ints, effort: str, metric: str | None, seed: int, menu: str = "full"
) -> Plan:
    """`portfolios/common.toml` lists the menus."""
    about, width = cohort.about, len(cohort.blocks[TABLE].names)
    several, adjusted, genetic = (
        len(about.parts) > 1,
        bool(len(about.covariates)),
        cohort.genome_wide,
    )
    alone = not (several or adjusted or genetic)
    shared = {
        "effort": "standard" if effort == "thorough" else effort,
        "menu": menu,
        "adjusted": adjusted,
        "alone": alone,
        "genetic": genetic,
        "records": bool(about.summaries),
        "media": bool(about.media),
        "thorough": effort == "thorough",
        "deep": has_deep(),
    }
    whole = shape_of(cohort, np.arange(width), rows) | shared | {"assay": "plain"}
    # Without a gate, a pipeline reads the whole table at once.
    light = menu in ("light", "effect")
    gated = not alone or width > MOST_COLUMNS or light
    batches = list(_batches(["common"], whole, None))
    opening = Summaries(among="current") if about.summaries else From() if gated else None
    opening = Described() if about.media else opening
    if menu in ("plain", "signature") or (several and not light and not genetic):
        found = _batches(["plain"], whole | {"menu": "plain"}, opening)
        batches += [
            tuple(replace(p, family="" if menu == "plain" else None) for p in b) for b in found
        ]
    for name, part in about.parts.items() if menu == "full" or light else ():
        shape = shape_of(cohort, part.columns, rows) | shared | {"assay": part.assay}
        if part.assay == "genotypes":  # Its candidates are adjusted by the screen.
            batches += _batches(GENETIC, shape | {"adjusted": False}, From(name), name)
            continue
        if part.views:
            shape |= {view: view in part.views for view in get_args(View)}
            shape["gpu"] = effort == "thorough" and has_gpu()
            batches += _batches(["media"], shape, Viewed(name), name, several)
            continue
        if part.assay == "records":
            gate = Summaries(name, among="overall")
            columns = np.setdiff1d(part.columns, gate.unread(about))
            shape |= shape_of(cohort, columns, rows) | {"wide": False}
            batches += _batches(RECORDED, shape, gate, name, several)
            continue
        names = BY_PART + ("sets",) * (several and not adjusted)
        batches += _batches(names, shape, From(name) if gated else None, name, several)
    # A printed model takes counts as they are, and any other as shares of the sample's depth.
    depth = menu in ("full", "signature") and any(p.assay == "counts" for p in about.parts.values())
    opening = From(depth=depth) if gated or depth else None
    for batch in _batches(WHOLE, whole, Summaries(depth=depth) if about.summaries else opening):
        # What reads every part, or the covariates, cannot be added to what reads one.
        family = next(iter(about.parts)) if alone or menu != "full" else None
        batches.append(tuple(replace(pipeline, family=family) for pipeline in batch))
    settings = settings_of(_portfolio("common")["validation"], whole)
    return Plan(
        tuple(filter(None, batches)),
        min(settings["folds"], how_many(cohort.groups[rows])),
        settings["resamples"],
        metric or cohort.task.loss_metric,
        seed,
        settings["blended"],
        settings["scan"],
    )


def _batches(
    names: Sequence[str],
    shape: Shape,
    gate: From | None,
    part: str | None = None,
    labelled: bool = False,
) -> Iterator[Batch]:
    for file in map(_portfolio, names):
        for batch in file["batch"] if applies(file, shape) else ():
            if not applies(batch, shape):
                continue
            own, first = batch.get("gate", {}), tuple[Step, ...]()
            if own is not False:
                opening = replace(gate or From(part), **own) if own else gate
                first = (opening,) if opening else ()
                first += (Blank(),) if isinstance(opening, Viewed) and not shape["adjusted"] else ()
                first += (Adjust(),) if part and shape["adjusted"] else ()
            found = (
                _pipeline(first, batch, e, shape) for e in batch["pipeline"] if applies(e, shape)
            )
            yield tuple(
                replace(
                    p,
                    name=p.name + f" ({part})" * labelled,
                    family=None if p.family is None else part,
                )
                if part
                else p
                for p in found
            )


@cache
def _portfolio(name: str) -> dict[str, Any]:
    return tomllib.loads(
        files(__package__).joinpath("portfolios", f"{name}.toml").read_text("utf-8")
    )


def _pipeline(
    first: tuple[Step, ...], batch: dict[str, Any], entry: dict[str, Any], shape: Shape
) -> Pipeline:
    settings = settings_of(entry, shape)
    listed = [dict(step) for step in (*batch.get("steps", []), *settings.pop("steps", []))]
    steps = (*first, *(STEPS[step.pop("step")](**step) for step in listed))
    name, learner = settings.pop("name"), LEARNERS[settings.pop("learner")]
    loss, family = settings.pop("loss", None), settings.pop("family", "")
    vast = shape["rows"] * shape["columns"] > batch.get("most_cells", np.inf)
    most = int(batch["most_cells"] // shape["columns"]) if vast else None
    family = None if family is False else family
    return Pipeline(name, TABLE, steps, learner(**settings), loss, family, most_rows=most)
