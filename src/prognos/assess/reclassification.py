"""The model against an existing score, on the same patients."""

from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats, how_many
from prognos.assess.calibration import Fit
from prognos.assess.decisions import ROUND_RISKS
from prognos.assess.evidence import Evidence, Jury
from prognos.assess.intervals import Estimate
from prognos.tasks.links import logit, sigmoid
from prognos.tasks.metrics import concordance, mean
from prognos.tasks.questions import Question

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Comparison:
    output: str
    n_rows: int
    thresholds: list[float]
    estimates: dict[str, Estimate]


def compare(evidence: Evidence, score: Floats) -> list[Comparison]:
    """The score is first calibrated to these patients, so its scale and direction do not matter."""
    known, found = np.flatnonzero(~np.isnan(score)), []
    score, jury, risky = score[known].astype(float), evidence.jury(known), evidence.task.risky
    if len(known) < FEWEST_ROWS or not np.ptp(score):
        return []
    if risky and score.min() >= 0 and score.max() <= 1 and how_many(score) > 2:
        score = logit(score.clip(1e-4, 1 - 1e-4))
    x = np.column_stack([np.ones(len(score)), (score - score.mean()) / score.std()])
    for name, question in evidence.leading(most=4).items():
        if (own := question.take(known)).answerable:
            linear = x @ Fit.of(x, own, jury.groups, risky).coefficients
            other = replace(own, predicted=sigmoid(linear) if risky else linear)
            cuts = _bands(own.rate) if risky else np.zeros(0)
            values = _of_risks(own, other, cuts, jury) if risky else _of_values(own, other, jury)
            estimates = {key: jury.estimate(each) for key, each in values.items()}
            found.append(Comparison(name, len(known), cuts.tolist(), estimates))
    return found


def _bands(rate: float) -> Floats:
    """The round risks nearest to half the average odds, and to twice."""
    wanted = logit(np.full(2, rate)) + np.log([0.5, 2])
    return np.unique(ROUND_RISKS[np.abs(logit(ROUND_RISKS) - wanted[:, None]).argmin(axis=1)])


def _of_risks(own: Question, other: Question, cuts: Floats, jury: Jury) -> dict[str, Floats]:
    """Pencina and others (2008, 2011)."""
    weights, case = jury.counts * own.weights, own.observed > 0

    def net(moves: Floats) -> tuple[Floats, Floats]:
        return mean(moves, weights * case), -mean(moves, weights * ~case)

    new, old = (np.searchsorted(cuts, each.predicted, "right") for each in (own, other))
    up, down = net(np.sign(new - old))
    auc, auc_score = (concordance(each.predicted, case, weights) for each in (own, other))
    return {
        "auc": auc,
        "auc_score": auc_score,
        "auc_gain": auc - auc_score,
        "nri": up + down,
        "nri_events": up,
        "nri_non_events": down,
        "nri_continuous": np.add(*net(np.sign(own.predicted - other.predicted))),
        "idi": np.add(*net(own.predicted - other.predicted)),
    }


def _of_values(own: Question, other: Question, jury: Jury) -> dict[str, Floats]:
    weights = jury.counts * own.weights
    errors = [np.abs(each.predicted - each.observed) for each in (own, other)]
    rmse, rmse_score = (np.sqrt(mean(each**2, weights)) for each in errors)
    nearer = mean(np.sign(errors[1] - errors[0]), weights)
    return {
        "rmse": rmse,
        "rmse_score": rmse_score,
        "rmse_gain": rmse_score - rmse,
        "nearer": nearer,
    }
