"""A folder into which files are put, or in which a logger's files grow."""

import os
import zlib
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from time import time
from typing import Annotated, Any

from pydantic import AfterValidator

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.records import Batch
from vastream.core.settings import Duration, setting
from vastream.sources.feeds.feed import Haul, Line, Place, every
from vastream.sources.feeds.mapped import Mapped
from vastream.sources.feeds.messages import joined, set_aside

MAX_FILES, MAX_FILE_BYTES, HAUL_BYTES = 50_000, 500_000_000, 100_000_000
# A file that changed more lately than this may be half written.
SETTLED_SECONDS = 2.0
_OF_LINES = (".csv", ".tsv", ".dat", ".txt", ".log", ".jsonl", ".ndjson")
_UNFINISHED = (".tmp", ".part", ".crdownload", ".filepart", "~")

# By a file's name: how many of its bytes have been read, and their checksum.
Beginnings = dict[str, list[int]]


def _absolute(folder: str) -> str:
    return str(Path(folder).expanduser().absolute()) if folder else ""


class Folder(Mapped):
    title = "Watched folder"
    about = "Files of posts or readings, in any format that vastream reads. They may grow."
    required = ("address",)

    address: Annotated[str, AfterValidator(_absolute)] = setting(
        "", "Folder", "Its path on the server. Files in it are never changed or moved."
    )
    every: Duration = every(timedelta(seconds=5))

    def check(self, pipeline: Pipeline[Any]) -> None:
        super().check(pipeline)
        if not Path(self.address).is_dir():
            raise InputError(f"{self.address} is no folder. Make it first.")

    def summary(self) -> str:
        return self.address

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        files = self._files()
        done = set(place.get("read", ())) & {_mark(*each) for each in files}
        # Those of one look go together, so that one station's file does not make another's late.
        batches, size, busy = list[Batch](), 0, list[str]()
        names = {_name(file) for file, _ in files}
        read = {name: each for name, each in place.get("beginnings", {}).items() if name in names}
        for file, facts in (each for each in files if _mark(*each) not in done):
            if is_settled := abs(time() - facts.st_mtime) >= SETTLED_SECONDS:
                done.add(_mark(file, facts))
            else:
                busy.append(_name(file))
                # A logger may never rest, so a file that is busy at two looks is read as far as it goes.
                if _name(file) not in place.get("busy", ()) or file.suffix.lower() not in _OF_LINES:
                    continue
            batches.append(self._read(file, facts, line, is_settled, read))
            if (size := size + facts.st_size) >= HAUL_BYTES or line.previewing or line.stop.is_set():
                break
        yield Haul(
            {"read": sorted(done), "busy": busy, "beginnings": read},
            joined(batches, line) if batches else None,
        )

    def _files(self) -> list[tuple[Path, os.stat_result]]:
        """Oldest first."""
        try:
            with os.scandir(self.address) as entries:
                files = [
                    (Path(each.path), each.stat())
                    for each in entries
                    if each.is_file() and each.name[0] not in ".~" and not each.name.endswith(_UNFINISHED)
                ]
        except OSError as error:
            raise InputError(f"cannot look into {self.address}: {error.strerror}.") from None
        if len(files) > MAX_FILES:
            raise InputError(f"{self.address} has over {MAX_FILES:,} files. Move those away that are read.")
        return sorted(files, key=lambda each: (each[1].st_mtime, each[0]))

    def _read(
        self, file: Path, facts: os.stat_result, line: Line, is_settled: bool, read: Beginnings
    ) -> Batch:
        """A bad file is set aside, and read again when it changes."""
        name = _name(file)
        if facts.st_size > MAX_FILE_BYTES:
            return set_aside(line, f"a file of over {MAX_FILE_BYTES / 1e6:g} MB. Import it instead", name)
        try:
            if file.suffix.lower() not in _OF_LINES:
                return self.read(file, line)
            content = file.read_bytes()
            return self._added(
                content if is_settled else content[: content.rfind(b"\n") + 1], name, line, read
            )
        except (InputError, OSError) as error:
            if not is_settled:
                return joined([], line)
            problem, at = (error.problem, error.line) if isinstance(error, InputError) else (str(error), None)
            return set_aside(line, str(InputError(problem, file=name, line=at)), name)

    def _added(self, content: bytes, name: str, line: Line, read: Beginnings) -> Batch:
        """Of a file that has only grown, the old rows would undo what other files have corrected since."""
        batch, (size, checksum) = self.read_bytes(content, line, name), read.get(name, (0, 0))
        records = batch.records
        if line.pipeline.revisable:
            if size and zlib.crc32(content[:size]) == checksum:
                old = self.read_bytes(content[:size], line, name).records
                records = records.join(old, old.columns, "anti", nulls_equal=True)
            read[name] = [len(content), zlib.crc32(content)]
        return Batch(records, batch.rejected)


def _name(file: Path) -> str:
    return file.name.encode(errors="replace").decode()


def _mark(file: Path, facts: os.stat_result) -> int:
    return zlib.crc32(os.fsencode(file.name)) << 32 | zlib.crc32(
        f"{facts.st_size} {facts.st_mtime_ns}".encode()
    )
