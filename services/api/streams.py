"""The streams, and their raw records."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from dashboards.shell.access import VIEWER, needs
from services.api.paging import Page, Paged
from services.api.shapes import Ranged, StreamPath, blueprint, rows
from vastream.tasks import browsing

routes = blueprint("streams")


class Stream(BaseModel):
    name: str
    pipeline: str
    window: str = Field(description="The length of a window, such as 10m.")
    version: int = Field(description="The live settings version.")
    records: int
    late: int
    rejected: int
    first: datetime | None = Field(description="The time of the earliest record.")
    last: datetime | None
    analysed: datetime | None = Field(description="The end of the newest window that has results.")
    arriving: bool
    simulated: bool
    error: str | None


class Streams(BaseModel):
    items: list[Stream]


class Records(Page[dict[str, Any]]):
    """Each has the columns of its pipeline's schema."""


class RecordsQuery(Paged, Ranged):
    pass


@routes.get("/streams", responses={200: Streams})
@needs(VIEWER)
def list_streams() -> Streams:
    """List the streams"""
    return Streams.model_validate({"items": rows(browsing.streams())})


@routes.get("/streams/<stream>", responses={200: Stream})
@needs(VIEWER)
def get_stream(path: StreamPath) -> Stream:
    """Get one stream's counts and state"""
    return Stream.model_validate(rows(browsing.streams([path.open().name]))[0])


@routes.get("/streams/<stream>/records", responses={200: Records})
@needs(VIEWER)
def list_records(path: StreamPath, query: RecordsQuery) -> Records:
    """List the raw records, oldest first
    Late ones are among them. Posts that their authors have deleted are not.
    """
    span = query.span(path)
    return Records.model_validate(query.cut(span, span.records(), span.stream.pipeline.key))
