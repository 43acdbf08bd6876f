"""The DAGs under Airflow's real scheduler, on PostgreSQL: over the embedded stores, and over the lab's."""

import os
import re
import shutil
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests import basin, news
from tests.browser.conftest import running
from tests.lab.runs import PATIENCE, eventually, vastream
from tests.rivers.gauges import at, calm, readings
from tests.workflows import manual
from vastream.core.config import dashboard_url, deployment, home
from vastream.core.errors import VastreamError
from vastream.core.records import Batch
from vastream.engines.stream import now
from vastream.lab import airflow as services
from vastream.lab.services import note
from vastream.stores.catalog import remove_stores, stream_names
from vastream.tasks import refine, runs
from vastream.tasks.history import results, windows
from vastream.tasks.rivers.saving import save_readings
from vastream.tasks.rivers.training import label_stations, train
from vastream.tasks.runners import rest
from vastream.tasks.streams import open_stream
from vastream.tasks.tables import ask
from vastream.tasks.workspace import init_workspace

pytestmark = pytest.mark.lab
slowly = pytest.mark.chaos
ON_THE_LAPTOP = pytest.mark.parametrize("started", ["laptop"], indirect=True)
ON_BOTH = pytest.mark.parametrize("started", ["laptop", pytest.param("lab", marks=slowly)], indirect=True)


@pytest.fixture(scope="module")
def started(request, tmp_path_factory):
    """The variables under which an Airflow is running, with the streams `news` and `basin`."""
    folder = tmp_path_factory.mktemp("airflow")
    init_workspace(folder / "workspace")
    with ExitStack() as held:
        if request.param == "lab":
            held.enter_context(request.getfixturevalue("running_lab").at_home())
        patch = held.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("VASTREAM_WORKSPACE", str(folder / "workspace"))
        patch.setenv("VASTREAM_PROFILE", request.param)
        if request.param == "laptop":
            patch.setenv("VASTREAM_HOME", str(folder / "home"))
        with pytest.MonkeyPatch.context() as quickly:
            quickly.setenv("VASTREAM_ENGINE", "local")
            for name in stream_names():
                remove_stores(name)
            news.store()
            basin.store()
        variables = {name: value for name, value in os.environ.items() if name.startswith("VASTREAM_")}
        ours = [each.process for each in services.SERVICES]
        try:
            vastream("lab", "up" if request.param == "lab" else "airflow")
            held.close()
            yield variables
        finally:
            for process in reversed(ours):
                process.stop()
                print(process.last_words() if process.log.exists() else "")
                shutil.rmtree(process.folder, ignore_errors=True)
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("VASTREAM_HOME", variables["VASTREAM_HOME"])
                note({"airflow": {}})


@pytest.fixture
def airflow(started, monkeypatch):
    for name, value in started.items():
        monkeypatch.setenv(name, value)
    return deployment().airflow


def first(workflow, cause):
    return eventually(lambda: [each for each in runs.runs(workflow) if each.cause == cause])[-1].id


def ended(id, *states):
    run = runs.follow(id)
    assert run.state in states, [(each.name, each.state, each.outcome.said) for each in run.tasks]
    return run


@ON_BOTH
def test_scheduled_runs_write_their_reports_and_start_explain_by_their_asset(airflow):
    for pipeline in ("events", "rivers"):
        for kind, cause in (("inspect", "scheduled"), ("explain", "asset")):
            run = ended(first(f"{pipeline}_{kind}", cause), "done")
            assert "<svg" in runs.report(run.id)
            path = (
                "dags",
                run.workflow,
                "dagRuns",
                run.id.partition("/")[2],
                "taskInstances",
                "report",
                "links",
            )
            links = rest.request(airflow, "GET", *path)["extra_links"]
            assert links == {title: dashboard_url() + address for title, address in run.links.items()}
    assert [each.state for each in ended(first("maintenance", "scheduled"), "done").tasks] == ["done"] * 5
    with ask('SELECT workflow FROM "workflows.tasks" WHERE ended >= started', {}) as spans:
        assert {"maintenance", "events_inspect"} <= {*next(spans.batches)["workflow"].to_pylist()}


