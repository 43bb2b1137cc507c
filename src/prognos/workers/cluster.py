"""The workers of a Dask cluster."""

import ipaddress
import secrets
import threading
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from prognos.clock import Deadline, OutOfTimeError
from prognos.errors import FaultError, InputError, optional
from prognos.executor import LostError
from prognos.versions import versions
from prognos.workers import outpost
from prognos.workers.outpost import Lacking
from prognos.workers.parcels import Parcel, among
from prognos.workers.process import GRACE

PATIENT = 10
"""For how many seconds a scheduler may take to answer at first."""
GLANCE = 0.5
FAILURES = 4
"""Of the delivery of one parcel's crates."""


class Cluster:
    """Crates go straight into a worker's own memory, since Dask drops copies that it finds idle."""

    width = 512

    def __init__(self, given: Any, isolated: bool) -> None:
        """`given` is an address or a client. If `isolated`, work gets a process of its own."""
        self.dask = optional("distributed", "cluster", "--cluster")
        self.own, self.isolated = not isinstance(given, self.dask.Client), isolated
        self.client = self._connected(given) if self.own else given
        self.run, self.closed = secrets.token_hex(8), False
        self.address: str = self.client.scheduler.address
        self.sent: defaultdict[str, set[int]] = defaultdict(set)
        self.sending: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def perform(
        self, parcel: Parcel, crates: Mapping[int, Parcel], deadline: Deadline, patience: float
    ) -> bytes:
        failures = 0
        while failures < FAILURES:
            if self.closed or deadline.passed:
                raise OutOfTimeError
            try:
                reply = self._awaited(parcel, deadline, patience if self.isolated else None)
                if not isinstance(reply, Lacking):
                    return reply
                failures += not self._supplied(reply, crates)
            except self.dask.KilledWorker:
                raise LostError("every worker that tried it died") from None
            except OutOfTimeError, FaultError:
                raise
            except CancelledError, ConnectionError:
                raise FaultError(
                    f"The scheduler at {self.address} has gone. Start it again."
                ) from None
            except Exception as error:  # noqa: BLE001
                raise FaultError(
                    f"The cluster at {self.address} failed: {type(error).__name__}: {error}. Check "
                    "that it is running, and that its workers have Prognos."
                ) from None
        raise FaultError(
            f"The data cannot be delivered to the workers of {self.address}. See that they have "
            "the memory for it, and that the scheduler can reach them."
        )

    def close(self) -> None:
        self.closed = True
        if self.client.status == "running":
            with suppress(OSError):
                self.client.run(outpost.forget, self.run, on_error="ignore")
        if self.own:
            self.client.close()

    def _connected(self, address: Any) -> Any:
        try:
            return self.dask.Client(address, timeout=PATIENT, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"No Dask scheduler can be reached at {address} (--cluster): {error}"
            ) from None

    def _awaited(
        self, parcel: Parcel, deadline: Deadline, patience: float | None
    ) -> bytes | Lacking:
        future = self.client.submit(
            outpost.perform, self.run, parcel, deadline.by_wall_clock, patience, pure=False
        )
        done, late = threading.Event(), 0.0
        future.add_done_callback(lambda _: done.set())
        try:
            while not done.wait(GLANCE):
                late += GLANCE * deadline.passed
                if self.closed or late > GRACE:
                    raise OutOfTimeError
                if self.client.status == "closed":
                    raise ConnectionError
            return future.result()
        finally:
            future.release()

    def _supplied(self, lacking: Lacking, crates: Mapping[int, Parcel]) -> bool:
        for name, own in versions().items():
            if lacking.versions[name] != own:
                raise FaultError(
                    f"The worker at {lacking.address} has {name} {lacking.versions[name]}, and "
                    f"this machine {own}. Give them the same environment."
                )
        with self.sending[lacking.outpost]:
            if wanted := lacking.crates - self.sent[lacking.outpost]:
                try:
                    self.client.run(
                        outpost.receive, self.run, among(crates, wanted), workers=[lacking.address]
                    )
                except OSError:  # If it has just died, another will ask.
                    return False
                self.sent[lacking.outpost] |= wanted
        return True


def exposed(address: str) -> bool:
    """Whether data for this scheduler leaves the machine without encryption."""
    parts = urlsplit(address)
    with suppress(ValueError):
        if ipaddress.ip_address(str(parts.hostname)).is_loopback:
            return False
    return parts.scheme not in ("tls", "wss", "inproc") and parts.hostname != "localhost"
