"""How a join's rows fall among its workers, as it runs and under other schemes."""

from collections.abc import Sequence

from dash.development.base_component import Component

from dashboards.shell.charts import BLUE, GREY, chart, plot, titled
from dashboards.shell.widgets import Tag, box, change, link, tabs
from vastream.core.wording import counted
from vastream.sql.continuous.report import Operator, Sharing
from vastream.sql.continuous.schemes import Kind
from vastream.tasks.standing.comparing import ROWS, WORKERS, compared

SCHEMES: dict[Kind, str] = {"hash": "Hash", "random": "Random", "hybrid": "Hybrid", "histogram": "Histogram"}
_ABOUT = f"The last {ROWS:,} rows of each table, among {WORKERS} workers. The highest bar sets the pace."


def of_joins(operators: Sequence[Operator]) -> Component | str:
    joins = [_loads(f"join-{it.number}", it.title, it.sharing) for it in operators if it.sharing]
    return box(joins, "joins") if joins else ""


def side_by_side(name: str, left: str, right: str) -> list[Component]:
    chosen = [next((it for it in SCHEMES if it == each), None) for each in (left, right)]
    if not (schemes := [each for each in chosen if each]) or len(schemes) < 2:
        return [box(_ABOUT, "about"), link("Compare", change(left="hash", right="random"), "button")]
    found = compared(name, schemes)
    columns = []
    for side, scheme, joins in zip(("left", "right"), schemes, found, strict=True):
        charts = [
            _loads(f"{side}-{at}", it.title, it.sharing, max(_highest(each[at]) for each in found))
            for at, it in enumerate(joins)
            if it.sharing
        ]
        columns.append(box([box(tabs(side, SCHEMES, scheme), "phases"), *charts], "scheme"))
    return [box(_ABOUT, "about"), box(columns, "joins")]


def _highest(join: Operator) -> int:
    return max(join.sharing.loads, default=0) if join.sharing else 0


def _loads(name: str, title: str, sharing: Sharing, top: int = 0) -> Component:
    loads = sharing.loads or [0]
    workers, mean = list(range(1, len(loads) + 1)), sum(loads) / len(loads)
    bars = {
        "type": "bar",
        "name": "Load",
        "x": workers,
        "y": loads,
        "marker": {"color": BLUE},
        "showlegend": False,
    }
    bars["hovertext"] = [f"Worker {at}: {load:,} rows" for at, load in zip(workers, loads, strict=True)]
    line = {
        "type": "scatter",
        "mode": "lines",
        "name": "Mean",
        "x": [0.5, len(loads) + 0.5],
        "y": [mean, mean],
        "line": {"color": GREY, "dash": "dash"},
        "hoverinfo": "skip",
    }
    across = titled("Worker", dtick=max(len(loads) // 8, 1), range=[0.5, len(loads) + 0.5], showgrid=False)
    figure = plot([bars, line], across, titled("Rows in and out", range=[0, max(top, *loads, 1) * 1.05]))
    facts = f"Highest load {max(loads):,}, {sharing.skew:.2f} times the mean. "
    facts += f"A row goes to {sharing.replication:.2f} workers."
    moves = f" Its state has moved {counted(sharing.moves, 'time')}." if sharing.moves else ""
    return box(
        [
            Tag("B", title),
            box(f"{sharing.scheme.title()}: {sharing.shape}. {facts}{moves}", "about"),
            chart(name, figure),
        ],
        "join",
    )
