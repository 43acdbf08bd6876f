"""The events of a stream of posts."""

from datetime import datetime

from pydantic import BaseModel, Field
from werkzeug.exceptions import NotFound

from dashboards.shell.access import VIEWER, needs
from services.api.paging import Page, Paged
from services.api.shapes import (
    Asked,
    Features,
    Ranged,
    StreamPath,
    Timed,
    Versioned,
    about,
    blueprint,
    features,
)
from vastream.tasks.browsing import Span
from vastream.tasks.events import listing

routes = blueprint("events")


class Event(BaseModel):
    """An event in one window."""

    event_id: str = Field(description="It stays the same from window to window.")
    window_start: datetime
    window_end: datetime
    keywords: list[str] = Field(description="Most telling first.")
    headline: str | None = Field(description="The most typical post.")
    posts: int
    originals: int = Field(description="The posts that are no copies.")
    score: float | None
    change: str = Field(description="birth, continue, merge or split")
    born: datetime
    lat: float | None
    lon: float | None
    place: str | None
    place_confidence: float | None = Field(description="From 0 to 1.")


class Post(BaseModel):
    id: str
    time: datetime
    text: str | None
    author: str | None
    lat: float | None
    lon: float | None
    source: str | None


class Events(Page[Event]):
    pass


class Posts(Page[Post]):
    pass


class EventMap(Features[Event]):
    pass


class Filtered(Asked):
    words: str = about("Each must begin a keyword, or a word of the place.", default="", max_length=200)
    region: str = about("A country, or a box as west,south,east,north.", default="", max_length=200)


class PostsQuery(Paged, Versioned, Ranged):
    pass


class EventsQuery(PostsQuery, Filtered):
    pass


class MapQuery(Timed, Filtered):
    windows: int = about("How many windows, up to that of `at`.", default=1, ge=1, le=200)


class EventPath(StreamPath):
    event: str = about("Its event_id.")


@routes.get("/streams/<stream>/events", responses={200: Events})
@needs(VIEWER)
def list_events(path: StreamPath, query: EventsQuery) -> Events:
    """List the events, oldest first
    An event has an item for each window that saw it and starts in the range.
    """
    span = query.span(path)
    found = span.events(query.words, query.region)
    return Events.model_validate(query.cut(span, found, ["event_id"], "window_start"))


@routes.get("/streams/<stream>/events.geojson", responses={200: EventMap})
@needs(VIEWER)
def map_events(path: StreamPath, query: MapQuery) -> EventMap:
    """Get the events of a time as GeoJSON
    Each is as it was last seen. Those without a place are left out.
    """
    (span := path.span(query.version)).require("events", "events")
    only = listing.Filter(query.windows, query.region, query.words)
    return EventMap.model_validate(features(listing.events(span.moment(query.at), only), "event_id"))


@routes.get("/streams/<stream>/events/<event>/posts", responses={200: Posts})
@needs(VIEWER)
def list_posts(path: EventPath, query: PostsQuery) -> Posts:
    """List an event's posts, oldest first"""
    span = query.span(path)
    page = Posts.model_validate(query.cut(span, span.posts(path.event), ["id"]))
    if not (
        page.items or any(path.event in it["event_id"] for it in Span(span.stream, span.version).events())
    ):
        raise NotFound(f'version {span.version} of stream "{path.stream}" has no event "{path.event[:80]}".')
    return page
