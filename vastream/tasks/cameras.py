"""The cameras of stations and places, and their frames, each fetched once for all who look."""

import math
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from threading import Lock, Thread
from time import monotonic
from typing import Self

from pydantic import Field, model_validator

from vastream.core.errors import VastreamError
from vastream.core.globe import EARTH_KM, to_points
from vastream.engines.cursor import Document
from vastream.sources.calling import checked_address, host_of
from vastream.sources.camera import FRAME_SECONDS, Frame, fetch
from vastream.stores.register import Register, transaction
from vastream.tasks.history import windows
from vastream.tasks.named import checked, find, make_room
from vastream.tasks.rivers.stored import check_stations
from vastream.tasks.streams import open_stream

MAX_CAMERAS = 200
# A frame serves for the first of these. Until the second, it is shown while the next is on its way.
FRESH_SECONDS, STALE_SECONDS = 2.0, 30.0
_PATIENCE_SECONDS = 1.0


class Camera(Document):
    name: str = ""
    # It may hold a password.
    address: str = Field(max_length=2_000, repr=False)
    stream: str = Field(default="", max_length=64)
    station: str = Field(default="", max_length=200)
    place: str = Field(default="", max_length=100)
    lat: float | None = Field(default=None, ge=-90, le=90)
    lon: float | None = Field(default=None, ge=-180, le=180)
    radius_km: float = Field(default=25, gt=0, le=1_000)

    @model_validator(mode="after")
    def _of_one_thing(self) -> Self:
        checked_address(self.address, "https", "http")
        given = [bool(self.stream), bool(self.station), self.lat is not None, self.lon is not None]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("give either a stream and a station, or a latitude and a longitude")
        return self

    @property
    def host(self) -> str:
        return host_of(self.address)

    @property
    def subject(self) -> str:
        if self.station:
            return f"Station {self.station} of {self.stream}"
        return f"{self.place or 'Events'} within {self.radius_km:g} km of {self.lat:g}, {self.lon:g}"

    def shows_station(self, stream: str, station: str) -> bool:
        return (self.stream, self.station) == (stream, station)

    def sees(self, place: tuple[float, float] | None) -> bool:
        if place is None or self.lat is None or self.lon is None:
            return False
        chord = math.dist(*to_points([place[0], self.lat], [place[1], self.lon]))
        return 2 * EARTH_KM * math.asin(min(chord / 2, 1)) <= self.radius_km


@dataclass
class _Fetch:
    before: Future[Frame] | None
    frame: Future[Frame] = field(default_factory=Future)
    ended: float = math.inf


CAMERAS = Register("camera", Camera)
_fetches: dict[str, _Fetch] = {}
_lock = Lock()


def add(fields: Mapping[str, object]) -> Camera:
    camera = checked(Camera, fields)
    if camera.station:
        stream = open_stream(camera.stream, "rivers")
        if windows(stream, stream.live(), last=1):
            check_stations(stream, [camera.station])
    with transaction():
        make_room(CAMERAS, "camera", camera.name, MAX_CAMERAS)
        CAMERAS.put(camera.name, camera)
    return camera


def remove(name: str) -> None:
    """The frames that were kept with episodes stay."""
    CAMERAS.remove(find(CAMERAS, "camera", name).name)


def live_frame(camera: Camera) -> Frame | None:
    """The latest, or None while the first is on its way. Only whoever starts a fetch waits, and briefly."""
    current, is_new = _fetching(camera.address)
    wait([current.frame], _PATIENCE_SECONDS * is_new)
    latest = current.frame if current.frame.done() else current.before
    return latest.result() if latest else None


def fresh_frame(camera: Camera) -> Frame:
    try:
        return _fetching(camera.address)[0].frame.result(3 * FRAME_SECONDS)
    except TimeoutError:
        raise VastreamError(f"{camera.host} sent no frame in time.") from None


def _fetching(address: str) -> tuple[_Fetch, bool]:
    """The camera's one fetch, and whether it was started just now."""
    with _lock:
        for old in [key for key, each in _fetches.items() if monotonic() - each.ended > STALE_SECONDS]:
            del _fetches[old]
        if (last := _fetches.get(address)) and monotonic() - last.ended < FRESH_SECONDS:
            return last, False
        new = _fetches[address] = _Fetch(last.frame if last else None)
    Thread(target=_fetch, args=(address, new), name="camera", daemon=True).start()
    return new, True


def _fetch(address: str, into: _Fetch) -> None:
    try:
        into.frame.set_result(fetch(address))
    except Exception as error:
        into.frame.set_exception(error)
    into.ended = monotonic()
