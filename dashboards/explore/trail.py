"""The steps that led to the view, and the ways to combine it with another."""

from dash.development.base_component import Component

from dashboards.explore.address import TOP, Showing, listed, spelled, to_steps
from dashboards.explore.amounts import SURE, amount
from dashboards.explore.words import described, path
from dashboards.shell.widgets import Tag, box, change, icon, labelled, link, text
from dashboards.shell.words import percent, shortened
from vastream.core.errors import VastreamError
from vastream.core.wording import counted
from vastream.sql.views import With
from vastream.tasks.explore.boards import COUNT, Board, Estimated
from vastream.tasks.explore.view import View


def size(board: Board) -> Component:
    rows, drawn = board.view.table.rows, board.drawn.get(COUNT)
    if isinstance(drawn, VastreamError):
        return text("The rows cannot be counted.", "failed")
    if isinstance(drawn, Estimated):
        if board.view.where is True:
            return text(Tag("B", counted(rows, "row")))
        about = amount(int(drawn.picture.value.counts), drawn.picture.sampling, "row")
        return text([Tag("B", about), text(f" of {rows:,} ({SURE} interval)", "dim")])
    if drawn is None or drawn.seen < 1:
        return text(f"Counting among {counted(rows, 'row')}…", "dim")
    count = int(drawn.picture.value.counts)
    among = "" if count == rows else f" of {rows:,} ({percent(count / rows)})"
    return text([Tag("B", counted(count, "row")), text(among, "dim")])


def trail(showing: Showing) -> list[Component]:
    steps, computed = showing.lineage.steps, showing.lineage.computed
    chips = [box(link("All rows", to_steps([]), disabled=not steps), "step")]
    for at, step in enumerate(steps):
        said = described(step)
        back = link(
            shortened(said, 120),
            to_steps(steps[: at + 1]),
            title="Go back to here",
            disabled=at == len(steps) - 1,
        )
        remove = link(
            icon("x"), to_steps([*steps[:at], *steps[at + 1 :]]), "switch", **labelled(f"Remove: {said}")
        )
        chips += [icon("chevron-right"), box([back, remove], "step")]
    if not steps:
        chips.append(
            text("Click a mark or a cell, or drag across a chart, and all the others follow.", "dim")
        )
    for name, expression in computed:
        remove = _removing(showing, name)
        chips.append(box([text(shortened(f"{name} = {expression}", 80), "raw"), remove], "step computed"))
    return [box(chips, "trail"), *_combining(showing)]


def _removing(showing: Showing, name: str) -> Component:
    rest = tuple(each for each in showing.lineage.computed if each[0] != name)
    try:
        View.of(showing.view.table, showing.lineage.model_copy(update={"computed": rest}))
    except VastreamError:
        return text("in use", "switch")
    without = change(**TOP, computed=spelled("computed", rest))
    return link(icon("x"), without, "switch", **labelled(f"Remove: {name}"))


def _combining(showing: Showing) -> list[Component]:
    if (kept := listed(showing.query, "kept")) is None:
        return []
    ways = {"Union": "union", "Intersection": "intersect", "This view without it": "except"}
    buttons = [
        link(title, showing.further(With.model_validate({"do": do, "steps": kept}), kept=""), "button")
        for title, do in ways.items()
    ]
    hint = [text("Now go to another view.", "dim")] if kept == showing.lineage.steps else buttons
    forget = link(icon("x"), change(kept=""), "switch", **labelled("Forget the view set aside"))
    return [box(["Set aside:", box([text(shortened(path(kept), 120)), forget], "step"), *hint], "trail")]
