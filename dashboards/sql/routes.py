"""What the page asks outside Dash: the words to complete, a stop, and the CSV."""

from contextlib import suppress
from typing import Any

from flask import Blueprint, Response, request

from dashboards.shell.access import VIEWER, needs
from dashboards.shell.downloads import as_download
from vastream.core.errors import VastreamError
from vastream.core.spreadsheet import to_csv
from vastream.tasks.sql.jobs import job_of
from vastream.tasks.sql.schema import columns_of, functions, spelled
from vastream.tasks.standing.queries import answer_of
from vastream.tasks.tables import catalog

routes = Blueprint("sql", __name__, url_prefix="/sql")


@routes.get("/functions")
@needs(VIEWER)
def _functions() -> list[tuple[str, str]]:
    return list(functions().items())


@routes.get("/names")
@needs(VIEWER)
def _names() -> dict[str, Any]:
    """Of every table, and of the columns of those asked for. Each has its spelling and its type."""
    found: dict[str, Any] = {"tables": [], "columns": {}}
    # The list beside the editor says what is wrong.
    with suppress(VastreamError):
        tables = [name for names in catalog().values() for name in names]
        found["tables"] = [(name, spelled(name), "table") for name in tables]
        for table in set(tables).intersection(request.args.getlist("table")):
            found["columns"][table] = [(it, spelled(it), kind) for it, kind in columns_of(table).items()]
    return found


@routes.post("/stop/<screen>")
@needs(VIEWER)
def _stop(screen: str) -> Response:
    """Not a callback, so that a tab can send it as it closes."""
    if job := job_of(screen):
        job.stop()
    return Response(status=204)


@routes.get("/csv/<screen>")
@needs(VIEWER)
def _csv(screen: str) -> Response:
    if not ((job := job_of(screen)) and job.steps):
        return Response(
            "The server no longer has this answer. Run the query again.", 404, mimetype="text/plain"
        )
    return as_download("answer", [to_csv(job.steps[-1].frame)])


@routes.get("/live/<name>")
@needs(VIEWER)
def _live(name: str) -> Response:
    with suppress(VastreamError):
        if (rows := answer_of(name)) is not None:
            return as_download("answer", [to_csv(rows)])
    return Response("There is no such answer.", 404, mimetype="text/plain")
