import gc
import os
import shutil
from contextlib import nullcontext

import pytest
from brevity import briefer
from cohorts import OUTCOMES, TARGETS, clinic
from playwright.sync_api import sync_playwright

import prognos
from prognos import executor
from prognos.search import portfolio

portfolio._pipeline = briefer

# Each worker has a core. Further threads would only wait for each other, unless a test asks.
if "PYTEST_XDIST_WORKER" in os.environ:
    executor.cores = lambda: 1


def pytest_collection_finish():
    """As in the command: sifting the libraries' objects for garbage takes long."""
    gc.freeze()
    gc.set_threshold(200_000)


@pytest.fixture(autouse=True)
def one_blas_thread(request):
    """As in a run, for tests that call learners directly. Spare threads would only spin."""
    with nullcontext() if "thread_limit" in request.node.name else executor.ONE_BLAS_THREAD:
        yield


@pytest.fixture(autouse=True)
def threads_unless_marked(request, monkeypatch):
    """Processes take seconds to start, and the tests marked `processes` show them to be alike."""
    if not request.node.get_closest_marker("processes"):
        monkeypatch.setattr("prognos.run.session.isolating", lambda study: False)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test reads or writes the developer's own knowledge base."""
    monkeypatch.setenv("PROGNOS_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def runs():
    """A quick run of each task on the simulated clinic."""
    return {
        task: prognos.fit(clinic(task=task), **outcome, effort="quick")
        for task, outcome in OUTCOMES.items()
    }


@pytest.fixture(params=list(OUTCOMES))
def task(request):
    return request.param


@pytest.fixture(params=list(TARGETS))
def untimed(request):
    """A task whose outcome is one column."""
    return request.param


@pytest.fixture
def run(runs):
    return runs["binary"]


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def tab(browser):
    """A page that must raise no error, and fetch nothing."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda sent: sent.url.startswith(("file:", "data:")) or faults.append(sent.url)
    )
    yield page
    page.context.close()
    assert not faults
