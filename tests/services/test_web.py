import socket

import pytest

from services.guard import MAX_REQUEST_BYTES
from services.web import serve, server
from vastream.core.errors import InputError
from vastream.tasks.streams import list_streams


@pytest.fixture
def client():
    return server.test_client()


def test_health_answers(client):
    assert client.get("/health").json == {"status": "ok"}


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:8050", 200), ("127.0.0.1:1", 200), ("[::1]:1", 200), ("other.test", 403)]
)
def test_on_loopback_only_loopback_names_are_answered(client, host, status):
    assert client.get("/health", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("origin", ["http://other.test", "null", "http://localhost:1"])
def test_another_site_cannot_post(client, origin):
    assert client.post("/events/upload?name=a.csv", data="x", headers={"Origin": origin}).status_code == 403


def test_only_an_upload_may_be_large(client):
    assert client.post("/_dash-update-component", data=b" " * (MAX_REQUEST_BYTES + 1)).status_code == 413


@pytest.mark.parametrize(
    ("query", "content", "said"),
    [
        ("name=../../a.csv", b"\x00\x01\x02" * 99, "a.csv"),
        ("name=a.csv", b"", "a.csv"),
        ("name=a.csv&window=soon", b"time,text\n2024-01-01,hello\n", "window"),
        ("name=a.csv&timezone=Mars", b"time,text\n2024-01-01,hello\n", "Mars"),
    ],
)
def test_a_bad_upload_is_explained_and_leaves_no_stream(client, query, content, said):
    reply = client.post(f"/events/upload?{query}", data=content)
    assert (reply.status_code, reply.mimetype) == (400, "text/plain")
    assert said in reply.text
    assert "vastream-" not in reply.text
    assert list_streams() == []


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve("127.0.0.1", taken.getsockname()[1], print)
