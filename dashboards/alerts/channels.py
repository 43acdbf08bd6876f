"""The channels with their outboxes, and the form for a new one."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, State, callback
from dash.development.base_component import Component

from dashboards.alerts.fields import button, emptied, field, fields_of, folded, item, typed
from dashboards.shell.access import ADMIN, concerning, may, needs
from dashboards.shell.actions import go, pressed, reporting, toast
from dashboards.shell.panels import Blank, panel
from dashboards.shell.removal import removal
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import SELECT, badge, box, text
from vastream.core.wording import counted, when
from vastream.tasks.alerts import outbox
from vastream.tasks.alerts.tables import channel_table

_KINDS = {"webhook": "Webhook", "slack": "Slack", "email": "E-mail"}


@panel("channels", "Channels", lambda _: channel_table())
def channel_list(scene: Scene) -> list[Component]:
    if (found := channel_table()).is_empty():
        raise Blank("A channel sends notices on to a webhook, to Slack or by e-mail.")
    return [_entry(scene, each) for each in found.to_dicts()]


def channel_form() -> Component:
    if not may(ADMIN):
        return box("An admin can add a channel.", "about folded")
    kinds = [{"value": kind, "label": title} for kind, title in _KINDS.items()]
    about = (
        "A web address, or e-mail addresses with commas between. Of a web address, only the host is shown."
    )
    fields = [
        field("channel", "name", "Name of the channel", placeholder="such as desk"),
        field("channel", "kind", "Kind", dmc.Select, data=kinds, value="webhook", **SELECT),
        field("channel", "address", "Send to", description=about, autoComplete="off", className="whole"),
        dmc.Checkbox(id={"replace": ""}, label="Take over a channel of that name", className="whole"),
        button("Add the channel", "add-channel", look="primary"),
    ]
    return folded("Add a channel", box(fields, "alert-form"))


def _entry(scene: Scene, channel: dict[str, Any]) -> Component:
    name, last = channel["channel"], channel["last"]
    facts = [
        f"{counted(channel['waiting'], 'notice')} waiting" * bool(channel["waiting"]),
        f"{channel['delivered']:,} delivered",
        last and f"the last at {when(last.replace(second=0))} UTC",
    ]
    again = " It is tried again until it is taken." * (channel["state"] == "failing")
    lines = [
        box([f"{_KINDS[channel['kind']]}: ", text(channel["to"])], "small"),
        box(" · ".join(filter(None, facts)), "dim small"),
        box((channel["error"] or "") + again, "failed small"),
    ]
    actions = removal(scene, "channel", name, [button("Send a test", "test-channel", name)])
    return item([name, " ", badge(channel["state"])], lines, actions * may(ADMIN))


@callback(
    Input({"add-channel": ALL}, "n_clicks"),
    fields_of("channel"),
    State({"replace": ALL}, "checked"),
    prevent_initial_call=True,
)
@needs(ADMIN, "add a channel")
def _add(_: Any, __: Any, replace: list[bool]) -> None:
    pressed()
    concerning(str((fields := typed()).get("name") or ""))
    with reporting():
        outbox.add_channel(fields, replace=any(replace))
        emptied("channel", "name", "address")


@callback(Input({"test-channel": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ADMIN, "test a channel")
def _test(_: Any) -> None:
    concerning(name := pressed()["test-channel"])
    with reporting():
        toast(outbox.send_test(name), "green")


@callback(Input({"remove-channel": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ADMIN, "remove a channel")
def _remove(_: Any) -> None:
    concerning(name := pressed()["remove-channel"])
    with reporting():
        outbox.remove_channel(name)
        go(removing="")
