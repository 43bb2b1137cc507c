"""What a deep search tried, and what won."""

from typing import Any

import numpy as np

from prognos.errors import counted
from prognos.report.document import Blocks, Grid, Listing, Material
from prognos.report.spelling import series_of
from prognos.tasks.charts import Box, Chart, Diagram, Series

STRATEGIES = {
    "bayes": "Bayesian optimisation with a random forest",
    "tpe": "a tree-structured Parzen estimator",
    "gp": "Bayesian optimisation with an additive Gaussian process",
    "grid": "a grid",
    "random": "random search",
    "cmaes": "CMA-ES",
    "swarm": "a particle swarm",
    "evolution": "genetic programming",
    "plan": "Monte Carlo tree search",
    "neural": "regularised evolution of networks that inherit their parents' weights",
    "neural:darts": "differentiable architecture search",
}
LOSS = "Change in loss"
FLATTERS = (
    "The change is from predicting the same for everyone, so lower is better. These figures chose "
    "the pipelines, and flatter them."
)


def in_a_sentence(search: dict[str, Any]) -> str:
    tried, whole = (
        sum(part[key] for part in search["parts"]) for key in ("n_pipelines", "n_in_full")
    )
    strategy = STRATEGIES.get(search["strategy"], search["strategy"])
    return (
        f"Pipelines were searched by {strategy}, separately within each fold's training rows. Of "
        f"the {tried:,} that were tried, {whole:,} went through the whole of a nested "
        "cross-validation. Each fold was scored once, by the result of its own search."
    )


def searched(material: Material) -> Blocks:
    if not (search := material.summary.get("search")):
        return
    yield in_a_sentence(search)
    for part in search["parts"]:
        of = f" ({part['name']})" * (len(search["parts"]) > 1)
        if part["n_hints"]:
            yield f"It started{of} from pipelines that did well on other, similar tables."
        if winner := part["winner"]:
            boxes = [*_boxes(winner["steps"]), _box(winner["learner"], winner["setting"])]
            caption = (
                "The best of the searches' own winners. The tables below pool figures from "
                "different rows, so may rank it lower. The model may blend it with others."
            )
            yield Diagram(f"The winning pipeline{of}", caption, boxes)
        yield from _charts(part, of)
        yield from _tables(part, of, material.summary["validation"]["folds"])
    said = [f"{series_of(each['left_out'])}: {each['because']}." for each in search["planner"]]
    yield Listing("What the planner left out, and why", said)


def _boxes(steps: list[dict[str, Any]]) -> list[Box]:
    found = []
    for step in steps:
        if step["is"] == "Branches":
            found.append(
                Box("", branches=[_boxes(each) or [Box("as is")] for each in step["branches"]])
            )
        elif step["is"] == "Stack":
            found += [*_boxes(step["steps"]), _box(step["learner"], "its held-out scores")]
        elif step["is"] not in ("From", "Viewed", "Summaries"):
            found.append(_box(step))
    return found


def _box(part: dict[str, Any], note: str = "") -> Box:
    name, settings = part.get("loan", {}).get("name", part["is"]), part.get("changed", {})
    switches = {"True": "{}", "False": "not {}"}
    said = (switches.get(v, "{} {}").format(k.replace("_", " "), v) for k, v in settings.items())
    return Box(name, ", ".join(filter(None, (*said, note))))


def _charts(part: dict[str, Any], of: str) -> Blocks:
    def column(rows: list[dict[str, Any]], key: str) -> Any:
        return np.array([row[key] for row in rows], float)

    if len(progress := part["progress"]) > 1:
        line = Series("", column(progress, "seconds"), column(progress, "loss"), style="steps")
        caption = f"The mean of the folds' searches. {FLATTERS}"
        yield Chart(f"The least loss so far{of}", caption, "Seconds", LOSS, [line], None)
    front = sorted(part["front"], key=lambda row: row["operators"])
    if len({(row["operators"], row["loss"]) for row in front}) > 1:
        dots = Series("", column(front, "operators"), column(front, "loss"), style="points")
        caption = "The Pareto front: no other pipeline was as good in every way, and better in one."
        yield Chart(f"Loss against size{of}", caption, "Steps and learners", LOSS, [dots], None)


def _tables(part: dict[str, Any], of: str, folds: int) -> Blocks:
    if part["front"]:
        merits = any(row["objective"] for row in part["front"])
        rows = [
            [r["name"], r["operators"], f"{r['loss']:.4f}", *[f"{r['objective']:.3g}"] * merits]
            for r in part["front"][:20]
        ]
        header = ["Pipeline", "Size", LOSS, *["Objective"] * merits]
        yield Grid(f"The Pareto front{of}", FLATTERS, header, rows)
    rows = [
        [
            row["name"],
            f"{row['n_pipelines']:,}",
            row["n_failed"],
            "\u2013" if row["loss"] is None else f"{row['loss']:.4f}",
        ]
        for row in part["learners"]
    ]
    errors = "".join(
        f" {r['name']} failed with {r['error']:.150}" for r in part["learners"] if r["error"]
    )
    caption = "A dash means that none did well enough on a rough trial to be tried in full."
    header = ["Learner", "Pipelines", "Failed", f"Best {LOSS.lower()}"]
    yield Grid(f"What was searched{of}", caption + errors, header, rows)
    if part["formulas"]:
        yield Grid(
            f"Constructed features{of}",
            "Trust those that most folds found by themselves.",
            ["Formula", f"Found in, of {counted(folds, 'fold')}"],
            [[each["name"], each["folds"]] for each in part["formulas"]],
        )
