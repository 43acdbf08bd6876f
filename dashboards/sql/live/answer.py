"""The live answer as a table, a chart or a map."""

import polars as pl
from dash.development.base_component import Component

from dashboards.shell.charts import BLUE, TIME_AXIS, chart, plain, plot, tip, titled, world
from dashboards.shell.panels import Blank
from dashboards.shell.scene import Query
from dashboards.shell.widgets import box, tabs
from dashboards.sql.results import results
from dashboards.sql.words import cells, written
from vastream.sql.online.step import Step

MOST_BARS, MOST_POINTS = 25, 2_000
_DEGREES, _WIDTH = 10, 3
_PLACES = (("lat", "lon"), ("latitude", "longitude"), ("lat", "lng"))


def forms(rows: pl.DataFrame, query: Query) -> list[Component]:
    offered = tabs("form", {it: it.title() for it in _offered(rows)}, _form(rows, query), default="table")
    return [box(offered, "phases")] if len(offered) > 1 else []


def drawn(rows: pl.DataFrame, query: Query) -> list[Component]:
    if rows.is_empty():
        raise Blank("No row answers it at the moment.")
    if (form := _form(rows, query)) == "table":
        return results(Step.exact(rows, []), query.get("row", ""))
    return _map(rows) if form == "map" else _chart(rows)


def _offered(rows: pl.DataFrame) -> list[str]:
    return ["table", *["chart"] * bool(_measure(rows)), *["map"] * bool(_place(rows))]


def _form(rows: pl.DataFrame, query: Query) -> str:
    return query["form"] if query.get("form") in _offered(rows) else "table"


def _place(rows: pl.DataFrame) -> list[str]:
    numbers = {each.name.lower(): each.name for each in rows if each.dtype.is_numeric()}
    return next(([numbers[it] for it in each] for each in _PLACES if numbers.keys() >= set(each)), [])


def _measure(rows: pl.DataFrame) -> str | None:
    """The last number that is no key and no place."""
    numbers = [each.name for each in rows if each.dtype.is_numeric() and each.name not in _place(rows)]
    return next((each for each in reversed(numbers) if each != rows.columns[0]), None)


def _tips(rows: pl.DataFrame) -> list[str]:
    values = zip(*(cells(rows[each]) for each in rows.columns[:8]), strict=True)
    return [
        tip(
            written(first, 60),
            *(f"{name}: {written(it, 60)}" for name, it in zip(rows.columns[1:], rest, strict=False)),
        )
        for first, *rest in values
    ]


def _chart(rows: pl.DataFrame) -> list[Component]:
    measure, count = _measure(rows) or "", len(rows)
    if time := next((each.name for each in rows if each.dtype.is_temporal()), None):
        rows = rows.drop_nulls(time).sort(time).tail(MOST_POINTS)
        trace = {"type": "scatter", "mode": "lines+markers" if rows[time].is_unique().all() else "markers"}
        marks = {"x": list(map(written, cells(rows[time]))), "y": rows[measure].cast(pl.Float64).to_list()}
        axes, which = (TIME_AXIS, titled(plain(measure), rangemode="tozero")), "newest"
    else:
        rows = rows.sort(measure, descending=True, nulls_last=True, maintain_order=True).head(MOST_BARS)
        trace, places = {"type": "bar", "orientation": "h"}, list(range(len(rows)))
        marks = {"x": rows[measure].cast(pl.Float64).to_list(), "y": places}
        labels = [plain(written(each, 30)) for each in cells(rows.to_series())]
        keys = titled(
            plain(rows.columns[0]), tickvals=places, ticktext=labels, autorange="reversed", showgrid=False
        )
        axes, which = (titled(plain(measure)), keys), "highest"
    figure = plot(
        [trace | marks | {"hovertext": _tips(rows), "marker": {"color": BLUE}}], *axes, showlegend=False
    )
    return [chart("live-answer", figure), *_cut(f"The {which}", len(rows), count)]


def _map(rows: pl.DataFrame) -> list[Component]:
    (lat, lon), count = _place(rows), len(rows)
    rows = rows.drop_nulls([lat, lon]).head(MOST_POINTS)
    lats, lons = (rows[each].cast(pl.Float64).to_list() for each in (lat, lon))
    trace = {"type": "scattergeo", "marker": {"color": BLUE, "size": 10, "opacity": 0.8}, "showlegend": False}
    figure = world([trace | {"lat": lats, "lon": lons, "hovertext": _tips(rows)}])
    if len(rows):
        figure["layout"]["geo"] |= _around(lats, lons)
    return [
        chart("live-map", figure, ("zoomInGeo", "zoomOutGeo", "resetGeo"), wheel=True),
        *_cut("On the map are", len(rows), count),
    ]


def _around(lats: list[float], lons: list[float]) -> dict[str, object]:
    """In coarse steps, so that the map seldom moves as rows come and go.

    >>> _around([33, 46], [-113, -67])
    {'lataxis': {'range': [20, 60]}, 'lonaxis': {'range': [-150, -30]}}
    """
    (south, north), (west, east) = (
        (min(it) // _DEGREES * _DEGREES - _DEGREES, max(it) // _DEGREES * _DEGREES + 2 * _DEGREES)
        for it in (lats, lons)
    )
    spare = max(_WIDTH * (north - south) - (east - west), 0) // 2
    if not (south >= -90 and north <= 90 and east - west + 2 * spare < 360):
        return {}
    return {"lataxis": {"range": [south, north]}, "lonaxis": {"range": [west - spare, east + spare]}}


def _cut(which: str, shown: int, count: int) -> list[Component]:
    return [box(f"{which} {shown:,} of {count:,} rows.", "foot")] if shown < count else []
