"""RSS, Atom and JSON Feed."""

import html
import io
import re
from collections.abc import Iterator
from datetime import timedelta
from time import strftime
from typing import Any
from xml.sax import SAXException

import feedparser
import polars as pl

from vastream.core.records import POSTS, TIME, Batch
from vastream.core.settings import Duration, setting
from vastream.core.windows import EPOCH
from vastream.sources.calling import CallFailed, Reply
from vastream.sources.feeds.feed import Feed, Haul, Line, Place, WebAddress, every
from vastream.sources.feeds.polled import poll
from vastream.sources.messages import typed
from vastream.sources.posts.cleaning import clean
from vastream.sources.posts.markup import html_to_text

# An article's beginning says what it is about, and all of it would drown the posts beside it.
MAX_CHARACTERS = 1_000
# Its parser takes about a second for each MB.
MAX_BYTES = 10_000_000
_ENTITY = re.compile(rb'''<!ENTITY\s[^<>"]*+"([^"]*+)"''')
_ENDING = re.compile(rb"(?i)</(?:\w+:)?(?:rss|feed|rdf)\s*>")

# Its id, its time in ISO 8601, its title and summary as HTML, and its author.
Item = tuple[Any, Any, Any, Any, Any]
_ITEMS = dict.fromkeys(("id", "time", "title", "summary", "author"), pl.String)


class Syndicated(Feed):
    title = "RSS, Atom or JSON Feed"
    about = "The titles and summaries of a news site or blog."
    pipeline = "events"
    required = ("address",)

    address: WebAddress = setting("", "Address", "That of the feed, and not of the site's page.")
    every: Duration = every(timedelta(minutes=5))

    def stream_settings(self) -> dict[str, str]:
        return super().stream_settings() | {"window": "1h"}

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        return poll(self.address, {}, _page, place, line)


def _page(reply: Reply, line: Line) -> tuple[Batch, str]:
    reply.refuse_web_page()
    if len(reply.body) > MAX_BYTES:
        raise CallFailed(reply.address, f"sent a feed of over {MAX_BYTES / 1e6:g} MB, which is the limit.")
    is_json = reply.body[:200].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    items, following = _json_feed(reply) if is_json else _xml_feed(reply)
    rows = pl.DataFrame([[_text(each) for each in item] for item in items], _ITEMS, orient="row")
    parts = [html_to_text(pl.col(each)) for each in ("title", "summary")]
    rows = rows.with_columns(
        time=typed(rows["time"], TIME),
        text=pl.concat_str(parts, separator="\n", ignore_nulls=True)
        .str.strip_chars()
        .str.head(MAX_CHARACTERS),
        lat=None,
        lon=None,
    ).filter(pl.col("text") != "")
    # An item without an id gets one from its content, which must not depend on when it is first seen.
    posts = clean(rows.with_columns(pl.col("time").fill_null(EPOCH)))
    return Batch(
        posts.with_columns(time=rows["time"], source=pl.lit(line.name)).select(POSTS.names())
    ), following


def _xml_feed(reply: Reply) -> tuple[list[Item], str]:
    # The parser leaves out entities that nest, but copies a plain one wherever it is used. NULs are UTF-16's.
    longest = max(map(len, _ENTITY.findall(reply.body.replace(b"\0", b""))), default=0)
    if longest * reply.body.count(b"&") > MAX_BYTES:
        problem = f"sent a feed whose entities may unfold past the limit of {MAX_BYTES / 1e6:g} MB."
        raise CallFailed(reply.address, problem)
    # Given bytes or text, the parser might take them for a file or an address to open.
    kind = {"content-type": reply.headers.get("content-type", "application/xml")}
    parsed = feedparser.parse(io.BytesIO(reply.body), response_headers=kind, resolve_relative_uris=False)
    if not parsed.get("version"):
        raise CallFailed(reply.address, f"sent no RSS, Atom or JSON Feed, but: {reply.beginning()}")
    # The parser forgives much, and would keep half an item.
    if isinstance(parsed.get("bozo_exception"), SAXException) and not _ENDING.search(reply.body[-10_000:]):
        raise CallFailed(reply.address, "sent a feed that breaks off.")

    def markup(entry: Any, field: str) -> str:
        is_plain = entry.get(f"{field}_detail", {}).get("type") == "text/plain"
        return html.escape(entry.get(field, "")) if is_plain else entry.get(field, "")

    def item(entry: Any) -> Item:
        time = dict(entry).get("published_parsed") or dict(entry).get("updated_parsed")
        stamp = time and strftime("%Y-%m-%dT%H:%M:%SZ", time)
        id = entry.get("id") or entry.get("link")
        return id, stamp, markup(entry, "title"), markup(entry, "summary"), entry.get("author")

    links = [each.get("href", "") for each in parsed.feed.get("links", ()) if each.get("rel") == "next"]
    return list(map(item, parsed.entries)), next(iter(links), "")


def _json_feed(reply: Reply) -> tuple[list[Item], str]:
    feed = reply.json(dict)
    if not isinstance(feed.get("items"), list):
        raise CallFailed(reply.address, "sent JSON that is no JSON Feed. Add it as a json feed.")

    def item(entry: dict[str, Any]) -> Item:
        plain = _text(entry.get("summary") or entry.get("content_text"))
        authors = entry.get("authors") if isinstance(entry.get("authors"), list) else [entry.get("author")]
        return (
            entry.get("id") or entry.get("url"),
            entry.get("date_published") or entry.get("date_modified"),
            html.escape(_text(entry.get("title")) or ""),
            html.escape(plain) if plain else entry.get("content_html"),
            next((each.get("name") for each in authors or () if isinstance(each, dict)), None),
        )

    return [item(each) for each in feed["items"] if isinstance(each, dict)], _text(feed.get("next_url")) or ""


def _text(value: object) -> str | None:
    return str(value).encode(errors="replace").decode() if isinstance(value, str | int) else None
