"""Trees and networks get a third of their length, which tiny cohorts do not miss."""

from dataclasses import replace

from prognos.learners.boosting import Boosting
from prognos.learners.forest import Forest
from prognos.learners.network import Network
from prognos.search import portfolio


def briefer(*given, whole=portfolio._pipeline):
    pipeline = whole(*given)
    if isinstance(pipeline.learner, Boosting | Forest | Network):
        return replace(pipeline, learner=pipeline.learner.shortened(0.3))
    return pipeline
