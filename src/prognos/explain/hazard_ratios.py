"""The hazard ratios of a plain Cox model, as a paper would table them."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints, how_many
from prognos.blocks.table import TableBlock
from prognos.cohort import Cohort
from prognos.data.columns import FIRST_LEVEL, MISSING, SHARED_BY, Category, Date
from prognos.losses.cox import Cox
from prognos.tasks import Survival

MOST_TERMS = 100
EVENTS_A_TERM = 4
FEWEST_LEADING, MOST_LEADING = 3, 15
PRIOR_SPREAD = 5.0
"""Of a log hazard ratio. It only keeps the ratio of a level without events finite."""


@dataclass(frozen=True)
class Term:
    name: str
    contrast: str
    values: Floats


@dataclass(frozen=True)
class HazardRatio:
    cause: str
    name: str
    contrast: str
    value: float
    low: float | None
    high: float | None


def hazard_ratios(
    cohort: Cohort, block: TableBlock, names: tuple[str, ...], leading: list[str]
) -> list[HazardRatio]:
    """Of all the predictors in `names` together, or of the `leading` ones if those are too many.

    The leading ones were chosen by the outcome, so no interval for them would hold.
    """
    task = cohort.task
    if not isinstance(task, Survival):
        return []
    room = min(MOST_TERMS, int(np.count_nonzero(cohort.y["cause"])) // EVENTS_A_TERM)
    terms = [term for name in names[: room + 1] for term in _terms(block, name, cohort.groups)]
    if chosen := max(len(terms), len(names)) > room:
        terms = [
            term for name in leading[:MOST_LEADING] for term in _terms(block, name, cohort.groups)
        ]
        terms = terms[: np.clip(room // 2, FEWEST_LEADING, MOST_LEADING)]
    if not terms:
        return []
    x = np.array([term.values - term.values.mean() for term in terms])
    logs, errors = fit_cox(Cox(task, cohort.y, cohort.weights), x, cohort.groups)
    found = []
    for cause, own, reach in zip(task.causes, logs, 1.96 * errors, strict=True):
        for term, *bounds in zip(
            terms, *np.exp([own, own - reach, own + reach]).tolist(), strict=True
        ):
            value, low, high = (bounds[0], None, None) if chosen else bounds
            found.append(HazardRatio(cause, term.name, term.contrast, value, low, high))
    return found


def fit_cox(loss: Cox, x: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Each cause's coefficients of `x`, shaped `(terms, rows)`, and their standard errors.

    Where rows share patients or differ in weight, the errors are robust (Lin and Wei 1989).
    """
    causes, prior = len(loss.null), np.eye(len(x)) / PRIOR_SPREAD**2
    logs = np.zeros((causes, len(x)))

    def cost(trial: Floats) -> float:
        return loss.total(trial @ x) + float(np.vdot(trial @ prior, trial)) / 2

    for _ in range(50):
        around = loss.expand(logs @ x)
        bent = np.array([around.times(np.tile(term, (causes, 1))) @ x.T for term in x])
        covariance = np.linalg.inv(bent.transpose(1, 0, 2) + prior)
        step = -(covariance @ (around.gradient @ x.T + logs @ prior)[..., None])[..., 0]
        if np.abs(step).max() < 1e-4:
            break
        now = cost(logs)
        while cost(logs + step) > now and np.abs(step).max() > 1e-8:
            step /= 2
        logs += step
    if np.ptp(loss.weights) > 1e-6 or groups.max() + 1 < len(groups):
        pulls = np.array(
            [[np.bincount(groups, each) for each in loss.residuals(logs @ x, term)] for term in x]
        )
        covariance = (
            covariance @ np.einsum("ikg,jkg->kij", pulls, pulls, optimize=True) @ covariance
        )
    return logs, np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))


def _terms(block: TableBlock, name: str, groups: Ints) -> list[Term]:
    """A category's levels against its commonest. A number's gaps get its mean, and a term."""
    values, kind = block.x[:, block.names.index(name)].astype(float), block.schema.kind(name)

    def shared(marks: Floats) -> bool:
        return min(how_many(groups[marks == side]) for side in (0, 1)) >= SHARED_BY

    if isinstance(kind, Category):
        codes, counts = np.unique(values.astype(int), return_counts=True)
        labels = {MISSING: "missing"} | dict(enumerate(kind.shown, start=FIRST_LEVEL))
        usual = codes[counts.argmax()]
        return [
            Term(name, f"{labels.get(code, 'other')} against {labels.get(usual, 'other')}", marks)
            for code in codes
            if code != usual and shared(marks := 1.0 * (values == code))
        ]
    if np.count_nonzero(~(gaps := np.isnan(values))) < SHARED_BY:
        return []
    values[gaps] = values[~gaps].mean()
    terms = []
    if isinstance(kind, Date):
        terms.append(Term(name, "for each year later", values / 365.25))
    elif spread := values[~gaps].std():
        # A power of ten, so that a ratio for a unit as small as a cell count does not read 1.00.
        whole = (values[~gaps] % 1 == 0).all()
        step = max(10.0 ** np.floor(np.log10(1.5 * spread)), whole)
        terms.append(Term(name, f"for each {step:g} {kind.unit or 'more'}", values / step))
    return terms + [Term(name, "missing against its mean", 1.0 * gaps)] * shared(1.0 * gaps)
