import numpy as np
import pytest
from cohorts import clinic

import prognos
from prognos.cli import main

TABLE = clinic().assign(
    surname=[f"zq{i}" for i in range(300)],
    remark=[f"zq was seen on day {i}" for i in range(300)],
    centre="A",
    bp=[f"{100 + i % 70}/{60 + i % 31}" for i in range(300)],
    status=lambda t: np.where(t.died == "yes", "deceased", "home"),
)


def test_every_column_has_a_role_and_a_missing_share():
    columns = {column["name"]: column for column in prognos.inspect(TABLE).columns}
    assert {name: column["role"] for name, column in columns.items()} == {
        **dict.fromkeys(["age", "crp", "noise"], "number"),
        **dict.fromkeys(["sex", "ward", "died", "status"], "category"),
        "admitted": "date",
        "surname": "identifier",
        "remark": "free text",
        "centre": "constant",
        "bp": "left out",
    }
    assert columns["crp"]["missing"] == pytest.approx(TABLE.crp.isna().mean())


def test_with_a_target_the_command_shows_leaks_and_never_an_identifier(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    assert main(["inspect", str(tmp_path / "t.csv"), "--target", "died"]) == 0
    printed = capsys.readouterr().out
    assert "300 rows, 12 columns" in printed
    assert "Check: 'status' was left out" in printed
    assert "zq" not in printed
