"""A stream's settings versions: what each changed, and the buttons to promote, discard and roll back."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import polars as pl
from dash import ALL, Input, State, callback, html
from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, needs
from dashboards.shell.actions import NAME, go, launch, pressed, reporting
from dashboards.shell.evidence import run_in_hand
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import badge, box, change, link, table, text
from vastream.core.wording import when
from vastream.tasks.moments import kept
from vastream.tasks.refine import Version, differences, discard, previous, versions
from vastream.tasks.runs import BUSY
from vastream.tasks.streams import open_stream

_SHOWN = 30


def all_versions(scene: Scene) -> dict[int, Version]:
    return _versions(scene.stream, scene.edition)


def rival(scene: Scene) -> Version | None:
    """The version to compare with the live one: the address's, the run's, or the newest that is ready."""
    found, run = all_versions(scene), run_in_hand(scene)
    candidates = run.ids.get("candidates", []) if run else []
    asked = found.get(
        scene.number("compare") or (run and run.ids.get("candidate")) or next(iter(candidates), 0)
    )
    if asked and asked.state not in ("live", "discarded"):
        return asked
    return next((each for each in reversed(found.values()) if each.state == "ready"), None)


def ready_rival(scene: Scene, none_yet: str) -> Version:
    run = run_in_hand(scene)
    if (
        run
        and run.state in BUSY
        and "candidate" not in run.ids
        and not scene.number("compare")
        and run.workflow != "rollback"
    ):
        raise Blank("History is being replayed. The comparison appears when that ends.")
    if (new := rival(scene)) is None:
        raise Blank(none_yet)
    if new.state != "ready":
        unready = {"replaying": "is being replayed", "planned": "has not been replayed"}
        raise Blank(f"Version {new.number} {unready.get(new.state, f'was {new.state}')}.")
    return new


def what_differs(scene: Scene, old: int, new: int) -> str:
    return "; ".join(_differences(scene.stream, scene.edition, old, new)) or "The settings are the same"


def numbered(version: Version) -> Component:
    return text([f"{version.number} ", badge(version.state)], "together")


def changes(scene: Scene, version: Version) -> list[str]:
    if version.parent is None:
        return ["The first settings"]
    return _differences(scene.stream, scene.edition, version.parent, version.number) or [
        f"As version {version.parent}"
    ]


@lru_cache(maxsize=256)
def _differences(stream: str, edition: str, old: int, new: int) -> list[str]:
    return differences(open_stream(stream), old, new)


def _rows(scene: Scene) -> pl.DataFrame:
    found = all_versions(scene)
    rows = [
        {key: value for key, value in vars(each).items() if key not in ("settings", "given")}
        | {"changes": "; ".join(changes(scene, each))}
        for each in found.values()
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


@panel("versions", "Versions", _rows)
def version_list(scene: Scene) -> Component:
    found, back, compared = all_versions(scene), previous(scene.moment.stream), rival(scene)
    rows = [
        [
            numbered(each),
            [box(line, "line") for line in changes(scene, each)],
            f"{when(each.start) if each.start else 'beginning'} – {when(each.end) if each.end else 'now'}",
            box(list(_actions(each, back, each is compared)), "actions"),
        ]
        for each in list(reversed(found.values()))[:_SHOWN]
    ]
    return table(["Version", "Changes", "Replayed (UTC)", ""], rows)


@kept
def _versions(stream: str, edition: str) -> dict[int, Version]:
    return {each.number: each for each in versions(open_stream(stream))}


def _actions(version: Version, back: int | None, compared: bool) -> Iterator[Component]:
    def button(label: str, verb: str) -> Component:
        return html.Button(label, id={"verb": verb, "version": version.number}, className="button")

    if version.state == "live" and back:
        yield button(f"Roll back to {back}", "rollback")
    if version.state == "ready":
        yield link("Compare", change(compare=version.number), "button", disabled=compared)
        yield link("Inspect", change(version=version.number, phase="", event=""), "button")
        yield button("Put up for approval", "promote")
        yield button("Discard", "discard")


@callback(
    Input({"verb": ALL, "version": ALL}, "n_clicks"), NAME, State("scene", "data"), prevent_initial_call=True
)
@needs(ANALYST, "act on a version")
def _act(_: list[int], name: str | None, scene: dict[str, Any]) -> None:
    button, view = pressed(), dict.fromkeys(("compare", "version", "try"), "")
    with reporting():
        stream = Scene(**scene).moment.stream
        match button["verb"]:
            case "promote":
                launch(
                    f"{stream.pipeline.name}_refine",
                    {"stream": stream.name, "version": button["version"]},
                    name,
                    **view,
                )
            case "rollback":
                launch("rollback", {"stream": stream.name, "version": button["version"]}, name, **view)
            case "discard":
                discard(stream, button["version"])
                go(**view)
