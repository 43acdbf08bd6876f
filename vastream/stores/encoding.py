"""Frames and times as stored values. A block is a CRC-32, then Parquet or an Arrow stream in Zstandard."""

import io
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import polars as pl
import pyarrow as pa

from vastream.core.windows import EPOCH

_MICROSECOND = timedelta(microseconds=1)
_ZSTD = pa.Codec("zstd", 1)
# These blocks are small, and threads would cost more than they save.
_READ = pa.ipc.IpcReadOptions(use_threads=False)


class Undecodable(Exception):
    """A block is not as it was written."""


def micros(time: datetime) -> int:
    return (time - EPOCH) // _MICROSECOND


def moment(count: int) -> datetime:
    return EPOCH + count * _MICROSECOND


def to_parquet(frame: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    frame.write_parquet(file, compression="zstd", compression_level=1, statistics=False)
    return _sealed(file.getvalue())


def from_parquet(blocks: Iterable[bytes], columns: list[str] | None = None) -> pl.DataFrame:
    frames = [pl.read_parquet(bytes(checked(block)), columns=columns) for block in blocks]
    return pl.concat(frames, how="diagonal_relaxed")


def to_arrow(frame: pl.DataFrame) -> bytes:
    return next(to_arrow_slices(frame, max(frame.height, 1)))


def to_arrow_slices(frame: pl.DataFrame, rows: int) -> Iterator[bytes]:
    # Plain strings: a slice of string views would carry the whole column's text with it.
    table = frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    for offset in range(0, max(frame.height, 1), rows):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table.slice(offset, rows))
        stream = sink.getvalue()
        yield _sealed(stream.size.to_bytes(8) + _ZSTD.compress(stream, asbytes=True))


def from_arrow(blocks: Iterable[bytes]) -> pl.DataFrame:
    streams = (_ZSTD.decompress(body[8:], int.from_bytes(body[:8])) for body in map(checked, blocks))
    tables = [pa.ipc.open_stream(stream, options=_READ).read_all() for stream in streams]
    # A pipeline may have gained a column since the first of these was written.
    return pl.DataFrame(pa.concat_tables(tables, promote_options="permissive").combine_chunks())


def _sealed(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4) + body


def checked(block: bytes) -> memoryview:
    """Its body. A damaged page may give a value of any type, and zeros pass for the checksum of nothing."""
    body = memoryview(block if isinstance(block, bytes) else b"")[4:]
    if not body or zlib.crc32(body).to_bytes(4) != block[:4]:
        raise Undecodable("a block fails its checksum")
    return body
