"""The live version and another side by side: against later labels, and station by station."""

from typing import Any

import polars as pl
from dash import html
from dash.development.base_component import Component

from dashboards.rivers import view
from dashboards.rivers.gauges import map_figure
from dashboards.rivers.looks import named
from dashboards.shell.charts import chart
from dashboards.shell.panels import panel
from dashboards.shell.scene import Scene
from dashboards.shell.versions import ready_rival, what_differs
from dashboards.shell.widgets import box, change, link, table, text
from vastream.core.wording import counted, span, stamp, when
from vastream.tasks.rivers.compare import Comparison, compare

_SHOWN, _FEW = 12, 6


def _compared(scene: Scene) -> Comparison:
    new = ready_rival(scene, "Retrain, recluster or change a setting. What that changes appears here.")
    return compare(scene.moment, scene.live_version, new.number, scene.revision)


def _changed(scene: Scene) -> pl.DataFrame:
    by = view.grouping(scene)
    rows = _compared(scene).stations.filter(pl.col(by) != pl.col(f"old_{by}"))
    return rows["station", "name", "lat", "lon", f"old_{by}", by]


@panel("changed", "Old and new, side by side", _changed)
def comparison(scene: Scene) -> list[Component]:
    found, changed, by = _compared(scene), _changed(scene), view.grouping(scene)
    old, new = (f"Version {each.version}" for each in (found.old, found.new))
    other = "cluster" if by == "status" else "status"
    about = [
        f"{new} against the live {old.lower()}. ",
        f"{what_differs(scene, scene.live_version, found.new.version)}. ",
        link(f"Compare by {other}", change(by=other)),
    ]
    title = f"{counted(changed.height, 'station')} of {found.stations.height:,} changed"
    parts = [_part(title, _when(found, by), _matrix(found.stations, f"old_{by}", by, f"{old} ↓, {new} →"))]
    if by == "status":
        parts += [*_tests(found, old, new), *_learnt(found, new), *_elsewhere(found, old, new)]
    if changed["lat"].null_count() < changed.height:
        figure = map_figure(changed, by, found.stations, [])
        parts.append(
            _part(
                "Where the changed stations are",
                f"By their {by} in {new.lower()}.",
                box(chart("changed", figure), "small-map"),
            )
        )
    rows = [
        [link(each["station"], view.choose(each["station"])), named(each[f"old_{by}"]), named(each[by])]
        for each in changed.head(_SHOWN).to_dicts()
    ]
    if rows:
        parts.append(
            _part(
                "The changed stations",
                "The CSV has all." * (changed.height > _SHOWN),
                table(["Station", old, new], rows),
            )
        )
    return [box(about, "about"), box(parts, "parts")]


def _when(found: Comparison, by: str) -> str:
    window = found.new.window
    if by != "status" or found.unseen_from is None:
        return f"{span(window)}."
    later = window.start >= found.unseen_from
    return f"{span(window)}, which is {'later than' if later else 'within'} the training data."


def _tests(found: Comparison, old: str, new: str) -> list[Component]:
    since = f" from {when(found.unseen_from)} UTC on" if found.unseen_from else ""
    if (rows := found.tested).is_empty():
        cure = (
            f"There is no label{since}. To test both versions on what neither has seen, "
            "label something later, or train up to an earlier time."
        )
        return [_part("Against later labels", cure, "")]
    return [
        _part(
            f"{name} gets {(rows[column] == rows['label']).sum() / rows.height:.0%} right",
            f"Of {counted(rows.height, 'labelled row')}{since}, which it was not trained on.",
            _matrix(rows, "label", column, "Label ↓, model →"),
        )
        for name, column in ((old, "old_status"), (new, "status"))
    ]


def _learnt(found: Comparison, new: str) -> list[Component]:
    rows = [
        [station, named(label), f"{count:,}", text(f"{right:.0%}", "badge warm" if right < 0.5 else "")]
        for _, station, label, count, right in found.learnt.head(_FEW).rows()
    ]
    about = "Worst first. A label that no feature sets apart cannot be learnt."
    body = table(["First station", "Label", "Rows", "Right"], rows, (2, 3))
    return [_part(f"{new} on the labels that it was trained on", about, body)] if rows else []


def _elsewhere(found: Comparison, old: str, new: str) -> list[Component]:
    rows = [
        [link(when(start), change(at=stamp(start))), f"{was:,}", f"{now:,}"]
        for start, was, now in found.differing.head(_FEW).rows()
    ]
    title = f"The counts of statuses differ in {counted(found.differing.height, 'window')}"
    about = "Most changed first, with how often a station was not normal at a 15-minute tick."
    return [_part(title, about, table(["Window (UTC)", old, new], rows, (1, 2)))] if rows else []


def _part(title: str, about: str, content: Any) -> Component:
    return html.Section([html.H3(title), box(about, "about"), content])


def _matrix(rows: pl.DataFrame, down: str, across: str, corner: str) -> Component:
    counts = {(one, other): count for one, other, count in rows.group_by(down, across).len().rows()}
    ones, others = (
        view.groups(rows, "status" if rows[side].dtype == pl.String else side) for side in (down, across)
    )

    def cell(one: Any, other: Any) -> Component:
        count = counts.get((one, other), 0)
        return text(f"{count:,}", "dim" if not count else "" if one == other else "badge warm")

    body = [[text(named(one), "together"), *(cell(one, other) for other in others)] for one in ones]
    head = [corner, *(str(each).title() for each in others)]
    return table(head, body, range(1, len(others) + 1))
