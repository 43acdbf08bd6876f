"""Reads every file of a home, and says which are damaged or missing, and how to mend them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vastream.core import disk
from vastream.core.config import deployment, home
from vastream.core.deployment import EMBEDDED
from vastream.core.errors import Damaged, VastreamError
from vastream.engines.stream import StoredVersion, Stream
from vastream.stores.catalog import NAME, open_archive, streams_folder
from vastream.stores.embedded.archive import FILE
from vastream.stores.embedded.database import damaged, verify
from vastream.stores.protocols import DAWN, DUSK
from vastream.stores.register import team_folder
from vastream.tables.table import MANIFEST, Table, open_table
from vastream.tasks.sql.library import library
from vastream.tasks.standing.naming import ASKED, folder_of
from vastream.tasks.streams import open_stream

_IMPORT = "Import the table again."
_COPY = "It is only a copy. Delete {}, and it is made again."


def damage() -> list[str]:
    """A message for each fault. It takes about as long as reading the home from its disk."""
    found = []
    for look in _looks():
        try:
            look()
        except (VastreamError, OSError) as error:
            found.append(str(disk.fault(error) or error))
    return list(dict.fromkeys(found))


def verify_table(table: Table, cure: str = _IMPORT) -> None:
    for segment in table.segments:
        parts = (f"{at}.{it}" for at in range(len(table.schema)) for it in ("values", "ids", "codes"))
        for file in (*map(segment.folder.joinpath, parts), *segment.folder.glob("sample.*")):
            try:
                with pq.ParquetFile(file, page_checksum_verification=True) as parquet:
                    for group in range(parquet.num_row_groups):
                        parquet.read_row_group(group)
            except (pa.ArrowException, OSError) as error:
                # Unless the table has been written anew meanwhile.
                if (now := open_table(table.folder)) and segment.id in now.manifest.segments:
                    cause = "it cannot be read" if file.exists() else "it is missing"
                    raise Damaged(file, cause, cure) from error


def _looks() -> Iterator[Callable[[], object]]:
    streams = streams_folder(deployment())
    for file in sorted([*streams.glob("*/*.sqlite"), *team_folder().glob("*.sqlite")]):
        yield partial(verify, file)
    if deployment().form("archive") == EMBEDDED:
        yield from (partial(_stream, it) for it in sorted(streams.glob("*/")) if NAME.fullmatch(it.name))
    yield from (partial(_table, each) for each in sorted((home() / "tables").glob("*/")))
    for parent in (streams, home() / "queries"):
        yield from (partial(_copy, each.parent) for each in sorted(parent.rglob(MANIFEST)))
    yield from (partial(_query, each) for each in sorted((home() / "queries").glob("*/")))
    yield library


def _stream(folder: Path) -> None:
    if not (folder / FILE).exists():
        if any(folder.glob("*.sqlite")):
            raise damaged(folder / FILE, "it is missing")
    elif open_archive(folder.name).document("about"):
        try:
            stream = open_stream(folder.name)
            stream.cursor(), stream.all("version", StoredVersion), stream.checkpoint(stream.live())
        except Damaged as error:
            raise (
                error if str(folder) in str(error) else damaged(folder / FILE, "a document is unreadable")
            ) from None
        if deployment().form("series") == EMBEDDED and _lacks_its_series(stream):
            raise damaged(folder / "series.sqlite", "it lacks the live version's last window")


def _lacks_its_series(stream: Stream) -> bool:
    version, tables = stream.live(), stream.pipeline.series
    return any(
        all(stream.series.points(version, table, start, DUSK, {}) is None for table in tables)
        for start in (stream.archive.windows(version, DAWN, DUSK, last=1) if tables else ())
    )


def _table(folder: Path) -> None:
    if table := open_table(folder):
        verify_table(table)
    elif any(folder.glob("*/0.values")):
        raise Damaged(folder / MANIFEST, "it is missing, or an import has not ended", _IMPORT)


def _copy(folder: Path) -> None:
    try:
        table = open_table(folder)
    except VastreamError:
        # The next reader makes it again.
        return
    if table:
        verify_table(table, _COPY.format(folder))


def _query(folder: Path) -> None:
    # Only now, since SQL takes a while to import.
    from vastream.tasks.standing.folder import CHECKPOINT, asked, checkpoint

    if (folder_of(folder.name) / ASKED).exists():
        asked(folder.name), checkpoint(folder.name)
    elif (folder / CHECKPOINT).exists():
        raise Damaged(folder / ASKED, "it is missing", "Add the query again.")
