"""Cameras' frames on any page, and the routes that they come by. assets/cameras.js keeps them current."""

from collections.abc import Sequence
from typing import Any

from dash.development.base_component import Component
from flask import Blueprint, Response

from dashboards.shell.access import VIEWER, needs
from dashboards.shell.widgets import Tag, box
from vastream.core.errors import VastreamError
from vastream.core.wording import when
from vastream.tasks.alerts.episodes import Episode
from vastream.tasks.alerts.frames import SHOTS, shots_of
from vastream.tasks.cameras import CAMERAS, Camera, live_frame
from vastream.tasks.named import find

routes = Blueprint("cameras", __name__, url_prefix="/cameras")

_MOST_SHOWN = 4


def of_station(stream: str, station: str) -> list[Component]:
    return live([each for each in CAMERAS.all() if each.shows_station(stream, station)])


def of_place(lat: float | None, lon: float | None) -> list[Component]:
    place = None if lat is None or lon is None else (lat, lon)
    return live([each for each in CAMERAS.all() if each.sees(place)])


def live(cameras: Sequence[Camera]) -> list[Component]:
    def frame(camera: Camera) -> Component:
        data: dict[str, Any] = {"data-camera": camera.name, "data-title": camera.place or camera.name}
        return Tag("Figure", className="camera", **data)

    return [box([frame(each) for each in cameras[:_MOST_SHOWN]], "cameras")] if cameras else []


def kept_frames(episode: Episode) -> list[Component]:
    found = []
    for shot in shots_of(episode):
        address, time = f"/cameras/kept/{shot.key}", when(shot.time or episode.fired)
        picture = Tag("A", Tag("Img", src=address, alt=f"The frame of {shot.camera}"), href=address)
        said = f"No frame of {shot.camera}: {shot.problem}" if shot.problem else f"{shot.camera}, {time} UTC"
        found.append(Tag("Figure", [*[picture] * (not shot.problem), Tag("Figcaption", said)]))
    return [box(found, "kept")] if found else []


@routes.get("/<name>")
@needs(VIEWER)
def latest(name: str) -> Response:
    """A picture, or the words to show in its place."""
    try:
        frame = live_frame(find(CAMERAS, "camera", name))
    except VastreamError as error:
        return _words(f"No picture: {error}")
    if frame is None:
        return _words("Waiting for the camera…")
    headers = {"Cache-Control": "no-store", "Frame-Time": f"{frame.time:%H:%M:%S} UTC"}
    return Response(frame.data, mimetype=frame.media_type, headers=headers)


@routes.get("/kept/<key>")
@needs(VIEWER)
def kept(key: str) -> Response:
    if not (shot := SHOTS.get(key)) or not shot.file.is_file():
        return _words("That frame is not kept.", 404)
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(shot.file.read_bytes(), mimetype=shot.media_type, headers=headers)


def _words(said: str, status: int = 200) -> Response:
    return Response(said, status, {"Cache-Control": "no-store"}, mimetype="text/plain")
