"""Server-sent events, as in the HTML standard."""

from collections.abc import Iterator
from threading import BoundedSemaphore
from time import monotonic, sleep

from flask import Response
from pydantic import BaseModel, Field

from dashboards.shell.access import VIEWER, needs
from services.api.changes import Mark
from services.api.shapes import Asked, StreamPath, about, blueprint
from vastream.core.errors import TooOften, VastreamError

routes = blueprint("updates")

# Each holds one of the server's threads.
MAX_LISTENERS = 24
# A listener has to come again, and so to show its token again.
MAX_SECONDS = 300
# Only a write finds out that a listener has gone.
KEEP_ALIVE_SECONDS: float = 5
LOOK_SECONDS = 0.5
_RETRY_SECONDS = 2
_EVENTS = {"description": "The events.", "content": {"text/event-stream": {"schema": {"type": "string"}}}}

_places = BoundedSemaphore(MAX_LISTENERS)


class Listening(Asked):
    stream: str = about("Only of this stream.", default="")
    seconds: int = about("The reply ends after so long.", default=MAX_SECONDS, ge=0, le=MAX_SECONDS)


class Resuming(BaseModel):
    last: str = Field("", alias="Last-Event-ID", description="What came after this id is sent first.")


@routes.get("/updates", responses={200: _EVENTS})
@needs(VIEWER)
def listen(query: Listening, header: Resuming) -> Response:
    """Listen for new windows and alerts, as server-sent events
    The data of a `window` is a JSON object with its stream, version, start and end.
    That of an `alert` has its `change` (fired, acknowledged or resolved) and the `alert`, as in /alerts.
    """
    only = query.stream and StreamPath(stream=query.stream).open().name
    mark = Mark.read(header.last, "Last-Event-ID") if header.last else Mark.now(only)
    # The second tells nginx not to gather the events.
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    reply = Response(_events(mark, only, query.seconds), mimetype="text/event-stream", headers=headers)
    if not _places.acquire(blocking=False):
        raise TooOften(f"{MAX_LISTENERS} are listening, which is the limit.", 10)
    reply.call_on_close(_places.release)
    return reply


def _events(mark: Mark, only: str, seconds: int) -> Iterator[str]:
    end, written, look = monotonic() + seconds, monotonic(), monotonic()
    yield f"retry: {_RETRY_SECONDS * 1_000}\nid: {mark.text()}\n\n"
    while True:
        try:
            for name, update in mark.updates(only, look):
                yield f"event: {name}\nid: {mark.text()}\ndata: {update.model_dump_json()}\n\n"
        except VastreamError as error:
            # The mark has stayed, so nothing is missed once the store is back.
            yield f": {' '.join(str(error).split())}\n\n"
        if monotonic() >= end:
            return
        if monotonic() - written >= KEEP_ALIVE_SECONDS:
            written = monotonic()
            yield ": alive\n\n"
        sleep(LOOK_SECONDS)
        look = monotonic() // LOOK_SECONDS
