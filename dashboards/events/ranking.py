"""The ranked list of events."""

import polars as pl
from dash.development.base_component import Component

from dashboards.alerts.links import alert_me
from dashboards.events.view import choose, no_events, only, selected_id
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, choice, sparkline, text
from vastream.core.wording import counted, when
from vastream.tasks.events.listing import Event, events, name

_SHOWN = 40
_CHANGES = {"birth": ("new", "good"), "merge": ("merged", "cool"), "split": ("split", "cool")}


def _rows(scene: Scene) -> pl.DataFrame:
    found = events(scene.moment, only(scene))
    return found.with_columns(period_posts=pl.col("trend").list.sum()).drop("seen", "trend", "said", "now")


@panel("events", "Events", _rows)
def ranking(scene: Scene) -> list[Component]:
    found, chosen = events(scene.moment, only(scene)), selected_id(scene)
    entries = alert_me("events", stream=scene.stream, words=scene.text("q"), region=scene.text("region"))
    if found.is_empty():
        return [*entries, box(no_events(scene).args[0], "blank")]
    for now, heading in ((True, "In this window"), (False, "Earlier")):
        if group := found.head(_SHOWN).filter(now=now).to_dicts():
            entries.append(box(f"{heading} · {found.filter(now=now).height}", "heading"))
            entries += [_entry(scene, each, each["event_id"] == chosen) for each in group]
    if found.height > _SHOWN:
        entries.append(box(f"{found.height - _SHOWN:,} more: filter them, or download all.", "about"))
    return entries


def change_badge(event: Event) -> list[Component]:
    label, tone = _CHANGES.get(event["change"], ("", ""))
    return [text(label, f"badge {tone}")] if label and event["now"] else []


def _entry(scene: Scene, event: Event, chosen: bool) -> Component:
    moment, period = scene.moment, only(scene).period
    trend = [0] * period
    for start, posts in zip(event["seen"], event["trend"], strict=True):
        trend[period - 1 - (moment.window.start - start) // moment.settings.window] = posts
    size = counted(event["posts"], "post") if event["now"] else f"until {when(event['window_end'])}"
    parts = [
        text([name(event["title"]), " ", *change_badge(event)], "name"),
        sparkline(trend, f"{counted(sum(trend), 'post')} in the period"),
        text(event["place"] or "No known place", "dim place"),
        text(size, "dim size"),
    ]
    return choice(parts, choose(event["event_id"]), "entry" + " earlier" * (not event["now"]), chosen)
