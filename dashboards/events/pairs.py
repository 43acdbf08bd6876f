"""The frequency distribution of word pairs (T3), and the pairs behind it."""

import polars as pl
from dash.development.base_component import Component

from dashboards.events.view import in_focus, posts_of
from dashboards.shell import charts
from dashboards.shell.charts import Figure, chart, plot, tip, titled
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene, whole_number
from dashboards.shell.widgets import box, change, link, table, text
from vastream.core.wording import counted, figure
from vastream.tasks.events.keywords import event_pairs
from vastream.tasks.events.listing import name
from vastream.tasks.events.reasons import pairs_between

_SHOWN = 30


def _bins(scene: Scene) -> pl.DataFrame:
    return scene.moment.table("pair_bins")


@panel("pair-bins", "How often pairs of bursting words occur", _bins)
def distribution(scene: Scene) -> Component:
    if _bins(scene).is_empty():
        raise Blank("No two bursting words met in a post in this window.")
    return chart("pair-bins", distribution_figure(_bins(scene)))


def distribution_figure(bins: pl.DataFrame) -> Figure:
    rows = bins["low", "high", "pairs", "linked"].rows()
    common = {
        "type": "bar",
        "x": [_range(low, high) for low, high, *_ in rows],
        "customdata": [change(pairs=f"{low}-{high}") for low, high, *_ in rows],
        "hovertext": [
            tip(f"In {_range(low, high)} originals", counted(pairs, "pair"), f"{linked:,} of them linked")
            for low, high, pairs, linked in rows
        ],
    }
    traces = [
        common | {"name": "All pairs", "y": bins["pairs"].to_list(), "marker": {"color": charts.GREY}},
        common
        | {"name": "Linked in the graph", "y": bins["linked"].to_list(), "marker": {"color": charts.BLUE}},
    ]
    x = titled("Original posts with the pair", type="category", showgrid=False)
    return plot(
        traces, x, titled("Pairs (log scale)", type="log", dtick=1, autorangeoptions={"include": 0.5})
    )


def _range(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"


def _bin(scene: Scene) -> tuple[int, int]:
    low, _, high = scene.text("pairs").partition("-")
    return whole_number(low), whole_number(high)


def _pairs(scene: Scene) -> pl.DataFrame:
    if all(_bin(scene)):
        return pairs_between(scene.moment, *_bin(scene))
    event, moment = in_focus(scene)
    return event_pairs(moment, event["event_id"])


@panel("pairs", "Pairs", _pairs)
def pair_list(scene: Scene) -> list[Component]:
    found = _pairs(scene)
    about: list[object]
    if all(_bin(scene)):
        about = [
            f"Pairs in {_range(*_bin(scene))} originals. ",
            link("Back to the event's", change(pairs="")),
        ]
    else:
        about = [f"Among the keywords of {name(in_focus(scene)[0]['title'])}. Click a bar for others."]
    rows = [
        [
            link(
                f"{each['word_a']} + {each['word_b']}",
                posts_of(each["window_start"], "", each["word_a"], each["word_b"]),
            ),
            f"{each['originals']:,}",
            figure(each["expected"]),
            figure(each["score"]),
            text("✓ yes", "passed") if each["linked"] else text("no", "dim"),
        ]
        for each in found.head(_SHOWN).to_dicts()
    ]
    listed = table(["Pair", "Originals", "Usual", "Divergence", "Linked"], rows, numbers=[1, 2, 3, 4])
    none = box("None is stored: of each window, only events' pairs and the most frequent are.", "blank")
    return [box(about, "about"), listed if rows else none]
