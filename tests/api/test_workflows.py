import pytest

from dashboards.shell.access import visitor
from tests.team.people import add_everyone
from tests.toy.pipelines.toy import batch
from tests.toy.streams import until, work
from vastream.tasks.ingest import append
from vastream.tasks.runners.queue import Queue
from vastream.tasks.team import audit, passes, users


@pytest.fixture(autouse=True)
def _windows(stream):
    append(stream, [batch(range(200))])
    work(stream)


def launch(api, expected=200, **params):
    return api.post("/workflows/toy_refine/runs", {"params": {"stream": "toy", **params}}, expected)


@pytest.mark.slow
def test_a_run_is_launched_followed_and_approved_and_another_cancelled(api, stream):
    run = launch(api, weight=2)
    address, other = f"/runs/{run['id']}", launch(api, weight=3)
    assert api.post(f"/runs/{other['id']}/cancel")["state"] == "cancelled"
    until(lambda: api.get(address)["state"] == "waiting")
    assert api.get(address)["question"]
    api.post(f"{address}/decision", {"approve": True, "why": "It is better"})
    until(lambda: api.get(address)["state"] == "done")
    assert (run["by"], stream.settings().weight) == (visitor().name, 2)
    assert {each["state"] for each in api.get(address)["tasks"]} <= {"done", "skipped"}
    assert "it is done" in api.post(f"{address}/cancel", None, 400)
    listed = api.walk("/runs", limit=1, workflow="toy_refine")
    assert [each["id"] for each in listed] == [other["id"], run["id"]]


def test_workflows_tell_their_parameters_and_refuse_others_at_once(api):
    found = {each["name"]: each for each in api.get("/workflows")["items"]}
    assert "weight" in [each["key"] for each in found["toy_refine"]["parameters"]]
    assert 'no parameter "wieght"' in launch(api, 400, wieght=2)
    assert "The workflows are" in api.post("/workflows/nile/runs", {}, 404)
    assert "there is no run" in api.post("/runs/toy_refine/0/decision", {"approve": True}, 404)
    assert "approve" in api.post("/runs/toy_refine/0/decision", {"approve": "no"}, 400)
    assert api.get("/runs") == {"items": [], "next": None}


def test_a_token_names_the_author_and_a_refusal_by_the_guard_is_json(api, monkeypatch):
    monkeypatch.setattr(Queue, "_staff", lambda *_: None)
    add_everyone()
    assert launch(api, 401, weight=2)
    replies = {}
    for name, status in (("viewer", 403), ("analyst", 200)):
        token = passes.add_token(users.find(name), "script", None)
        api.http.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        replies[name] = launch(api, status, weight=2)
    assert replies["analyst"]["by"] == "analyst"
    last = audit.trail().row(0, named=True)
    assert (last["who"], last["action"]) == ("analyst", "launch a workflow")
    assert replies["analyst"]["id"] in last["subject"]
