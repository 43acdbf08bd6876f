"""Tabs that show the same view ask the same things. Each is worked out once, and all get that reply."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from hashlib import blake2b
from math import inf
from threading import Lock
from time import monotonic
from typing import Any, TypeVar

import dash
from flask import Flask, Response, request

from dashboards.shell.access import visitor
from vastream.core.config import home

F = TypeVar("F", bound=Callable[..., Any])

CALLBACKS = "/_dash-update-component"
# For what follows from a scene alone. Every tab hears of a new scene within a beat or two.
SCENE_SECONDS = 3.0

# By request: until when it counts, and its body and status.
_replies: dict[bytes, tuple[float, Future[tuple[bytes, int]]]] = {}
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
        key, mine = _key(), Future[tuple[bytes, int]]()
        with _lock:
            for old in [each for each, (until, _) in _replies.items() if until < monotonic()]:
                del _replies[old]
            _, reply = _replies.setdefault(key, (inf, mine))
        if reply is mine:
            _work_out(key, mine, seconds, lambda: server.make_response(dispatch()))
        return Response(*reply.result(), mimetype="application/json")

    server.view_functions[CALLBACKS] = answer


def forget() -> None:
    """After a page has changed something."""
    with _lock:
        _replies.clear()


def _work_out(key: bytes, reply: Future[tuple[bytes, int]], seconds: float, ask: Callable[[], Any]) -> None:
    try:
        response = ask()
        reply.set_result((response.get_data(), response.status_code))
    except dash.exceptions.PreventUpdate:
        reply.set_result((b"", 204))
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
