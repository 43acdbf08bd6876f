"""A row for each stream, and for each feed."""

from typing import Any

import polars as pl
from dash.development.base_component import Component

from dashboards.shell.notices import feed_error
from dashboards.shell.panels import Blank, panel
from dashboards.shell.paths import SOURCES
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import badge, box, change, choice, table, text, way
from dashboards.system.readable import UNKNOWN, briefly, figures_with
from vastream.core.config import deployment
from vastream.core.deployment import EMBEDDED
from vastream.core.wording import figure
from vastream.tasks.system.flows import Flow

_CURES = {"no worker": "Start vastream serve or vastream worker."}


def _stream_rows(_: Scene) -> pl.DataFrame:
    return pl.DataFrame(
        [
            {
                "stream": each.name,
                "state": each.state,
                "records_per_second": each.pace and each.pace.rate,
                "lag_seconds": each.lag,
                "waiting": each.waiting,
                "window_seconds": _window_seconds(each),
                **{name: getattr(each.cursor, name, None) for name in ("records", "late", "rejected")},
                "worker_alive": each.worker_alive,
                "error": each.error,
            }
            for each in figures_with("streams").flows
        ],
        infer_schema_length=None,
    )


@panel("system-streams", "Streams", _stream_rows)
def stream_table(scene: Scene) -> list[Component]:
    if not (flows := figures_with("streams").flows):
        raise Blank(
            text(["There is no stream yet. Add a feed on the ", way("Sources", SOURCES, "link"), " page."])
        )
    waiting = "Batches waiting" if deployment().form("log") == EMBEDDED else "Messages waiting"
    head = [
        "Stream",
        "State",
        "Records a second",
        "Lag",
        waiting,
        "Time a window",
        "Records",
        "Late",
        "Rejected",
    ]
    troubles = [(each.name, said) for each in flows if (said := each.error or _CURES.get(each.state))]
    return [
        table(head, [_stream(each, each.name == scene.stream) for each in flows], range(2, len(head))),
        *(box(f"{name}: {said}", "trouble failed") for name, said in troubles),
    ]


def _stream(flow: Flow, is_chosen: bool) -> list[Any]:
    to = change(stream=flow.name, record="", older="")
    counts = [getattr(flow.cursor, name, None) for name in ("records", "late", "rejected")]
    took = _window_seconds(flow)
    return [
        choice(flow.name, to, "link", is_chosen),
        badge(flow.state),
        figure(flow.pace.rate) if flow.pace else UNKNOWN,
        text("simulated" if flow.simulated else UNKNOWN, "dim") if flow.lag is None else briefly(flow.lag),
        _count(flow.waiting),
        UNKNOWN if took is None else briefly(took),
        *map(_count, counts),
    ]


def _window_seconds(flow: Flow) -> float | None:
    return sum(stages.values()) if flow.pace and (stages := flow.pace.window_seconds) else None


def _feed_rows(_: Scene) -> pl.DataFrame:
    return pl.DataFrame(
        [
            {"feed": each.subscription.name, "stream": each.subscription.stream, "state": each.state}
            | {name: getattr(each.progress, name) for name in ("records", "rejected", "received")}
            | {"error": feed_error(each)}
            for each in figures_with("feeds").feeds
        ],
        infer_schema_length=None,
    )


@panel("system-feeds", "Feeds", _feed_rows)
def feed_table(_: Scene) -> list[Component]:
    if not (found := figures_with("feeds")).feeds:
        raise Blank(text(["There is no feed. Add one on the ", way("Sources", SOURCES, "link"), " page."]))
    rows = [
        [
            each.subscription.name,
            badge(each.state),
            _count(each.progress.records),
            f"{briefly(max((found.time - last).total_seconds(), 1))} ago"
            if (last := each.progress.received)
            else UNKNOWN,
        ]
        for each in found.feeds
    ]
    failing = [each for each in found.feeds if each.progress.error]
    return [
        table(["Feed", "State", "Records", "Newest came"], rows, [2, 3]),
        *(box(f"{each.subscription.name}: {feed_error(each)}", "trouble failed") for each in failing),
    ]


def _count(count: int | None) -> str:
    return UNKNOWN if count is None else f"{count:,}"
