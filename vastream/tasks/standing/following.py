"""What has changed in a table since it was last read.

Segments never change, so the difference is the rows of the new ones, less those of the ones that have
gone. A query keeps links to the files that it has read, since their table deletes them.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from vastream.sql.continuous.changes import added, netted, taken_back
from vastream.tables.duck import Field
from vastream.tables.segment import Replaced, Segment
from vastream.tables.table import Table
from vastream.tasks.standing.folder import Place


def place_of(table: Table) -> Place:
    mark, segments = table.manifest.mark, table.manifest.segments
    origin = mark["origin"] if isinstance(mark, dict) else next(iter(segments), "")
    return Place(origin=f"{origin} {table.manifest.columns}", segments=segments)


def changes(
    table: Table, before: Place | None, columns: Sequence[str], time: str | None, links: Path
) -> Iterator[pl.DataFrame]:
    had, has = before.segments if before else {}, table.manifest.segments
    new = [each for each in has if each not in had]
    for id in new:
        _link(table.folder / id, links / id, [table.schema.names.index(each) for each in columns])

    def rows(id: str) -> pl.DataFrame:
        segment = Segment(links / id, table.schema.names, sizes := has.get(id) or had[id])
        found = segment.read({each: Field.of(each) for each in columns}, range(len(sizes)))
        segment.forget()
        return added(pl.DataFrame(found))

    parts: Iterator[pl.DataFrame] = map(rows, new)
    if gone := [each for each in had if each not in has]:
        parts = iter([netted(pl.concat([*map(taken_back, map(rows, gone)), *parts]))])
    return (each.sort(time, maintain_order=True) if time else each for each in parts)


def _link(segment: Path, links: Path, columns: Sequence[int]) -> None:
    links.mkdir(parents=True, exist_ok=True)
    for name in (f"{at}.{part}" for at in columns for part in ("values", "ids", "codes")):
        try:
            (links / name).unlink(missing_ok=True)
            os.link(segment / name, links / name)
        except FileNotFoundError:
            raise Replaced(f"{segment} was replaced while it was being read.") from None
        except OSError:
            shutil.copyfile(segment / name, links / name)
