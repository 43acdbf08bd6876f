"""One real server meets a port in use, a second server, a full disk and requests that are too large."""

import re
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from services.guard import MAX_REQUEST_BYTES
from tests.faults.disks import room
from tests.toy.pipelines.toy import batch
from tests.toy.streams import analysed, stored, until
from vastream.core.roles import Role
from vastream.engines import stream as streams
from vastream.tasks.feeds import listing
from vastream.tasks.importing import import_records
from vastream.tasks.streams import open_stream
from vastream.tasks.team import passes, users

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")


def address_of(server):
    return next(
        found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line.decode()))
    )


def status_of_huge(address, path, headers=""):
    """Its body is never sent, so an answer shows that the server did not wait for it."""
    with socket.create_connection(("127.0.0.1", httpx.URL(address).port), 60) as client:
        client.sendall(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {10**9}\r\n\r\n".encode()
        )
        return int(client.recv(100).split()[1])


@pytest.mark.slow
def test_server_goes_on_and_loses_nothing_that_it_accepted(start):
    listing.add(listing.draft("http", {}, pipeline="events"))
    token = passes.add_token(users.add("ada", Role.admin, "a long password"), "a test")
    address = address_of(server := start("serve --port 0"))
    second = start(f"serve --port {httpx.URL(address).port}")
    client = httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=60)

    def post(number):
        record = {"id": f"{number}", "time": 1_709_553_600 + number, "text": "the river is high"}
        return client.post("/api/v1/ingest/http", json=record)

    def health():
        return client.get("/health").raise_for_status().json()

    assert (post(0).status_code, health()) == (200, {"status": "ok"})
    until(lambda: open_stream("http").cursor().records == 1)
    with room(0, server.pid):
        refused = post(1)
        assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
        assert "Make room" in refused.json()["error"]
        until(lambda: "the disk is full or cannot be written" in health().get("problems", ()))
        until(lambda: 'vastream_stream_failing{stream="http"} 1.0' in client.get("/metrics").text)
    assert post(2).status_code == 200
    until(lambda: health() == {"status": "ok"} and open_stream("http").cursor().records == 2)

    assert status_of_huge(address, "/api/v1/ingest/http", f"Authorization: Bearer {token}\r\n") == 413
    assert status_of_huge(address, "/events/upload?name=a.csv") == 401
    written = psutil.Process(server.pid).io_counters().write_chars
    for content in (bytes(3 * MAX_REQUEST_BYTES), iter([bytes(MAX_REQUEST_BYTES)] * 5)):
        assert client.post("/api/v1/sql", content=content).status_code == 413
    assert psutil.Process(server.pid).io_counters().write_chars - written < 2 * MAX_REQUEST_BYTES
    assert "a.csv" in client.post("/events/upload?name=a.csv", content=bytes(MAX_REQUEST_BYTES + 1)).text

    assert (second.wait(120), b"is in use. Choose another with --port" in second.stderr.read()) == (2, True)
    server.send_signal(signal.SIGINT)
    assert (b"Traceback" in server.stderr.read(), server.wait(60)) == (False, 0)


def test_import_says_that_it_waits_for_another_and_then_goes_on(stream, monkeypatch, caplog):
    monkeypatch.setattr(streams, "QUIET_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as thread, stream.turn():
        waiting = thread.submit(import_records, stream, [batch(range(200))])
        until(lambda: 'has the stream "toy". Waiting for it.' in caplog.text)
    assert (waiting.result(), stored(stream)) == (1, analysed(stream, [batch(range(200))]))
