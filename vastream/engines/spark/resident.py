"""Keeps a cached partition on the machine that computed it, as Arrow files that the next task maps.

Spark's own cache would pass the whole value through Java and back for every task. This is only a cache: a
task that finds nothing computes the partition again.
"""

import os
import pickle
import shutil
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, Any, Generic, TypeVar

import polars as pl
from pyspark import SparkFiles, TaskContext, cloudpickle

from vastream.engines.spool import mapped

T = TypeVar("T")

_LARGE_BYTES = 500_000
# The file of each frame that has one, by the frame's id. A later value that holds the frame links to it.
_files: dict[int, Path] = {}


@dataclass(frozen=True)
class Resident(Generic[T]):
    number: int
    compute: Callable[[Any], T]

    def __call__(self, seed: object) -> T:
        folder = _root() / f"{self.number}-{TaskContext.get().partitionId()}"
        with suppress(FileNotFoundError), (folder / "value").open("rb") as file:
            value: T = _Reader(file, folder).load()
            return value
        value = self.compute(seed)
        # Another attempt may have been quicker, or the disk be full.
        with suppress(OSError):
            draft = Path(mkdtemp(prefix=f"{self.number}-", dir=_root()))
            with (draft / "value").open("wb") as output:
                (writer := _Writer(output, draft)).dump(value)
            draft.rename(folder)
            for name, frame in enumerate(writer.frames):
                _remember(frame, folder / str(name))
        return value


def forget_others(needed: frozenset[int], newest: int) -> None:
    """Those after `newest` belong to a job that began later."""
    for folder in _root().iterdir():
        if (number := int(folder.name.partition("-")[0])) <= newest and number not in needed:
            shutil.rmtree(folder, ignore_errors=True)


def _root() -> Path:
    """Within a folder that is the executor's own, and that Spark removes."""
    root = Path(SparkFiles.getRootDirectory(), "partitions")
    root.mkdir(mode=0o700, exist_ok=True)
    return root


def _remember(frame: pl.DataFrame, file: Path) -> pl.DataFrame:
    _files[id(frame)] = file
    weakref.finalize(frame, _files.pop, id(frame), None)
    return frame


class _Writer(cloudpickle.CloudPickler):  # type: ignore[misc]
    def __init__(self, file: IO[bytes], folder: Path) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._folder = folder
        self.frames: list[pl.DataFrame] = []

    def persistent_id(self, value: object) -> str | None:
        if not isinstance(value, pl.DataFrame) or value.estimated_size() < _LARGE_BYTES:
            return None
        file = self._folder / str(len(self.frames))
        try:
            os.link(_files[id(value)], file)
        except (KeyError, OSError):
            value.write_ipc(file, compression="uncompressed")
        self.frames.append(value)
        return file.name


class _Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], folder: Path) -> None:
        super().__init__(file)
        self._folder = folder

    def persistent_load(self, name: str) -> pl.DataFrame:
        return _remember(mapped(self._folder / name), self._folder / name)
