"""An axis on the screen. Every type is drawn by the numbers of its bins, so no value is ever rounded.

A figure's `meta` has, for each axis, the step that chooses each bin. assets/explore.js reads it.
"""

from bisect import bisect_right
from collections.abc import Sequence
from hashlib import md5
from itertools import pairwise
from typing import Any

from dash import dcc
from dash.development.base_component import Component

from dashboards.explore.words import EMPTY, shown
from dashboards.shell.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    Figure,
    configured,
    plain,
    titled,
    translucent,
)
from dashboards.shell.words import shortened
from vastream.sketches.bins import Categories, Ranges
from vastream.sketches.edges import DAY, SECOND, round_edges
from vastream.sketches.values import Value
from vastream.sql.views import Between, Pick, Step, Where, With, any_of, written
from vastream.tables.duck import quoted
from vastream.tasks.explore.axes import Axis

_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, RED, "#b8b02c")
_RISING = ("#9ecae1", "#5ba3d0", "#2b7bba", "#7a5195", "#c8508a", "#e69f00")
# A longer value is chosen by its hash, to keep the address short.
_LONGEST = 200
# Steps cannot name a time after the year 9999.
_END_OF_DAYS = 2_932_897


def graph(name: str, figure: Figure, **meta: Any) -> Component:
    figure["layout"] |= {"meta": meta, "dragmode": "select"}
    for axis in figure["layout"].keys() & {"xaxis", "yaxis", "yaxis2"}:
        # The numbers of the bins mean nothing to a reader.
        figure["layout"][axis] |= {
            "ticklabelstandoff": 4,
            "ticklabeloverflow": "allow",
            "ticks": "",
            "hoverformat": " ",
        }
    return dcc.Graph(
        id={"picture": name}, figure=figure, config=configured(), responsive=True, className="chart"
    )


def thinned(axis: Axis, by: int) -> Axis:
    assert isinstance(axis.bins, Ranges)
    return Axis(axis.column, axis.type, Ranges(axis.bins.field, axis.bins.edges[::by]))


def labels(axis: Axis, most: int = 60) -> list[str]:
    """Of all its bins, the first and last too."""
    if isinstance(axis.bins, Categories):
        return [EMPTY, *(shown(each, axis.type, most) for each in axis.bins.values), "(others)"]
    return [EMPTY, *(_between(*each, axis.type) for each in pairwise(axis.bins.edges)), "(not finite)"]


def colours(axis: Axis) -> list[str]:
    own = _COLOURS if isinstance(axis.bins, Categories) else _RISING
    return ["#6b5d4f", *own[: axis.bins.size - 2], translucent(GREY, 0.45)]


def steps(axis: Axis) -> list[Step]:
    """Without the first and last bins."""
    if isinstance(axis.bins, Categories):
        return [picking(axis.column, each, axis.type) for each in axis.bins.values]
    edges = [edge_text(each, axis.type) for each in axis.bins.edges]
    return [Between(column=axis.column, low=low, high=high) for low, high in pairwise(edges)]


def all_steps(axis: Axis) -> list[Step]:
    """For the empty cells first, and for the rest last."""
    named = [picking(axis.column, None, axis.type), *steps(axis)]
    return [*named, With(do="except", steps=any_of(named))]


def choices(axis: Axis, **placing: float) -> dict[str, Any]:
    return {"steps": [each.model_dump(exclude_none=True) for each in steps(axis)], **placing}


def picking(column: str, value: Value, type: str) -> Step:
    if isinstance(value, str) and len(value) > _LONGEST:
        return Where(
            test=f"md5({quoted(column)}) = '{md5(value.encode(), usedforsecurity=False).hexdigest()}'"
        )
    return Pick(column=column, values=(written(value, type),))


def edge_text(edge: Value, type: str) -> str | None:
    unit = {"time": DAY, "date": 1}.get(type)
    is_beyond = unit and isinstance(edge, int) and not -719_162 * unit <= edge < _END_OF_DAYS * unit
    return None if is_beyond else written(edge, type)


def scale(axis: Axis, ticks: int = 6, letters: int = 24) -> dict[str, Any]:
    """Bin n reaches from n - 1 to n."""
    count = axis.bins.size - 2
    if isinstance(axis.bins, Categories):
        at, texts = (
            [each + 0.5 for each in range(count)],
            [plain(each) for each in labels(axis, letters)[1:-1]],
        )
    elif axis.type == "text":
        named = range(0, count, max(count // 4, 1))
        at = [each + 0.5 for each in named]
        texts = [f"from {plain(shortened(axis.bins.edges[it], 14)) or 'the first'}" for it in named]
    else:
        at, texts = round_ticks(axis.bins.edges, axis.type, ticks)
    own = {"range": [0, count], "tickvals": at, "ticktext": texts, "showgrid": False}
    return titled(name_of(axis), fixedrange=False, **own)


def name_of(axis: Axis) -> str:
    return plain(shortened(axis.column, 40)) + (" (UTC)" if axis.type == "time" else "")


def round_ticks(edges: Sequence[Any], type: str, most: int) -> tuple[list[float], list[str]]:
    ticks = [
        it for it in round_edges(edges[0], min(edges[-1], 1e308), type, most) if edges[0] <= it <= edges[-1]
    ]
    ticks = ticks or [edges[0]]

    def position(tick: Any) -> float:
        at = min(bisect_right(edges, tick), len(edges) - 1) - 1
        return float(at + share_of(tick, edges[at], edges[at + 1]))

    return [position(each) for each in ticks], _tick_texts(ticks, type)


def share_of(value: Any, low: Any, high: Any) -> float:
    """Fractions are halved lest they overflow, and whole numbers are not lest they be rounded."""
    value, low, high = (each / 2 if isinstance(each, float) else each for each in (value, low, high))
    return float((value - low) / (high - low or 1))


def _tick_texts(ticks: Sequence[Any], type: str) -> list[str]:
    texts = [shown(each, type) for each in ticks]
    if type == "integer":
        return [f"{each:,}" if abs(each) > 9_999 else str(each) for each in ticks]
    if type != "time" or all(each % DAY == 0 for each in ticks):
        return [each.removesuffix(" 00:00:00") if type == "time" else each for each in texts]
    end = None if any(each % (60 * SECOND) for each in ticks) else 16
    # The day is named when it changes.
    days = ("" if it[:10] == before[:10] else f"<br>{it[:10]}" for before, it in pairwise(["", *texts]))
    return [it[11:end] + day for it, day in zip(texts, days, strict=True)]


def _between(low: Any, high: Any, type: str) -> str:
    if type == "text":
        return f"“{low}” to {'the end' if high is None else f'“{high}”'}"
    if type in ("integer", "date"):
        first, last = shown(low, type), shown(high - 1, type)
        return first if first == last else f"{first} to {last}"
    first, last = (shown(each, type).removesuffix(" 00:00:00") for each in (low, high))
    return f"{first} to {last}"
