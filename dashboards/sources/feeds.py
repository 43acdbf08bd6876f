"""Every feed with how it is doing."""

from dash import ALL, Input, callback
from dash.development.base_component import Component

from dashboards.alerts.links import alert_me
from dashboards.shell.access import ADMIN, concerning, may, needs
from dashboards.shell.actions import go, pressed, reporting, toast
from dashboards.shell.notices import feed_error
from dashboards.shell.panels import Blank, panel
from dashboards.shell.removal import is_asking, removal
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import Tag, badge, box, labelled, way
from dashboards.shell.words import sentence
from vastream.core.wording import counted, when
from vastream.tasks.feeds.listing import Standing, remove, standings


@panel("feeds", "Feeds")
def feed_list(scene: Scene) -> list[Component]:
    if not (found := standings()):
        raise Blank("There is no feed yet. A feed brings live posts or readings into a stream.")
    return [_feed(scene, each) for each in sorted(found, key=lambda each: each.subscription.name)]


def _feed(scene: Scene, standing: Standing) -> Component:
    it, progress = standing.subscription, standing.progress
    facts = [
        counted(progress.records, "record"),
        f"{progress.rejected:,} set aside" if progress.rejected else "",
        f"last heard {when(progress.heard.replace(microsecond=0))} UTC"
        if progress.heard
        else "not heard yet",
    ]
    # Even the path of an address may be a secret.
    follows = it.feed.summary() if may(ADMIN) else ""
    actions = [way("Open", f"/{it.page}", "button small", **labelled(f"Open the stream of {it.name}"))]
    actions += alert_me("feed", "Alert if silent", "button small", feed=it.name)
    if may(ADMIN):
        actions = removal(scene, "feed", it.name, actions)
    said = [
        box([Tag("B", it.name), badge(standing.state)], "named"),
        box(f"{it.feed.title}, into the stream {it.stream}", "dim"),
        *([box(follows, "raw dim")] if follows else []),
        *([box(f"POST {it.route}", "raw")] if it.route else []),
        box(" · ".join(filter(None, facts)), "figures"),
        *_troubles(standing),
    ]
    if may(ADMIN) and is_asking(scene, "feed", it.name):
        said.append(box(f"It will no longer be read. Its records stay in the stream {it.stream}.", "asks"))
    return box([box(said, "said"), box(actions, "actions")], "feed")


def _troubles(standing: Standing) -> list[Component]:
    progress, due = standing.progress, standing.next_try
    again = f" Next try: {when(due.replace(microsecond=0))} UTC." if due else ""
    troubles = [
        (progress.error and feed_error(standing) + again, "failed"),
        (progress.warning * may(ADMIN), "warned"),
        (
            "Nothing is reading it. Run vastream serve or vastream worker." * (standing.state == "stopped"),
            "dim",
        ),
    ]
    return [box(sentence(said), kind) for said, kind in troubles if said]


@callback(Input({"remove-feed": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ADMIN, "remove a feed")
def _remove(_: list[int]) -> None:
    concerning(name := pressed()["remove-feed"])
    go(removing="")
    with reporting():
        toast(f"Removed {remove(name).name}.")