@ON_BOTH
def test_it_listens_on_loopback_alone_wants_a_login_and_is_started_once(airflow):
    pids = [each.process.pid() for each in services.SERVICES]
    family = [each for pid in pids for each in (psutil.Process(pid), *psutil.Process(pid).children(True))]
    listening = {
        each.laddr.ip
        for each in psutil.net_connections()
        if each.status == "LISTEN" and each.pid in {one.pid for one in family}
    }
    assert listening == {"127.0.0.1"}
    with pytest.raises(VastreamError, match="refuses the login"):
        rest.check(type(airflow)(address=airflow.address, password="wrong"))
    vastream("lab", "airflow")
    assert [each.process.pid() for each in services.SERVICES] == pids
    assert airflow.secret not in vastream("doctor").stdout + "".join(
        " ".join(psutil.Process(each).cmdline()) for each in pids
    )
    body = {"logical_date": None, "conf": {"event.min_posts": 1}}
    with pytest.raises(VastreamError, match=r"event\.min_posts"):
        rest.request(airflow, "POST", "dags", "events_refine", "dagRuns", body=body)


def trigger(page, airflow, dag, fill):
    """From its form. Gives the run's id."""
    page.goto(f"{airflow.url}/dags/{dag}")
    page.get_by_role("button", name="Trigger").first.click()
    fill(form := page.get_by_role("dialog"))
    with page.expect_response(
        lambda answer: answer.request.method == "POST" and answer.url.endswith("/dagRuns")
    ) as sent:
        form.get_by_role("button", name="Trigger", exact=True).click()
    return f"{dag}/{sent.value.json()['dag_run_id']}"


def enter(form, name, value):
    (field := form.locator(f"[name='element_{name}']")).fill(value)
    field.press("Tab")


@pytest.mark.browser
@ON_BOTH
def test_refine_from_airflows_form_is_approved_there_goes_live_and_is_rolled_back(airflow, browser, tab):
    page = browser.new_page(viewport={"width": 1500, "height": 950})
    page.set_default_timeout(PATIENCE * 1_000)
    page.goto(airflow.url)
    page.locator("input[name=username]").fill(airflow.user)
    page.locator("input[name=password]").fill(airflow.secret)
    page.locator("button[type=submit]").click()
    expect(page.get_by_role("link", name="Dags").first).to_be_visible()

    def candidates(form):
        enter(form, "sweep", "event.min_posts=20,40")
        form.get_by_role("button", name="Settings: burst").click()
        enter(form, "burst.min_ratio", "5")

    with running(home(), "serve", "--no-worker") as address:
        dashboard = tab(f"{address}/events?stream=news")
        run = ended(trigger(page, airflow, "events_refine", candidates), "waiting")
        expect(dashboard.locator("#notices")).to_contain_text(re.compile("version 1.*Waiting for approval"))

        page.goto(
            f"{airflow.url}/dags/events_refine/runs/{run.id.partition('/')[2]}/tasks/approve/required_actions"
        )
        expect(page.get_by_text("Rise: 4.0 → 5.0; Posts for an event: 5 → 20")).to_be_visible()
        enter(page, "why", "Fewer small events")
        # No person answers before the scheduler has seen the task pause.
        eventually(lambda: now() - run.task("approve").started > timedelta(seconds=10))
        page.get_by_role("button", name="Approve").click()
        expect(dashboard.locator(".facts")).to_contain_text("Settings version 2", timeout=PATIENCE * 1_000)
        decision = next(refine.decisions(open_stream("news")))
        assert (decision.who, decision.why, decision.run) == (airflow.user, "Fewer small events", run.id)

        ended(trigger(page, airflow, "rollback", lambda form: enter(form, "stream", "news")), "done")
        expect(dashboard.locator(".facts")).to_contain_text("Settings version 1")
        dashboard.get_by_role("link", name="Workflows").click()
        dashboard.locator("#runs .entry", has_text="events_refine").first.click()
        dashboard.get_by_role("button", name="Replay history").click()
        expect(dashboard.locator("#run .log")).to_contain_text("Replayed version 2, 3")
        tab.close()
    page.close()


@slowly
@ON_BOTH
def test_task_killed_midway_succeeds_on_retry_with_no_double_result(airflow):
    stream = open_stream("basin")
    for station, status in zip(results(stream, 1, "clusters")["station"], ("normal", "faulty"), strict=False):
        label_stations(stream, [station], basin.START, basin.END, status, "Ada")
    id = runs.launch(
        "rivers_refine", {"stream": "basin", "window": "30m", "retrain": True, "even_if_worse": True}
    ).id
    eventually(lambda: len(refine.versions(stream)) == 2 and windows(stream, 2))
    for process in psutil.Process(services.BEHIND[0].process.pid()).children(True):
        with suppress(psutil.Error):
            if process.cmdline()[-2:] == ["workflow", "task"] and process.nice() > 0:
                process.parent().kill()
                process.kill()
    assert ended(id, "waiting").task("replay.0").tries == 2
    runs.decide(id, approve=True, who="Ada")
    assert ended(id, "done").ids["approver"] == f"Ada (signed in as {airflow.user})"
    statuses = results(stream, 2, "statuses")
    assert (stream.live(), len(refine.versions(stream))) == (2, 2)
    assert statuses.height == statuses.n_unique(["station", "time"]) == results(stream, 1, "statuses").height


