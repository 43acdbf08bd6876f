"""Local stand-ins for what is outside: a webhook, a mail server and a camera."""

import base64
import email
import email.policy
import json
import socket
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from aiosmtpd.controller import Controller

from tests.feeds.serving import PATIENCE, Answer, Service

SECRET = "s3cr3t"
# One grey dot.
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="
)
STALL = "stall"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Hook:
    """Gives each of its `faults` in turn, a status with headers or a stall, and then takes what comes."""

    def __init__(self, *faults):
        self.faults, self.tries, self.taken, self.port = list(faults), [], [], free_port()
        self.address, self.released = f"http://127.0.0.1:{self.port}/hooks/{SECRET}", Event()

    def subjects(self, state="firing"):
        return [[it["subject"] for it in each["episodes"]] for each in self.taken if each["state"] == state]

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Posted)
        self._server.hook = self
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()


class _Posted(BaseHTTPRequestHandler):
    def do_POST(self):
        hook, body = self.server.hook, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fault = hook.faults.pop(0) if hook.faults else None
        hook.tries.append((self.headers["Idempotency-Key"], body))
        if fault == STALL:
            hook.released.wait(PATIENCE)
            return
        status, headers = fault or (200, {})
        hook.taken += [body] * (not fault)
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": "0", **headers}.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass


class Mailbox:
    def __init__(self, *refusals):
        self.refusals, self.tries, self.taken = list(refusals), [], []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.tries.append(letter := email.message_from_bytes(envelope.content, policy=email.policy.default))
        if self.refusals:
            return self.refusals.pop(0)
        self.taken.append((envelope.rcpt_tos, letter))
        return "250 OK"

    @contextmanager
    def at(self, port, **options):
        server = Controller(
            self, "127.0.0.1", port, server_hostname="test", ready_timeout=PATIENCE, **options
        )
        server.start()
        try:
            yield self
        finally:
            server.stop()


class Webcam(Service):
    root = f"/now?key={SECRET}"

    def answer(self, request):
        return Answer(PNG, headers={"Content-Type": "image/png"})
