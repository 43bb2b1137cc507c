"""The page of one patient's maps. Unlike a report, it holds that patient's data."""

import numpy as np

from prognos.explain.saliency import Saliency
from prognos.media.notes import words_of
from prognos.media.pictures import Picture
from prognos.media.signals import Recording
from prognos.model.model import Model
from prognos.report.document import Blocks, Grid
from prognos.report.page import of_one_patient
from prognos.report.spelling import figure, percent
from prognos.report.words import Verdict
from prognos.tasks.charts import Overlay

MOST_WORDS, MOST_LEADS = 20, 12
COLOURS = "Red parts raise the prediction, and blue parts lower it."


def page(model: Model, patient: str, found: list[Saliency]) -> str:
    task, first = model.task, found[0]
    label = task.labels_of_outputs[first.output]
    subject = f"The risk of {label}" if task.risky else f"The prediction of {model.target}"
    how = "Each part was hidden in turn. That shows what the model reads, and not a cause."
    said = Verdict(
        True, f"{subject} is {(percent if task.risky else figure)(first.predicted)}.", how, ""
    )
    blocks = (block for each in found for block in _drawn(each))
    return of_one_patient(model, patient, said, {"What the model looked at": blocks})


def _drawn(found: Saliency) -> Blocks:
    top = float(np.abs(found.weights).max(initial=0))
    caption = f"{COLOURS} The strongest moves it by {top:.2g}, on the scale where its terms add up."
    if isinstance(found.item, Picture):
        yield Overlay(found.name, caption, found.item.pixels, found.weights)
    elif isinstance(found.item, Recording):
        yield Overlay(found.name, caption, found.item.values[:, :MOST_LEADS], found.weights)
    elif top:
        words = dict(zip(words_of(found.item), found.weights.tolist(), strict=True))
        leading = sorted(words, key=lambda word: -abs(words[word]))[:MOST_WORDS]
        yield Grid(
            found.name,
            "What each word adds, on the scale where the model's terms add up.",
            ["Word", "Contribution"],
            [[word, figure(words[word], top)] for word in leading],
            bars=[abs(words[word]) / top for word in leading],
        )
