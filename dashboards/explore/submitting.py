"""What the forms' buttons do: check what was entered, and change the address."""

from collections.abc import Iterator
from contextlib import contextmanager
from random import randrange
from typing import Any

from dash import ALL, Input, State, callback, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from dashboards.explore.address import TOP, Showing, lineage_of, spelled
from dashboards.explore.sheet import place
from dashboards.shell.access import VIEWER, needs
from dashboards.shell.actions import go, pressed, reporting
from dashboards.shell.widgets import Tag, box
from dashboards.shell.words import sentence
from vastream.core.errors import InputError, VastreamError
from vastream.sql.expressions import BadExpression
from vastream.sql.views import MAX_TEXT, Columns, Match, Sample, Step, Where
from vastream.tasks.explore.boards import Drawn, board_for
from vastream.tasks.explore.charts import ROLES, Chart
from vastream.tasks.explore.view import View
from vastream.tasks.tables import current_table

_ADDRESS = State("address", "data")


@callback(
    Input({"submit": ALL}, "n_clicks"), State({"entry": ALL}, "value"), _ADDRESS, prevent_initial_call=True
)
@needs(VIEWER)
def _submit(_: list[int], entries: list[Any], address: dict[str, Any]) -> None:
    tool = pressed()["submit"]
    with _marking():
        showing = _showing(address)
        if tool == "column":
            _add_column(showing, (entries[0] or "").strip(), entries[1] or "")
        elif tool == "filter":
            _take(showing, Where(test=entries[0] or ""))
        elif tool == "sample":
            _take(showing, _sample(entries[0]))
        else:
            _add_chart(showing, tool, entries)


@callback(
    Input({"find": ALL}, "n_clicks"),
    State({"sought": "text"}, "value"),
    State({"sought": "pattern"}, "checked"),
    State("explore-screen", "data"),
    _ADDRESS,
    prevent_initial_call=True,
)
@needs(VIEWER)
def _find(_: list[int], text: str | None, pattern: bool, screen: str, address: dict[str, Any]) -> None:
    how = pressed()["find"]
    with reporting():
        if not text or len(text) > MAX_TEXT:
            raise InputError(f"type what to find, in at most {MAX_TEXT:,} characters.")
        showing, match = _showing(address), Match(text=text, pattern=bool(pattern))
        if how == "only":
            return _take(showing, match)
        drawn = board_for(screen, showing.view, showing.wish).drawn.get(showing.sheet)
        page = drawn.picture.value.page if isinstance(drawn, Drawn) else None
        again = "1" * (showing.sheet.find == match)
        here = place(page, page.rows) if page else TOP
        go(**here | {"find": text, "pattern": "1" * match.pattern, "again": again})
    return None


@callback(Input({"reveal": ALL}, "value"), _ADDRESS, prevent_initial_call=True)
@needs(VIEWER)
def _reveal(chosen: list[str | None], address: dict[str, Any]) -> None:
    if not any(chosen):
        raise PreventUpdate
    with reporting():
        go(**TOP, shown=spelled("shown", [*_showing(address).sheet.shown, *chosen]))


def _showing(address: dict[str, Any]) -> Showing:
    lineage = lineage_of(address["query"])
    return Showing(address["query"], lineage, View.of(current_table(lineage.table), lineage))


def _take(showing: Showing, step: Step) -> None:
    showing.view.columns.selected([step])
    go(**TOP, tool="", steps=spelled("steps", [*showing.lineage.steps, step]))


def _sample(percent: Any) -> Sample:
    try:
        return Sample(share=float(percent) / 100, seed=randrange(1_000_000))
    except (TypeError, ValueError):
        raise InputError("give a percentage above 0, and at most 100.") from None


def _add_column(showing: Showing, name: str, expression: str) -> None:
    computed = [*showing.lineage.computed, (name, expression)]
    Columns.of(showing.view.table.manifest.columns, computed)
    shown = spelled("shown", [*showing.sheet.shown, name]) if showing.query.get("shown") else ""
    go(**TOP, tool="", computed=spelled("computed", computed), shown=shown)


def _add_chart(showing: Showing, kind: Any, names: list[str | None]) -> None:
    if missing := [
        role for role, name in zip(ROLES[kind], names, strict=True) if not name and role[0] != "("
    ]:
        raise InputError(f"choose a column for “{missing[0]}”.")
    chart = Chart(kind=kind, columns=tuple(filter(None, names)))
    go(tool="", charts=spelled("charts", [chart, *(each for each in showing.charts if each != chart)]))


@contextmanager
def _marking() -> Iterator[None]:
    try:
        yield
    except VastreamError as error:
        set_props("explore-problem", {"children": problem(error)})


def problem(error: VastreamError) -> list[Component]:
    """A bad expression is shown with its fault marked."""
    said = box(sentence(error), "failed")
    if not isinstance(error, BadExpression):
        return [said]
    text, start, end = error.text, error.start, error.end
    return [box([text[:start], Tag("Mark", text[start:end] or " "), text[end:]], "raw"), said]
