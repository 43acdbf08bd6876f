"""The tools above the charts and the sheet, and the form that each opens."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from dashboards.explore.address import Showing, spelled
from dashboards.explore.cards import KINDS
from dashboards.shell.widgets import (
    SELECT,
    box,
    change,
    control,
    download_button,
    labelled,
    link,
    tabs,
    way_out,
)
from dashboards.shell.words import shortened
from vastream.tasks.explore.charts import ROLES

_TOOLS = {"histogram": "Add chart", "filter": "Filter", "column": "Add column", "sample": "Sample"}
_LANGUAGE = "SQL on one row: + - * /, AND, OR, CASE, LIKE, round, lower, split_part, regexp_extract, hour…"


def tools(showing: Showing) -> list[Component]:
    modes = [{"value": "keep", "label": "Keep"}, {"value": "exclude", "label": "Exclude"}]
    mode = dmc.SegmentedControl(
        id=control("mode", "keep"), data=modes, size="xs", **labelled("What a click does")
    )
    colour = _choice(
        control("colour"), showing.names, placeholder="Colour by", clearable=True, **labelled("Colour by")
    )
    buttons = [link(title, change(tool=tool), "button") for tool, title in _TOOLS.items()]
    return [mode, colour, *buttons]


def set_aside(showing: Showing) -> Component:
    about = "To unite or intersect it with another view, or take it from one"
    return link(
        "Set this view aside", change(kept=spelled("steps", showing.lineage.steps)), "button", title=about
    )


def form(showing: Showing) -> Any:
    """Its entries are read in order, by `submitting`."""
    tool, above = showing.query.get("tool", ""), []
    if roles := ROLES.get(tool):  # type: ignore[call-overload]
        above = [box(tabs("tool", KINDS, tool), "phases")]
        fields = [
            _choice(
                {"entry": at}, showing.names, label=role.strip("()"), placeholder="None" * (role[0] == "(")
            )
            for at, role in enumerate(roles)
        ]
    elif tool == "filter":
        fields = [_expression(0, "Keep the rows where", "size > 10 AND name LIKE 'a%'")]
    elif tool == "column":
        fields = [
            dmc.TextInput(id={"entry": 0}, label="Name", size="xs"),
            _expression(1, "Expression", "size / 1024"),
        ]
    elif tool == "sample":
        fields = [
            dmc.NumberInput(id={"entry": 0}, label="Percent of the rows", value=10, min=0, max=100, size="xs")
        ]
    else:
        return ""
    apply = html.Button("Apply", id={"submit": tool}, className="button primary")
    cancel = way_out("Cancel", change(tool=""))
    return box(
        [*above, box([*fields, apply, cancel], "entries"), html.Div(id="explore-problem", role="alert")],
        "form",
    )


def finder() -> list[Component]:
    sought = dmc.TextInput(id={"sought": "text"}, placeholder="Find", size="xs", **labelled("Text to find"))
    pattern = dmc.Checkbox(id={"sought": "pattern"}, label="Pattern", size="xs", checked=False)
    buttons = [
        html.Button(title, id={"find": how}, className="button")
        for how, title in {"next": "Find next", "only": "Only matches"}.items()
    ]
    return [sought, pattern, *buttons]


def hidden_columns(showing: Showing) -> Any:
    hidden = [each for each in showing.names if each not in showing.sheet.shown]
    return (
        _choice({"reveal": 0}, hidden, placeholder="Show a column", **labelled("Show a column"))
        if hidden
        else ""
    )


def table_choice(tables: dict[str, list[str]], shown: str) -> Component:
    if not any(shown in names for names in tables.values()):
        tables = {"From a link": [shown], **tables}
    groups = [{"group": heading, "items": names} for heading, names in tables.items() if names]
    chooser: Component = dmc.Select(
        id=control("table"), data=groups, searchable=True, **SELECT, **labelled("Table")
    )
    return chooser


def sharing(address: str) -> list[Component]:
    copy = html.Button("Copy link", id="copy-link", className="button", disable_n_clicks=True)
    return [copy, download_button(address)]


def _choice(id: dict[str, Any], names: Sequence[str], **props: Any) -> Component:
    data = [{"value": each, "label": shortened(each, 60)} for each in names]
    chooser: Component = dmc.Select(
        id=id, data=data, searchable=True, limit=200, size="xs", **SELECT, **props
    )
    return chooser


def _expression(at: int, label: str, example: str) -> Component:
    field: Component = dmc.TextInput(
        id={"entry": at}, label=label, description=_LANGUAGE, placeholder=example, size="xs", className="long"
    )
    return field
