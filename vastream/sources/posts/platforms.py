"""Posts as X, Mastodon and Bluesky write them."""

from collections.abc import Callable, Collection

import polars as pl

from vastream.sources.files.block import Block
from vastream.sources.files.json_block import JsonBlock
from vastream.sources.posts.layout import Layout, nth, numbers_in
from vastream.sources.posts.markup import decode_x_entities, html_to_text

# The centre of a place wider than this, in degrees, says too little about where a post was made.
MAX_PLACE_DEGREES = 1.5
BLUESKY_POST = "app.bsky.feed.post"

_X_NOTICES = ("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning")
_X_V2_MARKS = {
    "edit_history_tweet_ids",
    "referenced_tweets",
    "note_tweet.text",
    "public_metrics.retweet_count",
}
_X_V2_PAGE_MARKS = {
    "meta.result_count",
    "includes.users",
    "includes.tweets",
    "includes.places",
    "matching_rules",
}

# Names a column of the post, wherever in the record the post lies.
Column = Callable[[str], pl.Expr]


def platform_layout(block: Block, page: JsonBlock | None) -> Layout | None:
    """The layout of the platform whose keys the block has. `page` held the records, if they were listed."""
    columns = set(block.columns())
    if {"did", "time_us"} <= columns:
        return jetstream()
    for envelope in ("", "tweet.", "data.", "post."):
        keys = {column.removeprefix(envelope) for column in columns if column.startswith(envelope)}

        def column(name: str, envelope: str = envelope) -> pl.Expr:
            return pl.col(envelope + name)

        if _is_x_v1(keys):
            return _x_v1(column)
        holder = page or (block if isinstance(block, JsonBlock) else None)
        if {"id", "text", "created_at"} <= keys and (
            keys & _X_V2_MARKS or (holder and is_x_page(holder.columns()))
        ):
            return _x_v2(column, holder)
        if {"content", "created_at"} <= keys and keys & {
            "account.acct",
            "spoiler_text",
            "reblog",
            "reblog.content",
        }:
            return mastodon(column)
        if {"uri", "record.text"} <= keys:
            return _bluesky_view(column)
    if columns and all("." in column and column.partition(".")[0] in _X_NOTICES for column in columns):
        return _x_v1(pl.col)
    return None


def is_x_page(columns: Collection[str]) -> bool:
    return not _X_V2_PAGE_MARKS.isdisjoint(columns)


def _is_x_v1(keys: set[str]) -> bool:
    marks = {"id_str", "user.screen_name", "retweeted_status.text", "retweeted_status.full_text"}
    return bool("created_at" in keys and keys & {"text", "full_text"} and keys & marks)


def _x_v1(column: Column) -> Layout:
    texts = ("extended_tweet.full_text", "full_text", "text")
    text = pl.coalesce(column(prefix + name) for prefix in ("retweeted_status.", "") for name in texts)
    lon_lat, lat_lon = numbers_in(column("coordinates.coordinates")), numbers_in(column("geo.coordinates"))
    place_lat, place_lon = _centre(column("place.bounding_box.coordinates"))
    notice = pl.any_horizontal(pl.col(name).is_not_null() for name in _X_NOTICES)
    return Layout(
        {
            "id": pl.coalesce(column("id_str"), column("id")),
            "time": column("created_at"),
            "text": decode_x_entities(text),
            "author": pl.coalesce(column("user.screen_name"), column("user.id_str")),
            "lat": pl.coalesce(nth(lon_lat, 1), nth(lat_lon, 0), place_lat),
            "lon": pl.coalesce(nth(lon_lat, 0), nth(lat_lon, 1), place_lon),
            "other": notice & text.is_null(),
        }
    )


def _x_v2(column: Column, page: JsonBlock | None) -> Layout:
    def whole_text(column: Column) -> pl.Expr:
        return pl.coalesce(column("note_tweet.text"), column("text"))

    def included(kind: str, value: pl.Expr) -> pl.DataFrame:
        if page is None:
            return pl.DataFrame(schema={"key": pl.String, "value": pl.String})
        cells = page.elements(f"includes.{kind}").read(["id", *value.meta.root_names()])
        return cells.select(key="id", value=value)

    references = column("referenced_tweets")
    repost = references.str.extract(r'(\{[^{}]*"type": ?"retweeted"[^{}]*\})').str.extract(r'"id": ?"?(\d+)')
    lon_lat = numbers_in(column("geo.coordinates.coordinates"))
    place_lat, place_lon = _centre(pl.col("included place"))
    return Layout(
        {
            "id": column("id"),
            "time": column("created_at"),
            "text": decode_x_entities(pl.coalesce("included original", whole_text(column))),
            "author": pl.coalesce("included user", column("author.username"), column("author_id")),
            "lat": pl.coalesce(nth(lon_lat, 1), place_lat),
            "lon": pl.coalesce(nth(lon_lat, 0), place_lon),
            "other": column("id").is_null() & pl.col("errors").is_not_null(),
        },
        lookups={
            "included original": (repost, included("tweets", whole_text(pl.col))),
            "included user": (column("author_id"), included("users", pl.col("username"))),
            "included place": (column("geo.place_id"), included("places", pl.col("geo.bbox"))),
        },
    )


def mastodon(column: Column) -> Layout:
    return Layout(
        {
            "id": column("id"),
            "time": column("created_at"),
            "text": html_to_text(pl.coalesce(column("reblog.content"), column("content"))),
            "author": pl.coalesce(column("account.acct"), column("account.username")),
        }
    )


def jetstream() -> Layout:
    collection, record = pl.col("commit.collection"), pl.col("commit.record.text")
    # An update would count one post twice.
    created = pl.col("commit.operation").fill_null("create") == "create"
    is_post = collection.eq_missing(BLUESKY_POST) & created
    return Layout(
        {
            "id": pl.format("at://{}/{}/{}", "did", pl.lit(BLUESKY_POST), "commit.rkey"),
            # The record's own time is whatever the author's device said.
            "time": pl.col("time_us"),
            "text": record,
            "author": pl.col("did"),
            "other": pl.col("did").is_not_null() & ~is_post,
        }
    )


def _bluesky_view(column: Column) -> Layout:
    # In a feed, a repost is the original with a reason beside it.
    reposter, reposted = pl.col("reason.by.handle"), pl.col("reason.indexedAt")
    repost = pl.coalesce("reason.uri", pl.format("{}#repost-by-{}", column("uri"), reposter))
    return Layout(
        {
            "id": pl.coalesce(repost, column("uri")),
            "time": pl.coalesce(reposted, column("indexedAt"), column("record.createdAt")),
            "text": column("record.text"),
            "author": pl.coalesce(reposter, column("author.handle"), column("author.did")),
        }
    )


def _centre(box: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Latitude and longitude of the middle of a small place, from its corners as longitude, latitude, ..."""
    numbers = numbers_in(box)
    # The far corner is the second of two, or the third of four.
    west, south, east, north = (
        each.cast(pl.Float64)
        for each in (
            nth(numbers, 0),
            nth(numbers, 1),
            pl.coalesce(nth(numbers, 4), nth(numbers, 2)),
            pl.coalesce(nth(numbers, 5), nth(numbers, 3)),
        )
    )
    small = pl.max_horizontal((east - west).abs(), (north - south).abs()) <= MAX_PLACE_DEGREES
    lat, lon = (
        pl.when(small).then((low + high) / 2).round(6).cast(pl.String)
        for low, high in ((south, north), (west, east))
    )
    return lat, lon
