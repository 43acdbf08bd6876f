"""The Bluesky feed beside a bare client, on a local server that sends as fast as either takes."""

import asyncio
import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import perf_counter
from typing import Any

import polars as pl
from websockets.asyncio.client import connect
from websockets.frames import Frame, Opcode
from websockets.server import ServerProtocol
from websockets.sync.client import connect as connect_plainly

from benchmarks.measuring import Figures, apart
from vastream.sources.posts.platforms import BLUESKY_POST
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.tasks.feeds import listing
from vastream.tasks.feeds.running import follow

_RUNS = 3


def measure_jetstream(posts: int) -> Figures:
    with _server(posts) as (address, count):
        readers = (_bare, _bare_without_asyncio, _feed)
        runs = [[count / apart(each, address, count) for each in readers] for _ in range(_RUNS)]
    *bare, ours = (sorted(each)[_RUNS // 2] for each in zip(*runs, strict=True))
    return {"bare_posts_a_second": max(bare), "posts_a_second": ours, "share_of_bare": ours / max(bare)}


def _bare(address: str, count: int) -> float:
    async def read() -> float:
        began = perf_counter()
        async with connect(address, compression=None, close_timeout=0) as stream:
            for _ in range(count):
                json.loads(await stream.recv())
            return perf_counter() - began

    return asyncio.run(read())


def _bare_without_asyncio(address: str, count: int) -> float:
    began = perf_counter()
    with connect_plainly(address, compression=None, close_timeout=0) as stream:
        for _ in range(count):
            json.loads(stream.recv())
        return perf_counter() - began


def _feed(address: str, count: int) -> float:
    """Until every post is durably in the log, and the cursor is saved."""
    with TemporaryDirectory() as home:
        os.environ["VASTREAM_HOME"] = home
        listing.add(feed := listing.draft("bluesky", {"address": address}))
        began, stop = perf_counter(), Event()
        (reading := Thread(target=follow, args=(feed, stop))).start()
        while (progress := listing.progress_of(feed)).records < count:
            assert not progress.error, progress.error
            stop.wait(0.02)
        seconds = perf_counter() - began
        stop.set()
        reading.join()
        return seconds


@contextmanager
def _server(posts: int) -> Iterator[tuple[str, int]]:
    made = PostSimulator(posts).batches(START, START + timedelta(minutes=1))
    rows = pl.concat(each.posts for each in made).sort("time").iter_rows(named=True)
    frames = [Frame(Opcode.TEXT, _event(each)).serialize(mask=False) for each in rows]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (server := get_context("spawn").Process(target=_send, args=(listener, b"".join(frames)))).start()
        try:
            yield f"ws://127.0.0.1:{listener.getsockname()[1]}/subscribe", len(frames)
        finally:
            server.kill()


def _event(post: dict[str, Any]) -> bytes:
    time = post["time"]
    record = {"$type": BLUESKY_POST, "createdAt": time.isoformat(), "langs": ["en"], "text": post["text"]}
    about = {"rev": "3l3qo2vutsw2b", "operation": "create", "collection": BLUESKY_POST, "rkey": post["id"]}
    commit = about | {"record": record, "cid": "bafyrei" + "a" * 52}
    event = {
        "did": f"did:plc:{post['author']:x<24}",
        "time_us": int(time.timestamp() * 1e6),
        "kind": "commit",
    }
    return json.dumps(event | {"commit": commit}, ensure_ascii=False, separators=(",", ":")).encode()


def _send(listener: socket.socket, frames: bytes) -> None:
    """The frames are made beforehand, so that the server never holds a client up."""
    while True:
        with listener.accept()[0] as client, suppress(OSError):
            (protocol := ServerProtocol()).receive_data(client.recv(65_536))
            protocol.send_response(protocol.accept(protocol.events_received()[0]))  # type: ignore[arg-type]
            client.sendall(b"".join(protocol.data_to_send()) + frames)
            client.recv(1)
