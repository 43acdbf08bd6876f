"""Files of posts, read as batches of `POSTS`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import POSTS, Batch


@dataclass(frozen=True)
class PostFormat:
    """What a file does not say for itself. Columns of nested JSON are named with dots."""

    id_column: str | None = None
    time_column: str | None = None
    text_column: str | None = None
    author_column: str | None = None
    lat_column: str | None = None
    lon_column: str | None = None
    timezone: str | None = None
    day_first: bool | None = None
    encoding: str | None = None


def read_posts(files: Sequence[str | Path], format: PostFormat = PostFormat()) -> Iterator[Batch]:  # noqa: B008
    """The posts of clean JSON Lines and CSV files, in file order."""
    paths = [Path(file) for file in files]
    for path in paths:
        if not path.is_file():
            raise InputError("no such file. Check the path.", file=str(path))
    for path in paths:
        names = {getattr(format, f"{role}_column") or role: role for role in POSTS if role != "source"}
        if ".csv" in path.suffixes:
            table = pl.read_csv(path, infer_schema=False)
        else:
            table = pl.read_ndjson(path, schema=dict.fromkeys(names, pl.String))
        table = table.select(
            (pl.col(name) if name in table else pl.lit(None, pl.String)).alias(role)
            for name, role in names.items()
        )
        time = pl.col("time").str.to_datetime(time_unit="us", time_zone="UTC")
        yield Batch(table.with_columns(time, source=pl.lit(path.name)).cast(POSTS))
