import io
import re
import resource
import shlex
import stat
import subprocess

import httpx
import numpy as np
import pandas as pd
import pytest
from cohorts import assay, clinic
from playwright.sync_api import expect
from servers import Server

import prognos
from prognos.cli.arguments import parser
from prognos.study import Study
from prognos.web.questions import command
from prognos.web.store import Question

TABLE = clinic(150).rename(columns={"crp": "<b>crp</b>"})
SLOW = {"timeout": 90_000}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    yield (own := Server(tmp_path_factory.mktemp("app")))
    assert own.stop() == ""  # Nothing is logged.


@pytest.fixture
def page(browser, server):
    """It must raise no error, break no policy, and ask no other host."""
    page, faults = browser.new_context().new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
    page.on(
        "request",
        lambda sent: (
            sent.url.startswith((server.root, "blob:", "data:")) or faults.append(sent.url)
        ),
    )
    # Playwright starts to intercept without waiting, so a key pressed at once may come first.
    page.on("filechooser", lambda chooser: None)
    page.goto(server.address)
    page.wait_for_url(f"{server.root}/")
    yield page
    page.context.close()
    assert not faults


def saved(folder, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in frames]


def tab_to(page, target):
    expect(target).to_be_attached()
    for _ in range(40):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError("the keyboard cannot reach it")


def verdict(page):
    return page.frame_locator("iframe").locator(".headline")


