"""A column of paths to pictures. Each gives a backbone's embedding, and a small copy of itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import ClassVar

import numpy as np

from prognos.annotations import View
from prognos.arrays import Floats, Grid, Mask
from prognos.media.backbone import Backbone
from prognos.media.base import Embedder, Medium, numbered
from prognos.media.pictures import Picture, read_picture, resized

EIGHTHS = 8


@dataclass(frozen=True)
class Images(Medium[Picture]):
    side: int = 0
    """Of the small copy."""
    colours: int = 1
    backbone: Backbone | None = None

    assay: ClassVar = "images"

    @property
    def filed(self) -> bool:
        return True

    @property
    def grid(self) -> Grid:
        return self.side, self.side, self.colours

    @property
    def views(self) -> dict[View, list[str]]:
        raw = numbered("pixel", self.side**2 * self.colours)
        if not self.backbone:
            return {"raw": raw}
        return {"embedding": numbered("embedding", self.backbone.width), "raw": raw}

    def open(self, handle: str, folder: Path) -> Picture:
        return read_picture(folder / Path(handle).expanduser())

    def encode(self, items: Sequence[Picture], embedder: Embedder | None = None) -> Floats:
        planes = [each.pixels.transpose(2, 0, 1) / np.float32(255) for each in items]
        if self.colours == 1:
            planes = [each.mean(axis=0, keepdims=True) for each in planes]
        small = np.array([in_colours(resized(each, self.side), self.colours) for each in planes])
        raw = small.transpose(0, 2, 3, 1).reshape(len(items), -1)
        if not self.backbone:
            return raw
        large = [in_colours(resized(each, self.backbone.side), 3) for each in planes]
        return np.hstack([(embedder or self.backbone)(large), raw])

    def occlusions(self, item: Picture) -> Iterator[tuple[Mask, Picture]]:
        """Overlapping squares of a quarter of the side, each turned to the picture's median."""
        down, across = (np.arange(size) * EIGHTHS // size for size in item.pixels.shape[:2])
        for top, left in product(range(EIGHTHS - 1), repeat=2):
            hidden = np.outer(np.isin(down, (top, top + 1)), np.isin(across, (left, left + 1)))
            if hidden.any():
                pixels = item.pixels.copy()
                pixels[hidden] = np.median(pixels.reshape(-1, pixels.shape[2]), axis=0)
                yield hidden, replace(item, pixels=pixels)


def in_colours(planes: Floats, colours: int) -> Floats:
    return planes.repeat(colours // planes.shape[-3], axis=-3).clip(0, 1)
