"""Reads a list of stations: a table of one's own, a USGS site list, or GeoJSON."""

from pathlib import Path

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import STATIONS
from vastream.sources.files.block import FAULT, Block, listed, plain_name, printable
from vastream.sources.files.numbers import is_missing, parse_degrees
from vastream.sources.files.opening import display_name
from vastream.sources.files.table import read_table
from vastream.sources.readings.layout import STATION_NAMES, key_of, listed_records, station_ids

# Best first. A name will do for an id only where there is no id.
_NAMES = {
    "station": STATION_NAMES.replace("station_name", "id code station_name") + " name",
    "name": "name station_nm station_name site_name monitoring_location_name description",
    "lat": "lat latitude dec_lat_va",
    "lon": "lon lng long longitude dec_long_va",
    "downstream": "downstream downstream_station downstream_id downstream_site next_downstream flows_to",
    "point": "geometry.coordinates",
}
_PLAIN = {role: [plain_name(name) for name in names.split()] for role, names in _NAMES.items()}


def read_stations(file: str | Path) -> pl.DataFrame:
    """One row for each station, the last where it is listed twice. Raises InputError for a bad row."""
    expected = {name for names in _PLAIN.values() for name in names}
    parts = [
        _read(block, display_name(file))
        for whole in read_table(file, expected=expected)
        for block in listed_records(whole)
        if len(block.lines)
    ]
    if not parts:
        problem = "lists no stations. Give it a header, such as station,name,lat,lon, and a row for each."
        raise InputError(problem, file=display_name(file))
    return pl.concat([STATIONS.to_frame(), *parts]).unique("station", keep="last", maintain_order=True)


def _read(block: Block, file: str) -> pl.DataFrame:
    columns = block.every_column()
    roles = {
        role: found[0]
        for role, names in _PLAIN.items()
        if (found := [column for name in names for column in columns if key_of(column) == name])
    }
    cells = block.read(sorted(set(roles.values())))

    def refuse(rows: pl.Series, problem: str) -> None:
        for row in rows.arg_true().head(1):
            raw = printable(block.raw(pl.Series([row]))[0], 120)
            raise InputError(problem.replace("{}", raw), file=file, line=block.lines[row])

    def text(role: str) -> pl.Expr:
        cell = (
            pl.col(roles[role]).cast(pl.String).str.strip_chars()
            if role in roles
            else pl.lit(None, pl.String)
        )
        return pl.when(~is_missing(cell)).then(cell)

    refuse(cells[FAULT].is_not_null(), f"{cells[FAULT].drop_nulls().first()!s}: {{}}. Mend the file there.")
    if "station" not in roles:
        problem = f'no station column among {listed(columns)}. Name the column of ids "station".'
        raise InputError(problem, file=file, line=block.header_line)
    point = text("point").str.extract_all(r"[-+\d.eE]+").list
    stations = cells.with_columns(
        station=station_ids(text("station")),
        name=text("name"),
        lat=pl.coalesce(text("lat"), point.get(1, null_on_oob=True)),
        lon=pl.coalesce(text("lon"), point.get(0, null_on_oob=True)),
        downstream=station_ids(text("downstream")),
    ).select(STATIONS.names())
    refuse(stations["station"].is_null(), "no station: {}. Fill in its id, or remove the row.")
    for axis, what, limit in (("lat", "latitude", 90), ("lon", "longitude", 180)):
        degrees = parse_degrees(stations[axis])
        is_bad = stations[axis].is_not_null() & ~(degrees.abs() <= limit).fill_null(False)
        refuse(
            is_bad,
            f"unreadable {what}: {{}}. Give it in degrees from -{limit} to {limit}, or leave it empty.",
        )
        stations = stations.with_columns(degrees)
    return stations
