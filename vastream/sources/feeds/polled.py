"""An address whose newest items come again at each poll, perhaps over several pages."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from vastream.core.records import TIME, Batch
from vastream.core.settings import Duration, setting
from vastream.sources.calling import Headers, Reply, get
from vastream.sources.feeds.feed import Haul, Line, Place, WebAddress, every
from vastream.sources.feeds.mapped import Mapped
from vastream.sources.feeds.messages import joined

MAX_PAGES, MAX_RECORDS = 100, 1_000_000
# Digests of so many items are kept, so that a poll with nothing new need not ask the archive.
REMEMBERED = 5_000
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}

# A page's records, and the link to the next, if any.
Read = Callable[[Reply, Line], tuple[Batch, str]]


def poll(address: str, headers: Headers, read: Read, place: Place, line: Line) -> Iterator[Haul]:
    """It pages until a page has nothing new. A record without a time gets that of its first sight."""
    first = reply = get(address, headers={**headers, **place.get("unless", {})})
    if reply.status == 304:
        yield Haul(place)
        return
    known, pages, digests, warning = set(place.get("seen", ())), list[Batch](), list[int](), ""
    while True:
        page, following = read(reply, line)
        identity = page.records if line.pipeline.revisable else page.records.select(line.pipeline.key)
        new = ~(found := identity.hash_rows()).is_in(pl.Series(known, dtype=pl.UInt64).implode())
        pages.append(Batch(page.records.filter(new), page.rejected))
        digests += found
        known.update(found)
        if not (following := following or reply.links.get("next", "")) or not new.any() or line.previewing:
            break
        if line.stop.is_set():
            return
        if len(pages) >= MAX_PAGES or len(digests) >= MAX_RECORDS:
            warning = f"Only the first {len(pages)} pages were read. Poll more often."
            break
        reply = get(reply.beside(following), headers=headers)
    batch = joined(pages, line)
    if batch.records["time"].has_nulls():
        # Kept first, so that these have the same time if they are sent again after a crash.
        place = {**place, "sighted": place.get("sighted") or datetime.now(UTC).isoformat()}
        yield Haul(place)
        sighted = pl.lit(datetime.fromisoformat(place["sighted"]), TIME)
        batch = Batch(batch.records.with_columns(pl.col("time").fill_null(sighted)), batch.rejected)
    unless = {asked: first.headers[told] for told, asked in _VALIDATORS.items() if told in first.headers}
    seen = list(dict.fromkeys([*digests, *place.get("seen", ())]))[:REMEMBERED]
    unless = {name: value for name, value in unless.items() if value.isascii()}
    yield Haul({"seen": seen, "unless": unless}, batch, warning=warning)


class PolledJson(Mapped):
    title = "JSON address"
    about = "Posts or readings from any web address that gives JSON, or CSV."
    required = ("address",)

    address: WebAddress = setting("", "Address", "It is asked again at each poll.")
    next: str = setting(
        "", "Next page", "The field that links to it, such as paging.next, unless a header does."
    )
    token: str = setting("", "Token", "Sent as a bearer token, where the service wants one.")
    every: Duration = every(timedelta(minutes=1))

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return poll(self.address, headers, self._page, place, line)

    def _page(self, reply: Reply, line: Line) -> tuple[Batch, str]:
        reply.refuse_web_page()
        if _is_empty(reply.body):
            return joined([], line), ""
        found: Any = reply.json(object) if self.next else None
        for key in self.next.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return self.read_bytes(reply.body, line), found if isinstance(found, str) else ""


def _is_empty(body: bytes) -> bool:
    """No record: a file like that is a mistake, but a service may have nothing to give."""
    packed = b"".join(body[:2_000].split())
    return not packed or (len(body) < 2_000 and b"[]" in packed and b"[{" not in packed)
