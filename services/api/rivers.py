"""The stations and readings of a stream of gauges."""

from datetime import datetime
from typing import Annotated

import polars as pl
from pydantic import BaseModel, Field

from dashboards.shell.access import VIEWER, needs
from services.api.paging import Page, Paged
from services.api.problems import looking_up
from services.api.shapes import Features, Ranged, StreamPath, Timed, Versioned, about, blueprint, features
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.habits import SERIES
from vastream.rivers.statuses import STATUSES
from vastream.tasks.rivers.stored import check_stations

routes = blueprint("rivers")

Status = Annotated[str, Field(json_schema_extra={"enum": [*STATUSES]})]
_UNITS = ", ".join(f"{name} in {each.unit}" for name, each in ATTRIBUTES.items())
_VALUES = pl.struct(*ATTRIBUTES).alias("values")


class Station(BaseModel):
    station: str
    name: str | None
    lat: float | None
    lon: float | None
    downstream: str | None = Field(description="The next station that the water reaches.")
    time: datetime = Field(description="Of the status and the values.")
    status: Status
    probability: float | None = Field(description="Of the status, from 0 to 1.")
    seen: datetime | None = Field(description="When it last sent a reading.")
    suspect: str | None = Field(description="The attribute whose sensor is most in doubt.")
    times_base_flow: float | None
    values: dict[str, float | None] = Field(description=f"As repaired: {_UNITS}.")


class Reading(BaseModel):
    station: str
    time: datetime
    attribute: str
    source_column: str | None = Field(description="Tells two sensors of one attribute apart.")
    unit: str | None
    value: float | None = Field(description="As it was read. Null in a gap.")
    flag: str | None = Field(description="suspect or fail. Null if it passed every check.")
    test: str | None = Field(description="The check that flagged it.")
    cleaned: float | None = Field(description="The value, or what stands in for a failed or missing one.")
    filled: bool = Field(description="Whether `cleaned` is a stand-in.")


class Stations(Page[Station]):
    pass


class Readings(Page[Reading]):
    pass


class StationMap(Features[Station]):
    pass


class GaugesPath(StreamPath):
    stream: str = about("The stream's name.", "readings")


class MapQuery(Timed):
    status: list[Status] = about("Only those with one of these. Repeat it for several.", default=[])


class StationsQuery(Paged, MapQuery):
    pass


class ReadingsQuery(Paged, Versioned, Ranged):
    station: list[str] = about("Only of these. Repeat it for several.", default=[], max_length=100)


@routes.get("/streams/<stream>/stations", responses={200: Stations})
@needs(VIEWER)
def list_stations(path: GaugesPath, query: StationsQuery) -> Stations:
    """List the stations with their statuses at a time
    They are in the order of their ids. All pages are of the first page's window.
    """
    span, after = query.span(path), query.after()
    found = span.stations(after.time if after else query.at, query.status).with_columns(_VALUES)
    return Stations.model_validate(query.cut(span, [found], ["station"], "window_start"))


@routes.get("/streams/<stream>/stations.geojson", responses={200: StationMap})
@needs(VIEWER)
def map_stations(path: GaugesPath, query: MapQuery) -> StationMap:
    """Get the stations at a time as GeoJSON
    The worst come first. Those without a place are left out.
    """
    found = path.span(query.version).stations(query.at, query.status).with_columns(_VALUES)
    return StationMap.model_validate(features(found, "station"))


@routes.get("/streams/<stream>/readings", responses={200: Readings})
@needs(VIEWER)
def list_readings(path: GaugesPath, query: ReadingsQuery) -> Readings:
    """List the readings with their flags and stand-ins, oldest first
    They reach to the end of the newest analysed window. A revised reading replaces the earlier one.
    """
    span = query.span(path)
    page = Readings.model_validate(query.cut(span, span.readings(query.station), SERIES))
    if not query.page:
        with looking_up():
            check_stations(span.stream, set(query.station) - {each.station for each in page.items})
    return page
