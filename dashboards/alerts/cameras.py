"""The cameras, and the form for a new one."""

from typing import Any

from dash import ALL, Input, callback
from dash.development.base_component import Component

from dashboards.alerts.fields import button, emptied, field, fields_of, folded, item, typed
from dashboards.alerts.pictures import live
from dashboards.shell.access import ADMIN, concerning, may, needs
from dashboards.shell.actions import go, pressed, reporting
from dashboards.shell.panels import Blank, panel
from dashboards.shell.removal import removal
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link
from vastream.tasks import cameras
from vastream.tasks.alerts.tables import camera_table
from vastream.tasks.cameras import CAMERAS, Camera

_STATION = {"stream": "Its stream", "station": "Its id"}
_PLACE = {"place": "Place", "radius_km": "Radius (km)", "lat": "Latitude", "lon": "Longitude"}


@panel("camera-list", "Cameras", lambda _: camera_table())
def camera_list(scene: Scene) -> list[Component]:
    if not (found := CAMERAS.all()):
        raise Blank(
            "A camera is shown beside its station or its events, and a frame is kept with each alert."
        )
    return [_entry(scene, each) for each in found]


def camera_form() -> Component:
    if not may(ADMIN):
        return box("An admin can add a camera.", "about folded")
    about = "Of a JPEG or PNG picture, or of an MJPEG stream. Only its host is shown."
    fields = [
        field("camera", "name", "Name of the camera", placeholder="such as weir", className="whole"),
        field("camera", "address", "Address", description=about, autoComplete="off", className="whole"),
        box("It shows a station", "heading whole"),
        *(field("camera", key, label) for key, label in _STATION.items()),
        box("Or it shows a place, and goes with the events near it", "heading whole"),
        *(
            field("camera", key, label, placeholder="25" * (key == "radius_km"))
            for key, label in _PLACE.items()
        ),
        button("Add the camera", "add-camera", look="primary"),
    ]
    return folded("Add a camera", box(fields, "alert-form"))


def _entry(scene: Scene, camera: Camera) -> Component:
    is_open = scene.text("camera") == camera.name
    lines = [box(camera.subject, "small"), box(camera.host, "dim small"), *live([camera] * is_open)]
    look = [link("Close" if is_open else "Look", change(camera=camera.name * (not is_open)), "button small")]
    return item(camera.name, lines, removal(scene, "camera", camera.name, look) if may(ADMIN) else look)


@callback(Input({"add-camera": ALL}, "n_clicks"), fields_of("camera"), prevent_initial_call=True)
@needs(ADMIN, "add a camera")
def _add(_: Any, __: Any) -> None:
    pressed()
    concerning(str((fields := typed()).get("name") or ""))
    with reporting():
        camera = cameras.add(fields)
        emptied("camera", "name", "address", *_STATION, *_PLACE)
        go(camera=camera.name)


@callback(Input({"remove-camera": ALL}, "n_clicks"), prevent_initial_call=True)
@needs(ADMIN, "remove a camera")
def _remove(_: Any) -> None:
    concerning(name := pressed()["remove-camera"])
    with reporting():
        cameras.remove(name)
        go(removing="")
