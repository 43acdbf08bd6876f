"""Each kind of chart as a plan: the sketch to run, and how its result becomes a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, model_validator

from vastream.core.dataset import Sketch
from vastream.core.errors import InputError
from vastream.sketches.bins import Ranges
from vastream.sketches.summary import Summary
from vastream.sketches.tally import Counted, Extent, Tally
from vastream.sketches.timeline import Timeline
from vastream.sql.views import Columns, During, Step, read
from vastream.tables.parts import Part
from vastream.tasks.explore.axes import (
    NAMES,
    Axis,
    any_axis,
    commonest_axis,
    commonest_of,
    frequencies,
    range_axis,
    steady_axis,
)
from vastream.tasks.explore.sampling import Sampling
from vastream.tasks.explore.view import View

Kind = Literal["histogram", "top", "summary", "heat", "map", "timeline"]

# What each takes, in order. Those in brackets may be left out.
ROLES: dict[Kind, tuple[str, ...]] = {
    "histogram": ("Column",),
    "top": ("Column",),
    "summary": ("Column",),
    "heat": ("Across", "Up", "(One for each)"),
    "map": ("Longitude", "Latitude"),
    "timeline": ("Start", "End", "Lanes", "(Kind)"),
}
BARS, TOP, COLOURS, MULTIPLES, LANES = 50, 10, 6, 6, 20
# The cumulative line has this many points to a bar.
FINER = 5


class Chart(BaseModel, frozen=True):
    kind: Kind
    columns: tuple[str, ...]

    @model_validator(mode="after")
    def _has_its_columns(self) -> "Chart":
        roles = ROLES[self.kind]
        if not sum(each[0] != "(" for each in roles) <= len(self.columns) <= len(roles):
            raise ValueError(f"a {self.kind} takes these columns: {', '.join(roles)}")
        return self


@dataclass(frozen=True)
class Picture:
    value: Any
    axes: tuple[Axis, ...] = ()
    # Of an estimate, whose counts are those of the sample.
    sampling: Sampling | None = None


class Plan(NamedTuple):
    sketch: Sketch[Part, Any]
    picture: Callable[[Any], Picture] = Picture


def plan(view: View, chart: Chart, colour: str = "", steps: tuple[Step, ...] = ()) -> Plan:
    """A timeline shows the range that the last of the `steps` on it chose."""
    first, *rest = chart.columns
    field, kind = view.columns[first]
    if chart.kind == "summary":
        return Plan(Summary(field))
    if chart.kind == "timeline":
        return _timeline(view, chart.columns, colour, steps)
    if chart.kind == "map":
        _check(view.columns, chart.columns, ("number", "integer"), "Coordinates are numbers")
        return _tally(range_axis(view, first, 120), range_axis(view, rest[0], 80))
    if chart.kind == "heat":
        across, up = (24, 16) if rest[1:] else (60, 40)
        axes = [_heat_axis(view, first, across), _heat_axis(view, rest[0], up)]
        return _tally(*axes, *(any_axis(view, each, MULTIPLES) for each in rest[1:]))
    colours = [steady_axis(any_axis(view, colour, COLOURS))] if colour else []
    if chart.kind == "histogram" and kind != "boolean":
        return _tally(range_axis(view, first, BARS, points_per_bar(kind)), *colours)
    if not colours and (counting := frequencies(view, field)):
        return Plan(counting, partial(_commonest, view, first))
    return _tally(commonest_axis(view, first, TOP), *colours)


def points_per_bar(type: str) -> int:
    return 1 if type == "text" else FINER


def _tally(*axes: Axis) -> Plan:
    return Plan(Tally(tuple(each.bins for each in axes)), partial(Picture, axes=axes))


def _commonest(view: View, name: str, by_id: Counted) -> Picture:
    axis, counted = commonest_of(view, name, by_id, TOP)
    return Picture(counted, (axis,))


def _heat_axis(view: View, name: str, most: int) -> Axis:
    """Names need room for their labels."""
    return any_axis(view, name, most // 3 if view.columns[name].type in NAMES else most)


def _timeline(view: View, names: tuple[str, ...], colour: str, steps: tuple[Step, ...]) -> Plan:
    start, end, lane, kind = [*names, colour or names[2]][:4]
    _check(
        view.columns, names[:2], ("time", "date", "number", "integer"), "A span's ends are times or numbers"
    )
    _check(view.columns, [end], [view.columns[start].type], "A span's ends are of one type")
    (starts, type), ends = view.columns[start], view.columns[end].field
    extent = Extent(starts).combine([view.result(Extent(each)) for each in (starts, ends)]) or (0, 0)
    # A union may bring back what an earlier zoom left out.
    for step in reversed([*takewhile(lambda each: each.do != "union", reversed(steps))]):
        if isinstance(step, During) and (step.start, step.end) == (start, end):
            extent = read(step.low, type), read(step.high, type)
    lanes, kinds = (steady_axis(commonest_axis(view, *it)) for it in ((lane, LANES), (kind, COLOURS)))
    sketch = Timeline(starts, ends, lanes.bins, kinds.bins, *extent)  # type: ignore[arg-type]
    window = Axis(start, type, Ranges(starts, extent))
    return Plan(sketch, partial(Picture, axes=(window, lanes, kinds)))


def _check(columns: Columns, names: Sequence[str], types: Sequence[str], rule: str) -> None:
    for name in names:
        if columns[name].type not in types:
            raise InputError(f"{rule}, and {name} is of type {columns[name].type}.")
