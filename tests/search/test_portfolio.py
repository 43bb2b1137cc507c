import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, assay, clinic, intake_of, noise, sequenced
from pedigrees import drawn
from scans import studied
from searches import space_of
from wards import ward

from prognos.deep.planner import _data
from prognos.learners import LEARNERS
from prognos.losses import LOSSES
from prognos.search.portfolio import plan
from prognos.steps import STEPS


def pipelines(table, effort, **outcome):
    cohort = intake_of(table, **outcome).cohort
    chosen = plan(cohort, np.arange(len(cohort)), effort, None, 0)
    return [pipeline for batch in chosen.batches for pipeline in batch]


@pytest.mark.parametrize("effort", ["quick", "standard"])
@pytest.mark.parametrize("shape", [(30, 3), (1000, 20), (400, 300), (60, 3000), (30_000, 10)])
def test_every_plan_leads_with_its_baselines_and_names_no_two_alike(shape, effort):
    names = [pipeline.name for pipeline in pipelines(noise(*shape, 0), effort, target="y")]
    assert names[:2] == ["constant", "plain linear"]
    assert len(set(names)) == len(names) > 3


def test_every_step_learner_and_loss_has_a_place_in_a_portfolio_or_the_space(tmp_path):
    (sets := tmp_path / "sets.gmt").write_text("a\t\tg0\tg1\tg2")
    (table, x), joined = assay(), {"id": "sample", "feature_sets": sets}
    used = pipelines(table, "standard", omics=sequenced(x), **joined)
    used += pipelines(table, "standard", omics=x, adjust="age", **joined)
    stays, events = ward(60)
    used += pipelines(stays, "standard", target="died", events=events, landmark=5)
    media = {"signals": "t*", "text": "note", "text_model": "none"}
    used += pipelines(studied(tmp_path, 40), "standard", **media)
    genotypes = pd.DataFrame(drawn(2000, 120)).assign(y=np.arange(2000) % 20 == 0)
    used += pipelines(genotypes, "standard", target="y")
    for task, outcome in OUTCOMES.items():
        used += pipelines(clinic(1000, task=task), "standard", **outcome)
    cohort = intake_of(clinic()).cohort
    used += [
        p
        for batch in plan(cohort, np.arange(300), "quick", None, 0, "printable").batches
        for p in batch
    ]
    searched = {name for rule in _data()["rule"] for name in rule["bars"]} | space_of().options
    losses = {p.loss or p.learner.loss for p in used} | {"Direct", "Cox", "Hinge"}
    assert losses == {*LOSSES, None}
    parts = {type(part).__name__ for p in used for part in (*p.steps, p.learner)}
    voters = {"Forward", "Stable", "Lasso", "Eliminate"}
    deep = {name for name, learner in LEARNERS.items() if learner.deep} | {"Masked"}
    assert parts | voters | searched | deep >= {*STEPS, *LEARNERS}
