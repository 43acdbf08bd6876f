"""A chart's card: its title, its picture, what the picture leaves out, and how much it has seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from dashboards.explore import bars, grids
from dashboards.explore.address import Showing, spelled
from dashboards.explore.scales import all_steps, colours, edge_text, labels, picking
from dashboards.explore.timeline import timeline
from dashboards.explore.words import percent, shortened, shown
from dashboards.shell.panels import Blank, guarded
from dashboards.shell.widgets import Tag, box, change, icon, labelled, link, table, text
from vastream.core.errors import VastreamError
from vastream.core.wording import counted
from vastream.sketches.bins import Categories, Ranges
from vastream.sketches.summary import KEPT_HASHES, Summarised
from vastream.sql.views import Between, Step
from vastream.tables.encoding import Array
from vastream.tasks.explore.axes import Axis
from vastream.tasks.explore.boards import Drawn, Item
from vastream.tasks.explore.charts import FINER, Chart, Kind, Picture

KINDS: dict[Kind, str] = {
    "histogram": "Histogram",
    "top": "Commonest",
    "summary": "Summary",
    "heat": "Heat map",
    "map": "Map",
    "timeline": "Timeline",
}
NO_ROWS = "No rows are in this view."
_BULK = 0.99


def card(showing: Showing, chart: Chart, drawn: Drawn | VastreamError | None) -> Component:
    def to(*others: Chart) -> str:
        return change(
            charts=spelled(
                "charts", [new for it in showing.charts for new in (others if it == chart else [it])]
            )
        )

    switches = [
        link(KINDS[kind], to(Chart(kind=kind, columns=chart.columns)), "switch", disabled=kind == chart.kind)
        for kind in (list(KINDS)[:3] if len(chart.columns) == 1 else [])
    ]
    close = link(icon("x"), to(), "switch", **labelled(f"Remove: {_title(chart)}"))
    head = Tag("Header", [Tag("H2", _title(chart)), box([*switches, close], "switches")])
    name = str(showing.charts.index(chart))
    body = guarded(lambda: _body(name, showing, chart, picture_of(drawn)))
    foot = box([*guarded(lambda: _left_out(showing, chart, drawn)), seen(drawn)], "foot")
    is_wide = chart.kind == "timeline" or len(chart.columns) == 3
    return html.Section(
        [head, box(body, "panel"), foot], id=f"chart-{name}", className="card" + " broad" * is_wide
    )


def picture_of(drawn: Drawn | VastreamError | None) -> Picture:
    if isinstance(drawn, VastreamError):
        raise drawn
    if drawn is None:
        raise Blank("Working…")
    return drawn.picture


def seen(drawn: Drawn | VastreamError | None) -> Component:
    if not isinstance(drawn, Drawn):
        return text("")
    if drawn.seen == 1:
        return text("All rows seen", "seen")
    return text([Tag("Progress", value=str(drawn.seen)), f"{percent(drawn.seen)} seen"], "seen partly")


def _title(chart: Chart) -> str:
    first, *rest = (shortened(each, 40) for each in chart.columns)
    if chart.kind == "heat":
        return f"{rest[0]} by {first}" + "".join(f", for each {each}" for each in rest[1:])
    return {"map": f"Map of {first}, {''.join(rest)}", "timeline": f"Timeline by {''.join(rest[1:2])}"}.get(
        chart.kind, first
    )


def _body(name: str, showing: Showing, chart: Chart, picture: Picture) -> Any:
    if chart.kind == "summary":
        return _summary(picture.value, showing.view.columns[chart.columns[0]].type)
    if chart.kind == "timeline":
        if not picture.value.total:
            raise Blank("No span is in this view.")
        return timeline(name, picture, chart)
    counts = picture.value.counts
    if not (counts[1:-1, 1:-1] if len(chart.columns) > 1 else counts[1:-1]).any():
        raise Blank("No row in this view has a value to draw." if counts.any() else NO_ROWS)
    if len(chart.columns) > 1:
        return (grids.places if chart.kind == "map" else grids.heat_map)(name, picture)
    return (bars.commonest if isinstance(picture.axes[0].bins, Categories) else bars.histogram)(name, picture)


def _left_out(showing: Showing, chart: Chart, drawn: Drawn | VastreamError | None) -> list[Component]:
    if not isinstance(drawn, Drawn) or chart.kind == "summary":
        return []
    picture = drawn.picture
    if chart.kind == "timeline":
        more = "" if picture.value.spans or not picture.value.total else ". Zoom in to see each"
        return [text(counted(picture.value.total, "span") + more)]
    counts, axis = picture.value.counts, picture.axes[0]
    if len(chart.columns) > 1:
        outside = int(counts.sum() - counts[1:-1, 1:-1].sum())
        return [text(f"{counted(outside, 'row')} empty or off the axes")] if outside else []
    empty, others, notes = int(counts[0].sum()), int(counts[-1].sum()), []
    if empty:
        notes.append(link(f"{empty:,} empty", showing.further(picking(axis.column, None, axis.type))))
    if others and isinstance(axis.bins, Categories):
        notes.append(link(f"{others:,} with other values", showing.further(all_steps(axis)[-1])))
    elif others:
        notes.append(text(f"{others:,} infinite or NaN"))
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


def legend(drawn: Mapping[Item, Drawn | VastreamError], colour: str) -> Any:
    """One for all the charts, which share their colours."""
    bars = (
        it for chart, it in drawn.items() if isinstance(chart, Chart) and chart.kind in ("histogram", "top")
    )
    whole = max((it for it in bars if isinstance(it, Drawn)), key=lambda it: it.seen, default=None)
    if not (colour and whole):
        return ""
    axis, rows = whole.picture.axes[1], whole.picture.value.counts.sum(axis=0)
    keys = []
    for label, shade, step, count in zip(labels(axis, 30), colours(axis), all_steps(axis), rows, strict=True):
        parts = [Tag("Span", className="swatch", style={"background": shade}), label]
        wiring: dict[str, Any] = {"data-step": step.model_dump_json(exclude_none=True)}
        keys += [Tag("Button", parts, className="key", **wiring)] if count else []
    return box(keys, "line")


def _summary(found: Summarised, type: str) -> Component:
    distinct = (
        f"{found.distinct:,}" if found.is_exact else f"about {found.distinct:,} (±{2 / KEPT_HASHES**0.5:.1%})"
    )
    facts = {"Rows": f"{found.rows:,}", "Empty": f"{found.empty:,}", "Different values": distinct}
    facts |= dict(zip(("Least", "Greatest"), (shown(each, type, 50) for each in found.ends), strict=False))
    if found.finite and type in ("integer", "number"):
        facts["Mean"] = f"{found.mean:.6g}"
        facts |= {} if found.deviation is None else {"Standard deviation": f"{found.deviation:.6g}"}
    return table(["Type", type], facts.items(), [1])
