"""Feeds archived windows to one version: the loop that the worker, replays and imports share."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from time import monotonic

import polars as pl

from vastream.core.config import deployment
from vastream.core.errors import VastreamError
from vastream.core.pipeline import Tables
from vastream.core.windows import Window
from vastream.engines.ageing import oldest_kept
from vastream.engines.meter import Meter
from vastream.engines.steps import Engine, Variant, run_variants
from vastream.engines.stream import Checkpoint, Stream
from vastream.stores.protocols import DAWN, DUSK, HOT_WINDOWS

# State can be far larger than a window's results, so a long run saves it only this often.
CHECKPOINT_SECONDS = 5.0


def advance(
    stream: Stream,
    versions: Sequence[int],
    engine: Engine,
    until: datetime,
    store_from: datetime = DAWN,
    meter: Meter | None = None,
) -> Iterator[Window]:
    """Analyse the windows from some versions' common checkpoint to `until`, giving each when it is stored.

    It may be abandoned at any point: the next run repeats the windows since the checkpoint.
    """
    checkpoint, length = stream.checkpoint(versions[0]), stream.settings(versions[0]).window
    if checkpoint.analysed == DAWN:
        checkpoint = checkpoint.but(epoch=stream.cursor().epoch)
    until = Window.containing(until, length).start
    if until <= checkpoint.analysed:
        return
    clock, saved_at = meter or Meter(), monotonic()
    unsaved: dict[int, Tables] = {}

    def save() -> None:
        with clock.timing("storing"):
            while unsaved:
                version, state = unsaved.popitem()
                save_checkpoint(stream, version, checkpoint, state)

    variants = [
        Variant(stream.settings(each), partial(stream.archive.state, each), stream.given(each))
        for each in versions
    ]
    windows = engine.archived(stream, checkpoint.analysed, until, length)
    for window, stepped in clock.timed("analysing", run_variants(stream.pipeline, variants, engine, windows)):
        for version, (results, state) in zip(versions, stepped, strict=True):
            unsaved[version] = state
            if window.end > store_from:
                with clock.timing("storing"):
                    _store(stream, version, window.start, results)
        clock.add("windows", 1)
        checkpoint = checkpoint.but(analysed=window.end)
        if monotonic() - saved_at > CHECKPOINT_SECONDS * len(versions):
            save()
            saved_at = monotonic()
        yield window
    save()


def _store(stream: Stream, version: int, start: datetime, tables: Tables) -> None:
    # The archive comes last: it lists the window, and readers then expect all of it.
    if points := {name: tables[name] for name in stream.pipeline.series}:
        stream.series.put(version, start, points)
    stream.archive.put_results(version, start, {name: tables[name] for name in tables if name not in points})
    stream.announce()


def save_checkpoint(stream: Stream, version: int, checkpoint: Checkpoint, state: Tables) -> None:
    stream.archive.save_state(version, state, f"checkpoint/{version}", checkpoint.model_dump_json())


def closed_until(stream: Stream, version: int) -> datetime:
    """How far a version may go now: never less far than the live one has."""
    return max(stream.cursor().horizon(stream.settings(version)), stream.checkpoint(stream.live()).analysed)


def warm_hot(stream: Stream, version: int) -> None:
    """Copy the newest windows that the hot store lacks, and let older ones go.

    Filling it and rebuilding it are the same.
    """
    # Pages fall back on the archive, so a failing hot store must not stop the stream.
    with suppress(VastreamError):
        here = set(stream.hot.windows(version))
        oldest = oldest_kept(stream, deployment().retention.hot)
        newest = stream.archive.windows(version, oldest, DUSK, last=HOT_WINDOWS)
        for start in sorted(set(newest) - here):
            end = start + timedelta(microseconds=1)
            tables = {name: archived(stream, version, name, start, end) for name in stream.pipeline.results}
            stream.hot.put(version, start, tables)
        if here and (not newest or min(here) < newest[0]):
            stream.hot.expire(newest[0] if newest else DUSK)


def archived(stream: Stream, version: int, table: str, start: datetime, end: datetime) -> pl.DataFrame:
    found = stream.archive.results(version, table, start, end, {})
    return result_schema(stream, table).to_frame() if found is None else found


def result_schema(stream: Stream, table: str) -> pl.Schema:
    time = stream.pipeline.schema["time"]
    return pl.Schema(
        {
            **{**stream.pipeline.results, **stream.pipeline.series}[table],
            "window_start": time,
            "window_end": time,
        }
    )
