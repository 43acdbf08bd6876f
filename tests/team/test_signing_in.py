import subprocess
import sys
from datetime import timedelta

import pytest

from services import guard
from services.web import serve, server
from tests.team.people import PASSWORD, add_everyone, signed_in
from vastream.core.config import dashboard_url
from vastream.core.errors import InputError
from vastream.core.roles import Role
from vastream.stores.register import team_folder
from vastream.tasks.team import audit, passes, tries, users

INSIDE = "/sql/functions"


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setattr(guard.listener, "beyond_loopback", False)
    return server.test_client()


@pytest.fixture
def team():
    add_everyone()


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def test_one_person_on_loopback_needs_no_sign_in_and_looking_stores_nothing(client, home):
    assert client.get(INSIDE).status_code == 200
    assert not home.exists()


def test_a_browser_is_led_to_the_sign_in_and_back(client, team):
    led = client.get("/rivers?stream=a&q=b", headers={"Accept": "text/html"})
    reply = client.post(led.location, data={"name": " Viewer", "password": PASSWORD})
    assert (reply.status_code, reply.location) == (303, "/rivers?stream=a&q=b")
    assert all(each in reply.headers["Set-Cookie"] for each in ("HttpOnly", "SameSite=Lax"))
    assert client.get(INSIDE).status_code == 200


@pytest.mark.parametrize(
    "target", ["//other.test", "https://other.test", "/\\other.test", "/\t/other.test", ""]
)
def test_signing_in_leads_to_no_other_site(client, team, target):
    assert signed_in(client, "viewer", query_string={"next": target}).location == "/"


@pytest.mark.parametrize("how", ["out", "password", "removed", "old", "replaced"])
def test_a_session_ends(client, team, monkeypatch, how):
    cookie = signed_in(client, "viewer").headers["Set-Cookie"].partition(";")[0]
    {
        "out": lambda: client.post("/sign-out"),
        "password": lambda: users.set_password("viewer", PASSWORD),
        "removed": lambda: users.remove("viewer"),
        "old": lambda: monkeypatch.setattr(passes, "SESSION_LASTS", timedelta(0)),
        "replaced": lambda: (users.remove("viewer"), users.add("viewer", Role.viewer, PASSWORD)),
    }[how]()
    assert server.test_client(use_cookies=False).get(INSIDE, headers={"Cookie": cookie}).status_code == 401


def test_no_password_or_secret_is_stored_or_audited(client, team):
    users.add("ana", Role.analyst, "another long password")
    cookie = (
        signed_in(client, "ana", "another long password").headers["Set-Cookie"].split(";")[0].split("=")[1]
    )
    signed_in(client, "another long password", "in the wrong field")
    token = passes.add_token(users.find("ana"), "script")
    stored = b"".join(each.read_bytes() for each in team_folder().glob("team.sqlite*"))
    assert b"scrypt:" in stored
    assert not any(each.encode() in stored for each in ("another long password", cookie, token))
    assert team_folder().stat().st_mode & 0o077 == 0


def test_tries_are_limited_but_a_stranger_shuts_nobody_out(client, team):
    stranger = {"environ_base": {"REMOTE_ADDR": "127.0.0.9"}}
    statuses = [signed_in(client, "admin", "wrong", **stranger).status_code for _ in range(tries.OF_BOTH[0])]
    assert set(statuses) == {401}
    refused = signed_in(client, "admin", **stranger)
    assert (refused.status_code, int(refused.headers["Retry-After"]) > 0) == (429, True)
    assert signed_in(client, "admin").status_code == 303


def test_right_passwords_use_up_no_tries(client, team, monkeypatch):
    monkeypatch.setattr(tries, "OF_BOTH", (1, 1e-6))
    assert [signed_in(client, "admin").status_code for _ in range(3)] == [303] * 3


def test_a_token_does_no_more_than_it_and_its_user_may_and_ends_when_revoked(client, team):
    weak, strong = (passes.add_token(users.find("analyst"), "script", each) for each in (Role.viewer, None))

    def uploading(token):
        return client.post("/events/upload?name=a.csv", headers=bearing(token)).status_code

    assert (uploading(weak), uploading(strong), uploading("vas_none")) == (403, 400, 401)
    users.set_role("analyst", Role.viewer)
    assert uploading(strong) == 403
    passes.revoke(passes.tokens()[0].id)
    assert [client.get(INSIDE, headers=bearing(each)).status_code for each in (weak, strong)] == [401, 200]
    with pytest.raises(InputError, match="cannot do more"):
        passes.add_token(users.find("viewer"), "more", Role.admin)
    with pytest.raises(InputError, match="no token"):
        passes.revoke(passes.tokens()[0].id, "viewer")


