"""Schemathesis over the OpenAPI document. VASTREAM_TEST_EXAMPLES sets how many it tries of each route."""

import os
import shutil

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from services.api.app import PREFIX
from services.api.app import api as app
from services.web import server
from tests.api.test_updates import fire
from vastream.tasks.feeds import listing
from vastream.tasks.runners.queue import Queue

EXAMPLES = int(os.environ.get("VASTREAM_TEST_EXAMPLES", 12))
_CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_the_document_is_whole(api):
    document = api.get("/openapi.json")
    schemathesis.openapi.from_dict(document).validate()
    operations = [each for methods in document["paths"].values() for each in methods.values()]
    assert {each["operationId"] for each in operations} == {
        name.rpartition(".")[2] for name in app.view_functions if name != "document"
    }
    for each in operations:
        assert each["summary"]
        assert all(it["description"] for it in each.get("parameters", []))
        assert all(each["responses"][status]["content"] for status in ("200", "400", "401", "403", "404"))
    assert (document["servers"], document["security"][0]) == ([{"url": PREFIX}], {"token": []})


@pytest.fixture
def real_names(api, home, news_template, basin_template, monkeypatch):
    """The home holds what the document's examples name. No crew is hired, so runs stay in the queue."""
    shutil.copytree(news_template / "streams/news", home / "streams/posts")
    shutil.copytree(basin_template / "streams/basin", home / "streams/readings")
    listing.add(listing.draft("http", {}, pipeline="events"))
    monkeypatch.setattr(Queue, "_staff", lambda *_: None)
    fire("a")
    run = api.post("/workflows/events_explain/runs", {})["id"]
    return {"run": run.partition("/")[2], "event": api.get("/streams/posts/events")["items"][0]["event_id"]}


def _example_body(document, definition):
    content = definition["requestBody"]["content"]["application/json"]
    if "example" in content:
        return content["example"]
    fields = document["components"]["schemas"][content["schema"]["$ref"].rpartition("/")[2]]["properties"]
    return {name: each["example"] for name, each in fields.items() if "example" in each}


def _try(operation, document, real_names):
    """Gives the status of its plain example."""
    definition = document["paths"][operation.path][operation.method]
    named = (each for each in definition.get("parameters", []) if each["in"] == "path")
    real = {each["name"]: real_names.get(each["name"]) or each["example"] for each in named}

    def send(case):
        if case.path == "/updates":
            case.query = {**(case.query or {}), "seconds": 0}
        return case.call_and_validate(checks=_CHECKS).status_code

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode), st.integers(0, 3))
    def fuzz(case, choice):
        # Names that are made up would seldom get past a 404.
        if choice < 3:
            case.path_parameters = real
        send(case)

    body = {}
    if "requestBody" in definition:
        body = {"body": _example_body(document, definition), "media_type": "application/json"}
    status = send(operation.Case(path_parameters=real, **body))
    fuzz()
    return status


@pytest.mark.slow
def test_no_request_makes_it_fail_and_every_reply_conforms(api, real_names):
    schema, document = (
        schemathesis.openapi.from_wsgi(f"{PREFIX}/openapi.json", server),
        api.get("/openapi.json"),
    )
    statuses = {
        each.ok().label: _try(each.ok(), document, real_names) for each in schema.get_all_operations()
    }
    # The run is queued, so there is nothing to decide yet.
    assert statuses.pop("POST /runs/{workflow}/{run}/decision") == 400
    assert statuses == dict.fromkeys(statuses, 200)
