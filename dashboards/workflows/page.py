"""Its layout, and its scene, which has no window."""

from contextlib import suppress

from dash import html
from dash.development.base_component import Component

from dashboards.shell import following
from dashboards.shell.paths import WORKFLOWS
from dashboards.shell.scene import Overview, Query, Scene
from dashboards.shell.widgets import box, grid, text, way
from dashboards.workflows.form import launch_form
from dashboards.workflows.history import history
from dashboards.workflows.runs import in_view, run_details, run_list
from vastream.core.config import deployment
from vastream.core.errors import VastreamError
from vastream.tasks.status import status
from vastream.tasks.streams import open_stream
from vastream.tasks.workflows.catalog import catalog


def layout() -> Component:
    cards = [each.card() for each in (launch_form, run_list, run_details, history)]
    return grid("workflows-board", cards)


def scene(query: Query) -> Scene:
    """Its `work` differs when the runs do, and its `edition` when the stream's versions do."""
    edition, work = "", [following.news()]
    with suppress(VastreamError):
        edition = status(open_stream(query["stream"])).edition if query.get("stream") else ""
    with suppress(VastreamError):
        work.append(hash(ascii((following.recent(), in_view(query)))))
    return Scene(query, query.get("stream", ""), edition, "", 0, 0, "", work=str(work))


def notices() -> list[Component]:
    where = deployment()
    facts = [text("Runs go to the embedded queue. With Airflow configured, they go there.")]
    if where.uses_airflow():
        facts = [
            text(["Runs go to ", way(f"Airflow at {where.airflow.address}", where.airflow.url, "link"), "."])
        ]
    broken = [
        box([html.B(f"The {name} pipeline is broken."), problem], "notice failed")
        for name, problem in catalog().broken.items()
    ]
    return [box(facts, "facts"), *broken]


page = Overview(WORKFLOWS, layout, scene, notices)
