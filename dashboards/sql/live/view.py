"""Its layout, and the beat that keeps it current."""

from datetime import datetime
from functools import lru_cache
from typing import Any

import polars as pl
from dash import ALL, Input, Output, State, callback, dcc, html, no_update
from dash.development.base_component import Component

from dashboards.alerts.links import alert_me
from dashboards.shell.access import VIEWER, needs
from dashboards.shell.panels import Blank, guarded, news
from dashboards.shell.paths import EXPLORE
from dashboards.shell.scene import Query
from dashboards.shell.widgets import Tag, box, change, download_button, link, spot, text, way
from dashboards.shell.words import sentence
from dashboards.sql.live import answer, loads
from dashboards.sql.live.graph import graph
from dashboards.sql.words import opening_comment
from vastream.core.wording import when
from vastream.tasks.standing import folder, queries
from vastream.tasks.standing.folder import Checkpoint
from vastream.tasks.standing.naming import ANSWERS
from vastream.tasks.system.sizes import byte_size

# In milliseconds.
BEAT = 1_500
# What the address says of a standing query, with none open.
CLOSED = dict.fromkeys(("live", "left", "right", "form", "row"), "")
_STATES = {
    "waiting": ("Starting", "cool"),
    "running": ("Live", "good"),
    "paused": ("Paused", "warm"),
    "failing": ("Failing, and trying again", "bad"),
}
_WAITING = "A worker is reading its tables. If none is running, start one with: vastream worker"


def layout() -> Component:
    def card(name: str, title: str, *tools: Component, part: str = "live") -> Component:
        parts = [html.Header([html.H2(title), *tools]), spot({part: name}, "panel")]
        return html.Section(parts, id=f"live-{name}", className="card")

    parts = [
        spot({"live": "status"}, "card standing"),
        card("answer", "Answer", spot({"live": "forms"})),
        card("plan", "Plan"),
        card("loads", "Each worker's load"),
        card("schemes", "Two schemes on the same rows", part="tried"),
        dcc.Store(id="live-drawn"),
        dcc.Store(id="live-tried"),
        dcc.Interval(id="live-beat", interval=BEAT, disabled=True),
    ]
    return html.Div(parts, id="live", disable_n_clicks=True)


@callback(
    Output({"live": ALL}, "children"),
    Output("live-drawn", "data"),
    Output("live-beat", "disabled"),
    Input("address", "data"),
    Input("live-beat", "n_intervals"),
    State({"live": ALL}, "id"),
    State("live-drawn", "data"),
)
@needs(VIEWER)
def _beat(address: Any, _: int, spots: list[dict[str, str]], drawn: Any) -> Any:
    if not address:
        return no_update
    parts: dict[str, Any] = {each["live"]: "" for each in spots}
    if name := address["query"].get("live"):
        found = guarded(lambda: shown(name, address["query"]))
        parts |= found if isinstance(found, dict) else {"status": [found, _close()]}
    changed, digests = news(parts, drawn)
    return list(changed.values()), digests, not name


@callback(
    Output({"tried": ALL}, "children"),
    Output("live-tried", "data"),
    Input("address", "data"),
    State({"tried": ALL}, "id"),
    State("live-tried", "data"),
)
@needs(VIEWER)
def _try(address: Any, spots: list[dict[str, str]], before: Any) -> Any:
    query = address["query"] if address else {}
    if (wanted := [query.get(each, "") for each in ("live", "left", "right")]) == before:
        return no_update
    return [guarded(lambda: loads.side_by_side(*wanted)) if wanted[0] else "" for _ in spots], wanted


def shown(name: str, query: Query) -> dict[str, Any]:
    asked, found = folder.asked(name), folder.checkpoint(name)
    parts: dict[str, Any] = {"status": _status(name, asked.text, found)}
    if not found or not found.answer:
        return parts
    rows = _rows(name, found.changed)
    parts |= {"forms": answer.forms(rows, query), "answer": guarded(lambda: answer.drawn(rows, query))}
    parts["forms"].append(download_button(f"/sql/live/{name.lower()}"))
    return parts | {"plan": graph(found.operators, found.rates), "loads": loads.of_joins(found.operators)}


@lru_cache(4)
def _rows(name: str, _: datetime) -> pl.DataFrame:
    if (rows := queries.answer_of(name)) is None:
        raise Blank("It is starting anew.")
    return rows.sort(pl.all(), nulls_last=True)


def _status(name: str, asked: str, found: Checkpoint | None) -> list[Component]:
    title, tone = _STATES[queries.state_of(found)]
    line: list[Component] = [Tag("B", name), Tag("Span", title, className=f"badge {tone}", role="status")]
    if found and found.answer:
        facts = {
            "Rows": f"{found.answer_rows:,}",
            "State": byte_size(sum(each.kept_bytes for each in found.operators)),
            "Last change": f"{when(found.changed.replace(microsecond=0))} UTC",
        }
        line += [text([text(f"{label} ", "dim"), value], "fact") for label, value in facts.items()]
    buttons = [
        Tag("Button", "Edit", className="button", type="button", **{"data-query": asked, "data-name": name}),
        way("Explore", f"{EXPLORE}?{change(table=ANSWERS + name)}"),
        *alert_me("query", look="button", query=name.lower()),
        Tag("Button", "Drop", className="button", type="button", **{"data-drop": name}),
        _close(),
    ]
    said = [found.paused, found.trouble, *found.remarks] if found else [_WAITING]
    return [
        box([*line, box(buttons, "actions")], "line"),
        *([box(purpose, "about")] if (purpose := opening_comment(asked)) else []),
        *(box(sentence(it), "why") for it in said if it),
    ]


def _close() -> Component:
    return link("Close", change(**CLOSED), "button")
