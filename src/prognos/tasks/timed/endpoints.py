"""What arms are compared by, where the outcome is the time to an event."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats
from prognos.tasks.endpoints import Endpoint
from prognos.tasks.timed.catalogue import named
from prognos.tasks.timed.grids import spelled
from prognos.tasks.timed.measures import Measures


def endpoints(
    y: Array,
    measures: Measures,
    causes: Sequence[str],
    harmful: bool,
    when: Callable[[float], str],
    apart: Callable[[Array, Floats], Array],
) -> dict[str, Endpoint]:
    """The risk of any event by the last horizon, and the mean time without one until then.

    Risks by earlier horizons, and of each of several causes, are compared only on average.
    """
    times, every = measures.times, np.ones(len(causes))
    cases, last = measures.cases(y, len(causes)), len(times) - 1
    event = "any event" if len(causes) > 1 else "the event"

    def by(at: int) -> dict[str, Any]:
        return {
            "known": y["known"][:, at],
            "reached": y["time"] >= times[at],
            "apart": lambda rows, weights: apart(y[rows], weights)["known"][:, at],
        }

    def risk(of: Array, name: str, at: int, individual: bool = False) -> Endpoint:
        return Endpoint(
            f"the {'risk' if harmful else 'chance'} of {name} by {when(times[at])}",
            np.outer(of, np.arange(len(times)) == at).ravel(),
            of @ cases[:, at],
            risk=True,
            individual=individual,
            harmful=harmful,
            **by(at),
        )

    # The area under the curve, by trapezoids. The residuals are exact, and mend what they miss.
    steps = np.diff(times, prepend=measures.origin)
    found = {
        "": risk(every, event, last, individual=True),
        "rmst": Endpoint(
            f"the mean time without {event}, up to {when(times[last])}",
            -np.outer(every, (steps + np.append(steps[1:], 0)) / 2).ravel(),
            np.minimum(y["time"], times[last]) - measures.origin,
            risk=False,
            bias=float(steps.sum()),
            **by(last),
        ),
    }
    for at in measures.horizons.tolist():
        if at != last:
            found[f"risk_{spelled(times[at])}"] = risk(every, event, at)
        for of, cause in zip(np.eye(len(causes)), causes, strict=True) if len(causes) > 1 else ():
            found[f"risk_{cause}_{spelled(times[at])}"] = risk(of, named(cause), at)
    return found
