"""Notices reach a real web server and a real mail server, whatever those do meanwhile."""

import signal
import socket
import subprocess
import sys
from datetime import timedelta

import pytest
from aiosmtpd.smtp import AuthResult

from tests.alerts.receiving import SECRET, STALL, Hook, Mailbox, free_port
from tests.alerts.staging import add_channel, add_rule, deliver, watching
from tests.certificates import make_certificate
from tests.feeds.serving import PATIENCE, until
from vastream.core.errors import VastreamError
from vastream.engines.stream import now
from vastream.sources import calling
from vastream.tasks.alerts import outbox, sending
from vastream.tasks.alerts.episodes import episodes, undelivered
from vastream.tasks.alerts.outbox import outbox_of

HOSTILE = "<!channel> & <http://x|y>\r\nBcc: spy@example.org =?utf-8?q?a=0Ab?= é"


def test_webhook_gets_the_documented_json(gauges, hook, monkeypatch):
    add_rule(channels="desk")
    gauges.play("a")
    monkeypatch.setenv("VASTREAM_WEB_URL", "https://desk.example.org")
    deliver()
    [(key, body)] = hook.tries
    assert (body["id"], body["state"], body["rule"]) == (key, "firing", "floods")
    assert body["episodes"] == [
        {
            "id": episodes()[0].id,
            "stream": "gauges",
            "subject": "a",
            "title": "a: flood",
            "link": "https://desk.example.org/rivers?stream=gauges&phase=explain&station=a&at=2024-03-04T00:00:00Z",
            "began": "2024-03-04T00:00:00Z",
            "ended": None,
            "resolved_by": None,
        }
    ]


@pytest.mark.parametrize(
    ("fault", "said"),
    [((500, {}), "500"), ((429, {}), "429"), ((302, {"Location": "/x"}), "302"), (STALL, "said nothing")],
)
def test_failed_notice_is_tried_again_in_order_with_the_same_key(gauges, hook, monkeypatch, fault, said):
    add_rule(channels="desk")
    gauges.play("a", "ab")
    hook.faults.append(fault)
    with monkeypatch.context() as patch:
        patch.setattr(calling, "SILENCE_SECONDS", 0.3 if fault == STALL else PATIENCE)
        deliver()
    box = outbox_of("desk")
    assert (box.state, box.waiting, said in box.error, SECRET in box.error) == ("failing", 2, True, False)
    until(lambda: hook.tries)
    deliver()
    assert (hook.subjects(), hook.tries[0] == hook.tries[1]) == ([["a"], ["b"]], True)
    assert (outbox_of("desk").state, outbox_of("desk").error, undelivered()) == ("ready", "", 0)


def test_retry_after_is_honoured_until_the_channel_is_replaced(gauges, hook):
    add_rule(channels="desk")
    gauges.play("a")
    hook.faults.append((429, {"Retry-After": "900"}))
    deliver(), deliver()
    assert (len(hook.tries), outbox_of("desk").due > now() + timedelta(seconds=800)) == (1, True)
    with Hook() as other:
        add_channel(other.address, replace=True)
        deliver()
        assert other.tries == hook.tries


def test_stuck_and_dead_channels_hold_up_no_other_and_two_watchers_send_once(gauges, hook):
    down = Hook()
    with watching(), watching(), Hook(STALL) as stuck:
        add_channel(stuck.address, "stuck"), add_channel(down.address, "down")
        add_rule(channels="stuck,down,desk")
        gauges.window("a")
        until(lambda: hook.taken and stuck.tries and "cannot be reached" in outbox_of("down").error)
        assert outbox.remove_channel("stuck") == 1
        with down:
            until(lambda: not undelivered())
    assert (hook.subjects(), down.subjects(), len(stuck.tries)) == ([["a"]], [["a"]], 1)


