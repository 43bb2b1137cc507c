import pytest
from cohorts import OUTCOMES, TARGETS, clinic

import prognos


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
