"""The drawer that shows the records behind a mark. It is open while the address has a `show` parameter."""

from collections.abc import Sequence

import dash_mantine_components as dmc
import polars as pl
from dash import ALL, Input, Output, html
from dash.development.base_component import Component

from dashboards.shell.actions import in_browser
from dashboards.shell.notes import note_form, note_list
from dashboards.shell.panels import Blank, Panel, panel
from dashboards.shell.paths import SYSTEM
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, grid, labelled, link, table, text, way
from vastream.tasks.status import rejected

_SHOWN = 100


def drawer(show: str, content: Panel, below: Component | None = None) -> Component:
    """Its panel is drawn while it is closed too, so the panel should do nothing unless it is `show`n."""
    sheet: Component = dmc.Drawer(
        content.card(below=below),
        id={"drawer": show},
        title=content.title,
        position="right",
        size="xl",
        className="drawer",
        closeButtonProps=labelled("Close"),
    )
    return sheet


def board(id: str, cards: Sequence[Component], *drawers: Component, about: str = "") -> Component:
    """A phase's cards, with its own drawers and those of the notes and the rejected records.

    `about` is the parameter of the address that selects what a note can be pinned to.
    """
    return html.Div(
        [
            grid(id, cards),
            *drawers,
            drawer("rejected", rejected_records),
            drawer("notes", note_list, note_form(about)),
        ],
        disable_n_clicks=True,
    )


def _rejected(scene: Scene) -> pl.DataFrame:
    return rejected(scene.moment.stream)


@panel("rejected", "Records that were set aside", _rejected)
def rejected_records(scene: Scene) -> list[Component]:
    if scene.text("show") != "rejected":
        raise Blank("Loading…")
    found = _rejected(scene)
    if found.is_empty():
        raise Blank("No record has been set aside.")
    rows = [
        [source, line, reason, text((raw or "")[:300], "raw")]
        for source, line, reason, raw in found.tail(_SHOWN).iter_rows()
    ]
    mend = way("Mend and resend them", f"{SYSTEM}?stream={scene.stream}", "link")
    about = [
        f"The last {len(rows):,} of the {found.height:,} that are kept. ",
        mend,
        ", or import a mended file.",
    ]
    return [box(about, "about"), table(["Source", "Line", "Why", "Record"], rows, numbers=[1])]


@panel("late-records", "Records that came late")
def late_records(_: Scene) -> Component:
    said = "These came after their window had been analysed. They are archived, and a replay includes them. "
    return box([said, link("Replay", change(phase="refine", show=""))], "about")


_DRAWERS = {"drawer": ALL}
in_browser(
    "address.syncDrawers",
    Output(_DRAWERS, "opened"),
    Input(_DRAWERS, "opened"),
    Input("address", "data"),
)
