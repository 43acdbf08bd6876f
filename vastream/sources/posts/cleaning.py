"""Turns the cells that a layout picked into the ids, texts, authors and positions of `POSTS`."""

from hashlib import blake2b

import polars as pl

from vastream.sources.files.numbers import is_missing, parse_degrees


def clean(cells: pl.DataFrame) -> pl.DataFrame:
    """`cells` has a column for each role, of which only `time` is parsed. Every row has a time and a text."""
    lat, lon = (parse_degrees(cells[role].cast(pl.String)) for role in ("lat", "lon"))
    # Programs write 0, 0 for a position that they do not know.
    placed = (lat.abs() <= 90) & (lon.abs() <= 180) & ((lat != 0) | (lon != 0))
    posts = cells.select(
        id=_label(cells["id"].cast(pl.String)),
        time="time",
        text=_without_nul(cells["text"]),
        author=_label(cells["author"].cast(pl.String), missing=False),
        lat=pl.when(placed).then(lat),
        lon=pl.when(placed).then(lon),
    )
    return posts.with_columns(_ids(posts))


def _without_nul(texts: pl.Series) -> pl.Series:
    """Polars reads half an emoji, which a text cut short may end in, as NUL."""
    has_nul = texts.str.contains("\x00", literal=True).any()
    return texts.str.replace_all("\x00", "\ufffd", literal=True) if has_nul else texts


def _label(cells: pl.Series, missing: bool = True) -> pl.Series:
    """Trimmed, and null where there is no value. `missing` counts words such as NA as no value."""
    cells = cells.str.strip_chars()
    short = (cells.str.len_bytes() <= (4 if missing else 0)).arg_true()
    if short.is_empty():
        return cells
    return cells.scatter(short.filter(pl.select(is_missing(pl.lit(cells.gather(short)))).to_series()), None)


def _ids(posts: pl.DataFrame) -> pl.Series:
    """The ids given or, where one is absent or has lost digits, a digest of the post."""
    ids = posts["id"]
    if ids.str.contains(r"^[='\d].*[.+\"]|^'").any():
        # Undo what keeps digits safe in a spreadsheet, and what a column of floats adds.
        ids = ids.str.replace(r"""^(?:="(\d+)"|'(\d+)|(\d{1,15})\.0)$""", "${1}${2}${3}")
        ids = ids.set(ids.str.contains(r"^\d(?:[.,]\d+)?[eE]\+\d+$|^\d{16,}\.0+$").fill_null(False), None)
    # A spreadsheet keeps 15 digits and fills the rest with zeros.
    if ids.head(20).str.contains(r"^\d{15}0{3,}$").all() and ids.str.contains(r"^\d{15}0{3,}$").all():
        shared = posts.select(pl.struct("time", "text").n_unique().over(ids) > 1).to_series()
        ids = ids.set(shared, None)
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
    return ids.scatter(absent, digests)
