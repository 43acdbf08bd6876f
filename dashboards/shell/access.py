"""Each route and callback says who may use it. services/guard.py holds them to that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from flask import g, has_request_context

from vastream.core.config import login
from vastream.core.roles import Role

F = TypeVar("F", bound=Callable[..., Any])

ANYONE, VIEWER, ANALYST, ADMIN = None, Role.viewer, Role.analyst, Role.admin


@dataclass(frozen=True)
class Need:
    role: Role | None
    # For the audit trail, such as "add a feed". Empty if it changes nothing worth a record.
    action: str = ""


@dataclass(frozen=True)
class Visitor:
    name: str
    role: Role
    # Otherwise nobody has to sign in here, and this is whoever runs the server.
    signed_in: bool = True


def needs(role: Role | None, action: str = "") -> Callable[[F], F]:
    """Goes below `@callback` or the route's decorator. What says nothing is for admins alone."""

    def declare(function: F) -> F:
        function.need = Need(role, action)  # type: ignore[attr-defined]
        return function

    return declare


def need_of(function: Callable[..., Any]) -> Need:
    return getattr(function, "need", None) or Need(ADMIN, getattr(function, "__name__", ""))


def visitor() -> Visitor:
    found: Visitor | None = g.get("visitor") if has_request_context() else None
    return found or _owner()


@cache
def _owner() -> Visitor:
    return Visitor(login() or "someone", ADMIN, signed_in=False)


def may(role: Role) -> bool:
    return visitor().role.covers(role)


def concerning(subject: str) -> None:
    """Names what this request changes, for the audit trail. Never a secret."""
    g.subject = subject


def refused(why: str) -> None:
    """For the audit trail, where the reply's status does not tell."""
    if has_request_context():
        g.refusal = why


def idle() -> None:
    """This request changes nothing after all, and stays out of the audit trail."""
    if has_request_context():
        g.idle = True
