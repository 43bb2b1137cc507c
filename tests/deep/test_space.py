from dataclasses import replace

import numpy as np
import pytest
from cohorts import OUTCOMES, assay, intake_of
from searches import clinic_cohort, deepening_of, space_of
from sklearn.decomposition import NMF
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC, SVR

from prognos import Component, Range
from prognos.clock import Deadline
from prognos.components import read_components
from prognos.deep.strategies.blind import Random
from prognos.errors import InputError
from prognos.search.folds import make_folds
from prognos.search.shelf import Shelf
from prognos.search.trials import Unit, run_units


def drawn(space, count, seed=0):
    return [each.choices for each in Random(space, np.random.default_rng(seed)).ask(count)]


def unit_of(cohort, *pipelines):
    return Unit(pipelines, make_folds(cohort, np.arange(len(cohort)), 3, 0)[0], 0, Deadline())


@pytest.mark.parametrize("wide", [False, True])
def test_every_learner_can_be_fitted_after_whatever_steps_are_drawn(task, wide):
    table, x = assay(60, 150, task=task)
    cohort = clinic_cohort(task, 120)
    if wide:
        cohort = intake_of(table.join(x, "sample"), **OUTCOMES[task], id="sample").cohort
    (space,) = deepening_of(cohort).exploration.spaces.values()
    for seed, learner in enumerate(space.learners):
        pipeline = space.pipeline(*drawn(space.only(learner), 1, seed + len(task)))
        brief = replace(pipeline, learner=pipeline.learner.shortened(0.05))
        assert run_units(cohort, [unit_of(cohort, brief)])[0][0].error == "", pipeline


def test_a_knob_is_chosen_only_where_it_matters():
    space = space_of(template="none | Fourier > SupportVectors | Ridge")
    for choices in drawn(space, 60):
        gaussian = choices.get("SupportVectors.kernel") == "gaussian"
        assert ("SupportVectors.sharpness" in choices) == gaussian
        assert ("Fourier.features" in choices) == ("Fourier" in choices.values())


def test_masking_many_points_agrees_with_choosing_from_each(task):
    space = space_of(task)
    points = np.random.default_rng(0).random((50, len(space.dimensions)))
    each = np.array([space.point(space.choices(point)) for point in points])
    np.testing.assert_array_equal(np.isnan(space.masked(points)), np.isnan(each))


def test_the_planner_leaves_out_what_cannot_apply_and_says_why():
    deepening = deepening_of(clinic_cohort("survival"))
    reasons = {name: each["because"] for each in deepening.reasons for name in each["left_out"]}
    assert "censoring" in reasons["SupportVectors"]
    assert "patients' rows" in " ".join(each["because"] for each in deepening.reasons)
    assert not deepening.exploration.spaces["table"].options & set(reasons)
    assert {"NaiveBayes", "AdaBoost", "RuleList", "Construct"} <= space_of().options


def test_a_template_fixes_the_shape_and_the_settings_that_it_gives():
    space = space_of(template="standardise > pca(most=2) | none > Ridge")
    pipelines = [space.pipeline(each) for each in drawn(space, 20)]
    assert {each.name for each in pipelines} == {
        "Encode > Impute > Standardise > PCA > Ridge",
        "Encode > Impute > Standardise > Ridge",
    }
    assert {getattr(each.steps[-1], "most", 2) for each in pipelines} == {2}


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("Standardise", "must end with a learner"),
        ("Ridge > Ridge", "must end with a learner"),
        ("Ridge >", "Write steps and then a learner"),
        ("__import__('os').getcwd()", "Write steps and then a learner"),
        ("Rigde", "Ridge"),
        ("PCA(mots=3) > Ridge", "most"),
        ("PCA(most='many') > Ridge", "most.*whole number"),
        ("PCA(most=0) > Ridge", "as low as 0"),
        ("PCA(most=2) | PCA(most=5) > Ridge", "twice"),
        ("HazardForest", "time to an event"),
        ("Standardise > Encode > Ridge", "must come first"),
    ],
)
def test_a_wrong_template_is_refused_with_the_cause(template, said):
    with pytest.raises(InputError, match=said):
        space_of(template=template)


def test_components_join_the_space_with_their_knobs(tmp_path):
    (listed := tmp_path / "own.toml").write_text(
        '["sklearn.svm.SVC"]\nC = { low = 0.1, high = 10.0, log = true }\n'
        'kernel = ["rbf", "poly"]\ndegree = 2\n'
    )
    space = space_of(components=[listed, Component(NMF(), n_components=Range(1, 3))])
    assert {"SVC.C", "SVC.kernel", "NMF.n_components"} <= set(space.dimensions)
    assert read_components(listed)[0].estimator.degree == 2
    assert Component(LinearDiscriminantAnalysis()).predicts
    with pytest.raises(InputError, match="kind of outcome"):
        space_of(components=SVR())
    with pytest.raises(InputError, match="gamma"):
        Component(SVC(), gama=[1])


@pytest.mark.parametrize(
    "text", ['["os.system"]', '["sklearn.svm.SCV"]', "x = 1", '["sklearn.svm.SVC"]\nC = {low = 1}']
)
def test_a_wrong_file_of_components_is_named(text, tmp_path):
    (listed := tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=r"own\.toml"):
        read_components(listed)


def test_the_shelf_shares_first_steps_and_changes_no_score():
    cohort, space = (
        clinic_cohort(),
        space_of(template="Standardise > ICA(most=3) > Ridge | ElasticNet"),
    )
    units = [unit_of(cohort, space.pipeline(space.adopted({"learner": n}))) for n in space.learners]
    roomy, cramped = Shelf(1e9), Shelf(1)
    first, second = (run_units(cohort, [unit], roomy)[0][0] for unit in units)
    assert first.fitted.prefix[-1][1] is second.fitted.prefix[-1][1]
    np.testing.assert_array_equal(run_units(cohort, units[1:], cramped)[0][0].scores, second.scores)
    assert not cramped.stages
