"""Unpacks a backup into a home that has no data. Nothing appears there until all of it has been checked."""

import json
import lzma
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from vastream.core import disk
from vastream.core.config import home
from vastream.core.errors import InputError, NewerFormat, Unwritable
from vastream.tasks.alerts.channels import CHANNELS
from vastream.tasks.backups.holding import MARK, resume
from vastream.tasks.backups.manifest import FOLDERS, FORMAT, MANIFEST, Manifest, data_in, pour
from vastream.tasks.feeds.listing import FEEDS
from vastream.tasks.system.sizes import byte_size

MAX_MANIFEST_BYTES = 30_000_000
# No part climbs out of the home, or names a drive.
_PATH = re.compile(rf"({'|'.join(FOLDERS)})(/(?!\.\.?(/|$))(?!\w:)[^/\\\x00-\x1f]{{1,255}}){{1,16}}")


def restore(file: Path, progress: Callable[[str], object] = lambda _: None) -> Manifest:
    with file.open("rb") as packed:
        try:
            zipped = ZipFile(packed)
        except (BadZipFile, OSError, ValueError, NotImplementedError):
            raise InputError(
                "this is no backup of vastream, or is cut short. Try another copy.", file=str(file)
            ) from None
        with _reading(file):
            manifest = _manifest(zipped)
        _check_room(sum(each.bytes for each in manifest.files.values()))
        home().mkdir(parents=True, exist_ok=True)
        with disk.writing(home()), TemporaryDirectory(prefix=".restoring-", dir=home()) as scratch:
            # It holds passwords and tokens.
            Path(scratch, "team").mkdir(0o700)
            for name, member in manifest.files.items():
                progress(f"Unpacking {name}")
                (path := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600 if name.startswith("team/") else 0o666)
                with _reading(file), zipped.open(name) as source, path.open("wb") as target:
                    if pour(source, target) != member:
                        raise BadZipFile(f"{name} does not match its checksum")
                    target.flush()
                    os.fsync(target.fileno())
            Path(scratch, "team", MARK).touch()
            _move_in(Path(scratch))
    if not (FEEDS.count() or CHANNELS.count()):
        resume()
    return manifest


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.problem, file=str(file)) from None
    except (BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError) as error:
        problem = f"this backup is damaged: {str(error)[:200] or 'it ends early'}. Nothing was restored."
        raise InputError(f"{problem} Try another copy.", file=str(file)) from None


def _manifest(zipped: ZipFile) -> Manifest:
    sizes = {each.filename: each.file_size for each in zipped.infolist()}
    if not 0 < sizes.pop(MANIFEST, 0) <= MAX_MANIFEST_BYTES:
        raise InputError("this zip is no backup of vastream. Make one with: vastream backup FILE")
    if any(each.header_offset < 0 for each in zipped.infolist()):
        raise BadZipFile("its beginning is missing")
    text = zipped.read(MANIFEST)
    try:
        if (found := json.loads(text)["format"]) > FORMAT:
            raise InputError(str(NewerFormat("this backup", found, FORMAT)))
        manifest = Manifest.model_validate_json(text)
    except (ValueError, KeyError, TypeError):
        raise BadZipFile("its manifest cannot be read") from None
    for name in manifest.files:
        if not _PATH.fullmatch(name) or any(str(each) in sizes for each in PurePosixPath(name).parents):
            raise BadZipFile(f"{name[:80]!r} is no file of a home")
    # No member gives more than its stated size, so this bounds what is unpacked.
    if sizes != {name: each.bytes for name, each in manifest.files.items()}:
        raise BadZipFile("its files are not those of its manifest")
    return manifest


def _check_room(needed: int) -> None:
    _refuse_data()
    if needed > (free := shutil.disk_usage(nearest := disk.nearest(home())).free):
        raise Unwritable(
            f"this backup needs {byte_size(needed)}, and {nearest} has {byte_size(free)} free. "
            "Make room, or set VASTREAM_HOME to a folder on another disk."
        )


def _refuse_data() -> None:
    if taken := [each for each in FOLDERS if any(data_in(home() / each))]:
        raise InputError(f"{home()} has data already, in {taken[0]}/. Set VASTREAM_HOME to a new folder.")


def _move_in(scratch: Path) -> None:
    # Unpacking may have taken long.
    _refuse_data()
    with ExitStack() as undo:
        for name in (each for each in FOLDERS if (scratch / each).exists()):
            shutil.rmtree(home() / name, ignore_errors=True)
            undo.callback((scratch / name).rename(home() / name).rename, scratch / name)
        undo.pop_all()
