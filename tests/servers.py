"""A real `prognos serve` on a free port of this machine."""

import subprocess
import sys
import time

import httpx


class Server:
    def __init__(self, home):
        command = [
            sys.executable,
            "-m",
            "prognos",
            "serve",
            "--port",
            "0",
            "--no-browser",
            "--home",
            home,
        ]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.home, self.address = home, self.process.stdout.readline().split()[-1]
        self.root, _, self.token = self.address.partition("/?token=")
        self.api = httpx.Client(
            base_url=f"{self.root}/api",
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=60,
            trust_env=False,
        )

    def uploaded(self, **frames):
        cohort = self.api.post("/cohorts").json()["id"]
        for name, frame in frames.items():
            self.api.put(
                f"/cohorts/{cohort}/files/{name}.csv", content=frame.to_csv(index=False)
            ).raise_for_status()
        return {"cohort": cohort, "table": f"{next(iter(frames))}.csv"}

    def start(self, frame, **options):
        return self.api.post(
            "/runs", json=self.uploaded(table=frame) | {"options": options}
        ).json()["id"]

    def until(self, id, reached=lambda run: run["status"] not in ("queued", "running")):
        for _ in range(1200):
            if reached(run := self.api.get(f"/runs/{id}").json()):
                return run
            time.sleep(0.1)
        raise TimeoutError(run)

    def stop(self, kill=False):
        """Whatever it printed after its address."""
        (self.process.kill if kill else self.process.terminate)()
        self.api.close()
        return self.process.communicate(timeout=20)[0]
