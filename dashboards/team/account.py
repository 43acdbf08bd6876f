"""One's own password and API tokens. These are no panels, since panels are shared among users."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, html, set_props
from dash.development.base_component import Component
from flask import request

from dashboards.shell.access import VIEWER, concerning, may, needs, visitor
from dashboards.shell.actions import pressed, reporting, toast
from dashboards.shell.widgets import SELECT, box, table, text
from dashboards.team.signing_in import SIGN_OUT
from vastream.core.errors import InputError
from vastream.core.roles import Role
from vastream.core.wording import when
from vastream.tasks.team import passes, users
from vastream.tasks.team.tries import try_password


def cards() -> list[Component]:
    if not visitor().signed_in:
        return []
    password = [
        dmc.PasswordInput(id="old-password", label="Password"),
        dmc.PasswordInput(
            id="new-password",
            label="New password",
            description=f"At least {users.MIN_PASSWORD} characters. You then sign in again.",
        ),
        html.Button("Change the password", id="change-password", className="button"),
    ]
    leave = html.Form(html.Button("Sign out", className="button"), method="post", action=SIGN_OUT)
    roles = [str(each) for each in Role if may(each)]
    token = [
        dmc.TextInput(id="token-label", label="What it is for", placeholder="Grafana"),
        dmc.Select(id="token-role", label="It may act as", data=roles, value=roles[0], **SELECT),
        html.Button("Make a token", id="make-token", className="button"),
    ]
    return [
        _card("account", "You", box([html.B(id="who"), leave], "run-head"), *password),
        _card(
            "tokens",
            "Your API tokens",
            html.Div(id="token-list"),
            html.Div(id="new-token"),
            box(token, "row"),
        ),
    ]


def _card(id: str, title: str, *parts: Any) -> Component:
    return html.Section([html.Header(html.H2(title)), box(list(parts), "form")], className="card", id=id)


def _tokens() -> Component:
    rows = [
        [
            each.label,
            each.role,
            when(each.created.replace(second=0)),
            box(html.Button("Revoke", id={"revoke": each.id}, className="button small"), "actions"),
        ]
        for each in passes.tokens(visitor().name)
    ]
    none = text("A token lets a program use the API and /metrics in your name.", "dim")
    return table(["For", "Role", "Made (UTC)", ""], rows) if rows else none


def _me() -> users.User:
    """A token must not beget a stronger or longer-lived one."""
    if request.authorization and request.authorization.type == "bearer":
        raise InputError("sign in with your password to do this.")
    return users.find(visitor().name)


@callback(Output("who", "children"), Output("token-list", "children"), Input("who", "id"))
@needs(VIEWER)
def _show_account(_: str) -> tuple[str, Component]:
    return f"Signed in as {visitor().name} ({visitor().role})", _tokens()


@callback(
    Input("change-password", "n_clicks"),
    State("old-password", "value"),
    State("new-password", "value"),
    prevent_initial_call=True,
)
@needs(VIEWER, "change own password")
def _change_password(clicks: int | None, old: str | None, new: str | None) -> None:
    pressed()
    with reporting():
        if not try_password((me := _me()).name, old or "", request.remote_addr or ""):
            raise InputError("that is not your present password.")
        users.set_password(me.name, new or "")
        toast("Your password is changed. Sign in with the new one.")


@callback(
    Input("make-token", "n_clicks"),
    State("token-label", "value"),
    State("token-role", "value"),
    prevent_initial_call=True,
)
@needs(VIEWER, "make a token")
def _make_token(_: int | None, label: str | None, role: str) -> None:
    pressed()
    with reporting():
        concerning(f"{label} ({role})")
        secret = passes.add_token(_me(), label or "", Role(role))
        shown = box(["Copy it now. It cannot be shown again.", html.Code(secret, className="raw")], "notice")
        set_props("new-token", {"children": shown})
        set_props("token-list", {"children": _tokens()})


@callback(Input({"revoke": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(VIEWER, "revoke a token")
def _revoke(_: list[int]) -> None:
    button = pressed()
    with reporting():
        concerning(passes.revoke(button["revoke"], visitor().name).label)
        set_props("new-token", {"children": ""})
        set_props("token-list", {"children": _tokens()})
