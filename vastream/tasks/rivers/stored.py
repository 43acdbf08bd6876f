"""All that a stream of readings holds in its live version, a few windows at a time."""

from collections.abc import Collection, Iterator
from datetime import datetime

import polars as pl

from vastream.core.errors import InputError
from vastream.rivers.checks import FLAGS, settled
from vastream.tasks.history import require_records, results
from vastream.tasks.rivers.cleaned import cleaned
from vastream.tasks.streams import Stream

_READINGS_AT_ONCE = 500_000


def all_statuses(stream: Stream) -> Iterator[pl.DataFrame]:
    version = stream.live()
    return (results(stream, version, "statuses", *each) for each in _portions(stream, version))


def all_flags(stream: Stream, stations: Collection[str] = ()) -> pl.DataFrame:
    version, where = stream.live(), {"station": stations} if stations else {}
    check_stations(stream, stations)
    found = (
        results(stream, version, "flags", *each, where, FLAGS.names()) for each in _portions(stream, version)
    )
    return settled(pl.concat([FLAGS.to_frame(), *found]))


def _portions(stream: Stream, version: int) -> list[tuple[datetime, datetime]]:
    summary = results(stream, version, "summary")
    groups = summary.group_by(pl.col("readings").cum_sum() // _READINGS_AT_ONCE, maintain_order=True)
    return groups.agg(pl.first("window_start"), pl.last("window_end")).drop("readings").rows()


def all_cleaned(
    stream: Stream,
    stations: Collection[str] | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
) -> Iterator[pl.DataFrame]:
    """`CLEANED` in time order."""
    version = stream.live()
    check_stations(stream, stations or ())
    if start or end:
        require_records(stream, start, end)
    ranges = (
        (max(first, start or first), min(last, end or last)) for first, last in _portions(stream, version)
    )
    return (
        cleaned(stream, version, stations, first, last).sort("time", maintain_order=True)
        for first, last in ranges
        if first < last
    )


def check_stations(stream: Stream, stations: Collection[str]) -> None:
    known = stream.archive.state(stream.live()).get("series") if stations else None
    ids = set(() if known is None else known["station"])
    if unknown := set(stations) - ids:
        # The state forgets a station that has long been silent.
        unknown -= set(results(stream, stream.live(), "timeline", where={"station": unknown})["station"])
    if unknown:
        wrong = min(unknown)
        alike = min((each for each in ids if each.lower() == wrong.lower()), default=None)
        hint = f"Did you mean {alike}?" if alike else "Spell it as the readings do."
        raise InputError(f'stream "{stream.name}" has no station "{wrong}". {hint}')
