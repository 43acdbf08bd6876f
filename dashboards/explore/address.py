"""What Explore's address says, and the changes to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from dashboards.shell.scene import Query
from dashboards.shell.widgets import change
from vastream.core.errors import InputError
from vastream.sketches.order import Place
from vastream.sql.views import MAX_COMPUTED, MAX_STEPS, MAX_TEXT, Lineage, Match, Step
from vastream.tasks.explore.boards import COUNT, Wish
from vastream.tasks.explore.charts import Chart
from vastream.tasks.explore.paging import Sheet
from vastream.tasks.explore.suggesting import suggested
from vastream.tasks.explore.view import View

MAX_CHARTS, MAX_SHOWN, FIRST_SHOWN = 20, 100, 30
# Where the sheet is means nothing in another view or order.
TOP = dict.fromkeys(("row", "at", "back", "again", "find", "pattern"), "")


def _listing(kind: Any, most: int) -> TypeAdapter[Any]:
    return TypeAdapter(Annotated[tuple[kind, ...], Field(max_length=most)])


_LISTS = {
    "steps": _listing(Step, MAX_STEPS),
    "kept": _listing(Step, MAX_STEPS),
    "computed": _listing(tuple[str, str], MAX_COMPUTED),
    "charts": _listing(Chart, MAX_CHARTS),
    "shown": _listing(str, MAX_SHOWN),
    "sort": _listing(tuple[str, bool], MAX_SHOWN),
}


def listed(query: Query, name: str) -> Any:
    """None if it is not there."""
    try:
        return _LISTS[name].validate_json(query[name]) if query.get(name) else None
    except ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Tuple", "It")
        raise InputError(f'the address has "{name}" that cannot be read. {problem}.') from None


def spelled(name: str, items: Sequence[Any]) -> str:
    """Refuses what could not be read back."""
    text = _LISTS[name].dump_json(tuple(items), exclude_none=True).decode()
    return text if listed({name: text}, name) is not None else ""


def lineage_of(query: Query) -> Lineage:
    computed, steps = (listed(query, each) or () for each in ("computed", "steps"))
    return Lineage(table=query.get("table", ""), computed=computed, steps=steps)


def to_steps(steps: Sequence[Step], **more: str) -> str:
    return change(
        **TOP | more, steps=_LISTS["steps"].dump_json(tuple(steps), exclude_none=True) if steps else ""
    )


@dataclass(frozen=True)
class Showing:
    query: Query
    lineage: Lineage
    view: View

    @property
    def names(self) -> list[str]:
        return list(self.view.columns.all)

    @cached_property
    def charts(self) -> tuple[Chart, ...]:
        given = listed(self.query, "charts")
        return suggested(self.view.table) if given is None else tuple(dict.fromkeys(given))

    @cached_property
    def sheet(self) -> Sheet:
        """Unless told otherwise, it has the newest rows first."""
        query, types = self.query, self.view.table.manifest.columns
        first = (*islice(types, FIRST_SHOWN), *(name for name, _ in self.lineage.computed))
        shown = tuple(each for each in listed(query, "shown") or () if each in self.names) or first
        newest = tuple((name, True) for name in shown if types.get(name) == "time")[:1]
        place = re.fullmatch(r"(\w+)\.(\d{1,9})\.(\d{1,9})", query.get("row", ""))
        share = re.fullmatch(r"[01](\.\d+)?", query.get("at", ""))
        sought = query.get("find", "")[:MAX_TEXT]
        return Sheet(
            shown,
            listed(query, "sort") or newest,
            Place(place[1], int(place[2]), int(place[3])) if place else None,
            float(share[0]) if share else 0,
            bool(query.get("back")),
            Match(text=sought, pattern=bool(query.get("pattern"))) if sought else None,
            bool(query.get("again")),
        )

    @property
    def wish(self) -> Wish:
        colour = self.query.get("colour", "")
        return Wish(self.lineage, (COUNT, *self.charts, self.sheet), colour if colour in self.names else "")

    def further(self, step: Step, **more: str) -> str:
        return to_steps([*self.lineage.steps, step], **more)
