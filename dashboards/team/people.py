"""The users and the audit trail, for admins."""

from typing import Any

import dash_mantine_components as dmc
import polars as pl
from dash import ALL, Input, State, callback, html, set_props
from dash.development.base_component import Component

from dashboards.shell.access import ADMIN, concerning, may, needs, visitor
from dashboards.shell.actions import go, pressed, reporting, toast
from dashboards.shell.panels import Blank, panel
from dashboards.shell.removal import removal
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import SELECT, box, current, table, text
from vastream.core.roles import Role
from vastream.core.wording import when
from vastream.tasks.team import audit, users

_SHOWN = 100
_ROLES = {
    Role.viewer: "sees and asks everything",
    Role.analyst: "also adds data, refines and sets alerts",
    Role.admin: "also manages feeds, channels, cameras and users",
}


def _for_admins() -> None:
    if not may(ADMIN):
        raise Blank("This is for admins.")


@panel("users", "Users")
def user_list(scene: Scene) -> Component:
    _for_admins()
    if not (found := users.USERS.all()):
        raise Blank("Nobody has to sign in here. Once you add a first admin, everyone does.")
    return table(
        ["Name", "Role", ""],
        [[it.name, _roles(it), box(removal(scene, "user", it.name), "actions")] for it in found],
    )


def _roles(user: users.User) -> Component:
    buttons = [
        html.Button(
            each,
            id={"user": user.name, "do": each},
            className="chip" + " chosen" * (each == user.role),
            **current(each == user.role),
        )
        for each in map(str, Role)
    ]
    return box(buttons, "chips")


def user_form() -> Component:
    roles = [{"value": str(role), "label": f"{role}: {what}"} for role, what in _ROLES.items()]
    first = Role.viewer if visitor().signed_in else Role.admin
    secret: dict[str, Any] = {"inputProps": {"autoComplete": "new-password"}}
    fields = [
        dmc.TextInput(id="user-name", label="Name"),
        dmc.PasswordInput(id="user-password", label="Password", **secret),
    ]
    buttons = [
        html.Button("Add the user", id={"user-form": "add"}, className="button primary"),
        html.Button("Set this user's password", id={"user-form": "password"}, className="button"),
    ]
    role = dmc.Select(id="user-role", label="Role", data=roles, value=str(first), **SELECT)
    return box([box(fields, "pair"), role, box(buttons[: 1 + visitor().signed_in], "actions")], "form")


def _trail(_: Scene, last: int = audit.KEPT) -> pl.DataFrame:
    _for_admins()
    return audit.trail(last)


@panel("audit", "Audit trail", _trail)
def trail(scene: Scene) -> Component:
    if (found := _trail(scene, _SHOWN)).is_empty():
        raise Blank("Nothing has been changed yet.")
    rows = [
        [
            text(when(each["time"]), "together"),
            [each["who"], box(each["origin"], "dim small")],
            [each["action"], " ", text(each["subject"], "dim")],
            text(each["outcome"], "dim" if each["outcome"] == "done" else "failed"),
        ]
        for each in found.to_dicts()
    ]
    return table(["When (UTC)", "Who", "What", "Outcome"], rows)


@callback(Input({"user": ALL, "do": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ADMIN, "change a user")
def _change_user(_: list[int]) -> None:
    button = pressed()
    with reporting():
        concerning(f"{button['user']}: {button['do']}")
        users.set_role(button["user"], Role(button["do"]))


@callback(Input({"remove-user": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ADMIN, "remove a user")
def _remove_user(_: list[int]) -> None:
    concerning(name := pressed()["remove-user"])
    with reporting():
        users.remove(name)
        go(removing="")


@callback(
    Input({"user-form": ALL}, "n_clicks"),
    State("user-name", "value"),
    State("user-password", "value"),
    State("user-role", "value"),
    prevent_initial_call=True,
)
@needs(ADMIN, "set up a user")
def _set_up_user(_: list[int], name: str | None, password: str | None, role: str) -> None:
    is_new = pressed()["user-form"] == "add"
    with reporting():
        concerning(f"{name}: {f'new {role}' if is_new else 'new password'}")
        if is_new:
            users.add(name or "", Role(role), password or "")
        else:
            users.set_password(name or "", password or "")
        for each in ("user-name", "user-password"):
            set_props(each, {"value": ""})
        toast(f"{name} can now sign in with that password.")
