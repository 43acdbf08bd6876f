"""The spreadsheet: a page of rows, with its headings, scroll bar and page buttons."""

from typing import Any

from dash.development.base_component import Component

from dashboards.explore.address import TOP, Showing, spelled
from dashboards.explore.cards import NO_ROWS, picture_of, seen
from dashboards.explore.scales import picking
from dashboards.explore.words import shown
from dashboards.shell.panels import Blank
from dashboards.shell.widgets import Tag, box, change, icon, labelled, link, text
from dashboards.shell.words import shortened
from vastream.core.errors import VastreamError
from vastream.sketches.order import Row
from vastream.sketches.sheet import CONFIDENCE, PIXELS, Page
from vastream.tasks.explore.boards import Drawing
from vastream.tasks.explore.paging import PAGE_ROWS

# How much of a long cell its tip has.
_TIP = 1_000


def sheet(showing: Showing, drawn: Drawing | VastreamError | None) -> list[Component]:
    page, is_found = picture_of(drawn).value
    if not page.total:
        raise Blank(NO_ROWS)
    rows, names = page.rows[:PAGE_ROWS], showing.sheet.shown
    head = Tag("Tr", [Tag("Th", "Count", className="number"), *(_heading(showing, each) for each in names)])
    body = [_row(showing, row, is_found=is_found and not at, is_first=not at) for at, row in enumerate(rows)]
    grid = box(Tag("Table", [Tag("Thead", head), Tag("Tbody", body)]), "table")
    last = page.before + sum(each.copies for each in rows)
    where = f"Rows {page.before + 1:,} to {last:,} of {page.total:,}" if rows else "Past the last row"
    missed = [text("No row has that.", "failed")] if showing.sheet.find and not is_found else []
    buttons = [
        link(
            [icon("chevron-left"), "Previous"],
            _to(page, rows, back="1"),
            "button",
            id="page-back",
            disabled=not page.before,
        ),
        link(
            ["Next", icon("chevron-right")],
            _to(page, page.rows[PAGE_ROWS:]),
            "button",
            id="page-on",
            disabled=last == page.total,
        ),
    ]
    foot = box([*buttons, text(where, "where"), *missed, seen(drawn)], "foot")
    return [box([grid, _scroll_bar(page, rows)], "rows"), foot]


def place(page: Page, rows: list[Row]) -> dict[str, str]:
    """The share is for when the row is gone."""
    row = ".".join(map(str, rows[0].place)) if rows else ""
    return TOP | {"row": row, "at": f"{page.before / page.total:.6f}" if page.before else ""}


def _to(page: Page, rows: list[Row], **more: str) -> str:
    return change(**place(page, rows) | more)


def _heading(showing: Showing, name: str) -> Component:
    """A click sorts by it first, and keeps the earlier orders to break ties."""
    sort = [each for each in showing.sheet.sort if each[0] in showing.sheet.shown]
    at = next((at for at, (column, _) in enumerate(sort) if column == name), None)
    mark = "" if at is None else "↑↓"[sort[at][1]] + (str(at + 1) if sort[1:] else "")
    resorted = [(name, at == 0 and not sort[0][1]), *(each for each in sort if each[0] != name)][:4]
    kind = showing.view.columns[name].type
    title = [shortened(name, 40), text(" (UTC)" * (kind == "time"), "dim"), text(mark, "order")]
    parts = [
        link(title, change(**TOP, sort=spelled("sort", resorted)), "sorter", title=f"Sort by {name[:_TIP]}")
    ]
    if others := [each for each in showing.sheet.shown if each != name]:
        parts.append(
            link(
                icon("x"),
                change(**TOP, shown=spelled("shown", others)),
                "switch",
                **labelled(f"Hide {name[:40]}"),
            )
        )
    order: dict[str, Any] = {"aria-sort": "descending" if sort[0][1] else "ascending"} if at == 0 else {}
    return Tag("Th", parts, className=_aligned(kind), **order)


def _row(showing: Showing, row: Row, *, is_found: bool, is_first: bool) -> Component:
    values = dict(zip(showing.sheet.columns, row.values, strict=True))
    cells = [Tag("Td", f"{row.copies:,}", className="number" + " dim" * (row.copies == 1))]
    for name in showing.sheet.shown:
        value, kind = values[name], showing.view.columns[name].type
        said = shown(value, kind, _TIP)
        if isinstance(value, str) and len(value) > _TIP:
            said = f"{value[:_TIP]}… ({len(value):,} characters)"
        step: dict[str, Any] = {"data-step": picking(name, value, kind).model_dump_json(exclude_none=True)}
        if is_first and name == showing.sheet.shown[0]:
            # The arrow keys reach the others.
            step["tabIndex"] = 0
        style = _aligned(kind) + " dim" * (value is None)
        cells.append(Tag("Td", said[:200], className=style, title=said if len(said) > 40 else "", **step))
    return Tag("Tr", cells, className="found" * is_found)


def _scroll_bar(page: Page, rows: list[Row]) -> Component:
    beyond = page.total - sum(each.copies for each in rows)
    share = page.before / beyond if beyond else 0
    about: dict[str, Any] = {"aria-valuenow": round(100 * share), **labelled("Position in the rows")}
    title = f"Lands within 1/{PIXELS} of the rows, {CONFIDENCE:.0%} of the time"
    return Tag(
        "Div", className="scroll", style={"--at": share}, role="slider", tabIndex=0, title=title, **about
    )


def _aligned(kind: str) -> str:
    return "number" if kind in ("integer", "number") else ""
