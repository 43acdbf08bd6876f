"""The list of stations, worst first, with its filters."""

from typing import Any

import dash_mantine_components as dmc
from dash.development.base_component import Component

from dashboards.alerts.links import alert_me
from dashboards.rivers import view
from dashboards.rivers.looks import named, number
from dashboards.shell.panels import guarded, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, choice, control, labelled, link, text
from vastream.rivers.statuses import STATUSES
from vastream.rivers.titles import summed, title
from vastream.tasks.rivers.reasons import chief_reasons
from vastream.tasks.rivers.stations import weights

_SHOWN = 40


def filters() -> Component:
    by = [{"value": "status", "label": "By status"}, {"value": "cluster", "label": "By cluster"}]
    words = dmc.TextInput(id=control("q"), placeholder="Find a station", debounce=250, **labelled("Station"))
    grouping = dmc.SegmentedControl(
        id=control("by", "status"), data=by, size="xs", **labelled("Group stations")
    )
    return box([grouping, words], "filters")


def chips(scene: Scene) -> Component:
    """How many stations each status or cluster has. Each is a filter, as is each further one in force."""
    stations, by = view.narrowed(scene), view.grouping(scene)
    counts = dict(stations[by].value_counts().rows())
    found = [
        chip([*named(each), text(f"{counts.get(each, 0):,}", "dim")], "only", str(each), scene.text("only"))
        for each in view.groups(stations, by)
    ]
    if scene.text("only") not in ("", *map(str, view.groups(stations, by))):
        found.append(link(f"Only {scene.text('only')[:20]} ×", change(only=""), "chip chosen"))
    if view.lasso(scene):
        found.append(link("In the lasso ×", change(lasso=""), "chip chosen"))
    if ends := view.within(scene):
        found.append(
            link(
                f"{summed(ends[0])} {number(ends[1])} to {number(ends[2])} ×",
                change(within=""),
                "chip chosen",
            )
        )
    status = scene.text("only") * (scene.text("only") in STATUSES)
    lasso = ",".join(str(each) for corner in view.lasso(scene) for each in corner)
    found += alert_me("stations", stream=scene.stream, statuses=status, words=scene.text("q"), lasso=lasso)
    return box(found, "chips")


def chip(children: Any, parameter: str, value: str, now: str) -> Component:
    return choice(children, change(**{parameter: "" if value == now else value}), "chip", value == now)


@panel("stations", "Stations, worst first", view.listed)
def ranking(scene: Scene) -> list[Any]:
    return [chips(scene), guarded(lambda: box(_entries(scene), "entries"))]


def reason(station: view.Station) -> str:
    """In a few words, from its `reason` feature."""
    if station["status"] == "normal" or not station["reason"]:
        return ""
    if station["status"] == "faulty" and station["suspect"]:
        return f"{title(station['reason'])}: {title(station['suspect'])}"
    if station["status"] == "flood" and (station["times_base_flow"] or 0) > 1:
        return f"{station['times_base_flow']:,.1f} times base flow"
    return title(station["reason"])


def _entries(scene: Scene) -> list[Component]:
    found, chosen = view.listed(scene), view.chosen(scene)["station"].to_list()
    if found.is_empty():
        raise view.no_match()
    shown = found.head(_SHOWN)
    shown = shown.with_columns(reason=chief_reasons(shown, weights(scene.moment)))
    entries = [_entry(each, view.grouping(scene), each["station"] in chosen) for each in shown.to_dicts()]
    if found.height > _SHOWN:
        entries.append(box(f"{found.height - _SHOWN:,} more: filter them, or download all.", "about"))
    return entries


def _entry(station: view.Station, by: str, chosen: bool) -> Component:
    about = reason(station) or station["name"] or ""
    parts = [
        text(station["station"], "name"),
        text(named(station[by]), "size"),
        text(about, "dim place"),
        text(f"{station['probability']:.0%} {'sure' if by == 'status' else station['status']}", "dim size"),
    ]
    return choice(parts, view.choose(station["station"]), "entry", chosen)
