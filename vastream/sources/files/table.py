"""Tells a file's format from its content, and reads it in blocks."""

import re
from collections.abc import Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from vastream.core.errors import InputError
from vastream.sources.files import json_text, parquet
from vastream.sources.files.block import Block
from vastream.sources.files.decoding import decode
from vastream.sources.files.delimited import read_delimited
from vastream.sources.files.opening import is_regular, open_bytes

_HEAD_BYTES = 1 << 20


def read_table(
    file: str | Path, encoding: str | None = None, expected: Collection[str] = ()
) -> Generator[Block, None, None]:
    """The records of a file, or of standard input for `-`. A block is read before the next is asked for.

    `expected` holds plain names that the header is likely to have, which tell it from titles above it.
    """
    with open_bytes(file) as stream:
        if stream.peek(len(parquet.MAGIC)) == parquet.MAGIC:
            yield from parquet.read_parquet(file, stream)
            return
        rest = decode(stream, encoding)
        first = next(rest)
        head, chunks = first.data[:_HEAD_BYTES], chain([first], rest)
        del first
        blocks: Iterator[Block]
        if json_text.is_json_lines(head):
            blocks = json_text.read_json_lines(stream.name, chunks)
        elif json_text.is_json(head):
            blocks = json_text.read_json_document(stream.name, chunks)
        elif re.match(rb"\s*<(\?xml|!doctype|html|rss|feed)", head, re.IGNORECASE):
            raise InputError("is HTML or XML, not a table. Pass JSON, CSV or Parquet.", file=stream.name)
        else:
            blocks = read_delimited(stream.name, chunks, expected)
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
