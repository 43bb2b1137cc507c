import re
import shlex
from pathlib import Path

import pytest

from prognos.cli import main
from prognos.cli.arguments import parser
from prognos.run.demo import write_cohort
from prognos.study import Study

ROOT = Path(__file__).parent.parent
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("prognos ")]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") or ["demo"] in commands(page)]
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    """Those that do not begin with the demo are of the reader's own files."""
    monkeypatch.chdir(tmp_path)
    lines = commands(page) if ["demo"] in commands(page) else []
    if page != "README.md":  # It shows that the demo writes these.
        write_cohort(Path("prognos-demo/cohort.csv"), Path("prognos-demo/new.csv"))
        lines = [line for line in lines if line != ["demo"]]
    assert [main(line) for line in lines] == [0] * len(lines)
    capsys.readouterr()
    for block in blocks(page, "python"):
        exec(block, {})
        assert capsys.readouterr().out


def test_every_command_that_is_shown_is_well_formed():
    quoted = re.findall(r"`prognos (fit [a-z]+[./][^`]+)`", "".join(PAGES.values()))
    lines = [*map(shlex.split, quoted), *(line for page in PAGES for line in commands(page))]
    assert len(lines) > 30
    for line in lines:
        options = vars(parser().parse_args(line))
        Study.checked(**{name: options[name] for name in options.keys() & Study.model_fields})


def test_every_link_leads_somewhere():
    broken = []
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = (ROOT / page).parent / file if file else ROOT / page
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page, file, anchor))
    assert broken == []


def test_every_option_is_in_the_manual():
    manual = PAGES["docs/reference/commands.md"].replace("--no-", "--")
    assert [
        name for name in Study.model_fields if f"`--{name.replace('_', '-')}" not in manual
    ] == []
