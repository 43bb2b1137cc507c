from dataclasses import replace

import numpy as np
from cohorts import clinic

import prognos
from prognos.blocks.table import TABLE
from prognos.search import portfolio


def test_a_blend_of_thinned_and_whole_fits_gives_the_scores_that_were_validated(monkeypatch):
    def thinned(*given, whole=portfolio._pipeline):
        pipeline = whole(*given)
        return replace(pipeline, most_rows=100) if "most_cells" in given[1] else pipeline

    monkeypatch.setattr(portfolio, "_pipeline", thinned)
    run = prognos.fit(clinic(), "died", effort="quick")
    result, table = run.result, run.intake.cohort.table
    weighed = zip(result.ledger.done[1:], result.blend.weights, strict=True)
    assert {trial.pipeline.most_rows for trial, weight in weighed if weight} == {None, 100}
    scores = [result.fold_scorer(f)({TABLE: table.read(f.test)}) for f in result.ledger.folds]
    validated = result.candidates.null + result.candidates.departure(result.blend)
    np.testing.assert_allclose(np.hstack(scores), validated, atol=1e-3)
