"""Turns the cells that a layout picked into the ids, texts, authors and positions of `POSTS`."""

from hashlib import blake2b

import polars as pl

from vastream.sources.files.numbers import is_missing, parse_degrees


def clean(cells: pl.DataFrame) -> pl.DataFrame:
    """`cells` has a column for each role, of which only `time` is parsed. Every row has a time and a text."""
    lat, lon = (parse_degrees(cells[role].cast(pl.String)) for role in ("lat", "lon"))
    # Programs write 0, 0 for a position that they do not know.
    placed = (lat.abs() <= 90) & (lon.abs() <= 180) & ((lat != 0) | (lon != 0))
    author = pl.col("author").cast(pl.String).str.strip_chars()
    posts = (
        cells.lazy()
        .select(
            pl.col("id").cast(pl.String),
            "time",
            # Polars reads half an emoji, which a text cut short may end in, as NUL.
            pl.col("text").map_batches(_without_nul, return_dtype=pl.String),
            pl.when(author.str.len_bytes() > 0).then(author),
            lat=pl.when(placed).then(lat),
            lon=pl.when(placed).then(lon),
        )
        .collect()
    )
    return posts.with_columns(_with_digests(_given_ids(posts), posts))


def _without_nul(texts: pl.Series) -> pl.Series:
    has_nul = texts.str.contains("\x00", literal=True).any()
    return texts.str.replace_all("\x00", "\ufffd", literal=True) if has_nul else texts


def _given_ids(posts: pl.DataFrame) -> pl.Series:
    """Null where a post has no id, or one that has lost digits."""
    ids, were_floats = posts["id"], False
    if ids.cast(pl.UInt64, strict=False).null_count() > ids.null_count():
        were_floats = ids.str.contains(r"^\d{16,}\.0+$").any()
        # Undoes what keeps digits safe in a spreadsheet, and what a column of floats adds.
        cell = (
            pl.col("id").str.strip_chars().str.replace(r"""^(?:="(\d+)"|'(\d+)|(\d+)\.0)$""", "${1}${2}${3}")
        )
        lost = pl.col("id").str.contains(r"^\d(?:[.,]\d+)?[eE]\+\d+$|^\d[.,]\d+[eE]\d+$") | is_missing(
            pl.col("id")
        )
        ids = posts.select(cell).select(pl.when(~lost).then("id")).to_series()
    # A spreadsheet keeps 15 digits and fills the rest with zeros.
    if were_floats or (
        ids.count() and all(each.str.contains(r"^\d{15}0{3,}$").all() for each in (ids.head(20), ids))
    ):
        ids = ids.set(posts.select(pl.struct("time", "text").n_unique().over(ids) > 1).to_series(), None)
    return ids


def _with_digests(ids: pl.Series, posts: pl.DataFrame) -> pl.Series:
    if not ids.has_nulls():
        return ids
    absent = ids.is_null().arg_true()
    contents = posts[absent].select(
        pl.concat_str(pl.col("time").to_physical(), pl.col("author").fill_null(""), "text", separator="\x00")
    )
    # Polars' own hashes change between its releases, and these ids are stored.
    digests = [
        blake2b(each, digest_size=10).hexdigest() for each in contents.to_series().cast(pl.Binary).to_list()
    ]
    return ids.clone().scatter(absent, digests)
