import html
import re
from html import unescape

import numpy as np
import pytest
from cohorts import TIMED, clinic, noise, tables_of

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
    titles = re.findall(r"<span>(?:Figure|Table) \d+\. (.*?)</span>", page)
    wanted = [
        "Characteristics",
        "Missing data",
        "Calibration slope",
        "Residuals",
        "Permutation",
        "Leaving each",
    ]
    wanted += ["Effect of age", "Who ", "Riley", "Learning curve", "The checklist"]
    wanted += ["ROC", "Precision", "Predicted risks", "Decision", "Patients found"] * (
        task != "regression"
    )
    assert [each for each in wanted if not any(title.startswith(each) for title in titles)] == []
    assert "Whom is it for?" in page
    assert ("At risk" in page) == ("Hazard ratios" in page) == (task in TIMED)
    assert not re.search(r"""(src|href)=["'](?!#|data:)|url\((?!#)|<script|<link""", page)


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


def test_table_one_counts_patients_and_hides_small_counts(tmp_path):
    table = clinic(400)
    table.loc[
        table.index[table.died == "yes"][:2].union(table.index[table.died == "no"][:9]), "ward"
    ] = "annex"
    page_of(prognos.fit(table, "died", effort="quick"), tmp_path)
    grid = tables_of(tmp_path / "run")["characteristics-of-the-patients"]
    grid = grid.assign(Predictor=grid.Predictor.ffill()).set_index(["Predictor", "row"])
    men = (table.sex == "Male").sum()
    assert grid.loc["sex", "Male"].iloc[0] == f"{men} ({men / 400:.0%})"
    assert (
        grid.loc["age", "median (IQR)"]
        .iloc[2]
        .startswith(f"{table.age[table.died == 'yes'].median():.3g}")
    )
    assert grid.loc["ward", "annex"].tolist() == ["11 (2.8%)", "†", "<5"]


def test_the_methods_say_what_was_really_done(tmp_path):
    table = clinic(400).assign(patient=np.arange(400) // 2, w=np.arange(400) % 3 + 1)
    page = page_of(
        prognos.fit(table, "died", group="patient", weight="w", metric="auc", effort="quick"),
        tmp_path,
    )
    methods = html.unescape(re.search("<p>We developed.*", page)[0])
    for words in (
        "400 rows from 200 independent",
        "weighted by 'w'",
        "each patient's rows together",
        "by AUC",
        "100 bootstrap",
    ):
        assert words in methods
    assert "site" not in methods


@pytest.mark.parametrize("width", [360, 1280])
def test_in_a_browser_the_page_fits_its_window_and_saves_its_parts(runs, tab, width, tmp_path):
    page_of(runs["competing"], tmp_path)
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto((tmp_path / "run" / "report.html").as_uri())
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.locator(".headline").bounding_box()["y"] < 400
    assert min(each.bounding_box()["width"] for each in tab.locator("figure svg").all()) > 300
    for kind, start in ("SVG", "<svg"), ("CSV", "\ufeffPredictor"):
        with tab.expect_download() as saving:
            tab.get_by_text(kind, exact=True).first.click()
        assert saving.value.path().read_text().startswith(start)
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 700, "height": 1000})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 700
    assert not tab.locator("nav").is_visible()
