import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, clinic, intake_of, noise, risks

import prognos

TABLE = clinic()
CASE = (TABLE.died == "yes").to_numpy()
ROW = np.arange(300)
SHUFFLED = np.random.default_rng(0).permutation(300)


def test_features_and_ignore_pick_the_predictors():
    intake = intake_of(TABLE, features="a*,sex,ward", ignore=["admitted", "WARD"])
    assert intake.predictors == ("age", "sex")
    assert intake.excluded == dict.fromkeys(["ward", "admitted"], "left out by --ignore")


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.argsort(np.argsort(CASE, kind="stable")), "numbers the rows"),
        ("entry", 1000 + 37 * ROW, "numbers the rows"),
        ("MRN", 7919 * SHUFFLED, "an identifier"),
        ("SampleID", 7919 * SHUFFLED, "an identifier"),
        ("tube", [f"T{i}x" for i in ROW], "an identifier"),
        ("last_name", [f"family {i % 9}" for i in ROW], "a personal identifier"),
        ("contact", [f"p{i % 9}@example.org" for i in ROW], "a personal identifier"),
        ("remarks", [f"was seen again on day {i}" for i in ROW], "free text"),
        ("centre", "A", "constant"),
        ("once", np.where(ROW == 7, 123.456, np.nan), "fewer than five"),
        ("spare", np.nan, "empty"),
        ("status", np.where(CASE, "deceased", "home"), "another coding"),
        ("flag", CASE ^ (ROW == 0), "another coding"),
        ("exit", np.where(CASE, 1 + ROW % 3, 0), "another coding"),
        ("gappy", np.where(ROW % 10, np.where(CASE, "gone", "home"), None), "another coding"),
        ("slip", np.where(CASE | (CASE.argmin() == ROW), SHUFFLED / 7, np.nan), "only one class"),
        ("Phone (home)", 7919 * SHUFFLED, "a personal identifier"),
        ("D.O.B.", TABLE.admitted, "a personal identifier"),
        ("Chart #", 7919 * SHUFFLED, "an identifier"),
        ("days", np.where(CASE, SHUFFLED / 7, np.nan), "only one class"),
        ("cause", np.where(CASE & (ROW % 2 == 0), "stroke", None), "only one class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_that_must_not_predict_is_left_out_with_its_reason(name, values, reason):
    excluded = intake_of(TABLE.assign(**{name: values})).excluded
    assert list(excluded) == [name]
    assert reason in excluded[name]


def test_a_quantity_in_another_unit_is_left_out():
    table = clinic(task="regression").assign(kpa=lambda t: (t.pressure / 7.5).round(1))
    assert list(intake_of(table, "pressure").excluded) == ["kpa"]


def test_keep_overrules_a_guard():
    intake = intake_of(TABLE.assign(status=CASE, n=ROW), keep="status,n")
    assert intake.predictors[-2:] == ("status", "n")


def test_strong_biomarkers_and_look_alike_names_are_kept():
    rng = np.random.default_rng(0)
    table = TABLE.assign(
        troponin=rng.normal(8 * CASE),
        rapid_test=CASE ^ (rng.random(300) < 0.04),
        exhaled_NO=rng.integers(5, 900, 300),
        stay=pd.to_timedelta(rng.integers(1, 900, 300), "h"),
        ID1=rng.normal(size=300),
        admission_type_id=ROW % 6,
        drug_name=rng.choice(["a", "b", "c"], 300),
        platelet_number=rng.integers(100_000, 400_000, 300),
    )
    assert intake_of(table).excluded == {}


@pytest.mark.parametrize("seed", range(5))
def test_noise_loses_no_column(seed):
    table = noise(20, 3000, seed)
    table.iloc[:, :1500] = (table.iloc[:, :1500] > 0) * 1.0
    assert set(intake_of(table, "y").excluded.values()) <= {"constant"}


@pytest.mark.parametrize(
    ("name", "options"), [("x", {"group": "x"}), ("x", {"id": "x"}), ("patient_id", {})]
)
def test_a_patients_rows_form_one_group(name, options):
    intake = intake_of(TABLE.assign(**{name: ROW // 3}), **options)
    groups = intake.cohort.groups[intake.positions].reshape(100, 3)
    assert (groups == groups[:, :1]).all()
    assert len(np.unique(groups)) == 100
    assert name not in intake.block.names


def test_copied_rows_give_the_estimate_of_the_file_without_them(run):
    copied = prognos.fit(pd.concat([TABLE] * 3), target="died", effort="quick").summary
    assert copied["estimate"] == run.summary["estimate"]
    assert "600 rows repeated another exactly" in copied["warnings"][0]


def test_chance_ties_among_few_discrete_columns_are_not_copies():
    assert len(intake_of(TABLE[["sex", "ward", "died"]]).cohort) == 300


def test_the_order_of_rows_changes_nothing(runs, task):
    table = clinic(task=task)
    shuffled = prognos.fit(table.iloc[SHUFFLED], **OUTCOMES[task], effort="quick")
    np.testing.assert_array_equal(risks(shuffled.model, table), risks(runs[task].model, table))


@pytest.mark.parametrize("seed", range(3))
def test_the_order_and_names_of_columns_change_nothing(runs, task, seed):
    table = clinic(task=task)
    moved = table.sample(frac=1, axis=1, random_state=seed).add_prefix("Maß [x], ")
    outcome = {role: "Maß [x], " + name for role, name in OUTCOMES[task].items()}
    run = prognos.fit(moved, **outcome, effort="quick")
    np.testing.assert_array_equal(risks(run.model, moved), risks(runs[task].model, table))


@pytest.mark.parametrize("factor", [1e-6, 0.0555, 1000])
def test_a_change_of_unit_changes_nothing_but_rounding(run, factor):
    table = TABLE.assign(age=TABLE.age * factor, crp=TABLE.crp / factor)
    other = prognos.fit(table, target="died", effort="quick")
    np.testing.assert_allclose(risks(other.model, table), risks(run.model, TABLE), atol=0.01)


def test_the_outcomes_unit_changes_only_the_unit_of_the_predictions(runs):
    table = clinic(task="regression")
    other = prognos.fit(table.assign(pressure=table.pressure / 7.5 + 3), "pressure", effort="quick")
    expected = risks(runs["regression"].model, table) / 7.5 + 3
    np.testing.assert_allclose(risks(other.model, table), expected, atol=0.01)


def test_gene_names_that_became_dates_are_reported():
    table = TABLE.rename(columns={"age": "2-Sep", "crp": "Mar-01", "noise": "2024-12-01 00:00:00"})
    (warning,) = intake_of(table).warnings
    assert "'2-Sep', 'Mar-01', '2024-12-01 00:00:00' are named like dates" in warning


@pytest.mark.parametrize("code", [999, -9, 0])
def test_an_undeclared_missing_code_is_suspected_and_can_be_declared(code):
    holed = TABLE.assign(age=TABLE.age.where(ROW % 10 > 0))
    coded = holed.fillna({"age": code})
    assert f"--missing age={code}" in intake_of(coded).warnings[0]
    declared = prognos.fit(coded, "died", missing=f"age={code}", effort="quick")
    clean = prognos.fit(holed, "died", effort="quick")
    np.testing.assert_array_equal(risks(declared.model, coded), risks(clean.model, holed))


def test_a_near_perfect_marker_is_kept_and_pointed_out():
    intake = intake_of(TABLE.assign(troponin=np.random.default_rng(0).normal(8 * CASE)))
    assert "troponin" in intake.predictors
    assert "almost perfectly: 'troponin'" in intake.warnings[0]


def test_ties_among_correlated_symptoms_or_empty_rows_are_not_copies():
    rng = np.random.default_rng(0)
    ill = rng.random(2000) < 0.3
    symptoms = pd.DataFrame(rng.random((2000, 14)) < np.where(ill, 0.93, 0.05)[:, None])
    assert len(intake_of(symptoms.assign(died=ill)).cohort) == 2000
    emptied = TABLE.copy()
    emptied.iloc[np.flatnonzero(CASE)[:30], :-1] = None
    assert len(intake_of(emptied).cohort) == 300


def test_columns_named_like_follow_up_are_pointed_out():
    table = TABLE.rename(
        columns={"crp": "LengthOfStay", "ward": "VITAL10", "noise": "vital_capacity"}
    )
    assert "follow-up data: 'LengthOfStay', 'VITAL10'." in intake_of(table).warnings[0]


def test_a_coarser_form_of_the_outcome_is_left_out():
    bands = clinic(task="regression").assign(
        high=lambda t: t.pressure > 125,
        band=lambda t: pd.cut(t.pressure, [0, 115, 125, 999], labels=["b", "c", "a"]),
    )
    assert list(intake_of(bands, "pressure").excluded) == ["high", "band"]
    stages = clinic(task="multiclass").assign(advanced=lambda t: t.stage != "early")
    assert list(intake_of(stages, "stage").excluded) == ["advanced"]


WHO = ROW // 5
NAMES = np.array([f"k{7 * i % 60}x" for i in WHO])


@pytest.mark.parametrize(
    "mark",
    [
        *(lambda t, n=n: t.assign(**{n: NAMES}) for n in ("mouse_id", "Hosp No", "Patient Name")),
        lambda t: t.assign(hadm_id=WHO),
        lambda t: t.assign(patient_id=10**17 + WHO),
        lambda t: t.assign(patient_id=np.where(ROW % 5, None, NAMES)),
        lambda t: t.set_axis(pd.Index(NAMES, name="patient_id")),
        lambda t: t.assign(patient_id=WHO, visit_id=ROW % 20),
        lambda t: t.assign(tag=NAMES, died=np.where(SHUFFLED[WHO] % 2, "yes", "no")),
    ],
)
def test_patients_are_found_however_their_rows_are_marked(mark, tmp_path):
    table = mark(TABLE)
    table.to_csv(tmp_path / "t.csv", index=table.index.name is not None)
    for data in (table, tmp_path / "t.csv"):
        intake = intake_of(data)
        groups = intake.cohort.groups[intake.positions]
        assert pd.factorize(groups)[0].tolist() == WHO.tolist()
        assert intake.predictors == tuple(TABLE.columns[:-1])
