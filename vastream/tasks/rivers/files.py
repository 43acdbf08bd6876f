"""Checks and classifies a set of gauge readings, with or without keeping them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import cast

import polars as pl

from vastream.core.errors import InputError
from vastream.core.pipeline import Tables
from vastream.core.records import TIME, Batch
from vastream.core.windows import format_duration, window_start
from vastream.engines.spool import Spool, by_window, time_range
from vastream.engines.steps import Engine, open_engine, run_steps
from vastream.engines.versions import OnProgress
from vastream.rivers.checks import FLAGS, settled
from vastream.rivers.clusters import check_k, cluster
from vastream.rivers.habits import SERIES
from vastream.rivers.results import RESULTS, latest
from vastream.rivers.settings import TICK, RiverSettings
from vastream.tasks.ingest import import_records
from vastream.tasks.streams import Stream, list_streams, open_stream
from vastream.tasks.workspace import load_pipeline

CLASSIFIED = pl.Schema(
    {"station": pl.String(), "time": TIME, "status": pl.String(), "probability": pl.Float64()}
)

# Analysis takes about a kilobyte for each reading of a window, or for each series at each of its ticks.
_WINDOW_CELLS = 300_000
# A stored stream gets the shortest of these that leaves it few enough windows to replay in seconds.
_STORED_WINDOWS = (TICK, *(timedelta(hours=hours) for hours in (1, 6, 24, 7 * 24, 30 * 24)))
_MOST_WINDOWS = 400


def check_readings(
    readings: Iterable[Batch],
    stations: pl.DataFrame | None = None,
    changes: Mapping[str, object] | None = None,
    engine: Engine | None = None,
) -> pl.DataFrame:
    """A row of `FLAGS` for each reading that fails a check, in time order. Readings may come in any order."""
    found = (
        tables["flags"].select(FLAGS.names()) for tables in _analysed(readings, stations, changes, engine)
    )
    return settled(pl.concat([FLAGS.to_frame(), *found]))


def classify_readings(
    readings: Iterable[Batch],
    stations: pl.DataFrame | None = None,
    changes: Mapping[str, object] | None = None,
    engine: Engine | None = None,
    model: str = "logistic",
) -> pl.DataFrame:
    """A row of `CLASSIFIED` for each station at its last reading. The model is `logistic` or `kmeans`."""
    statuses = (tables["statuses"] for tables in _analysed(readings, stations, changes, engine))
    return classified(statuses, load_pipeline("rivers").settings, changes or {}, model)


def classified(
    statuses: Iterable[pl.DataFrame], settings: RiverSettings, changes: Mapping[str, object], model: str
) -> pl.DataFrame:
    """`CLASSIFIED` from `statuses` in time order."""
    last = RESULTS["statuses"].to_frame()
    for each in statuses:
        last = latest(pl.concat([last, each.filter(pl.col("seen") >= pl.col("time")).select(last.columns)]))
    last = last.sort("station")
    if model == "kmeans" and last.height:
        grouping = settings.changed(changes).cluster
        if "cluster.k" in changes:
            check_k(grouping.k, last.height)
        found = cluster(last, grouping)
        last = last.with_columns(
            status="cluster " + found["cluster"].cast(pl.String), probability=found["closeness"]
        )
    return last.select(
        "station", time="seen", status="status", probability=pl.col("probability").cast(pl.Float64).round(3)
    )


def save_readings(
    name: str,
    readings: Iterable[Batch],
    stations: pl.DataFrame | None = None,
    changes: Mapping[str, object] | None = None,
    engine: Engine | None = None,
    progress: OnProgress | None = None,
) -> Stream:
    """Add readings to a stream, made if need be, and analyse it. `stations` replaces its station list."""
    stream, batches, changes = prepare_import(name, readings, changes or {})
    import_records(stream, batches, changes, progress, engine, given(stations))
    return stream


def prepare_import(
    name: str, readings: Iterable[Batch], changes: Mapping[str, object]
) -> tuple[Stream, list[Batch], Mapping[str, object]]:
    """The stream, and the changes with a window that suits a new one. A refusal leaves no empty stream."""
    k = load_pipeline("rivers").settings.changed(changes).cluster.k
    batches = list(readings)
    if (extent := _Extent.of(each.records for each in batches)) is None:
        raise InputError("there are no readings to save. Check the input.")
    if "cluster.k" in changes:
        check_k(k, _count_stations(name, batches))
    stream = open_stream(name, "rivers", create=True)
    if not stream.cursor().records:
        fitting = [each for each in _STORED_WINDOWS if each <= extent.longest_window]
        window = next((each for each in fitting if extent.span / each <= _MOST_WINDOWS), fitting[-1])
        changes = {"window": format_duration(window), **changes}
    return stream, batches, changes


def given(stations: pl.DataFrame | None) -> Tables:
    return {} if stations is None else {"stations": stations}


def _count_stations(name: str, batches: list[Batch]) -> int:
    """Those of some batches together with those of a stream, if it exists."""
    frames = [each.records for each in batches]
    if name in list_streams("rivers"):
        stream = open_stream(name)
        frames += [table for key, table in stream.archive.state(stream.live()).items() if key == "series"]
    return pl.concat(each["station"].unique() for each in frames).n_unique()


@dataclass(frozen=True)
class _Extent:
    span: timedelta
    longest_window: timedelta

    @classmethod
    def of(cls, frames: Iterable[pl.DataFrame]) -> "_Extent | None":
        series, ticks, count = [], [], 0
        for frame in frames:
            series.append(frame.select(SERIES).hash_rows().unique())
            ticks.append(frame.select(time=window_start(TICK).unique()))
            count += frame.height
        if not count:
            return None
        times = pl.concat(ticks).unique()
        first, last = time_range(times)
        cells = max(pl.concat(series).n_unique(), count / times.height)
        # Where few ticks have readings, as with daily values, a window may span more of them.
        step = cast(timedelta, times["time"].sort().diff().quantile(0.1, "lower") or TICK)
        longest = min(step, timedelta(days=366)) * (_WINDOW_CELLS / cells)
        return cls(last - first, min(max(longest // TICK, 1) * TICK, timedelta(days=366)))


def _analysed(
    readings: Iterable[Batch],
    stations: pl.DataFrame | None,
    changes: Mapping[str, object] | None,
    engine: Engine | None,
) -> Iterator[Tables]:
    """Statuses and flags do not depend on the window, so the fastest that fits in memory is taken."""
    pipeline = load_pipeline("rivers")
    pipeline.settings.changed(changes or {})
    with Spool() as spool:
        if extent := _Extent.of(
            spool.add(each.records.select(*SERIES, "time", "value")) for each in readings
        ):
            settings = pipeline.settings.changed({"window": extent.longest_window, **(changes or {})})
            windows = by_window(spool.drain(), settings.window)
            for _, tables, _ in run_steps(
                pipeline, settings, engine or open_engine(), windows, given=given(stations)
            ):
                yield tables
