"""An address whose newest items come again at each poll, perhaps over several pages."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import TIME, Batch
from vastream.core.settings import Duration, setting
from vastream.sources.calling import CallFailed, Headers, Reply, get
from vastream.sources.feeds.features import inside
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
    unfinished = was_empty = False
    while True:
        page, following = read(reply, line)
        identity = page.records if line.pipeline.revisable else page.records.select(line.pipeline.key)
        found = identity.hash_rows().to_list()
        new = pl.Series([each not in known for each in found], dtype=pl.Boolean)
        # A reading may be revised back to a value that was seen before.
        pages.append(page if line.pipeline.revisable else Batch(page.records.filter(new), page.rejected))
        if found and set(found) <= set(digests):
            # The items behind it are still missing, so the next poll does not stop at what it knows.
            unfinished, warning = True, "It sent the same page again."
            break
        digests += found
        known.update(found)
        following = following or reply.links.get("next", "")
        has_more = (new.any() or place.get("unfinished")) if found else not was_empty
        if not (following and has_more) or line.previewing or reply.beside(following) == reply.address:
            break
        if line.stop.is_set():
            return
        if len(pages) >= MAX_PAGES or len(digests) >= MAX_RECORDS:
            warning = f"Only the first {len(pages)} pages were read. Poll more often."
            break
        reply, was_empty = get(reply.beside(following), headers=headers), not found
    batch = joined(pages, line)
    if batch.records["time"].has_nulls():
        # Kept first, so that these have the same time if they are sent again after a crash.
        place = {**place, "sighted": place.get("sighted") or datetime.now(UTC).isoformat()}
        yield Haul(place)
        sighted = pl.lit(datetime.fromisoformat(place["sighted"]), TIME)
        batch = Batch(batch.records.with_columns(pl.col("time").fill_null(sighted)), batch.rejected)
    unless = {asked: first.headers[told] for told, asked in _VALIDATORS.items() if told in first.headers}
    seen = list(dict.fromkeys([*digests, *place.get("seen", ())]))[:REMEMBERED]
    unless = {name: value for name, value in unless.items() if value.isascii() and not unfinished}
    yield Haul({"seen": seen, "unless": unless, "unfinished": unfinished}, batch, warning=warning)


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
        body = reply.body.strip()
        # Of a file, what can be saved is read. A service is asked again.
        if body.startswith((b"[", b"{")) and not body.endswith((b"]", b"}")):
            raise CallFailed(self.address, "sent JSON that breaks off.")
        following = inside(reply.json(object), *self.next.split(".")) if self.next else None
        return self._records(reply.body, line), following if isinstance(following, str) else ""

    def _records(self, body: bytes, line: Line) -> Batch:
        try:
            return self.read_bytes(body, line)
        except InputError:
            if _is_empty(body):
                return joined([], line)
            raise


def _is_empty(body: bytes) -> bool:
    """No record: a file like that is a mistake, but a service may have nothing to give."""
    packed = b"".join(body[:2_000].split())
    return packed in (b"", b"{}") or (len(body) < 2_000 and b"[]" in packed and b"[{" not in packed)
