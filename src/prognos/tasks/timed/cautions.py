"""What a cohort's follow-up has too little of."""

from collections.abc import Callable, Sequence

import numpy as np

from prognos.arrays import Array
from prognos.data.codes import suspect_codes
from prognos.tasks.timed.curves import at_risk
from prognos.tasks.timed.grids import FEWEST_AT_RISK

FEW_EVENTS = 10


def cautions(
    y: Array, causes: Sequence[str], horizons: Sequence[float], when: Callable[[float], str]
) -> list[str]:
    counts = np.bincount(y["cause"], minlength=len(causes) + 1)[1:]
    followed = at_risk(y, np.ones(len(y)), np.array(horizons))
    found = [
        f"There are fewer than {FEW_EVENTS} events of {cause!r}: too few to learn its risk, or "
        "to estimate how well it is predicted."
        for cause, count in zip(causes, counts, strict=True)
        if count < FEW_EVENTS
    ]
    for code in suspect_codes(y["time"][:, None]).values():
        found += [
            f"The time {code:g} lies far from all others. If it stands for an unknown one, say "
            "so, with --missing."
        ] * (code > 0)
    first = y["time"][y["cause"] > 0].min()
    if early := [horizon for horizon in horizons if horizon < first]:
        found.append(f"There was no event by {when(early[-1])}, so no estimate for then holds.")
    if thin := np.array(horizons)[followed < FEWEST_AT_RISK].tolist():
        found.append(
            f"Fewer than {FEWEST_AT_RISK} patients were being followed at "
            f"{when(thin[0])}, so risks and estimates for then are unreliable."
        )
    return found
