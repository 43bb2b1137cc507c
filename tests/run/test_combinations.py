"""Every task with every kind of block works, with groups or weights, or is refused by name."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, outcome_of
from pedigrees import drawn, written
from PIL import Image
from scans import beats, notes, spots
from scipy.special import expit
from wards import long

import prognos
from prognos import InputError
from prognos.model.file import model_bytes
from prognos.search import portfolio

ROWS, FAMILY = 150, 3
CARRIERS = {
    "table": "marker",
    "omics": "g0",
    "genotypes": "rs0",
    "events": "lactate",
    "text": "note",
    "signals": "t0:t23",
    "images": "scan",
}
"""For each kind of block, the predictor that carries the signal."""
MEDIA = ("text", "signals", "images")
DESIGNS = ("weight", "group")
PAIRS = [
    (task, block, DESIGNS[(i + j) % 2])
    for i, task in enumerate(OUTCOMES)
    for j, block in enumerate(CARRIERS)
]
REPORTED = {("multiclass", "events"), ("regression", "text")}


@dataclass
class Patients:
    table: pd.DataFrame
    signal: np.ndarray
    files: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    def fitted(self, **options):
        options |= self.files | self.options
        return prognos.fit(self.table, id="patient", effort="quick", jobs=1, **options)


def carrying(block, folder, seed):
    """Patients whose signal is in this block alone."""
    rng, ids = np.random.default_rng(seed), [f"P{seed}-{row}" for row in range(ROWS)]
    table = pd.DataFrame({"patient": ids, "age": rng.normal(60, 10, ROWS).round(1)})
    signal = rng.normal(size=ROWS).round(3)
    match block:
        case "table":
            return Patients(table.assign(marker=signal), signal)
        case "omics":
            x = pd.DataFrame(rng.normal(size=(ROWS, 4)), table.patient).add_prefix("g")
            return Patients(table, signal, {"omics": x.assign(g0=signal)[::-1]})
        case "genotypes":
            written(bed := folder / f"{seed}.bed", x := drawn(ROWS, 20, seed), iid=ids)
            return Patients(table, (x[:, 0] - x[:, 0].mean()) / x[:, 0].std(), {"genotypes": bed})
        case "events":
            lactate = 5 + signal[:, None] + rng.normal(0, 0.1, (ROWS, 2))
            events = long(ids, np.arange(2), {"lactate": lactate.round(2)})
            return Patients(table, signal, {"events": events}, {"landmark": "1h"})
        case "text":
            table = table.assign(note=notes(signal, rng))
            return Patients(table, signal, options={"text": "note", "text_model": "none"})
        case "signals":
            samples = pd.DataFrame(beats(signal, rng, 24).round(3)).add_prefix("t")
            return Patients(table.join(samples), signal, options={"signals": "t0:t23"})
    paths = [str(folder / f"{name}.png") for name in ids]
    for path, pixels in zip(paths, spots(signal + 2, rng), strict=True):
        Image.fromarray(pixels[:8, :8]).save(path)
    options = {"images": "scan", "image_model": "none"}
    return Patients(table.assign(scan=paths), signal, options=options)


def designed(task, block, design, folder, seed=0):
    """With weights, the signal works backwards in the light half, so ignoring them hides it."""
    found, rng, rows = carrying(block, folder, seed), np.random.default_rng(9 + seed), range(ROWS)
    way = np.where(np.array(rows) % 2 | (design != "weight"), 1, -1)
    if design == "weight":
        found.table["weight"] = np.where(way > 0, 1, 0.02)
    else:
        found.table["group"] = [f"family {row // FAMILY}" for row in rows]
    found.options[design] = design
    if task == "effect":
        given = rng.random(ROWS) < expit(0.6 * found.signal)
        y = given * way * (2 + 1.5 * found.signal) - 3 * found.signal + rng.normal(0, 0.3, ROWS)
        found.table = found.table.assign(arm=np.where(given, "drug", "placebo"), y=y.round(3))
        found.options |= {"target": "y", "treatment": "arm", "features": "*"}
    else:
        found.table = found.table.assign(**outcome_of(3 * way * found.signal, task, rng))
        found.options |= OUTCOMES[task]
    return found


def stored(model, folder):
    (path := folder / "model.prognos").write_bytes(model_bytes(model))
    return prognos.load(path)


def keeps_families_whole(run, folds):
    family = np.empty(ROWS, int)
    family[run.intake.positions] = np.arange(ROWS) // FAMILY
    return all(set(family[fold.train]).isdisjoint(family[fold.test]) for fold in folds)


def agreement(model, new):
    """The strongest correlation of any prediction with the signal."""
    predicted = model.predict(new.table, **new.files).select_dtypes(float)
    return predicted.filter(regex="^(p_|risk|pred|effect)").corrwith(pd.Series(new.signal)).max()


@pytest.fixture
def few_resamples(monkeypatch):
    """The bootstrap would take half of the time, and rough intervals do here."""

    def fewer(entry, shape, usual=portfolio.settings_of):
        settings = usual(entry, shape)
        return settings | {"resamples": 20} if "resamples" in settings else settings

    monkeypatch.setattr(portfolio, "settings_of", fewer)


@pytest.mark.usefixtures("few_resamples")
@pytest.mark.parametrize(("task", "block", "design"), PAIRS)
def test_a_signal_in_any_block_is_found_for_any_task_and_validates(task, block, design, tmp_path):
    old, new = (designed(task, block, design, tmp_path, seed) for seed in range(2))
    run = old.fitted()
    model = stored(run.model, tmp_path)
    if (task, block) in REPORTED:
        assert run.summary["features"][0]["name"].startswith(CARRIERS[block])
        assert CARRIERS[block] in (run.save(tmp_path / "run") / "report.html").read_text()
    assert {trial.status for trial in run.result.ledger.trials} == {"done"}
    assert design != "group" or keeps_families_whole(run, run.result.ledger.folds)
    assert agreement(model, new) > 0.6
    shares = model.explain(new.table[:6], **new.files)
    own = shares.filter(regex=f"^{CARRIERS[block]}").sum(axis=1)
    assert own.abs().mean() > shares.age.abs().mean()

    validated = prognos.validate(model, new.table, **new.files, **{design: design}, jobs=1)
    key, metric = next(iter(model.task.metrics.items()))
    before, after = run.assessment.model[key], validated.assessment.model[key]
    assert after.low > metric.chance
    assert before.low < after.high
    assert after.low < before.high


@pytest.mark.parametrize(
    ("block", "design"), [("table", "weight"), ("omics", "group"), ("events", "weight")]
)
def test_an_effect_is_adjusted_for_a_confounder_in_any_block_it_takes(block, design, tmp_path):
    old, new = (designed("effect", block, design, tmp_path, seed) for seed in range(2))
    run = old.fitted()
    assert not run.summary["failures"]
    assert run.summary["estimate"]["ate"]["value"] == pytest.approx(2, abs=0.5)
    assert design != "group" or keeps_families_whole(run, run.effects.fitter.folds)
    assert agreement(stored(run.model, tmp_path), new) > 0.6
    with pytest.raises(InputError, match="treatment effects cannot be validated"):
        prognos.validate(run.model, new.table, **new.files)


@pytest.mark.parametrize("block", ["genotypes", *MEDIA])
def test_an_effect_refuses_the_other_blocks_by_name(block, tmp_path):
    with pytest.raises(InputError, match=f"--{block} does not go with --treatment"):
        designed("effect", block, "group", tmp_path).fitted()


@pytest.mark.parametrize("block", MEDIA)
def test_a_medium_beside_events_is_refused_by_name(block, tmp_path):
    recorded = carrying("events", tmp_path, 0)
    with pytest.raises(InputError, match=f"--{block} does not go with --events"):
        designed("binary", block, "group", tmp_path).fitted(**recorded.files, **recorded.options)


@pytest.mark.parametrize("block", MEDIA)
def test_a_medium_predicts_an_outcome_drawn_at_random_no_better_than_chance(block, tmp_path):
    found = carrying(block, tmp_path, 0)
    found.table["died"] = np.random.default_rng(5).permutation(ROWS) % 2
    auc = found.fitted(target="died").assessment.model["auc"]
    assert auc.low < 0.5
    assert auc.value < 0.6
