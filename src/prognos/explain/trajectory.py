"""One patient's predictions as their record grew, and what drove them."""

from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.data.events.batches import ALWAYS
from prognos.model.model import Model
from prognos.records.history import History

STEPS, MOST_STEPS = 25, 400


@dataclass(frozen=True)
class Trajectory:
    """Times count from the patient's start."""

    unit: str
    times: Floats
    predicted: Floats
    drivers: dict[str, Floats]
    """What each variable or column adds to the link at each time, the most telling first."""
    values: dict[str, tuple[Floats, Floats]]
    """The times and values of the variables that are measurements."""
    replayed: bool
    """Whether the model was fitted for the last of these times alone."""

    @classmethod
    def of(cls, model: Model, history: History, x: Floats) -> Trajectory:
        """From one patient's rows. With one landmark or two, the time up to the last is drawn."""
        moments, catalogue = history.moments, history.records.catalogue
        rows: Ints = np.flatnonzero(moments.ahead == moments.ahead.max())
        rows = rows[np.argsort(moments.at[rows], kind="stable")]
        replayed = not (history.records.schedule.every or len(rows) >= 3)
        rows = (
            rows[-1:].repeat(STEPS)
            if replayed
            else rows[::-1][:: 1 + len(rows) // MOST_STEPS][::-1]
        )
        moments, x = moments.take(rows), np.asarray(x[rows], float)
        events = history.log.of_patients(moments.patients)
        if replayed:
            end, first = moments.at[-1], history.log.first[moments.patients[0]]
            start = moments.start[0] if moments.start[0] < end else np.fmin(first, end)
            moments = replace(moments, at=np.append(np.linspace(start, end, STEPS)[:-1], end))
            x[:, model.summarised] = history.summariser.of(events, moments)
        explainer = model.explainer(model.task, model.task.leading[:1])
        owners = np.array(model.schema.names, object)
        named = np.array([*catalogue.labels, "time"], object)
        owners[model.summarised], owners[model.held :] = (
            named[catalogue.features[:, 0]],
            "genotypes",
        )
        names, which = np.unique(owners, return_inverse=True)
        shares = np.array([np.bincount(which, row) for row in explainer.contributions(x)[0]]).T
        order = np.argsort(-np.abs(shares[:, -1]) - np.abs(shares).mean(axis=1), kind="stable")
        seen, values = history.summariser.cleaned(events), {}
        seen = seen.take((seen.time > ALWAYS) & (seen.time <= moments.at[-1]))
        for name, v in catalogue.measured.items():
            if len(own := seen.take(seen.variable == v)):
                values[name] = (own.time - moments.start[-1]) / catalogue.scale, own.value
        return cls(
            catalogue.unit,
            (moments.at - moments.start[-1]) / catalogue.scale,
            explainer.outputs(explainer.score(x), linked=False)[0],
            {names[k]: shares[k] for k in order.tolist() if shares[k].any()},
            values,
            replayed,
        )
