"""What callbacks share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import dash_mantine_components as dmc
from dash import (
    ALL,
    ClientsideFunction,
    Input,
    Output,
    State,
    callback,
    clientside_callback,
    ctx,
    no_update,
    set_props,
)
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from dashboards.shell import following, sharing
from dashboards.shell.access import VIEWER, idle, needs, refused, visitor
from dashboards.shell.widgets import change
from dashboards.shell.words import sentence
from vastream.core.errors import VastreamError
from vastream.tasks import runs

# The name that was last typed in this browser.
NAME = State("name", "data")


@contextmanager
def reporting() -> Iterator[None]:
    """For what a button starts: a refusal is shown as a message."""
    try:
        yield
    except VastreamError as error:
        refused(message := str(error))
        toast(sentence(message), "red")
    finally:
        following.forget()
        sharing.forget()


def toast(message: str, colour: str = "blue") -> None:
    set_props("toasts", {"sendNotifications": [{"action": "show", "color": colour, "message": message}]})


def pressed() -> dict[str, Any]:
    """The id of the button that was pressed. Buttons that merely appear trigger their callback too."""
    if not (ctx.triggered_id and ctx.triggered[0]["value"]):
        idle()
        raise PreventUpdate
    return {} if isinstance(ctx.triggered_id, str) else dict(ctx.triggered_id)


def in_browser(function: str, *dependencies: Any, **options: Any) -> None:
    """A callback that a script of the assets works, named as in "address.read"."""
    clientside_callback(ClientsideFunction(*function.split(".")), *dependencies, **options)


def go(**parameters: object) -> None:
    """Change the address from a callback."""
    set_props("change", {"data": change(**parameters)})


def launch(workflow: str, given: Mapping[str, object], name: str | None, **view: object) -> None:
    """Start a run, and turn the page to it."""
    go(**{"run": runs.launch(workflow, given, author(name)).id, "task": "", "compare": "", **view})


def author(name: str | None) -> str:
    return signature(name) or visitor().name


def signature(name: str | None) -> str:
    """The name that was typed. Whoever is signed in cannot go by another."""
    return visitor().name if visitor().signed_in else (name or "").strip()


def name_field(form: str) -> Component:
    shown = {"display": "none"} if visitor().signed_in else {}
    field: Component = dmc.TextInput(
        id={"author": form}, label="Your name", required=True, persistence=True, **shown
    )
    return field


@callback(Output("name", "data"), Input({"author": ALL}, "value"), prevent_initial_call=True)
@needs(VIEWER)
def _remember_name(_: list[str | None]) -> Any:
    return next((each["value"] for each in ctx.triggered if each["value"]), no_update)
