"""What a deep search adds to the summary, and to the run folder."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prognos.blocks.table import TABLE
from prognos.deep.exploration import Explored
from prognos.deep.search import Tried
from prognos.deep.space import LEARNER
from prognos.deep.strategies import DEFAULT
from prognos.deep.strategies.evolution import fronts
from prognos.run.deepening import Deepening
from prognos.search.description import described, operators

MOMENTS, MOST_FORMULAS = 40, 12


def of_searches(deepening: Deepening, explored: Mapping[str, Explored]) -> dict[str, Any]:
    study, exploration = deepening.study, deepening.exploration
    strategy = study.search or DEFAULT
    names = deepening.cohort.blocks[TABLE].names
    return {
        "strategy": strategy if isinstance(strategy, str) else type(strategy).__name__,
        "template": study.template,
        "planner": deepening.reasons,
        "parts": [
            {"name": part, "n_hints": len(exploration.hints.get(part, ()))} | _of_part(each, names)
            for part, each in explored.items()
        ],
    }


def _of_part(explored: Explored, names: Sequence[str]) -> dict[str, Any]:
    tried = [each for search in explored.searches for each in search.tried.values()]
    whole = [(each, loss) for each, loss in explored.comparable() if each.point is not None]
    by_learner = defaultdict(list)
    for each in tried:
        by_learner[each.proposal.choices[LEARNER]].append(each)
    best = {
        each.proposal.choices[LEARNER]: loss for each, loss in sorted(whole, key=lambda e: -e[1])
    }
    winner = explored.winner
    return {
        "n_pipelines": sum(each.status in ("done", "failed") for each in tried),
        "n_in_full": len(whole),
        "learners": [
            {
                "name": name,
                "n_pipelines": len(own),
                "n_failed": sum(each.status == "failed" for each in own),
                "error": next((each.error for each in own if each.error), ""),
                "loss": best.get(name),
            }
            for name, own in sorted(by_learner.items(), key=lambda each: best.get(each[0], np.inf))
        ],
        "progress": _progress(explored),
        "front": _front(whole),
        "winner": winner and {"name": winner.pipeline.name, **explored.described},
        "formulas": [
            {"name": formula.format(*names), "folds": folds}
            for formula, folds in explored.formulas.most_common(MOST_FORMULAS)
        ],
    }


def _progress(explored: Explored) -> list[dict[str, float]]:
    """The mean of each fold's least loss, from when they all have one."""
    runs = [
        np.array([(t.ended, t.loss) for t in search.tried.values() if t.point is not None])
        for search in explored.searches
    ]
    if not all(map(len, runs)):
        return []
    first, last = max(run[0, 0] for run in runs), max(run[-1, 0] for run in runs)
    return [
        {
            "seconds": round(moment - explored.started, 2),
            "loss": float(np.mean([run[run[:, 0] <= moment, 1].min() for run in runs])),
        }
        for moment in np.unique(np.linspace(first, last, MOMENTS)).tolist()
    ]


def _front(whole: list[tuple[Tried, float]]) -> list[dict[str, Any]]:
    """Those that no other beats at once in loss, in size, and in the user's objective."""
    rows: list[dict[str, Any]] = [
        {
            "name": each.pipeline.name,
            "operators": operators(each.pipeline) - 1,
            "loss": loss,
            "objective": each.merit,
        }
        for each, loss in sorted(whole, key=lambda each: each[1])[:2000]
    ]
    objectives = np.array([[r["loss"], r["operators"], -r["objective"]] for r in rows])
    return [rows[place] for place in np.flatnonzero(fronts(objectives) == 0)] if rows else []


def every_trial(explored: Mapping[str, Explored]) -> list[dict[str, Any]]:
    return [
        {
            "part": part,
            "fold": search.outer.index + 1,
            **described(tried.pipeline),
            "status": tried.status,
            "losses": {str(rung): loss for rung, loss in tried.losses.items()},
            "error": tried.error,
        }
        for part, each in explored.items()
        for search in each.searches
        for tried in search.tried.values()
    ]
