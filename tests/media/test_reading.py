from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import sample_of
from PIL import Image
from scans import beats, dicom, spots
from scipy.ndimage import correlate1d
from sklearn.feature_extraction.text import TfidfTransformer

from prognos import InputError
from prognos.data.readers import read_table
from prognos.executor import InTurn
from prognos.media.images import Images
from prognos.media.notes import Notes, common_terms, terms_of
from prognos.media.pictures import read_picture, resized
from prognos.media.signals import Signals
from prognos.steps.media import Convolve, Rarity

RNG = np.random.default_rng(0)
(PIXELS,) = spots(np.full(1, 4.0), RNG)
PIXELS[0, :4], PIXELS[-1, :4] = 0, 255
LEADS = pd.DataFrame(beats(np.zeros(2), RNG).T.round(3), columns=["I", "V1"])


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).save(path, exif=exif)


PICTURES = {
    "grey.png": lambda path: Image.fromarray(PIXELS).save(path),
    "colour.PNG": lambda path: Image.fromarray(PIXELS).convert("RGBA").save(path),
    "turned.png": turned,
    "lossy.jpg": lambda path: Image.fromarray(PIXELS).save(path, quality=100),
    "deep.tif": lambda path: Image.fromarray(16 * PIXELS.astype(np.uint16)).save(path),
    "IM0001": lambda path: dicom(path, PIXELS),
    "negative.dcm": lambda path: dicom(path, 4095 - 16 * PIXELS.astype(np.uint16), "MONOCHROME1"),
    "windowed.dcm": lambda path: dicom(
        path,
        PIXELS.astype(np.uint16) + 1000,
        RescaleSlope=1,
        RescaleIntercept=-1000,
        WindowCenter=128,
        WindowWidth=256,
    ),
}


@pytest.mark.parametrize("name", PICTURES)
def test_every_format_gives_the_same_picture(name, tmp_path):
    PICTURES[name](tmp_path / name)
    np.testing.assert_allclose(read_picture(tmp_path / name).pixels, PIXELS[..., None], atol=2)


def test_resizing_is_pillows():
    expected = Image.fromarray(values := PIXELS[:11].astype(np.float32)).resize((7, 7))
    np.testing.assert_allclose(resized(values, 7), expected, atol=1e-3)


def test_a_file_that_cannot_be_read_is_named_with_its_row(tmp_path):
    Image.fromarray(PIXELS).save(good := tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes(good.read_bytes()[:150])
    (tmp_path / "text.jpg").write_text("no picture")
    dicom(tmp_path / "film.dcm", np.stack([PIXELS] * 3))
    causes = {
        "cut.png": "is damaged",
        "text.jpg": "is damaged",
        "film.dcm": "holds 3 frames",
        "lost.png": "cannot be read",
    }
    for name, cause in causes.items():
        (tmp_path / "t.csv").write_text(f"scan,age\ngood.png,1\n,2\n{name},3\n")
        with pytest.raises(InputError, match=f"column 'scan', row 4: .*{name} {cause}"):
            Images("scan", 8).read(read_table(tmp_path / "t.csv"), InTurn())


RECORDINGS = {
    "plain.csv": lambda path: LEADS.to_csv(path, index=False),
    "other order.tsv": lambda path: (
        LEADS[["V1", "I"]].rename(columns=str.lower).to_csv(path, sep="\t")
    ),
    "timed.csv": lambda path: LEADS.rename_axis("Time (s)").to_csv(path, sep=";", decimal=","),
    "bare.csv": lambda path: LEADS.to_csv(path, index=False, header=False),
    "bare, timed.csv": lambda path: LEADS.set_axis(LEADS.index / 250).to_csv(path, header=False),
    "units.csv": lambda path: path.write_text(
        "'sample #',I,V1\ns,mV,mV\n" + LEADS.to_csv(header=False)
    ),
    "across.npy": lambda path: np.save(path, LEADS.T),
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_layout_gives_the_same_recording(name, tmp_path):
    RECORDINGS[name](tmp_path / name)
    signals = Signals("ecg", leads=("i", "v1"), channels=2, length=24, step=2)
    expected = LEADS.groupby(LEADS.index // 2).mean().to_numpy().ravel()
    np.testing.assert_allclose(
        signals.encode([signals.open(name, tmp_path)])[0], expected, atol=1e-6
    )


def test_a_recording_with_other_leads_is_refused(tmp_path):
    LEADS[["I"]].assign(II=0).to_csv(tmp_path / "named.csv", index=False)
    np.save(tmp_path / "one.npy", LEADS.I)
    for name, cause in ("named.csv", "lacks the leads 'v1'"), ("one.npy", "1 lead, and others 2"):
        with pytest.raises(InputError, match=cause):
            Signals("ecg", leads=("i", "v1"), channels=2).open(name, tmp_path)


def test_a_term_is_kept_only_if_five_patients_share_it():
    patients = [["No fever. Cough"]] * 5 + [["Mrs Okafor, MRN 4471"] * 9]
    assert common_terms(patients, 99) == ("cough", "fever", "no", "no fever")
    assert terms_of("HER2+ 12 mg; her2") == {"her2+": 1, "her2": 1, "mg": 1, "her2+ mg": 1}


def test_words_are_weighted_as_scikit_learn_weighs_them():
    counts, words = RNG.poisson([0.2, 1, 3], (300, 3)), np.array(["ache", "cough", "fever"])
    x = Notes("note", tuple(words)).encode([" ".join(words.repeat(row)) for row in counts])
    weighted = Rarity().fit(sample_of("binary").showing(x), RNG)(x)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    np.testing.assert_allclose(weighted, expected, atol=0.02)


def test_random_convolutions_are_scipys():
    x = beats(RNG.normal(size=300), RNG).astype(np.float32)
    form = Convolve(1).fit(replace(sample_of("binary").showing(x), grid=(1, 48, 1)), RNG)
    kernel = np.kron(form.kernels[2, 5], np.arange(form.gaps[2]) == 0)[: 8 * form.gaps[2] + 1]
    response, found = correlate1d(x, kernel, mode="constant"), form(x).reshape(300, -1, 2, 84)
    assert np.mean(
        found[:, 2, 0, 5] - (response > form.thresholds[2, 0, 5]).mean(axis=1)
    ) == pytest.approx(0, abs=1e-3)
    np.testing.assert_allclose(found[:, 2, 1, 5], response.max(axis=1), atol=1e-4)


def test_a_window_keeps_the_density_of_a_scan(tmp_path):
    dicom(
        path := tmp_path / "ct.dcm",
        np.full((8, 8), 1150, np.uint16),
        WindowCenter=[1050, 40],
        WindowWidth=[400, 80],
    )
    assert np.unique(read_picture(path).pixels).tolist() == [192]


def test_a_run_goes_by_its_numbers_and_takes_in_no_other_column():
    table = read_table(
        pd.DataFrame(0, range(3), sorted(f"t{k}" for k in range(12))).assign(transfused=1)
    )
    assert Signals.named("t0:t11", table).run == tuple(f"t{k}" for k in range(12))
    with pytest.raises(InputError, match="takes in 'transfused' too"):
        Signals.named("t*", table)


def test_a_recording_at_another_rate_is_refused(tmp_path):
    LEADS.to_csv(tmp_path / "fast.csv", index=False)
    with pytest.raises(InputError, match="has 48 samples, and the model's recordings had about 24"):
        Signals("ecg", length=24, allowed=(18, 32)).open("fast.csv", tmp_path)
