"""The delivered model."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.blocks.genome import Genotyped
from prognos.blocks.table import TABLE
from prognos.data.cells import Mark
from prognos.data.frames import frame_like
from prognos.data.genotypes.calls import MOST_ABSENT
from prognos.data.genotypes.variants import Variants
from prognos.data.schema import LARGEST, Schema
from prognos.data.table import Table, distinct_names
from prognos.data.writing import write_whole
from prognos.errors import InputError, InputWarning
from prognos.executor import threads
from prognos.media.base import Medium, placed
from prognos.model.explanation import Explainer
from prognos.model.forms import Affine, Chain, Form, constant
from prognos.model.inputs import Inputs, read_inputs, table_for
from prognos.model.narrowing import reading_only
from prognos.model.profile import Origin, Profile
from prognos.model.uncertainty import Predicted, Uncertainty
from prognos.records.stored import Records
from prognos.tasks import Survival, Task

CELLS_AT_ONCE = 1 << 15
"""Few enough that what the forms make of them stays in the processor's cache."""


@dataclass(frozen=True)
class Scorer:
    """`bias` plus what each block's form gives."""

    forms: dict[str, Form]
    bias: Floats

    def __call__(self, blocks: Mapping[str, Floats]) -> Floats:
        """Scores shaped `(width, rows)`."""
        scores = np.tile(self.bias.astype(float), (len(next(iter(blocks.values()))), 1))
        for block, form in self.forms.items():
            scores += form(blocks[block])
        return scores.T

    def as_form(self, columns: int) -> Form:
        """From the table's columns to the scores."""
        if TABLE not in self.forms:
            return constant(columns, self.bias)
        return Chain((self.forms[TABLE], Affine(-self.bias, np.ones_like(self.bias), LARGEST)))


