"""What stands beside the pictures: what each leaves out, and the key to their colours."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from dash.development.base_component import Component

from dashboards.explore.address import Showing
from dashboards.explore.amounts import rough
from dashboards.explore.scales import all_steps, colours, edge_text, labels, picking
from dashboards.shell.widgets import Tag, box, link, text
from vastream.core.errors import VastreamError
from vastream.sketches.bins import Categories, Ranges
from vastream.sql.views import Between, Step
from vastream.tables.encoding import Array
from vastream.tasks.explore.axes import Axis
from vastream.tasks.explore.boards import Drawing, Item
from vastream.tasks.explore.charts import FINER, Chart

_BULK = 0.99


def left_out(showing: Showing, chart: Chart, drawn: Drawing | VastreamError | None) -> list[Component]:
    if not isinstance(drawn, Drawing) or chart.kind == "summary":
        return []
    picture, sampling = drawn.picture, drawn.picture.sampling
    if chart.kind == "timeline":
        more = "" if picture.value.spans or not picture.value.total else ". Zoom in to see each"
        return [text(rough(picture.value.total, sampling, "span") + more)]
    counts, axis = picture.value.counts, picture.axes[0]
    if len(chart.columns) > 1:
        outside = int(counts.sum() - counts[1:-1, 1:-1].sum())
        return [text(f"{rough(outside, sampling, 'row')} empty or off the axes")] if outside else []
    empty, others, notes = int(counts[0].sum()), int(counts[-1].sum()), []
    if empty:
        notes.append(
            link(f"{rough(empty, sampling)} empty", showing.further(picking(axis.column, None, axis.type)))
        )
    if others and isinstance(axis.bins, Categories):
        notes.append(
            link(f"{rough(others, sampling)} with other values", showing.further(all_steps(axis)[-1]))
        )
    elif others:
        notes.append(text(f"{rough(others, sampling)} infinite or NaN"))
    if isinstance(axis.bins, Ranges) and (bulk := _bulk(axis, counts[1:-1])):
        notes.append(link(f"Zoom in on the middle {_BULK:.0%}", showing.further(bulk)))
    return notes


def _bulk(axis: Axis, counts: Array) -> Step | None:
    """Offered where a few far values squeeze the rest into a corner."""
    rising = counts.reshape(len(counts), -1).sum(axis=1).cumsum()
    first, last = rising.searchsorted(rising[-1] * np.array([1 - _BULK, 1 + _BULK]) / 2).tolist()
    if not isinstance(axis.bins, Ranges) or 4 * (last - first + 1) > len(rising) or len(rising) < 10 * FINER:
        return None
    low, high = (edge_text(axis.bins.edges[at], axis.type) for at in (first, last + 1))
    return Between(column=axis.column, low=low, high=high) if rising[-1] else None


def legend(drawn: Mapping[Item, Drawing | VastreamError], colour: str) -> Any:
    """One for all the charts, which share their colours."""
    bars = (
        it for chart, it in drawn.items() if isinstance(chart, Chart) and chart.kind in ("histogram", "top")
    )
    whole = max((it for it in bars if isinstance(it, Drawing)), key=lambda it: it.seen, default=None)
    if not (colour and whole):
        return ""
    axis, rows = whole.picture.axes[1], whole.picture.value.counts.sum(axis=0)
    keys = []
    for label, shade, step, count in zip(labels(axis, 30), colours(axis), all_steps(axis), rows, strict=True):
        parts = [Tag("Span", className="swatch", style={"background": shade}), label]
        wiring: dict[str, Any] = {"data-step": step.model_dump_json(exclude_none=True)}
        keys += [Tag("Button", parts, className="key", **wiring)] if count else []
    return box(keys, "line")
