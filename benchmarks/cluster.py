"""What it costs to send a fit to a worker, and how many workers a search can keep busy."""

import heapq
import tempfile
import time
import warnings
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import simulated
from distributed import Client, LocalCluster

import prognos
from prognos.clock import Deadline
from prognos.deep import exploration
from prognos.executor import Executor, threads
from prognos.learners.constant import Constant
from prognos.run.journal import Digests, written
from prognos.search.pipeline import Pipeline
from prognos.search.trials import run_trials
from prognos.workers.cluster import Cluster
from prognos.workers.remote import Crew, remote

FITS = 400


def overhead(executor: Executor, run: prognos.Run) -> tuple[float, float]:
    """The seconds of a trivial fit: alone, and of this process's own time in a crowd."""
    cohort, folds = run.intake.cohort, run.result.ledger.folds[:1]
    batches = [(Pipeline(str(k), "table", (), Constant()),) for k in range(FITS)]
    list(run_trials(cohort, batches[:20], folds, 0, executor, Deadline()))
    started = time.perf_counter()
    for batch in batches:
        list(run_trials(cohort, [batch], folds, 1, executor, Deadline()))
    alone, started = time.perf_counter() - started, time.process_time()
    list(run_trials(cohort, batches, folds, 2, executor, Deadline()))
    return alone / FITS, (time.process_time() - started) / FITS


def recorded(table: Path, trials: int) -> tuple[prognos.Run, list[list[list[float]]], float]:
    """Each search's rounds, with the seconds of each fit; and the seconds that no worker shares."""
    searches, side_by_side = [], exploration.side_by_side

    def watched(work: object, rounds: list) -> object:
        results = None
        while True:
            try:
                results = yield work.send(results)
            except StopIteration:
                return
            rounds.append([sum(attempt.seconds for attempt in own) for own in results])

    def watching(works: list, run: object) -> None:
        searches.extend([] for _ in range(len(works) - len(searches)))
        side_by_side(list(map(watched, works, searches, strict=False)), run)

    exploration.side_by_side, started = watching, time.process_time()
    run = prognos.fit(table, "y", trials=trials, remember=False)
    exploration.side_by_side = side_by_side
    return run, searches, time.process_time() - started


def replayed(searches: list[list[list[float]]], workers: int, latency: float, cost: float) -> float:
    """The seconds that these rounds would take, where each waits for the one before it."""
    free, now = [0.0] * workers, 0.0
    waiting = deque((iter(rounds), 0.0) for rounds in searches)
    while waiting:
        rounds, ready = waiting.popleft()
        now, ends = max(now, ready), []
        if (fits := next(rounds, None)) is not None:
            for seconds in fits:
                now += cost
                ends.append((end := max(heapq.heappop(free), now) + seconds) + latency)
                heapq.heappush(free, end)
            waiting.append((rounds, max(ends, default=now)))
    return now


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        simulated.binary(folder, 1500)
        run, searches, serial = recorded(folder / "cohort.csv", 300)
        with threads(2) as local, written(folder / "ledger.db", Digests()) as journal:
            costs = {"threads": overhead(local, run)}
            costs["threads, with the journal"] = overhead(replace(local, journal=journal), run)
        with remote(Crew(2), 2, None, 600) as crew:
            costs["processes"] = overhead(crew, run)
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as workers,
            Client(workers) as client,
        ):
            for name, isolated in ("Dask", False), ("Dask, thorough", True):
                with remote(Cluster(client, isolated), 2, None, 600) as executor:
                    costs[name] = overhead(executor, run)
    for name, (latency, cost) in costs.items():
        print(f"{name}: {1000 * latency:.1f} ms alone, {1000 * cost:.1f} ms of the sender's")
    fits = np.array([seconds for rounds in searches for own in rounds for seconds in own])
    print(f"{len(fits)} fits of {fits.mean():.2f} s, at most {fits.max():.1f}; {serial:.1f} s here")
    for scale in 1, 100:
        scaled = [[[scale * each for each in own] for own in rounds] for rounds in searches]
        times = {
            count: serial + replayed(scaled, count, *costs["Dask, thorough"])
            for count in (1, 4, 16, 64, 256)
        }
        print(f"fits {scale} times as long:", {n: round(times[1] / t, 1) for n, t in times.items()})


if __name__ == "__main__":
    main()
