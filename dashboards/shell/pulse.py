"""Once a second, and at each change of address: find the scene, and send the browser what has changed."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from dash import ALL, Input, Output, State, callback, clientside_callback, no_update

from dashboards.shell import following
from dashboards.shell.access import VIEWER, needs
from dashboards.shell.actions import in_browser
from dashboards.shell.frame import PULSE_MILLISECONDS, navigation
from dashboards.shell.notices import held_notices, notices, outage_notices
from dashboards.shell.page import Page
from dashboards.shell.panels import guarded, news
from dashboards.shell.scene import Overview, Query, position
from dashboards.shell.sharing import shared
from dashboards.shell.timebar import timebar
from dashboards.shell.widgets import box, change, control
from vastream.core.errors import Unreachable, VastreamError
from vastream.tasks.health import outages
from vastream.tasks.status import news as stream_news
from vastream.tasks.status import status
from vastream.tasks.streams import list_streams, open_stream

# Not all changes are announced: a worker that dies says nothing.
LOOK_SECONDS = 5
# Tabs that ask within this time of each other get the same answer.
BEAT_SECONDS = 0.4


@dataclass(frozen=True)
class Screen:
    """The value of each output. An empty one is "", since None would leave an output as it is."""

    body: Any
    streams: list[str] = field(default_factory=list)
    timebar: Any = ""
    notices: Any = ""
    scene: Any = ""
    change: str = ""


# Of the pages that belong to no pipeline, by path.
Screens = Mapping[str, Callable[[Query], Screen]]

_OUTPUTS = {
    "pages": Output("pages", "children"),
    "body": Output("body", "children"),
    "streams": Output(control("stream"), "data"),
    "timebar": Output("timebar", "children"),
    "notices": Output("notices", "children"),
    "scene": Output("scene", "data"),
    "change": Output("change", "data"),
}


def screen(page: Page, query: Query) -> Screen:
    streams = list_streams(page.pipeline)
    name, phase = query.get("stream") or next(iter(streams), ""), query.get("phase", "")
    streams.sort()
    if not name or phase == "add":
        return Screen(page.welcome(), streams, notices=outage_notices() or "")
    try:
        stream = open_stream(name, page.pipeline)
        now = status(stream)
        at = position(page, stream, now, query)
    except Unreachable:
        raise
    except VastreamError as error:
        return Screen(page.welcome(), streams, notices=box(f"Cannot show this: {error}", "notice failed"))
    told = guarded(lambda: notices(page, stream, now, at))
    if at is None:
        waiting = "No window has been analysed yet. This page fills as soon as one is."
        return Screen(box(waiting, "card blank"), sorted({*streams, name}), notices=told)
    phase = phase if phase in page.phases else next(iter(page.phases))
    # Named in the address, so that the page stays with it when another stream becomes the most active.
    pinned = "" if query.get("stream") else change(stream=name)
    return Screen(page.phases[phase](), streams, timebar(page, phase, now, at), told, at.scene.data(), pinned)


def page_at(pages: Sequence[Page], path: str, query: Query) -> Page:
    """Without a page's path: that of the address's stream, else the first that has any."""
    if named := next((each for each in pages if path.strip("/") == each.pipeline), None):
        return named
    filled = [(each, names) for each in pages if (names := list_streams(each.pipeline))]
    return next((each for each, names in filled if query.get("stream", names[0]) in names), pages[0])


def overview_screen(page: Overview, query: Query) -> Screen:
    streams = []
    # The System page is most needed when the archive is away.
    with suppress(Unreachable):
        streams = list_streams()
    pinned = "" if query.get("stream") or not streams else change(stream=streams[0])
    told = [*page.notices(), *held_notices(), *outage_notices()]
    return Screen(page.layout(), sorted(streams), notices=told, scene=page.scene(query).data(), change=pinned)


def _parts(pages: Sequence[Page], others: Screens, path: str, query: Query, *, fresh: bool) -> dict[str, Any]:
    """Without the archive, what is on the screen stays there."""
    try:
        if other := others.get(path.rstrip("/")):
            return vars(other(query)) | {"pages": navigation(pages, path.rstrip("/"))}
        page = page_at(pages, path, query)
        return vars(screen(page, query)) | {"pages": navigation(pages, f"/{page.pipeline}")}
    except VastreamError as error:
        told = outage_notices() or box(f"Cannot show this: {error}", "notice failed")
        waiting = "the archive answers" if isinstance(error, Unreachable) else "that is mended"
        first = {
            "body": box(f"This page fills as soon as {waiting}.", "card blank"),
            "pages": navigation(pages, path),
        }
        return {"notices": told} | (first if fresh else {})


def _sign(address: dict[str, Any]) -> int:
    """The same for a few seconds while the hot store has no news of the stream. 0 if it cannot tell."""
    token = stream_news(address["query"].get("stream", ""))
    signs = token, address, outages(), following.news(), monotonic() // LOOK_SECONDS
    return zlib.crc32(ascii(signs).encode()) if token else 0


def follow(pages: Callable[[], Sequence[Page]], others: Screens) -> None:
    @callback(
        output={
            **_OUTPUTS,
            "shown": Output("shown", "data"),
            "drawn": Output("drawn", "data", allow_duplicate=True),
        },
        inputs={"address": Input("address", "data"), "_": Input("pulse", "n_intervals")},
        state={"shown": State("shown", "data")},
        # A slow answer must not be overtaken by the next beat for ever.
        running=[(Output("pulse", "disabled"), True, False)],
        prevent_initial_call=True,
    )
    @needs(VIEWER)
    @shared(BEAT_SECONDS)
    def beat(address: dict[str, Any] | None, _: int, shown: dict[str, int] | None) -> Any:
        if not address:
            return no_update
        shown, sign = shown or {}, _sign(address)
        if sign and sign == shown.get("sign"):
            return no_update
        parts, digests = news(
            _parts(pages(), others, address["path"], address["query"], fresh=not shown), shown
        )
        parts, digests = dict.fromkeys(_OUTPUTS, no_update) | parts, shown | digests | {"sign": sign}
        if digests == shown:
            return no_update
        # A new body has empty panels, whatever was drawn before.
        return parts | {"shown": digests, "drawn": no_update if parts["body"] is no_update else {}}


# Tabs that waited for one shared reply would otherwise beat in step ever after, and all queue at once.
clientside_callback(
    f"() => Math.round({PULSE_MILLISECONDS} * (0.5 + Math.random()))",
    Output("pulse", "interval"),
    Input("pulse", "n_intervals"),
    prevent_initial_call=True,
)

_CONTROLS = {"parameter": ALL, "default": ALL}
in_browser("address.read", Output("address", "data"), Input("address", "id"))
in_browser("address.obey", Input("change", "data"))
in_browser("address.sync", Output(_CONTROLS, "value"), Input(_CONTROLS, "value"), Input("address", "data"))
in_browser("address.clickMark", Input({"chart": ALL}, "clickData"))
in_browser("address.selectMarks", Input({"chart": ALL}, "selectedData"))
