"""A page of the answer's rows: each estimate beside its interval."""

from typing import Any

import polars as pl
from dash.development.base_component import Component

from dashboards.shell.panels import Blank
from dashboards.shell.scene import whole_number
from dashboards.shell.widgets import Tag, box, change, link, text
from dashboards.sql.words import cells, estimate, written
from vastream.core.wording import counted
from vastream.sql.online.step import Step

PAGE_ROWS, MAX_COLUMNS = 50, 40


def results(step: Step, row: str = "") -> list[Component]:
    """`row` is the address's number of the first."""
    if not (count := step.rows.height):
        raise Blank("The answer has no rows." if step.is_exact else "No rows so far. Some may yet come.")
    first = min(whole_number(row), count - 1) // PAGE_ROWS * PAGE_ROWS
    shown = slice(first, first + PAGE_ROWS)
    columns = [each for name in step.rows.columns[:MAX_COLUMNS] for each in _columns(step, name, shown)]
    if (notes := step.notes[shown]).null_count() < len(notes):
        columns.append([Tag("Th", "Note"), *(Tag("Td", it and text(it, "badge warm")) for it in notes)])
    head, *body = (Tag("Tr", list(each)) for each in zip(*columns, strict=True))
    return [box(Tag("Table", [Tag("Thead", head), Tag("Tbody", body)]), "table"), _foot(step, first)]


def _columns(step: Step, name: str, shown: slice) -> list[list[Component]]:
    """Each with its heading first."""
    column = step.rows[name][shown]
    values, kind = cells(column), "number" if column.dtype.is_numeric() else ""
    zone = [text(" (UTC)", "dim")] if column.dtype == pl.Datetime else []
    head = Tag("Th", [written(name, 60), *zone], className=kind)

    def cell(value: Any, said: str) -> Component:
        return Tag("Td", said, className=f"{kind} dim" if value is None else kind)

    if step.is_exact or name not in step.methods:
        return [[head, *(cell(it, written(it, marks="," * (name in step.methods))) for it in values)]]
    found = list(map(estimate, values, *(cells(it[name][shown]) for it in (step.low, step.high))))
    estimates = [head, *map(cell, values, (each.value for each in found))]
    if (method := step.methods[name]) == "none":
        return [
            [
                Tag("Th", [text("no interval", "method dim"), written(name, 60)], className=kind),
                *estimates[1:],
            ]
        ]
    if method in ("bound", "exact"):
        return [estimates]
    title = [text(method, "method"), "95% interval"]
    intervals = (Tag("Td", it.interval, className="interval") for it in found)
    return [estimates, [Tag("Th", title, className="interval"), *intervals]]


def _foot(step: Step, first: int) -> Component:
    count = step.rows.height
    last = min(first + PAGE_ROWS, count)
    where = f"Rows {first + 1:,} to {last:,} of {count:,}" if count > PAGE_ROWS else counted(count, "row")
    parts = [text(where + " so far" * (not step.is_exact), "where")]
    if step.is_cut:
        parts.append(text(f"The answer has more. The page keeps its first {count:,}.", "badge warm wraps"))
    if step.rows.width > MAX_COLUMNS:
        parts.append(text(f"The first {MAX_COLUMNS} of {step.rows.width:,} columns. The CSV has all."))
    if count > PAGE_ROWS:
        back = link("Previous", change(row=max(first - PAGE_ROWS, 0) or ""), "button", disabled=not first)
        parts.append(box([back, link("Next", change(row=last), "button", disabled=last == count)], "actions"))
    return box(parts, "foot")
