import json

import polars as pl
import pytest

from vastream.core.records import POSTS, REJECTED
from vastream.sources.files import decoding
from vastream.sources.posts import PostFormat, read_posts


@pytest.fixture
def read(tmp_path):
    """Saves text, bytes or a list of records (as JSON Lines), and gives its posts and rejected records."""

    def read(content, name="posts", **format):
        if isinstance(content, list):
            content = "".join(
                (each if isinstance(each, str) else json.dumps(each)) + "\n" for each in content
            )
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        batches = list(read_posts([tmp_path / name], PostFormat(**format)))
        assert all(batch.records.schema == POSTS and batch.rejected.schema == REJECTED for batch in batches)
        return (
            pl.concat([POSTS.to_frame(), *(batch.records for batch in batches)]),
            pl.concat([REJECTED.to_frame(), *(batch.rejected for batch in batches)]),
        )

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(decoding, "MAX_RECORD_BYTES", 2000)
