"""What holds of a standard search for every task, on a narrow table and on a wide one."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from cohorts import OUTCOMES, clinic, noise, reopened

import prognos
from prognos.model.file import model_bytes


@pytest.fixture(scope="module", params=list(product(OUTCOMES, [0, 800])), ids=str)
def searched(request):
    task, extra = request.param
    table = clinic(100, task=task).join(noise(100, extra, 0).drop(columns="y"))
    return table, prognos.fit(table, **OUTCOMES[task])


def test_no_candidate_fails_on_an_ordinary_table(searched):
    assert {row["status"] for row in searched[1].summary["leaderboard"]} == {"done"}


def test_saving_and_loading_changes_nothing(searched, tmp_path):
    table, run = searched
    loaded = reopened(model_bytes(run.model), tmp_path)
    assert loaded.predict(table).equals(run.model.predict(table))
    assert model_bytes(loaded) == model_bytes(run.model)


def test_contributions_add_up_through_every_form(searched):
    table, run = searched
    found = run.model.explain(pl.from_pandas(table[:20])).to_pandas()
    total = found.baseline + found[list(run.model.predictors)].sum(axis=1)
    np.testing.assert_allclose(total, found.link, atol=2e-5, rtol=1e-6)
    assert found.filter(like="without ").shape[1] == (10 if "g0" in table else 6)
