"""The line under the time bar: what the stream holds, what was set aside, what failed and what is running."""

from typing import Any

from dash import ALL, Input, State, callback, html
from dash.development.base_component import Component

from dashboards.shell import following
from dashboards.shell.access import ADMIN, ANALYST, may, needs
from dashboards.shell.actions import pressed, reporting
from dashboards.shell.advice import for_the_form
from dashboards.shell.page import Page
from dashboards.shell.paths import SOURCES
from dashboards.shell.runs import cancel_button, progress_bar
from dashboards.shell.scene import Position, Query
from dashboards.shell.widgets import box, change, link, text, way
from vastream.core.wording import counted
from vastream.tasks.backups.holding import HELD, is_held
from vastream.tasks.feeds.listing import Standing, standings
from vastream.tasks.health import outages
from vastream.tasks.jobs import Job, cancel, jobs
from vastream.tasks.runs import BUSY, Run
from vastream.tasks.status import Status, notes, set_notes
from vastream.tasks.streams import Stream, open_stream
from vastream.tasks.system.ailments import disk_trouble
from vastream.tasks.team.notes import count_notes

_NOTES, _RUNS = 6, 3
_MEANWHILE = {
    "kafka": "No new record can come in. Producers wait, and the stream goes on when it is back.",
    "redis": "Nothing is lost: results are read from the archive, a little more slowly.",
    "cassandra": "This page stands still. New records wait in the log, and all goes on when it is back.",
    "influxdb": "Histories cannot be shown. New readings wait in the log, and all goes on when it is back.",
    "spark": "Analysis may pause. New records wait in the log, and all goes on when it is back.",
}


def notices(page: Page, stream: Stream, status: Status, at: Position | None) -> list[Component]:
    found = [box(_facts(page, status, at, count_notes(stream)), "facts")]
    if at and at.scene.version != status.version:
        back = link(f"Back to the live version {status.version}", change(version=""))
        found.append(
            box([f"You are looking at version {at.scene.version}, which is not live.", back], "notice")
        )
    found += held_notices() + (away := outage_notices())
    if status.error and not away:
        found.append(box(f"The stream is stuck, and is being retried: {status.error}", "notice failed"))
    for each in standings(stream.name):
        if each.state == "failing":
            said_of_feed = (
                f"The feed {each.subscription.name} is failing, and is being retried: {feed_error(each)}"
            )
            found.append(box([said_of_feed, way("Sources", SOURCES, "link")], "notice failed"))
    if said := notes(stream):
        found.append(_assumed(said))
    recent = jobs(stream)
    found += [_running(each) for each in recent if each.state == "running"]
    if recent and (last := recent[0]).state in ("failed", "interrupted"):
        ended = f"failed: {last.error}" if last.error else "was interrupted. Start it again."
        found.append(box(f"The last import {ended}", "notice failed"))
    return found + (_runs(stream, at.scene.query) if at else [])


def outage_notices() -> list[Component]:
    said = [(str(each.silent()), _MEANWHILE[each.name]) for each in outages()]
    if trouble := disk_trouble():
        said.append((trouble, "Nothing is lost, and all goes on once that is mended."))
    return [box([html.B(what), meanwhile], "notice failed outage") for what, meanwhile in said]


def feed_error(standing: Standing) -> str:
    """The reason names the feed's host or folder."""
    return standing.progress.error if may(ADMIN) or not standing.progress.error else "an admin can see why."


def held_notices() -> list[Component]:
    return [box(HELD, "notice failed")] * is_held()


def _facts(page: Page, status: Status, at: Position | None, pinned: int) -> list[Component]:
    facts = [text("Simulated data", "badge warm")] if status.simulated else []
    facts.append(text(f"{status.records:,} {page.records}"))
    for name, count, words in (
        ("rejected", status.rejected, "set aside"),
        ("late", status.late, "came late"),
    ):
        if count:
            facts.append(link(f"{count:,} {words}", change(show=name)) if at else text(f"{count:,} {words}"))
    facts.append(text(f"Settings version {status.version}"))
    if at:
        facts.append(link(counted(pinned, "note") if pinned else "Notes", change(show="notes")))
    cold, warning = page.cold_start
    if at and (
        at.row < cold if isinstance(cold, int) else at.scene.moment.window.end - at.windows["start"][0] < cold
    ):
        facts.append(text(warning, "badge warm wraps"))
    return facts


def _assumed(said: tuple[str, ...]) -> Component:
    lines = [box(for_the_form(each), "line") for each in said[:_NOTES]]
    more = [box(f"There are {len(said) - _NOTES:,} more like these.", "line")] if said[_NOTES:] else []
    heading = [html.B("Check how your file was read."), " To correct it, add it again as a new stream."]
    seen = html.Button("Dismiss", id={"dismiss": "notes"}, className="button")
    return box([box([*heading, *lines, *more], "notes"), seen], "notice")


def _running(job: Job) -> Component:
    stop = html.Button("Cancel", id={"cancel": job.id}, className="button")
    return box([f"Import: {job.fraction:.0%}", progress_bar(job.fraction, "Import"), stop], "notice job")


def _runs(stream: Stream, query: Query) -> list[Component]:
    found = following.of_stream(stream)
    told = [_busy(following.filled(each)) for each in [each for each in found if each.state in BUSY][-_RUNS:]]
    for each in found:
        if (each.id, each.state) == (query.get("run"), "failed"):
            told.append(
                box(
                    [f"The run failed: {following.filled(each).said}", link("Dismiss", change(run=""))],
                    "notice failed",
                )
            )
    if (waiting := [each for each in found if each.state == "waiting"]) and query.get("phase") != "refine":
        review = link("Review", change(phase="refine", run=waiting[0].id, compare=""))
        told.append(box([f"Waiting for approval: {counted(len(waiting), 'candidate')}.", review], "notice"))
    return told


def _busy(run: Run) -> Component:
    doing = run.said or ("Queued" if run.state == "queued" else "Running")
    return box([doing, progress_bar(run.fraction, doing), cancel_button(run, "notice")], "notice job")


@callback(Input({"cancel": ALL}, "n_clicks"), State("address", "data"), prevent_initial_call=True)
@needs(ANALYST, "cancel an import")
def _cancel(_: list[int], address: dict[str, Any]) -> None:
    with reporting():
        cancel(open_stream(address["query"].get("stream", "")), pressed()["cancel"])


@callback(Input({"dismiss": ALL}, "n_clicks"), State("address", "data"), prevent_initial_call=True)
@needs(ANALYST, "dismiss an import's notes")
def _dismiss(_: list[int], address: dict[str, Any]) -> None:
    pressed()
    with reporting():
        set_notes(open_stream(address["query"].get("stream", "")), ())
