"""Word frequencies against earlier windows (T4)."""

import polars as pl
from dash.development.base_component import Component

from dashboards.events.view import explain, in_focus, only, posts_of
from dashboards.shell import charts
from dashboards.shell.charts import Figure, chart, plain, plot, tip, titled
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from vastream.core.wording import counted, figure, when
from vastream.events.explain import as_words
from vastream.tasks.events.reasons import EARLIER_WINDOWS, keyword_changes, word_history


def _changes(scene: Scene) -> pl.DataFrame:
    event, moment = in_focus(scene)
    return keyword_changes(moment, event["event_id"])


@panel("changes", "Its keywords against earlier windows", _changes)
def changes(scene: Scene) -> Component:
    return chart("changes", changes_figure(_changes(scene)))


def changes_figure(words: pl.DataFrame) -> Figure:
    rows = words.to_dicts()
    common = {
        "y": [plain(each["word"]) for each in rows],
        "customdata": [explain(each["word"]) for each in rows],
        "hovertext": [
            tip(
                each["word"],
                f"{counted(each['originals'], 'original')}, where {figure(each['expected'])} is usual",
                f"Rise {figure(each['ratio'])}×, divergence {figure(each['score'])} nats",
            )
            for each in rows
        ],
    }
    bars = common | {"type": "bar", "orientation": "h"}
    earlier = {"name": f"Mean of {EARLIER_WINDOWS} before", "marker": {"color": charts.GREY}}
    usual = {"symbol": "line-ns-open", "size": 16, "color": charts.RED, "line": {"width": 2}}
    traces = [
        bars | {"name": "This window", "x": words["originals"].to_list(), "marker": {"color": charts.BLUE}},
        bars | earlier | {"x": words["earlier"].to_list()},
        common
        | {"type": "scatter", "mode": "markers", "name": "Usual", "marker": usual}
        | {"x": words["expected"].to_list()},
    ]
    y = {"type": "category", "autorange": "reversed", "showgrid": False, "dtick": 1, "ticksuffix": " "}
    return plot(traces, titled("Original posts with the word"), y, bargap=0.25)


def _word(scene: Scene) -> str:
    """The typed word, else the selected event's first keyword."""
    if typed := as_words(scene.text("word")):
        return typed[0]
    try:
        return str(in_focus(scene)[0]["title"][0])
    except Blank:
        raise Blank("Type a word to see its history.") from None


def _history(scene: Scene) -> pl.DataFrame:
    return word_history(scene.moment, _word(scene), max(only(scene).period, 6))


@panel("history", "One word over time", _history)
def history(scene: Scene) -> Component:
    word, counts = _word(scene), _history(scene)
    if counts["originals"].is_null().all():
        raise Blank(f"“{word}” is in fewer than two posts in every window of the period.")
    return chart("history", history_figure(word, counts, scene.moment.settings.burst.min_ratio))


def history_figure(word: str, counts: pl.DataFrame, min_ratio: float) -> Figure:
    counts = counts.with_columns(
        middle=(pl.col("window_start").dt.epoch("ms") + pl.col("window_end").dt.epoch("ms")) // 2
    )
    width = (counts["window_end"][0] - counts["window_start"][0]).total_seconds() * 850
    traces = []
    for label, bursting, colour in (("Bursting", True, charts.BLUE), ("Not bursting", False, charts.GREY)):
        rows = counts.filter(bursting=bursting).to_dicts()
        tips = [
            tip(
                f"{when(each['window_start'])} UTC",
                f"{each['originals']:,} originals, {each['posts']:,} posts",
            )
            for each in rows
        ]
        traces.append(
            {
                "type": "bar",
                "name": label,
                "x": [each["middle"] for each in rows],
                "y": [each["originals"] for each in rows],
                "width": width,
                "marker": {"color": colour, "pattern": {"shape": "" if bursting else "/"}},
                "customdata": [posts_of(each["window_start"], "", word) for each in rows],
                "hovertext": tips,
            }
        )
    needed = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": f"{figure(min_ratio)}× the usual",
        "x": counts["middle"].to_list(),
        "y": (counts["expected"] * min_ratio).to_list(),
        "line": {"color": charts.RED, "dash": "dot", "width": 1.5},
        "marker": {"size": 3},
        "hoverinfo": "skip",
    }
    whole = [counts["middle"][0] - width * 0.6, counts["middle"][-1] + width * 0.6]
    y = titled(f"Originals with “{plain(word)}”", rangemode="tozero")
    return plot(
        [*traces, needed], charts.TIME_AXIS | {"range": whole, "showgrid": False}, y, barmode="overlay"
    )
