import pytest
from flask import Flask, g

from dashboards.shell.access import ADMIN, ANALYST, Visitor
from dashboards.shell.panels import guarded
from dashboards.sources.feeds import feed_list
from dashboards.sources.form import feed_form
from dashboards.sources.page import scene
from tests.feeds.following import added
from vastream.sources.feeds import KINDS


def drawn(role, **query):
    with Flask(__name__).test_request_context():
        g.visitor = Visitor("ana", role)
        panels = (feed_list, feed_form)
        return repr([guarded(lambda each=each: each.draw(scene(query))) for each in panels])


def test_only_an_admin_sees_addresses_and_controls_and_nobody_a_secret():
    added("json", "http://ana:secret@127.0.0.1:9/private?key=secret", pipeline="events", token="secret")
    admin, analyst = (drawn(each, add="rss", removing="feed.json") for each in (ADMIN, ANALYST))
    for part in ("127.0.0.1:9/private", "Remove for good", "Add the feed"):
        assert (part in admin, part in analyst) == (True, False)
    assert "into the stream json" in analyst
    assert "An admin can add" in analyst
    assert "secret" not in admin + analyst


@pytest.mark.parametrize("kind", KINDS)
def test_the_form_has_a_field_for_every_option(kind):
    form = drawn(ADMIN, add=kind)
    assert "There is no feed yet" in form
    assert [each for each in KINDS[kind].model_fields if f"'option': '{each}'" not in form] == []
