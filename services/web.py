"""Serves the dashboard and the API."""

import errno
import ipaddress
import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import waitress
from flask import Flask, Response
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from dashboards.app import app
from dashboards.shell.access import ANYONE, needs
from services.api.app import PREFIX, api
from services.api.problems import of_error
from services.bodies import channel
from services.guard import guard, is_loopback, is_shared, listener, may_be_large
from vastream.core import disk
from vastream.core.config import deployment, served_address
from vastream.core.errors import InputError, VastreamError
from vastream.core.roles import Role
from vastream.tasks.system.ailments import ailments
from vastream.tasks.team import users
from vastream.tasks.uploads import MAX_UPLOAD_BYTES

# Most of them wait: for a reply that another is working out, or between server-sent updates.
THREADS = 64
# A browser holds up to six.
CONNECTIONS = 900
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'"
)

server: Flask = app.server
server.wsgi_app = DispatcherMiddleware(server.wsgi_app, {PREFIX: api})  # type: ignore[method-assign]


def serve(host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `on_ready` gets the address; requests wait until it returns."""
    bound = _bind(host, port)
    address, port = bound.getsockname()[:2]
    listener.beyond_loopback = not is_loopback(address)
    _see_to_an_admin()
    # A page asks for all its panels at once, so a short queue is nothing to warn of.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    running = waitress.create_server(
        server,
        sockets=[bound],
        threads=THREADS,
        connection_limit=CONNECTIONS,
        asyncore_use_poll=True,
        max_request_body_size=MAX_UPLOAD_BYTES + 1,
        ident="vastream",
    )
    running.channel_class = channel(partial(may_be_large, server))
    is_everywhere = ipaddress.ip_address(address).is_unspecified
    with suppress(OSError):
        served_address().parent.mkdir(parents=True, exist_ok=True)
        served_address().write_text(_url(socket.gethostname() if is_everywhere else host, port))
    on_ready(_url("localhost" if is_everywhere else host, port))
    running.run()


@server.get("/health")
@needs(ANYONE)
def health() -> dict[str, object]:
    """Always 200, since it goes on serving, and a restart would mend none of this."""
    return {"status": "degraded", "problems": found} if (found := ailments()) else {"status": "ok"}


@server.errorhandler(HTTPException)
def _in_plain_text(error: HTTPException) -> Response:
    return Response(
        error.description, error.code, error.get_headers(), content_type="text/plain; charset=utf-8"
    )


@server.errorhandler(VastreamError)
def _out_of_order(error: VastreamError) -> Response:
    """It may come before anyone is known, so it tells nothing of the machine."""
    logging.getLogger(__name__).error("%s", error)
    return Response("The server cannot answer now. Its log says why.", 503, mimetype="text/plain")


@server.errorhandler(OSError)
def _of_the_disk(error: OSError) -> Response:
    if not (found := disk.fault(error)):
        raise error
    return _out_of_order(found)


api.register_error_handler(OSError, lambda error: of_error(disk.fault(error) or error))


def _confine(response: Response) -> Response:
    scripts = " ".join(["'self'", *app.csp_hashes()])
    response.headers["Content-Security-Policy"] = f"{_POLICY}; script-src {scripts}"
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


for each in (server, api):
    guard(each)
    each.after_request(_confine)


def _see_to_an_admin() -> None:
    if users.USERS.count():
        return
    if file := deployment().web.admin_password_file:
        users.add("admin", Role.admin, Path(file).read_text(encoding="utf-8-sig").strip())
    elif is_shared(deployment().web):
        raise InputError(
            "others can reach this address, so everyone has to sign in, and there is no user yet. "
            "Add one with: vastream user add NAME --role admin"
        )


def _url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use. Choose another with --port.") from None
        raise InputError(
            f"cannot listen on {host}:{port}: {error.strerror}. Check --host and --port."
        ) from None
