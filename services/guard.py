"""Lets a request through only if it is meant for this server and its sender may make it. Records changes."""

import ipaddress
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from flask import Flask, Response, abort, current_app, g, redirect, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import HTTPException, Unauthorized

from dashboards.shell.access import ANYONE, VIEWER, Need, Visitor, need_of, visitor
from dashboards.shell.sharing import callback_asked
from dashboards.team.signing_in import SIGN_IN, cookie_name
from vastream.core.config import deployment
from vastream.core.deployment import Web
from vastream.core.errors import VastreamError
from vastream.tasks.team import audit, passes
from vastream.tasks.team.users import USERS

# Only an upload needs more.
MAX_REQUEST_BYTES = 10_000_000
# The header of a request whose body was not kept.
DROPPED = "Dropped"
# Flask's and Dash's own routes, by their beginnings. The page of the sign-in needs the assets.
_OWN_ROUTES = {"/assets/": ANYONE, "/static/": VIEWER, "/_": VIEWER, "/<path:path>": VIEWER}


@dataclass
class Listener:
    beyond_loopback: bool = False


listener = Listener()


def guard(app: Flask) -> None:
    app.before_request(_admit)
    app.after_request(_record)


def may_be_large(app: Flask, method: str, path: str, headers: Mapping[str, str]) -> bool:
    """Whether a request would be let through as an upload, before its body has come."""
    with (
        suppress(HTTPException, VastreamError, ValueError),
        app.test_request_context(quote(path), method=method, headers=dict(headers)),
    ):
        return _is_upload() and _admit() is None
    return False


def is_shared(web: Web) -> bool:
    """Whether others can reach the server, directly or through a proxy."""
    return listener.beyond_loopback or not all(map(is_loopback, _names(web)))


def is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _as_address(name)) and address.is_loopback)


def _admit() -> Any:
    # Once for each request: reading files makes a thread queue again behind all the others.
    web = deployment().web
    _refuse_other_sites(web)
    need = _need()
    if is_shared(web) or USERS.count():
        g.visitor = _sender()
        if need.role and not g.visitor:
            if (
                request.method == "GET"
                and "text/html" in request.accept_mimetypes.values()
                and not request.script_root
            ):
                return redirect(f"{SIGN_IN}?{urlencode({'next': request.full_path.rstrip('?')})}")
            raise Unauthorized("Sign in, or send an API token.", www_authenticate=WWWAuthenticate("bearer"))
    g.need = need
    if need.role and not visitor().role.covers(need.role):
        if callback_asked() and not _is_pressed():
            return Response(status=204)
        abort(403, f"This needs the {need.role} role, and yours is {visitor().role}.")
    if DROPPED in request.headers:
        abort(413, "The server did not keep this request. Send it again.")
    return None


def _refuse_other_sites(web: Web) -> None:
    """A page elsewhere must not reach the server through a user's browser, by a form or by its own name."""
    host = urlsplit(f"//{request.host}").hostname or ""
    # A name can be pointed at any server, and a bare address cannot.
    is_ours = listener.beyond_loopback and (_as_address(host) or host == socket.gethostname().lower())
    if not (is_ours or is_loopback(host) or host in _names(web)):
        abort(403, "This server does not answer to that name. Set web.url to the address that you use.")
    if request.method not in ("GET", "HEAD"):
        origins = (request.host, urlsplit(web.url).netloc.lower() or request.host)
        is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
        if is_foreign or (request.origin and request.origin.partition("://")[2] not in origins):
            abort(403, "Requests from other sites are refused.")
    if (request.content_length or 0) > MAX_REQUEST_BYTES and not _is_upload():
        abort(413, f"A request may have {MAX_REQUEST_BYTES / 1e6:g} MB. Send less at a time.")


def _is_upload() -> bool:
    return bool(request.endpoint) and request.path.endswith("/upload")


def _need() -> Need:
    if not (rule := request.url_rule) or request.method == "OPTIONS":
        return Need(VIEWER)
    function: Callable[..., Any] = callback_asked() or current_app.view_functions[rule.endpoint]
    if callback_asked() or hasattr(function, "need"):
        return need_of(function)
    own = (Need(role) for start, role in _OWN_ROUTES.items() if rule.rule.startswith(start))
    return Need(VIEWER) if rule.rule == "/" else next(own, need_of(function))


def _sender() -> Visitor | None:
    if request.authorization and request.authorization.type == "bearer":
        user = passes.with_token(request.authorization.token or "")
    else:
        user = passes.in_session(request.cookies.get(cookie_name(), ""))
    return Visitor(user.name, user.role) if user else None


def _is_pressed() -> bool:
    """Buttons that merely appear call their callback too."""
    inputs = request.json.get("inputs") if callback_asked() else None
    flat = (
        [it for each in inputs for it in (each if isinstance(each, list) else [each])]
        if isinstance(inputs, list)
        else []
    )
    return any(isinstance(each, dict) and each.get("value") for each in flat)


def _record(response: Response) -> Response:
    need = g.get("need")
    if need and need.action and not g.get("idle") and (_is_pressed() or not callback_asked()):
        outcome = g.get("refusal") or ("done" if response.status_code < 400 else response.status)
        about = g.get("subject") or _subject()
        audit.record(
            need.action, about, who=visitor().name, outcome=outcome, origin=request.remote_addr or ""
        )
    return response


def _subject() -> str:
    """From what was pressed and where, and never from what was typed."""
    if not callback_asked():
        return f"{request.path} {request.args.get('name', '')}".strip()
    streams = parse_qs((request.referrer or "").partition("?")[2]).get("stream", [])[:1]
    changed = request.json.get("changedPropIds")
    pressed = (
        [str(each).rpartition(".")[0].strip("{}").replace('"', "") for each in changed[:1]]
        if isinstance(changed, list)
        else []
    )
    return " ".join([*streams, *pressed])


def _names(web: Web) -> set[str]:
    return {each.strip().lower() for each in (*web.hosts.split(","), urlsplit(web.url).hostname or "")} - {""}


def _as_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
