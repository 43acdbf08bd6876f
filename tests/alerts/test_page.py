"""What the Alerts page draws for each role and address."""

import re

import pytest
from flask import Flask, g
from plotly.io.json import to_json_plotly

from dashboards.alerts import page
from dashboards.alerts.links import alert_me
from dashboards.shell.access import ADMIN, ANALYST, VIEWER, Visitor
from dashboards.shell.panels import PANELS, guarded
from tests.alerts.receiving import SECRET
from tests.alerts.staging import add_rule
from vastream.tasks import cameras
from vastream.tasks.alerts import rules
from vastream.tasks.feeds import listing as feeds

_PANELS = ("episodes", "rules", "new-rule", "channels", "camera-list")


def drawn(role=ADMIN, **query):
    with Flask(__name__).test_request_context():
        g.visitor, scene = Visitor("ana", role), page.scene(query)
        panels = [guarded(lambda name=name: PANELS[name].draw(scene)) for name in _PANELS]
        found = to_json_plotly([page.layout(), alert_me("events"), panels])
    assert "This panel failed" not in found
    return found


@pytest.mark.parametrize(
    ("role", "offered"),
    [
        (VIEWER, set()),
        (ANALYST, {"Alert me", "Acknowledge", "Mute 1h", "Add the rule"}),
        (ADMIN, {"Alert me", "Acknowledge", "Mute 1h", "Add the rule", "Send a test", "Add the camera"}),
    ],
)
def test_each_role_is_offered_what_it_may_do_and_sees_no_secret(gauges, hook, role, offered):
    cameras.add({"name": "weir", "address": hook.address, "lat": 0, "lon": 0})
    add_rule(channels="desk")
    gauges.play("a")
    found = drawn(role, stream="gauges")
    labels = "Alert me|Acknowledge|Mute 1h|Add the rule|Send a test|Add the camera"
    assert set(re.findall(f'"({labels})"', found)) == offered
    assert SECRET not in found + "".join(PANELS[it].rows(page.scene({})).write_json() for it in _PANELS[3:])


def test_address_fills_the_form_and_pages_the_episodes(gauges):
    for name in ("door", "gate"):
        feeds.add(feeds.draft("http", {}, name=name, pipeline="events"))
    assert '"value":"gate"' in drawn(kind="feed", feed="gate")
    assert "no standing query yet" in drawn(kind="query")
    add_rule()
    gauges.play([f"s{n}" for n in range(60)])
    assert drawn().count('"Resolve"') == 25
    assert "51 to 60 of 60" in drawn(page="99", kind="odd", removing="\ud83d")
    assert "Nothing is firing" in drawn(rule="other")


def test_page_is_drawn_again_when_a_mute_runs_out(gauges, monkeypatch):
    add_rule()
    until, before = rules.mute("floods", "1h").muted_until, page.scene({})
    monkeypatch.setattr("vastream.tasks.alerts.rule.now", lambda: until)
    assert page.scene({}) != before


def test_form_of_an_edited_rule_has_all_that_the_rule_says(gauges, hook):
    rule = add_rule(statuses="flood", words="a", calm="90m", lasso="0,0,1,0,1,1", channels="desk")
    with Flask(__name__).test_request_context():
        g.visitor = Visitor("ana", ANALYST)
        form = PANELS["new-rule"].draw(page.scene({"edit": "floods"}))[1].children
    fields = {
        it.id["key"]: it.value for it in form if isinstance(getattr(it, "id", 0), dict) and "key" in it.id
    }
    assert rules.draft(fields).but(name="floods", author="ana", added=rule.added) == rule
