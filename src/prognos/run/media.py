"""A study's images, signals and notes: every file is checked, and then each becomes columns."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Floats, Ints, how_many
from prognos.blocks.table import TableBlock
from prognos.data.columns import SHARED_BY
from prognos.data.groups import linked, sameness
from prognos.data.omics import Omics
from prognos.data.schema import Schema
from prognos.data.table import Cells, Table
from prognos.errors import InputError, counted, optional
from prognos.executor import Executor
from prognos.media.base import Medium, digest
from prognos.media.images import Images
from prognos.media.notes import Notes, common_terms
from prognos.media.pictures import LARGEST_SIDE, Picture
from prognos.media.signals import Recording, Signals
from prognos.model.model import Model
from prognos.neural import has_deep
from prognos.run.assembly import Derived
from prognos.run.backbones import DEFAULTS, NONE, Pretrained
from prognos.run.predictors import leaking
from prognos.study import MEDIA, Study
from prognos.tasks.base import Facet

MOST_CELLS, TELLING_WORDS = 250_000_000, 12
MOST_TERMS, MOST_SAMPLES, SMALL_SIDE, TUNING_SIDE = 8000, 1024, 32, 112
UNSUITED = (
    "treatment",
    "events",
    "max_features",
    "objective",
    "feature_sets",
    "interpretable",
    "printed_as",
    "costs",
)


def media_in(table: Table, study: Study, earlier: Model | None) -> list[Medium[Any]]:
    """Those that the study names, before any is read."""
    if earlier:
        return list(earlier.media)
    for option, needed in ("image_model", "images"), ("text_model", "text"):
        if getattr(study, option) and not getattr(study, needed):
            raise InputError(f"--{option.replace('_', '-')} needs --{needed}.")
    given = next((option for option in MEDIA if getattr(study, option)), None)
    if given and (other := next((name for name in UNSUITED if getattr(study, name)), None)):
        raise InputError(f"--{given} does not go with --{other.replace('_', '-')}. Drop one.")
    if study.images and study.image_model != NONE:
        optional("torch", "deep", "--images, unless it has --image-model none,")

    def named(option: str) -> list[str]:
        return [table.names[j] for j in sorted(table.matching(getattr(study, option), option))]

    signals = (Signals.named(name, table) for name in study.signals)
    return [*map(Images, named("images")), *signals, *map(Notes, named("text"))]


def columns_of(media: Sequence[Medium[Any]], table: Table, named: dict[str, int]) -> dict[int, str]:
    roles, found = (
        {column: role.replace("_", "-") for role, column in named.items()},
        dict[int, str](),
    )
    for medium in media:
        for column in medium.columns(table):
            if other := found.get(column) or (
                roles.get(column) not in (None, "id") and roles[column]
            ):
                raise InputError(
                    f"{table.place(column)} cannot be both --{other} and --{medium.assay}."
                )
            found[column] = medium.assay
    return found


@dataclass(frozen=True)
class Glance:
    """What the first pass keeps of an item."""

    mark: bytes
    shape: tuple[int, ...] = ()
    patient: str = ""
    leads: tuple[str, ...] = ()
    telling: bool = True
    """Whether no two patients would have the same by chance."""

    @classmethod
    def at(cls, item: Picture | Recording | str) -> Glance:
        if isinstance(item, Picture):
            return cls(digest(item.pixels.tobytes()), item.pixels.shape, item.patient)
        if isinstance(item, Recording):
            return cls(digest(item.values.tobytes()), item.values.shape, leads=item.leads)
        words = item.casefold().split()
        return cls(digest(" ".join(words).encode()), telling=len(words) >= TELLING_WORDS)


@dataclass
class Reading:
    """It ties rows together in `groups`, and adds to `notes` and `warnings`."""

    table: Table
    study: Study
    outcome: Sequence[Facet]
    groups: Ints
    notes: list[str]
    warnings: list[str]
    executor: Executor

    def derived(self, media: Sequence[Medium[Any]], settled: bool) -> list[Derived]:
        """A `settled` medium is a fitted model's."""
        glances = [
            dict(m.each(self.table, lambda lot: list(map(Glance.at, lot)), self.executor))
            for m in media
        ]
        for medium, own in zip(media, glances, strict=True):
            self._tie(medium, own)
            if not settled:
                self._check_presence(medium, own)
        return [self._read(*each, settled) for each in zip(media, glances, strict=True)]

    def _tie(self, medium: Medium[Any], glances: dict[int, Glance]) -> None:
        """Short notes are alike by chance, and long ones by template where patients are known."""
        named = isinstance(medium, Notes) and self.groups.max() + 1 < len(self.table)
        marks = [each.mark.hex() if each.telling and not named else "" for each in glances.values()]
        patients = [each.patient for each in glances.values()]
        for keys, why in (marks, "are the same"), (patients, "have one DICOM patient ID"):
            codes = np.full(len(self.table), -1)
            codes[list(glances)] = sameness(Cells(np.arange(len(keys)), keys))
            common = (np.bincount(codes + 1)[codes + 1] > len(codes) / 4) & (codes >= 0)
            if common.any():
                self.warnings.append(
                    f"In over a quarter of the rows, {medium.name!r} {why}. That was taken for a "
                    "placeholder. If they are one patient's, say so with --id."
                )
            joined = linked(self.groups, np.where(common, -1, codes))
            if joined.max() < self.groups.max():
                self.groups = joined
                self.notes.append(f"Rows whose {medium.name!r} {why} stay together in every split.")

    def _check_presence(self, medium: Medium[Any], glances: dict[int, Glance]) -> None:
        place, lacking = (
            self.table.place(medium.columns(self.table)[0]),
            len(self.table) - len(glances),
        )
        if len(glances) < 2 * SHARED_BY or how_many(self.groups[list(glances)]) < SHARED_BY:
            raise InputError(f"{place} is filled in for too few different patients.")
        if not lacking:
            return
        present = np.isin(np.arange(len(self.table)), list(glances)).astype(np.float32)
        block = TableBlock(Schema((medium.name,), {}), present[:, None])
        if not self._is_kept(medium) and leaking(block, self.outcome, set(), []):
            raise InputError(
                f"{place}: whether it is filled in gives the outcome away. Drop --{medium.assay}, "
                "or if that is truly known beforehand, name the column in --keep."
            )
        self.notes.append(
            f"{counted(lacking, 'row')} had no {medium.name!r}, and stayed in the study."
        )

    def _is_kept(self, medium: Medium[Any]) -> bool:
        return not self.table.matching(self.study.keep, "keep").isdisjoint(
            medium.columns(self.table)
        )

    def _read(self, medium: Medium[Any], glances: dict[int, Glance], settled: bool) -> Derived:
        pretrained = None
        if not settled:
            medium, pretrained = self._suited(medium, list(glances.values()))
        x = medium.read(self.table, self.executor, pretrained)
        if isinstance(medium, Notes) and not settled and not self._is_kept(medium):
            self._check_terms(medium, x)
        marks = np.full((len(x), 4), np.nan, np.float32)
        marks[list(glances)] = np.frombuffer(
            b"".join(g.mark[:8] for g in glances.values()), "<u2"
        ).reshape(-1, 4)
        matrix = Omics(medium.name, repr(medium.name), [], x, np.arange(len(x)), [], [])
        return Derived(
            matrix,
            np.arange(x.shape[1]),
            medium.names,
            medium,
            marks,
            pretrained.source if pretrained else "",
        )

    def _suited(
        self, medium: Medium[Any], glances: list[Glance]
    ) -> tuple[Medium[Any], Pretrained | None]:
        room, study = MOST_CELLS // len(self.table), self.study
        if isinstance(medium, Signals):
            return self._signals(medium, glances, room), None
        if isinstance(medium, Images):
            shapes = np.array([each.shape for each in glances])
            usual, colours = int(np.median(shapes[:, :2])), int(shapes[:, 2].max())
            source = study.image_model or DEFAULTS["images"]
            own = _pretrained(source, LARGEST_SIDE if usual > 64 else TUNING_SIDE)
            wanted = TUNING_SIDE if own and study.effort == "thorough" else SMALL_SIDE
            side = max(min(usual, wanted, int((room / colours) ** 0.5)), 8)
            return replace(
                medium, side=side, colours=colours, backbone=own.backbone if own else None
            ), own
        assert isinstance(medium, Notes)
        default = DEFAULTS["text"] if study.effort != "quick" and has_deep() else NONE
        own, patients = (
            _pretrained(study.text_model or default, 0),
            defaultdict[int, list[str]](list),
        )
        for patient, note in zip(self.groups.tolist(), medium.handles(self.table), strict=True):
            patients[patient] += [] if note is None else [medium.open(note, self.table.folder)]
        terms = common_terms(patients.values(), min(MOST_TERMS, room))
        if not (terms or own):
            raise InputError(
                f"No word of {medium.name!r} is shared by {SHARED_BY} patients (--text)."
            )
        return replace(medium, terms=terms, backbone=own.backbone if own else None), own

    def _signals(self, medium: Signals, glances: list[Glance], room: int) -> Signals:
        (((leads, channels), _),) = Counter((g.leads, g.shape[1]) for g in glances).most_common(1)
        lengths = np.array([each.shape[0] for each in glances])
        usual = int(np.quantile(lengths, 0.9, method="lower"))
        step = -(-usual // max(min(MOST_SAMPLES, room // channels), 1))
        if np.ptp(lengths):
            self.warnings.append(
                f"The recordings of {medium.name!r} have {lengths.min():,} to {lengths.max():,} "
                f"samples, and were cut or padded to {usual:,}. They must share one sampling rate."
            )
        return replace(
            medium,
            leads=leads,
            channels=channels,
            length=usual // step,
            step=step,
            allowed=(int(0.75 * lengths.min()), int(1.34 * lengths.max())),
        )

    def _check_terms(self, medium: Notes, x: Floats) -> None:
        """An embedding would read a telling word too, so the column is refused whole."""
        common = np.flatnonzero(
            (x[:: 1 + len(x) // 5000, : len(medium.terms)] > 0).mean(axis=0) > 0.01
        )
        schema = Schema(tuple(medium.terms[j] for j in common), {})
        block = TableBlock(schema, (x[:, common] > 0).astype(np.float32))
        if len(common) and (leaks := leaking(block, self.outcome, set(), [])):
            raise InputError(
                f"In {medium.name!r}, the term {block.names[min(leaks)]!r} gives the outcome away. "
                "Give notes from before the outcome, or if these are, name the column in --keep."
            )


def _pretrained(source: str, side: int) -> Pretrained | None:
    folder = Path(source).expanduser()
    return (
        None
        if source == NONE
        else Pretrained(str(folder.resolve()) if folder.is_dir() else source, side)
    )
