"""A chart's card: its title, its picture, and how much it has seen."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from dashboards.explore import bars, grids
from dashboards.explore.address import Showing, spelled
from dashboards.explore.amounts import SURE
from dashboards.explore.facts import summary
from dashboards.explore.notes import left_out
from dashboards.explore.timeline import timeline
from dashboards.shell.panels import Blank, guarded
from dashboards.shell.widgets import Tag, box, change, icon, labelled, link, text
from dashboards.shell.words import percent, shortened
from vastream.core.errors import VastreamError
from vastream.sketches.bins import Categories
from vastream.tasks.explore.boards import Drawing, Estimated
from vastream.tasks.explore.charts import Chart, Kind, Picture

KINDS: dict[Kind, str] = {
    "histogram": "Histogram",
    "top": "Commonest",
    "summary": "Summary",
    "heat": "Heat map",
    "map": "Map",
    "timeline": "Timeline",
}
NO_ROWS = "No rows are in this view."


def card(showing: Showing, chart: Chart, drawn: Drawing | VastreamError | None) -> Component:
    def to(*others: Chart) -> str:
        charts = [new for each in showing.charts for new in (others if each == chart else [each])]
        return change(charts=spelled("charts", charts))

    switches = [
        link(KINDS[kind], to(Chart(kind=kind, columns=chart.columns)), "switch", disabled=kind == chart.kind)
        for kind in (list(KINDS)[:3] if len(chart.columns) == 1 else [])
    ]
    close = link(icon("x"), to(), "switch", **labelled(f"Remove: {_title(chart)}"))
    head = Tag("Header", [Tag("H2", _title(chart)), box([*switches, close], "switches")])
    name = str(showing.charts.index(chart))
    body = guarded(lambda: _body(name, showing, chart, picture_of(drawn)))
    foot = box([*left_out(showing, chart, drawn), seen(drawn, has_intervals=len(chart.columns) == 1)], "foot")
    is_wide = chart.kind == "timeline" or len(chart.columns) == 3
    return html.Section(
        [head, box(body, "panel"), foot], id=f"chart-{name}", className="card" + " broad" * is_wide
    )


def picture_of(drawn: Drawing | VastreamError | None) -> Picture:
    if isinstance(drawn, VastreamError):
        raise drawn
    if drawn is None:
        raise Blank("Working…")
    return drawn.picture


def seen(drawn: Drawing | VastreamError | None, *, has_intervals: bool = False) -> Component:
    if not isinstance(drawn, Drawing):
        return text("")
    if drawn.seen == 1:
        return text("All rows seen", "seen")
    progress = Tag("Progress", value=str(drawn.seen), **labelled("Rows seen"))
    if isinstance(drawn, Estimated) and (sampling := drawn.picture.sampling):
        how = f"From a random {percent(sampling.share)} of the table. The exact picture is on its way."
        return text(
            [progress, Tag("Span", "Estimate" + f", {SURE} intervals" * has_intervals, title=how)],
            "seen partly",
        )
    return text([progress, f"{percent(drawn.seen)} seen"], "seen partly")


def _title(chart: Chart) -> str:
    first, *rest = (shortened(each, 40) for each in chart.columns)
    if chart.kind == "heat":
        return f"{rest[0]} by {first}" + "".join(f", for each {each}" for each in rest[1:])
    if chart.kind == "map":
        return f"Map of {first}, {rest[0]}"
    return f"Timeline by {rest[1]}" if chart.kind == "timeline" else first


def _body(name: str, showing: Showing, chart: Chart, picture: Picture) -> Any:
    if chart.kind == "summary":
        view = showing.view
        return summary(picture, view.columns[chart.columns[0]].type, is_whole=view.where is True)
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
