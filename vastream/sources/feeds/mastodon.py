"""A Mastodon server's public timeline, or that of a hashtag.

It is polled: the streaming API needs an account, and has no cursor to resume from.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import quote

import polars as pl

from vastream.core.settings import Duration, setting
from vastream.sources.calling import CallFailed, Reply, get
from vastream.sources.feeds.feed import Feed, Haul, Line, Place, WebAddress, every
from vastream.sources.feeds.messages import encoded, laid_out, posts_in
from vastream.sources.posts.platforms import mastodon

# The most that a server gives of a timeline, and of posts by their ids.
PAGE, LOOKED_UP = 40, 20
# A server allows 300 requests in five minutes, and these keep the default polls within that.
PAGES_A_POLL, CHECKS_A_POLL = 18, 10
# So many of the newest posts are looked for again in turn, since a timeline does not tell of deletions.
WATCHED = 4_000


class Mastodon(Feed):
    title = "Mastodon"
    about = "The public posts that a server sees, or those with a hashtag."
    pipeline = "events"
    required = ("address",)

    address: WebAddress = setting("", "Address", "That of the server, such as https://mastodon.social.")
    tag: str = setting("", "Hashtag", "Only posts with this one.", max_length=200)
    token: str = setting("", "Token", "An access token, where the server wants one.")
    every: Duration = every(timedelta(seconds=30))

    def stream_settings(self) -> dict[str, str]:
        # Posts of other servers take a while to arrive.
        return super().stream_settings() | {"lateness": "5m"}

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        path = f"timelines/tag/{quote(self.tag.lstrip('#'), safe='')}" if self.tag else "timelines/public"
        for _ in range(PAGES_A_POLL):
            # With `min_id`, a page has the posts just after that one, however many more there are.
            after = place.get("newest", "")
            page = self._get(path, limit=PAGE, **({"min_id": after} if after else {})).json(list)
            cells = laid_out(encoded(page), mastodon(pl.col))
            ids = sorted(
                (each for each in cells["id"].drop_nulls() if _order(each) > _order(after)), key=_order
            )
            if ids:
                place = {**place, "newest": ids[-1], "watched": [*place.get("watched", ()), *ids][-WATCHED:]}
            yield Haul(place, posts_in(cells, line))
            if not ids or line.stop.is_set():
                break
        if not line.previewing:
            yield from self._deletions(place, line)

    def _deletions(self, place: Place, line: Line) -> Iterator[Haul]:
        watched = place.get("watched", [])
        due = [each for each in watched if _order(each) > _order(place.get("checked", ""))] or watched
        requests, gone = 0, list[str]()
        while due and requests < CHECKS_A_POLL and not line.stop.is_set():
            some, due = due[:LOOKED_UP], due[LOOKED_UP:]
            there, requests = self._still_there(some), requests + 1
            for id in some:
                if id not in there:
                    if requests >= CHECKS_A_POLL:
                        break
                    requests += 1
                    gone += [id] * self._is_gone(id)
                place = {**place, "checked": id}
        yield Haul({**place, "watched": [each for each in watched if each not in gone]}, deleted=gone)

    def _still_there(self, ids: list[str]) -> set[Any]:
        try:
            found = self._get("statuses", **{"id[]": ids}).json(list)
        except CallFailed as error:
            # Before version 4.3, each has to be asked for alone.
            if error.status != 404:
                raise
            return set()
        return {str(each.get("id")) for each in found if isinstance(each, dict)}

    def _is_gone(self, id: str) -> bool:
        try:
            self._get(f"statuses/{quote(id, safe='')}")
        except CallFailed as error:
            if error.status not in (404, 410):
                raise
            return True
        return False

    def _get(self, path: str, **parameters: Any) -> Reply:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return get(f"{self.address.rstrip('/')}/api/v1/{path}", parameters, headers)


def _order(id: str) -> tuple[int, str]:
    """Ids need not be numbers, and Mastodon says to compare them so."""
    return len(id), id
