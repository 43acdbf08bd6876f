"""Puts records into time order in bounded memory, and cuts them into windows."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Self, cast

import polars as pl
import pyarrow as pa

from vastream.core import disk
from vastream.core.windows import Window, window_start

MEMORY_BYTES = 100_000_000
# A spilled run is cut into this many pieces. Merging holds about two pieces of each run.
PIECES = 64


def time_range(records: pl.DataFrame) -> tuple[datetime, datetime]:
    """The first and last time of a frame that has rows."""
    return cast(datetime, records["time"].min()), cast(datetime, records["time"].max())


def scratch_space() -> AbstractContextManager[None]:
    return disk.writing(gettempdir(), "set TMPDIR to another folder")


class Spool:
    """An external sort by time. Leaving its `with` block removes whatever it spilled."""

    def __init__(self) -> None:
        self._held: list[pl.DataFrame] = []
        self._held_bytes = 0.0
        self._folder: TemporaryDirectory[str] | None = None
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="spool")
        self._writing: Future[None] | None = None
        self._pieces: list[tuple[datetime, Path]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()
        if self._folder:
            self._folder.cleanup()

    def add(self, records: pl.DataFrame) -> pl.DataFrame:
        """Gives the records back, so that they can be used meanwhile."""
        if records.is_empty():
            return records
        if self._held_bytes > MEMORY_BYTES:
            self._spill()
        self._held.append(records)
        self._held_bytes += records.estimated_size()
        return records

    def drain(self) -> Iterator[pl.DataFrame]:
        """Frames whose times all come after those of the frame before. Each is in no order itself."""
        if self._writing:
            self._writing.result()
            self._write(self._take())
            yield from self._merged()
        elif self._held:
            yield self._take()

    def _take(self) -> pl.DataFrame:
        held, self._held, self._held_bytes = self._held, [], 0
        return pl.concat(held, rechunk=False)

    def _spill(self) -> None:
        """On a thread, while the next run is being read. At most one run waits there."""
        if self._writing:
            self._writing.result()
        self._writing = self._writer.submit(self._write, self._take())

    def _write(self, run: pl.DataFrame) -> None:
        run = run if run["time"].is_sorted() else run.sort("time")
        with scratch_space():
            self._folder = self._folder or TemporaryDirectory(prefix="vastream-", ignore_cleanup_errors=True)
            for piece in run.iter_slices(run.height // PIECES + 1):
                file = Path(self._folder.name, f"{len(self._pieces)}.arrow")
                # Compressing would take as long as parsing did.
                piece.write_ipc(file, compression="uncompressed")
                self._pieces.append((piece["time"][0], file))

    def _merged(self) -> Iterator[pl.DataFrame]:
        carried = added = 0
        for first, file in sorted(self._pieces):
            # Waiting until the new rows outnumber those carried over keeps the total work linear.
            if added > carried:
                rows, done = self._take(), pl.col("time") < first
                self._held = [rows.filter(~done)]
                carried, added = self._held[0].height, 0
                if carried < rows.height:
                    yield rows.filter(done)
            self._held.append(_read_once(file))
            added += self._held[-1].height
        yield self._take()


def mapped(file: Path) -> pl.DataFrame:
    """An Arrow file, whose columns are used where they lie. Polars' own reader would copy them."""
    with pa.memory_map(str(file)) as opened:
        return cast(pl.DataFrame, pl.from_arrow(pa.ipc.open_file(opened).read_all(), rechunk=False))


def _read_once(file: Path) -> pl.DataFrame:
    piece = mapped(file)
    # Windows keeps a file that is mapped, so there it goes with the folder.
    with suppress(PermissionError):
        file.unlink()
    return piece


def by_window(frames: Iterable[pl.DataFrame], length: timedelta) -> Iterator[tuple[Window, pl.DataFrame]]:
    """Each window that has records, from frames that follow one another in time."""
    current: Window | None = None
    parts: list[pl.DataFrame] = []
    for frame in frames:
        for window, part in _cut(frame, length):
            if current and window != current:
                yield current, pl.concat(parts, rechunk=False)
                parts = []
            current = window
            parts.append(part)
    if current:
        yield current, pl.concat(parts, rechunk=False)


def _cut(frame: pl.DataFrame, length: timedelta) -> Iterator[tuple[Window, pl.DataFrame]]:
    first, last = time_range(frame)
    if last < (window := Window.containing(first, length)).end:
        yield window, frame
        return
    frame = frame if frame["time"].is_sorted() else frame.sort("time")
    offset = 0
    for rows, start in frame.select(window_start(length).rle()).to_series().struct.unnest().iter_rows():
        yield Window.containing(start, length), frame.slice(offset, rows)
        offset += rows
