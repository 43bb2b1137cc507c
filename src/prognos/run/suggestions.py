"""What did best in past searches of similar tables, as PennAI offers (La Cava and others 2021)."""

from collections import Counter
from typing import Any

from prognos.deep.space import LEARNER
from prognos.deep.strategies.warm import IN_ORDER
from prognos.run.deepening import Deepening
from prognos.run.intake import take_in
from prognos.study import Study

MOST = 3


def suggested_learners(data: Any, study: Study) -> list[str]:
    """Those that lead the warm start of a deep search."""
    if study.treatment:
        return []
    plain = study.without_backbones().model_copy(
        update={"effort": "thorough", "template": None, "search": None}
    )
    intake = take_in(data, plain)
    hints = Deepening.of(plain, intake.cohort, intake.header).exploration.hints
    learners = Counter(
        hint.choices[LEARNER] for own in hints.values() for hint in own[: 2 * IN_ORDER]
    )
    return [str(name) for name, _ in learners.most_common(MOST)]
