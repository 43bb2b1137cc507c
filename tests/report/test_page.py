import re
from html import unescape

import pytest
from cohorts import TIMED, clinic, noise

import prognos
from prognos.report.words import figure, with_interval


def page_of(run, folder):
    return (run.save(folder / "run") / "report.html").read_text()


def test_the_page_states_the_results_and_needs_no_network(runs, task, tmp_path):
    run = runs[task]
    page = page_of(run, tmp_path)
    for estimate in run.summary["estimate"].values():
        assert with_interval(estimate) in page
    assert "The model predicts" in page
    assert page.count("<svg") == {"survival": 6, "competing": 7}.get(task, 2)
    assert ("At risk" in page) == ("Hazard ratios" in page) == (task in TIMED)
    assert not re.search(r"""(src|href)=["'](?!#)|url\((?!#)|<script|<link""", page)


def test_a_model_no_better_than_a_constant_says_so_first(tmp_path):
    run = prognos.fit(noise(80, 5, 1), target="y", effort="quick")
    assert repr(run).startswith("No model of 'y' clearly beat")
    assert "Do not rely on this model" in page_of(run, tmp_path)


def test_users_text_stays_text(tmp_path):
    attack = '<img src=x onerror="alert(1)"> $\\oops{$ {{7*7}} \x1b[2J 年齢'
    table = clinic(task="multiclass").rename(columns={"age": attack, "stage": attack + "!"})
    table[attack + "!"] = table[attack + "!"].replace("late", attack)
    run = prognos.fit(table, target=attack + "!", effort="quick")
    page = page_of(run, tmp_path)
    assert "<img" not in page
    assert attack in unescape(page)
    assert "\x1b" not in repr(run)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.7412, "0.741"),
        (15.81, "15.8"),
        (12345.6, "12,346"),
        (0.000123, "0.000123"),
        (-0.0, "0.000"),
    ],
)
def test_figures_have_three_useful_digits(value, text):
    assert figure(value) == text
