"""Reads gauge files into one run of readings, in order of time and each only once."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import READINGS, REJECTED, Batch
from vastream.rivers.attributes import ATTRIBUTES, LEVELS
from vastream.sources.files.block import printable
from vastream.sources.files.opening import display_name
from vastream.sources.files.table import check_request
from vastream.sources.readings.format import ReadingFormat
from vastream.sources.readings.gauge_file import GaugeFile
from vastream.sources.readings.measures import Measures
from vastream.sources.readings.repeats import find_newest
from vastream.sources.readings.room import Room

BATCH_READINGS = 100_000


def read_readings(
    files: Sequence[str | Path],
    format: ReadingFormat = ReadingFormat(),  # noqa: B008
    note: Callable[[str], None] = lambda _: None,
) -> Iterator[Batch]:
    """The readings of all the files in order of time, after the records that were set aside.

    `-` is standard input. `note` is told of whatever had to be assumed. Raises InputError at
    once for a missing file or a wrong `format`, and before the first batch for an unreadable file.
    """
    check_request(files, format.timezone, format.encoding)
    return _batches(files, format, cache(note))


def _batches(
    files: Sequence[str | Path], format: ReadingFormat, note: Callable[[str], None]
) -> Iterator[Batch]:
    # The last file may revise the first, so all are read before any reading is handed on.
    measures, room, unseen = Measures(format), Room(), format.columns()
    parts, set_aside = [], [REJECTED.to_frame()]
    for file, station in zip(files, _stations_by_name(files), strict=True):
        gauge_file = GaugeFile(file, station, format, measures, room, note)
        records, rejected = gauge_file.read()
        source = pl.lit(Path(display_name(file)).name).alias("source")
        parts += [] if records is None else [records.with_columns(source.cast(pl.Categorical))]
        set_aside.append(rejected.with_columns(source).select(REJECTED.names()))
        unseen = {role: column for role, column in unseen.items() if role not in gauge_file.named_roles}
    for role, column in unseen.items():
        raise InputError(
            f'--{role}-column names "{column}", but no file has such a column. Spell it as the header does.'
        )
    if parts:
        measures.check_flags_were_used()
    if (rejected := pl.concat(set_aside)).height:
        yield Batch(READINGS.to_frame(), rejected)
    if not parts:
        return

    readings = pl.concat(parts)
    _tell_if_no_level(readings, note)
    kept, older = find_newest(readings)
    for repeats in older.iter_slices(BATCH_READINGS):
        yield Batch(READINGS.to_frame(), _as_rejected(readings[repeats["row"]], repeats["reason"]))
    readings = readings.select(READINGS.names())
    for start in range(0, len(kept), BATCH_READINGS):
        yield Batch(readings[kept.slice(start, BATCH_READINGS)].cast(READINGS))


def _tell_if_no_level(readings: pl.DataFrame, note: Callable[[str], None]) -> None:
    columns = dict(readings["source_column", "attribute"].unique(maintain_order=True).rows())
    unknown = [f'"{printable(name, 40)}"' for name, each in columns.items() if each not in ATTRIBUTES]
    if unknown and not set(LEVELS) & set(columns.values()):
        note(
            f"No column is known as discharge, stage or depth, which floods are told by. If one of "
            f'{", ".join(unknown[:8])} is, pass --column "COLUMN=gage_height" or the like.'
        )


def _stations_by_name(files: Sequence[str | Path]) -> list[str]:
    """Each file's name without its ending; with its folder where another folder has the same name."""
    paths = [Path(re.sub(r"(?<=[^/])(\.[A-Za-z]\w{1,6})?(\.gz)?$", "", display_name(file))) for file in files]
    uses = Counter(path.name for path in set(paths))
    return [path.name if uses[path.name] == 1 else str(path) for path in paths]


def _as_rejected(readings: pl.DataFrame, reasons: pl.Series) -> pl.DataFrame:
    time = pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%SZ")
    raw = pl.concat_str("station", time, "source_column", "source_value", separator=",")
    return readings.select("source", "line", reason=reasons, raw=raw).cast(REJECTED)
