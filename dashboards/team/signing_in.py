"""The page at which one signs in. It is plain HTML, since nobody may use the app before that."""

from contextlib import suppress
from typing import Any

from flask import Blueprint, Response, redirect, request
from markupsafe import Markup

from dashboards.shell.access import ANYONE, VIEWER, needs
from vastream.core.config import deployment
from vastream.core.errors import InputError, TooOften
from vastream.tasks.team import audit, passes
from vastream.tasks.team.tries import try_password
from vastream.tasks.team.users import USERS, User
from vastream.tasks.team.views import local_address

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
_PAGE = Markup("""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in to vastream</title><link rel="icon" href="/assets/icons/logo.svg">
<link rel="stylesheet" href="/assets/shell.css"><link rel="stylesheet" href="/assets/team.css"></head>
<body class="door"><main><form class="card" method="post">
<h1 class="brand"><img src="/assets/icons/logo.svg" alt="">vastream</h1>
<label>Name
<input name="name" value="{name}" autocomplete="username" autocapitalize="none" required autofocus></label>
<label>Password<input name="password" type="password" autocomplete="current-password" required></label>
<p class="failed" role="alert">{problem}</p><button class="button primary">Sign in</button>
<p class="dim small">An admin can add you, or give you a new password.</p>
</form></main></body></html>""")

routes = Blueprint("signing-in", __name__)


@routes.get(SIGN_IN)
@needs(ANYONE)
def _form() -> Any:
    return _page("", "") if USERS.count() else redirect("/")


@routes.post(SIGN_IN)
@needs(ANYONE)
def _sign_in() -> Any:
    name, origin = request.form.get("name", "")[:100], request.remote_addr or ""
    try:
        user = try_password(name, request.form.get("password", ""), origin)
    except TooOften as error:
        return _page(name, f"There were {error}"), 429, {"Retry-After": error.seconds}
    # What is no user's name may be a password in the wrong field.
    who = user.name if user else name if USERS.get(name) else "a stranger"
    audit.record("sign in", who=who, outcome="done" if user else "wrong name or password", origin=origin)
    if not user:
        return _page(name, "That name or password is wrong."), 401
    target = "/"
    with suppress(InputError):
        target = local_address(request.args.get("next", ""))
    return _signed_in(Response(status=303, headers={"Location": target}), user)


@routes.post(SIGN_OUT)
@needs(VIEWER)
def _sign_out() -> Any:
    passes.end_session(request.cookies.get(cookie_name(), ""))
    (response := redirect(SIGN_IN, 303)).delete_cookie(cookie_name())
    return response


def _signed_in(response: Any, user: User) -> Any:
    secure = request.is_secure or deployment().web.url.startswith("https:")
    secret = passes.start_session(user)
    response.set_cookie(
        cookie_name(), secret, passes.SESSION_LASTS, secure=secure, httponly=True, samesite="Lax"
    )
    return response


def cookie_name() -> str:
    """A browser sends a host's cookies to all of its ports."""
    return f"vastream-{request.environ.get('SERVER_PORT', '')}"


def _page(name: str, problem: str) -> str:
    return str(_PAGE.format(name=name, problem=problem))
