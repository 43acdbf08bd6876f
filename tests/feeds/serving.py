"""A web service on a loopback port, which can be told to misbehave."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from time import monotonic
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

PATIENCE = 60


def until(condition, pause=0.02):
    deadline, never = monotonic() + PATIENCE, Event()
    while not (found := condition()):
        assert monotonic() < deadline, "it never happened"
        never.wait(pause)
    return found


@dataclass
class Request:
    path: str
    lists: dict[str, list[str]]
    headers: object

    @property
    def query(self):
        return {key: values[-1] for key, values in self.lists.items()}


@dataclass
class Answer:
    # Parts are sent as they come, without a length.
    body: bytes | Iterable[bytes] = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def as_json(value, status=200, headers=None):
    body = json.dumps(value, ensure_ascii=False).encode()
    return Answer(body, status, {"Content-Type": "application/json", **(headers or {})})


class Service:
    """While `fault` is set, it is given each request and the right answer, and gives another."""

    root = ""

    def __init__(self):
        self.requests, self.fault, self.closed = [], None, Event()

    def answer(self, request):
        raise NotImplementedError

    def link(self, request, **changes):
        return f"{self.origin}{request.path}?{urlencode(request.query | changes)}"

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.address = self.origin + self.root
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, parts = self.server.service, urlsplit(self.path)
        request = Request(unquote(parts.path), parse_qs(parts.query), self.headers)
        answer, fault = service.answer(request), service.fault
        service.requests.append(request)
        answer = fault(request, answer) if fault else answer
        is_whole = isinstance(answer.body, bytes)
        with suppress(OSError):
            self.send_response(answer.status)
            length = {"Content-Length": str(len(answer.body))} if is_whole else {}
            for name, value in (length | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for part in [answer.body] if is_whole else answer.body:
                self.wfile.write(part)

    def log_message(self, *_):
        pass
