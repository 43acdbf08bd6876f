"""A stream's settings versions: what each changed, and the buttons to promote, discard and roll back."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from dash import ALL, Input, State, callback, html
from dash.development.base_component import Component

from dashboards.shell.notices import go, pressed, reporting
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link, table, text
from vastream.core.wording import when
from vastream.tasks.moments import kept
from vastream.tasks.refine import Version, discard, previous, start_promotion, start_rollback, versions
from vastream.tasks.streams import open_stream

_SHOWN = 30
_BADGES = {"live": "good", "replaying": "cool", "ready": "cool", "failed": "bad", "interrupted": "bad"}


def all_versions(scene: Scene) -> dict[int, Version]:
    return _versions(scene.stream, scene.edition)


def rival(scene: Scene) -> Version | None:
    """The version to compare with the live one: that of the address, else the newest that is ready."""
    found = all_versions(scene)
    asked = found.get(scene.number("compare"))
    if asked and asked.state not in ("live", "discarded"):
        return asked
    return next((each for each in reversed(found.values()) if each.state == "ready"), None)


def ready_rival(scene: Scene, none_yet: str) -> Version:
    if (new := rival(scene)) is None:
        raise Blank(none_yet)
    if new.state != "ready":
        going = "is being replayed. The comparison appears when it ends"
        raise Blank(f"Version {new.number} {going if new.state == 'replaying' else f'was {new.state}'}.")
    return new


def what_differs(scene: Scene, old: int, new: int) -> str:
    return "; ".join(_differences(scene, old, new)) or "The settings are the same"


def _differences(scene: Scene, older: int, newer: int) -> list[str]:
    old, new = all_versions(scene)[older], all_versions(scene)[newer]
    tables = [
        said
        for name, said in scene.moment.stream.pipeline.given.items()
        if old.given.get(name) != new.given.get(name)
    ]
    titles = {each.key: each.title for each in new.settings.describe()}
    changed = old.settings.differences(new.settings).items()
    return tables + [
        f"{titles[key]}: {_spelled(before)} → {_spelled(after)}" for key, (before, after) in changed
    ]


def _rows(scene: Scene) -> pl.DataFrame:
    found = all_versions(scene)
    rows = [
        {key: value for key, value in vars(each).items() if key not in ("settings", "given")}
        | {"changes": "; ".join(_changes(scene, each))}
        for each in found.values()
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


@panel("versions", "Versions", _rows)
def version_list(scene: Scene) -> Component:
    found, back, compared = all_versions(scene), previous(scene.moment.stream), rival(scene)
    rows = [
        [
            text([f"{each.number} ", text(each.state, f"badge {_BADGES.get(each.state, '')}")], "together"),
            [box(line, "line") for line in _changes(scene, each)],
            f"{when(each.start) if each.start else 'beginning'} – {when(each.end) if each.end else 'now'}",
            box(list(_actions(each, back, each is compared)), "actions"),
        ]
        for each in list(reversed(found.values()))[:_SHOWN]
    ]
    return table(["Version", "Changes", "Replayed (UTC)", ""], rows)


@kept
def _versions(stream: str, edition: str) -> dict[int, Version]:
    return {each.number: each for each in versions(open_stream(stream))}


def _changes(scene: Scene, version: Version) -> list[str]:
    if version.parent is None:
        return ["The first settings"]
    return _differences(scene, version.parent, version.number) or [f"As version {version.parent}"]


def _spelled(value: Any) -> str:
    return (", ".join(value) or "(empty)") if isinstance(value, list) else str(value)


def _actions(version: Version, back: int | None, compared: bool) -> Iterator[Component]:
    def button(label: str, verb: str, kind: str = "button") -> Component:
        return html.Button(label, id={"verb": verb, "version": version.number}, className=kind)

    if version.state == "live" and back:
        yield button(f"Roll back to {back}", "rollback")
    if version.state == "ready":
        yield link("Compare", change(compare=version.number), "button", disabled=compared)
        yield link("Inspect", change(version=version.number, phase="", event=""), "button")
        yield button("Promote", "promote", "button primary")
        yield button("Discard", "discard")


@callback(Input({"verb": ALL, "version": ALL}, "n_clicks"), State("scene", "data"), prevent_initial_call=True)
def _act(_: list[int], scene: dict[str, Any]) -> None:
    button = pressed()
    with reporting():
        stream = Scene(**scene).moment.stream
        match button["verb"]:
            case "promote":
                start_promotion(stream, button["version"])
            case "rollback":
                start_rollback(stream)
            case "discard":
                discard(stream, button["version"])
        go(**dict.fromkeys(("compare", "version", "try"), ""))
