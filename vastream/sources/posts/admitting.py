"""Posts that come as messages."""

import polars as pl

from vastream.sources.messages import lacking
from vastream.sources.posts.cleaning import clean


def admit_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """A post needs a text. Its id and position are treated as in a file."""
    cleaned = clean(posts.with_columns(pl.col("text").fill_null("")))
    return cleaned.with_columns(lacking("text"), source=posts["source"])
