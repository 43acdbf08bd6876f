"""What the address says on the Events page, and the changes to it that several panels offer."""

from datetime import datetime

from dash.development.base_component import Component

from dashboards.shell.panels import Blank
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import box, change, link
from vastream.core.wording import length, stamp
from vastream.tasks.events.listing import Event, Filter, chosen
from vastream.tasks.moments import Moment

# In windows.
PERIODS = (1, 6, 24, 48, 200)
DEFAULT_PERIOD = 24


def only(scene: Scene) -> Filter:
    period = scene.number("period")
    return Filter(period if period in PERIODS else DEFAULT_PERIOD, scene.text("region"), scene.text("q"))


def selected(scene: Scene) -> Event | None:
    """The event of the address, else the first of the list."""
    return chosen(scene.moment, only(scene), scene.text("event"))


def selected_id(scene: Scene) -> str:
    return event["event_id"] if (event := selected(scene)) else ""


def in_focus(scene: Scene) -> tuple[Event, Moment]:
    """The selected event, and the window in which it was last seen."""
    if (event := selected(scene)) is None:
        unseen = "The selected event had not begun by this window. Choose one from the list."
        raise Blank(unseen if scene.text("event") else "There is no event to show here.")
    return event, scene.moment.at(event["window_start"])


def no_events(scene: Scene) -> Blank:
    wanted = only(scene)
    period = length(scene.moment.settings.window * wanted.period)
    ways: list[Component]
    if wanted.region or wanted.words.strip():
        said, ways = "matches the filters", [link("Clear the filters", change(q="", region=""))]
    else:
        said, ways = "was found", [link("See what came close", change(phase="explain"))]
    return Blank([f"No event of the last {period} {said}.", box(ways, "line")])


def choose(event_id: str, at: datetime | None = None) -> str:
    return change(event=event_id, word="", pairs="", **({"at": stamp(at)} if at else {}))


def explain(word: str) -> str:
    return change(phase="explain", word=word)


def posts_of(window: datetime, event_id: str = "", *words: str) -> str:
    return change(show="posts", during=stamp(window), of=event_id, holding=" ".join(words), since="")
