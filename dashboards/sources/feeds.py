"""Every feed with how it is doing, and the question before one is removed."""

from typing import Any

from dash import ALL, Input, callback, html
from dash.development.base_component import Component

from dashboards.alerts.links import alert_me
from dashboards.shell.access import ADMIN, concerning, may, needs
from dashboards.shell.actions import go, pressed, reporting, toast
from dashboards.shell.panels import Blank, panel
from dashboards.shell.runs import way
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import Tag, box, change, labelled, link, text
from vastream.core.wording import counted, when
from vastream.tasks.feeds.listing import FEEDS, Standing, remove, standings

_TONES = {"live": "good", "failing": "bad", "starting": "cool", "stopped": "warm"}


@panel("feeds", "Feeds")
def feed_list(scene: Scene) -> list[Component]:
    if not (found := standings()):
        raise Blank("There is no feed yet. A feed brings live posts or readings into a stream.")
    return [_feed(each) for each in sorted(found, key=lambda each: each.subscription.name)]


def _feed(standing: Standing) -> Component:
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
    actions = [way("Open", f"/{it.page}", **labelled(f"Open the stream of {it.name}"))]
    actions += alert_me("feed", "Alert if silent", "button", feed=it.name)
    if may(ADMIN):
        actions.append(link("Remove", change(remove=it.name), "button", **labelled(f"Remove {it.name}")))
    said = [
        box([Tag("B", it.name), text(standing.state, f"badge {_TONES.get(standing.state, '')}")], "named"),
        box(f"{it.feed.title}, into the stream {it.stream}", "dim"),
        *([box(follows, "raw dim")] if follows else []),
        *([box(f"POST {it.route}", "raw")] if it.route else []),
        box(" · ".join(filter(None, facts)), "figures"),
        *_troubles(standing),
    ]
    return box([box(said, "said"), box(actions, "actions")], "feed")


def _troubles(standing: Standing) -> list[Component]:
    progress, due = standing.progress, standing.next_try
    again = f" Next try: {when(due.replace(microsecond=0))} UTC." if due else ""
    troubles = [
        (progress.error and progress.error + again, "failed"),
        (progress.warning, "warned"),
        (
            "Nothing is reading it. Run vastream serve or vastream worker." * (standing.state == "stopped"),
            "dim",
        ),
    ]
    return [box(said[0].upper() + said[1:], kind) for said, kind in troubles if said]


# Apart from the list, whose figures keep changing under the finger.
@panel("removal", "Remove a feed")
def removal(scene: Scene) -> Any:
    if not (may(ADMIN) and scene.text("remove") and (found := FEEDS.get(scene.text("remove")))):
        return ""
    answers = [
        link("Keep it", change(remove=""), "button"),
        html.Button("Remove the feed", id={"remove-feed": found.name}, className="button primary"),
    ]
    question = [
        Tag("B", f"Remove {found.name}?"),
        text(f"It will no longer be read. Its records stay in the stream {found.stream}."),
        box(answers, "actions"),
    ]
    return Tag("Div", question, className="removing", role="alertdialog", **labelled("Remove a feed"))


@callback(Input({"remove-feed": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ADMIN, "remove a feed")
def _remove(_: list[int]) -> None:
    concerning(name := pressed()["remove-feed"])
    go(remove="")
    with reporting():
        toast(f"Removed {remove(name).name}.")
