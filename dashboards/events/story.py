"""The selected event: its place, its age, the most similar earlier one (T2.1) and its typical posts."""

from typing import Any

import polars as pl
from dash import html
from dash.development.base_component import Component

from dashboards.alerts import pictures
from dashboards.events.marks import event_buttons
from dashboards.events.posts import post
from dashboards.events.ranking import change_badge
from dashboards.events.view import choose, in_focus, posts_of
from dashboards.shell.exploring import explore_link
from dashboards.shell.notes import pinned
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link, terms, text
from vastream.core.wording import counted, when
from vastream.tasks.copies.names import event_posts
from vastream.tasks.events.listing import Event, name
from vastream.tasks.moments import Moment


def _rows(scene: Scene) -> pl.DataFrame:
    event, moment = in_focus(scene)
    return moment.table("typical").filter(event_id=event["event_id"])


@panel("story", "Selected event", _rows)
def story(scene: Scene) -> list[Component]:
    event, moment = in_focus(scene)
    seen = "in this window" if event["now"] else f"when last seen, from {when(event['window_start'])} UTC"
    facts: dict[str, Any] = {
        "Place": _place(event),
        "Began": link(f"{when(event['born'])} UTC", choose(event["event_id"], event["born"])),
        "Size": [
            link(counted(event["posts"], "post"), posts_of(moment.window.start, event["event_id"])),
            f" {seen}",
        ],
        "All posts": explore_link(scene, event_posts(event["event_id"])),
        "Most like": _precedent(event, moment),
        "Notes": pinned(scene, "event", event["event_id"]),
        "Mark as": event_buttons(scene, event["event_id"]),
    }
    why = link("Why is this an event?", change(phase="explain", event=event["event_id"], word=""))
    return [
        html.H3([name(event["title"], 4), " ", *change_badge(event)]),
        *pictures.of_place(event["lat"], event["lon"]),
        terms(facts),
        box([text("Most typical posts"), why], "heading"),
        *map(post, _rows(scene).to_dicts()),
    ]


def _place(event: Event) -> Any:
    if event["lat"] is None:
        return text("Unknown: its posts agree on none", "dim")
    named = event["place"] or f"{event['lat']:.2f}, {event['lon']:.2f}"
    return [named, text(f" {event['place_confidence']:.0%} sure", "dim")]


def _precedent(event: Event, moment: Moment) -> Any:
    if event["similar_id"] is None:
        return text("No earlier event", "dim")
    then = event["similar_window"]
    keywords = moment.at(then).table("events").filter(event_id=event["similar_id"])["keywords"].to_list()
    label = name(keywords[0]) if keywords else event["similar_id"]
    about = box(f"{event['similarity']:.0%} alike, last seen {when(then)} UTC", "dim")
    return [link(label, choose(event["similar_id"], then)), about]
