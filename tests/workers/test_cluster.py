"""A real scheduler, with TLS, and workers that are processes of their own."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pytest
from cohorts import OUTCOMES, clinic
from distributed import Client, LocalCluster, Security
from pedigrees import drawn, written

import prognos
from prognos import InputError
from prognos.cli import main
from prognos.model.file import model_bytes
from prognos.workers import cluster, outpost, parcels
from prognos.workers.cluster import Cluster
from prognos.workers.parcels import Depot

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(scope="module")
def client():
    secured = {"protocol": "tls", "security": Security.temporary()}
    with (
        LocalCluster(n_workers=2, **secured, **LOOPBACK) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


def same_on_both(client, *given, **options):
    here, there = (prognos.fit(*given, **options, cluster=each) for each in (None, client))
    assert model_bytes(there.model) == model_bytes(here.model)
    return there


def test_the_model_is_the_local_one_and_data_goes_to_each_worker_once(client, monkeypatch):
    sent, run = Counter(), client.run

    def watched(work, *given, **named):
        if work is outpost.receive:
            sent.update((*named["workers"], key) for key in given[1])
        return run(work, *given, **named)

    monkeypatch.setattr(client, "run", watched)
    there = same_on_both(
        client, clinic(120, task="survival"), **OUTCOMES["survival"], effort="quick"
    )
    assert {trial.status for trial in there.result.ledger.trials} == {"done"}
    assert len({worker for worker, _ in sent}) == 2
    assert set(sent.values()) == {1}
    assert not any(run(lambda: len(outpost._OUTPOSTS)).values())


def test_killing_a_worker_in_mid_run_changes_nothing(client, monkeypatch):
    victim, calls, perform = next(iter(client.run(os.getpid).values())), [], Cluster.perform

    def killing(*given):
        calls.append(reply := perform(*given))
        if len(calls) == 8:
            os.kill(victim, signal.SIGKILL)
        return reply

    monkeypatch.setattr(Cluster, "perform", killing)
    same_on_both(client, clinic(120), "died", effort="quick")
    assert victim not in client.run(os.getpid).values()


@pytest.mark.processes
def test_a_search_on_the_cluster_is_the_local_one(client):
    options = {"template": "Standardise > none | PCA > Ridge | Discriminant", "trials": 10}
    same_on_both(client, clinic(100), "died", **options, jobs=1)


def test_workers_with_other_libraries_are_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "versions", lambda: {"numpy": "1.0"})
    with pytest.raises(InputError, match=r"has numpy .* this machine 1\.0"):
        prognos.fit(clinic(60), "died", cluster=client)


def test_an_address_will_do_and_one_that_is_dead_is_named(tmp_path, capsys, monkeypatch):
    clinic(60).to_csv(table := tmp_path / "clinic.csv")
    line = ["fit", str(table), "--target", "died", "--effort", "quick", "--no-report", "--cluster"]
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as workers:
        assert main([*line, workers.scheduler_address, "--out", str(tmp_path / "run")]) == 0
    assert "cluster" not in (tmp_path / "run/study.toml").read_text()
    monkeypatch.setattr(cluster, "PATIENT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert main([*line, address, "--out", str(tmp_path / "other")]) == 2
    assert f"No Dask scheduler can be reached at {address}" in capsys.readouterr().err


def test_a_scheduler_that_goes_away_gets_one_message_and_the_run_can_be_resumed(tmp_path):
    clinic(60).to_csv(table := tmp_path / "clinic.csv")
    line = ["fit", str(table), "--target", "died", "--effort", "quick", "--no-report"]
    line += ["--out", str(tmp_path / "run")]
    with LocalCluster(n_workers=0, protocol="tcp", **LOOPBACK) as empty:
        command = [sys.executable, "-m", "prognos", *line, "--cluster", empty.scheduler_address]
        run = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        while not empty.scheduler.tasks and run.poll() is None:
            time.sleep(0.05)
    (said,) = run.communicate(timeout=100)[1].splitlines()
    assert (run.returncode, "has gone" in said, "--resume" in said) == (2, True, True)
    assert main([*line, "--resume"]) == 0


@pytest.mark.parametrize(
    ("address", "exposed"),
    [("tcp://10.0.0.5:8786", True), ("tls://10.0.0.5:8786", False), ("tcp://[::1]:1", False)],
)
def test_a_wire_without_encryption_is_told_of(address, exposed):
    assert cluster.exposed(address) == exposed


def test_genotypes_are_screened_on_the_workers_and_read_from_shared_storage(
    client, tmp_path, monkeypatch
):
    x, called, packed = drawn(150, 200), set(), Depot.packed
    table = written(tmp_path / "g.bed", x).assign(y=x[:, 3] + np.linspace(0, 1, 150) % 0.1 * 20)

    def watched(depot, value, *crate):
        called.add(getattr(value, "func", None) and getattr(value.func, "__name__", None))
        called.update(each.suffix for each in depot.folder.iterdir())
        return packed(depot, value, *crate)

    monkeypatch.setattr(parcels, "LARGE", 5000)
    monkeypatch.setattr(Depot, "packed", watched)
    options = {"id": "IID", "genotypes": tmp_path / "g.bed", "effort": "quick", "report": False}
    same_on_both(client, table, "y", **options, out=tmp_path / "run", overwrite=True)
    assert {"_products", "_outer", "_terms", "run_units", ".npy"} <= called
    assert not list(tmp_path.rglob("*.npy"))


def test_a_budget_holds_though_no_worker_comes():
    with LocalCluster(n_workers=0, **LOOPBACK) as empty, Client(empty, set_as_default=False) as own:
        run = prognos.fit(clinic(60), "died", cluster=own, budget=0.3)
    assert [trial.pipeline.name for trial in run.result.ledger.done] == ["constant"]


def test_workers_that_cannot_be_given_the_data_end_the_run(client, monkeypatch):
    monkeypatch.setattr(Cluster, "_supplied", lambda *given: False)
    with pytest.raises(InputError, match="cannot be delivered"):
        prognos.fit(clinic(60), "died", cluster=client)
