"""Bluesky's Jetstream: every public post, over a WebSocket."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from time import monotonic
from typing import Annotated

import httpx
import polars as pl
from pydantic import AfterValidator
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection, reconnect

from vastream.core.settings import Duration, Names, setting
from vastream.sources import calling
from vastream.sources.calling import CallFailed
from vastream.sources.feeds.feed import Feed, Haul, Line, Place, address_of, history
from vastream.sources.feeds.messages import laid_out, posts_in, set_aside
from vastream.sources.posts.platforms import BLUESKY_POST, jetstream

MAX_MESSAGE_BYTES = 8_000_000
HAUL_SECONDS, HAUL_MESSAGES, HAUL_BYTES = 1.0, 20_000, 16_000_000
# Jetstream advises to go back a little, since its servers' clocks differ.
_REWIND = 2_000_000

_ROLES = {
    "deleted": (pl.col("commit.operation") == "delete") & (pl.col("commit.collection") == BLUESKY_POST),
    "departed": pl.col("account.status") == "deleted",
    "languages": pl.col("commit.record.langs"),
}

# Its failures are told once, by whoever meets them.
logging.getLogger("websockets.client").setLevel(logging.CRITICAL)


def _languages(codes: tuple[str, ...]) -> tuple[str, ...]:
    if not all(re.fullmatch(r"(?i)[a-z]{2,3}(-\w+)*", each) for each in codes):
        raise ValueError("name each by its code, such as en, es or pt-BR")
    return codes


class _Staying(reconnect):
    """Only an admin chooses what is called, so no redirect is followed."""

    def process_redirect(self, exc: Exception) -> Exception:
        return exc


class Bluesky(Feed):
    title = "Bluesky"
    about = "Every public post, as it is made. It needs no account."
    pipeline = "events"
    required = ("address",)
    repeats = False

    address: Annotated[str, address_of("wss", "ws")] = setting(
        "wss://jetstream2.us-east.bsky.network/subscribe", "Address", "That of a Jetstream server."
    )
    languages: Annotated[Names, AfterValidator(_languages)] = setting(
        (), "Languages", "Only posts in one of these, such as en, es."
    )
    words: Names = setting((), "Words", "Only posts that hold one of these.")
    history: Duration = history(timedelta(minutes=30), timedelta(hours=36))

    def stream_settings(self) -> dict[str, str]:
        return {"window": "30m" if self.words else "2m", "lateness": "10s"}

    def hauls(self, place: Place, line: Line) -> Iterator[Haul]:
        reached = place.get("time_us") or int((datetime.now(UTC) - self.history).timestamp() * 1e6)
        asked = {"wantedCollections": BLUESKY_POST, "cursor": reached - _REWIND}
        try:
            with _Staying(
                str(httpx.URL(self.address).copy_merge_params(asked)),
                compression=None,
                user_agent_header=calling.USER_AGENT,
                open_timeout=calling.SILENCE_SECONDS,
                close_timeout=1,
                max_size=MAX_MESSAGE_BYTES,
                max_queue=64,
            ) as socket:
                for messages in self._gathered(socket, line):
                    yield (haul := self._haul(messages, place, line))
                    place = haul.place
        except InvalidStatus as error:
            headers = httpx.Headers(list(error.response.headers.raw_items()))
            raise calling.refusal(self.address, error.response.status_code, headers) from None
        except ConnectionClosed as error:
            if error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG:
                # It would come again at each try, so the next begins a second later.
                reason = f"a message of over {MAX_MESSAGE_BYTES / 1e6:g} MB, and the second around it"
                yield Haul(
                    {"time_us": place.get("time_us", reached) + _REWIND + 1_000_000}, set_aside(line, reason)
                )
            raise CallFailed(self.address, "closed the connection.") from None
        except (WebSocketException, OSError, EOFError) as error:
            raise CallFailed(self.address, f"cannot be reached: {error}.") from None

    def _gathered(self, socket: ClientConnection, line: Line) -> Iterator[list[bytes]]:
        heard = monotonic()
        while not line.stop.is_set():
            messages, size, deadline = list[bytes](), 0, monotonic() + HAUL_SECONDS
            try:
                while (
                    len(messages) < HAUL_MESSAGES
                    and size < HAUL_BYTES
                    and (left := deadline - monotonic()) > 0
                ):
                    messages.append(message := socket.recv(left, decode=False))
                    size += len(message)
            except TimeoutError:
                pass
            except ConnectionClosed:
                yield from filter(None, [messages])
                raise
            if messages:
                yield messages
                heard = monotonic()
            elif monotonic() - heard > calling.SILENCE_SECONDS:
                raise CallFailed(self.address, f"said nothing for {calling.SILENCE_SECONDS:g} s.")

    def _haul(self, messages: list[bytes], place: Place, line: Line) -> Haul:
        layout = jetstream()
        cells = laid_out(messages, replace(layout, roles=layout.roles | _ROLES))
        # A cursor in the future would skip all up to the present.
        times = cells["time"].filter(cells["time"] < datetime.now(UTC) + timedelta(hours=1)).to_physical()
        reached = max([place.get("time_us", 0), *times.top_k(1)])
        return Haul(
            {"time_us": reached} if reached else {},
            posts_in(cells.with_columns(other=pl.col("other") | self._unwanted()), line),
            deleted=cells["id"].filter(cells["deleted"]).drop_nulls().to_list(),
            departed=cells["author"].filter(cells["departed"]).drop_nulls().to_list(),
            connected=reached > place.get("time_us", 0),
        )

    def _unwanted(self) -> pl.Expr:
        languages, words = ("|".join(map(pl.escape_regex, each)) for each in (self.languages, self.words))
        tests = [pl.col("languages").str.contains(f'(?i)"(?:{languages})["-]')] * bool(languages)
        tests += [pl.col("text").str.contains(f"(?i){words}")] * bool(words)
        return pl.all_horizontal(True, *tests).ne_missing(True)
