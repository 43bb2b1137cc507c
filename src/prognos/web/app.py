"""The app, and the server that runs it on this machine alone."""

import re
import secrets
import socket
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from threading import Thread

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from prognos.data.writing import write_whole
from prognos.errors import FaultError, InputError
from prognos.web import cohorts, models, runs
from prognos.web.guard import Guard, forwarding
from prognos.web.queue import Queue
from prognos.web.store import NotFoundError, Store, TooLargeError

USUAL_PORT = 8642
STATUSES = {NotFoundError: 404, TooLargeError: 413, FaultError: 507}
UNEXPECTED = (
    "Prognos met an error of its own. To see the cause, run the same command in a terminal."
)


def application(home: Path, token: str, port: int) -> Guard:
    store = Store(home.expanduser().resolve())
    queue, folders = Queue(store), re.compile(re.escape(str(store.root)) + r"[/\\]cohort-\w+[/\\]")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        queue.close()
        store.close()

    app = FastAPI(
        title="Prognos",
        version=version("prognos"),
        description="Give the printed token as `Authorization: Bearer TOKEN`.",
        openapi_url="/api/openapi.json",
        docs_url=None,  # Those pages load their scripts from the network.
        redoc_url=None,
        lifespan=lifespan,
    )

    @app.exception_handler(InputError)
    def refused(_: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": folders.sub("", str(error))}, STATUSES.get(type(error), 422))

    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        fault = error.errors()[0]
        return JSONResponse({"detail": f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."}, 422)

    app.add_exception_handler(Exception, lambda *_: JSONResponse({"detail": UNEXPECTED}, 500))
    for api in models.routes(store), runs.routes(store, queue), cohorts.routes(store):
        app.include_router(api, prefix="/api")
    app.mount("/", StaticFiles(packages=[(__package__, "static")], html=True))
    return Guard(app, token, port)


def serve(home: Path, port: int | None, browser: bool) -> None:
    """Nothing is logged, since an address or a traceback may hold patients' data."""
    with _listening(port) as listener:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        config = uvicorn.Config(
            application(home, token, int(port)),
            log_level="critical",
            access_log=False,
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        address = f"http://127.0.0.1:{port}/?token={token}"
        print(f"Prognos is running until you press Ctrl-C. Open {address}", flush=True)
        if browser:
            # On the browser's command line, other users of the machine could read the token.
            page = home.expanduser().resolve() / "web" / "open.html"
            write_whole(page, forwarding(address).encode(), private=True)
            Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _listening(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listening(0)
        raise InputError(f"Port {port} cannot be used: {error}. Choose another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