@pytest.mark.slow
def test_process_killed_while_sending_is_followed_by_the_same_notice(gauges, hook):
    add_rule(channels="desk")
    gauges.window("a")
    hook.faults.append(STALL)
    script = "import threading, vastream.tasks.alerts.running as it; it.keep_alerts(threading.Event())"
    process = subprocess.Popen([sys.executable, "-c", script])
    try:
        until(lambda: hook.tries)
        with watching():
            process.send_signal(signal.SIGKILL)
            until(lambda: not undelivered())
    finally:
        process.kill()
        process.wait(PATIENCE)
    assert (hook.subjects(), hook.tries[0] == hook.tries[1], len(episodes())) == ([["a"]], True, 1)


def test_slack_gets_text_in_which_names_are_no_markup(gauges):
    with Hook() as slack:
        add_channel(slack.address, kind="slack")
        add_rule(channels="desk")
        gauges.play([HOSTILE, *map(str, range(30))])
        deliver()
    lines = slack.taken[0]["text"].splitlines()
    assert (lines[0], len(lines)) == ("[Firing] floods: 31 episodes", 2 + sending.LISTED + 1)
    assert "|&lt;!channel&gt; &amp; &lt;http://x|y&gt;" in lines[2]
    assert all(line.count("<") == line.count(">") == 1 for line in lines[2:])
    assert lines[-1].endswith("|11 more on the Alerts page>")


@pytest.fixture
def port(monkeypatch):
    monkeypatch.setenv("VASTREAM_SMTP_ADDRESS", f"127.0.0.1:{(found := free_port())}")
    return found


def test_mail_waits_for_its_server_and_keeps_its_id(gauges, port):
    add_channel("ana@example.org, nobody@example.org", kind="email")
    add_rule(channels="desk")
    gauges.play([HOSTILE])
    deliver()
    assert "refused" in outbox_of("desk").error
    with Mailbox("451 try later").at(port) as mailbox:
        deliver()
        assert "451 try later" in outbox_of("desk").error
        deliver()
    [(recipients, letter)] = mailbox.taken
    assert (recipients, letter["Bcc"], undelivered()) == (["ana@example.org"], None, 0)
    assert letter["Message-ID"] == mailbox.tries[0]["Message-ID"]
    assert letter["Subject"].startswith("[Firing] floods: <!channel>")
    assert "\n" not in letter["Subject"]
    assert episodes()[0].link in letter.get_content()
    assert outbox_of("desk").error == "The mail server refused nobody@example.org."


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize("at_once", [False, True])
def test_mail_is_secured_and_logged_in(port, certificate, monkeypatch, at_once):
    def admit(server, session, envelope, mechanism, given):
        return AuthResult(
            success=(given.login, given.password) == (b"vastream", SECRET.encode()), handled=False
        )

    file, context = certificate
    secured = {"tls_context": context, "require_starttls": True}
    if at_once:
        secured = {"ssl_context": context, "auth_require_tls": False}
        monkeypatch.setattr(sending, "SECURED_PORT", port)
    add_channel("ana@example.org", kind="email")
    monkeypatch.setenv("VASTREAM_SMTP_TLS", "true")
    monkeypatch.setenv("VASTREAM_SMTP_PASSWORD", "wrong")
    with Mailbox().at(port, authenticator=admit, auth_required=True, **secured) as mailbox:
        with pytest.raises(VastreamError, match="certificate verify failed"):
            outbox.send_test("desk")
        monkeypatch.setenv("VASTREAM_SMTP_CA_FILE", str(file))
        with pytest.raises(VastreamError, match="refuses the login"):
            outbox.send_test("desk")
        monkeypatch.setenv("VASTREAM_SMTP_PASSWORD", SECRET)
        outbox.send_test("desk")
    assert [letter["Subject"] for _, letter in mailbox.taken] == ["A test from vastream"]


def test_mail_server_that_stalls_or_lacks_tls_gets_nothing(port, monkeypatch):
    add_channel("ana@example.org", kind="email")
    monkeypatch.setenv("VASTREAM_SMTP_TLS", "true")
    with Mailbox().at(port) as mailbox, pytest.raises(VastreamError, match="STARTTLS"):
        outbox.send_test("desk")
    assert mailbox.tries == []
    monkeypatch.setattr(calling, "SILENCE_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", port)), pytest.raises(VastreamError, match="timed out"):
        outbox.send_test("desk")
