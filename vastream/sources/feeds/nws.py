"""Weather observations and rainfall from the US National Weather Service."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

import polars as pl

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.settings import Duration, Names, setting
from vastream.core.windows import Window
from vastream.core.wording import stamp
from vastream.sources.calling import CallFailed
from vastream.sources.feeds.features import Feature, inside, pages, stations_of
from vastream.sources.feeds.feed import Feed, Haul, Line, Place, WebAddress, every, history
from vastream.sources.feeds.messages import decoded, encoded
from vastream.sources.feeds.states import State

# Each takes a request at each poll.
MAX_STATIONS, PAGE = 500, 500
_FAILURES_IN_A_ROW = 5
_HOUR = timedelta(hours=1)
# Observations arrive late, and are corrected, for about this long.
_ASKED_AGAIN = 3 * _HOUR
_RAIN = "precipitationLastHour"
_MEASURED = {
    "temperature": "air_temperature",
    "barometricPressure": "air_pressure",
    "relativeHumidity": "humidity",
    "windSpeed": "wind_speed",
}


class Weather(Feed):
    title = "US weather"
    about = "Rainfall, air temperature, pressure, humidity and wind, from the National Weather Service."
    pipeline = "rivers"
    required = ("address",)

    sites: Names = setting((), "Stations", "Such as KMSY, KBTR.")
    state: State = setting("", "State", f"All of its stations, up to {MAX_STATIONS}.")
    history: Duration = history(timedelta(days=3), timedelta(days=7))
    every: Duration = every(timedelta(minutes=20))
    address: WebAddress = setting("https://api.weather.gov", "Address", "That of the service.")

    def check(self, pipeline: Pipeline[Any]) -> None:
        super().check(pipeline)
        if bool(self.state) == bool(self.sites):
            raise InputError("say which stations, by one of: a state, or sites.")

    def stream_settings(self) -> dict[str, str]:
        return {"window": "1h", "lateness": "90m", "idle": "3h"}

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        now = datetime.now(UTC)
        if not place:
            stations, start = self._stations(line), Window.containing(now - self.history, _HOUR).start
            place = {"from": dict.fromkeys(stations["station"], stamp(start))}
            yield Haul(place, stations=stations)
        starts, messages, failures, in_a_row = dict(place["from"]), list[object](), list[CallFailed](), 0
        again = stamp(Window.containing(now - _ASKED_AGAIN, _HOUR).start)
        for station in list(starts)[: 3 if line.previewing else None]:
            if line.stop.is_set():
                raise CancelledError
            try:
                found = self._features(
                    f"stations/{quote(station, safe='')}/observations", line, start=starts[station]
                )
                messages += _readings(station, found, datetime.fromisoformat(starts[station]), now)
                starts[station], in_a_row = max(starts[station], again), 0
            except CallFailed as error:
                # One station that fails must not hold up the others.
                failures.append(error)
                in_a_row += error.status != 404
                if error.wait or error.status in (403, 429) or in_a_row >= _FAILURES_IN_A_ROW:
                    break
        warning = f"{len(failures):,} of {len(starts):,} stations failed: {failures[-1]}" if failures else ""
        yield Haul({"from": starts}, decoded(encoded(messages), line), warning=warning)
        if failures and (not messages or failures[-1].wait):
            raise failures[-1]

    def _stations(self, line: Line) -> pl.DataFrame:
        asked = {"state": self.state} if self.state else {"id": ",".join(self.sites).upper()}
        stations = stations_of(self._features("stations", line, **asked), "stationIdentifier", "name")
        if unknown := {each.upper() for each in self.sites} - set(stations["station"]):
            raise CallFailed(self.address, f'has no station "{min(unknown)}".')
        if not 0 < stations.height <= MAX_STATIONS:
            problem = f"lists {stations.height:,} stations, and a feed takes 1 to {MAX_STATIONS}. Name some."
            raise CallFailed(self.address, problem)
        return stations

    def _features(self, path: str, line: Line, **asked: str) -> list[Feature]:
        address, accepted = f"{self.address.rstrip('/')}/{path}", {"Accept": "application/geo+json"}
        found = pages(
            address, {"limit": PAGE, **asked}, accepted, lambda it: inside(it, "pagination", "next"), line
        )
        return [feature for _, page in found for feature in page]


def _readings(
    station: str, features: list[Feature], start: datetime, now: datetime
) -> Iterator[dict[str, Any]]:
    """Each report repeats the rain since the last hourly one, so an hour's is the most that any tells."""
    rain: dict[datetime, float] = {}
    for observed in (each["properties"] for each in features):
        for field, attribute in _MEASURED.items():
            if (value := _quantity(observed.get(field))) is not None:
                about = {"station": station, "time": observed.get("timestamp"), "source_column": field}
                yield about | {"attribute": attribute} | value
        if inside(observed, _RAIN, "qualityControl") == "X":
            continue
        with suppress(ValueError, TypeError, OverflowError):
            time = datetime.fromisoformat(observed.get("timestamp"))
            hour = Window.containing(time - timedelta(microseconds=1), _HOUR).end
            # A report leaves the amount out when nothing fell.
            fallen = _quantity(observed.get(_RAIN)) or {"value": 0, "unit": "mm"}
            rain[hour] = max(
                rain.get(hour, 0), float(fallen["value"]) * (1_000 if fallen["unit"] == "m" else 1)
            )
    for hour, millimetres in rain.items():
        if start < hour <= now:
            about = {"station": station, "time": stamp(hour), "source_column": _RAIN}
            yield about | {"attribute": "precipitation", "value": millimetres, "unit": "mm"}


def _quantity(given: Any) -> dict[str, Any] | None:
    """X is the mark of a value that the service's own checks rejected."""
    if inside(given, "value") is None or given.get("qualityControl") == "X":
        return None
    unit = str(given.get("unitCode", "")).rpartition(":")[2].replace("km_h-1", "km/h").replace("percent", "%")
    return {"value": given["value"], "unit": unit, "qualifier": given.get("qualityControl")}
