"""The posts that their authors have deleted. They are hidden from now until the archive is rid of them."""

from collections.abc import Sequence
from secrets import token_hex

import polars as pl

from vastream.engines.cursor import Document
from vastream.stores.register import Register


class Deletion(Document):
    # STREAM/ID
    key: str
    ids: tuple[str, ...]
    # All of whose posts go.
    authors: tuple[str, ...]


DELETIONS = Register("deletion", Deletion)


def note_deleted(stream: str, ids: Sequence[str], authors: Sequence[str] = ()) -> None:
    if ids or authors:
        key = f"{stream}/{token_hex(8)}"
        DELETIONS.put(key, Deletion(key=key, ids=tuple(ids), authors=tuple(authors)))


def deletions(stream: str) -> list[Deletion]:
    return DELETIONS.all(f"{stream}/")


def is_among(found: Sequence[Deletion]) -> pl.Expr:
    """For rows with an `id` and an `author`."""
    ids = pl.Series([id for each in found for id in each.ids], dtype=pl.String)
    authors = pl.Series([author for each in found for author in each.authors], dtype=pl.String)
    return (pl.col("id").is_in(ids.implode()) | pl.col("author").is_in(authors.implode())).fill_null(False)
