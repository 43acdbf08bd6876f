"""Tells a file's format from its content, and reads it in blocks."""

import re
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from vastream.core.errors import InputError
from vastream.sources.files import json_text, parquet, workbook
from vastream.sources.files.block import BLOCK_RECORDS, Block, check_width
from vastream.sources.files.decoding import Chunk, check_encoding, decode
from vastream.sources.files.delimited import read_delimited
from vastream.sources.files.opening import check_exists, is_office_file, is_regular, open_bytes
from vastream.sources.files.times import check_timezone

_HEAD_BYTES = 1 << 20
# Of a block's records by its columns. Only cells that the file leaves out can add up to so many.
MAX_BLOCK_CELLS = 100_000_000

# Given a file's name, the start of its text and all of its text: its blocks, or None if it is another format.
TextFormat = Callable[[str, bytes, Iterator[Chunk]], Iterator[Block] | None]


def check_request(files: Sequence[str | Path], timezone: str | None, encoding: str | None) -> None:
    """Refuses what can be refused before any of the files is read."""
    for file in files:
        check_exists(file)
    if timezone:
        check_timezone(timezone)
    if encoding:
        check_encoding(encoding)


def read_table(
    file: str | Path,
    encoding: str | None = None,
    expected: Container[str] = (),
    *,
    numeric: bool = False,
    formats: Sequence[TextFormat] = (),
) -> Generator[Block, None, None]:
    """The records of a file, or of standard input for `-`. A block is read before the next is asked for.

    `expected` holds plain names that the header is likely to have, which tell it from titles above it.
    `numeric` says that every record has a number or a date. `formats` are tried before the general ones.
    """
    with open_bytes(file) as stream:
        if stream.peek(len(parquet.MAGIC)) == parquet.MAGIC:
            yield from parquet.read_parquet(file, stream)
            return
        if is_office_file(stream):
            yield from workbook.read_workbook(stream, expected, numeric)
            return
        rest = decode(stream, encoding)
        first = next(rest)
        head, chunks = first.data[:_HEAD_BYTES], chain([first], rest)
        del first
        blocks: Iterator[Block]
        if own := next(filter(None, (read(stream.name, head, chunks) for read in formats)), None):
            blocks = own
        elif json_text.is_json_lines(head):
            blocks = json_text.read_json_lines(stream.name, chunks)
        elif json_text.is_json(head):
            blocks = json_text.read_json_document(stream.name, chunks)
        elif re.match(rb"\s*<(\?xml|!doctype|html|rss|feed)", head, re.IGNORECASE):
            raise InputError("is HTML or XML, not a table. Pass JSON, CSV or Parquet.", file=stream.name)
        else:
            blocks = read_delimited(stream.name, chunks, expected, numeric)
        blocks = (part for block in blocks for part in block.parts(BLOCK_RECORDS))
        # A read from a pipe may never return, and a thread cannot be interrupted.
        yield from _read_ahead(blocks) if is_regular(file) else blocks


def in_full_width(name: str, block: Block, cells: int) -> Iterator[Block]:
    """For readers of every column: parts of about so many `cells`, whose `columns` leave none out."""
    check_width(name, width := len(block.every_column()))
    if width * len(block.lines) > MAX_BLOCK_CELLS:
        raise InputError(
            f"{len(block.lines):,} records by {width:,} columns, nearly all empty, are past the limit of "
            f"{MAX_BLOCK_CELLS:,} cells. Keep only the columns needed, or write a row for each value.",
            file=name,
            line=block.lines[0],
        )
    for part in block.parts(cells // max(width, 1)):
        if part is not block:
            part.every_column()
        yield part


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Cuts out the next block while the caller parses this one."""
    with ThreadPoolExecutor(1, thread_name_prefix="read") as thread:
        block = next(blocks, None)
        while block is not None:
            following = thread.submit(lambda: next(blocks, None))
            yield block
            block = following.result()
