import pytest
from cohorts import TARGETS, clinic

import prognos


@pytest.fixture(scope="session")
def runs():
    """A quick run of each task on the simulated clinic."""
    return {
        task: prognos.fit(clinic(task=task), target=target, effort="quick")
        for task, target in TARGETS.items()
    }


@pytest.fixture(params=list(TARGETS))
def task(request):
    return request.param


@pytest.fixture
def run(runs):
    return runs["binary"]
