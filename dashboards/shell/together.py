"""The Share drawer: saved views, the follow link and wall mode. assets/together.js works the last two."""

from typing import Any
from urllib.parse import urlencode

import dash_mantine_components as dmc
from dash import (
    ALL,
    Input,
    Output,
    State,
    callback,
    html,
    no_update,
    set_props,
)
from dash.development.base_component import Component
from flask import Blueprint, abort, redirect, request

from dashboards.shell.access import ANALYST, VIEWER, concerning, may, needs, visitor
from dashboards.shell.actions import NAME, author, in_browser, pressed, reporting
from dashboards.shell.widgets import Tag, box, change, labelled, link, text, way
from vastream.core.errors import InputError
from vastream.tasks.team import views

routes = Blueprint("following", __name__, url_prefix="/follow")


def share_drawer() -> Component:
    follow = [
        text("Whoever opens the link sees what you see, page by page, and can take the lead.", "dim"),
        Tag("Button", "Get a follow link", className="button", id="lead"),
        html.Code(id="follow-link", className="raw"),
    ]
    wall = [
        text("This view alone, enlarged to fill a large display.", "dim"),
        link("Show on the wall", change(wall=1), "button"),
    ]
    saving = [
        dmc.TextInput(id="view-name", placeholder="A name for this view", **labelled("Name of the view")),
        html.Button("Save", id="save-view", className="button"),
    ]
    saved = [html.Div(id="view-list"), *([box(saving, "row")] if may(ANALYST) else [])]
    parts = {"Follow": follow, "Wall mode": wall, "Saved views": saved}
    sheet: Component = dmc.Drawer(
        [box([html.H2(title), *each], "form") for title, each in parts.items()],
        id="share",
        title="Share",
        position="right",
        className="drawer share",
        closeButtonProps=labelled("Close"),
    )
    return sheet


def _saved() -> list[Component]:
    def row(view: views.View) -> Component:
        opened = way(view.name, view.address, "link")
        remove = [html.Button("Remove", id={"forget-view": view.name}, className="button small")]
        return box(
            [text([opened, text(f" {view.author}", "dim small")], "said"), *remove * may(ANALYST)], "run-head"
        )

    found = sorted(views.VIEWS.all(), key=lambda each: each.name.casefold())
    return [*map(row, found)] or [
        text("None yet. A view keeps the page, stream, filters and selection.", "dim")
    ]


@callback(Output("view-list", "children"), Input("share", "opened"), prevent_initial_call=True)
@needs(VIEWER)
def _list_views(opened: bool) -> Any:
    return _saved() if opened else no_update


@callback(
    Input("save-view", "n_clicks"),
    State("view-name", "value"),
    State("address", "data"),
    NAME,
    prevent_initial_call=True,
)
@needs(ANALYST, "save a view")
def _save_view(_: int, title: str | None, address: dict[str, Any], name: str | None) -> None:
    pressed()
    with reporting():
        concerning(title or "")
        views.save_view(
            title or "", f"{address['path']}?{urlencode(address['query'], safe=':,')}", author(name)
        )
        set_props("view-name", {"value": ""})
        set_props("view-list", {"children": _saved()})


@callback(Input({"forget-view": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ANALYST, "remove a saved view")
def _forget_view(_: list[int]) -> None:
    button = pressed()
    with reporting():
        views.VIEWS.remove(button["forget-view"])
        set_props("view-list", {"children": _saved()})


@routes.get("/<id>")
@needs(VIEWER)
def _join(id: str) -> Any:
    address = _room(id).address
    return redirect(f"{address}{'&' if '?' in address else '?'}follow={id}")


@routes.get("/<id>/view")
@needs(VIEWER)
def _look(id: str) -> dict[str, Any]:
    return _as_seen(_room(id))


@routes.post("/<id>/view")
@needs(VIEWER)
def _lead(id: str) -> dict[str, Any]:
    tab, address = request.args.get("tab", ""), request.get_data().decode(errors="replace")
    try:
        return _as_seen(views.lead(id, tab, visitor().name, address, taking_over="take" in request.args))
    except InputError as error:
        abort(400, str(error))


def _room(id: str) -> views.Room:
    return views.room(id) or abort(404, "This follow link has run out. Ask for a new one.")


def _as_seen(room: views.Room) -> dict[str, Any]:
    return {"address": room.address, "leader": room.leader, "leading": room.tab == request.args.get("tab")}


in_browser(
    "together.open",
    Output("share", "opened"),
    Input("open-share", "n_clicks"),
    prevent_initial_call=True,
)
