"""The continuous readings of the US Geological Survey, through its Water Data OGC API."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import polars as pl
from pydantic import AfterValidator

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.records import Batch
from vastream.core.settings import Duration, Names, setting
from vastream.core.wording import stamp
from vastream.sources.calling import CallFailed, Reply
from vastream.sources.feeds.features import Feature, inside, pages, stations_of
from vastream.sources.feeds.feed import Feed, Haul, Line, Place, WebAddress, every, history
from vastream.sources.feeds.mapped import Mapped
from vastream.sources.feeds.messages import joined
from vastream.sources.feeds.states import STATES, State
from vastream.sources.readings.layout import station_ids

# An address may have 8,000 bytes.
SITES_A_REQUEST, PAGE = 200, 10_000
# Readings of this age are still asked for again when the service has changed them.
REVISED_FOR = timedelta(days=30)
LISTED_EVERY = timedelta(days=1)
# A request reaches over so much time that it has about this many station-hours.
_STATION_HOURS = 10_000
# The service's clock is not ours, and a change shows some time after its stamp.
_OVERLAP = timedelta(minutes=15)
_SITE = "monitoring_location_id"


def _box(text: str) -> str:
    try:
        west, south, east, north = map(float, text.split(",")) if text else (0, 0, 1, 1)
        if -180 <= west < east <= 180 and -90 <= south < north <= 90:
            return text.replace(" ", "")
    except ValueError:
        pass
    raise ValueError("write it in degrees as WEST,SOUTH,EAST,NORTH, such as -92,29.5,-90,31")


def _sites(sites: tuple[str, ...]) -> tuple[str, ...]:
    if not all(each.isascii() and each.replace("-", "").isalnum() for each in sites):
        raise ValueError("write site numbers with commas between, such as 07374000,07381490")
    return tuple(each if "-" in each else f"USGS-{each}" for each in sites)


class Usgs(Feed):
    title = "USGS water data"
    about = "River gauges of the USA: of a state, in a box, or from a list."
    pipeline = "rivers"
    required = ("address",)

    state: State = setting("", "State", "Such as LA or Louisiana.")
    box: Annotated[str, AfterValidator(_box)] = setting("", "Box", "In degrees: west, south, east, north.")
    sites: Annotated[Names, AfterValidator(_sites)] = setting((), "Sites", "Such as 07374000, 07381490.")
    token: str = setting("", "API key", "Without one, the service allows few requests an hour.")
    history: Duration = history(timedelta(days=3), timedelta(days=3 * 365))
    every: Duration = every(timedelta(minutes=15))
    address: WebAddress = setting(
        "https://api.waterdata.usgs.gov/ogcapi/v1", "Address", "That of the service."
    )

    def check(self, pipeline: Pipeline[Any]) -> None:
        super().check(pipeline)
        if sum(map(bool, (self.state, self.box, self.sites))) != 1:
            raise InputError("say which gauges, by one of: a state, a box, or sites.")

    def stream_settings(self) -> dict[str, str]:
        # Most gauges send once an hour.
        return {"lateness": "90m", "idle": "3h"}

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        now = datetime.now(UTC).replace(microsecond=0)
        if "listed" not in place or now - datetime.fromisoformat(place["listed"]) > LISTED_EVERY:
            stations = self._stations(line)
            sites = sorted({*place.get("sites", ()), *stations["station"]})
            place = {**place, "sites": sites, "listed": stamp(now)}
            yield Haul(place, stations=stations.with_columns(station_ids(pl.col("station")).alias("station")))
        sites = place["sites"][: 5 if line.previewing else None]
        reached = datetime.fromisoformat(place["reached"]) if "reached" in place else now - self.history
        if "reached" in place:
            # What came late, or was revised, since the last poll.
            changed = f"{stamp(datetime.fromisoformat(place['asked']) - _OVERLAP)}/.."
            batch = self._readings(sites, reached - REVISED_FOR, reached, line, last_modified=changed)
            yield Haul(place := {**place, "asked": stamp(now)}, batch)
        stride = timedelta(hours=min(max(_STATION_HOURS // len(sites), 1), 7 * 24))
        while (reached < now or "reached" not in place) and not line.stop.is_set():
            # All stations together, or the first would close the windows for the others.
            batch = self._readings(sites, reached, reached := min(reached + stride, now), line)
            yield Haul(place := {**place, "reached": stamp(reached), "asked": stamp(now)}, batch)

    def _stations(self, line: Line) -> pl.DataFrame:
        place = {"state_name": STATES[self.state]} if self.state else {"bbox": self.box}
        asked = {
            "data_type": "Continuous values",
            "end": "P1M",
            "properties": f"{_SITE},monitoring_location_name",
        }
        features = [
            feature
            for where in _among(self.sites) or [place]
            for _, page in self._pages("combined-metadata", where | asked, line)
            for feature in page
        ]
        if (stations := stations_of(features, _SITE, "monitoring_location_name")).is_empty():
            raise CallFailed(self.address, "lists no such gauge with readings in the last month.")
        return stations

    def _readings(
        self, sites: Sequence[str], start: datetime, end: datetime, line: Line, **more: str
    ) -> Batch:
        asked = {"time": f"{stamp(start)}/{stamp(end)}", **more}
        replies = (
            reply for where in _among(sites) for reply, _ in self._pages("continuous", where | asked, line)
        )
        return joined([Mapped().read_bytes(each.body, line) for each in replies], line)

    def _pages(
        self, collection: str, asked: dict[str, str], line: Line
    ) -> Iterator[tuple[Reply, list[Feature]]]:
        address = f"{self.address.rstrip('/')}/collections/{collection}/items"
        key = {"X-Api-Key": self.token} if self.token else {}
        return pages(address, {"f": "json", "limit": PAGE, **asked}, key, _next, line)


def _among(sites: Sequence[str]) -> list[dict[str, str]]:
    quoted = ["'" + each.replace("'", "''") + "'" for each in sites]
    parts = (quoted[at : at + SITES_A_REQUEST] for at in range(0, len(quoted), SITES_A_REQUEST))
    return [{"filter": f"{_SITE} IN ({','.join(each)})"} for each in parts]


def _next(page: dict[str, Any]) -> Any:
    links = page.get("links") if isinstance(page.get("links"), list) else None
    return next((each.get("href") for each in links or () if inside(each, "rel") == "next"), None)
