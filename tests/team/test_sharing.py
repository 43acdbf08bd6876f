"""Tabs that ask the same get one reply, and those that differ never get each other's."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from dashboards.shell import panels, sharing
from dashboards.shell.access import visitor
from dashboards.shell.scene import Scene
from services.web import server
from tests.team.people import add_everyone
from vastream.tasks.team import passes, users


@pytest.fixture
def drawings(monkeypatch):
    made, go_on = [], Event()

    def draw(scene):
        made.append(scene)
        assert go_on.wait(60)
        return f"{visitor().role} sees {scene.text('q')}"

    monkeypatch.setitem(panels.PANELS, "counted", panels.Panel("counted", "", draw, None))
    monkeypatch.setattr(sharing, "monotonic", lambda: 0)
    return made, go_on


def redrawn(panel, scene, headers):
    slot = {"panel": panel}
    body = {
        "output": '..{"panel":["ALL"]}.children...drawn.data..',
        "outputs": [[{"id": slot, "property": "children"}], {"id": "drawn", "property": "data"}],
        "inputs": [
            {"id": "scene", "property": "data", "value": scene.data()},
            [{"id": slot, "property": "id", "value": slot}],
        ],
        "state": [{"id": "drawn", "property": "data"}],
    }
    return server.test_client().post(sharing.CALLBACKS, json=body, headers=headers)


def drawn(panel, scene, headers):
    return redrawn(panel, scene, headers).json["response"][f'{{"panel":"{panel}"}}']["children"]


def ask(q, token=""):
    return drawn("counted", Scene.of({"q": q}, ()), {"Authorization": f"Bearer {token}"})


def test_many_tabs_cost_one_drawing_until_something_is_changed(drawings):
    made, go_on = drawings
    server.test_client().get("/health")
    with ThreadPoolExecutor(8) as tabs:
        replies = tabs.map(ask, ["floods"] * 16)
        go_on.set()
        assert (set(replies), len(made)) == ({"admin sees floods"}, 1)
    sharing.forget()
    assert (ask("floods"), len(made)) == ("admin sees floods", 2)


def test_other_views_and_other_roles_get_their_own(drawings):
    drawings[1].set()
    add_everyone()
    admin, viewer = (passes.add_token(users.find(each), "tab") for each in ("admin", "viewer"))
    assert [ask("a", admin), ask("a", viewer), ask("b", viewer)] == [
        "admin sees a",
        "viewer sees a",
        "viewer sees b",
    ]


def test_a_long_reply_is_packed_for_those_who_accept_it(drawings):
    made, go_on = drawings
    go_on.set()
    scene = Scene.of({"q": "rain " * sharing.PACKED_ABOVE}, ())
    plain, packed, refused = (
        redrawn("counted", scene, {"Accept-Encoding": each}) for each in ("", "gzip, br", "gzip;q=0")
    )
    assert [each.content_encoding for each in (plain, packed, refused)] == [None, "gzip", None]
    assert gzip.decompress(packed.data) == plain.data
    assert len(packed.data) < len(plain.data) / 10
    assert len(made) == 1
