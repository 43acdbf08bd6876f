"""The rules, to mute, edit and remove."""

from typing import Any

from dash import ALL, Input, callback
from dash.development.base_component import Component

from dashboards.alerts.fields import button, item
from dashboards.shell.access import ANALYST, concerning, may, needs, visitor
from dashboards.shell.actions import go, pressed, reporting
from dashboards.shell.panels import Blank, panel
from dashboards.shell.removal import removal
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import badge, box, change, labelled, link
from vastream.core.wording import when
from vastream.tasks.alerts import rules
from vastream.tasks.alerts.tables import rule_table

_MUTES = ("1h", "1d")


@panel("rules", "Rules", lambda _: rule_table())
def rule_list(scene: Scene) -> list[Component]:
    if (found := rule_table()).is_empty():
        raise Blank("There is no rule yet.")
    return [_entry(scene, each) for each in found.to_dicts()]


def _entry(scene: Scene, rule: dict[str, Any]) -> Component:
    name, until = rule["rule"], rule["muted_until"]
    facts = [
        f"To {rule['channels'] or 'this page only'}",
        f"ends after {rule['calm']} of calm" * (rule["calm"] != "0s"),
        f"by {rule['author']}",
        until and f"muted until {when(until.replace(second=0))} UTC",
    ]
    lines = [
        box(rule["condition"], "small"),
        box(" · ".join(filter(None, facts)), "dim small"),
        box(rule["error"] or "", "failed small"),
    ]
    mutes = {"Unmute": "0s"} if until else {f"Mute {each}": each for each in _MUTES}
    actions = [button(label, "mute", name, duration=each) for label, each in mutes.items()]
    actions.append(link("Edit", change(edit=name), "button small", **labelled(f"Edit {name}")))
    count = link(f"{rule['open']:,} open", change(rule=name, episodes="", page=""), "link small")
    title = [name, " ", badge(rule["state"]), " ", *[count] * bool(rule["open"])]
    return item(title, lines, removal(scene, "rule", name, actions) * may(ANALYST))


@callback(Input({"mute": ALL, "duration": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ANALYST, "mute a rule")
def _mute(_: Any) -> None:
    which = pressed()
    concerning(f"{which['mute']} for {which['duration']}")
    with reporting():
        rules.mute(which["mute"], which["duration"])


@callback(Input({"remove-rule": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ANALYST, "remove a rule")
def _remove(_: Any) -> None:
    concerning(name := pressed()["remove-rule"])
    with reporting():
        rules.remove(name, visitor().name)
        go(removing="")
