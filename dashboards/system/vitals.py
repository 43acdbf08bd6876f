"""The machine, the queue and the alerts at a glance, the servers, and the stores' sizes."""

from typing import Any

import polars as pl
from dash.development.base_component import Component

from dashboards.shell.panels import Blank, panel
from dashboards.shell.paths import ALERTS, WORKFLOWS
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import Tag, badge, box, table, text, way
from dashboards.system.readable import UNKNOWN, briefly, figures_with
from vastream.core.wording import counted
from vastream.engines.stream import now
from vastream.tasks.system.figures import Figures, figures
from vastream.tasks.system.sizes import Size, byte_size

_LOW_DISK, _STALE_SECONDS, _SHOWN_STORES = 0.05, 15, 40


@panel("system-vitals", "At a glance")
def vitals(_: Scene) -> list[Component]:
    found = figures()
    tiles = [
        _tile(title, UNKNOWN, problem, bad=True) if (problem := found.problems[part]) else tile(title, found)
        for title, part, tile in (
            ("Streams", "streams", _streams),
            ("Workflow queue", "runs", _queue),
            ("Alerts", "alerts", _alerts),
            ("Disk", "machine", _disk),
            ("This process", "machine", _process),
        )
    ]
    age = (now() - found.time).total_seconds()
    stale = [box(f"These figures are {briefly(age)} old: a store is slow to answer.", "notice failed")]
    return [*stale * (age > _STALE_SECONDS), box(tiles, "vitals")]


def _tile(title: str, value: str, detail: str, to: str = "", *, bad: bool = False) -> Component:
    parts = [
        text(title, "dim small"),
        text(value, "count"),
        text(detail, "small " + ("failed" if bad else "dim")),
    ]
    return Tag("A", parts, href=to, className="card vital") if to else box(parts, "card vital")


def _streams(title: str, found: Figures) -> Component:
    live = sum(each.state == "live" for each in found.flows)
    troubled = sum(bool(each.error) or each.state == "no worker" for each in found.flows)
    failing = sum(each.state == "failing" for each in found.feeds)
    parts = [f"{troubled} in trouble"] * bool(troubled) + [f"{counted(failing, 'feed')} failing"] * bool(
        failing
    )
    return _tile(
        title, f"{live} of {len(found.flows)} live", ", ".join(parts) or "none in trouble", bad=bool(parts)
    )


def _queue(title: str, found: Figures) -> Component:
    assert found.runs is not None
    detail = f"{found.runs['queued']} queued, {found.runs['waiting']} to approve"
    return _tile(title, f"{found.runs['running']} running", detail, WORKFLOWS)


def _alerts(title: str, found: Figures) -> Component:
    assert found.alerts
    detail = f"{counted(found.alerts.undelivered, 'notice')} undelivered"
    return _tile(title, f"{found.alerts.open:,} open", detail, ALERTS, bad=bool(found.alerts.undelivered))


def _disk(title: str, found: Figures) -> Component:
    machine = found.machine
    assert machine
    is_low = machine.disk_free < _LOW_DISK * machine.disk_total
    detail = f"of {byte_size(machine.disk_total)}" + ": nearly full" * is_low
    return _tile(title, f"{byte_size(machine.disk_free)} free", detail, bad=is_low)


def _process(title: str, found: Figures) -> Component:
    machine = found.machine
    assert machine
    return _tile(title, byte_size(machine.memory), f"{machine.threads} threads, {machine.files} open files")


def _server_rows(_: Scene) -> pl.DataFrame:
    rows = [(each.check, each.state, each.detail) for each in figures_with("servers").servers]
    return pl.DataFrame(rows, ["server", "state", "detail"], orient="row")


@panel("system-servers", "Servers", _server_rows)
def servers(_: Scene) -> Component:
    if not (found := figures_with("servers").servers):
        scraped = text(["Prometheus finds these figures at ", way("/metrics", "/metrics", "link"), "."])
        raise Blank([text("All stores are embedded, so no server is needed."), scraped])
    badges = {"ok": badge("up"), "failed": badge("down")}
    return table(["Server", "State", "Detail"], [[it.check, badges[it.state], it.detail] for it in found])


def _size_rows(_: Scene) -> pl.DataFrame:
    schema = {"store": pl.String, "name": pl.String, "bytes": pl.Int64}
    return pl.DataFrame([vars(each) for each in figures_with("sizes").sizes], schema)


@panel("system-stores", "Stores", _size_rows)
def stores(_: Scene) -> list[Component]:
    if not (found := sorted(figures_with("sizes").sizes, key=lambda each: -(each.bytes or 1e99))):
        raise Blank("Nothing is stored yet.")
    total = sum(each.bytes or 0 for each in found)
    more = f" The largest {_SHOWN_STORES} of {len(found):,} are shown." * (len(found) > _SHOWN_STORES)
    rows = [_size(each) for each in found[:_SHOWN_STORES]]
    return [
        box(f"{byte_size(total)} on this disk.{more}", "about"),
        table(["Store", "Of", "Size"], rows, [2]),
    ]


def _size(size: Size) -> list[Any]:
    return [
        size.store,
        size.name,
        text("on its server", "dim") if size.bytes is None else byte_size(size.bytes),
    ]
