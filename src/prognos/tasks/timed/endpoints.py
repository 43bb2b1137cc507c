"""What arms are compared by, where the outcome is the time to an event."""

from collections.abc import Callable, Sequence

import numpy as np

from prognos.arrays import Array
from prognos.tasks.endpoints import Endpoint
from prognos.tasks.timed.catalogue import named
from prognos.tasks.timed.grids import spelled
from prognos.tasks.timed.measures import Measures


def endpoints(
    y: Array, measures: Measures, causes: Sequence[str], when: Callable[[float], str]
) -> dict[str, Endpoint]:
    """The risk of any event by the last horizon, and the mean time without one until then.

    Risks by earlier horizons, and of each of several causes, are compared only on average.
    """
    times, every = measures.times, np.ones(len(causes))
    cases, last = measures.cases(y, len(causes)), len(times) - 1
    event = "any event" if len(causes) > 1 else "the event"

    def risk(of: Array, name: str, at: int, individual: bool = False) -> Endpoint:
        reading = np.outer(of, np.arange(len(times)) == at).ravel()
        label = f"the risk of {name} by {when(times[at])}"
        observed = of @ cases[:, at]
        return Endpoint(label, reading, observed, y["known"][:, at], True, 0, individual, True)

    # The area under the curve, by trapezoids. The residuals are exact, and mend what they miss.
    steps = np.diff(times, prepend=measures.origin)
    found = {
        "": risk(every, event, last, individual=True),
        "rmst": Endpoint(
            f"the mean time without {event}, up to {when(times[last])}",
            -np.outer(every, (steps + np.append(steps[1:], 0)) / 2).ravel(),
            np.minimum(y["time"], times[last]) - measures.origin,
            y["known"][:, last],
            risk=False,
            bias=float(steps.sum()),
        ),
    }
    for at in measures.horizons.tolist():
        if at != last:
            found[f"risk_{spelled(times[at])}"] = risk(every, event, at)
        for of, cause in zip(np.eye(len(causes)), causes, strict=True) if len(causes) > 1 else ():
            found[f"risk_{cause}_{spelled(times[at])}"] = risk(of, named(cause), at)
    return found
