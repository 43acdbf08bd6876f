"""Every route and callback, as nobody, viewer, analyst and admin. A new one has to be listed here."""

import re

import pytest
from flask import Response
from plotly.io.json import to_json_plotly

from dashboards.app import OVERVIEWS, app
from dashboards.shell.access import ADMIN, need_of
from dashboards.shell.downloads import panels_of
from dashboards.shell.sharing import CALLBACKS
from services.web import PREFIX, api, server
from tests.team.people import add_everyone, signed_in
from tests.team.test_sharing import drawn
from vastream.tasks import cameras
from vastream.tasks.alerts.outbox import add_channel
from vastream.tasks.feeds import listing
from vastream.tasks.team import audit, passes, users

PEOPLE = ["nobody", "viewer", "analyst", "admin"]
# What each may use, beyond what those before them may. A route is GET unless it has a +.
OPENS = {
    "nobody": "/health /sign-in +/sign-in /assets/*",
    "viewer": """
        / /* /static/* /_dash-component-suites/*/* /_dash-layout /_dash-dependencies /_reload-hash
        /_favicon.ico +/sign-out /csv/* /reports/*/*.html /follow/* /follow/*/view +/follow/*/view
        /explore/rows.csv /sql/functions /sql/names +/sql/stop/* /sql/csv/* /sql/live/* /cameras/*
        /cameras/kept/* /metrics
        api/openapi.json api/streams api/streams/* api/streams/*/records api/streams/*/events
        api/streams/*/events.geojson api/streams/*/events/*/posts api/streams/*/stations
        api/streams/*/stations.geojson api/streams/*/readings +api/sql api/workflows api/runs api/runs/*/*
        api/alerts api/updates
        shell.pulse.beat shell.panels.redraw shell.actions._remember_name shell.together._list_views
        events.filters.choices events.forces.redraw_graph explore.page._beat explore.submitting._submit
        explore.submitting._find explore.submitting._reveal sql.answer._beat sql.live.view._beat
        sql.live.view._try sql.page._list sql.page._run team.account._show_account
        team.account._change_password team.account._make_token team.account._revoke
    """,
    "analyst": """
        +/explore/upload +/events/upload +/rivers/upload +/rivers/stations/upload
        +api/ingest/* +api/workflows/*/runs +api/runs/*/*/decision +api/runs/*/*/cancel
        shell.runs._decide shell.runs._cancel shell.together._save_view shell.together._forget_view
        shell.labels._undo shell.evidence._ask_anyway shell.versions._act shell.notes._pin shell.notes._unpin
        shell.welcome._start_demo shell.settings_form._replay shell.notices._cancel shell.notices._dismiss
        events.marks._mark plain.page._inspect rivers.labelling._label rivers.model._retrain
        rivers.model._recluster sql.page._keep workflows.form._launch workflows.history._roll_back
        alerts.episodes._acknowledge alerts.episodes._acknowledge_all alerts.episodes._resolve
        alerts.form._preview alerts.form._add alerts.rules._mute alerts.rules._remove system.rejected._resend
    """,
    "admin": """
        sources.form._preview sources.form._add sources.feeds._remove alerts.channels._add
        alerts.channels._test alerts.channels._remove alerts.cameras._add alerts.cameras._remove
        team.people._change_user team.people._remove_user team.people._set_up_user
    """,
}
# Those beyond a viewer that change nothing, or only bring records.
UNAUDITED = {"alerts.form._preview", "+api/ingest/*"}
ADMITTED = 299


def doors():
    """The name, the request and the function of each."""
    server.test_client().get("/health")
    for application, prefix in ((server, ""), (api, PREFIX)):
        for rule in (each for each in application.url_map.iter_rules() if each.rule != CALLBACKS):
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                pattern = re.sub("<[^>]+>", "*", rule.rule)
                name = {"GET": "", "POST": "+"}[method] + "api" * bool(prefix) + pattern
                request = {"method": method, "path": prefix + pattern.replace("*", "x")}
                yield name, request, application.view_functions[rule.endpoint]
    for output, entry in app.callback_map.items():
        if function := entry.get("callback"):
            name = f"{function.__module__.removeprefix('dashboards.')}.{function.__name__}"
            body = {"output": output, "inputs": [[{"value": 1}]]}
            yield name, {"method": "POST", "path": CALLBACKS, "json": body}, function


