import re
import shlex
from pathlib import Path

import pytest

from prognos.cli import main
from prognos.run.demo import write_cohort
from prognos.study import Study

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/usage.md",
        "docs/survival.md",
        "docs/search.md",
        "docs/effects.md",
        "docs/records.md",
        "docs/media.md",
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [line for line in lines if line.startswith("prognos ")]
    if not commands and "prognos-demo" in (ROOT / page).read_text():
        write_cohort(Path("prognos-demo/cohort.csv"), Path("prognos-demo/new.csv"))
    assert [main(shlex.split(line, comments=True)[1:]) for line in commands] == [0] * len(commands)
    capsys.readouterr()
    for block in blocks(page, "python"):
        exec(block, {})
        assert capsys.readouterr().out


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs/usage.md").read_text().replace("--no-", "--")
    assert [
        name for name in Study.model_fields if f"`--{name.replace('_', '-')}" not in manual
    ] == []
