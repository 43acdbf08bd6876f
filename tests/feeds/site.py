"""A site with its newest items first: as RSS 2.0, Atom (RFC 5005), JSON Feed 1.1, or plain JSON."""

import json
import zlib
from email.utils import format_datetime
from xml.sax.saxutils import escape, quoteattr

from tests.feeds.serving import Answer, Service


class Site(Service):
    """Its path names the form. With `body`, it serves that at any path."""

    def __init__(self, page=1_000, body=None, kind="application/xml"):
        super().__init__()
        self.items, self.page, self.body, self.kind = [], page, body, kind

    def publish(self, id, time, title):
        self.items = [(id, time, title), *self.items]

    def answer(self, request):
        at, items = int(request.query.get("from", 0)), self.items
        following = self.link(request, **{"from": at + self.page}) if at + self.page < len(items) else None
        body, kind = self.body, self.kind
        if body is None:
            write, kind = _FORMS[request.path]
            body = write(items[at : at + self.page], following).encode()
        headers = {"Content-Type": kind, "ETag": f'"{zlib.crc32(body)}"'}
        is_known = request.headers.get("If-None-Match") == headers["ETag"]
        return Answer(b"", 304, headers) if is_known else Answer(body, 200, headers)


def _link(tag, following):
    return f'<{tag} rel="next" href={quoteattr(following)}/>' if following else ""


def _rss(items, following):
    listed = "".join(
        f'<item><guid isPermaLink="false">{id}</guid><title>{escape(title)}</title>'
        + (f"<pubDate>{format_datetime(time)}</pubDate></item>" if time else "</item>")
        for id, time, title in items
    )
    channel = f"<channel><title>News</title>{_link('atom:link', following)}{listed}</channel>"
    root = '<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom">'
    return f'<?xml version="1.0" encoding="UTF-8"?>{root}{channel}</rss>'


def _atom(items, following):
    listed = "".join(
        f"<entry><id>urn:{id}</id><updated>{time.isoformat()}</updated><title>{escape(title)}</title></entry>"
        for id, time, title in items
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{_link("link", following)}{listed}</feed>'


def _json_feed(items, following):
    listed = [{"id": id, "date_published": time.isoformat(), "content_text": it} for id, time, it in items]
    feed = {"version": "https://jsonfeed.org/version/1.1", "items": listed, "next_url": following}
    return json.dumps(feed, ensure_ascii=False)


def _plain(items, following):
    listed = [{"key": id, "meta": {"made": time.isoformat()}, "headline": it} for id, time, it in items]
    return json.dumps({"paging": {"next": following}, "data": listed}, ensure_ascii=False)


_FORMS = {
    "/rss": (_rss, "application/rss+xml"),
    "/atom": (_atom, "application/atom+xml"),
    "/jsonfeed": (_json_feed, "application/feed+json"),
    "/json": (_plain, "application/json"),
}
