"""Beside the editor: the tables, examples and queries. assets/sql.js works the buttons."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from dash.development.base_component import Component

from dashboards.shell.panels import Blank, guarded
from dashboards.shell.scene import Query
from dashboards.shell.widgets import Tag, box, change, icon, labelled, link, tabs, text
from dashboards.sql.words import opening_comment
from vastream.core.wording import when
from vastream.tasks.sql.examples import examples
from vastream.tasks.sql.library import library
from vastream.tasks.sql.schema import columns_of, spelled
from vastream.tasks.standing.queries import listed
from vastream.tasks.tables import catalog

TABS = ("tables", "examples", "history", "saved", "live")
MAX_COLUMNS = 300

Catalog = Mapping[str, Sequence[str]]


def sides(query: Query) -> list[Component]:
    return tabs("side", {it: it.title() for it in TABS}, _tab(query), default=TABS[0])


def listing(query: Query) -> list[Component]:
    if draw := {"history": _history, "saved": _saved, "live": _live}.get(tab := _tab(query)):
        return draw()
    table = _chosen(tables := catalog(), query)
    return _tables(tables, table) if tab == "tables" else _examples(table)


def invitation(query: Query) -> list[Component]:
    """In place of an answer, before the first run."""
    promise = box("Run a query, and an estimate comes at once. It tightens until it is exact.", "")
    if not (table := _chosen(catalog(), query)):
        return [promise, box(_no_tables(), "")]
    buttons = [_button(it.title, "button", query=it.text) for it in examples(table)]
    return [promise, box(["Examples on ", Tag("B", table), ":"], ""), box(buttons, "actions")]


def _tab(query: Query) -> str:
    return query["side"] if query.get("side") in TABS else TABS[0]


def _chosen(tables: Catalog, query: Query) -> str:
    """The address's, else the first that is not vastream's own."""
    if any(query.get("table") in names for names in tables.values()):
        return query["table"]
    return next((it for names in [*tables.values()][:-1] for it in names), "")


def _no_tables() -> list[Any]:
    return ["You have no tables yet. ", link("Add data", change(phase="add")), " to bring a file."]


def _tables(tables: Catalog, chosen: str) -> list[Component]:
    parts = []
    for heading, names in tables.items():
        parts.append(box(heading, "heading"))
        if not names:
            parts.append(box(_no_tables(), "about"))
        for name in names:
            about = labelled(f"Show the columns of {name}") | {"aria-expanded": str(name == chosen).lower()}
            opener = link(icon("chevron-right"), change(table=name), "opener", **about)
            parts.append(
                box([opener, _button(name, "name", insert=spelled(name), change=change(table=name))], "of")
            )
            if name == chosen:
                parts.append(box(guarded(lambda: _columns(chosen)), "columns"))
    return parts


def _columns(table: str) -> list[Component]:
    columns = columns_of(table)
    found = [
        _button([text(name), text(kind, "dim")], "name", insert=spelled(name))
        for name, kind in islice(columns.items(), MAX_COLUMNS)
    ]
    more = len(columns) - len(found)
    return [*found, *[box(f"And {more:,} more, which the editor completes.", "about")] * (more > 0)]


def _examples(table: str) -> list[Component]:
    if not table:
        return [box(_no_tables(), "about")]
    about = box(["On ", Tag("B", table), ". Choose another under Tables."], "about")
    return [about, *(_query(text(each.title, "title"), each.text) for each in examples(table))]


def _history() -> list[Component]:
    if not (history := library().history):
        raise Blank("The queries that you run are listed here.")
    entries = [_query(text(f"{when(it.time.replace(second=0))} UTC", "dim small"), it.text) for it in history]
    return [*entries, _button("Clear the history", "link", clear="history")]


def _saved() -> list[Component]:
    if not (saved := library().saved):
        raise Blank("Press Save to keep a query here, under a name.")

    def entry(name: str) -> Component:
        remove = _button(icon("x"), "opener", f"Delete {name}", forget=name)
        return box([_query(text(name, "title"), saved[name].text, name=name), remove], "of")

    return [entry(name) for name in sorted(saved, key=str.casefold)]


def _live() -> list[Component]:
    if (standing := listed()).is_empty():
        raise Blank("Press Keep live, and a query's answer follows its tables as rows come.")
    return [
        link(
            [
                text([name, text(f" {state}", "dim small")], "title"),
                Tag("Code", (opening_comment(asked or "") or " ".join((asked or "").split()))[:160]),
            ],
            change(live=name, left="", right="", row=""),
            "query",
        )
        for name, state, asked in standing.select("query", "state", "text").rows()
    ]


def _query(title: Component, query: str, **data: str) -> Component:
    return _button([title, Tag("Code", " ".join(query.split())[:160])], "query", query=query, **data)


def _button(children: Any, kind: str, label: str = "", /, **data: str) -> Component:
    props = {f"data-{name}": value for name, value in data.items()} | (labelled(label) if label else {})
    return Tag("Button", children, className=kind, type="button", **props)
