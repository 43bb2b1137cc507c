"""The API for asking: files, how they will be read, and what a question would run."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request

from prognos.run import demo, inspection
from prognos.run.suggestions import suggested_learners
from prognos.web.questions import command, form, study_of
from prognos.web.store import Question, Store

MOST_COLUMNS = 2000


def routes(store: Store) -> APIRouter:
    api = APIRouter(tags=["cohorts"])

    def described(id: str) -> dict[str, Any]:
        return {"id": id, "files": store.files(id), "n_runs": len(store.runs_of(id))}

    @api.get("/options")
    def options() -> list[dict[str, Any]]:
        """What a study's `options` may hold."""
        return form()

    @api.get("/cohorts")
    def cohorts() -> list[dict[str, Any]]:
        return [described(id) | {"created": created} for id, created in store.cohorts().items()]

    @api.post("/cohorts", status_code=201)
    def new_cohort() -> dict[str, Any]:
        """An empty folder for a study's files."""
        return described(store.new_cohort())

    @api.post("/demo", status_code=201)
    def new_demo() -> dict[str, Any]:
        """A real cohort, with the options that suit it."""
        folder = store.folder(id := store.new_cohort())
        demo.write_cohort(folder / "cohort.csv", folder / "new.csv")
        return described(id) | {"options": demo.STUDY}

    @api.get("/cohorts/{id}")
    def cohort(id: str) -> dict[str, Any]:
        return described(id)

    @api.put("/cohorts/{id}/files/{name}", status_code=204)
    async def upload(id: str, name: str, request: Request) -> None:
        """The body is the file itself."""
        await store.upload(id, name, request.stream())

    @api.delete("/cohorts/{id}", status_code=204)
    def delete_cohort(id: str) -> None:
        store.delete_cohort(id)

    @api.post("/inspect")
    def inspect(question: Question) -> dict[str, Any]:
        """Each column's role and distribution, and anything suspicious."""
        found = asdict(inspection.inspected(*study_of(question, store)))
        return found | {"columns": found["columns"][:MOST_COLUMNS], "source": question.table}

    @api.post("/command")
    def equivalent(question: Question) -> dict[str, str]:
        study_of(question, store)
        return {"command": command(question)}

    @api.post("/suggestions")
    def suggestions(question: Question) -> dict[str, list[str]]:
        """The learners that did best on similar tables in the knowledge base."""
        return {"learners": suggested_learners(*study_of(question, store))}

    return api
