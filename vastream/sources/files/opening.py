"""A path or standard input, opened as bytes: gzip is unpacked, and what is not a table is named."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from vastream.core.errors import InputError

STDIN = "-"
# Tables pack to between a third and a fiftieth of their size. Up to FREELY_UNPACKED, any ratio will do.
MAX_UNPACKING, FREELY_UNPACKED = 100, 64 << 20

_UNPACK = "Unpack it first: only gzip is read directly."
EXPORT = "Save it as .xlsx with no password, or the sheet as CSV (UTF-8), and pass that."
_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": f"an old or locked Excel workbook, or another Office file. {EXPORT}",
    b"PK\x03\x04": "a zip archive. Unpack it and pass the files inside (of an X archive, data/tweets.js).",
    b"\x1f\x8b": "packed with gzip twice. Unpack it once with gunzip.",
    b"\x28\xb5\x2f\xfd": f"packed with zstd. {_UNPACK}",
    b"\xfd7zXZ\x00": f"packed with xz. {_UNPACK}",
    b"BZh91AY": f"packed with bzip2. {_UNPACK}",
    b"7z\xbc\xaf": f"a 7-Zip archive. {_UNPACK}",
    b"SQLite format 3\x00": "an SQLite database. Export the table as CSV.",
    b"%PDF-": "a PDF document, not a table. Pass JSON, CSV or Parquet.",
}


def check_exists(file: str | Path) -> None:
    if str(file) == STDIN:
        if sys.stdin is None:
            raise InputError("standard input is closed. Pipe something in, or name a file.")
        return
    try:
        Path(file).stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError("no such file. Check the path.", file=str(file)) from None
    except OSError as error:
        raise _unreadable(str(file), error) from None
    if Path(file).is_dir():
        raise InputError(f"is a folder. Name the files in it, as in {Path(file) / '*'}", file=str(file))


def check_unpacking(name: str, packed: int, unpacked: int, cure: str) -> None:
    if unpacked > max(FREELY_UNPACKED, MAX_UNPACKING * packed):
        raise InputError(f"unpacks past the limit of {MAX_UNPACKING} times its size. {cure}", file=name)


def is_regular(file: str | Path) -> bool:
    """Whether it is a file on a disk, which unlike a pipe can be read twice."""
    return str(file) != STDIN and Path(file).is_file()


def edition(file: str | Path) -> tuple[int, ...]:
    """Differs once the file has been written, replaced or removed."""
    try:
        about = Path(file).stat()
    except OSError:
        return ()
    return about.st_ino, about.st_size, about.st_mtime_ns


def display_name(file: str | Path) -> str:
    return "stdin" if str(file) == STDIN else str(file).encode(errors="replace").decode()


class ByteStream:
    """Bytes read once, from start to end. `cut_off` turns true where a gzip stream breaks off."""

    def __init__(
        self, name: str, stream: "BinaryIO | gzip.GzipFile", packed: "ByteStream | None" = None
    ) -> None:
        self.name, self.cut_off, self.fetched = name, False, 0
        self._stream, self._packed, self._ahead = stream, packed, b""

    def peek(self, size: int) -> bytes:
        self._ahead += self._fetch(size - len(self._ahead))
        return self._ahead[:size]

    def read(self, size: int) -> bytes:
        """Exactly `size` bytes, or fewer at the end."""
        ahead, self._ahead = self._ahead[:size], self._ahead[size:]
        data = ahead + self._fetch(size - len(ahead))
        # What is on its way past the limit is refused before any of it is worked on.
        if self._packed and self.fetched > MAX_UNPACKING * self._packed.fetched:
            self._ahead += self._fetch(FREELY_UNPACKED + 1 - self.fetched)
        return data

    def copy_to(self, file: Path) -> None:
        """For formats that are read from their end."""
        with file.open("wb") as copy:
            while data := self.read(1 << 20):
                copy.write(data)

    def _fetch(self, size: int) -> bytes:
        # Unlike read, read1 keeps what gzip has unpacked before a fault, and lets Ctrl-C in between pieces.
        read = cast(io.BufferedIOBase, self._stream).read1
        pieces = []
        try:
            while size > 0 and not self.cut_off and (piece := read(size)):
                pieces.append(piece)
                size, self.fetched = size - len(piece), self.fetched + len(piece)
        except EOFError:
            self.cut_off = True
        except (gzip.BadGzipFile, zlib.error) as error:
            problem = f"the gzip data is damaged ({error}). Copy or download the file again."
            raise InputError(problem, file=self.name) from None
        except OSError as error:
            raise _unreadable(self.name, error) from None
        if self._packed:
            cure = "If it really is that repetitive, unpack it with gunzip first."
            check_unpacking(self.name, self._packed.fetched, self.fetched, cure)
        return b"".join(pieces)


@contextmanager
def open_bytes(file: str | Path) -> Iterator[ByteStream]:
    name = display_name(file)
    check_exists(file)
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if str(file) == STDIN else stack.enter_context(Path(file).open("rb"))
        except OSError as error:
            raise _unreadable(name, error) from None
        stream = ByteStream(name, raw)
        if stream.peek(2) == b"\x1f\x8b":
            stream = ByteStream(name, stack.enter_context(gzip.GzipFile(fileobj=_AsFile(stream))), stream)
        _refuse_known_binary(stream)
        yield stream


class _AsFile(io.RawIOBase):
    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream

    def read(self, size: int = -1, /) -> bytes:
        return self._stream.read(size)


def is_office_file(stream: ByteStream) -> bool:
    head = stream.peek(4096)
    return head.startswith(b"PK\x03\x04") and any(
        part in head for part in (b"[Content_Types].xml", b"xl/", b"docProps/", b"opendocument")
    )


def _refuse_known_binary(stream: ByteStream) -> None:
    if is_office_file(stream):
        return
    head = stream.peek(4096)
    if head[257:263] in (b"ustar\x00", b"ustar "):
        raise InputError("is a tar archive. Unpack it and pass the files inside.", file=stream.name)
    for signature, what in _SIGNATURES.items():
        if head.startswith(signature):
            raise InputError(f"is {what}", file=stream.name)


def _unreadable(name: str, error: OSError) -> InputError:
    return InputError(
        f"cannot be read: {error.strerror or error}. Check its path and permissions.", file=name
    )