@pytest.fixture
def stopped_at_the_door(monkeypatch):
    """What is let in goes no further, so that it can be asked without what it needs to work."""
    add_everyone()
    list(doors())
    for application in (server, api):
        hooks = [*application.before_request_funcs[None], lambda: Response(status=ADMITTED)]
        monkeypatch.setitem(application.before_request_funcs, None, hooks)


def statuses(headers):
    client = server.test_client(use_cookies=False)
    return {name: client.open(**request, headers=headers).status_code for name, request, _ in doors()}


def credentials(who, by):
    if who == "nobody":
        return {"session": {}, "token": {"Authorization": "Bearer vas_guessed"}}[by]
    if by == "token":
        return {"Authorization": f"Bearer {passes.add_token(users.find(who), 'walk')}"}
    return {"Cookie": f"vastream-80={passes.start_session(users.find(who))}"}


@pytest.mark.parametrize("by", ["session", "token"])
@pytest.mark.parametrize("who", PEOPLE)
def test_exactly_the_allowed_ones_are_open(stopped_at_the_door, who, by):
    allowed = {name for each in PEOPLE[: PEOPLE.index(who) + 1] for name in OPENS[each].split()}
    refused = 401 if who == "nobody" else 403
    everything = " ".join(OPENS.values()).split()
    assert statuses(credentials(who, by)) == {it: ADMITTED if it in allowed else refused for it in everything}


@pytest.mark.parametrize(
    "forged", [{"Host": "other.test"}, {"Origin": "http://other.test"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_not_even_an_admins_browser_can_be_used_by_another_site(stopped_at_the_door, forged):
    reads = {name for name, request, _ in doors() if request["method"] == "GET" and "Host" not in forged}
    found = statuses(credentials("admin", "session") | forged)
    assert found == {name: ADMITTED if name in reads else 403 for name in found}


def test_each_change_is_audited(stopped_at_the_door):
    statuses(credentials("admin", "session"))
    changing = {*OPENS["analyst"].split(), *OPENS["admin"].split()} - UNAUDITED
    actions = {name: function.need.action for name, _, function in doors() if hasattr(function, "need")}
    assert all(actions[name] for name in changing)
    assert sorted(audit.trail()["action"]) == sorted(filter(None, actions.values()))


def test_what_names_no_role_is_for_admins():
    assert need_of(lambda: None).role == ADMIN


def test_button_that_only_appears_is_neither_refused_nor_audited():
    add_everyone()
    signed_in(client := server.test_client(), "viewer")
    (output,) = (it["json"]["output"] for name, it, _ in doors() if name == "events.marks._mark")
    assert client.post(CALLBACKS, json={"output": output, "inputs": [[{"value": None}]]}).status_code == 204
    assert audit.trail()["action"].to_list() == ["sign in"]


@pytest.mark.parametrize("who", PEOPLE[1:])
def test_no_panel_or_download_shows_a_secret_and_only_admins_see_users(who):
    add_everyone()
    secret = "http://ana:s3cr3t@127.0.0.1:1/a?key=s3cr3t"
    listing.add(listing.draft("json", {"address": secret, "token": "s3cr3t"}, pipeline="events"))
    add_channel({"name": "desk", "kind": "webhook", "address": secret + "/s3cr3t"})
    cameras.add({"name": "weir", "address": secret, "place": "Weir", "lat": 1, "lon": 2})
    audit.record("set up a user", "hidden-from-most")
    headers, seen = credentials(who, "token"), ""
    for page in OVERVIEWS:
        for name in panels_of([page.layout]):
            seen += to_json_plotly(drawn(name, page.scene({}), headers))
            seen += server.test_client().get(f"/csv/{name}", headers=headers).text
    assert all(each in seen for each in ("desk", "weir", "JSON address"))
    assert ("s3cr3t" in seen, "panel failed" in seen, "hidden-from-most" in seen) == (
        False,
        False,
        who == "admin",
    )
