"""A disk that is full or cannot be written, told in the same words whichever library met it."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from vastream.core.errors import Unwritable
from vastream.core.home import home

# With less room than this, a store cannot take a batch.
LEAST_ROOM = 1 << 18
ANOTHER_HOME = "set VASTREAM_HOME to another folder"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_WAY = (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.EEXIST, errno.EIO)


@contextmanager
def writing(path: Path | str, otherwise: str = ANOTHER_HOME) -> Iterator[None]:
    """Around what writes to one place. `otherwise` says how to choose another."""
    try:
        yield
    except Exception as error:
        if otherwise != ANOTHER_HOME and _is_at_home(_file_of(error)):
            raise fault(error) or error from None
        if code := _lack_of_room(error):
            raise _no_room(path, code, otherwise) from error
        is_lost = isinstance(error, FileNotFoundError) and not Path(path).exists()
        if isinstance(error, OSError) and (error.errno in _NO_WAY or is_lost):
            raise unwritable(path, error.strerror, otherwise) from error
        raise


def fault(error: BaseException) -> Unwritable | None:
    """For an error from anywhere: what is wrong with the disk, if that is what it comes of."""
    if isinstance(error, Unwritable):
        return error
    is_at_home = _is_at_home(file := _file_of(error))
    if code := _lack_of_room(error):
        if file:
            return _no_room(file, code, ANOTHER_HOME if is_at_home else "choose another folder")
        # A write names no file, and what it had begun is removed by now.
        places = (f"{each} has {_free(each) / 1e6:,.0f} MB free" for each in (home(), scratch()))
        return Unwritable(
            f"{_why(code)}: {', and '.join(places)}. "
            "Make room, or set VASTREAM_HOME or TMPDIR to a folder on another disk."
        )
    if is_at_home and isinstance(error, OSError) and error.errno in _NO_WAY:
        return unwritable(file, error.strerror)
    return None


def trouble(folder: Path) -> Unwritable | None:
    """What keeps a folder from being written now. It tries, since free space tells nothing of quotas."""
    try:
        with writing(folder), TemporaryFile(dir=nearest(folder)) as trial:
            trial.write(bytes(LEAST_ROOM))
    except Unwritable as error:
        return error
    except OSError as error:
        return unwritable(folder, error.strerror)
    return None


def unwritable(path: object, cause: object, otherwise: str = ANOTHER_HOME) -> Unwritable:
    return Unwritable(f"cannot write to {path}: {cause}. Make it writable, or {otherwise}.")


def no_room(path: object, otherwise: str = ANOTHER_HOME) -> Unwritable:
    return _no_room(path, errno.ENOSPC, otherwise)


def nearest(path: Path) -> Path:
    """Itself, or the first folder above it that exists."""
    return next(each for each in (path, *path.parents) if os.path.exists(each))  # noqa: PTH110


def scratch() -> Path:
    """Where temporary files go. Python's own answer passes over a folder that is full."""
    return Path(os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp")


def _file_of(error: BaseException) -> Path | None:
    return Path(str(error.filename)) if isinstance(error, OSError) and error.filename else None


def _is_at_home(file: Path | None) -> bool:
    """Or on the way there."""
    return file is not None and (file.is_relative_to(home()) or home().is_relative_to(file))


def _lack_of_room(error: BaseException) -> int | None:
    """Polars, Arrow and DuckDB keep only the system's words for it."""
    if isinstance(error, OSError) and error.errno:
        return error.errno if error.errno in _NO_ROOM else None
    if isinstance(error, OSError) or type(error).__module__.startswith(("polars", "pyarrow", "_duckdb")):
        return next((code for code in _NO_ROOM if os.strerror(code) in str(error)), None)
    return None


def _no_room(path: object, code: int, otherwise: str) -> Unwritable:
    return Unwritable(f"cannot write to {path}: {_why(code)}. Make room there, or {otherwise}.")


def _why(code: int) -> str:
    return {errno.ENOSPC: "the disk is full", errno.EDQUOT: "your quota is used up"}.get(
        code, "a file has reached the limit on its size"
    )


def _free(folder: Path) -> int:
    return shutil.disk_usage(nearest(folder)).free
