import numpy as np
import pandas as pd
import pytest
from cohorts import clinic, intake_of

from prognos.data import dates
from prognos.data.cells import category_key, fold_case, number


def column_of(values, rows=120):
    intake = intake_of(clinic(rows).assign(v=[values[i % len(values)] for i in range(rows)]))
    block = intake.block
    return (
        block.schema.kind("v"),
        block.x[intake.positions, block.names.index("v")],
        intake.warnings,
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("<0.5", 0.5), ("> 90", 90), ("≤2", 2), ("90+", 90), ("1e-3", 0.001), (".5", 0.5)],
        *[("\u22123", -3), ("(4.5)", -4.5), ("1,234.5", 1234.5), ("1'000", 1000), ("TRUE", 1)],
        *[
            ("\uff11\uff12", 12),
            ("120/80", None),
            ("1,23", 1.23),
            ("3+", None),
            ("1_000", None),
            ("e5", None),
        ],
    ],
)
def test_numbers_are_read_as_people_write_them(text, value):
    assert number(fold_case(text), ".") == value


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %I:%M:%S %p", "%d%b%Y:%H:%M:%S"]
)
def test_dates_agree_with_pandas(spelling):
    seconds = np.random.default_rng(0).integers(-2e9, 2e9, 200)
    texts = pd.to_datetime(seconds, unit="s").strftime(spelling)
    found = [dates.days(fold_case(text), "day first") for text in texts]
    np.testing.assert_allclose(found, seconds / 86400, atol=1e-8, rtol=0)
    iso = pd.to_datetime(seconds, unit="s").tolist()
    np.testing.assert_allclose(dates.iso_days(iso), seconds / 86400, atol=1e-8, rtol=0)


def test_one_category_has_one_key():
    assert len({category_key(value) for value in (1, 1.0, "1", " 1.00", "01", True, "true")}) == 1
    assert category_key("250.10") == category_key(250.1) != category_key("250.01")


def test_laboratory_values_stay_numbers():
    kind, values, warnings = column_of(["<0.5", ">90", "n/a", ".", "1.25", "7"])
    assert (kind.role, warnings) == ("number", [])
    np.testing.assert_array_equal(values[:6], [0.5, 90, np.nan, np.nan, 1.25, 7])


def test_a_word_among_many_numbers_is_a_counted_gap():
    kind, values, warnings = column_of(["haemolysed", *map(str, range(29))])
    assert kind.role == "number"
    assert np.isnan(values).sum() == 4
    assert "'v' has 4 cells with something other than a number" in warnings[0]


def test_one_unit_throughout_is_dropped():
    kind, values, _ = column_of([f"{weight} kg" for weight in range(50, 90)])
    assert (kind.role, values[0]) == ("number", 50)


def test_codes_that_are_mostly_numbers_are_categories():
    codes = [f"{250 + i}.1" for i in range(14)] + [f"V{i}" for i in range(6)]
    assert len(column_of(codes)[0].levels) == 20


@pytest.mark.parametrize("word", ["NA", "None"])
@pytest.mark.parametrize("others", [["K", "Cl"], ["K", ""]])
def test_na_and_none_stay_apart_from_every_other_value(word, others):
    kind, codes, _ = column_of([word, *others])
    assert kind.role == "category"
    assert len(set(codes[:3])) == 3


def test_a_category_is_stored_only_if_five_patients_share_it():
    table = clinic().assign(
        who=np.arange(300) // 10, v=["one"] * 40 + ["two"] * 50 + ["three"] * 210
    )
    assert intake_of(table, group="who").block.schema.kind("v").levels == ("three", "two")


def test_infinity_is_a_counted_gap():
    _, values, warnings = column_of([np.inf, 1.5, 1e300, 2.5])
    np.testing.assert_array_equal(values[:4], [np.nan, 1.5, np.nan, 2.5])
    assert "Infinite values in 'v'" in warnings[0]


@pytest.mark.parametrize(
    "cells", [["5.3 H", "3.3 L", "4"], ["5,3", "3.3", "4"], ["5.3%", "3.3 %", "4%"]]
)
def test_flags_percent_signs_and_mixed_marks_leave_numbers(cells):
    np.testing.assert_allclose(column_of(cells)[1][:3], [5.3, 3.3, 4])
