"""Live sources. Each turns a service's protocol into hauls of records. docs/feeds.md describes them."""

from vastream.sources.feeds.bluesky import Bluesky
from vastream.sources.feeds.feed import Feed, Haul, Line
from vastream.sources.feeds.folder import Folder
from vastream.sources.feeds.mastodon import Mastodon
from vastream.sources.feeds.mqtt import Mqtt
from vastream.sources.feeds.nws import Weather
from vastream.sources.feeds.polled import PolledJson
from vastream.sources.feeds.posted import Posted
from vastream.sources.feeds.syndication import Syndicated
from vastream.sources.feeds.usgs import Usgs

__all__ = ["KINDS", "Feed", "Haul", "Line"]

KINDS: dict[str, type[Feed]] = {
    "bluesky": Bluesky,
    "mastodon": Mastodon,
    "rss": Syndicated,
    "json": PolledJson,
    "usgs": Usgs,
    "nws": Weather,
    "mqtt": Mqtt,
    "folder": Folder,
    "http": Posted,
}
