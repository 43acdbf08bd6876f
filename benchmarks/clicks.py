"""What a click on the Events page costs the server: all the callbacks that it sets off, and their JSON."""

from collections.abc import Iterator
from statistics import median
from time import perf_counter
from typing import Any

from plotly.io.json import to_json_plotly

from dashboards.events.filters import choices
from dashboards.events.forces import redraw_graph
from dashboards.events.page import page as events
from dashboards.shell.page import Page
from dashboards.shell.panels import news, redraw
from dashboards.shell.pulse import screen
from vastream.core.windows import Window
from vastream.core.wording import stamp
from vastream.tasks.history import results, windows
from vastream.tasks.streams import open_stream

Query = dict[str, str]


def answer(query: Query, page: Page = events) -> dict[str, Any]:
    """The content of each panel at an address."""
    shown = screen(page, query)
    ids = [getattr(each, "id", None) for each in shown.body._traverse()]
    slots = [each for each in ids if isinstance(each, dict) and "panel" in each]
    contents = redraw(shown.scene, slots, None)[0] if shown.scene else []
    graph = redraw_graph(shown.scene, None) if "keywords" in ids else None
    to_json_plotly(
        [news(vars(shown), None), contents, graph, choices(shown.scene) if page is events else None]
    )
    return {slot["panel"]: content for slot, content in zip(slots, contents, strict=True)}


def measure_clicks(stream: str, rounds: int = 3) -> dict[str, float]:
    """Median seconds by kind of click. Each round is in another window, so that little is cached."""
    seconds: dict[str, list[float]] = {}
    first, *others = windows(open_stream(stream), 1, last=rounds + 1)
    for _, query in _session(stream, first):
        answer(query)
    for window in others:
        for click, query in _session(stream, window):
            began = perf_counter()
            answer(query)
            seconds.setdefault(click, []).append(perf_counter() - began)
    return {click: median(each) for click, each in seconds.items()}


def _session(stream: str, window: Window) -> Iterator[tuple[str, Query]]:
    events = results(open_stream(stream), 1, "events", window.start, window.end)
    event, (word, other, *_) = events["event_id"][1], events["keywords"][1]
    earlier = window.start - (window.end - window.start) * 4
    posts = {"show": "posts", "during": stamp(window.start)}
    clicks: dict[str, Query] = {
        "another window": {"at": stamp(window.start)},
        "select an event": {"event": event},
        "filter by keyword": {"q": word},
        "filter by region": {"q": "", "region": "-130,-60,40,70"},
        "change the period": {"region": "", "period": "48"},
        "posts of the event": posts | {"of": event},
        "explain": {"phase": "explain", "show": ""},
        "why this word": {"word": other},
        "pairs of a bin": {"pairs": "65-128"},
        "posts of a pair": posts | {"of": "", "holding": f"{word} {other}"},
        "another window, explained": {
            "show": "",
            "at": stamp(earlier),
        },
        "refine": {"phase": "refine"},
    }
    query = {"stream": stream}
    for click, change in clicks.items():
        query = query | change
        yield click, query
