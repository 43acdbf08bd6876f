"""Takes a backup while everything streams. Each part is as a crash at some moment would have left it."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from datetime import timedelta
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from vastream.core import disk
from vastream.core.config import deployment, home
from vastream.core.deployment import EMBEDDED
from vastream.core.errors import InputError
from vastream.engines.stream import TURN, Stream, now
from vastream.stores.catalog import open_archive, stream_names, streams_folder
from vastream.stores.embedded.archive import EmbeddedArchive
from vastream.stores.embedded.database import snapshot
from vastream.stores.embedded.hot import EmbeddedHot
from vastream.stores.embedded.log import EmbeddedLog
from vastream.stores.embedded.series import EmbeddedSeries
from vastream.stores.register import team_folder
from vastream.tables.table import MANIFEST as TABLE
from vastream.tables.table import open_table
from vastream.tables.writing import locked
from vastream.tasks.backups.manifest import FOLDERS, MANIFEST, Manifest, Member, data_in, pour
from vastream.tasks.feeds.erasing import erasing
from vastream.tasks.runners.queue import Queue
from vastream.tasks.sql.library import library
from vastream.tasks.standing.folder import asked
from vastream.tasks.standing.naming import ASKED, folder_of, query_names
from vastream.tasks.streams import open_stream
from vastream.tasks.system.integrity import verify_table
from vastream.tasks.tables import table_names
from vastream.tasks.transfer import copy_stream

# In the order of their snapshots. A feed's place is in the archive, and must never be ahead of the log.
_STORES = ("archive", "log", "series")
_NO_PROCESS = 2**31 - 1

Progress = Callable[[str], object]


def back_up(file: Path, progress: Progress = lambda _: None, *, replace: bool = False) -> Manifest:
    """The file appears only when it is whole, and only its owner may read it."""
    _check(file, replace)
    with (
        # A deletion is forgotten once it is carried out, which must not happen between stream and register.
        erasing(),
        disk.writing(file, "name a file on another disk"),
        # Beside the file, since that is where there has to be room, and a rename cannot cross disks.
        TemporaryDirectory(prefix=".vastream-backup-", dir=file.parent) as scratch,
    ):
        (draft := Path(scratch, "draft")).touch(0o600)
        with draft.open("wb") as out:
            with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=1) as zipped:
                packer = _Packer(zipped, Path(scratch), progress)
                packer.pack_home()
                manifest = Manifest(created=now(), files=packer.files)
                zipped.writestr(MANIFEST, manifest.model_dump_json(indent=1))
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)
    return manifest


def _check(file: Path, replace: bool) -> None:
    if file.exists() and not file.is_file():
        raise InputError(f"{file} is no plain file. Name one, such as backup.zip.")
    if file.exists() and not replace:
        raise InputError(f"{file} is there already. Name another file, or pass --replace.")
    if not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise InputError(f"{file.parent} is no folder that you can write to. Name a file in another.")
    if any(file.resolve().is_relative_to((home() / each).resolve()) for each in FOLDERS):
        raise InputError(f"{file} would lie among what it backs up. Name a file elsewhere.")
    if not (stream_names() or any(any(data_in(home() / each)) for each in FOLDERS)):
        raise InputError(f"{home()} has nothing to back up. Set VASTREAM_HOME to the folder that has.")


class _Packer:
    def __init__(self, zipped: ZipFile, scratch: Path, progress: Progress) -> None:
        self._zipped, self._scratch, self._progress = zipped, scratch, progress
        self.files: dict[str, Member] = {}

    def pack_home(self) -> None:
        # Before the streams: a task may be repeated, but must not count as done without its results.
        self._workflows()
        for name in stream_names():
            self._stream(name)
        for name in table_names():
            self._table(home() / "tables" / name)
        # What is damaged must not take the place of a sound copy.
        library(), list(map(asked, query_names()))
        for file in [*(folder_of(each) / ASKED for each in query_names()), *(home() / "sql").glob("*.json")]:
            self._if_there(file)
        for file in team_folder().glob("*.sqlite"):
            self._databases([file], "team")
        for file in data_in(team_folder()):
            if file.relative_to(home()).as_posix() not in self.files:
                self._if_there(file)

    def _workflows(self) -> None:
        def dismiss_crew(copy: Path) -> None:
            with closing(sqlite3.connect(copy)) as db, db:
                db.execute("UPDATE crew SET pid = ?", [_NO_PROCESS])

        folder, packed = Queue().folder, "streams/.workflows"
        self._databases([folder / "queue.sqlite"], packed, adjust=dismiss_crew)
        for file in data_in(folder / "logs"):
            self._if_there(file, f"{packed}/{file.relative_to(folder).as_posix()}")

    def _stream(self, name: str) -> None:
        self._progress(f"{name}: waiting for its turn")
        where, archive = deployment(), open_archive(name)
        if not archive.document("about"):
            return
        if all(where.form(each) == EMBEDDED for each in _STORES):
            self._databases(_files(streams_folder(where) / name), f"streams/{name}", archive.lock(TURN, inf))
        else:
            with self._embedded(open_stream(name)) as folder:
                self._databases(_files(folder), f"streams/{name}")

    @contextmanager
    def _embedded(self, source: Stream) -> Iterator[Path]:
        """Servers have no snapshots, so this stream's worker waits for all of the copy."""
        folder = self._scratch / "streams" / source.name
        stores = EmbeddedLog(folder), EmbeddedHot(folder), EmbeddedArchive(folder), EmbeddedSeries(folder)
        target = Stream(source.name, source.pipeline, source.simulated, *stores)
        with source.turn():
            copy_stream(source, target, self._progress, metrics_from=now() - timedelta(hours=1))
        yield folder
        shutil.rmtree(folder, ignore_errors=True)

    def _table(self, folder: Path) -> None:
        with locked(folder):
            if table := open_table(folder):
                verify_table(table)
                stored = (it for each in table.segments for it in each.folder.iterdir() if it.is_file())
                for file in (folder / TABLE, *stored):
                    self._add(file)

    def _databases(
        self,
        files: list[Path],
        packed: str,
        still: AbstractContextManager[object] | None = None,
        adjust: Callable[[Path], None] = lambda _: None,
    ) -> None:
        """Those that exist. `still` is held only while their snapshots are opened."""
        with ExitStack() as snapshots:
            with still or nullcontext():
                saves = {
                    each.name: snapshots.enter_context(snapshot(each)) for each in files if each.exists()
                }
            for name, save in saves.items():
                self._progress(f"Copying {packed}/{name}")
                save(self._scratch / name)
        for name in saves:
            adjust(copy := self._scratch / name)
            self._add(copy, f"{packed}/{name}")
            copy.unlink()

    def _if_there(self, file: Path, name: str = "") -> None:
        with suppress(FileNotFoundError):
            self._add(file, name)

    def _add(self, file: Path, name: str = "") -> None:
        name = name or file.relative_to(home()).as_posix()
        self._progress(f"Packing {name}")
        with file.open("rb") as source, self._zipped.open(name, "w", force_zip64=True) as target:
            self.files[name] = pour(source, target)


def _files(folder: Path) -> list[Path]:
    return [folder / f"{each}.sqlite" for each in _STORES]
