"""PNG, JPEG, TIFF and DICOM files, as bytes of grey or of red, green and blue."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats
from prognos.data.formats.files import library, reading
from prognos.errors import InputError

LARGEST_SIDE = 224
DEEPER = ("I", "F", "I;16", "I;16B", "I;16L")
"""Pillow's modes with more than a byte of grey."""


@dataclass(frozen=True)
class Picture:
    pixels: Array
    """Shaped `(height, width, 1 or 3)`, with no side over `LARGEST_SIDE`."""
    patient: str = ""
    """As a DICOM file names them."""


def read_picture(path: Path) -> Picture:
    from PIL import Image, ImageOps

    with reading(path, "a PNG, JPEG, TIFF or DICOM image"):
        with path.open("rb") as file:
            is_dicom = file.read(132)[128:] == b"DICM" or path.suffix.lower() == ".dcm"
        if is_dicom:
            values, patient = _dicom(path)
            image = Image.fromarray(values)
        else:
            with Image.open(path, formats=("PNG", "JPEG", "TIFF", "BMP")) as stored:
                _check_single(path, getattr(stored, "n_frames", 1) * (stored.format != "MPO"))
                image, patient = ImageOps.exif_transpose(stored), ""
            if image.has_transparency_data and image.mode not in DEEPER:
                image = Image.alpha_composite(
                    Image.new("RGBA", image.size, "white"), image.convert("RGBA")
                )
            if image.mode in DEEPER:
                image = Image.fromarray(_stretched(np.asarray(image)))
        size = min(image.width, LARGEST_SIDE), min(image.height, LARGEST_SIDE)
        image = image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
        pixels = np.atleast_3d(np.asarray(image.resize(size, Image.Resampling.BICUBIC)))
    return Picture(pixels if np.ptp(pixels, axis=2).any() else pixels[..., :1], patient)


def _dicom(path: Path) -> tuple[Array, str]:
    pydicom: Any = library("pydicom", path)
    scan = pydicom.dcmread(path, force=True)
    _check_single(path, int(scan.get("NumberOfFrames") or 1))
    syntax = scan.file_meta.setdefault(
        "TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian
    ).value
    if not (decoder := pydicom.pixels.get_decoder(syntax)).is_available:
        raise InputError(
            f"{path} is in {syntax.name}. Install one: {'; '.join(decoder.missing_dependencies)}."
        )
    values, patient = scan.pixel_array, str(scan.get("PatientID") or "").strip()
    if scan.PhotometricInterpretation == "PALETTE COLOR":
        values = pydicom.pixels.apply_color_lut(values, scan)
    if values.ndim == 3:
        return values if values.dtype == np.uint8 else _stretched(values), patient
    if scan.get("ModalityLUTSequence") or (
        scan.get("RescaleSlope") and scan.get("RescaleIntercept") is not None
    ):
        values = pydicom.pixels.apply_modality_lut(values, scan)
    centre, width = (
        float(np.ravel(scan.get(tag) or 0)[0]) for tag in ("WindowCenter", "WindowWidth")
    )
    if width > 1:  # DICOM PS3.3, C.11.2.1.2
        grey = _in_bytes(values, centre - width / 2, centre + width / 2 - 1)
    else:
        shown = pydicom.pixels.apply_voi(values, scan)
        grey = shown if shown.dtype == np.uint8 else _stretched(shown)
    return 255 - grey if scan.PhotometricInterpretation == "MONOCHROME1" else grey, patient


def _check_single(path: Path, frames: int) -> None:
    if frames > 1:
        raise InputError(f"{path} holds {frames:,} frames. Give one picture for each row.")


def _stretched(values: Array) -> Array:
    """From black to white, but for a few extreme pixels."""
    values = np.nan_to_num(values.astype(np.float32))
    return _in_bytes(values, *np.quantile(values, [0.001, 0.999]))


def _in_bytes(values: Array, low: float, high: float) -> Array:
    return np.rint(255 * ((values - low) / (high - low or 1)).clip(0, 1)).astype(np.uint8)


@cache
def resampling(before: int, after: int) -> Floats:
    """The matrix that makes so many pixels of so many, by Pillow's bicubic filter."""
    from PIL import Image

    identity = Image.fromarray(np.eye(before, dtype=np.float32))
    return np.array(identity.resize((before, after), Image.Resampling.BICUBIC))


def resized(planes: Floats, side: int) -> Floats:
    """The last two axes become a square."""
    return resampling(planes.shape[-2], side) @ planes @ resampling(planes.shape[-1], side).T
