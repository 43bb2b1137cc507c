"""A study of a treatment as plain data, for programs and for the report. It holds no row."""

from dataclasses import asdict

import numpy as np

from prognos.arrays import Floats, Mask
from prognos.assess.intervals import Estimate
from prognos.data.columns import SHARED_BY
from prognos.effects.analysis import Effects
from prognos.effects.averages import Averages, e_value
from prognos.effects.contrast import Contrast
from prognos.effects.groups import Groups, by_benefit, named, ranks, targeting
from prognos.effects.learners import ZERO
from prognos.effects.rule import Rule
from prognos.effects.variation import Variation
from prognos.explain.conditions import bands
from prognos.run.intake import Intake
from prognos.run.summary import Summary, of_intake
from prognos.search.ledger import counts, failures
from prognos.study import Study

MOST_MODIFIERS, MOST_BANDED, MOST_BALANCED = 60, 5, 200
LOG_RISK_RATIO = 0.91
"""For each standard deviation of a quantity (VanderWeele and Ding 2017)."""


def of_effects(study: Study, intake: Intake, effects: Effects) -> Summary:
    cohort, fitter, task = intake.cohort, effects.fitter, effects.task
    main, arms = effects.outcomes[""].endpoint, range(1, len(task.labels))
    better = study.better or ("lower" if main.harmful else "higher")
    sign = 1 if better == "higher" else -1
    averages = [_average(effects, key, arm) for key in effects.outcomes for arm in arms]
    contrasts = [_contrast(effects, intake, arm, sign) for arm in arms]
    return {
        "task": task.name,
        "target": intake.target,
        "outcome": cohort.task.describe(cohort.y[intake.positions])
        | {"task": cohort.task.name, "better": better, "endpoint": main.label, "risk": main.risk},
        "treatment": {
            "column": task.treatment,
            "control": task.labels[0],
            "arms": dict(
                zip(
                    task.labels,
                    np.bincount(fitter.arms.codes[intake.positions]).tolist(),
                    strict=True,
                )
            ),
            "randomised": study.randomised,
        },
        **of_intake(intake),
        **counts(fitter.trials),
        "metric": study.metric,
        "estimate": {
            scale + each["suffix"]: each[scale] for each in averages for scale in ("ate", "ratio")
        },
        "averages": averages,
        "heterogeneity": _heterogeneity(contrasts),
        "contrasts": contrasts,
        "features": _features(contrasts),
        "rule": _rule(effects, sign),
        "overlap": {
            "share": _blurred(effects.assignment.overlap),
            "least": dict(zip(task.labels, effects.assignment.least.tolist(), strict=True)),
        },
        "balance": [
            {"name": intake.block.names[j]}
            | {when: float(getattr(effects.balance, when)[j]) for when in ("before", "after")}
            for j in np.argsort(-effects.balance.before, kind="stable")[:MOST_BALANCED]
        ],
        "validation": {
            "external": False,
            "folds": len(fitter.folds),
            "effort": study.effort,
            "seed": study.seed,
            "weight": intake.roles.get("weight"),
            "n_scored": len(intake.positions),
        },
        "failures": failures(fitter.trials),
    }


def _blurred(inside: Mask) -> float:
    """Never so exact that it counts a few patients."""
    outside = int(np.count_nonzero(~inside))
    return 1 - (max(outside, SHARED_BY) if outside else 0) / len(inside)


def _average(effects: Effects, key: str, arm: int) -> Summary:
    outcomes, assignment = effects.outcomes[key], effects.assignment
    averages, endpoint = effects.averages[key], outcomes.endpoint
    difference, weights = averages.difference(arm), averages.weights * endpoint.known
    ratio = averages.ratio(arm)
    members = effects.fitter.arms.members
    crude = [np.average(endpoint.observed, weights=weights * members[a]) for a in (arm, 0)]
    within = Averages.of(outcomes, assignment, assignment.overlap)
    shown = within.enough(arm) and np.count_nonzero(~assignment.overlap) >= SHARED_BY
    centre = np.average(endpoint.observed, weights=weights)
    spread = np.sqrt(np.average((endpoint.observed - centre) ** 2, weights=weights)) + 1e-300
    as_risks, (least, most) = ratio, (0, 1) if endpoint.risk else (-np.inf, np.inf)
    if not endpoint.risk:
        bounds = np.array(list(asdict(difference.estimate).values()))
        as_risks = Estimate(*np.exp(np.clip(LOG_RISK_RATIO * bounds / spread, -20, 20)).tolist())
    return {
        "endpoint": key,
        "label": endpoint.label,
        "risk": endpoint.risk,
        "arm": effects.task.labels[arm],
        "suffix": effects.task.suffix(key, arm),
        "treated": _within(averages.combined({arm: 1}).estimate, least, most),
        "control": _within(averages.combined({0: 1}).estimate, least, most),
        "ate": _within(difference.estimate, -most, most),
        "ratio": asdict(ratio),
        "p_value": difference.p_value,
        "unadjusted": float(crude[0] - crude[1]),
        "in_overlap": asdict(within.difference(arm).estimate if shown else Estimate()),
        "e_value": None if assignment.randomised else _e_values(as_risks, difference.p_value),
    }


