"""What a study of a treatment must give, and the columns that it cannot use."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from prognos.arrays import Array, Floats, Ints, how_many
from prognos.data import roles
from prognos.data.cells import fold_case
from prognos.data.columns import SHARED_BY
from prognos.data.leaks import ONE_SIDED, leaks
from prognos.errors import InputError, counted, listing
from prognos.run.predictors import IGNORED, Predictors
from prognos.study import Study
from prognos.tasks import Survival, Task
from prognos.tasks.arms import Arms
from prognos.tasks.timed.grids import spelled

FEWEST_IN_AN_ARM = 10
RESTATED = "the treatment in another coding"
PLACE = "Name the column in --features to adjust for it, and in --subgroups to report on it"
UNSUITED = {
    "site": f"{PLACE}; or in --group, if whole sites were given one treatment",
    "batch": PLACE,
    "order_by": PLACE,
    "adjust": "Every column in --features is adjusted for",
} | dict.fromkeys(
    (
        *("prevalence", "genotypes", "force", "compare", "costs", "max_features", "feature_sets"),
        *("objective", "pick", "interpretable", "printed_as"),
    ),
    "Drop it",
)


def check_treatment(study: Study) -> None:
    if study.treatment is None:
        for name in "control", "randomised", "better":
            if getattr(study, name) not in (None, False):
                raise InputError(f"--{name} needs --treatment: the column that holds the arms.")
        return
    check_suited(study)


def check_suited(study: Study) -> None:
    if not study.features:
        raise InputError(
            "--treatment needs --features: the columns that were known before treatment began. One "
            "that was measured later would spoil the answer, and no check can spot it. If all "
            "the others are baseline columns, give --features '*'."
        )
    if study.effort == "thorough":
        raise InputError("A deep search does not go with --treatment. Use --effort standard.")
    for name, mend in UNSUITED.items():
        if getattr(study, name):
            raise InputError(f"--{name.replace('_', '-')} does not go with --treatment. {mend}.")


def without_restatements(found: Predictors, arms: Arms, groups: Ints) -> Predictors:
    """A plain recoding is left out. Any other column that settles the arm may be a confounder."""
    _check_sizes(arms, groups)
    block = found.block
    if not block.names:
        return found
    suspects = leaks(block.x, block.levels, arms.codes, len(arms))
    recoded = [j for j in suspects if _same_partition(block.x[:, j], arms.codes)]
    if others := [j for j in suspects if j not in recoded]:
        how = "is filled in for only one arm of" if suspects[others[0]] == ONE_SIDED else "follows"
        raise InputError(
            f"The column {block.names[others[0]]!r} {how} {arms.name!r} with hardly an exception. "
            "If it restates the treatment or came after it, leave it out with --ignore. If it "
            "decided the treatment, the arms have no overlap, and cannot be compared."
        )
    if not recoded:
        return found
    names = [block.names[j] for j in recoded]
    warning = (
        f"{listing(names)} was left out, since it is {RESTATED}. If it is something else, such as "
        "the hospital, its effect cannot be told from the treatment's."
    )
    return Predictors(
        block.with_columns(np.delete(np.arange(len(block.names)), recoded)),
        found.excluded | dict.fromkeys(names, RESTATED),
        [*found.warnings, warning],
    )


def adjusting_for_all(found: Predictors, study: Study) -> Predictors:
    """A baseline column that a guard leaves out may be a confounder, so the user is told."""
    harmless = (roles.CONSTANT, roles.EMPTY, roles.SPARSE, IGNORED)
    said = " ".join(found.warnings)
    lost = {
        n: why for n, why in found.excluded.items() if why not in harmless and repr(n) not in said
    }
    typed = {fold_case(name) for entry in study.features for name in (entry, *entry.split(","))}
    for name, why in lost.items():
        if fold_case(name) in typed:
            raise InputError(
                f"{name!r} is in --features, but seems to be {why}, and would not be adjusted for. "
                "Add it to --keep, with its codes as text if it is a category; or drop it."
            )
    warning = (
        f"Left out, and so not adjusted for: {listing(lost)}. The report says why. If one may have "
        "shaped both the treatment and the outcome, bring it back with --keep."
    )
    return replace(found, warnings=found.warnings + [warning] * bool(lost))


def uneven_losses(arms: Arms, used: Ints) -> list[str]:
    """A warning, if the arms lost different shares of their rows."""
    before, after = (each.members.sum(axis=1) for each in (arms, arms.take(used)))
    lost, share = before - after, 1 - after.sum() / before.sum()
    if not 0 < share < 1:
        return []
    statistic = ((lost - share * before) ** 2 / before).sum() / (share * (1 - share))
    each = ", ".join(f"{n:.0%} of {k!r}" for k, n in zip(arms.labels, lost / before, strict=True))
    warning = (
        f"The arms lost different shares of their rows: {each}. Unless the baseline columns "
        "explain who was lost, the effect is biased, even in a trial."
    )
    return [warning] * bool(chdtrc(len(arms) - 1, statistic) < 0.01)


def followed_in_each(task: Task, y: Array, arms: Arms, study: Study) -> Task:
    """The task with horizons that a few patients of every arm have reached."""
    if not isinstance(task, Survival):
        return task
    reaches = [np.sort(y["time"][members])[-SHARED_BY] for members in arms.members]
    shortest, reach = int(np.argmin(reaches)), float(min(reaches))
    reached = tuple(horizon for horizon in task.horizons if horizon <= reach)
    if reached == task.horizons or (reached and not study.horizons):
        return replace(task, horizons=reached)
    if study.horizons or reach <= task.origin:
        raise InputError(
            f"Under {SHARED_BY} patients of the arm {arms.labels[shortest]!r} were followed to "
            f"time {spelled(task.horizons[-1])}. Give --horizons of at most {spelled(reach)}."
        )
    return replace(task, horizons=(reach,))


def _same_partition(values: Floats, codes: Ints) -> bool:
    own = np.unique(values, return_inverse=True)[1]
    return bool(own.max() == codes.max() == how_many(own * len(codes) + codes) - 1)


def _check_sizes(arms: Arms, groups: Ints) -> None:
    for label, members in zip(arms.labels, arms.members, strict=True):
        if (patients := how_many(groups[members])) < FEWEST_IN_AN_ARM:
            raise InputError(
                f"The arm {label!r} of {arms.name!r} has {counted(patients, 'usable patient')} or "
                f"groups, and each needs {FEWEST_IN_AN_ARM}. Check its spelling, merge it with "
                "another, or drop its rows."
            )
