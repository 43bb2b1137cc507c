from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shap
from cohorts import clinic, risks
from scipy.special import logit

import prognos
from prognos.model.model import Scorer
from prognos.search.delivery import Member, merge

NEW = clinic(25, 1)
NAMES = list(NEW.columns[:6])


def exact_values(model, rows):
    """By the shap package, which tries every set of columns."""

    def links(x):
        linked = model.task.linked(model.task.respond(model.scores(x)))
        return np.column_stack([linked[name] for name in model.task.leading])

    explainer = shap.KernelExplainer(links, model.profile.typical[None].astype(float))
    x = model.inputs(rows)[1].astype(float)
    values = explainer.shap_values(x, nsamples=2**6, l1_reg=False, silent=True)
    return values[:, model.profile.order].transpose(0, 2, 1).reshape(-1, 6)


def alone(run, name):
    """The model that one of a run's trials gives by itself, without floors on its probabilities."""
    trial = next(each for each in run.result.ledger.done if each.pipeline.name == name)
    task = run.model.task
    point = len(trial.pipeline.learner.points()) // 2
    forms = merge([Member.of("table", 0, np.ones(task.width), trial.fits[0], point)])
    task = replace(task, floors=()) if hasattr(task, "floors") else task
    return replace(run.model, task=task, scorer=Scorer(forms, np.zeros(task.width)))


@pytest.mark.parametrize(
    ("task", "name"),
    [
        (task, name)
        for task in ("binary", "multiclass", "regression")
        for name in ("plain linear", "additive", "boosted trees, medium")
    ]
    + [("regression", "forest"), ("survival", "boosted Cox"), ("survival", "additive Cox")],
)
def test_linear_and_tree_forms_get_the_exact_values_of_the_shap_package(runs, task, name):
    model = alone(runs[task], name)
    np.testing.assert_allclose(model.explain(NEW)[NAMES], exact_values(model, NEW), atol=1e-5)


def test_a_whole_blend_is_near_the_exact_values_and_adds_up_to_the_prediction(runs, task):
    model = runs[task].model
    found, exact = model.explain(NEW), exact_values(model, NEW)
    assert np.abs(found[NAMES] - exact).to_numpy().sum() < 0.05 * np.abs(exact).sum()
    np.testing.assert_allclose(found.baseline + found[NAMES].sum(axis=1), found.link, atol=1e-5)
    predicted = model.predict(NEW)
    expected = [predicted.loc[row, name] for row, name in found.output.items()]
    np.testing.assert_allclose(found.prediction, expected)
    link = {
        "binary": logit,
        "regression": np.positive,
        "survival": lambda p: np.log(-np.log(1 - p)),
    }
    if task in link:
        np.testing.assert_allclose(link[task](found.prediction), found.link)


@pytest.mark.parametrize("options", [{"adjust": "age,ward"}, {"max_features": 3}])
def test_contributions_add_up_with_covariates_and_in_a_signature(options):
    model = prognos.fit(clinic(), "died", **options).model
    found = model.explain(NEW)
    total = found.baseline + found[list(model.predictors)].sum(axis=1)
    np.testing.assert_allclose(total, found.link, atol=2e-5)
    assert np.corrcoef(found.age, NEW.age)[0, 1] > 0.95


def test_leaving_a_column_out_puts_the_typical_value_in_its_place(run):
    model = run.model
    typical = model.profile.typical[model.schema.names.index("age")]
    assert typical == pytest.approx(clinic().age.median(), abs=1)
    change = logit(risks(model, NEW.assign(age=typical))[:, 1]) - logit(risks(model, NEW)[:, 1])
    np.testing.assert_allclose(model.explain(NEW)["without age"], change, atol=1e-6)


def test_each_horizon_that_is_asked_for_is_explained(runs):
    found = runs["competing"].model.explain(NEW[:2], horizons=[6, 24])
    assert found.index.tolist() == [0] * 4 + [1] * 4
    assert found.output[:3].tolist() == ["risk_dead_6", "risk_dead_24", "risk_transplant_6"]


def test_the_next_measurement_is_the_one_that_the_others_say_least_about():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["strong", "weak", "idle"])
    table["proxy"] = table.strong + rng.normal(0, 0.1, 2000)
    table["y"] = 3 * table.strong + 1.5 * table.weak + rng.normal(size=2000)
    model = prognos.fit(table, "y", effort="quick").model
    new = pd.DataFrame(
        {
            "strong": [0, None, None, 0],
            "weak": [0, None, None, None],
            "idle": [0, None, 0, None],
            "proxy": [0, None, 0, 0],
        }
    )
    found = model.explain(new)
    assert found.measure_next.tolist() == ["", "strong", "weak", "weak"]
    assert found.expected_change.iloc[[0, 3]].tolist() == pytest.approx([0, 1.5], abs=0.25)
