"""Records that programs send to an http feed."""

from flask import request
from pydantic import BaseModel, Field
from werkzeug.exceptions import UnsupportedMediaType

from dashboards.shell.access import ANALYST, needs
from services.api.problems import described, looking_up
from services.api.shapes import about, blueprint, rows
from vastream.tasks.feeds import listing
from vastream.tasks.feeds.receiving import receive

routes = blueprint("ingest")

TOLD_REASONS = 10
_TABLES = ("text/csv", "text/tab-separated-values")
_POST = {"id": "1", "time": "2024-03-04T12:00:00Z", "text": "The river is over the bridge"}
_RECORD, _TEXT = {"type": "object"}, {"schema": {"type": "string"}}
_BODY = {
    "application/json": {
        "schema": {"anyOf": [_RECORD, {"type": "array", "items": _RECORD}]},
        "example": [_POST],
    },
    "application/x-ndjson": _TEXT,
    "text/csv": _TEXT | {"example": "\n".join([",".join(_POST), ",".join(_POST.values())])},
}


class FeedPath(BaseModel):
    feed: str = about("The name of an http feed.", "http")


class Reason(BaseModel):
    line: int | None = Field(description="The record's place in the request, or its line of CSV, from 1.")
    reason: str


class Receipt(BaseModel):
    accepted: int = Field(description="The sound records. All of them are stored.")
    new: int = Field(description="Those of them that the stream did not have.")
    set_aside: int = Field(description="The records that could not be read. The System page lists them.")
    reasons: list[Reason] = Field(description=f"Of the first {TOLD_REASONS} that were set aside.")


@routes.post(
    "/ingest/<feed>",
    responses={200: Receipt, 415: described("The body is a form, or is compressed.")},
    openapi_extensions={"requestBody": {"required": True, "content": _BODY}},
)
@needs(ANALYST)
def ingest(path: FeedPath) -> Receipt:
    """Send records to an http feed, as an analyst
    Sending a record again is harmless. Nothing of a request that is refused is stored.
    """
    with looking_up():
        listing.find(path.feed)
    if request.mimetype.startswith("multipart/") or request.content_encoding not in (None, "identity"):
        raise UnsupportedMediaType(
            "send the records as the body itself, uncompressed: JSON, JSON Lines or CSV."
        )
    sent, new = receive(path.feed, request.get_data(), as_file=request.mimetype in _TABLES)
    return Receipt(
        accepted=sent.records.height,
        new=new.records.height,
        set_aside=sent.rejected.height,
        reasons=[Reason(**each) for each in rows(sent.rejected.head(TOLD_REASONS))],
    )
