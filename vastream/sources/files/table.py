"""Tells a file's format from its content, and reads it in blocks."""

import re
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from vastream.core.errors import InputError
from vastream.sources.files import json_text, parquet, workbook
from vastream.sources.files.block import Block
from vastream.sources.files.decoding import Chunk, decode
from vastream.sources.files.delimited import read_delimited
from vastream.sources.files.opening import is_office_file, is_regular, open_bytes

_HEAD_BYTES = 1 << 20

# Given a file's name, the start of its text and all of its text: its blocks, or None if it is another format.
TextFormat = Callable[[str, bytes, Iterator[Chunk]], Iterator[Block] | None]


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
        # A read from a pipe may never return, and a thread cannot be interrupted.
        yield from _read_ahead(blocks) if is_regular(file) else blocks


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Cuts out the next block while the caller parses this one."""
    with ThreadPoolExecutor(1, thread_name_prefix="read") as thread:
        block = next(blocks, None)
        while block is not None:
            following = thread.submit(lambda: next(blocks, None))
            yield block
            block = following.result()