def _within(estimate: Estimate, least: float, most: float) -> Summary:
    return {key: float(np.clip(value, least, most)) for key, value in asdict(estimate).items()}


def _e_values(ratio: Estimate, p_value: float) -> dict[str, float] | None:
    if ratio.value is None or ratio.low is None or ratio.high is None:
        return None
    excludes_none = p_value < 0.05 and not ratio.low <= 1 <= ratio.high
    bound = min(e_value(ratio.low), e_value(ratio.high)) if excludes_none else 1.0
    return {"estimate": e_value(ratio.value), "interval": bound}


def _contrast(effects: Effects, intake: Intake, arm: int, sign: int) -> Summary:
    """On the main endpoint."""
    contrast, blended, fitter = effects.contrast(arm), effects.blends["", arm], effects.fitter
    held_out = fitter.held_out(blended.every)
    variation, ranked = Variation.of(contrast, held_out), ranks(contrast, sign * held_out)
    curve = targeting(effects.averages[""], arm, ranked)
    return {
        "arm": effects.task.labels[arm],
        "heterogeneity": {"p_value": variation.p_value, "of_predictions": variation.predicted},
        "subgroups": {
            name: asdict(Groups.of(contrast, held_out, named(*strata, fitter.cohort.groups)))
            for name, strata in intake.strata.items()
        },
        "by_benefit": asdict(Groups.of(contrast, held_out, by_benefit(contrast, ranked)))["groups"],
        "targeting": [{"share": share, **asdict(each)} for share, each in curve.items()],
        "modifiers": _modifiers(contrast, held_out, variation),
        "candidates": _candidates(effects, arm),
    }


def _modifiers(contrast: Contrast, held_out: Floats, variation: Variation) -> list[Summary]:
    table, found = contrast.outcomes.fitter.table, list[Summary]()
    for j in np.argsort(-variation.strengths, kind="stable")[:MOST_MODIFIERS]:
        name = table.names[j]
        members = bands(name, table.x[:, j], table.schema.kind(name))
        between = sum(
            rows.mean() * (held_out[rows].mean() - held_out.mean()) ** 2
            for rows in members.values()
            if rows.sum() >= SHARED_BY
        )
        groups = Groups.of(contrast, held_out, members if len(found) < MOST_BANDED else {})
        found.append(
            {
                "name": name,
                "importance": float(np.sqrt(between)),
                "p_value": float(variation.columns[j]),
                "groups": asdict(groups)["groups"],
            }
        )
    return found


def _candidates(effects: Effects, arm: int) -> list[Summary]:
    """Each one's weight, and its held-out losses less those of the constant effect."""
    contrast, blended, fitter = effects.contrast(arm), effects.blends["", arm], effects.fitter
    names = [ZERO, *(each.name for each in blended.candidates)]
    held_out = np.array([fitter.held_out(each.every) for each in blended.candidates])
    losses = contrast.losses(np.vstack([0 * held_out[0], held_out]))
    weights = [max(1 - float(blended.weights.sum()), 0), *blended.weights]
    return [
        {"name": name, "weight": float(weight)}
        | {loss: float(values[place] - values[1]) for loss, values in losses.items()}
        for place, (name, weight) in enumerate(zip(names, weights, strict=True))
    ]


def _heterogeneity(contrasts: list[Summary]) -> Summary:
    p_value = min(len(contrasts) * min(each["heterogeneity"]["p_value"] for each in contrasts), 1)
    return {"p_value": p_value, "varies": p_value < 0.05}


def _features(contrasts: list[Summary]) -> list[Summary]:
    """Each column as it modifies the arm that it modifies most."""
    found: dict[str, Summary] = {}
    every = (modifier for each in contrasts for modifier in each["modifiers"])
    for modifier in sorted(every, key=lambda each: -each["importance"]):
        own = found.setdefault(modifier["name"], {k: modifier[k] for k in ("name", "importance")})
        own["p_value"] = min(own.get("p_value", 1), len(contrasts) * modifier["p_value"])
    return list(found.values())


def _rule(effects: Effects, sign: int) -> Summary:
    labels, outcomes = effects.task.labels, effects.outcomes[""]
    rule = Rule.chosen([effects.contrast(arm) for arm in range(1, len(labels))], sign)
    sealed = Averages.of(outcomes, effects.assignment, rule.sealed)
    return {
        "leaves": [
            {
                "conditions": list(map(str, leaf.conditions)),
                "arm": labels[leaf.arm],
                "share": float(leaf.met(len(rule.sealed)).mean()),
            }
            for leaf in rule.leaves
        ],
        "n_sealed": int(rule.sealed.sum()),
        "value": asdict(rule.value(sealed).estimate),
        "single": labels[rule.single],
        "against": {
            label: asdict(rule.value(sealed, arm).estimate) for arm, label in enumerate(labels)
        },
    }
