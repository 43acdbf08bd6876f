"""Imports gauge files and station lists that came through the browser."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

from vastream.core.errors import InputError
from vastream.rivers.network import given_stations
from vastream.sources.readings import ReadingFormat, read_readings, read_stations
from vastream.sources.readings.format import by_column
from vastream.tasks.importing import start_import
from vastream.tasks.rivers.saving import prepare_import
from vastream.tasks.status import set_notes
from vastream.tasks.streams import open_stream
from vastream.tasks.uploads import file_name, filled_in, free_name, read_copy


def upload_readings(name: str, content: IO[bytes], options: Mapping[str, str]) -> str:
    """Start importing, and give the stream's name. An unreadable file makes no stream.

    `options` may name the `stream` to add to, and the fields of a `ReadingFormat`. The stream's notes tell
    what had to be assumed.
    """
    name, given = file_name(name), filled_in(options)
    format, notes = _format(given), list[str]()
    readings = read_copy(name, content, lambda file: read_readings([file], format, _naming(file, notes)))
    stream, batches, changes = prepare_import(
        given.get("stream") or free_name(name), readings, {}, notes.append
    )
    set_notes(stream, notes)
    start_import(stream, batches, changes)
    return stream.name


def upload_stations(name: str, content: IO[bytes], options: Mapping[str, str]) -> str:
    """Start analysing the stream of `options` again with this station list."""
    stream = open_stream(options.get("stream", ""), "rivers")
    if stream.cursor().streaming:
        raise InputError("a stream that is being fed keeps its station list.")
    (stations,) = read_copy(file_name(name), content, lambda file: [read_stations(file)])
    start_import(stream, [], given=given_stations(stations))
    return stream.name


def _format(given: Mapping[str, Any]) -> ReadingFormat:
    """A form gives each list as one text, with commas between."""

    def listed(name: str) -> list[str]:
        return [each for each in given.get(name, "").split(",") if each.strip()]

    try:
        no_data = [float(each) for each in listed("no_data")]
    except ValueError:
        raise InputError("--no-data takes numbers, such as -999, 9999.") from None
    parsed: dict[str, Any] = {
        "attributes": by_column(listed("attributes"), "--column", "ATTRIBUTE"),
        "units": by_column(listed("units"), "--unit", "UNIT"),
        "no_data": no_data,
    }
    return ReadingFormat(
        **{each.name: given[each.name] for each in fields(ReadingFormat) if each.name in given} | parsed
    )


def _naming(copy: Path, notes: list[str]) -> Callable[[str], None]:
    """Keeps notes, with the file's name in place of the path of its copy."""
    return lambda note: notes.append(note.replace(str(copy), copy.name))
