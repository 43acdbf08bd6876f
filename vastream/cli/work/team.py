"""The work behind `vastream user`, `token` and `audit`."""

import sys

import polars as pl
import typer

from vastream.cli.auditing import changed
from vastream.cli.options import Format
from vastream.cli.output import write_frame
from vastream.cli.terminal import show, tell
from vastream.core.records import TIME
from vastream.core.roles import Role
from vastream.tasks.team import audit, passes, users

_TEXT = pl.String()
_USERS = pl.Schema({"user": _TEXT, "role": _TEXT, "added": TIME})
_TOKENS = pl.Schema({"id": _TEXT, "user": _TEXT, "role": _TEXT, "label": _TEXT, "created": TIME})


def add(name: str, role: Role) -> None:
    user = users.add(name, role, _password())
    tell(
        f"Added the {role} {user.name}."
        + " From now on, everyone has to sign in." * (users.USERS.count() == 1)
    )


def set_role(name: str, role: Role) -> None:
    users.set_role(name, role)
    tell(f"The role of {name} is now {role}.")


def set_password(name: str) -> None:
    users.set_password(users.find(name).name, _password())
    tell(f"{name} has a new password, and is signed out everywhere.")


def remove(name: str) -> None:
    users.remove(name)
    tell(f"Removed {name}.")


def write_users(format: Format) -> None:
    rows = [(each.name, str(each.role), each.added) for each in users.USERS.all()]
    write_frame(
        pl.DataFrame(rows, _USERS, orient="row"),
        format,
        "There is no user. Add the first with: vastream user add NAME --role admin",
    )


def add_token(name: str, label: str, role: Role | None) -> None:
    secret = passes.add_token(users.find(name), label, role)
    show(secret + "\n")


def write_tokens(format: Format) -> None:
    rows = [(it.id, it.user, str(it.role), it.label, it.created) for it in passes.tokens()]
    write_frame(
        pl.DataFrame(rows, _TOKENS, orient="row"),
        format,
        "There is no token. Make one with: vastream token add USER LABEL",
    )


def revoke(id: str) -> None:
    token = passes.revoke(id)
    changed(token.user, token.label)
    tell(f'Revoked "{token.label}" of {token.user}.')


def write_trail(last: int, format: Format) -> None:
    write_frame(audit.trail(last), format, "Nothing is on record yet.")


def _password() -> str:
    """Never from a flag, since anyone can read a command line."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline(2 * users.MAX_PASSWORD).rstrip("\r\n")