def test_a_diagnosis_from_upload_to_deletion_by_keyboard(page, server, tmp_path):
    (file,) = saved(tmp_path, cohort=TABLE)
    tab_to(page, page.locator("input[type=file]"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(file)
    expect(page.get_by_role("cell", name="<b>crp</b>")).to_be_visible()
    for label, typed in ("Column with the diagnosis", "died"), ("Effort", "Quick"):
        tab_to(page, page.get_by_label(label))
        page.keyboard.type(typed)
    expect(page.locator("pre")).to_have_text("prognos fit cohort.csv --target died --effort quick")
    tab_to(page, page.get_by_role("button", name="Start the study"))
    page.keyboard.press("Enter")
    expect(verdict(page)).to_contain_text("The model predicts 'died'", **SLOW)

    id = page.url.rpartition("/")[2]
    model = prognos.load(server.home / "web" / id / "result")
    tab_to(page, page.get_by_role("link", name="One patient"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_label(re.compile("^age")))
    page.keyboard.type("75\n")
    patient = dict.fromkeys(model.predictors) | {"age": 75}
    risk = model.predict(pd.DataFrame([patient])).p_yes[0]
    expect(page.locator(".figure strong")).to_have_text(f"{100 * risk:.3g}%")
    expect(page.get_by_role("cell", name="age", exact=True)).to_be_visible()

    def asked(**changes):
        return server.api.post(f"/runs/{id}/predict", json={"patients": [patient | changes]})

    assert asked().json()["predictions"][0]["p_yes"] == pytest.approx(risk)
    assert "'ward'" in asked(ward="annex").json()["warnings"][0]
    for changes, cause in (
        ({"agee": 1}, "Did you mean 'age'"),
        ({"age": "old"}, "not a number"),
        ({"age": []}, "age"),
    ):
        assert (asked(**changes).status_code, cause in asked(**changes).json()["detail"]) == (
            422,
            True,
        )
    assert "lacks" in server.api.post(f"/runs/{id}/predict", json={"patients": [{"age": 1}]}).text

    page.get_by_role("link", name="Another cohort").click()
    page.locator("input[type=file]").set_input_files(
        saved(tmp_path, later=clinic(99, 1).set_axis(TABLE.columns, axis=1))
    )
    page.get_by_role("button", name="Validate").click()
    expect(verdict(page)).to_contain_text("In this cohort", **SLOW)
    kept = [
        each
        for each in (server.home / "web").rglob("*")
        if id in str(each) or each.name == "cohort.csv"
    ]
    assert not any(stat.S_IMODE(each.stat().st_mode) & 0o077 for each in kept)

    page.get_by_role("link", name="Studies").click()
    for name in "Predicting died", "Validation on later.csv":
        page.get_by_label(f"Compare {name}").first.check()
    expect(page.get_by_role("row", name="Rows 150 99")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator("tr", has=page.locator(f"a[href$='{id}']")).get_by_role("button").click()
    expect(page.locator(f"a[href$='{id}']")).to_have_count(0)
    assert not any(each.exists() for each in kept)


def test_survival_and_an_error_in_plain_words(page, tmp_path):
    page.locator("input[type=file]").set_input_files(
        saved(tmp_path, followed=clinic(120, task="survival"))
    )
    page.get_by_label("Time to an event").check()
    page.get_by_role("button", name="Start the study").click()
    expect(page.get_by_text("Please choose: length of follow-up")).to_be_visible()
    page.get_by_label("Length of follow-up", exact=False).first.select_option("ward")
    page.get_by_label("Whether the event happened").select_option("status")
    expect(page.get_by_role("alert").filter(has_text="followed.csv, column 'ward'")).to_have_text(
        re.compile("^followed")
    )
    page.get_by_label("Length of follow-up", exact=False).first.select_option("months")
    page.get_by_label("Effort").select_option("quick")
    page.get_by_role("button", name="Start the study").click()
    expect(verdict(page)).to_contain_text("C-index", **SLOW)


def test_omics_and_a_batch_of_new_patients(page, tmp_path):
    table, x = assay(80, 20, shift=3)
    files = saved(tmp_path, samples=table, genes=x.reset_index())
    page.locator("input[type=file]").set_input_files(files)
    page.get_by_label("Column with the diagnosis").select_option("died")
    page.get_by_text("Add omics").click()
    page.get_by_label("Patient or sample id").select_option("sample")
    page.get_by_label(re.compile("^Omics")).select_option("genes.csv")
    page.get_by_label("Effort").select_option("quick")
    page.get_by_role("button", name="Start the study").click()
    expect(verdict(page)).to_contain_text("The model predicts", **SLOW)
    page.get_by_role("link", name="Many patients").click()
    page.locator("input[type=file]").set_input_files(files)
    page.get_by_role("button", name="Predict").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the predictions").click()
    predicted = pd.read_csv(download.value.path())
    assert list(predicted["sample"]) == list(table["sample"])
    assert np.mean(predicted.prediction == table.died) > 0.8


def test_a_steered_search_obeys_survives_a_crash_and_is_scored_on_sealed_rows(browser, tmp_path):
    first = Server(tmp_path)
    id = first.start(
        clinic(200),
        target="died",
        seal=0.2,
        budget=19,
        template="Standardise > NaiveBayes | ElasticNet",
    )
    first.until(id, lambda run: run["live"])
    again = subprocess.run(first.process.args, capture_output=True, text=True, check=False)
    assert "another prognos serve is using it" in again.stderr
    first.stop(kill=True)
    server, page = Server(tmp_path), browser.new_page()
    try:
        assert server.api.get(f"/runs/{id}").json()["status"] == "interrupted"
        assert not (tmp_path / "web" / id / "result/model.prognos").exists()
        page.goto(server.address)
        page.wait_for_url(f"{server.root}/")
        page.goto(f"{server.root}/#/study/{id}")
        page.get_by_role("button", name="Resume").click()
        page.get_by_label("Keep trying NaiveBayes").click(**SLOW)
        page.get_by_role("button", name="ElasticNet").click()
        page.get_by_label("The lowest lasso").fill("0.8")
        page.keyboard.press("Tab")
        before = server.until(id, lambda run: run["live"]["orders"]["ranges"])["live"]["n_trials"]
        trials = server.until(id, lambda run: run["live"]["n_trials"] > before + 90)["live"][
            "trials"
        ][-15:]
        assert {each["learner"] for each in trials} == {"ElasticNet"}
        assert min(each["settings"]["ElasticNet.lasso"] for each in trials) >= 0.8
        page.get_by_role("button", name="Stop and keep the best").click()
        expect(verdict(page)).to_contain_text("The model", **SLOW)
        scored = pd.read_csv(
            io.BytesIO(server.api.get(f"/runs/{id}/files/predictions.csv").content)
        )
        model = prognos.load(tmp_path / "web" / id / "result")
        np.testing.assert_allclose(
            scored.p_yes, model.predict(clinic(200)).p_yes[scored.row - 2], atol=1e-5
        )
        assert len(scored) == 40
    finally:
        page.context.close()
        server.stop()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "prognos.example"}, 403),
        ({"Origin": "http://prognos.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_the_tokens_holder_is_answered_and_only_at_home(server, headers, status):
    answers = server.api.get("/runs", headers=headers), server.api.post("/cohorts", headers=headers)
    assert [each.status_code for each in answers] == [status] * 2


def test_the_token_becomes_a_strict_cookie_and_the_api_is_described(server):
    welcome = httpx.get(server.address, trust_env=False)
    assert {"HttpOnly", "SameSite=strict"} <= set(welcome.headers["set-cookie"].split("; "))
    assert "script-src 'self'" in welcome.headers["content-security-policy"]
    assert "/api/runs/{id}/predict" in server.api.get("/openapi.json").json()["paths"]
    assert server.api.post("/runs", content=bytes(9 << 20)).status_code == 413


def test_no_name_in_a_request_or_a_table_leads_out_of_the_studys_folder(server, tmp_path):
    (outside,) = saved(tmp_path, outside=TABLE)
    asked = server.uploaded(table=TABLE.assign(scan=str(outside)))
    for change, cause in (
        ({"table": str(outside)}, "not one of the files"),
        ({"table": "../app.db"}, "not one of the files"),
        ({"cohort": ".."}, "no such cohort"),
        ({"options": {"omics": [str(outside)]}}, "not one of the files"),
        ({"options": {"out": str(tmp_path)}}, "only for the command line"),
        ({"options": {"components": "table.csv"}}, "only for the command line"),
        ({"options": {"signals": "scan"}}, "lies outside the study's own files"),
    ):
        assert cause in server.api.post("/inspect", json=asked | change).json()["detail"]
    for name, cause in (
        (".hidden", "cannot be named"),
        ("..%5Cup", "cannot be named"),
        ("table.csv", "already a file"),
    ):
        assert (
            cause in server.api.put(f"/cohorts/{asked['cohort']}/files/{name}", content=b"x").text
        )


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit the server")
def test_a_full_disk_is_named_and_the_study_carries_on_once_there_is_room(server):
    question = server.uploaded(table=clinic(120))
    question["options"] = {"target": "died", "effort": "quick"}

    def room(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    try:
        room(0)
        for refusal in server.api.post("/cohorts"), server.api.post("/runs", json=question):
            assert (refusal.status_code, "disk has room" in refusal.text) == (507, True)
        room(600_000)
        run = server.until(id := server.api.post("/runs", json=question).json()["id"])
    finally:
        room(resource.RLIM_INFINITY)
    assert (run["status"], "disk" in run["error"], "--" in run["error"]) == ("failed", True, False)
    server.api.post(f"/runs/{id}/resume")
    assert server.until(id)["status"] == "finished"
    assert server.api.get(f"/runs/{id}/files/summary.json").json()["n_trials_reused"] > 0


def test_too_few_events_cannot_be_sealed():
    with pytest.raises(prognos.InputError, match="sets too few aside"):
        prognos.fit(clinic(200).assign(died=np.arange(200) < 8), "died", seal=0.2)


def test_the_command_that_is_shown_means_the_same_study():
    options = {
        "target": "it's; $(odd)",
        "features": ["a b", "-c"],
        "randomised": True,
        "remember": False,
        "seed": 3,
    }
    shown = command(Question(cohort="", table="my table.csv", options=options))
    parsed = vars(parser().parse_args(shlex.split(shown)[1:]))
    assert (parsed.pop("command"), parsed.pop("table").name) == ("fit", "my table.csv")
    assert Study.checked(**parsed) == Study.checked(**options)
