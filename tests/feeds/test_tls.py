"""The public services all speak TLS. A feed reads through it, but not from a server that it cannot trust."""

import asyncio
import re
from contextlib import contextmanager, suppress
from threading import Thread

import polars as pl
import pytest

from tests.certificates import make_certificate
from tests.feeds.broker import Broker
from tests.feeds.following import added, ago, archived, followed, reaches
from tests.feeds.jetstream import Jetstream
from tests.feeds.serving import PATIENCE
from tests.feeds.site import Site
from vastream.sources import calling

# More than one record of TLS, and less than a message may be.
TEXT = "flood " * 8_000


@contextmanager
def secured(address, context):
    """The same service behind TLS."""
    port = int(re.search(r":(\d+)", address)[1])

    async def pump(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65_536):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pump(reader, requests), pump(answers, writer))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context))
    (thread := Thread(target=loop.run_forever, daemon=True)).start()
    try:
        yield address.replace("://", "s://").replace(f":{port}", f":{server.sockets[0].getsockname()[1]}")
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join(PATIENCE)


@contextmanager
def serving(kind, folder):
    post = {"id": "1", "time": ago(minutes=1), "text": TEXT}
    as_json = pl.DataFrame([post]).write_ndjson().encode()
    if kind == "mqtt":
        with Broker(folder) as broker:
            broker.publish(("posts", as_json), retain=True)
            yield broker.address, {"topic": "posts"}
    else:
        with Jetstream(pl.DataFrame([post])) if kind == "bluesky" else Site(body=as_json) as service:
            yield service.address, {}


@pytest.mark.parametrize("kind", ["bluesky", "json", "mqtt"])
def test_feed_reads_over_tls_only_from_a_server_that_it_trusts(kind, tmp_path, monkeypatch, request):
    authority, context = make_certificate(tmp_path)
    request.addfinalizer(calling._client.cache_clear)
    with serving(kind, tmp_path) as (address, options), secured(address, context) as safe:
        with followed(feed := added(kind, safe, pipeline="events", **options)):
            assert "certificate" in reaches(feed, lambda it: it.error).error
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        calling._client.cache_clear()
        with followed(feed):
            reaches(feed, lambda it: it.records)
    assert archived(feed)["text"].to_list() == [TEXT]
