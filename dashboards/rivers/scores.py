"""Each feature's share of a station's score, and what sets apart the stations that models dispute."""

import polars as pl
from dash import html
from dash.development.base_component import Component

from dashboards.rivers import view
from dashboards.rivers.looks import look, named, number
from dashboards.rivers.model import model_note
from dashboards.shell.charts import GREY, PURPLE, Figure, chart, plot, tip, titled
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.versions import rival
from dashboards.shell.widgets import box, change, link, text
from vastream.core.wording import counted
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.logistic import BIAS, RULES, classify
from vastream.rivers.statuses import FEATURES
from vastream.rivers.titles import summed, title
from vastream.tasks.rivers.compare import compare
from vastream.tasks.rivers.reasons import Score, score, setting_apart
from vastream.tasks.rivers.stations import standings, weights

_BARS, _NAMED = 8, 8


def _score(scene: Scene) -> Score:
    view.in_focus(scene)
    return score(view.chosen(scene), weights(scene.moment))


@panel("score", "Why this status", lambda scene: _score(scene).parts)
def station_score(scene: Scene) -> list[Component]:
    station, found = view.in_focus(scene), _score(scene)
    chances = [
        text(
            [*named(status), text(f"{chance:.0%}", "dim")], "chip" + " chosen" * (status == station["status"])
        )
        for status, chance in found.chances.items()
    ]
    total = found.parts["adds"].sum()
    said = f"The bars add up to {total:+.1f}. Above 0, {found.status} is likelier than normal."
    return [
        html.H3(view.called(station)),
        box(chances, "chips"),
        box(said, "about"),
        chart("score", score_figure(found)),
        model_note(scene),
    ]


def score_figure(found: Score) -> Figure:
    parts = found.parts.filter(pl.col("feature") != BIAS, pl.col("adds") != 0).sort(
        pl.col("adds").abs(), descending=True, maintain_order=True
    )
    pull = float(parts["adds"].abs().sum())
    bars = [
        (
            f"{title(name)} = {number(value)}",
            adds,
            tip(
                title(name),
                FEATURES[name].meaning,
                f"{value:.2f} × weight {weight:.2f}: {abs(adds) / pull:.0%} of what the features add",
            ),
        )
        for name, value, weight, adds in parts.head(_BARS).rows()
    ]
    if parts.height > _BARS:
        bars.append(("Other features", parts["adds"][_BARS:].sum(), "The CSV has each."))
    bars.append(
        ("Starting point", found.parts.filter(feature=BIAS)["adds"].item(), "The score of a calm station")
    )
    colours = [look(found.status).colour if adds > 0 else GREY for _, adds, _ in bars]
    return _bars(bars, colours, f"Log odds of {found.status} against normal", change(phase=""))


def _dispute(scene: Scene) -> tuple[str, pl.DataFrame]:
    """What is compared, and the stations with whether the two `differ`."""
    if (other := rival(scene)) and other.state == "ready":
        rows = compare(scene.moment, scene.live_version, other.number, scene.revision).stations
        if (differ := rows["status"] != rows["old_status"]).any():
            return f"Version {other.number} and the live version", rows.with_columns(differ=differ)
    rows = standings(scene.moment)
    if "weights" in scene.moment.given:
        return "The trained model and the rules", rows.with_columns(
            differ=classify(rows, RULES)["status"] != rows["status"]
        )
    commonest = pl.col("status").mode().sort().last().over("cluster")
    return "The rules and k-means (each cluster's commonest status)", rows.with_columns(
        differ=pl.col("status") != commonest
    )


def _apart(scene: Scene) -> pl.DataFrame:
    between, rows = _dispute(scene)
    if rows["differ"].n_unique() < 2:
        raise Blank(
            f"{between} {'disagree' if rows['differ'].any() else 'agree'} on every station in this window."
        )
    return setting_apart(rows, rows["differ"], [*FEATURES, *ATTRIBUTES])


@panel("dispute", "Where two models disagree", _apart)
def dispute(scene: Scene) -> list[Component]:
    found, (between, rows) = _apart(scene), _dispute(scene)
    disputed = rows.filter("differ")["station"]
    bars = [
        (
            title(name),
            gap,
            tip(summed(name), f"{number(among)} where they disagree, and {number(others)} elsewhere"),
        )
        for name, among, others, gap in found.head(_BARS).rows()
    ]
    figure = _bars(bars, [PURPLE] * len(bars), "Standard deviations from the other stations", "")
    said = f"{between} disagree on {counted(len(disputed), 'station')} of {rows.height:,}."
    some = [link(each, view.choose(each), "chip") for each in disputed.head(_NAMED)]
    return [box(f"{said} This sets them apart.", "about"), chart("dispute", figure), box(some, "chips")]


def _bars(bars: list[tuple[str, float, str]], colours: list[str], axis: str, leads: str) -> Figure:
    trace = {
        "type": "bar",
        "orientation": "h",
        "y": [name for name, _, _ in bars],
        "x": [size for _, size, _ in bars],
        "hovertext": [said for _, _, said in bars],
        "text": [f"{size:+.1f}" for _, size, _ in bars],
        "textposition": "outside",
        "cliponaxis": False,
        "customdata": [leads] * len(bars),
        "marker": {"color": colours},
    }
    sizes = [0, *(size for _, size, _ in bars)]
    room = 0.15 * (max(sizes) - min(sizes))
    x = titled(
        axis,
        zeroline=True,
        zerolinecolor=GREY,
        range=[min(sizes) - room * (min(sizes) < 0), max(sizes) + room],
    )
    return plot([trace], x, {"range": [max(len(bars), 5) - 0.5, -0.5], "showgrid": False}, showlegend=False)
