"""Adds a set of gauge readings to a stored stream."""

from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import Batch
from vastream.core.windows import format_duration
from vastream.engines.steps import Engine
from vastream.engines.versions import OnProgress
from vastream.rivers.clusters import check_k
from vastream.rivers.network import given_stations
from vastream.rivers.settings import TICK
from vastream.tasks.importing import import_records
from vastream.tasks.rivers.extent import Extent
from vastream.tasks.streams import Stream, list_streams, open_stream
from vastream.tasks.workspace import load_pipeline

Note = Callable[[str], None]

# A stored stream gets the shortest of these that leaves it few enough windows to replay in seconds.
_STORED_WINDOWS = (TICK, *(timedelta(hours=hours) for hours in (1, 6, 24, 7 * 24, 30 * 24)))
_MOST_WINDOWS = 400


def save_readings(
    name: str,
    readings: Iterable[Batch],
    stations: pl.DataFrame | None = None,
    changes: Mapping[str, object] | None = None,
    engine: Engine | None = None,
    progress: OnProgress | None = None,
    note: Note = lambda _: None,
) -> Stream:
    """Add readings to a stream, made if need be, and analyse it. `stations` replaces its station list."""
    stream, batches, changes = prepare_import(name, readings, changes or {}, note)
    import_records(stream, batches, changes, progress, engine, given_stations(stations))
    return stream


def prepare_import(
    name: str, readings: Iterable[Batch], changes: Mapping[str, object], note: Note
) -> tuple[Stream, list[Batch], Mapping[str, object]]:
    """The stream, and the changes with a window that suits a new one. A refusal leaves no empty stream."""
    k = load_pipeline("rivers").settings.changed(changes).cluster.k
    batches = list(readings)
    if (extent := Extent.of(each.records for each in batches)) is None:
        raise InputError("there are no readings to save. Check the input.")
    known = _stations_in(name)
    if "cluster.k" in changes:
        check_k(k, len(known | _stations_of(batches)))
    stream = open_stream(name, "rivers", create=True)
    if known:
        _tell_of_surprises(stream, known, batches, note)
    if not stream.cursor().records:
        fitting = [each for each in _STORED_WINDOWS if each <= extent.longest_window]
        window = next((each for each in fitting if extent.span / each <= _MOST_WINDOWS), fitting[-1])
        changes = {"window": format_duration(window), **changes}
    return stream, batches, changes


def _tell_of_surprises(stream: Stream, known: set[str], batches: list[Batch], note: Note) -> None:
    cursor, coming = stream.cursor(), _stations_of(batches)
    if new := sorted(coming - known):
        more = f" and {len(new) - 1:,} more are" if new[1:] else " is"
        note(
            f'The station "{new[0]}"{more} new to the stream, which has others, such as "{min(known)}". '
            "A file that names no station is taken as one of its own name, unless you pass --station."
        )
    overlapping = pl.col("station").is_in(known & coming) & pl.col("time").is_between(
        cursor.first, cursor.last
    )
    if count := sum(each.records.select(overlapping.sum()).item() for each in batches):
        note(
            f"{count:,} readings fall within the stream's time so far. Each replaces one of the same sensor "
            "and time, and all others stay. To undo a wrong import, such as one in the wrong zone, "
            f"start anew with: vastream streams delete {stream.name}"
        )


def _stations_of(batches: list[Batch]) -> set[str]:
    return {station for each in batches for station in each.records["station"].unique()}


def _stations_in(name: str) -> set[str]:
    if name not in list_streams("rivers"):
        return set()
    stream = open_stream(name)
    series = stream.archive.state(stream.live()).get("series")
    return set() if series is None else set(series["station"].unique())
