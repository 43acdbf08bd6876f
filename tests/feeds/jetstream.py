"""Bluesky's Jetstream, as github.com/bluesky-social/jetstream describes its /subscribe."""

import json
import logging
from contextlib import suppress
from threading import Condition, Thread
from time import time
from urllib.parse import parse_qs, urlsplit

import polars as pl
from websockets.exceptions import ConnectionClosed
from websockets.protocol import State
from websockets.sync.server import serve

POST = "app.bsky.feed.post"
DID = "did:plc:someone"

_silent = logging.Logger("jetstream", logging.CRITICAL)


def uri(id, author=DID):
    """The id under which a post is stored."""
    return f"at://{author}/{POST}/{id}"


class Jetstream:
    """Plays frames of `id`, `time` and `text`, and perhaps `author` and `language`.

    `refuse` may answer a request in place of the stream. `fault` is given each connection first.
    """

    def __init__(self, posts=None):
        self.cursors, self.refuse, self.fault = [], None, None
        self._events, self._changed = [], Condition()
        if posts is not None:
            self.release(posts)

    def release(self, posts):
        for post in posts.sort("time").with_columns(us=pl.col("time").dt.epoch("us")).iter_rows(named=True):
            record = {
                "$type": POST,
                "createdAt": "2001-01-01T00:00:00.000Z",
                "langs": [post.get("language", "en")],
                "text": post["text"],
            }
            self._commit("create", post["id"], post.get("author") or DID, post["us"], record=record)

    def delete(self, id, author=DID):
        self._commit("delete", id, author, self._last() + 1)

    def depart(self, author):
        account = {"active": False, "did": author, "status": "deleted"}
        self._event(author, self._last() + 1, kind="account", account=account)

    def rename(self, author):
        self._event(author, self._last() + 1, kind="identity", identity={"did": author, "handle": "a.test"})

    def send(self, message):
        """Whatever it is, after the last event."""
        self._add(self._last() + 1, message)

    def _commit(self, operation, id, author, time_us, **more):
        commit = {"rev": "3l3qo2vutsw2b", "operation": operation, "collection": POST, "rkey": str(id), **more}
        self._event(author, time_us, kind="commit", commit=commit)

    def _event(self, author, time_us, **more):
        self._add(time_us, json.dumps({"did": author, "time_us": time_us, **more}, ensure_ascii=False))

    def _last(self):
        return self._events[-1][0] if self._events else int(time() * 1e6)

    def _add(self, time_us, message):
        with self._changed:
            self._events.append((time_us, message))
            self._changed.notify_all()

    def _play(self, socket):
        cursor = int(parse_qs(urlsplit(socket.request.path).query).get("cursor", [2**63])[0])
        live = len(self._events)
        at = live if cursor > time() * 1e6 else 0
        self.cursors.append(cursor)
        with suppress(ConnectionClosed, OSError):
            if fault := self.fault:
                return fault(socket)
            while socket.protocol.state is State.OPEN:
                with self._changed:
                    if at == len(self._events):
                        self._changed.wait(0.05)
                    events = self._events[at:]
                for time_us, message in events:
                    if time_us >= cursor or at >= live:
                        socket.send(message, text=True)
                    at += 1
        return None

    def _admit(self, socket, request):
        if urlsplit(request.path).path != "/subscribe":
            return socket.respond(404, "not found")
        return self.refuse(socket) if self.refuse else None

    def __enter__(self):
        self._server = serve(
            self._play, "127.0.0.1", 0, process_request=self._admit, logger=_silent, close_timeout=1
        )
        self.address = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/subscribe"
        Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
