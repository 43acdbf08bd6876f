"""`vastream alert` and `vastream camera`."""

import pytest

from tests.alerts.receiving import SECRET, Hook
from tests.alerts.staging import deliver
from vastream.tasks.team.audit import trail


def test_rule_from_its_channel_to_its_removal(run, gauges):
    with Hook((500, {})) as hook:
        assert run("alert channel add desk --webhook", hook.address).code == 0
        assert (run("alert channel test desk").code, run("alert channel test desk").code) == (1, 0)
        gauges.play("ab", "", "", "", "a")
        said = run("alert preview --stations gauges --status flood").out
        assert said.startswith(
            "It would have fired 3 times, in 2 notices, in the 5 hours up to 4 Mar 05:00 UTC."
        )
        assert run("alert add floods --stations gauges --status faulty --status flood --to desk").code == 0
        assert run("alert preview floods").out == said
        gauges.play("a")
        [episode] = run("alert episodes --format jsonl").rows
        assert run("alert ack", episode["id"]).err == "Acknowledged 1 episode.\n"
        assert run("alert resolve", episode["id"]).err == "Resolved 1 episode.\n"
        deliver()
    assert [each["state"] for each in hook.taken] == ["test", "firing", "resolved"]
    assert (run("alert episodes").out, "resolved" in run("alert episodes --all").out) == ("", True)
    assert "is muted until" in run("alert mute floods 2h").err
    [channel] = run("alert channel list --format jsonl").rows
    assert (channel["to"], channel["delivered"]) == (f"127.0.0.1:{hook.port}", 2)
    run("alert channel remove desk")
    assert "No process is watching" in run("alert list").err
    [rule] = run("alert list --format jsonl").rows
    assert (rule["state"], rule["channels"], rule["calm"]) == ("muted", "desk (removed)", "3h")
    assert (run("alert remove floods").code, run("alert list").out) == (0, "")
    assert (trail().height, SECRET in trail().write_json()) == (8, False)


def test_camera_is_listed_without_its_secret(run):
    address = f"http://ana:{SECRET}@127.0.0.1:1/now"
    assert run(f"camera add quay {address} --place Quay --lat -33.9 --lon 151.2").code == 0
    assert run("camera list --format jsonl").rows == [
        {"camera": "quay", "host": "127.0.0.1:1", "shows": "Quay within 25 km of -33.9, 151.2"}
    ]
    assert (run("camera remove quay").code, run("camera list").out) == (0, "")


_REFUSED = {
    "alert add x": "exactly one of --events",
    "alert add x --events gauges": "belongs to the rivers pipeline",
    "alert add x --stations nowhere": 'no stream "nowhere"',
    "alert add X/.. --stations gauges": "cannot name a rule",
    "alert add x --stations gauges --status wet": "choose among flood",
    "alert add x --stations gauges --station zz": 'no station "zz"',
    "alert add x --stations gauges --lasso 1,2,3": "3 to 200 corners",
    "alert add x --stations gauges --lasso 1,2,3,4,5,nan": "finite number",
    "alert add x --stations gauges --calm soon": "such as 90s",
    "alert add x --stations gauges --calm 99999999d": "the longest is",
    "alert add x --stations gauges --region Peru": "has no region",
    "alert add x --events news --region Louisiana": "is no country",
    "alert add x --events news --region USA": "Did you mean United States",
    "alert add x --events news --region peru": "Did you mean Peru?",
    "alert add x --stations gauges --words \udcff": "words: ",
    "alert add x --stations gauges --to nobody": 'no channel "nobody"',
    "alert add x --feed nothing": 'no feed "nothing"',
    "alert add x --feed nothing --silence 0s": "at least 1s",
    "alert add x --query nothing": 'no standing query "nothing"',
    "alert preview x --stations gauges": "not both",
    "alert mute x 1h": 'no rule "x"',
    "alert mute x long": "such as 90s",
    "alert ack 123": 'no episode "123"',
    "alert episodes --rule x": 'no rule "x"',
    f"alert channel add x --webhook ftp://127.0.0.1/{SECRET}": "begins with https://",
    "alert channel add x --email ana@example.org": "VASTREAM_SMTP_ADDRESS",
    "alert channel add x --email ana": "as ana@example.org",
    "alert channel test x": 'no channel "x"',
    "camera add x http://127.0.0.1:1/": "either a stream and a station",
    "camera add x http://127.0.0.1:1/ --lat 91 --lon 0": "lat: it should be less",
    "camera add x http://127.0.0.1:1/ --lat nan --lon 0": "lat: ",
    "camera add x http://127.0.0.1:1/ --stream gauges --station zz": 'no station "zz"',
    "camera add x now.jpg --lat 0 --lon 0": "begins with https://",
    "camera remove x": 'no camera "x"',
}


@pytest.mark.slow
def test_bad_input_is_refused_with_what_to_do(run, gauges):
    gauges.window("a")
    for line, said in _REFUSED.items():
        ran = run(line)
        assert (ran.code, said in ran.err, SECRET in ran.err) == (2, True, False), (line, ran.err)
    assert trail().is_empty()