@slowly
@ON_THE_LAPTOP
def test_failed_cancelled_and_rejected_runs_leave_the_live_version(airflow):
    stream = open_stream("news")
    live, before = stream.live(), len(refine.versions(stream))
    failed = runs.launch("events_inspect", {"start": "2020-01-01", "end": "2020-01-02"}).id
    cancelled = runs.launch("events_refine", {"window": "2s"}).id
    assert runs.launch("events_refine", {"window": 2}).id == cancelled
    eventually(lambda: refine.versions(stream)[-1].state == "replaying")
    runs.cancel(cancelled)
    eventually(lambda: refine.versions(stream)[before].state in ("cancelled", "interrupted"))
    rejected = ended(runs.launch("events_refine", {"window": "1h"}).id, "waiting").id
    runs.decide(rejected, approve=False, who="Ada")
    assert ended(rejected, "rejected").task("promote").state == "skipped"
    assert "no records in that range" in ended(failed, "failed").said
    assert (ended(cancelled, "cancelled").state, runs.run(failed).tasks[0].tries, stream.live()) == (
        "cancelled",
        1,
        live,
    )


@slowly
@ON_THE_LAPTOP
def test_backfill_reports_on_each_hour_with_records(airflow):
    body = {
        "dag_id": "events_inspect",
        "from_date": "2024-03-04T12:00:00Z",
        "to_date": "2024-03-04T13:00:00Z",
    }
    rest.request(airflow, "POST", "backfills", body=body)
    found = [ended(each.id, "done") for each in runs.runs("events_inspect") if each.cause == "backfill"]
    assert sorted(each.ids.get("end", "") for each in found) == ["", "2024-03-04T13:00:00+00:00"]


@slowly
@ON_THE_LAPTOP
def test_drift_starts_a_refine_run_by_itself(airflow):
    def river(start, rich):
        for name in "ABCDEF":
            phosphorus = calm("depth", 288) * (0.15 if name in rich else 0.02)
            yield Batch(readings(name, start=start, phosphorus=phosphorus))

    stream = save_readings("drifting", river(at(0), "AB"), changes={"window": "1d"})
    for station, status in (("A", "eutrophic"), ("C", "normal")):
        label_stations(stream, [station], at(100), at(288), status, "Ada")
    refine.promote(stream, refine.replay(stream, {}, given=train(stream)))
    save_readings("drifting", river(at(288), "ABCDEF"))
    ended(runs.launch("rivers_inspect", {"stream": stream.name}).id, "done")
    run = ended(first("rivers_refine", "asset"), "waiting")
    assert (run.stream, "Retrained model" in run.question[2]) == (stream.name, True)


@slowly
@ON_THE_LAPTOP
def test_users_pipeline_and_dag_appear_beside_a_broken_pipeline(airflow, started):
    workspace = Path(started["VASTREAM_WORKSPACE"])
    (workspace / "pipelines/bad.py").write_text("\n1 / 0\n")
    manual.add_traffic(workspace)
    (workspace / "dags/weekly_tuning.py").write_text(manual.DAG)
    [error] = eventually(lambda: list(rest.listed(airflow, "import_errors", "importErrors")))
    assert "bad.py, line 2: ZeroDivisionError" in error["stack_trace"]
    ended(first("traffic_explain", "asset"), "done")
    rest.request(airflow, "POST", "dags", "weekly_tuning", "dagRuns", body={"logical_date": None})
    id = ended(first("weekly_tuning", "manual"), "waiting").id
    runs.decide(id, approve=True, who="Ada")
    ended(id, "done")
    path = (
        "dags",
        "weekly_tuning",
        "dagRuns",
        id.partition("/")[2],
        "taskInstances",
        "decisions",
        "xcomEntries",
        "return_value",
    )
    assert [each["kind"] for each in rest.request(airflow, "GET", *path)["value"]] == ["promotion"]
