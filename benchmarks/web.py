"""The web app: how fast pages answer while a study runs, and how many predictions it serves."""

import http.client
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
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

    def study(self, table: Path) -> str:
        cohort = json.loads(self.ask("POST", "/api/cohorts"))["id"]
        self.ask("PUT", f"/api/cohorts/{cohort}/files/{table.name}", table.read_bytes())
        question = {"cohort": cohort, "table": table.name, "options": {"target": "y"}}
        return f"/api/runs/{json.loads(self.ask('POST', '/api/runs', question))['id']}"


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
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            sys.executable,
            "-m",
            "prognos",
            "serve",
            "--port",
            "0",
            "--no-browser",
            "--home",
            scratch,
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                client = Client(address := server.stdout.readline().split()[-1])
                while_running(
                    client, client.study(write_cohort(Path(scratch, "large.csv"), 10_000, 30))
                )
                while_running(
                    client,
                    run := client.study(
                        small := write_cohort(Path(scratch, "small.csv"), 1000, 20)
                    ),
                )
                predictions(address, run, small)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
