"""The metrics of a time to an event, by their keys in the summary."""

from collections.abc import Sequence
from dataclasses import replace

from prognos.tasks.metrics import Metric
from prognos.tasks.timed.grids import spelled
from prognos.tasks.timed.measures import Measures


def named(cause: str) -> str:
    """A bare code would read as a count."""
    return f"cause {cause}" if cause.isdigit() else cause


def catalogue(measures: Measures, causes: Sequence[str], unit: str) -> dict[str, Metric]:
    """Three for the whole model; of several causes, two for each; and four at each horizon."""
    last = f"{spelled(measures.times[-1])} {unit}".strip()
    c_index = Metric(
        "C-index",
        f"Uno's, of events by {last}. Ranking: 0.5 is chance and 1 is perfect",
        measures.concordance,
        "share",
        ranks=True,
        by_class=True,
        chance=0.5,
        part=(0, -1),
    )
    brier = Metric(
        "Integrated Brier score",
        f"Squared error of the risks, on average up to {last}",
        measures.brier,
        "loss",
        part=(-1, -1),
    )
    harrell = replace(
        c_index,
        label="Harrell's C",
        meaning="Ranking over all follow-up, which depends on how much is censored",
        part=(1, -1),
    )
    metrics = {"c_index": c_index, "integrated_brier": brier, "harrell_c": harrell}
    auc = replace(
        c_index,
        label="AUC",
        meaning="Ranking of those with the event by then",
        measure=measures.auc,
    )
    error = replace(brier, label="Brier score", meaning="Squared error of the risks")
    level = Metric("Observed / expected", "1 is right on average", measures.calibration, "ratio")
    slope = Metric(
        "Calibration slope",
        "Under 1, risks are too extreme",
        measures.calibration,
        "slope",
        ranks=True,
    )
    for k, cause in enumerate(causes):
        key, lead = (f"_{cause}", f"{named(cause)}, by") if len(causes) > 1 else ("", "By")
        if key:
            metrics[f"c_index{key}"] = replace(c_index, part=(0, k), within=named(cause))
            metrics[f"integrated_brier{key}"] = replace(brier, part=(k, -1), within=named(cause))
        for h, position in enumerate(measures.horizons.tolist()):
            horizon = spelled(measures.times[position])
            at, within = f"{key}_{horizon}", f"{lead} {horizon} {unit}".strip()
            metrics[f"auc{at}"] = replace(auc, part=(k, h), within=within)
            metrics[f"brier{at}"] = replace(error, part=(k, position), within=within)
            metrics[f"observed_expected{at}"] = replace(level, part=(0, k, h), within=within)
            metrics[f"calibration_slope{at}"] = replace(slope, part=(1, k, h), within=within)
    return metrics
