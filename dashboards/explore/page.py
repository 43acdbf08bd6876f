"""Its layout, and the beat that fills it: quick while pictures are being drawn, and slow after."""

from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import Any
from urllib.parse import urlencode

import duckdb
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

from dashboards.explore import download, tools, welcome
from dashboards.explore.address import MAX_CHARTS, Showing, lineage_of
from dashboards.explore.cards import card
from dashboards.explore.notes import legend
from dashboards.explore.sheet import sheet
from dashboards.explore.submitting import problem
from dashboards.explore.trail import size, trail
from dashboards.shell.access import VIEWER, needs
from dashboards.shell.actions import in_browser
from dashboards.shell.notices import outage_notices
from dashboards.shell.panels import guarded, news
from dashboards.shell.pulse import Screen
from dashboards.shell.scene import Query
from dashboards.shell.widgets import box, change, grid, link, spot
from dashboards.shell.words import percent
from vastream.core.config import home
from vastream.core.errors import VastreamError
from vastream.sql.errors import explained
from vastream.tables.table import Table
from vastream.tasks.explore.boards import board_for
from vastream.tasks.explore.opening import table_or_progress
from vastream.tasks.explore.view import View
from vastream.tasks.tables import catalog

ROUTES = [download.routes, welcome.routes]
# In milliseconds.
BUSY_BEAT, IDLE_BEAT = 100, 2_000
# How long a beat waits for whole pictures, before it sends what there is.
_PATIENCE_SECONDS = 0.15
_LIST_SECONDS = 10


def screen(query: Query) -> Screen:
    # The last heading has vastream's own tables, which are no reason to skip the welcome.
    name = query.get("table") or next((it for names in [*catalog().values()][:-1] for it in names), "")
    if not name or query.get("phase") == "add":
        return Screen(welcome.welcome(), notices=outage_notices() or "")
    return Screen(
        _layout(), notices=outage_notices() or "", change="" if query.get("table") else change(table=name)
    )


def _layout() -> Component:
    def place(name: str, kind: str = "spot") -> Component:
        return spot({"spot": name}, kind)

    top = [box([place("table"), place("size"), place("sharing", "actions")], "line")]
    top += [box([place("tools"), place("aside")], "line"), place("form"), place("trail")]
    rows = [
        html.Header([html.H2("Rows"), box([place("finder"), place("hidden")], "line")]),
        place("sheet", "panel"),
    ]
    parts = [
        box(top, "card controls"),
        place("notice"),
        place("legend"),
        box([place(f"chart{at}") for at in range(MAX_CHARTS)], "pictures"),
        html.Section(rows, id="sheet", className="card"),
        *(dcc.Store(id=f"explore-{name}") for name in ("screen", "drawn")),
        dcc.Interval(id="explore-beat", interval=BUSY_BEAT),
    ]
    return grid("explore", parts)


@callback(
    Output({"spot": ALL}, "children"),
    Output("explore-drawn", "data"),
    Output("explore-beat", "interval"),
    Input("address", "data"),
    Input("explore-beat", "n_intervals"),
    Input("explore-screen", "data"),
    State({"spot": ALL}, "id"),
    State("explore-drawn", "data"),
    running=[(Output("explore-beat", "disabled"), True, False)],
)
@needs(VIEWER)
def _beat(address: dict[str, Any], _: int, screen: str, spots: list[dict[str, str]], drawn: Any) -> Any:
    if not (screen and address["query"].get("table")):
        return no_update
    try:
        parts, is_busy = _parts(address["query"], screen)
    except (VastreamError, duckdb.Error) as error:
        parts, is_busy = (
            {"notice": _refusal(explained(error) if isinstance(error, duckdb.Error) else error)},
            False,
        )
    parts["table"] = guarded(
        lambda: _table_choice(home(), address["query"]["table"], monotonic() // _LIST_SECONDS)
    )
    changed, digests = news({each["spot"]: parts.get(each["spot"], "") for each in spots}, drawn)
    return list(changed.values()), digests, BUSY_BEAT if is_busy else IDLE_BEAT


@lru_cache(16)
def _table_choice(_: Path, shown: str, __: float) -> Component:
    """Kept for a while, since listing the tables asks every stream."""
    return tools.table_choice(catalog(), shown)


def _parts(query: Query, screen: str) -> tuple[dict[str, Any], bool]:
    lineage = lineage_of(query)
    if not isinstance(table := table_or_progress(lineage.table), Table):
        return {"notice": box(f"Copying its rows from the archive: {percent(table)}", "card blank")}, True
    showing = Showing(query, lineage, View.of(table, lineage))
    board = board_for(screen, showing.view, showing.wish)
    is_busy, drawn = not board.done.wait(_PATIENCE_SECONDS), dict(board.drawn)
    rows = urlencode({name: query[name] for name in ("table", "computed", "steps") if name in query})
    return {
        "size": size(board),
        "sharing": tools.sharing(f"{download.PATH}?{rows}"),
        "tools": tools.tools(showing),
        "aside": tools.set_aside(showing),
        "form": tools.form(showing),
        "trail": trail(showing),
        "legend": legend(drawn, showing.wish.colour),
        "finder": tools.finder(),
        "hidden": tools.hidden_columns(showing),
        "sheet": guarded(lambda: sheet(showing, drawn.get(showing.sheet))),
        **{f"chart{at}": card(showing, each, drawn.get(each)) for at, each in enumerate(showing.charts)},
    }, is_busy


def _refusal(error: VastreamError) -> Component:
    afresh = change(**dict.fromkeys(("steps", "computed", "charts", "kept", "shown", "sort"), ""))
    return box(
        [*problem(error), box(["Go back, choose another table, or ", link("start afresh", afresh), "."], "")],
        "card blank",
    )


_FIGURES = State({"picture": ALL}, "figure")
in_browser("explore.screen", Output("explore-screen", "data"), Input("explore-screen", "id"))
in_browser("explore.choose", Input({"picture": ALL}, "clickData"), _FIGURES)
in_browser("explore.choose", Input({"picture": ALL}, "selectedData"), _FIGURES)
