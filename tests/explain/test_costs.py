import numpy as np
import pytest
from cohorts import clinic, intake_of

import prognos


def test_a_cheap_stand_in_is_ordered_before_the_dear_test(tmp_path):
    table = clinic(1500, task="regression")
    table["scan"] = table.age + np.random.default_rng(0).normal(0, 0.5, 1500)
    file = tmp_path / "costs.csv"
    file.write_text(
        "Column;Cost;Test\nSCAN;300;\nage;2,5;\ncrp;10;bloods\nnoise;10;Bloods\nsex;0;\n"
    )
    orders = prognos.fit(table, "pressure", costs=file, effort="quick").summary["costs"]
    assert [(each["test"], each["cost"]) for each in orders] == [
        (None, 0),
        ("age", 2.5),
        ("bloods", 12.5),
        ("SCAN", 312.5),
    ]
    assert orders[1]["gain"]["low"] > 0.3
    assert orders[2]["gain"]["low"] > 0
    assert abs(orders[3]["gain"]["value"]) < 0.01


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,2\ncrp,3\n", "needs the headings"),
        ("column,cost\nagee,2\n", "row 2: the cohort has no column 'agee'. Did you mean 'age'"),
        ("column,cost\nage,-2\n", "row 2: a cost is missing or negative"),
        ("column,cost\nage,dear\n", "'dear' is not a number"),
        ("column,cost,test\nage,2,a\ncrp,3,a\n", "row 3: 'a' has another cost"),
        ("column,cost\nage,0\n", "prices 0 tests"),
    ],
)
def test_a_bad_file_of_costs_is_refused_by_its_cause(text, message, tmp_path):
    (tmp_path / "costs.csv").write_text(text)
    with pytest.raises(prognos.InputError, match=message):
        intake_of(clinic(), costs=tmp_path / "costs.csv")
