"""What a backup is: a zip of a home's files, with a manifest that lists them."""

from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import IO

from pydantic import BaseModel, NonNegativeInt

FORMAT = 1
MANIFEST = "vastream-backup.json"
# The folders of a home that it holds. The team comes first, so that no stream appears before its sign-in.
FOLDERS = ("team", "sql", "tables", "queries", "streams")
_CHUNK_BYTES = 1 << 20


class Member(BaseModel, frozen=True):
    bytes: NonNegativeInt
    sha256: str


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    created: datetime
    # By their paths in the home.
    files: dict[str, Member]

    def names(self, folder: str) -> list[str]:
        """Of the streams, tables or queries."""
        paths = (each.split("/") for each in self.files)
        return sorted({it[1] for it in paths if it[0] == folder and not it[1].startswith(".")})


def pour(source: IO[bytes], target: IO[bytes]) -> Member:
    digest, size = sha256(), 0
    while chunk := source.read(_CHUNK_BYTES):
        digest.update(chunk)
        size += target.write(chunk)
    return Member(bytes=size, sha256=digest.hexdigest())


def data_in(folder: Path) -> Iterator[Path]:
    """Its files, but for locks and what SQLite keeps beside a database."""
    for file in sorted(folder.rglob("*")):
        passing = file.name.endswith((".lock", "-wal", "-shm", "-journal", "-new"))
        if file.is_file() and not passing and file.parent != folder / "locks":
            yield file
