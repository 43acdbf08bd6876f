"""Lets analysis begin while a large file is still being read, on the bet that it is in time order."""

from collections import deque
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO

import polars as pl

from vastream.core.pipeline import Tables
from vastream.core.windows import Window
from vastream.engines.spool import scratch_space, time_range

# Records may be this far out of order.
SLACK_BYTES = 32_000_000


class OutOfOrder(Exception):
    """The bet is lost."""


class InOrder:
    """Frames whose times all come after those of the frame before, or else `OutOfOrder`."""

    def __init__(self, frames: Iterable[pl.DataFrame]) -> None:
        self._frames = frames
        # Whether every frame has been seen, and so the bet is won.
        self.certain = False
        self.seen = 0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        held: deque[pl.DataFrame] = deque()
        size, passed = 0.0, None
        for frame in self._frames:
            self.seen += 1
            if frame.is_empty():
                continue
            if passed and time_range(frame)[0] <= passed:
                raise OutOfOrder
            held.append(frame)
            size += frame.estimated_size()
            while size > SLACK_BYTES and len(held) > 1:
                oldest = held.popleft()
                early = oldest["time"] < min(time_range(each)[0] for each in held)
                if early.sum() * 2 < oldest.height:
                    raise OutOfOrder
                if not early.all():
                    oldest, held[0] = oldest.filter(early), pl.concat([oldest.filter(~early), held[0]])
                size, passed = sum(each.estimated_size() for each in held), time_range(oldest)[1]
                yield oldest
        self.certain = True
        if held:
            yield pl.concat(held)


class Shelf:
    """Results that wait, in a temporary file, until the bet is decided."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._sizes: list[tuple[Window, dict[str, int]]] = []

    def put(self, window: Window, tables: Tables) -> None:
        with scratch_space():
            self._file = file = self._file or TemporaryFile()  # noqa: SIM115
            sizes = {name: file.write(table.write_ipc(None).getvalue()) for name, table in tables.items()}
            file.flush()
        self._sizes.append((window, sizes))

    def take(self) -> Iterator[tuple[Window, Tables]]:
        if file := self._file:
            file.seek(0)
            for window, sizes in self._sizes:
                yield window, {name: pl.read_ipc(file.read(size)) for name, size in sizes.items()}
            self.close()

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._sizes = None, []
