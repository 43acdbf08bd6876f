"""The episodes, newest first, to follow, acknowledge and resolve."""

from datetime import datetime
from typing import Any

from dash import ALL, Input, callback
from dash.development.base_component import Component

from dashboards.alerts.fields import button, item
from dashboards.alerts.pictures import kept_frames
from dashboards.shell.access import ANALYST, concerning, may, needs, visitor
from dashboards.shell.actions import pressed, reporting
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import badge, box, change, choice, link, text, way
from vastream.core.wording import when
from vastream.tasks.alerts import watch
from vastream.tasks.alerts.episodes import Episode, table
from vastream.tasks.alerts.rule import RULES
from vastream.tasks.alerts.tables import chosen

_SHOWN = 25


def _listed(scene: Scene) -> list[Episode]:
    return chosen(scene.text("rule"), ended=scene.text("episodes") == "all")


@panel("episodes", "Episodes", lambda scene: table(_listed(scene)))
def episode_list(scene: Scene) -> list[Component]:
    found = _listed(scene)
    first = min(scene.number("page"), max(len(found) - 1, 0) // _SHOWN) * _SHOWN
    entries = [_entry(each) for each in found[first : first + _SHOWN]]
    return [_filters(scene), *(entries or [box(_nothing(scene), "blank")]), *_pages(first, len(found))]


def _filters(scene: Scene) -> Component:
    rule, is_all = scene.text("rule"), scene.text("episodes") == "all"
    still_open = chosen(rule, ended=False)
    counts = {"Open": len(still_open), "All": len(chosen(rule, ended=True))}
    chips = [
        choice(
            [label, text(f"{count:,}", "dim")],
            change(episodes="all" * (label == "All"), page=""),
            "chip",
            (label == "All") == is_all,
        )
        for label, count in counts.items()
    ]
    chips += [link(f"Of {rule[:64]} ×", change(rule="", page=""), "chip chosen")] * bool(rule)
    many = may(ANALYST) and sum(not each.acknowledged for each in still_open) > 1
    return box([box(chips, "chips"), *[button("Acknowledge all", "acknowledge-all", rule)] * many], "bar")


def _nothing(scene: Scene) -> str:
    if not RULES.count():
        return "No rule is watching yet. Set one up here, or choose Alert me on Events, Rivers or SQL."
    return "Nothing has fired yet." if scene.text("episodes") == "all" else "Nothing is firing."


def _pages(first: int, count: int) -> list[Component]:
    page, last = first // _SHOWN, min(first + _SHOWN, count)
    parts = [
        *[link("Newer", change(page=page - 1 or ""), "button small")] * (first > 0),
        text(f"{first + 1:,} to {last:,} of {count:,}", "dim small"),
        *[link("Older", change(page=page + 1), "button small")] * (last < count),
    ]
    return [box(parts, "actions pages")] * (count > _SHOWN)


def _entry(episode: Episode) -> Component:
    told = f"from {_time(episode.began)}" + (f" to {_time(episode.ended)}" if episode.ended else "") + " UTC"
    if episode.resolved_by and episode.ended:
        told = f"from {_time(episode.began)} UTC · resolved by {episode.resolved_by}, {_time(episode.ended)}"
    if episode.acknowledged:
        told += f" · acknowledged by {episode.acknowledged_by}, {_time(episode.acknowledged)}"
    rule = link(episode.rule, change(rule=episode.rule, page=""))
    about = box([badge(episode.state), " ", rule, f" · {told}", " · muted" * episode.muted], "dim small")
    actions = [
        *[button("Acknowledge", "acknowledge", episode.id)] * (episode.state == "firing"),
        *[button("Resolve", "resolve", episode.id)] * (not episode.ended),
    ]
    title = way(episode.title, episode.path, "link", title="See why")
    return item(title, [about, *kept_frames(episode)], actions * may(ANALYST))


def _time(time: datetime) -> str:
    return when(time.replace(second=0))


@callback(Input({"acknowledge": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ANALYST, "acknowledge an episode")
def _acknowledge(_: Any) -> None:
    concerning(episode := pressed()["acknowledge"])
    with reporting():
        watch.acknowledge([episode], visitor().name)


@callback(Input({"acknowledge-all": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ANALYST, "acknowledge all episodes")
def _acknowledge_all(_: Any) -> None:
    concerning(rule := pressed()["acknowledge-all"])
    with reporting():
        watch.acknowledge([each.id for each in chosen(rule, ended=False)], visitor().name)


@callback(Input({"resolve": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ANALYST, "resolve an episode")
def _resolve(_: Any) -> None:
    concerning(episode := pressed()["resolve"])
    with reporting():
        watch.resolve([episode], visitor().name)
