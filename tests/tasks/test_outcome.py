import numpy as np
import pytest
from cohorts import clinic, intake_of

from prognos import InputError


def with_outcome(values, rows=120):
    return clinic(rows).assign(died=[values[i % len(values)] for i in range(rows)])


def task_of(values, **options):
    return intake_of(with_outcome(values), **options).cohort.task


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ([0, 1], "binary"),
        ([True, False], "binary"),
        ([0.5, 7.25], "binary"),
        (["Yes", "no ", "yes", "NO"], "binary"),
        ([1, 2, 3], "multiclass"),
        (["None", "Mild", "Severe"], "multiclass"),
        ([0.5, 1.5, 2.25], "regression"),
        (list(range(30)), "regression"),
        ([f"{v}.5" for v in range(30)] + ["<0.1"], "regression"),
    ],
)
def test_the_task_is_inferred_from_the_outcome(values, name):
    assert task_of(values).name == name


def test_the_task_can_be_named():
    assert task_of([1, 2, 3], task="regression").name == "regression"


@pytest.mark.parametrize(
    ("event", "other"),
    [
        ("Dead", "Alive"),
        (2, 1),
        (1, 0),
        (True, False),
        ("case", "control"),
        ("tumour", "normal"),
        ("Responder", "Non-responder"),
        ("ER+", "ER-"),
        ("t2d", "control"),
        ("Non-survivor", "Survivor"),
        ("1:DECEASED", "0:LIVING"),
    ],
)
def test_the_event_is_the_positive_class_even_when_it_is_the_commoner(event, other):
    assert task_of([event, event, other]).labels == (other, event)


def test_the_rarer_class_is_positive_where_names_do_not_tell():
    assert task_of(["apple", "pear", "pear"]).labels[1] == "apple"


def test_the_positive_class_can_be_named():
    intake = intake_of(with_outcome(["Dead", "Alive"]), positive="alive")
    assert intake.cohort.task.labels == ("Dead", "Alive")
    assert intake.cohort.y[intake.positions][:2].tolist() == [0, 1]


@pytest.mark.parametrize("gap", [None, np.nan, "", " ", "NA", "n/a", "?", "Unknown"])
def test_rows_without_an_outcome_are_set_aside_and_counted(gap):
    intake = intake_of(with_outcome(["yes", "no", "no", gap]))
    assert intake.cohort.task.labels == ("no", "yes")
    assert len(intake.cohort) == 90
    assert "30 rows with no outcome" in intake.warnings[0]


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (["yes"], {}, "only one class"),
        ([2.5], {"task": "regression"}, "only one value"),
        ([None], {}, "0 samples with an outcome"),
        ([f"v{i}x" for i in range(120)], {}, "too many for classes"),
        (["a", "b", "c"], {"positive": "a"}, "--positive needs two"),
        (["dead", "alive"], {"positive": "ded"}, "Did you mean 'dead'"),
        (["a", "b"], {"task": "regression"}, "row 1: 'a' is not a number"),
        ([*np.arange(40) / 3, "see note"], {}, "row 41: 'see note' is not a number"),
        ([0, 1], {"metric": "rmse"}, "--metric cannot be 'rmse' for a binary outcome"),
    ],
)
def test_an_unusable_outcome_is_refused_with_its_cause(values, options, cause):
    with pytest.raises(InputError, match=cause):
        task_of(values, **options)
