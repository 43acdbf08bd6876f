"""GeoJSON features over several pages, as the USGS and the weather service give them."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from typing import Any

import polars as pl

from vastream.core.records import STATIONS
from vastream.sources.calling import CallFailed, Headers, Reply, get
from vastream.sources.feeds.feed import Line

MAX_PAGES = 1_000

Feature = dict[str, Any]


def pages(
    address: str, asked: Mapping[str, Any], headers: Headers, following: Callable[[Any], Any], line: Line
) -> Iterator[tuple[Reply, list[Feature]]]:
    """Those that have features. `following` finds the link to the next in a page."""
    reply, seen, was_empty = get(address, asked, headers), set[int](), False
    while True:
        page = reply.json(dict)
        if not isinstance(page.get("features"), list):
            raise CallFailed(address, f"sent JSON without features: {reply.beginning()}")
        features = [each for each in page["features"] if isinstance(inside(each, "properties"), dict)]
        if features:
            # Ending here would skip what the later pages have.
            if (mark := hash(ascii([features[0], features[-1]]))) in seen or len(seen) >= MAX_PAGES:
                raise CallFailed(address, "sent the same page again, or pages without end.")
            seen.add(mark)
            yield reply, features
        # Some services link on from the last page for ever, so a second empty one is the end.
        if not isinstance(link := following(page), str) or (was_empty and not features):
            return
        was_empty = not features
        if line.stop.is_set():
            raise CancelledError
        reply = get(reply.beside(link), headers=headers)


def inside(value: Any, *keys: str) -> Any:
    """None where JSON is not of that shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def stations_of(features: list[Feature], id: str, name: str) -> pl.DataFrame:
    """With the properties of those names."""
    rows = []
    for each in features:
        point, about = inside(each, "geometry", "coordinates"), each["properties"]
        placed = isinstance(point, list) and len(point) > 1 and all(type(it) in (int, float) for it in point)
        lon, lat = map(float, point[:2]) if placed else (None, None)
        if isinstance(about.get(id), str):
            rows.append((about[id], str(about.get(name) or about[id]), lat, lon, None))
    return pl.DataFrame(rows, STATIONS, orient="row").unique("station", maintain_order=True)