@dataclass(frozen=True)
class Model:
    """All that prediction needs, and no patient's row."""

    task: Task
    target: str
    id: str | None
    schema: Schema
    scorer: Scorer
    missing: tuple[str, ...] = ()
    """The codes for a missing value that the study or its file declared."""
    decimal: Mark | None = None
    """Training's decimal mark, for a file too short to show its own."""
    profile: Profile | None = None
    uncertainty: tuple[Uncertainty, ...] = ()
    coverage: float = 0.9
    origin: Origin = field(default_factory=Origin)
    files: dict[str, Ints] = field(default_factory=dict)
    """The schema's columns that came from each omics file."""
    variants: Variants | None = None
    """The schema's last columns, if they came from genotype files."""
    records: Records | None = None
    """How events give the columns just before those, if there were any."""
    media: tuple[Medium[Any], ...] = ()
    """Or the images, signals and notes that do."""

    def __repr__(self) -> str:
        columns = len(self.schema.names)
        return f"<Prognos {self.task.name} model of {self.target!r} from {columns:,} columns>"

    @property
    def predictors(self) -> tuple[str, ...]:
        """In the order of the training file. Media are not among them."""
        names = self.schema.names
        return tuple(names[column] for column in self.profile.order) if self.profile else names

    @property
    def used(self) -> tuple[str, ...]:
        """The predictors that make any difference."""
        used = {
            name for name, amount in zip(self.schema.names, self.reliance, strict=True) if amount
        }
        return tuple(name for name in self.predictors if name in used)

    @property
    def wanted(self) -> dict[str, list[str]]:
        return {file: [self.schema.names[j] for j in own] for file, own in self.files.items()}

    def narrowed(self, columns: Ints, schema: Schema) -> Model:
        """The same model of these columns alone, which must be all that it makes anything of."""
        width, scores = len(self.levels), self.task.width
        form = reading_only(columns, width, self.scorer.forms[TABLE])
        seen = partial(reading_only, np.append(columns, width + np.arange(scores)), width + scores)
        variants = columns[columns >= self.held] - self.held
        own = columns[np.isin(columns, self.summarised)] - len(self.filed.names)
        return replace(
            self,
            records=self.records
            and replace(self.records, catalogue=self.records.catalogue.take(own)),
            schema=schema,
            scorer=replace(self.scorer, forms={TABLE: form}),
            uncertainty=tuple(each.with_forms(seen) for each in self.uncertainty),
            files={name: np.flatnonzero(np.isin(columns, own)) for name, own in self.files.items()},
            variants=self.variants.take(variants) if self.variants else None,
        )

    def predict(
        self,
        data: Any,
        sheet: str | None = None,
        horizons: Any = (),
        coverage: float | None = None,
        **files: Any,
    ) -> Any:
        """A row of predictions for each row of a path, or of a pandas or Polars frame.

        They come as the kind of frame that came in, and as pandas for a path. A model of the time
        to an event takes any `horizons` within its follow-up. `omics`, `genotypes` and `events`
        are joined as in `fit`.
        """
        return frame_like(
            data, self.columns(data, sheet, horizons, coverage, **files), self._aligned
        )

    def explain(self, data: Any, sheet: str | None = None, horizons: Any = (), **files: Any) -> Any:
        """Each column's contribution to each prediction, with a row for each patient and output."""
        return frame_like(data, self.explanations(data, sheet, horizons, **files), self._aligned)

    def export(self, path: str | os.PathLike[str], to: str | None = None) -> None:
        """Write `html`, `onnx` or `sklearn`. If `to` does not say which, the suffix does."""
        if self.records or self.media:
            option = self.media[0].assay if self.media else "events"
            raise InputError(
                f"A model of --{option} cannot be exported, since only Prognos can read them."
            )
        path = Path(path).expanduser()
        match to or path.suffix.lower()[1:]:
            case "html":
                from prognos.model.export.to_html import calculator as content
            case "onnx":
                from prognos.model.export.to_onnx import onnx_bytes as content
            case "sklearn" | "py":
                from prognos.model.export.to_sklearn import script as content
            case _:
                raise InputError("Say what to export to: --to html, onnx or sklearn.")
        write_whole(path, content(self), private=False)

    def columns(
        self,
        data: Any,
        sheet: str | None = None,
        horizons: Any = (),
        coverage: float | None = None,
        **files: Any,
    ) -> dict[str, Array]:
        """What `predict` gives, as plain arrays."""
        task, coverage = self._asked(horizons, coverage)
        table, x, history = self.inputs(data, sheet, **files)

        def predict(part: Floats) -> dict[str, Array]:
            scores = self.scorer({TABLE: part})
            predicted = Predicted(task, part, scores, task.respond(scores), coverage)
            found = task.columns(predicted.values)
            for uncertainty in self.uncertainty:
                found |= uncertainty.columns(predicted)
            return found

        parts = _in_parts(predict, x)
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if self.profile:
            end = len(self.profile.order) - len(self.variants or ())
            own = self.profile.head(end) if end < x.shape[1] else self.profile
            columns |= own.flags(x[:, :end], self.levels[:end], self.schema.names)
        if isinstance(x, Genotyped):
            untyped = x.calls.lacking(self.reliance[self.held :])[x.people] > MOST_ABSENT
            columns["in_range"][untyped], columns["outside"][untyped] = False, "genotypes"
        if history:
            columns, rows = history.by_horizon(columns)
            return self._with_id(table.take(rows), [*history.take(rows).timing(), *columns.items()])
        return self._with_id(table, list(columns.items()))

    def explanations(
        self, data: Any, sheet: str | None = None, horizons: Any = (), **files: Any
    ) -> dict[str, Array]:
        """What `explain` gives, as plain arrays."""
        task = self._asked(horizons, None)[0]
        table, x, history = self.inputs(data, sheet, **files)
        explainer = self.explainer(
            task, list(task.labels_of_outputs) if np.size(horizons) else task.leading
        )
        with threads(None) as executor:
            return self._with_id(
                table, explainer.columns(x, executor, history), len(explainer.names)
            )

    def at(self, horizons: Any) -> Model:
        return replace(self, task=self._asked(horizons, None)[0])

    def explainer(self, task: Task, names: Sequence[str]) -> Explainer:
        if self.profile is None:
            raise InputError("This model's file describes no typical patient. Fit the model again.")
        return Explainer(
            task, names, self.form, self.schema, self.profile, self.summarised, self.derived
        )

    def inputs(
        self, data: Any, sheet: str | None = None, notes: list[str] | None = None, **files: Any
    ) -> Inputs:
        """What is of note in them joins `notes`; or, without those, is warned of."""
        inputs, found = read_inputs(self, data, sheet, **files)
        if notes is None:
            for note in found:
                warnings.warn(note, InputWarning, stacklevel=4)
        else:
            notes += found
        return inputs

    def table(self, data: Any, sheet: str | None) -> Table:
        return table_for(self, data, sheet)

    @cached_property
    def reliance(self) -> Floats:
        """How much the scores lean on each column."""
        return self.form.reliance(np.ones(self.task.width))

    @property
    def held(self) -> int:
        """How many of the first columns are not genotypes."""
        return len(self.schema.names) - len(self.variants or ())

    @cached_property
    def summarised(self) -> Ints:
        """The columns that are summaries of events."""
        return np.arange(
            self.held - len(self.records.catalogue.names if self.records else ()), self.held
        )

    @cached_property
    def filed(self) -> Schema:
        """Those before them, or before the media's."""
        made = len(self.summarised) + sum(map(len, self.derived.values()))
        return replace(self.schema, names=self.schema.names[: self.held - made])

    @cached_property
    def derived(self) -> dict[str, Ints]:
        """Each medium's columns."""
        return placed(self.media, self.held)

    @property
    def _aligned(self) -> bool:
        return not (self.records and (self.records.schedule.every or self.records.doubled))

    def scores(self, x: Floats) -> Floats:
        """Shaped `(width, rows)`."""
        return np.hstack(_in_parts(lambda part: self.scorer({TABLE: part}), x))

    @cached_property
    def form(self) -> Form:
        return self.scorer.as_form(len(self.levels))

    @cached_property
    def levels(self) -> Ints:
        return self.schema.levels()

    def _asked(self, horizons: Any, coverage: float | None) -> tuple[Task, float]:
        if not np.size(horizons) and coverage is None:
            return self.task, self.coverage
        from prognos.study import Study  # Importing the package does not wait for Pydantic.

        unit = self.task.unit if isinstance(self.task, Survival) else ""
        study = Study.checked(
            horizons=horizons, coverage=coverage or self.coverage, horizon_unit=unit or None
        )
        if study.horizon_unit and not unit:
            raise InputError("The model's times have no unit, so give --horizons as bare numbers.")
        return self.task.at(study.horizons) if study.horizons else self.task, study.coverage

    def _with_id(
        self, table: Table, columns: list[tuple[str, Array]], repeats: int = 1
    ) -> dict[str, Array]:
        names = distinct_names(name for name, _ in columns)
        named = dict(zip(names, (values for _, values in columns), strict=True))
        if self.id and (column := table.find(self.id)) is not None:
            name = f"{self.id} (id)" if self.id in named else self.id
            return {name: table.cells(column).as_written().repeat(repeats), **named}
        return named


def _in_parts[Part](work: Callable[[Floats], Part], x: Floats) -> list[Part]:
    """In double precision, where a row's result does not depend on the rows beside it."""
    step = 1024 if isinstance(x, Genotyped) else max(64, CELLS_AT_ONCE // x.shape[1])
    if len(x) <= step:
        return [work(x.astype(float))]
    parts = (x[start : start + step] for start in range(0, len(x), step))
    with threads(None) as executor:
        return list(executor.map(lambda part: work(part.astype(float)), parts))
