"""Someone who works by hand from the report's tables gets the model's predictions."""

import re

import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, clinic, risks, tables_of
from scipy.special import expit, softmax

import prognos
from prognos.report import page

NEW = clinic(60, 1)


@pytest.fixture(autouse=True)
def only_the_printed_model(monkeypatch):
    """The rest of the report has its own tests, and takes far longer to draw."""
    monkeypatch.setattr(page, "SECTIONS", {"": page.SECTIONS["The model in full"]})


def printed(task, kind, tmp_path):
    table = clinic(500, task=task).assign(crp=lambda t: t.crp.where(t.index % 3 > 0))
    run = prognos.fit(
        table,
        **OUTCOMES[task],
        printed_as=kind,
        ignore="admitted",
        effort="quick",
        out=tmp_path / "run",
    )
    return run, tables_of(tmp_path / "run")


def meets(value, condition):
    if pd.isna(value):
        return condition.endswith("missing")
    if isinstance(value, str):
        return value in condition.removeprefix("is ").split(" or ")
    sides = re.findall(r"([≤>]) (\S+)", condition)
    return bool(sides) and all((value <= float(cut)) == (side == "≤") for side, cut in sides)


def added_up(grid, patient):
    """The sum of each column of effects, as the caption says to work it out."""
    grid = grid.assign(Predictor=grid.Predictor.ffill())
    total = 0
    for name, rows in grid[grid.Value.notna()].groupby("Predictor"):
        value, effects, first = patient[name], rows.iloc[:, 2:].to_numpy(float), rows.Value.iloc[0]
        if first.startswith("for each") and pd.notna(value):
            total += effects[0] * (value - float(first.split()[-1]))
        elif first.startswith("at ") and pd.notna(value):
            knots = np.array([float(each[3:]) for each in rows.Value[:-1]])
            piece = np.clip(np.searchsorted(knots, value), 1, len(knots) - 1)
            share = (value - knots[piece - 1]) / (knots[piece] - knots[piece - 1])
            total += effects[piece - 1] + share * (effects[piece] - effects[piece - 1])
        else:
            (row,) = [i for i, each in enumerate(rows.Value) if meets(value, each)]
            total += effects[row]
    return total


@pytest.mark.parametrize("kind", ["equation", "additive"])
def test_an_equation_or_an_additive_model_is_printed_in_full(task, kind, tmp_path):
    run, tables = printed(task, kind, tmp_path)
    grid = tables.get("the-equation", tables.get("the-additive-model"))
    intercepts = grid[grid.Value.isna()].iloc[:, 2:].to_numpy(float)
    sums = np.array([intercepts + added_up(grid, patient) for _, patient in NEW.iterrows()])
    expected = risks(run.model, NEW)
    if task == "competing":
        hazards = np.exp(sums)
        total = hazards.sum(axis=2, keepdims=True)
        found = (np.exp(total - total.cumsum(axis=1)) * (1 - np.exp(-total)) * hazards / total).sum(
            axis=1
        )
        expected = expected[:, [2, 5]]
    else:
        found = {
            "binary": lambda: expit(sums[:, 0] * [-1, 1]),
            "multiclass": lambda: softmax(sums[:, 0], axis=1),
            "regression": lambda: sums[:, 0],
            "survival": lambda: 1 - np.exp(-np.exp(sums[..., 0])),
        }[task]()
    np.testing.assert_allclose(found, expected, atol=0.004, rtol=1e-3)


@pytest.mark.parametrize("task", ["binary", "regression", "survival"])
def test_a_points_score_has_whole_points_that_give_the_prediction(task, tmp_path):
    run, tables = printed(task, "points", tmp_path)
    totals = np.ravel(
        [added_up(tables["the-points-score"], patient) for _, patient in NEW.iterrows()]
    )
    assert (totals % 1 == 0).all()
    assert 5 <= np.ptp(totals) < 40
    lookup = tables["from-points-to-predictions"].set_index("Total points").iloc[:, -1]
    found = lookup[totals].astype(str).str.strip("%<>").astype(float) / (
        1 if task == "regression" else 100
    )
    np.testing.assert_allclose(found, risks(run.model, NEW)[:, -1], atol=0.006, rtol=0.005)


def test_a_tree_puts_each_patient_in_one_row_that_gives_the_prediction(task, tmp_path):
    run, tables = printed(task, "tree", tmp_path)
    grid = tables["the-tree"]
    assert 2 <= len(grid) <= 10
    for (_, patient), expected in zip(NEW.iterrows(), risks(run.model, NEW)[:, -1], strict=True):
        rules = [
            [each.split(" ", 1) for each in re.split(r" and (?=[a-z])", rule)] for rule in grid.If
        ]
        (row,) = [i for i, rule in enumerate(rules) if all(meets(patient[n], c) for n, c in rule)]
        found = float(str(grid.iloc[row, -1]).strip("%<>")) / (1 if task == "regression" else 100)
        assert found == pytest.approx(expected, abs=0.006, rel=0.005)


def test_the_report_says_what_interpretability_cost():
    table = clinic(1200, task="regression")
    plain = prognos.fit(table, "pressure", interpretable=True, effort="quick")
    assert "no clear cost" in repr(plain)
    assert (
        sum(row["weight"] > 0 for row in plain.summary["leaderboard"] if row["name"] != "constant")
        == 1
    )
    table["pressure"] += 15 * np.sin(2 * table.noise) * np.sign(table.age - 60)
    tangled = prognos.fit(table, "pressure", printed_as="equation", effort="quick")
    assert tangled.summary["unrestricted"]["gain"]["r2"]["low"] > 0.1
    assert "a clear cost" in repr(tangled)
