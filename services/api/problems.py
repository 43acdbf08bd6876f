"""Whatever goes wrong is told as {"error": "message"}, with a fitting status."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Response, jsonify
from flask_openapi3.types import ResponseDict
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import HTTPException, NotFound

from vastream.core.errors import InputError, TooOften, Unreachable, VastreamError
from vastream.sources.feeds.posted import TooLarge
from vastream.stores.protocols import Busy

# The first that fits counts.
_STATUSES = {TooLarge: 413, InputError: 400, TooOften: 429, Unreachable: 503, Busy: 503, VastreamError: 500}
_RETRY_SECONDS = 5

logger = logging.getLogger(__name__)


class Problem(BaseModel):
    error: str = Field(description="What is wrong, and what to do.")


def described(meaning: str) -> dict[str, object]:
    """A refusal, for the OpenAPI document."""
    schema = {"$ref": "#/components/schemas/Problem"}
    return {"description": meaning, "content": {"application/json": {"schema": schema}}}


REFUSALS: ResponseDict = {
    400: described("The request is wrong."),
    401: described("The token is missing, wrong or revoked."),
    403: described("The role is too low, or the request came from another site."),
    404: described("What it names is not there."),
    413: described("The request is too large."),
    429: described("A limit of rate is reached. Retry-After has the seconds to wait."),
    503: described("A store does not answer or is busy. Retry-After has the seconds to wait."),
}


@contextmanager
def looking_up() -> Iterator[None]:
    """Around what finds a thing by its name."""
    try:
        yield
    except InputError as error:
        raise NotFound(str(error)) from None


def of_error(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        if isinstance(error.response, Response):
            return error.response
        reply = _reply(error.description or error.name, error.code or 500)
        reply.headers.extend(each for each in error.get_headers() if each[0] != "Content-Type")
        return reply
    if not (status := next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), None)):
        logger.error("a request to the API failed", exc_info=error)
        return _reply(f"it failed ({type(error).__name__}). The server's log has more.", 500)
    reply = _reply(str(error), status)
    if status in (429, 503):
        reply.headers["Retry-After"] = str(getattr(error, "seconds", _RETRY_SECONDS))
    return reply


def of_validation(error: ValidationError) -> Response:
    first = error.errors()[0]
    if not first["loc"]:
        return _reply("send a JSON object, with Content-Type: application/json.", 400)
    said = "there is no such parameter" if first["type"] == "extra_forbidden" else first["msg"]
    return _reply(f"{str(first['loc'][0])[:80]}: {said[0].lower()}{said[1:]}.", 400)


def _reply(message: str, status: int) -> Response:
    reply = jsonify(error=message)
    reply.status_code = status
    return reply