def test_there_is_always_an_admin_once_there_is_a_user():
    with pytest.raises(InputError, match="first user"):
        users.add("ben", Role.viewer, PASSWORD)
    users.add("ana", Role.admin, PASSWORD)
    for change in (lambda: users.remove("ana"), lambda: users.set_role("ana", Role.analyst)):
        with pytest.raises(InputError, match="last admin"):
            change()
    assert users.find("ana").role == "admin"


def test_a_server_that_others_can_reach_does_not_start_without_a_user(client, monkeypatch):
    monkeypatch.setenv("VASTREAM_WEB_URL", "https://watch.example.org")
    with pytest.raises(InputError, match="vastream user add"):
        serve("127.0.0.1", 0, pytest.fail)
    assert client.get(INSIDE).status_code == 401


def test_beyond_loopback_nobody_gets_in_even_without_a_user(client):
    guard.listener.beyond_loopback = True
    assert client.get(INSIDE).status_code == 401


def test_first_admin_comes_from_a_file_and_links_lead_to_where_it_is_served(client, monkeypatch, tmp_path):
    (file := tmp_path / "password").write_text(PASSWORD + "\n")
    monkeypatch.setenv("VASTREAM_WEB_ADMIN_PASSWORD_FILE", str(file))

    def ready(url):
        raise SystemExit(url)

    with pytest.raises(SystemExit) as ended:
        serve("127.0.0.1", 0, ready)
    assert f"{dashboard_url()}/" == ended.value.code
    assert signed_in(client, "admin").status_code == 303


@pytest.mark.parametrize(
    ("host", "status"),
    [("watch.example.org", 200), ("Second.test:81", 200), ("192.0.2.1:8050", 200), ("other.test", 403)],
)
def test_only_its_own_names_are_answered(client, monkeypatch, host, status):
    guard.listener.beyond_loopback = True
    monkeypatch.setenv("VASTREAM_WEB_URL", "https://watch.example.org")
    monkeypatch.setenv("VASTREAM_WEB_HOSTS", "first.test, second.test")
    assert client.get("/health", headers={"Host": host}).status_code == status


def test_behind_a_proxy_its_own_pages_may_post_and_the_cookie_is_secure(client, team, monkeypatch):
    monkeypatch.setenv("VASTREAM_WEB_URL", "https://watch.example.org")
    reply = signed_in(client, "viewer", headers={"Origin": "https://watch.example.org"})
    assert "Secure" in reply.headers["Set-Cookie"]


def test_changes_and_refusals_are_audited(client, team):
    signed_in(client, "viewer", "wrong")
    for name in ("viewer", "analyst"):
        signed_in(client, name)
        client.post("/explore/upload?name=a.csv", data="a,b\n1,2\n").get_data()
        client.get(INSIDE)
    assert audit.trail().reverse()["who", "action", "outcome"].rows() == [
        ("viewer", "sign in", "wrong name or password"),
        ("viewer", "sign in", "done"),
        ("viewer", "upload a table", "403 FORBIDDEN"),
        ("analyst", "sign in", "done"),
        ("analyst", "upload a table", "done"),
    ]
    assert client.get("/csv/audit").status_code == 404
    signed_in(client, "admin")
    assert "/explore/upload a.csv" in client.get("/csv/audit").text


@pytest.mark.slow
def test_commands_make_a_user_and_a_token(client):
    def run(*words, input=""):
        command = [sys.executable, "-m", "vastream", *words]
        return subprocess.run(command, input=input, capture_output=True, text=True, timeout=120)

    assert "10 to 1,000 characters" in run("user", "add", "ana", "--role", "admin", input="short\n").stderr
    assert run("user", "add", "ana", "--role", "admin", input=f"{PASSWORD}\n").returncode == 0
    token = run("token", "add", "ana", "Grafana").stdout.strip()
    assert client.get(INSIDE, headers=bearing(token)).status_code == 200
    assert run("token", "revoke", run("token", "list").stdout.split("\n")[1].split()[0]).returncode == 0
    assert client.get(INSIDE, headers=bearing(token)).status_code == 401
    assert "revoke a token" in run("audit", "--last", "1").stdout
    assert signed_in(client, "ana").status_code == 303
