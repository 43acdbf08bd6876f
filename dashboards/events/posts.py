"""The posts behind a mark, and the windows that late posts came for."""

from typing import Any

import polars as pl
from dash.development.base_component import Component

from dashboards.events.view import posts_of
from dashboards.shell.drawer import late_records
from dashboards.shell.exploring import between, explore_link
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import Tag, box, change, link, table, text
from vastream.core.wording import span, stamp, when
from vastream.tasks.copies.names import RECORDS, event_posts, posts_holding
from vastream.tasks.events.listing import name
from vastream.tasks.events.posts import Search, all_posts, late_windows, page_of_posts
from vastream.tasks.moments import Moment

_LONGEST = 1_000


def post(row: dict[str, Any]) -> Component:
    copies = row.get("copies", 1)
    about = [
        f"{when(row['time'])} UTC",
        (row["author"] or "")[:80],
        f"posted {copies:,} times" * (copies > 1),
    ]
    said = row["text"][:_LONGEST] + "…" * (len(row["text"]) > _LONGEST)
    line = text(" · ".join(filter(None, about)), "dim")
    return box([Tag("P", said, dir="auto"), line], "post")


def _wanted(scene: Scene) -> tuple[Moment, Search]:
    moment = scene.moment.at(scene.time("during") or scene.moment.window.start)
    return moment, Search(scene.text("of"), tuple(scene.text("holding").split()))


@panel("posts", "Posts", lambda scene: all_posts(*_wanted(scene)))
def posts(scene: Scene) -> list[Component]:
    if scene.text("show") != "posts":
        raise Blank("Loading…")
    moment, search = _wanted(scene)
    found, following = page_of_posts(moment, search, scene.time("since"))
    event = moment.table("events").filter(event_id=search.event_id)["keywords"].to_list()
    of = f" of {name(event[0])}" if event else ""
    holding = f" with {' and '.join(f'“{word}”' for word in search.words)}" if search.words else ""
    pages = [link("First page", change(since=""), "button")] if scene.time("since") else []
    pages += [link("Later posts", change(since=stamp(following)), "button")] if following else []
    return [
        box([f"Posts{of}{holding}, {span(moment.window)}, oldest first. ", *_explore(scene)], "about"),
        *(map(post, found.to_dicts()) if found.height else [box("There are none.", "blank")]),
        box(pages, "actions"),
    ]


def _explore(scene: Scene) -> list[Component]:
    moment, search = _wanted(scene)
    if search.words:
        # No mark stands for an event and words together.
        return (
            [] if search.event_id else [explore_link(scene, posts_holding(search.words, moment.window.start))]
        )
    table = event_posts(search.event_id) if search.event_id else RECORDS
    return [explore_link(scene, table, between("time", moment.window.start, moment.window.end))]


def _late(scene: Scene) -> pl.DataFrame:
    return late_windows(scene.moment)


@panel("late", "Posts that came late", _late)
def late_posts(scene: Scene) -> list[Component]:
    if scene.text("show") != "late":
        raise Blank("Loading…")
    rows = [
        [link(f"{when(start)} UTC", posts_of(start)), f"{analysed:,}", f"{late:,}"]
        for start, analysed, late in _late(scene).iter_rows()
    ]
    none = box("None of them belongs to a recent window.", "blank")
    return [late_records.draw(scene), table(["Window", "Analysed", "Late"], rows, [1, 2]) if rows else none]
