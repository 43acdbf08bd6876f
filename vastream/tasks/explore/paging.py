"""Moves through a view's rows in order: by page, by scroll bar, or to what is sought."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from vastream.core.errors import InputError
from vastream.sketches.order import Order, Place, Row
from vastream.sketches.sheet import Marks, NextRows, Page, row_at, sampled_share
from vastream.sketches.tally import Tally
from vastream.sketches.values import Value, looked_up
from vastream.sql.views import Match
from vastream.tables.column import ordered
from vastream.tables.conditions import Sampled
from vastream.tables.memory import memory
from vastream.tasks.explore.charts import Picture, Plan
from vastream.tasks.explore.view import View

PAGE_ROWS = 20
# A sample that the user has taken must not decide the scroll bar's.
_SCROLL_SEED = 1 << 40


@dataclass(frozen=True)
class Sheet:
    """Rows that are equal in the `shown` columns are folded. Those not sorted by break ties."""

    shown: tuple[str, ...]
    # Each one's name, and whether it descends.
    sort: tuple[tuple[str, bool], ...] = ()
    # Where it begins: at a row, or failing that at a share of the rows.
    row: Place | None = None
    share: float = 0
    # From there: a page back, or on to a match. If `again`, to one after the first row.
    back: bool = False
    find: Match | None = None
    again: bool = False

    @property
    def columns(self) -> dict[str, bool]:
        first = {name: descending for name, descending in self.sort if name in self.shown}
        return first | {name: False for name in self.shown if name not in first}


class Paged(NamedTuple):
    # Values are in the order of the sheet's `columns`. A row more than is shown begins the next page.
    page: Page
    is_found: bool


def plan_page(view: View, sheet: Sheet) -> Plan:
    if not sheet.shown:
        raise InputError("choose at least one column.")
    order = Order(tuple(view.columns[name].field for name in sheet.columns), tuple(sheet.columns.values()))
    start = (sheet.row and _values_at(view, order, sheet.row)) or _scrolled(view, order, sheet.share)
    if start and sheet.back:
        start = _page_before(view, order, start)
    found = _match(view, order, sheet, start) if sheet.find else None
    sketch = NextRows(order, PAGE_ROWS + 1, found.values if found else start)
    return Plan(sketch, lambda page: Picture(Paged(page, found is not None)))


def _values_at(view: View, order: Order, place: Place) -> tuple[Value, ...] | None:
    """Remembered, since a growing table's segments are merged into new ones. None if it is gone."""

    def read() -> tuple[Value, ...]:
        segment = next(each for each in view.table.segments if each.id == place.segment)
        columns = [segment.column(each) for each in order.fields]
        return tuple(looked_up(it.dictionary, it.ids([place.chunk])[[place.position]])[0] for it in columns)

    with suppress(StopIteration, IndexError):
        return memory().results.kept((place, order.fields), read)
    return None


def _scrolled(view: View, order: Order, share: float) -> tuple[Value, ...] | None:
    if share >= 1:
        return _page_before(view, order, None)
    if share <= 0:
        return None
    sample = Sampled(sampled_share(int(view.result(Tally()).counts)), _SCROLL_SEED)
    # Each part gives as many marks, so there is just one for each segment.
    sampled = replace(view.narrowed(sample.share == 1 or sample), part_rows=max(view.table.rows, 1))
    marks = sampled.result(Marks(order))
    return row_at(marks, share).values if marks else None


def _page_before(view: View, order: Order, start: tuple[Value, ...] | None) -> tuple[Value, ...] | None:
    rows = view.result(NextRows(order._replace(backward=True), PAGE_ROWS + bool(start), start)).rows
    return rows[-1].values if rows else None


def _match(view: View, order: Order, sheet: Sheet, start: tuple[Value, ...] | None) -> Row | None:
    """After the last, it goes round to the first."""
    assert sheet.find
    matches = view.narrowed(view.columns.selected([sheet.find]))
    rows = matches.result(NextRows(order, 2, start)).rows
    if sheet.again and rows and start and list(map(ordered, rows[0].values)) == list(map(ordered, start)):
        rows = rows[1:]
    return next(iter(rows or matches.result(NextRows(order, 1)).rows), None)
