import numpy as np
import pandas as pd
import polars as pl
import pytest
from cohorts import clinic, risks

import prognos
from prognos import InputError, InputWarning

NEW = clinic(40, seed=1).drop(columns="died")


def test_the_columns_are_the_documented_ones(runs):
    columns = {task: list(run.model.predict(NEW)) for task, run in runs.items()}

    def bounded(*endings):
        return [f"{side}{ending}" for ending in endings for side in ("low", "high")]

    horizons = ["_6", "_18", "_42"]
    causes = [f"_{cause}_{h}" for cause in ("dead", "transplant") for h in (6, 18, 36)]
    assert {task: names[-2:] for task, names in columns.items()} == {
        task: ["in_range", "outside"] for task in runs
    }
    assert {task: names[:-2] for task, names in columns.items()} == {
        "binary": ["prediction", "p_no", "p_yes", "set", "low", "high"],
        "multiclass": [
            "prediction",
            "p_early",
            "p_late",
            "p_middle",
            "set",
            *bounded("_early", "_late", "_middle"),
        ],
        "regression": ["prediction", "low", "high"],
        "survival": [*(f"risk{h}" for h in horizons), "free_until", *bounded(*horizons)],
        "competing": [*(f"risk{c}" for c in causes), "free_until", *bounded(*causes)],
    }
    np.testing.assert_allclose(risks(runs["multiclass"].model, NEW).sum(axis=1), 1)


def test_predictions_come_as_the_kind_of_frame_that_came_in(run, tmp_path):
    NEW.to_csv(tmp_path / "new.csv", index=False)
    NEW.to_parquet(tmp_path / "new.parquet")
    expected = run.model.predict(NEW)
    for path in tmp_path.iterdir():
        pd.testing.assert_frame_equal(run.model.predict(path), expected)
    as_polars = run.model.predict(pl.from_pandas(NEW))
    assert isinstance(as_polars, pl.DataFrame)
    assert as_polars["p_yes"].to_list() == expected.p_yes.tolist()
    assert run.model.predict(NEW[::-2]).index.equals(NEW[::-2].index)
    assert run.model.predict(NEW[:0]).shape == (0, 8)


def test_a_rows_prediction_is_the_same_alone_as_in_any_batch(runs, task):
    model, men = runs[task].model, (NEW.sex == "Male").to_numpy()
    together = risks(model, NEW)
    alone = np.vstack([risks(model, NEW[i : i + 1]) for i in range(len(NEW))])
    np.testing.assert_allclose(alone, together, rtol=1e-9)
    many = risks(model, pd.concat([NEW] * 300))
    np.testing.assert_allclose(many, np.tile(together, (300, 1)), rtol=1e-9)
    np.testing.assert_allclose(risks(model, NEW[men]), together[men], rtol=1e-9)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t[t.columns[::-1]],
        lambda t: t.assign(extra="anything"),
        lambda t: t.rename(columns=lambda name: f" {name.upper()} "),
        lambda t: t.assign(sex=t.sex.str.lower() + " ", ward=t.ward.astype("category")),
        lambda t: t.assign(admitted=t.admitted.dt.strftime("%d %B %Y")),
        lambda t: t.assign(admitted=t.admitted.dt.date),
        lambda t: t.astype(str),
        lambda t: t.convert_dtypes(),
    ],
)
def test_the_same_patients_written_another_way_get_the_same_predictions(run, change):
    np.testing.assert_array_equal(risks(run.model, change(NEW)), risks(run.model, NEW))


def test_integer_codes_mean_the_same_as_floats_and_as_text():
    table = clinic().assign(ward=lambda t: t.sex.map({"Male": "1", "Female": "2"}))
    table.loc[:30, "ward"] = "x"
    model = prognos.fit(table.drop(columns="sex"), target="died", effort="quick").model
    results = [risks(model, NEW.assign(ward=code)) for code in ("1", 1, 1.0, "1.0", 2)]
    assert all((each == results[0]).all() for each in results[:4])
    assert (results[4] != results[0]).any()


def test_a_new_category_is_counted_and_gets_a_prediction_between_the_known(run):
    with pytest.warns(InputWarning, match="'sex' has 40 rows whose category is new"):
        unknown = run.model.predict(NEW.assign(sex="other")).p_yes.mean()
    female, male = (run.model.predict(NEW.assign(sex=s)).p_yes.mean() for s in ("Female", "Male"))
    assert female < unknown < male


def test_a_row_of_gaps_gets_a_middling_prediction(run):
    blank = pd.DataFrame({name: [None] for name in NEW})
    assert 0.1 < run.model.predict(blank).p_yes[0] < 0.8


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (NEW.drop(columns=["age", "sex"]), "lacks 2 columns that the model uses: 'age', 'sex'"),
        (NEW.assign(age="old"), "column 'age', row 1: 'old' is not a number"),
        (NEW.assign(admitted=43831), "column 'admitted', row 1: .* is not a date"),
        (NEW.assign(admitted="01/02/2021"), "could lead with the day or the month"),
        (NEW.to_numpy(), "A table is a path, or a pandas or Polars DataFrame"),
    ],
)
def test_unusable_rows_are_refused_by_name(run, table, cause):
    with pytest.raises(InputError, match=cause):
        run.model.predict(table)


def test_the_id_leads_as_it_was_written(tmp_path):
    table = clinic().assign(code=[f"{i:05}" for i in range(300)])
    table.to_csv(tmp_path / "t.csv", index=False)
    model = prognos.fit(tmp_path / "t.csv", target="died", id="code", effort="quick").model
    assert model.predict(tmp_path / "t.csv").iloc[:, 0].tolist() == table.code.tolist()
    assert "code" not in model.predict(NEW)
