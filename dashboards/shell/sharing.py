"""Tabs that show the same view ask the same things. Each is worked out once, and all get that reply."""

import gzip
import json
from collections.abc import Callable
from concurrent.futures import Future
from hashlib import blake2b
from math import inf
from threading import Lock
from time import monotonic
from typing import Any, NamedTuple, TypeVar

import dash
from flask import Flask, Response, request

from dashboards.shell.access import visitor
from vastream.core.config import home

F = TypeVar("F", bound=Callable[..., Any])

CALLBACKS = "/_dash-update-component"
# For what follows from a scene alone. Every tab hears of a new scene within a beat or two.
SCENE_SECONDS = 3.0
# A longer reply is also kept packed. Sending a map to each of many tabs takes longer than drawing it once.
PACKED_ABOVE = 16_000


class _Reply(NamedTuple):
    body: bytes
    status: int
    packed: bytes = b""

    def response(self) -> Response:
        if self.packed and request.accept_encodings["gzip"]:
            return Response(self.packed, self.status, {"Content-Encoding": "gzip"}, "application/json")
        return Response(self.body, self.status, mimetype="application/json")


# By request, with the time until which each counts.
_replies: dict[bytes, tuple[float, Future[_Reply]]] = {}
_lock = Lock()


def shared(seconds: float) -> Callable[[F], F]:
    """Goes below `@callback`, of one that changes nothing and knows its user by role alone."""

    def declare(function: F) -> F:
        function.shared_seconds = seconds  # type: ignore[attr-defined]
        return function

    return declare


def callback_asked() -> Callable[..., Any] | None:
    """The callback that this request is for, if it is for one."""
    body = request.get_json(silent=True) if request.endpoint == CALLBACKS else None
    if isinstance(body, dict) and isinstance(output := body.get("output"), str):
        found: Callable[..., Any] | None = dash.get_app().callback_map.get(output, {}).get("callback")  # type: ignore[no-untyped-call]
        return found
    return None


def share_replies(server: Flask) -> None:
    dispatch: Callable[[], Any] = server.view_functions[CALLBACKS]

    def answer() -> Any:
        if not (callback := callback_asked()):
            return Response("There is no such callback. Load the page again.", 400, mimetype="text/plain")
        if not (seconds := getattr(callback, "shared_seconds", 0)):
            return dispatch()
        key, mine = _key(), Future[_Reply]()
        with _lock:
            for old in [each for each, (until, _) in _replies.items() if until < monotonic()]:
                del _replies[old]
            _, reply = _replies.setdefault(key, (inf, mine))
        if reply is mine:
            _work_out(key, mine, seconds, lambda: server.make_response(dispatch()))
        return reply.result().response()

    server.view_functions[CALLBACKS] = answer


def forget() -> None:
    """After a page has changed something."""
    with _lock:
        _replies.clear()


def _work_out(key: bytes, reply: Future[_Reply], seconds: float, ask: Callable[[], Any]) -> None:
    try:
        response = ask()
        body = response.get_data()
        packed = gzip.compress(body, 1) if len(body) > PACKED_ABOVE else b""
        reply.set_result(_Reply(body, response.status_code, packed))
    except dash.exceptions.PreventUpdate:
        reply.set_result(_Reply(b"", 204))
    except BaseException as error:
        reply.set_exception(error)
        seconds = 0
    with _lock:
        if _replies.get(key, (0, None))[1] is reply:
            _replies[key] = monotonic() + seconds, reply


def _key() -> bytes:
    """How often a tab's clock has ticked makes no difference."""
    body = request.json
    inputs = [
        it
        for it in body.get("inputs", ())
        if not (isinstance(it, dict) and it.get("property") == "n_intervals")
    ]
    asked = [
        str(home()),
        visitor().role,
        visitor().signed_in,
        body["output"],
        body.get("outputs"),
        inputs,
        body.get("state"),
    ]
    return blake2b(json.dumps(asked, sort_keys=True).encode()).digest()
