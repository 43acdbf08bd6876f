"""Imports gauge files and station lists that came through the browser."""

from collections.abc import Mapping
from typing import IO

from vastream.core.errors import InputError
from vastream.sources.readings import ReadingFormat, read_readings, read_stations
from vastream.tasks.ingest import start_import
from vastream.tasks.rivers.files import prepare_import
from vastream.tasks.streams import open_stream
from vastream.tasks.uploads import file_name, filled_in, free_name, read_copy


def upload_readings(name: str, content: IO[bytes], options: Mapping[str, str]) -> str:
    """Start importing, and give the stream's name. An unreadable file makes no stream.

    `options` may name the `stream` to add to, the `station`, `time_column`, `timezone` and date `order`, and
    `units` as COLUMN=UNIT with commas between.
    """
    name, given = file_name(name), filled_in(options)
    pairs = [each.rpartition("=") for each in given.get("units", "").split(",") if each.strip()]
    if not all(column.strip() and unit.strip() for column, _, unit in pairs):
        raise InputError("write units as COLUMN=UNIT, such as flow=cfs, temp=degF.")
    format = ReadingFormat(
        **{key: given[key] for key in ("station", "time_column", "timezone", "day_first") if key in given},
        units={column.strip(): unit.strip() for column, _, unit in pairs},
    )
    readings = read_copy(name, content, lambda file: read_readings([file], format))
    stream, batches, changes = prepare_import(given.get("stream") or free_name(name), readings, {})
    start_import(stream, batches, changes)
    return stream.name


def upload_stations(name: str, content: IO[bytes], options: Mapping[str, str]) -> str:
    """Start analysing the stream of `options` again with this station list."""
    stream = open_stream(options.get("stream", ""), "rivers")
    if stream.cursor().streaming:
        raise InputError("a stream that is being fed keeps its station list.")
    (stations,) = read_copy(file_name(name), content, lambda file: [read_stations(file)])
    start_import(stream, [], given={"stations": stations})
    return stream.name
