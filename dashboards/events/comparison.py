"""The live version and another side by side: events gained, lost and changed (T5)."""

from typing import Any

import polars as pl
from dash.development.base_component import Component

from dashboards.events.world import MAP_TOOLS
from dashboards.shell import charts
from dashboards.shell.charts import Figure, chart, tip, world
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.versions import all_versions, ready_rival, what_differs
from dashboards.shell.widgets import box, change, choice, link, table, text
from vastream.core.wording import counted, stamp, when
from vastream.tasks.events.compare import OUTCOMES, Comparison, compare
from vastream.tasks.events.listing import name
from vastream.tasks.refine import Version

_SHOWN, _MARKS = 50, 300
# The badge, colour and symbol of each outcome.
_LOOKS = {
    "gained": ("good", charts.GREEN, "triangle-up"),
    "lost": ("bad", charts.RED, "triangle-down"),
    "changed": ("warm", charts.ORANGE, "diamond"),
    "same": ("", charts.GREY, "circle-open"),
}


def _compared(scene: Scene) -> tuple[Version, Comparison]:
    new = ready_rival(
        scene, "Change a setting and replay. The events that it gains, loses and changes appear here."
    )
    return new, compare(scene.stream, scene.edition, scene.live_version, new.number)


def _rows(scene: Scene) -> pl.DataFrame:
    found = _compared(scene)[1].events
    return found.filter(outcome=scene.text("outcome")) if scene.text("outcome") in OUTCOMES else found


@panel("comparison", "Old and new, side by side", _rows)
def comparison(scene: Scene) -> list[Component]:
    (new, found), old = _compared(scene), all_versions(scene)[scene.live_version]
    about = (
        f"Version {new.number} against the live version {old.number}, from {when(found.start)} to "
        f"{when(found.end)} UTC. {what_differs(scene, old.number, new.number)}."
    )
    shown = _rows(scene)
    rows = [
        [
            [text(each["outcome"], f"badge {_LOOKS[each['outcome']][0]}"), box(each["differs"], "dim line")],
            _side(each, "old", old.number),
            _side(each, "new", new.number),
        ]
        for each in shown.head(_SHOWN).to_dicts()
    ]
    head = ["", f"Version {old.number} (live)", f"Version {new.number}"]
    tiles = box([_tile(each, found.events, scene.text("outcome")) for each in OUTCOMES], "tiles")
    drawn = chart("comparison", comparison_figure(shown, old.number, new.number), MAP_TOOLS[2:])
    more = [box(f"{shown.height - _SHOWN:,} more are in the CSV.", "about")] * (shown.height > _SHOWN)
    listed = table(head, rows) if rows else box("There are none.", "blank")
    return [box(about, "about"), box([tiles, drawn], "overview"), listed, *more]


def comparison_figure(events: pl.DataFrame, old: int, new: int) -> Figure:
    traces = []
    for outcome, (_, colour, symbol) in reversed(_LOOKS.items()):
        side, version = ("old", old) if outcome == "lost" else ("new", new)
        rows = events.filter(outcome=outcome).drop_nulls(f"{side}_lat").head(_MARKS).to_dicts()
        traces.append(
            {
                "type": "scattergeo",
                "mode": "markers",
                "name": outcome.title(),
                "lat": [each[f"{side}_lat"] for each in rows],
                "lon": [each[f"{side}_lon"] for each in rows],
                "marker": {"color": colour, "symbol": symbol, "size": 11},
                "customdata": [_visit(each, side, version) for each in rows],
                "hovertext": [tip(name(each[f"{side}_keywords"]), outcome.title()) for each in rows],
            }
        )
    return world(traces)


def _tile(outcome: str, events: pl.DataFrame, chosen: str) -> Component:
    parts = [
        text(events.filter(outcome=outcome).height, "count"),
        text(outcome, f"badge {_LOOKS[outcome][0]}"),
    ]
    return choice(parts, change(outcome=outcome * (outcome != chosen)), "stage", outcome == chosen)


def _side(event: dict[str, Any], side: str, version: int) -> Any:
    if event[f"{side}_id"] is None:
        return text("–", "dim")
    facts = [counted(event[f"{side}_posts"], "post"), event[f"{side}_place"], when(event[f"{side}_start"])]
    title = link(name(event[f"{side}_keywords"], 4), _visit(event, side, version))
    return [title, box(" · ".join(filter(None, facts)), "dim line")]


def _visit(event: dict[str, Any], side: str, version: int) -> str:
    return change(phase="", version=version, event=event[f"{side}_id"], at=stamp(event[f"{side}_peak"]))
