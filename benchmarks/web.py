"""The web app: how fast pages answer while a study runs, and how many predictions it serves."""

import http.client
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from speed import write_cohort

CLIENTS, REQUESTS = 4, 1500


class Client:
    def __init__(self, address: str) -> None:
        host, _, token = address.removeprefix("http://").partition("/?token=")
        self.connection = http.client.HTTPConnection(host)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def ask(self, method: str, path: str, body: object = None) -> bytes:
        sent = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        self.connection.request(method, path, sent, self.headers)
        response = self.connection.getresponse()
        content = response.read()
        if response.status >= 400:
            raise SystemExit(f"{path}: {response.status} {content!r}")
        return content

    def uploaded(self, folder: Path, options: dict) -> dict:
        """The question about a folder's `cohort.csv`."""
        cohort = json.loads(self.ask("POST", "/api/cohorts"))["id"]
        for file in filter(Path.is_file, folder.iterdir()):
            self.ask("PUT", f"/api/cohorts/{cohort}/files/{file.name}", file.read_bytes())
        named = {
            name: each.name if isinstance(each, Path) else each for name, each in options.items()
        }
        return {"cohort": cohort, "table": "cohort.csv", "options": named}

    def started(self, question: dict) -> str:
        return json.loads(self.ask("POST", "/api/runs", question))["id"]

    def finished(self, question: dict) -> str:
        id = self.started(question)
        while (run := json.loads(self.ask("GET", f"/api/runs/{id}")))["status"] != "finished":
            if run["error"]:
                raise SystemExit(run["error"])
            time.sleep(0.1)
        return id


@contextmanager
def serving(home: object) -> Iterator[tuple[str, int]]:
    """The app's address and its process's id."""
    line = [sys.executable, "-m", "prognos", "serve", "--port=0", "--no-browser", f"--home={home}"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1], server.pid
        finally:
            server.terminate()


def while_running(client: Client, run: str) -> None:
    paths, waits = ("/", "/app.js", "/api/options", "/api/runs", "/api/cohorts", run), []
    while json.loads(client.ask("GET", run))["status"] != "finished" and len(waits) < 20_000:
        for path in paths:
            started = time.perf_counter()
            client.ask("GET", path)
            waits.append(1000 * (time.perf_counter() - started))
        time.sleep(0.1)
    print(f"{len(waits):,} pages: median {np.median(waits):.1f} ms, slowest {max(waits):.0f} ms")


def predictions(address: str, run: str, table: Path) -> None:
    patients = json.loads(pd.read_csv(table).drop(columns="y").to_json(orient="records"))

    def many(number: int) -> None:
        client = Client(address)
        for k in range(REQUESTS):
            client.ask(
                "POST", f"{run}/predict", {"patients": [patients[(number + k) % len(patients)]]}
            )

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(many, range(CLIENTS)))
    print(f"{CLIENTS * REQUESTS / (time.perf_counter() - started):.0f} predictions a second")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch, "home")) as (address, _):
        client = Client(address)
        for shape in (10_000, 30), (1000, 20):
            table = write_cohort(Path(scratch, "cohort.csv"), *shape)
            run = f"/api/runs/{client.started(client.uploaded(table.parent, {'target': 'y'}))}"
            while_running(client, run)
        predictions(address, run, table)


if __name__ == "__main__":
    main()
