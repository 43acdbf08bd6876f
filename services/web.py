"""Serves the dashboard."""

import errno
import ipaddress
import logging
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

import waitress
from flask import Flask, Response, request
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from dashboards.app import app
from services.api.app import PREFIX, api
from vastream.core.errors import InputError
from vastream.tasks.uploads import MAX_UPLOAD_BYTES

THREADS = 64
# Only an upload needs more.
MAX_REQUEST_BYTES = 10_000_000
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'"
)

server: Flask = app.server
server.config["LOOPBACK_ONLY"] = True
server.wsgi_app = DispatcherMiddleware(server.wsgi_app, {PREFIX: api})  # type: ignore[method-assign]


def serve(host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `on_ready` gets the address; requests wait until it returns."""
    listener = _listen(host, port)
    address, port = listener.getsockname()[:2]
    server.config["LOOPBACK_ONLY"] = _is_loopback(address)
    # A page asks for all its panels at once, so a short queue is nothing to warn of.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    running = waitress.create_server(
        server,
        sockets=[listener],
        threads=THREADS,
        max_request_body_size=MAX_UPLOAD_BYTES + 1,
        ident="vastream",
    )
    shown = "localhost" if ipaddress.ip_address(address).is_unspecified else host
    on_ready(f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/")
    running.run()


@server.get("/health")
def health() -> dict[str, str]:
    return {"status": "ok"}


@server.before_request
def refuse_strangers() -> Response | None:
    """There is no sign-in, so other sites must not reach the server through the user's browser."""
    if server.config["LOOPBACK_ONLY"] and not _is_loopback(urlsplit(f"//{request.host}").hostname or ""):
        return _refusal("This server answers at localhost only. Start it with --host to share it.", 403)
    if (
        request.method not in ("GET", "HEAD")
        and urlsplit(request.origin or request.host_url).netloc != request.host
    ):
        return _refusal("Requests from other sites are refused.", 403)
    if (request.content_length or 0) > MAX_REQUEST_BYTES and not request.path.endswith("/upload"):
        return _refusal("The request is too large.", 413)
    return None


@server.after_request
def confine(response: Response) -> Response:
    scripts = " ".join(["'self'", *app.csp_hashes()])
    response.headers["Content-Security-Policy"] = f"{_POLICY}; script-src {scripts}"
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use. Choose another with --port.") from None
        raise InputError(
            f"cannot listen on {host}:{port}: {error.strerror}. Check --host and --port."
        ) from None


def _is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _refusal(message: str, status: int) -> Response:
    return Response(message, status, mimetype="text/plain")
