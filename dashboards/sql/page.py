"""Its layout, and what its buttons do. assets/sql.js puts their wishes in stores."""

from functools import partial
from typing import Any

import dash_mantine_components as dmc
from dash import (
    ALL,
    Input,
    Output,
    State,
    callback,
    dcc,
    html,
    no_update,
)
from dash.development.base_component import Component

from dashboards.explore.welcome import welcome
from dashboards.shell.access import ANALYST, VIEWER, concerning, needs
from dashboards.shell.actions import go, in_browser, reporting, toast
from dashboards.shell.charts import configured
from dashboards.shell.notices import outage_notices
from dashboards.shell.panels import guarded, news
from dashboards.shell.pulse import Screen
from dashboards.shell.scene import Query
from dashboards.shell.widgets import Tag, box, control, grid, icon, labelled, spot, text
from dashboards.sql import side
from dashboards.sql.answer import IDLE_BEAT, NO_FIGURE
from dashboards.sql.live import view
from vastream.core.errors import InputError
from vastream.sql.continuous.flow import Options
from vastream.tasks.sql import jobs, library
from vastream.tasks.standing import queries

LIVE_WORKERS = 4
_STORES = ("screen", "run", "started", "state", "drawn", "keep", "kept", "listed")


def screen(query: Query) -> Screen:
    if query.get("phase") == "add":
        body = welcome("What do you want to ask?", "SQL over a table of any size, with an estimate at once.")
    else:
        body = _layout()
    return Screen(body, notices=outage_notices() or "")


def _layout() -> Component:
    beside = [spot({"side": "tabs"}, "phases"), spot({"side": "listing"}, "panel", box("Loading…", "blank"))]
    rows = [html.Header([html.H2("Rows"), spot({"answer": "csv"})]), spot({"answer": "rows"}, "panel")]
    charts = [
        _chart_card("estimates", "Answer", spot({"answer": "measures"})),
        _chart_card("convergence", "Error against time"),
    ]
    answer = [
        spot({"side": "invitation"}, "card blank invitation"),
        spot({"answer": "status"}, "card status"),
        box(charts, "charts"),
        html.Section(rows, id="sql-rows", className="card"),
    ]
    parts = [
        html.Aside(beside, className="card side"),
        box([_editor(), *answer, view.layout()], "work"),
        *(dcc.Store(id=f"sql-{name}") for name in _STORES),
        *(dcc.Interval(id=f"sql-{name}", interval=IDLE_BEAT) for name in ("beat", "look")),
    ]
    return grid("sql", parts)


def _chart_card(name: str, title: str, *tools: Component) -> Component:
    # It stays while its figure changes, so that the bars move and do not blink.
    chart = dcc.Graph(
        id={"figure": name}, figure=NO_FIGURE, config=configured(), responsive=True, className="chart"
    )
    parts = [html.Header([html.H2(title), *tools]), box(chart, "panel"), spot({"answer": name})]
    return html.Section(parts, id=f"sql-{name}", className="card")


def _editor() -> Component:
    def button(children: Any, id: str, kind: str = "button", **props: Any) -> Component:
        return Tag("Button", children, id=id, className=kind, type="button", **props)

    def limit(name: str, label: str, unit: str, none: str) -> Component:
        looks = {"rightSection": unit, "size": "xs", "inputProps": {"inputMode": "decimal"}}
        field: Component = dmc.TextInput(id=control(name), name=name, label=label, placeholder=none, **looks)
        return field

    tools = [
        button([icon("player-play"), "Run"], "sql-go", "button primary", title="Ctrl+Enter, or Cmd+Enter"),
        button([text("", "square"), "Stop"], "sql-stop"),
        limit("error", "Stop at error", "%", "exact"),
        limit("seconds", "Time limit", "s", str(jobs.MAX_SECONDS)),
        box(
            [
                button("Keep live", "sql-stand", title="Keep its answer up to date as rows come"),
                button("Save", "sql-save"),
                button("Copy link", "copy-link"),
            ],
            "actions",
        ),
    ]
    naming = [
        dmc.TextInput(
            id="sql-name",
            name="name",
            placeholder="A name for this query",
            size="xs",
            **labelled("Query name"),
        ),
        button("Save query", "sql-save-as", "button primary"),
        button("Cancel", "sql-save-not"),
        text("One of the same name is replaced.", "dim small"),
    ]
    limits: dict[str, Any] = {"data-most": library.MAX_TEXT}
    editor = html.Div(id="sql-editor", disable_n_clicks=True, **limits)
    return box([editor, box(tools, "line"), box(naming, "line naming")], "card writing")


@callback(
    Output({"side": ALL}, "children"),
    Output("sql-listed", "data"),
    Input("address", "data"),
    Input("sql-look", "n_intervals"),
    Input("sql-started", "data"),
    Input("sql-kept", "data"),
    State({"side": ALL}, "id"),
    State("sql-listed", "data"),
)
@needs(VIEWER)
def _list(address: Any, _: int, __: Any, ___: Any, spots: list[dict[str, str]], listed: Any) -> Any:
    if not address:
        return no_update
    draws = {"tabs": side.sides, "listing": side.listing, "invitation": side.invitation}
    parts = {it["side"]: guarded(partial(draws[it["side"]], address["query"])) for it in spots}
    changed, digests = news(parts, listed)
    return list(changed.values()), digests


@callback(
    Output("sql-started", "data"),
    Input("sql-run", "data"),
    State("sql-screen", "data"),
    prevent_initial_call=True,
)
@needs(VIEWER)
def _run(wish: dict[str, Any] | None, screen: str) -> Any:
    if not wish:
        return no_update
    with reporting():
        error, seconds = (
            _number(wish["error"], "%", "Stop at error"),
            _number(wish["seconds"], "s", "Time limit"),
        )
        jobs.start(screen, wish["text"], None if error is None else error / 100, seconds)
    return wish["count"]


def _number(typed: str, unit: str, label: str) -> float | None:
    """
    >>> _number(" 0,5 % ", "%", "Stop at error"), _number("", "s", "Time limit")
    (0.5, None)
    """
    try:
        return float(typed.strip().removesuffix(unit).replace(",", ".")) if typed.strip() else None
    except ValueError:
        raise InputError(f"“{label}” takes a number, such as 2. Leave it empty for none.") from None


@callback(Output("sql-kept", "data"), Input("sql-keep", "data"), prevent_initial_call=True)
@needs(ANALYST, "change saved or standing queries")
def _keep(wish: dict[str, Any] | None) -> Any:
    if not wish:
        return no_update
    with reporting():
        concerning(f"{wish['do']} {wish.get('name', '')}")
        if wish["do"] == "save":
            toast(
                "Saved, in place of the one of that name."
                if library.save(wish["name"], wish["text"])
                else "Saved."
            )
            go(side="saved")
        elif wish["do"] == "stand":
            queries.add(wish["name"].strip(), wish["text"], Options(LIVE_WORKERS), replace=True)
            go(side="live", live=wish["name"].strip().lower(), left="", right="", row="")
        elif wish["do"] == "drop":
            queries.drop(wish["name"])
            go(**view.CLOSED)
        elif wish["do"] == "forget":
            library.forget(wish["name"])
        else:
            library.clear_history()
        return wish["count"]
    return no_update


in_browser("sql.follow", Output("sql-screen", "data"), Input("address", "data"), Input("sql-screen", "id"))
in_browser("sql.show", Input("sql-state", "data"))
in_browser("sql.kept", Input("sql-kept", "data"))
