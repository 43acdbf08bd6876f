"""What the routes share: their blueprint, their usual parameters, and the forms of their replies."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

import polars as pl
import polars.selectors as cs
from flask_openapi3.blueprint import APIBlueprint
from flask_openapi3.models.tag import Tag
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationInfo, WithJsonSchema
from pydantic_core import from_json

from services.api.problems import REFUSALS, looking_up
from vastream.core.windows import parse_time
from vastream.tasks.browsing import Span
from vastream.tasks.streams import Stream, open_stream

M = TypeVar("M", bound=BaseModel)


def blueprint(name: str) -> APIBlueprint:
    return APIBlueprint(
        name,
        __name__,
        abp_tags=[Tag(name=name)],
        abp_responses=REFUSALS,
        operation_id_callback=lambda name, path, method: name,
    )


def about(description: str, example: Any = None, **field: Any) -> Any:
    return Field(
        description=description, json_schema_extra={"example": example} if example else None, **field
    )


def _time(given: str, info: ValidationInfo) -> datetime:
    return parse_time(info.field_name or "a time", given)


Time = Annotated[
    datetime | None, PlainValidator(_time), WithJsonSchema({"type": "string", "format": "date-time"})
]


class Asked(BaseModel):
    """A misspelt parameter is refused, since without it the reply would answer another question."""

    model_config = ConfigDict(extra="forbid")


class StreamPath(BaseModel):
    stream: str = about("The stream's name.", "posts")

    def open(self) -> Stream:
        with looking_up():
            return open_stream(self.stream)

    def span(self, version: int | None, start: datetime | None = None, end: datetime | None = None) -> Span:
        stream = self.open()
        with looking_up():
            version = Span.of(stream, version).version
        return Span.of(stream, version, start, end)


class Versioned(Asked):
    version: int | None = about("Of the settings. Default: the live one.", default=None, ge=1, le=10**9)


class Ranged(Asked):
    start: Time = about("From this time on. Default: from the first record.", default=None)
    end: Time = about("Up to, but not including, this time. Default: to the last record.", default=None)


class Timed(Versioned):
    at: Time = about("The last window that starts by this time. Default: the newest.", default=None)


def rows(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """As JSON values."""
    times = cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    found: list[dict[str, Any]] = from_json(frame.with_columns(times).write_json())
    return found


class Point(BaseModel):
    type: Literal["Point"]
    coordinates: list[float] = Field(description="Longitude and latitude.", min_length=2, max_length=2)


class Feature(BaseModel, Generic[M]):
    type: Literal["Feature"]
    id: str
    geometry: Point
    properties: M


class Features(BaseModel, Generic[M]):
    """GeoJSON, as in RFC 7946."""

    media_type: ClassVar[str] = "application/geo+json"

    type: Literal["FeatureCollection"]
    features: list[Feature[M]]


def features(frame: pl.DataFrame, id: str) -> Mapping[str, object]:
    """Of the rows that have a place."""
    found = [
        {"type": "Feature", "id": row[id], "properties": row}
        | {"geometry": {"type": "Point", "coordinates": [row["lon"], row["lat"]]}}
        for row in rows(frame.filter(pl.col("lat").is_finite(), pl.col("lon").is_finite()))
    ]
    return {"type": "FeatureCollection", "features": found}
