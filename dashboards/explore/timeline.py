"""Spans in lanes, coloured by kind. Where they are too many, the commonest kind at each moment."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from dash.development.base_component import Component

from dashboards.explore.amounts import rough
from dashboards.explore.scales import (
    all_steps,
    colours,
    edge_text,
    graph,
    labels,
    name_of,
    round_ticks,
    share_of,
)
from dashboards.explore.words import shown
from dashboards.shell.charts import plain, plot, tip, titled
from dashboards.shell.widgets import box
from vastream.core.wording import figure
from vastream.sketches.bins import Ranges
from vastream.sketches.edges import SECOND, round_edges
from vastream.sketches.timeline import COLUMNS, Span, Traced
from vastream.sql.views import During
from vastream.tasks.explore.charts import Chart, Picture
from vastream.tasks.explore.sampling import Sampling

# In columns, so that an instant shows.
_NARROWEST = 0.5
_FEW_LANES = 8


class _Bar(NamedTuple):
    kind: int
    left: float
    right: float
    lane: int
    # Its row within the lane, and how many rows that has.
    row: int
    rows: int
    opacity: float
    note: str


def timeline(name: str, picture: Picture, chart: Chart) -> Component:
    (window, lanes, kinds), traced = picture.axes, picture.value
    assert isinstance(window.bins, Ranges)
    low, high = window.bins.edges
    bars = list(
        _spans(traced.spans, low, high, window.type) if traced.spans else _crowded(traced, picture.sampling)
    )
    used, lane_names = sorted({each.lane for each in bars}), labels(lanes, 24)
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": plain(kind),
            "base": [it.left for it in own],
            "x": [max(it.right - it.left, _NARROWEST) for it in own],
            "y": [used.index(it.lane) + 0.1 + 0.8 * (it.row + 0.5) / it.rows for it in own],
            "width": [0.75 / it.rows for it in own],
            "marker": {"color": shade, "opacity": [it.opacity for it in own], "line": {"width": 0}},
            "customdata": [[it.left, it.right, it.lane] for it in own],
            "hovertext": [tip(kind, lane_names[it.lane], it.note) for it in own],
        }
        for at, (kind, shade) in enumerate(zip(labels(kinds, 24), colours(kinds), strict=True))
        if (own := [each for each in bars if each.kind == at])
    ]
    at, texts = round_ticks((low, high), window.type, 10)
    across = {"range": [0, COLUMNS + _NARROWEST], "tickvals": [COLUMNS * it for it in at], "ticktext": texts}
    down = {
        "tickvals": [at + 0.5 for at in range(len(used))],
        "ticktext": [plain(lane_names[it]) for it in used],
    }
    down |= {"range": [max(len(used), 2), 0], "showgrid": False}
    drawn = plot(
        traces,
        titled(name_of(window), fixedrange=False, **across),
        down,
        barmode="overlay",
        selectdirection="h",
        showlegend=kinds.column != lanes.column,
    )
    picks = [each.model_dump(exclude_none=True) for each in all_steps(lanes)]
    whole = graph(name, drawn, x=_zooms(chart, low, high, window.type), lanes=picks)
    return box(whole, "tall") if len(used) > _FEW_LANES else whole


def _spans(spans: list[Span], low: Any, high: Any, type: str) -> Iterator[_Bar]:
    """Those that overlap get rows of their own."""
    for lane, own in groupby(sorted(spans, key=lambda each: each.lane), lambda each: each.lane):
        ends: list[Any] = []
        placed = []
        for span in own:
            row = next((at for at, end in enumerate(ends) if end <= span.start), len(ends))
            ends[row : row + 1] = [span.end]
            placed.append((span, row))
        for span, row in placed:
            left, right = (min(max(COLUMNS * share_of(it, low, high), 0), COLUMNS) for it in span[:2])
            length = (
                f"{figure((span.end - span.start) / SECOND)} s" if type == "time" else shown(span.end, type)
            )
            note = f"from {shown(span.start, type)}, {'for' if type == 'time' else 'to'} {length}"
            yield _Bar(span.kind, left, right, lane, row, len(ends), 1, note)


def _crowded(traced: Traced, sampling: Sampling | None) -> Iterator[_Bar]:
    counts, kinds = traced.busy.sum(axis=1), traced.busy.argmax(axis=1)
    for lane, column in zip(*(each.tolist() for each in counts.nonzero()), strict=True):
        count = int(counts[lane, column])
        opacity, note = (
            round(0.3 + 0.7 * count / counts.max(), 2),
            f"the commonest of {rough(count, sampling, 'span')}",
        )
        yield _Bar(int(kinds[lane, column]), column, column + 1, lane, 0, 1, opacity, note)


def _zooms(chart: Chart, low: Any, high: Any, type: str) -> dict[str, Any]:
    """A zoom ends at round values."""
    edges, (start, end) = round_edges(low, high, type, COLUMNS), chart.columns[:2]
    texts = [edge_text(each, type) or ("9999-12-31" if each > 0 else "0001-01-01") for each in edges]
    first, last = (COLUMNS * share_of(each, low, high) for each in (edges[0], min(edges[-1], 1e308)))
    steps = [During(start=start, end=end, low=a, high=b).model_dump() for a, b in pairwise(texts)]
    return {"steps": steps, "origin": first, "width": (last - first) / len(steps) or 1}
