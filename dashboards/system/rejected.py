"""The chosen stream's rejected records, and the editor in which one is mended and sent again."""

from typing import Any
from urllib.parse import urlencode

import dash_mantine_components as dmc
from dash import ALL, Input, State, callback, html, set_props
from dash.development.base_component import Component

from dashboards.shell.access import ANALYST, concerning, may, needs, refused, visitor
from dashboards.shell.actions import pressed
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import Tag, box, change, choice, labelled, link, text, way
from dashboards.shell.words import sentence
from dashboards.system.readable import chosen
from vastream.core.errors import VastreamError
from vastream.core.records import POSTS, READINGS
from vastream.core.wording import counted, when
from vastream.sources.messages import MAX_RAW_CHARACTERS
from vastream.stores.protocols import KEPT_REJECTED
from vastream.tasks.streams import Stream, open_stream
from vastream.tasks.system.mending import Mended, find, mended, resend, unmended

_PAGE, _SHOWN_CHARACTERS = 25, 200
# The fields that a record needs, and the others that are of use.
_FIELDS = {
    tuple(POSTS): (("time", "text"), ("id", "author", "lat", "lon")),
    tuple(READINGS): (("station", "time", "attribute", "value"), ("unit", "qualifier")),
}


def _stream(scene: Scene) -> Stream:
    return open_stream(chosen(scene).name)


@panel("system-rejected", "Rejected records", lambda scene: unmended(_stream(scene)).drop("digest"))
def rejected_list(scene: Scene) -> list[Component]:
    ever = (stream := _stream(scene)).cursor().rejected
    if (rows := unmended(stream)).is_empty():
        raise Blank(
            f"Every rejected record of {stream.name} is mended."
            if ever
            else f"{stream.name} has rejected nothing."
        )
    first = min(scene.number("older"), (rows.height - 1) // _PAGE * _PAGE)
    ways = [link("Newer", change(older=max(first - _PAGE, 0) or ""), "button small")] * bool(first)
    ways += [link("Older", change(older=first + _PAGE), "button small")] * (first + _PAGE < rows.height)
    about = f"{counted(rows.height, 'record')} of {stream.name}, newest first."
    about += f" Only the last {KEPT_REJECTED:,} are kept." * (ever > KEPT_REJECTED)
    about += f" These are {first + 1:,} to {min(first + _PAGE, rows.height):,}." * bool(ways)
    return [
        box([text(about, "about"), box(ways, "actions")], "run-head"),
        *(_entry(each, scene.text("record")) for each in rows.slice(first, _PAGE).iter_rows(named=True)),
    ]


def _entry(row: dict[str, Any], digest: str) -> Component:
    parts = [
        text(row["reason"][:_SHOWN_CHARACTERS], "name"),
        text(_whence(row), "dim size"),
        text((row["raw"] or "")[:_SHOWN_CHARACTERS], "dim place raw"),
    ]
    return choice(parts, change(record=row["digest"]), "entry", row["digest"] == digest)


def _whence(row: dict[str, Any]) -> str:
    line = "" if row["line"] is None else f"line {row['line']:,}"
    return ", ".join(
        filter(None, [(row["source"] or "")[:60], line, f"{row['times']:,} times" * (row["times"] > 1)])
    )


@panel("system-mend", "Mend and resend")
def editor(scene: Scene) -> list[Component]:
    """Nothing in it moves with the figures, or what is typed would be lost."""
    if not (digest := scene.text("record")):
        raise Blank("Choose a rejected record to see all of it, mend it and send it again.")
    if done := mended(stream := _stream(scene), digest):
        return _done(stream, done)
    if (found := find(stream, digest)) is None:
        raise Blank("That record is no longer kept. Choose another.")
    raw, reason = found["raw"] or "", found["reason"]
    cut = f" Only its first {MAX_RAW_CHARACTERS:,} characters were kept." * (len(raw) >= MAX_RAW_CHARACTERS)
    why = box([html.B("Rejected: "), f"{reason.rstrip('.')}.{cut}"], "why")
    if not may(ANALYST):
        return [why, Tag("Pre", raw, className="raw log"), box("An analyst can mend it.", "about")]
    about: dict[str, Any] = {"stream": stream.name, "record": digest}
    field = dmc.Textarea(
        id={"mending": "text", **about},
        value=raw,
        autosize=True,
        minRows=4,
        maxRows=12,
        spellCheck=False,
        **labelled("The record"),
    )
    verdict = html.Div(id={"mending": "verdict", **about}, className="failed", role="alert")
    send = html.Button("Resend", id={"mending": "send", **about}, className="button primary")
    return [why, field, box([verdict, send], "run-head"), _fields(stream)]


def _fields(stream: Stream) -> Component:
    schema, keys = stream.pipeline.schema, tuple(dict.fromkeys(["time", *stream.pipeline.key]))
    needed, others = _FIELDS.get(tuple(schema), (keys, tuple(each for each in schema if each not in keys)))
    said = ["Write a JSON object, or a row of CSV under a header line. It needs ", html.B(", ".join(needed))]
    more = f", and may have {', '.join(others)}" * bool(others)
    return box([*said, more, ". A time looks like 2024-03-04T17:30:00Z."], "about")


def _done(stream: Stream, done: Mended) -> list[Component]:
    refine = f"/{stream.pipeline.name}?{urlencode({'stream': stream.name, 'phase': 'refine'})}"
    return [
        box([html.B(f"Mended by {done.who}, {when(done.time.replace(second=0))} UTC. "), done.said], "why"),
        *[box(way("Replay on the Refine page", refine), "actions")] * done.needs_replay,
    ]


@callback(
    Input({"mending": "send", "stream": ALL, "record": ALL}, "n_clicks"),
    State({"mending": "text", "stream": ALL, "record": ALL}, "value"),
    prevent_initial_call=True,
)
@needs(ANALYST, "resend a rejected record")
def _resend(_: list[int], texts: list[str | None]) -> None:
    button = pressed()
    concerning(f"{button['stream']}: {button['record']}")
    try:
        resend(open_stream(button["stream"]), button["record"], next(iter(texts), None) or "", visitor().name)
        verdict = ""
    except VastreamError as error:
        refused(verdict := str(error))
    set_props(button | {"mending": "verdict"}, {"children": sentence(verdict)})
