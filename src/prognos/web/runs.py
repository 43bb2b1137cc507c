"""The API for studies: starting, watching, steering, and their results."""

import json
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import FileResponse

from prognos.deep.helm import Orders
from prognos.web.questions import command, study_of
from prognos.web.queue import Queue
from prognos.web.store import NotFoundError, Question, Run, Store

Download = Literal[
    "report.html", "summary.json", "model.prognos", "study.toml", "predictions.csv", "polygenic.tsv"
]
REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)
COMPARED = ("task", "target", "n_rows", "n_features", "seconds", "estimate", "metric")


def routes(store: Store, queue: Queue) -> APIRouter:
    api = APIRouter(prefix="/runs", tags=["runs"])

    def path_of(id: str, name: str) -> Any:
        return store.result(id) / ("private" if name == "predictions.csv" else "") / name

    def described(run: Run) -> dict[str, Any]:
        found = run.model_dump() | {"command": command(run.request)}
        if run.status != "finished":
            return found
        summary = json.loads(path_of(run.id, "summary.json").read_bytes())
        return found | {
            "result": {key: summary.get(key) for key in COMPARED},
            "leading": [each["name"] for each in summary.get("features", [])[:5]],
            "downloads": [name for name in Download.__args__ if path_of(run.id, name).exists()],  # type: ignore[attr-defined]
        }

    @api.get("")
    def runs() -> list[dict[str, Any]]:
        """The newest first."""
        return list(map(described, store.runs()))

    @api.post("", status_code=202)
    def start(question: Question) -> dict[str, Any]:
        """Queue a study, or a validation."""
        study_of(question, store)
        return described(queue.submit(question))

    @api.get("/{id}")
    def run(id: str) -> dict[str, Any]:
        """With its progress and its trials under `live`."""
        own = store.run(id)
        return described(own) | {"live": queue.live(own)}

    @api.post("/{id}/steer", status_code=204)
    def steer(id: str, orders: Orders) -> None:
        """These replace any earlier orders. The study must have the option `seal`."""
        queue.steer(id, orders)

    @api.post("/{id}/cancel", status_code=204)
    def cancel(id: str) -> None:
        queue.cancel(id)

    @api.post("/{id}/resume", status_code=204)
    def resume(id: str) -> None:
        queue.resume(id)

    @api.delete("/{id}", status_code=204)
    def delete(id: str) -> None:
        """With its cohort's files, unless another study rests on them."""
        queue.delete(id)

    @api.get("/{id}/files/{name}")
    def download(id: str, name: Download) -> FileResponse:
        if not (path := path_of(id, name)).exists():
            raise NotFoundError(f"This study has no {name}.")
        return FileResponse(path, headers={"Content-Security-Policy": REPORT_POLICY})

    return api
