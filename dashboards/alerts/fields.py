"""What the page's forms share."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, State, ctx, html, set_props
from dash.development.base_component import Component

from dashboards.shell.widgets import Tag, box


def field(form: str, key: str, label: str, control: Any = dmc.TextInput, **props: Any) -> Component:
    made: Component = control(id={"form": form, "key": key}, label=label, **props)
    return made


def fields_of(form: str) -> State:
    return State({"form": form, "key": ALL}, "value")


def typed() -> dict[str, Any]:
    """The value of each field that the running callback was given."""
    groups = [each for each in (*ctx.inputs_list, *ctx.states_list) if isinstance(each, list)]
    return {each["id"]["key"]: each.get("value") for group in groups for each in group if "key" in each["id"]}


def button(label: str, action: str, subject: str = "", look: str = "small", **more: str) -> Component:
    return html.Button(label, id={action: subject, **more}, className=f"button {look}")


def folded(summary: str, *parts: Any) -> Component:
    return Tag("Details", [Tag("Summary", summary), *parts], className="folded")


def item(title: Any, lines: list[Any], actions: list[Component]) -> Component:
    return box([box([box(title, "name"), *lines], "said"), box(actions, "actions")], "item")


def emptied(form: str, *keys: str) -> None:
    for key in keys:
        set_props({"form": form, "key": key}, {"value": ""})
