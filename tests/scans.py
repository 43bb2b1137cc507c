"""Simulated images, heartbeats and notes, and tiny backbones with random weights."""

import numpy as np
import pandas as pd
import pydicom
from cohorts import outcome_of
from PIL import Image

SIDE = 16
FILLER = "the patient was seen today in clinic and reports sleep appetite mood as usual".split()  # noqa: SIM905


def spots(sizes, rng):
    """Noise, with a spot of this brightness somewhere in the upper left quarter."""
    places, (down, across) = rng.uniform(3, 5, (2, len(sizes), 1, 1)), np.ogrid[:SIDE, :SIDE]
    spot = np.exp(-((down - places[0]) ** 2 + (across - places[1]) ** 2) / 5)
    pixels = 100 + 25 * sizes[:, None, None] * spot + rng.normal(0, 8, (len(sizes), SIDE, SIDE))
    return pixels.clip(0, 255).astype(np.uint8)


def dicom(path, values, kind="MONOCHROME2", **tags):
    scan = pydicom.Dataset()
    scan.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    scan.set_pixel_data(values, kind, 8 * values.itemsize)
    scan.update(tags)
    scan.save_as(path, enforce_file_format=True)


def beats(sizes, rng, length=48):
    """A wave of random phase, with a ripple of this size in its second half."""
    t, phases = np.arange(length), rng.uniform(0, 6.3, (2, len(sizes), 1))
    ripple = (sizes[:, None] + 3).clip(0) / 5 * np.sin(2 * t + phases[1]) * (t >= length / 2)
    return np.sin(t / 5 + phases[0]) + ripple + rng.normal(0, 0.05, (len(sizes), length))


def notes(sizes, rng):
    findings = np.array(["no fever", "tired", "fever", "Fever and rigors"])[
        np.digitize(sizes, [-0.7, 0, 0.7])
    ]
    names = ["".join(rng.choice(list("bcdfghklm"), 8)) for _ in sizes]
    return [
        f"Mr {name}: {' '.join(rng.choice(FILLER, 8))}. {finding}."
        for name, finding in zip(names, findings, strict=True)
    ]


def studied(folder, rows=120, seed=0, task="binary", strength=(2, 2, 2)):
    """The scan, the beat and the note each tell another part of the risk."""
    rng, ids = np.random.default_rng(seed), [f"S{seed}-{row}" for row in range(rows)]
    sizes = rng.normal(size=(3, rows))
    for name, pixels in zip(ids, spots(sizes[0] + 2, rng), strict=True):
        Image.fromarray(pixels).save(folder / f"{name}.png")
    table = pd.DataFrame({"patient": ids, "age": rng.normal(60, 10, rows).round()})
    table = table.assign(
        scan=[str(folder / f"{name}.png") for name in ids], note=notes(sizes[2], rng)
    )
    samples = pd.DataFrame(beats(sizes[1], rng).round(3)).add_prefix("t")
    return table.assign(**outcome_of(np.dot(strength, sizes), task, rng)).join(samples)


def tiny_vision(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.ViTConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        image_size=SIDE,
        patch_size=4,
        initializer_range=0.3,
    )
    transformers.ViTModel(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_mean": [0.4, 0.4, 0.4], "image_std": [0.2, 0.2, 0.2]}'
    )
    return folder


def tiny_language(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "no",
        "fever",
        "tired",
        "rigors",
        *FILLER,
    ]
    transformers.BertTokenizer({word: k for k, word in enumerate(words)}).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return folder
