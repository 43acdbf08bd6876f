"""The USGS's Water Data OGC API, as api.waterdata.usgs.gov/docs/ogcapi describes it."""

import re
from datetime import UTC, datetime

import polars as pl

from tests.feeds.serving import Service, as_json

CODES = {
    "water_temperature": ("00010", "degC"),
    "air_pressure": ("00025", "mm/Hg"),
    "precipitation": ("00045", "in"),
    "velocity": ("00055", "ft/sec"),
    "discharge": ("00060", "ft^3/s"),
    "gage_height": ("00065", "ft"),
    "conductance": ("00095", "uS/cm"),
    "oxygen": ("00300", "mg/l"),
    "ph": ("00400", "pH Units"),
    "salinity": ("00480", "ppth"),
    "phosphorus": ("00665", "mg/l"),
    "turbidity": ("63680", "_FNU"),
    "nitrogen": ("99133", "mg/l"),
}
_KEY = ["station", "time", "attribute"]


class Usgs(Service):
    """Readings are `station`, `time`, `attribute` and `value`, or a `source_value`, in the units of CODES.

    Stations are `station`, `name`, `lat` and `lon`, and in Louisiana unless they have a `state`.
    """

    root = "/ogcapi/v1"

    def __init__(self, readings, stations, page=10_000):
        super().__init__()
        self.stations, self.page = stations, page
        self._readings = _served(readings).with_columns(modified="time")

    def release(self, readings):
        """Adds them, or revises those that it has."""
        changed = _served(readings).with_columns(modified=pl.lit(datetime.now(UTC)))
        self._readings = pl.concat([self._readings, changed]).unique(_KEY, keep="last").sort(_KEY)

    def answer(self, request):
        asked = request.query
        if request.path == f"{self.root}/collections/combined-metadata/items":
            rows, feature = self._listed(asked), _station
        elif request.path == f"{self.root}/collections/continuous/items":
            times = _within("time", asked.get("time")), _within("modified", asked.get("last_modified"))
            rows, feature = self._readings.filter(_among(asked), *times), _reading
        else:
            return as_json({"code": "NotFound", "description": "Collection not found"}, 404)
        offset, limit = int(asked.get("offset", 0)), min(int(asked.get("limit", 10)), self.page)
        features = [feature(each) for each in rows.slice(offset, limit).iter_rows(named=True)]
        links = [{"type": "application/geo+json", "rel": "self", "href": self.link(request)}]
        if offset + limit < rows.height:
            links.append({"rel": "next", "href": self.link(request, offset=offset + limit)})
        page = {"type": "FeatureCollection", "features": features, "numberReturned": len(features)}
        return as_json(page | {"links": links, "timeStamp": datetime.now(UTC).isoformat()})

    def _listed(self, asked):
        rows = self.stations.filter(_among(asked))
        if "state_name" in asked:
            state = pl.col("state") if "state" in rows.columns else pl.lit("Louisiana")
            rows = rows.filter(state == asked["state_name"])
        if "bbox" in asked:
            west, south, east, north = map(float, asked["bbox"].split(","))
            rows = rows.filter(pl.col("lon").is_between(west, east), pl.col("lat").is_between(south, north))
        return rows


def _served(readings):
    value = "source_value" if "source_value" in readings.columns else "value"
    rows = readings.filter(pl.col("attribute").is_in(list(CODES)))
    return rows.select(*_KEY, value=pl.col(value).cast(pl.Float64)).unique(_KEY, keep="last").sort(_KEY)


def _among(asked):
    if "filter" not in asked:
        return pl.lit(True)
    listed = re.fullmatch(r"monitoring_location_id IN \((.*)\)", asked["filter"])[1]
    return pl.col("station").is_in(re.findall(r"'USGS-([^']*)'", listed))


def _within(column, interval):
    """Both ends belong to it."""
    start, end = (
        None if it == ".." else datetime.fromisoformat(it) for it in (interval or "../..").split("/")
    )
    return (pl.col(column) >= start if start else pl.lit(True)) & (pl.col(column) <= end if end else True)


def _station(row):
    point = {"type": "Point", "coordinates": [row["lon"], row["lat"]]} if row["lat"] is not None else None
    about = {"monitoring_location_id": f"USGS-{row['station']}", "monitoring_location_name": row["name"]}
    return {"type": "Feature", "id": row["station"], "geometry": point, "properties": about}


def _reading(row):
    code, unit = CODES[row["attribute"]]
    id = f"{row['station']}{code}{row['time']:%Y%m%d%H%M%S}"
    about = {
        "id": id,
        "time_series_id": f"{row['station']}{code}",
        "monitoring_location_id": f"USGS-{row['station']}",
        "parameter_code": code,
        "statistic_id": "00011",
        "time": row["time"].isoformat(),
        "value": None if row["value"] is None else str(row["value"]),
        "unit_of_measure": unit,
        "approval_status": "Provisional",
        "qualifier": ["EQUIP"] if row["value"] is None else None,
        "last_modified": row["modified"].isoformat(),
    }
    return {"type": "Feature", "id": id, "geometry": None, "properties": about}
